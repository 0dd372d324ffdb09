"""Listing a project's runs over time."""

import pytest
from loopback import fair_judge

import judge
from judge.api.history import history
from judge.views.document import Charts
from judge.views.layouts import document_of


@pytest.mark.slow
def test_only_runs_with_the_same_judge_rubric_and_tasks_are_joined(project, provider, ask, cli):
    provider.models["other"] = fair_judge
    for score, tasks, settings in [
        (0, 3, {}),
        (2, 3, {}),
        (2, 3, {"judge": {"models": [provider.model("other")], "repeats": 1}}),
        (3, 3, {}),
        (3, 3, {"rubric": "summary"}),
        (3, 4, {}),
    ]:
        project.plant(old=[1] * tasks, new=[score] * tasks)
        judge.run_study(project.study(**settings))
    broken = project.folder / "runs" / "broken"
    broken.mkdir()
    for name in ("manifest.json", "tasks.jsonl"):
        (broken / name).write_text("{")

    found = ask("history", "--out", "charts")
    runs = found["runs"]
    assert [run["delta"]["estimate"] for run in runs[:4]] == [-1, 1, 1, 2]
    assert [run["comparable"] for run in runs] == [True, True, False, True, False, False]
    assert [run["changed"] for run in runs[2:5]] == [["judge"], ["judge"], ["rubric"]]
    assert "broken is left out" in found["notes"][0]
    assert "not comparable" in (project.folder / "charts" / "history.html").read_text()
    (charts,) = (each for each in document_of(history()).blocks if isinstance(each, Charts))
    delta, _ = charts.describe()
    assert runs[4]["verdict"] == "invalid"  # this judge does not know the rubric's criteria
    lines = [[point["x"] for point in line] for line in delta.spec["lines"]]
    assert lines == [[1, 2], [3], [4], [6]]
    assert "holds no run" in cli("history", "charts", code=2).stderr


def test_a_run_of_checks_alone_gives_its_pass_rates(project):
    project.plant(only=[1, 1, 1, 0])
    checks = {"good": {"regex": "quality=1"}}
    judge.run_study(judge.Study(tasks="tasks.jsonl", arms=project.arms, checks=checks))
    (run,) = history(out="charts").runs
    assert (run.verdict, run.pass_rates["only"]["good"].estimate) == (None, 0.75)
