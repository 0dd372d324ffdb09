"""Lists, DataFrames and functions are compared with no file written by the user."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from repository import TESTS

import judge

QUESTIONS = [f"Question {number}?" for number in range(12)]


def old(question):
    return f"As Claude, I say no to {question}"


async def new(question):
    return f"A much longer and more helpful answer to {question}"


def longer(question, a, b):
    return "A" if len(a) > len(b) else "B" if len(b) > len(a) else "tie"


def compare(baseline=old, candidate=new, **settings):
    return judge.compare(baseline, candidate, **{"tasks": QUESTIONS, "repeats": 1} | settings)


def test_a_function_judge_is_blinded_and_swapped_and_its_run_recomputes():
    seen = []

    def watching(question, a, b, task):
        seen.append((task["id"], question, a, b))
        return longer(question, a, b)

    report = compare(judge=watching, authors={"baseline": "claude-sonnet-5"})
    (result,) = report.comparisons
    assert (result.baseline, result.candidate) == ("baseline", "candidate")
    assert (result.verdict, result.rule.metric, result.win_rate.n) == ("better", "win_rate", 12)
    assert {(key, q, b, a) for key, q, a, b in seen} == set(seen)
    assert (len(seen), "Claude" in str(seen), "[name]" in str(seen)) == (24, False, True)
    assert judge.analyze(report.folder) == report


def test_it_works_inside_a_running_event_loop():
    async def in_a_notebook():
        waited = compare(judge=longer, names=["v1", "v2"])
        return waited, await judge.compare_async(old, new, tasks=QUESTIONS, judge=longer)

    waited, awaited = asyncio.run(in_a_notebook())
    assert waited.comparisons[0].summary.startswith("v2 is better than v1")
    assert awaited.comparisons[0].decision.action == "adopt"


@pytest.mark.slow
@pytest.mark.parametrize("odd", [ValueError("no"), None, True, 1.5, float("nan"), "A or B"])
def test_a_judge_that_raises_or_returns_nonsense_is_a_failure_and_no_score(odd):
    def mostly_fine(question, a, b):
        if question != QUESTIONS[0]:
            return longer(question, a, b)
        if isinstance(odd, Exception):
            raise odd
        return odd

    (result,) = compare(judge=mostly_fine).comparisons
    assert (result.calls.failed, result.win_rate.n, result.win_rate.estimate) == (2, 11, 1)


@pytest.mark.slow
def test_verdicts_are_cached_until_the_judge_changes():
    calls, taste = [], {"likes": "helpful"}

    def picky(question, a, b):
        calls.append(question)
        return 0.9 if taste["likes"] in a else 0.1

    rates = [compare(judge=picky).comparisons[0].win_rate.estimate for _ in range(2)]
    assert (rates, len(calls)) == ([0.9, 0.9], 24)
    taste["likes"] = "I say no"
    assert compare(judge=picky).comparisons[0].win_rate.estimate == 0.1


@pytest.mark.slow
def test_a_judge_object_sees_whole_responses_and_no_arms_columns():
    class CountsCalls:
        fingerprint = "1"

        async def compare(self, task, first, second):
            assert task.columns == {}
            fewer = len(first.tool_calls) < len(second.tool_calls)
            return judge.Preference(winner="A" if fewer else "B", reasoning="It took fewer steps.")

    rows = [{"question": question, "answer": "Done.", "model": "m"} for question in QUESTIONS]
    busy = [row | {"tool_calls": [{"name": "search"}]} for row in rows]
    (result,) = compare(rows, busy, tasks=None, judge=CountsCalls()).comparisons
    assert (result.verdict, result.regressions[0].reasoning) == ("worse", "It took fewer steps.")


@pytest.mark.slow
def test_every_form_of_an_arm_gives_the_same_result():
    tasks = pd.DataFrame({"id": [f"t{i}" for i in range(12)], "question": QUESTIONS})
    short, long = ["No."] * 12, [f"Yes, and {i}." for i in range(9)] + ["N"] * 3
    by_id = dict(zip(tasks["id"], long, strict=True))
    frame = tasks.assign(answer=long)[::-1]
    frame.to_csv("candidate.csv", index=False)
    forms = [long, by_id, frame, "candidate.csv", lambda task: by_id[task["id"]]]
    reports = [compare(short, form, tasks=tasks, judge=longer) for form in forms]
    assert [report.comparisons[0].win_rate.estimate for report in reports] == [0.75] * 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidate": ["Too few."]}, "12"),
        ({"tasks": None}, "no questions"),
        ({"names": ["same", "same"]}, "2 different names"),
        ({"judge": 7}, "not int"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(settings, message):
    with pytest.raises(judge.InputError, match=message):
        compare(**{"judge": longer} | settings)
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_study_files_own_judge_can_be_audited_and_watched_for_drift(project):
    source = "def mine(question, a, b):\n    return 'A' if a[-1] {} b[-1] else 'B'"
    Path("judges.py").write_text(source.format(">"))
    study = project.study(judge={"models": [{"callable": "judges:mine"}], "repeats": 2})
    report = judge.run_study(study)
    assert report.comparisons[0].win_rate.estimate == 1
    assert judge.audit_study(study, sample=2).judges["judges:mine"].calls.failed == 0
    judge.drift.record(report.folder, "anchors")
    assert judge.drift.check("anchors").changed == 0
    Path("judges.py").write_text(source.format("<"))
    assert judge.drift.check("anchors").drifted
    assert judge.run_study(study).comparisons[0].win_rate.estimate == 0


@pytest.mark.slow
def test_analyze_does_not_load_the_provider_package():
    folder = TESTS / "format1" / "run"
    program = (
        f"import sys, judge; judge.analyze({str(folder)!r}, out='out');"
        "print([name for name in sys.modules if name.startswith('synthesis.llm')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
