"""Results show themselves in a notebook, although they import no view."""

import subprocess
import sys

import pytest
from repository import ROOT

import judge

ROWS = [{"task": n, "first": "a", "second": "b", "winner": "second"} for n in range(9)]


def test_a_result_shows_its_tables_and_a_lone_figure_keeps_its_repr():
    report = judge.analyze(ROWS)
    assert "<table" in report._repr_html_()
    assert "<table" in judge.rank(ROWS)._repr_html_()
    assert report.comparisons[0].win_rate._repr_html_() is None


@pytest.mark.slow
def test_a_result_that_a_new_process_reads_from_json_shows_itself():
    report = judge.analyze(ROWS)
    code = "import judge; print(judge.Report.model_validate_json(input())._repr_html_())"
    shown = subprocess.check_output(
        [sys.executable, "-c", code], input=report.model_dump_json(), text=True
    )
    assert report.comparisons[0].summary in shown


@pytest.mark.slow
def test_lint_refuses_a_result_that_looks_a_view_up_by_name():
    planted = 'import importlib\n\nimportlib.import_module("judge.views")\n'
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", "--stdin-filename"]
    command.append(sys.modules[judge.Report.__module__].__file__)
    found = subprocess.run(command, input=planted, cwd=ROOT, capture_output=True, text=True)
    assert (found.returncode, "TID251" in found.stdout) == (1, True)
