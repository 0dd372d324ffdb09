"""A stored run keeps its figures, and does not pass on what a new run would catch."""

import json
import shutil
from pathlib import Path

import pytest

import judge
from judge.testing import assert_pass_rate

STORED = Path(__file__).parents[1] / "released_4467bac" / "stopped_grading"


def stored_with(name, change):
    """Returns the report on a copy of the stored run, with one file's rows changed."""
    path = Path(shutil.copytree(STORED, name), f"{name}.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(change(n, row)) + "\n" for n, row in enumerate(rows)))
    return judge.analyze(path.parent)


def test_an_untouched_one_passes():
    assert_pass_rate(stored_with("events", lambda n, row: row), "asked", 0.2)


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("answers", lambda n, row: row | {"answer": "Request timed out."}, "errored"),
        ("tasks", lambda n, row: row | {"question": "The same?"}, "only repeats another"),
        ("grades", lambda n, row: row | {"passed": None} if n == 0 else row, "may_not_apply"),
    ],
)
def test_errors_copies_and_excuses_stop_a_claim(name, change, said):
    report = stored_with(name, change)
    (results,) = report.grades.values()
    assert results["asked"].pass_rate.n >= 10
    with pytest.raises(AssertionError, match=said):
        assert_pass_rate(report, "asked", 0.2)
