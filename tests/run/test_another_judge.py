"""`judge run RUN --judge MODEL` judges stored answers again, and asks no arm."""

import shutil
from pathlib import Path

import pytest
from loopback import fair_judge, first_token, quality, verdict
from repository import TESTS

import judge
from judge.readers.run_folder import RunFolder

pytestmark = pytest.mark.slow


def snapshot(folder):
    return {p.name: p.read_bytes() for p in Path(folder).iterdir() if p.name != ".lock"}


@pytest.fixture(autouse=True)
def models(provider):
    provider.models |= {
        "writer": lambda asked: f"{asked.text} quality={asked.text[0]}",
        "contrary": lambda asked: verdict(*(3 - quality(each) for each in asked.answers)),
        "second": fair_judge,
    }


@pytest.fixture
def study(project, provider):
    model = provider.model("writer")
    project.arms = {
        name: {"model": model, "prompt": f"{level} {{{{ question }}}}"}
        for name, level in (("old", 1), ("new", 2))
    }
    return project.study


def forget(provider):
    """Leave the run folder as the only place that knows the answers."""
    shutil.rmtree("cache")
    provider.requests.clear()
    del provider.models["writer"]


def test_a_run_is_judged_again_from_its_folder_alone(study, provider, ask):
    first = judge.run_study(study(checks={"two": {"regex": "quality=2"}}))
    before = snapshot(first.folder)
    forget(provider)
    Path("study.yaml").unlink()
    Path("tasks.jsonl").unlink()
    second = judge.run_study(first.folder, judge="openai/contrary")
    assert [each.comparisons[0].verdict for each in (first, second)] == ["better", "worse"]
    assert (second.judges, second.grades) == (["openai/contrary"], first.grades)
    assert {asked.model for asked in provider.requests} == {"contrary"}
    assert second.run.arms["new"].reused == 8
    assert first.folder.name in " ".join(second.notes)
    assert snapshot(first.folder) == before
    made = len(provider.requests)
    assert ask("run", first.folder, "--judge", "openai/contrary") == ask("report", second.folder)
    assert len(provider.requests) == made


def test_in_the_same_folder_the_first_verdicts_are_kept(study, provider, ask):
    first = ask("run", study(), "--out", "out")
    forget(provider)
    for source in ("out", "out", "study.yaml"):
        again = ask("run", source, "--judge", "openai/contrary", "--out", "out")
        assert again["comparisons"][0]["verdict"] == "worse"
    assert ask("report", "out/earlier/1") == first
    assert (len(provider.calls_to("contrary")), len(list(Path("out/earlier").iterdir()))) == (16, 1)


def test_a_study_gives_its_stored_answers_or_else_new_ones(study, provider):
    assert judge.run_study(study(), judge="openai/second").judges == ["openai/second"]
    assert (len(provider.calls_to("writer")), len(provider.calls_to("judge"))) == (16, 0)
    forget(provider)
    assert judge.run_study(study(), judge="openai/contrary").comparisons[0].verdict == "worse"


def test_the_answers_of_another_model_are_never_taken(study, project, provider):
    judge.run_study(study())
    provider.models["poor"] = lambda asked: f"{asked.text} quality=0"
    project.arms["new"]["model"] = provider.model("poor")
    assert judge.run_study(study(), judge="openai/second").comparisons[0].verdict == "worse"


def test_a_function_is_not_asked_again_and_its_failure_stays_one(provider):
    asked = []

    def system(question):
        asked.append(question)
        return f"{question} quality={2 if question != 'Q3?' else 1 / 0}"

    first = judge.compare(
        lambda question: f"{question} quality=1",
        system,
        tasks=[f"Q{i}?" for i in range(12)],
        checks={"own": lambda question, answer: "=2" in answer},
        judge=provider.model(),
        repeats=1,
    )
    again = [judge.run_study(first.folder, judge="openai/second") for _ in range(2)]
    assert (len(asked), again[0].folder) == (12, again[1].folder)
    assert again[0].run.arms["candidate"].failures == {"crashed": 1}
    assert again[0].grades == first.grades


def test_a_claim_on_a_system_that_may_have_changed_never_takes_old_answers_unasked(project):
    Path("bots.py").write_text("def answer(question):\n    return question + ' quality=2'\n")
    project.arms["new"] = {"callable": "bots:answer"}
    first = judge.run_study(study := project.study(claim={"verdict": "better"}))
    with pytest.raises(judge.InputError, match=f"{first.folder.name}. Add --fresh"):
        judge.run_study(study, judge="openai/second")
    assert judge.run_study(first.folder, judge="openai/second").claim.status == "passed"


def test_another_judge_does_not_reset_the_count_of_tries(study, project, tmp_path, monkeypatch):
    for level in (0, 2, 3):
        project.arms["new"]["prompt"] = f"{level} {{{{ question }}}}"
        last = judge.run_study(study())
    moved = shutil.copytree(last.folder, tmp_path / "apart" / "run")
    monkeypatch.chdir(moved.parent)
    again = judge.run_study(moved, judge="openai/second")
    assert again.comparisons[0].tries == last.comparisons[0].tries == 3


def test_a_frozen_study_under_another_judge_passes_no_claim(study, ask):
    judge.freeze(study(claim={"verdict": "better"}))
    assert ask("run", "study.yaml", "--out", "out")["claim"]["status"] == "passed"
    for source in ("out", "study.yaml"):
        report = ask("run", source, "--judge", "openai/second", code=1)
        assert report["registration"]["exploratory"]


def test_a_run_that_stopped_early_says_when_its_answers_run_out(study, project, provider):
    arms = project.arms
    project.plant(old=[1] * 100)
    project.arms = arms
    first = judge.run_study(study(decision={"stop_early": True}))
    assert first.run.arms["old"].answers < 100
    provider.models["second"] = lambda asked: verdict(1, 1)
    provider.requests.clear()
    with pytest.raises(judge.RunAborted, match="needs more answers"):
        judge.run_study(first.folder, judge="openai/second")
    assert not provider.calls_to("writer")
    assert judge.run_study("study.yaml", judge="openai/second").is_valid


def test_what_cannot_be_judged_again_is_refused(study, cli):
    cli("run", study(), "--out", "out", "--max-calls", 5, code=3)
    flags = "--judge", "openai/second"
    assert "Resume it first" in cli("run", "out", *flags, code=2).output
    assert "--task" in cli("run", "study.yaml", *flags, "--task", "t0", code=2).output
    assert "needs --judge" in cli("run", ".", "--judge-api-base", "URL", code=2).output


def test_a_run_of_an_earlier_release_is_judged_again(provider):
    shutil.copytree(TESTS / "released_4467bac" / "probability", "old")
    before, first = snapshot("old"), RunFolder(Path("old"))
    provider.models["second"] = lambda asked: first_token(A=0.5, B=0.5)  # it keeps the mode
    again = judge.run_study("old", judge="openai/second", judge_api_base=f"{provider.url}/v1")
    assert again.comparisons[0].pairs.scored == len(first.verdicts.latest) // 2
    assert {key: a.answer for key, a in again.details.answers.items()} == {
        key: a.answer for key, a in first.answers.latest.items()
    }
    assert snapshot("old") == before
