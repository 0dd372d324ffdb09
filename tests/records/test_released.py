"""What users paid for under commit 5587830 keeps its cache keys, its hashes and its figures."""

import json
import shutil
from pathlib import Path

import diskcache
import pytest
from loopback import fair_judge
from repository import ROOT
from test_format1 import figures

import judge
from judge.readers.study.study_files import locate
from judge.records.folder import read_manifest
from judge.run.describing import hashes_of
from judge.run.runner import prepare
from synthesis.core.hashing import digest

# The address is a part of each cache key.
ADDRESS = "http://127.0.0.1:47811/v1"
RUNS = {path.name.partition("-")[0]: path.name for path in ROOT.glob("tests/released/runs/*")}


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(ROOT / "tests/released", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["cached", "damaged", "interrupted", "stopped"])
def test_a_study_keeps_its_hashes(name):
    manifest = json.loads(Path("runs", RUNS[name], "manifest.json").read_text())
    now = hashes_of(prepare(*locate(f"{name}.yaml")))
    assert {part: now[part] for part in manifest["hashes"]} == manifest["hashes"]


def test_a_study_of_evidence_keeps_its_hashes():
    hashes = hashes_of(prepare(*locate(ROOT / "tests/format1")))
    assert digest(hashes) == "4d0c70f4831810adb3dedaa5ab9054831112dd138f6d7e5e7d3257c0259dc6a4"


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", ["cached", "damaged", "interrupted", "stopped"])
def test_a_run_gives_every_figure_that_it_gave(name):
    folder = Path("runs", RUNS[name])
    before = dict(figures(json.loads((folder / "report.json").read_text())))
    now = dict(figures(judge.analyze(folder).model_dump(mode="json")))
    assert len(before) > 100
    assert {path: now.get(path, "gone") for path in before} == pytest.approx(before)


def test_the_cache_gives_every_answer_but_no_verdict_of_another_prompt(provider, monkeypatch):
    with diskcache.Cache("cache") as cache:
        for row in map(json.loads, Path("cache.jsonl").read_text().splitlines()):
            cache[row["key"]] = row["value"]
    provider.models = {"simulated-judge": fair_judge}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setattr("synthesis.llm.cache.address_from_environment", lambda _: ADDRESS)
    usage = judge.run_study("cached.yaml", out="again").run.usage
    assert {stage: (used.calls, used.cached) for stage, used in usage.items()} == {
        "answers": (12, 12),
        "judging": (24, 0),
    }


@pytest.mark.parametrize("out", [None, f"runs/{RUNS['interrupted']}"])
def test_an_interrupted_run_goes_on_in_a_new_folder_with_no_repeated_judge_call(
    provider, monkeypatch, out
):
    provider.models = {"simulated-judge": fair_judge}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    study, folder = Path("interrupted.yaml"), Path("runs", RUNS["interrupted"])
    study.write_text(study.read_text().replace("max_calls: 10", "max_calls: 100"))
    records = {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}
    judged = len(records["verdicts.jsonl"].splitlines())
    report = judge.run_study(study, out=out)
    kept, new = (folder / "earlier/1", folder) if out else (folder, Path(f"{folder}-2"))
    assert (report.folder, report.run.complete) == (new, True)
    assert 0 < judged == 24 - len(provider.calls_to("simulated-judge"))
    assert {name: (kept / name).read_bytes() for name in records} == records
    assert "made under other rules" in str(report.doubts)
    assert not read_manifest(new).has_retired_rules


def test_a_stop_that_was_never_reached_is_sought_under_todays_rule(provider, monkeypatch):
    provider.models = {"simulated-judge": fair_judge}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    verdicts = Path("runs", RUNS["stopped"], "verdicts.jsonl")
    verdicts.write_text("".join(verdicts.read_text().splitlines(keepends=True)[:8]))
    assert not judge.analyze(verdicts.parent).run.complete
    report = judge.run_study("stopped.yaml")
    assert (report.run.complete, read_manifest(report.folder).stopping) == (True, "looks")
    assert len(provider.calls_to("simulated-judge")) == report.run.usage["judging"].calls - 8


def test_a_trial_adds_nothing_to_a_folder_of_other_rules(provider, monkeypatch, cli):
    provider.models = {"simulated-judge": fair_judge}
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    folder = Path("runs", RUNS["stopped"])
    records = {path: path.read_bytes() for path in folder.glob("*.jsonl")}
    cli("run", "stopped.yaml", "--task", "t0")
    assert {path: path.read_bytes() for path in folder.glob("*.jsonl")} == records
    assert Path(f"{folder}-2/verdicts.jsonl").exists()


def test_a_run_that_stopped_early_stays_stopped():
    report = judge.run_study("stopped.yaml", out=Path("runs", RUNS["stopped"]))
    assert (report.comparisons[0].tasks.scored, report.claim.status) == (14, "passed")
