"""What was stored in format 1 opens, whole, in every later release."""

import json
import shutil
from pathlib import Path

import pytest
from loopback import fair_judge
from repository import TESTS

import judge

WORDING = ("reasons", "checks", "unknown", "notes", "summary", "finding", "note", "why")


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(TESTS / "format1", tmp_path, dirs_exist_ok=True)


def figures(node, path=""):
    """Every key with its value, but no wording, which may improve."""
    if isinstance(node, dict | list):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
            if key not in WORDING:
                yield from figures(inner, f"{path}/{key}")
    else:
        yield path, node


def test_the_run_gives_every_figure_that_it_gave(ask):
    before = dict(figures(json.loads(Path("run/report.json").read_text())))
    now = dict(figures(ask("report", "run", code=1)))
    assert len(before) > 200
    assert {path: now.get(path, "gone") for path in before} == pytest.approx(before)


def test_the_labels_open():
    assert judge.analyze("run", labels="labels.csv").comparisons[0].labels.win_rate.estimate == 0.75


def test_the_study_is_still_the_frozen_one_and_resumes_its_run():
    report = judge.run_study("study.yaml", out="run")
    assert (report.registration.exploratory, report.run.complete) == (False, True)


def test_the_drift_history_goes_on(provider, monkeypatch):
    provider.models = {"simulated-judge": fair_judge}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    result = judge.drift.check("drift")
    assert (result.check, result.drifted, result.accuracy_change.n) == (2, None, 2)
    assert (result.changed, result.compared) == (0, 6)
