"""The timeout, temperature, budget and window that a call gets when the user sets none."""

from pathlib import Path

import pytest
from loopback import Http, error, fair_judge

import judge
from synthesis.core.models import ModelSpec, Request
from synthesis.llm import endpoint as defaults
from synthesis.llm.transports.direct import DirectTransport


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("settings", "limits", "seconds"),
    [({}, {}, 920), ({"max_tokens": 200}, {}, 130), ({}, {"timeout_s": 120}, 120)],
)
def test_the_wait_fits_the_budget_unless_it_is_set(project, monkeypatch, settings, limits, seconds):
    waits, send = set(), DirectTransport.send
    monkeypatch.setattr(DirectTransport, "send", lambda *given: waits.add(given[3]) or send(*given))
    judge.run_study(project.study(1, settings, limits=limits))
    assert waits == {seconds}


@pytest.mark.parametrize(
    ("name", "advised"),
    [
        ("gemini/gemini-3.5-flash", None),
        ("vertex_ai/gemini-3-flash-preview", None),
        ("deepseek/deepseek-v4-pro", None),
        ("ollama_chat/deepseek-r1:8b", None),
        ("gemini/gemini-2.5-pro", 0),
        ("anthropic/claude-sonnet-5", 0),
    ],
)
def test_a_judge_is_asked_at_zero_unless_its_maker_advises_against_it(name, advised):
    unset, chosen = (Request(ModelSpec(name=name, temperature=t), "judge", []) for t in (None, 0))
    assert defaults.temperature_for(unset, "advised") == advised
    assert (
        defaults.temperature_for(unset, "zero") == defaults.temperature_for(chosen, "advised") == 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("baseline", [0, None])
def test_a_drift_check_asks_as_its_baseline_was_asked(project, provider, monkeypatch, baseline):
    provider.models["deepseek-v4"] = fair_judge
    with monkeypatch.context() as earlier:
        earlier.setattr("synthesis.llm.endpoint.temperature_for", lambda *_: baseline)
        report = judge.run_study(project.study(2, {"name": "deepseek-v4"}))
    provider.requests.clear()
    judge.drift.record(report.folder, "drift", repeats=3)
    judge.drift.check("drift", judge_api_base=f"{provider.url}/v1")
    judge.drift.accept("drift", fresh=True)
    assert [asked.body.get("temperature") for asked in provider.requests] == [baseline] * 112


@pytest.mark.slow
def test_an_azure_deployment_gets_the_budget_under_the_name_that_it_asks_for(project, provider):
    Path(".env").write_text("AZURE_API_KEY=not-a-real-key\n")
    refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    provider.models["mine"] = lambda a: (
        error(400, refusal) if "max_tokens" in a.body else fair_judge(a)
    )
    model = {"name": "azure/mine", "api_base": provider.url, "max_tokens": 3000}
    report = judge.run_study(project.study(judge={"models": model, "repeats": 1}))
    assert report.comparisons[0].calls.ok == 16
    assert provider.requests[-1].body["max_completion_tokens"] == 3000


class SimulatedOllama:
    """A model of 16,384 tokens, for which each character of `#` is a token, as four others are."""

    def __init__(self, provider):
        self.windows, self.reply_tokens = [], 10
        provider.answer = self.answer

    def answer(self, asked):
        if asked.path == "/api/show":
            facts = {"general.architecture": "llama", "llama.context_length": 16_384}
            return Http(200, {"model_info": facts})
        assert (asked.path, asked.body["truncate"], asked.body["shift"]) == (
            "/api/chat",
            False,
            False,
        )
        self.windows.append(window := asked.body["options"]["num_ctx"])
        read = len(str(asked.body["messages"])) // 4 + asked.text.count("#")
        if read > window:
            return Http(400, {"error": "the input length exceeds the context length"})
        written = min(self.reply_tokens, window - read)
        reason = "stop" if written == self.reply_tokens else "length"
        counts = {"prompt_eval_count": read, "eval_count": written, "done_reason": reason}
        return Http(
            200, {"message": {"content": "OK" if asked.is_probe else fair_judge(asked)}, **counts}
        )


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("prefix", ["ollama", "ollama_chat"])
@pytest.mark.parametrize(
    ("old", "new", "reply_tokens", "last_window", "failures"),
    [
        (0, 0, 10, 4096, {}),
        (0, 7000, 10, 16_384, {}),
        (0, 0, 5000, 8192, {}),
        (9000, 9000, 10, None, {"too_long": 2}),
    ],
)
def test_ollamas_window_grows_to_fit(
    project, provider, prefix, old, new, reply_tokens, last_window, failures
):
    server = SimulatedOllama(provider)
    server.reply_tokens = reply_tokens
    for arm, size in (("old", old), ("new", new)):
        project.answers(arm, [f"{arm} quality=1 {'#' * size * (i == 0)}" for i in range(8)])
    panel = {"models": {"name": f"{prefix}/small", "api_base": provider.url}, "repeats": 1}
    report = judge.run_study(project.study(judge=panel, limits={"concurrency": 1}))
    assert report.run.usage["judging"].failures == failures
    assert max(server.windows) <= 16_384
    if last_window:
        assert (server.windows, server.windows[-1]) == (sorted(server.windows), last_window)
