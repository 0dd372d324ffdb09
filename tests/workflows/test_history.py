"""Listing a project's runs over time."""

import shutil
from pathlib import Path

import pytest
from loopback import error, fair_judge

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


@pytest.mark.slow
def test_comparisons_picks_and_gradings_are_listed_with_their_claims(project, provider, cli, ask):
    project.plant(old=[1] * 12, new=[3] * 12, other=[0] * 12)
    project.answers("only", ["no"] * 12)
    Path("checks.yaml").write_text("good: {regex: quality}")
    flags = "--tasks", "tasks.jsonl", *provider.judge_flags()
    cli("compare", "old.jsonl", "new.jsonl", *flags, "--require", "better")
    cli("pick", "old.jsonl", "new.jsonl", "other.jsonl", *flags)
    checks = "--checks", "checks.yaml", "--require", "good=0.9"
    cli("grade", "only.jsonl", *flags[:2], *checks, code=1)
    cli("compare", "old.jsonl", "other.jsonl", *flags)
    provider.models["judge"] = lambda asked: error(401, "This key is revoked")
    cli("grade", "only.jsonl", *flags, "--ask", "Is it polite?", code=3)

    runs = ask("history")["runs"]
    assert [(run["kind"], run["verdict"], run["claim"]) for run in runs] == [
        ("comparison", "better", "passed"),
        ("pick", "better", None),
        ("grading", None, "failed"),
        ("comparison", "worse", None),
        ("grading", "invalid", None),
    ]
    assert [run["comparable"] for run in runs] == [True, True, True, True, False]
    (charts,) = (each for each in document_of(history()).blocks if isinstance(each, Charts))
    delta, *_ = charts.describe()
    assert [[point["x"] for point in line] for line in delta.spec["lines"]] == [[1, 4]]
    shown = " ".join(cli("history").stdout.split())
    assert "best: new" in shown
    assert "only, good: 0% [0%, 26.5%], n=12; claim: failed" in shown


def test_each_run_has_the_commit_at_which_it_began(repo, cli, ask, monkeypatch):
    monkeypatch.chdir(repo.folder)
    grade = "grade", "answers.csv", "--checks", "checks.yaml"
    answers = "id,question,answer\n1,Is it open?,{}\n".format
    repo.commit("Begin", {"answers.csv": answers("yes"), "checks.yaml": "sure: {regex: 'yes'}"})
    first = repo.git("rev-parse", "HEAD")
    Path("untracked.txt").touch()
    cli(*grade)
    Path("answers.csv").write_text(answers("no"))
    cli(*grade)
    repo.git("commit", "--all", "-m", "Close")
    cli(*grade)  # the same study as the one before, so no new run

    runs = ask("history")["runs"]
    assert [(run["commit"], run["has_changes"]) for run in runs] == [(first, False), (first, True)]
    assert f"at {first[:7]} with changes" in " ".join(cli("history").stdout.split())


def test_a_commit_that_is_not_known_is_null_with_the_reason(project):
    shutil.copytree(Path(__file__).parents[1] / "released_4467bac" / "interrupted", "stored")
    judge.grade(["yes"], tasks=["Is it open?"], checks={"sure": {"regex": "yes"}})
    runs = {Path(run.folder).name == "stored": run for run in history().runs}
    assert {(run.commit, run.has_changes) for run in runs.values()} == {(None, None)}
    assert runs[True].unknown == {"commit": "The run did not record its commit."}
    assert "found no commit" in runs[False].unknown["commit"]
