"""Every warning and note is a Doubt, which a result's JSON holds and gives back."""

import json
from pathlib import Path

import pytest
from loopback import completion, fair_judge
from repository import TESTS

import judge
from judge.analysis import doubts
from judge.results.doubts import DoubtKind

STORED = TESTS / "released_4467bac"


@pytest.fixture
def report(project, provider):
    provider.models["judge"] = lambda a: completion("?") if "Reply 0" in a.text else fair_judge(a)
    project.answers("new", [f"Reply {n} quality=2" for n in range(9)])  # one has no task
    return judge.run_study(project.study())


def test_a_comparison_lists_its_doubts_with_their_effects(report):
    (result,) = report.model_dump(mode="json")["comparisons"]
    by_code = {each["code"]: each for each in result["doubts"]}
    assert by_code["failures"]["effect"] == "marks_rows"
    assert by_code["failures"]["finding"].startswith("1 of 8 pairs were lost")
    assert "run the study again" in by_code["failures"]["advice"]
    assert {each["name"] for each in result["checks"] if each["status"] != "ok"} == set(by_code)
    assert "consistency" in {each["name"] for each in result["checks"]} - set(by_code)


def test_a_reports_notes_are_the_sentences_of_its_doubts(report):
    assert [each.code for each in report.doubts] == ["input"]
    assert report.notes == ["1 answer of new left out, with no such task: t8."]


@pytest.mark.slow
def test_doubts_come_back_from_json(report):
    again = judge.Report.model_validate_json(report.model_dump_json())
    assert (again.doubts, again.comparisons) == (report.doubts, report.comparisons)


@pytest.mark.parametrize("run", ["compared", "stopped_grading"])
def test_a_stored_report_keeps_its_notes_and_checks(run):
    text = (STORED / run / "report.json").read_text("utf-8")
    stored, read = json.loads(text), judge.Report.model_validate_json(text)
    assert read.notes == stored["notes"]
    assert [[(c.name, c.status, c.finding) for c in each.checks] for each in read.comparisons] == [
        [(c["name"], c["status"], c["finding"]) for c in each["checks"]]
        for each in stored["comparisons"]
    ]


@pytest.mark.slow
def test_a_new_doubt_is_a_function_and_a_line(project, cli, monkeypatch):
    def few_tasks(case):
        finding = f"Only {case.figures.tasks.independent} tasks were judged."
        return DoubtKind("few_tasks", "informs", "The study is small.").warning(
            finding, "Add tasks."
        )

    monkeypatch.setattr(doubts, "FINDERS", [*doubts.FINDERS, few_tasks])
    assert "Warning: Only 8 tasks were judged." in cli("run", project.study(), "--out", "r").stdout
    for name in ("report.md", "report.html"):
        assert "Only 8 tasks were judged." in Path("r", name).read_text("utf-8")
