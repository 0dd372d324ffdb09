"""Settings that a model refuses are changed or left out, on every transport."""

import pytest
from loopback import error, fair_judge

import judge
from every_transport import calls


def test_a_refused_temperature_is_dropped_and_the_record_says_so(project, provider):
    provider.models["judge"] = lambda asked: (
        error(400, "`temperature` is deprecated for this model.")
        if "temperature" in asked.body
        else fair_judge(asked)
    )
    report = judge.run_study(project.study())
    assert [r.body.get("temperature") for r in provider.requests] == [0] + [None] * 16
    sent = [call["sent"] for call in calls(project, report)]
    assert sent == [{"max_tokens": 16_000, "response_format": "json_schema"}] * 16


@pytest.mark.slow
def test_a_reasoning_model_gets_the_settings_that_it_accepts(project, provider):
    def strict(asked):
        if "max_tokens" in asked.body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in asked.body:
            return error(400, "'temperature' does not support 0 with this model.")
        return fair_judge(asked)

    provider.models["gpt-5-mini"] = strict
    settings = {"name": "gpt-5-mini", "reasoning_effort": "low", "max_tokens": 3000}
    report = judge.run_study(project.study(judge_settings=settings))
    body, call = provider.requests[-1].body, calls(project, report)[0]
    assert (body["reasoning_effort"], body["max_completion_tokens"]) == ("low", 3000)
    assert "temperature" not in body | call["sent"]
    assert call["cost_usd"] > 0


@pytest.mark.slow
def test_a_server_without_json_schema_gets_plain_json_mode(project, provider):
    provider.models["judge"] = lambda asked: (
        error(400, "This response_format type is unavailable now")
        if asked.body["response_format"]["type"] == "json_schema"
        else fair_judge(asked)
    )
    report = judge.run_study(project.study())
    assert {call["sent"]["response_format"] for call in calls(project, report)} == {"json_object"}


@pytest.mark.slow
def test_only_a_default_max_tokens_yields_to_a_small_server(project, provider):
    provider.answers_probes = False
    provider.models["judge"] = lambda asked: (
        error(400, "'max_tokens' is too large") if "max_tokens" in asked.body else fair_judge(asked)
    )
    assert judge.run_study(project.study()).comparisons[0].calls.ok == 16
    with pytest.raises(judge.RunAborted, match="too large"):
        judge.run_study(project.study(judge_settings={"max_tokens": 9000}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "refusal", "budget"),
    [
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 16400", 4000),
        (400, "Maximum context length is 8192 tokens. You requested 16000 output tokens", None),
    ],
    ids=["groq", "vllm"],
)
def test_a_default_max_tokens_is_fitted_to_a_limit(project, provider, status, refusal, budget):
    provider.models["judge"] = lambda asked: (
        error(status, refusal) if asked.body.get("max_tokens", 0) > 7600 else fair_judge(asked)
    )
    report = judge.run_study(project.study())
    assert [call["sent"].get("max_tokens") for call in calls(project, report)] == [budget] * 16
