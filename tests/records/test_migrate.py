"""Old data is converted at the door, and no other source file knows of a release."""

import json
import re
import shutil
from pathlib import Path

import pytest
from repository import ROOT, TESTS

import judge
from judge.records.folder import read_manifest

# A release by its name or its commit, the rules that manifests listed, or a test of a run's format.
KNOWS_A_RELEASE = re.compile(
    r"(first|second|earlier|later|older|previous)[ _]?release|4467bac|5587830|predates"
    r"|\.methods\b|\"methods\"|manifest\.format|manifest\.packages\[",
    re.IGNORECASE,
)


def test_only_migrate_knows_an_earlier_release():
    patterns = ("judge/**/*.py", "judge/**/*.js", "synthesis/**/*.py")
    files = (path for pattern in patterns for path in ROOT.glob(pattern))
    knowing = [path for path in files if KNOWS_A_RELEASE.search(path.read_text(encoding="utf-8"))]
    assert knowing == [ROOT / "judge/records/migrate.py"]


@pytest.mark.parametrize(
    ("folder", "facts"),
    [
        ("format1/run", (True, False, "everywhere", ["errored", "thinking", "dropped"])),
        ("released_4467bac/stopped", (True, False, "self_reference", ["errored"])),
        ("released_4467bac/graded", (False, True, "self_reference", ["errored"])),
    ],
)
def test_a_stored_manifest_is_read_as_plain_facts(folder, facts):
    read = read_manifest(TESTS / folder)
    rules = read.has_retired_rules, read.has_outdated_checks
    assert (*rules, read.scrub_names, read.possible_damage) == facts


@pytest.mark.parametrize(("folder", "is_outdated"), [("graded", True), ("stopped", False)])
def test_a_report_says_when_its_stored_grades_follow_earlier_rules(folder, is_outdated):
    notes = judge.analyze(shutil.copytree(TESTS / "released_4467bac" / folder, "run")).notes
    assert any("earlier rules of the checks" in note for note in notes) == is_outdated


@pytest.mark.parametrize("damage", [{"methods": 3}, {"study": None}, {"study": {"checks": [1]}}])
def test_a_damaged_manifest_of_format_1_is_named(damage):
    shutil.copytree(TESTS / "format1/run", "run")
    path = Path("run/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(judge.InputError, match=r"manifest\.json: damaged"):
        read_manifest(path.parent)


def test_a_page_that_alone_can_reach_kept_labels_is_not_overwritten():
    shutil.copytree(Path(__file__).parents[1] / "format1" / "run", "labelled")
    Path("labelled/label.html").write_text("the page on which someone began")
    assert judge.label("labelled").file == Path("labelled/label-2.html")
    assert Path("labelled/label.html").read_text() == "the page on which someone began"
