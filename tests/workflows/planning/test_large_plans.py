import pytest

import judge
from judge.readers.study.study_files import read_study
from judge.records.tasks import Task
from judge.study.schedule import count_judge_calls, schedule


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"decision": {"stop_early": True}},
        {"decision": {"stop_early": True}, "claim": {"min_repeats": 2}},
    ],
)
def test_the_count_of_judge_calls_is_the_schedules_length(project, provider, settings):
    project.arms["new"] = {"model": provider.model("writer"), "samples": 3}
    project.arms["third"] = {"model": provider.model("other"), "samples": 2}
    study = read_study(project.study(repeats=4, **settings))
    tasks = [Task(id=str(n), question="Q", group=f"g{n % 5}" * (n < 20) or None) for n in range(60)]
    assert count_judge_calls(study, tasks) == len(schedule(study, tasks))


def test_a_plan_of_billions_of_calls_is_counted(project, provider):
    project.rows("tasks.jsonl", [{"id": f"t{n}", "question": f"Q{n}"} for n in range(1000)])
    project.arms = {name: {"model": provider.model(name)} for name in ("old", "new")}
    plan = judge.plan(project.study(repeats=1000, samples=1000))
    assert (plan.judge_calls, plan.calls) == (2 * 10**9, 2 * 10**9 + 2 * 10**6)


@pytest.mark.parametrize("variance", [1e-6, 1, 1e11])
def test_a_tiny_effect_is_sized(project, variance):
    design = judge.plan(project.study(), effect=1e-6, variance=variance).recommendation
    assert design.textbook_tasks == pytest.approx(7.8489 * variance / 1e-12, rel=1e-4)
    assert design.detectable_effect <= 1.02e-6
