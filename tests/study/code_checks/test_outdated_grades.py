"""A run that was graded under the rules of commit 4467bac never mixes them with today's."""

import json
import shutil
from pathlib import Path

import pytest
from repository import TESTS

import judge
from judge.records.folder import read_manifest

STORED = TESTS / "released_4467bac"
YES = {"reasoning": "-", "explanation": "-", "result": "yes"}


@pytest.fixture(autouse=True)
def stored(tmp_path, provider, monkeypatch):
    provider.models = {"simulated-judge": lambda _: json.dumps(YES)}
    shutil.copytree(STORED / "graded", tmp_path / "graded")
    for name in ("graded.yaml", "answers.jsonl"):
        shutil.copy(STORED / name, tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)


def failing(report):
    return {each.task for each in report.grades["bot"]["mentions"].failing}


@pytest.mark.parametrize("is_half_graded", [False, True])
def test_its_folder_is_graded_again_with_no_call(provider, is_half_graded):
    grades = Path("graded/code_grades.jsonl")
    if is_half_graded:
        grades.write_text(json.dumps(json.loads(grades.read_text()) | {"passed": ["t0"]}) + "\n")
    before = grades.read_bytes()
    report = judge.run_study("graded.yaml", out="graded")
    assert (failing(report) & {"t0", "t2"}, provider.requests) == ({"t0"}, [])
    assert Path("graded/earlier/1/code_grades.jsonl").read_bytes() == before
    assert "whose checks had other rules" in str(report.doubts)
    judge.run_study("graded.yaml", out="graded")
    assert [run.folder for run in judge.history("graded").runs] == ["graded/earlier/1", "graded"]


def test_its_interrupted_run_repeats_no_call_and_keeps_its_prompt(provider):
    grades = Path("graded/grades.jsonl")
    grades.write_text("".join(grades.read_text().splitlines(keepends=True)[:-3]))
    assert judge.run_study("graded.yaml", out="graded").run.complete
    asked = [str(each.body) for each in provider.calls_to("simulated-judge")]
    assert ["reasoning" in each and "explanation" not in each for each in asked] == [True] * 3


def test_running_its_study_again_grades_anew_beside_it(ask):
    old = Path("runs", f"graded-{read_manifest(Path('graded')).short_hash}")
    shutil.copytree("graded", old)
    # t0 says "vitamin C" for "vitamin A", and t2 is right, in Chinese.
    assert failing(judge.run_study("graded.yaml")) & {"t0", "t2"} == {"t0"}
    assert failing(judge.analyze(old)) & {"t0", "t2"} == {"t2"}
    assert {run["series"] for run in ask("history", "runs")["runs"]} == {1, 2}


def test_its_study_keeps_its_hashes_so_that_a_frozen_study_stays_frozen():
    judge.run_study("graded.yaml", out="again")
    then, now = (read_manifest(Path(name)).hashes for name in ("graded", "again"))
    assert now == then


def test_a_changed_expected_column_is_another_study():
    def grade(want):
        tasks, checks = [{"question": "Which?", "want": want}], {"c": {"equals": "want"}}
        report = judge.grade("given.csv", tasks=tasks, checks=checks, out="run")
        return report.grades["given"]["c"].pass_rate.estimate

    Path("given.csv").write_text("id,answer\n1,this\n")
    assert (grade("this"), grade("that")) == (1, 0)
    assert Path("run/earlier/1/manifest.json").exists()
