"""What each provider is sent, and how its replies and errors are read, in its own format."""

import pytest
from loopback import Http, completion, error, fair_judge, message, verdict

import judge
from judge.assessors.prompts import reply_shape
from judge.study.rubric import Rubric
from synthesis.context.citing import claims_shape
from synthesis.llm.structured import response_format

KEY = "not-a-real-key-0123456789"
DAILY = "GenerateRequestsPerDayPerProjectPerModel-FreeTier"
MODELS = {
    "openai": "gpt-5-mini",
    "anthropic": "claude-sonnet-5",
    "gemini": "gemini-3.5-flash",
    "deepseek": "deepseek-chat",
    "openrouter": "qwen/qwen3-32b",
}


def gemini(text, finish="STOP", **more):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 6}
    parts = [{"text": "Let me see.", "thought": True}, *([{"text": text}] if text else [])]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    body = {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": 110}}
    return Http(200, body | {"modelVersion": "served"} | more)


def typed(status, kind, text, **more):
    return Http(status, {"type": "error", "error": {"type": kind, "message": text, **more}})


def google(status, name, text, **detail):
    body = {"code": status, "status": name, "message": text, "details": [detail]}
    return Http(status, {"error": body})


@pytest.fixture
def run(project, provider, monkeypatch):
    project.plant(old=[1, 1], new=[2, 2])

    def judged_by(vendor, first_reply=None):
        """`first_reply` answers the first judge call, and a fair judge the others."""
        wrap = {"anthropic": message, "gemini": gemini}.get(vendor, completion)
        replies = iter([first_reply])

        def model(asked):
            if (
                vendor == "deepseek"
                and asked.body.get("response_format", {}).get("type") == "json_schema"
            ):
                return error(400, "This response_format type is unavailable now")
            if asked.is_probe:
                return wrap("OK")
            named = {} if vendor == "gemini" else {"model": "served"}
            return next(replies, None) or wrap(fair_judge(asked), **named)

        provider.models, provider.answers_probes = {MODELS[vendor]: model}, False
        monkeypatch.setenv(f"{vendor.upper()}_API_KEY", KEY)
        monkeypatch.setenv(f"{vendor.upper()}_API_BASE", provider.url)
        panel = {"models": f"{vendor}/{MODELS[vendor]}", "repeats": 1}
        return judge.run_study(project.study(judge=panel, limits={"concurrency": 1}))

    return judged_by


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("vendor", "path", "header", "budget", "shape"),
    [
        ("openai", "/chat/completions", "authorization", "max_completion_tokens", "'strict': True"),
        ("anthropic", "/v1/messages", "x-api-key", "max_tokens", "'type': 'json_schema'"),
        ("gemini", ":generateContent", "x-goog-api-key", "max_output_tokens", "application/json"),
        ("deepseek", "/chat/completions", "authorization", "max_tokens", "'type': 'json_object'"),
        ("openrouter", "/chat/completions", "authorization", "max_tokens", "'strict': True"),
    ],
)
def test_a_request_and_its_reply(run, provider, vendor, path, header, budget, shape):
    report = run(vendor)
    asked, used = provider.requests[-1], report.run.usage["judging"]
    assert asked.path.endswith(path)
    assert asked.headers[header].removeprefix("Bearer ") == KEY
    assert asked.body.get("generationConfig", asked.body)[budget] >= 8000
    assert shape in str(asked.body)
    assert "Reply with one JSON object" in str(asked.body)  # DeepSeek insists on the word
    assert (report.comparisons[0].delta.estimate, used.input_tokens, used.output_tokens) == (
        1,
        400,
        40,
    )
    assert list(report.run.served.values()) == [["served"]]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("vendor", "reply", "fix"),
    [
        ("openai", error(401, "Incorrect API key provided", "invalid_api_key"), "right key"),
        ("openai", error(429, "You exceeded your current quota", "insufficient_quota"), "credit"),
        ("anthropic", typed(401, "authentication_error", "invalid x-api-key"), "right key"),
        (
            "anthropic",
            typed(400, "invalid_request_error", "Your credit balance is too low"),
            "credit",
        ),
        ("anthropic", typed(404, "not_found_error", "model: x"), "Check the name"),
        ("gemini", google(400, "INVALID_ARGUMENT", "API key not valid."), "right key"),
        ("gemini", google(429, "RESOURCE_EXHAUSTED", "Quota exceeded", retryDelay="7841s"), "Wait"),
        *(
            ("openai", error(429, "No more calls", code), "credit")
            for code in (
                "credit_balance_exhausted",
                "project_spend_limit_exceeded",
                "organization_usage_limit_exceeded",
            )
        ),
        ("openai", typed(429, "insufficient_quota", "No more calls", code="a_new_code"), "credit"),
        ("anthropic", typed(402, "billing_error", "Check your payment details"), "credit"),
        (
            "anthropic",
            typed(400, "invalid_request_error", "You have reached your specified API usage limits"),
            "credit",
        ),
        (
            "anthropic",
            typed(
                429,
                "rate_limit_error",
                "Paused",
                details={"error_code": "enforced_spend_limit_reached"},
            ),
            "credit",
        ),
        (
            "gemini",
            google(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
            "credit",
        ),
        (
            "gemini",
            google(429, "RESOURCE_EXHAUSTED", "Quota exceeded", quotaId=DAILY, retryDelay="0s"),
            "reset",
        ),
        (
            "gemini",
            google(403, "PERMISSION_DENIED", "Your API key was reported as leaked."),
            "right key",
        ),
        ("openrouter", error(403, "Budget limit exceeded", 403), "raise the limit"),
        ("deepseek", error(402, "Insufficient Balance"), "credit"),
        ("openrouter", error(402, "Insufficient credits", 402), "credit"),
        ("openrouter", error(400, "x is not a valid model ID", 400), "Check the name"),
    ],
)
def test_an_error_that_will_not_pass_stops_the_run(run, vendor, reply, fix):
    with pytest.raises(judge.RunAborted) as stopped:
        run(vendor, reply)
    assert fix in stopped.value.fix


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("vendor", "reply", "failure"),
    [
        ("openai", completion(None, refusal="No."), "refused"),
        ("openai", error(400, "Too long", "context_length_exceeded"), "too_long"),
        ("anthropic", typed(529, "overloaded_error", "Overloaded"), None),
        ("anthropic", message("", stop="refusal"), "refused"),
        ("anthropic", message('{"reasoning": "I', stop="max_tokens"), "cut_off"),
        (
            "anthropic",
            typed(400, "invalid_request_error", "prompt is too long: 9 tokens"),
            "too_long",
        ),
        ("gemini", google(503, "UNAVAILABLE", "The model is overloaded."), None),
        ("gemini", google(429, "RESOURCE_EXHAUSTED", "Quota exceeded", retryDelay="0.01s"), None),
        ("gemini", gemini("", "MAX_TOKENS"), "empty"),
        ("gemini", gemini("", "SAFETY"), "refused"),
        ("gemini", gemini("", candidates=[], promptFeedback={"blockReason": "SAFETY"}), "refused"),
        (
            "gemini",
            google(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum"),
            "too_long",
        ),
        ("openai", error(429, "Slow down", "slow_down"), None),
        (
            "openai",
            error(400, "Flagged as violating our usage policy", "invalid_prompt"),
            "refused",
        ),
        ("anthropic", typed(504, "timeout_error", "Timed out"), None),
        ("anthropic", typed(413, "request_too_large", "Too many bytes"), "too_long"),
        ("anthropic", message('{"reasoning": "I', stop="model_context_window_exceeded"), "cut_off"),
        ("gemini", google(499, "CANCELLED", "The operation was cancelled."), None),
        ("gemini", gemini("Half", "MALFORMED_RESPONSE"), None),
        ("gemini", gemini("Half", "RECITATION"), "refused"),
        ("openrouter", error(402, "Calls in flight hold your credit", 402, retry_after="0"), None),
        ("deepseek", completion("Half", finish="insufficient_system_resource"), None),
        ("openrouter", Http(200, {"error": {"code": 502, "message": "Provider is down"}}), None),
        ("openrouter", completion("Half", finish="error"), None),
        ("openrouter", error(403, "This model requires moderation. Input flagged", 403), "refused"),
    ],
)
def test_any_other_trouble_is_retried_or_named(run, provider, vendor, reply, failure):
    assert run(vendor, reply).run.usage["judging"].failures == ({failure: 1} if failure else {})
    assert not any(asked.text.endswith("nothing else.") for asked in provider.requests)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vendor", "reply", "setting"),
    [
        (
            "anthropic",
            typed(400, "invalid_request_error", "output_config: Extra inputs"),
            "output_config",
        ),
        (
            "anthropic",
            typed(400, "invalid_request_error", "Schema is too complex"),
            "output_config",
        ),
        (
            "gemini",
            google(400, "INVALID_ARGUMENT", "The schema has too many states"),
            "json_schema",
        ),
        (
            "openai",
            error(429, "Request too large. The input or output tokens must be reduced"),
            "max_completion_tokens",
        ),
    ],
)
def test_a_setting_that_an_error_names_is_left_out(run, provider, vendor, reply, setting):
    assert run(vendor, reply).comparisons[0].calls.ok == 4
    sent = [setting in str(asked.body) for asked in provider.calls_to(MODELS[vendor])]
    assert sent == [True] + [False] * 4


