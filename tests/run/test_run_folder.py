"""Resuming, rebuilding, and keeping different studies apart."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from loopback import fair_judge

import judge
from judge.records.folder import read_manifest


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_a_second_run_makes_no_call_and_changes_nothing(project, provider):
    provider.models["writer"] = lambda asked: "quality=2"
    project.arms["new"] = {"model": provider.model("writer")}
    folder = judge.run_study(project.study()).folder
    before, requests = snapshot(folder), len(provider.requests)
    judge.run_study(project.study())
    assert snapshot(folder) == before
    judge.run_study(project.study(), out="from-the-cache")
    assert len(provider.requests) == requests


@pytest.mark.slow
def test_report_rebuilds_byte_for_byte_without_the_study_or_a_model_library(project, tmp_path):
    folder = judge.run_study(project.study(repeats=2)).folder.rename(tmp_path / "moved")
    before = snapshot(folder)
    for path in [*folder.glob("report.*"), *tmp_path.glob("*.*")]:
        path.unlink()
    program = (
        "import sys, judge; judge.analyze('moved');"
        "assert not {'litellm', 'instructor', 'mistralrs'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert snapshot(folder) == before


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("missing_bytes", [1, 40])
def test_a_torn_last_line_loses_nothing(project, missing_bytes):
    whole = judge.run_study(project.study())
    path = whole.folder / "verdicts.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:9])[:-missing_bytes])
    assert judge.run_study(project.study()).comparisons == whole.comparisons
    assert len(project.records(whole.folder, "verdicts")) == 16


def test_a_damaged_record_is_named(project, cli):
    path = judge.run_study(project.study()).folder / "verdicts.jsonl"
    path.write_text("{oops\n" + path.read_text())
    assert "verdicts.jsonl, line 1: a damaged record" in cli("report", path.parent, code=2).stderr


def test_a_rerun_retries_only_failures_and_overwrites_no_record(project, provider):
    provider.models["judge"] = lambda a: "?" if "Question 0" in a.text else fair_judge(a)
    path = judge.run_study(project.study()).folder / "verdicts.jsonl"
    stored, requests = path.read_bytes(), len(provider.requests)
    provider.models["judge"] = fair_judge
    assert judge.run_study(project.study()).comparisons[0].calls.failed == 0
    assert len(provider.requests) == requests + 2
    assert path.read_bytes().startswith(stored)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda p: p.study(repeats=2), "judge"),
        (lambda p: p.study(rubric="summary"), "rubric, judge_prompt"),
        (lambda p: p.study(blind={"max_chars": 50}), "blind"),
        (lambda p: p.study(decision={"alpha": 0.2}), "decision"),
        (lambda p: p.answers("new", ["quality=3"] * 8), "answers"),
        (lambda p: p.rows("tasks.jsonl", [{"id": "t0", "question": "Other"}]), "tasks, slices"),
    ],
)
def test_a_changed_study_never_mixes_into_an_old_folder(project, cli, change, part):
    folder = judge.run_study(project.study()).folder
    before = snapshot(folder)
    change(project)
    apart = judge.run_study("study.yaml")
    assert apart.folder.name != folder.name
    assert snapshot(folder) == before
    output = cli("run", "study.yaml", "--out", folder, code=0 if apart.is_valid else 3).stdout
    assert "kept in its earlier/1" in output
    assert judge.analyze(folder).comparisons == apart.comparisons
    assert (
        ", ".join(read_manifest(folder).changes_from(read_manifest(folder / "earlier/1"))) == part
    )
    before.pop(".lock", None)
    assert snapshot(folder / "earlier/1") == before


@pytest.mark.slow
def test_fresh_reuses_nothing(project, provider):
    folders = {judge.run_study(project.study(), fresh=f).folder for f in (False, True, True)}
    assert (len(folders), len(provider.requests)) == (3, 48)


@pytest.mark.slow
def test_fresh_runs_in_one_folder_are_independent_runs(project, provider):
    study = project.study(claim={"verdict": "better", "independent_runs": 2})
    statuses = [judge.run_study(study, fresh=True, out="out").claim.status for _ in range(2)]
    assert (statuses, len(provider.requests)) == (["pending_evidence", "passed"], 32)


@pytest.mark.slow
def test_a_changed_prompt_in_the_same_folder_gets_answers_of_its_own(project, provider, ask):
    provider.models["writer"] = lambda asked: f"{asked.text} quality={asked.text[0]}"
    Path("old.txt").write_text("1 {{ question }}")
    flags = "--tasks", "tasks.jsonl", "--model", "openai/writer", *provider.judge_flags()
    reports = []
    for level in (3, 0):
        Path("new.txt").write_text(f"{level} {{{{ question }}}}")
        reports.append(ask("compare", "old.txt", "new.txt", *flags, "--repeats", 1, "--out", "out"))
    assert [each["comparisons"][0]["verdict"] for each in reports] == ["better", "worse"]
    assert len(provider.calls_to("writer")) == 24  # the baseline's answers came from the cache
    for folder, report in zip(("out/earlier/1", "out"), reports, strict=True):
        assert ask("run", folder, "--out", folder)["comparisons"] == report["comparisons"]
    assert len(judge.history("out").runs) == 2


@pytest.mark.slow
def test_a_folders_own_answers_can_be_the_baseline_of_its_next_run(project, provider, ask):
    flags = "--tasks", "tasks.jsonl", *provider.judge_flags(), "--repeats", 1, "--out", "out"
    ask("compare", "old.jsonl", "new.jsonl", *flags)
    project.plant(new=[0] * 8)
    report = ask("compare", "out#new", "new.jsonl", *flags)
    assert report["comparisons"][0]["delta"]["estimate"] == -2
    assert ask("run", "out", "--out", "out") == report


@pytest.mark.slow
def test_a_users_own_study_file_stays_in_its_folder(project):
    Path("out").mkdir()
    for repeats in (1, 2):
        text = project.study(repeats).read_text().replace(" old.j", " ../old.j")
        text = text.replace(" new.j", " ../new.j").replace(" tasks.j", " ../tasks.j")
        Path("out/study.yaml").write_text(text)
        judge.run_study("out/study.yaml", out="out")
    judge.run_study(project.study(3), out="out")
    assert Path("out/study.yaml").read_text() == text


@pytest.mark.slow
def test_more_tasks_in_the_same_folder_are_a_second_look(project):
    judge.run_study(project.study(decision={"stop_early": True}), out="out")
    project.plant(old=[1] * 9, new=[2] * 9)
    judge.run_study(project.study(decision={"stop_early": True}), out="out")
    assert read_manifest(Path("out")).first_look == "earlier/1"


@pytest.mark.slow
def test_users_files_and_running_runs_are_left_alone(project, tmp_path):
    with pytest.raises(judge.InputError, match="is no run folder"):
        judge.run_study(project.study(), out=tmp_path)
    folder = judge.run_study(project.study()).folder
    with FileLock(folder / ".lock"), pytest.raises(judge.InputError, match="another run"):
        judge.run_study(project.study())


@pytest.mark.slow
def test_a_newer_format_is_refused(project):
    path = judge.run_study(project.study()).folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(judge.InputError, match="needs a newer"):
        judge.analyze(path.parent)


@pytest.mark.slow
def test_python_api_works_inside_a_running_loop(project, provider):
    study = judge.Study(tasks="tasks.jsonl", arms=project.arms, judge={"models": provider.model()})
    seen = []

    async def notebook():
        return judge.run_study(study, on_progress=seen.append), await judge.run_study_async(study)

    blocking, awaited = asyncio.run(notebook())
    assert blocking == awaited
    assert (seen[-1].stage, seen[-1].done, seen[-1].total) == ("judging", 48, 48)
