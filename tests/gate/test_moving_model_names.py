"""A gate does not trust another run's answers from a model whose name can move."""

import json
import time

import pytest
from graders import GOOD
from loopback import error

import judge
from judge.testing import assert_pass_rate
from synthesis.core.models import can_move

CLAIM = {"min_pass_rate": {"good": 0.5}}
DATED = "writer-2026-03-01"


@pytest.mark.parametrize(
    ("name", "moves"),
    [
        ("openai/gpt-5.4-mini", True),
        ("groq/llama3-70b-8192", True),
        ("ollama_chat/qwen3:8b", True),
        ("openai/writer-2026-03-01-latest", True),
        ("openai/gpt-5.2-2025-12-11", False),
        ("openai/gpt-4-0613", False),
        ("mistral/mistral-large-2411", False),
        ("vertex_ai/claude-haiku-4-5@20251001", False),
        ("bedrock/anthropic.claude-haiku-4-5-20251001-v1:0", False),
        ("gemini/gemini-2.0-flash-001", False),
        ("local/HuggingFaceTB/SmolLM3-3B", False),
    ],
)
def test_a_name_can_move_unless_it_names_one_version(name, moves):
    assert can_move(name) is moves


def serve(project, quality, name="writer"):
    project.provider.requests.clear()
    project.provider.models[name] = lambda asked: f"{asked.text} quality={quality}"


def study_of(project, name="writer", **settings):
    project.arms = {"it": {"model": project.provider.model(name)}}
    return project.study(checks=GOOD, **settings)


@pytest.mark.parametrize("outs", [(None, None), ("run", "run"), ("monday", "tuesday")])
def test_a_replaced_model_is_asked_again(project, outs):
    study = study_of(project, claim=CLAIM)
    for quality, out, status in zip((2, 0), outs, ("passed", "failed"), strict=True):
        serve(project, quality)
        assert judge.run_study(study, out=out).claim.status == status
        assert len(project.provider.calls_to("writer")) == 8


@pytest.mark.parametrize(("name", "claim"), [(DATED, CLAIM), ("writer", None)])
def test_a_dated_name_or_a_run_with_no_claim_reuses_answers_and_says_so(project, name, claim):
    study = study_of(project, name, claim=claim)
    for out in ("monday", "tuesday"):
        serve(project, 2, name)
        report = judge.run_study(study, out=out)
    assert (project.provider.requests, report.run.arms["it"].reused) == ([], 8)
    assert not report.blocks_release


def test_a_resumed_run_keeps_its_own_answers(project):
    serve(project, 2)
    with pytest.raises(judge.RunAborted):
        judge.run_study(study_of(project, claim=CLAIM, limits={"max_calls": 5, "concurrency": 1}))
    paid = len(project.provider.calls_to("writer"))
    assert judge.run_study(study_of(project, claim=CLAIM)).claim.status == "passed"
    assert 0 < paid < len(project.provider.calls_to("writer")) == 8


@pytest.mark.parametrize(("days", "calls"), [(0, 1), (2, 8)])
def test_failed_calls_are_mended_on_the_same_day_only(project, days, calls):
    study = study_of(project, claim=CLAIM, gate={"max_empty": 0.5})
    project.provider.models["writer"] = lambda asked: (
        error(400, "No.") if "3" in asked.text else f"{asked.text} quality=2"
    )
    events = judge.run_study(study).folder / "events.jsonl"
    rows = [json.loads(line) for line in events.read_text().splitlines()]
    project.rows(events, (row | {"at": row["at"] - days * 86400} for row in rows))
    serve(project, 2)
    judge.run_study(study)
    assert len(project.provider.calls_to("writer")) == calls


def test_a_helper_asks_again_though_the_study_has_no_claim(project):
    serve(project, 2)
    assert_pass_rate(study_of(project), "good", 0.5)
    serve(project, 0)
    with pytest.raises(AssertionError, match="failed"):
        assert_pass_rate(study_of(project), "good", 0.5)


@pytest.mark.parametrize("outs", [("monday", "wednesday"), ("run", "run")])
def test_a_later_claim_does_not_rest_on_an_earlier_days_answers(project, monkeypatch, outs):
    serve(project, 2)
    assert_pass_rate(judge.run_study(study_of(project), out=outs[0]), "good", 0.5)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 2 * 86400)
    report = judge.run_study(study_of(project), out=outs[1])
    with pytest.raises(AssertionError, match="8 answers of it came from an earlier day"):
        assert_pass_rate(report, "good", 0.5)
    assert judge.grade(report.folder, require={"good": 0.5}).blocks_release == (outs[0] != outs[1])