@pytest.mark.slow
def test_openrouters_own_cost_is_recorded(run, project):
    reply = completion(verdict(1, 2))
    reply.body["usage"]["cost"] = 0.25
    first, *_ = project.records(run("openrouter", reply).folder, "verdicts")
    assert first["call"]["cost_usd"] == 0.25


@pytest.mark.parametrize(
    "shape",
    [
        claims_shape(["commit:1"], {"level": ("low", "high")}),
        reply_shape(Rubric(name="r", scale={0: "bad", 1: "good"}, criteria={"a": "A", "b": "B"})),
    ],
    ids=["claims", "verdict"],
)
def test_schemas_keep_to_what_strict_mode_allows(shape):
    def check(part):
        if "$ref" in part:
            assert list(part) == ["$ref"]
            return
        assert set(part) <= {
            "type",
            "title",
            "enum",
            "items",
            "$defs",
            "properties",
            "required",
            "additionalProperties",
        }
        if part["type"] == "object":
            assert (part["required"], part["additionalProperties"]) == (
                [*part["properties"]],
                False,
            )
        inner = [*part.get("properties", {}).values(), *part.get("$defs", {}).values()]
        for each in [part["items"]] if "items" in part else inner:
            check(each)

    check(response_format(shape)["json_schema"]["schema"])


@pytest.mark.slow
def test_anthropic_is_chosen_by_configuration_alone(project, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)

    provider.models["claude-sonnet-4-5"] = lambda asked: message(
        fair_judge(asked), model="claude-sonnet-4-5-20250929"
    )
    model = {"name": "anthropic/claude-sonnet-4-5", "api_base": provider.url}
    report = judge.run_study(project.study(judge={"models": [model], "repeats": 1}))
    assert report.comparisons[0].delta.estimate == 1
    assert provider.requests[0].headers["x-api-key"] == KEY
    assert (
        project.records(report.folder, "verdicts")[0]["call"]["served"]
        == "claude-sonnet-4-5-20250929"
    )
