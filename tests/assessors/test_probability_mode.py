"""Verdicts from one token's probabilities, against a simulated provider."""

import math
import re

import pytest
from batch_server import BatchServer
from loopback import Http, completion, error

import judge
from judge.assessors.first_token import share_of_a
from judge.study.judges import JudgeSpec
from synthesis.core.logprobs import why_no_logprobs
from synthesis.core.models import ModelSpec

MODE = {"mode": "probability"}


def leaning_judge(lean=3.0, skill=1.0):
    """Its log-odds for A are a lean to the first slot, plus the gap in planted quality."""

    def reply(asked):
        prompt = " ".join(turn["content"] for turn in asked.body["messages"])
        a, b = map(int, re.findall(r"quality=(\d)", prompt))
        share = 1 / (1 + math.exp(-lean - skill * (a - b)))
        top = [{"token": t, "logprob": math.log(p)} for t, p in (("A", share), (" B", 1 - share))]
        tokens = [{"token": "A", "logprob": math.log(share), "top_logprobs": top}]
        if asked.path == "/api/chat":
            return Http(200, {"message": {"content": "A"}, "done": True, "logprobs": tokens})
        done = completion("A", finish="length")
        done.body["choices"][0]["logprobs"] = {"content": tokens}
        return done

    return reply


def share(**chances):
    return share_of_a({token.replace("_", " "): math.log(p) for token, p in chances.items()})


def test_a_letters_spellings_are_summed_and_other_tokens_ignored():
    assert share(A=0.3, _A=0.3, _B=0.2, Answer=0.1, _But=0.1) == pytest.approx(0.75)
    assert share(A=0.9, The=0.01) == pytest.approx(0.9 / 0.91)
    assert 0 < share(B=1.0) < 1e-6
    with pytest.raises(ValueError, match="likeliest token was 'The'"):
        share(The=0.9, A=0.05, B=0.001)


def test_unset_repeats_is_one_and_a_given_number_survives_being_written():
    models = [{"name": "x", **MODE}]
    assert (JudgeSpec(models=models).repeats, JudgeSpec(models=[*models, "y"]).repeats) == (1, 3)
    arms = {name: {"answers": f"{name}.csv"} for name in "ab"}
    study = judge.Study(tasks="t.csv", arms=arms, judge={"models": models, "repeats": 3})
    assert judge.Study(**study.model_dump(exclude_defaults=True)).repeats == 3


def test_which_models_are_known_to_give_no_probabilities():
    none = ["anthropic/claude-x", "bedrock/us.anthropic.claude-x", "groq/x", "gemini/gemini-3-x"]
    assert all(why_no_logprobs(ModelSpec(name=name)) for name in [*none, "openai/o3"])
    some = ["openai/gpt-4.1", "ollama_chat/x", "local/x", "hosted_vllm/x"]
    assert not any(why_no_logprobs(ModelSpec(name=name)) for name in some)
    assert why_no_logprobs(ModelSpec(name="openai/x", reasoning_effort="low"))


@pytest.mark.parametrize("route", ["openai", "hosted_vllm", "ollama_chat"])
def test_the_slot_lean_cancels_on_every_route(project, provider, route):
    provider.models["judge"] = leaning_judge()
    if route == "ollama_chat":
        provider.answer = lambda asked: (
            provider.models["judge"](asked) if "messages" in asked.body else error(404, "no")
        )
    project.plant(old=[1] * 2, new=[2] * 2)
    address = provider.url + "/v1" * (route != "ollama_chat")
    study = project.study(
        judge={"models": [{"name": f"{route}/judge", "api_base": address, **MODE}]}
    )
    [result] = judge.run_study(study, out="run").comparisons
    assert result.win_rate.estimate == pytest.approx(1 / (1 + math.exp(-1)))
    assert (result.position.first, result.preferences.candidate) == (4, 4)
    sent = provider.requests[-1].body
    settings = sent.get("options", sent)
    assert (sent["top_logprobs"], settings["temperature"]) == (20, 1)
    assert settings.get("num_predict", settings.get("max_tokens")) == 1
    assert (sent["messages"][-1]["role"] == "assistant") == (route == "ollama_chat")
    asked = len(provider.requests)
    assert judge.run_study(study, out="again").comparisons[0].win_rate == result.win_rate
    assert {each.path for each in provider.requests[asked:]} <= {"/api/show"}  # no model is asked


@pytest.mark.parametrize("reply", ["A", error(400, "logprobs is not supported")])
def test_a_server_without_probabilities_stops_the_run(project, provider, reply):
    provider.models["judge"] = lambda asked: reply
    with pytest.raises(judge.RunAborted, match="mode: probability"):
        judge.run_study(project.study(judge_settings=MODE, limits={"concurrency": 1}))
    assert len(provider.calls_to()) == 1


@pytest.mark.slow
def test_drift_ignores_rounding_and_sees_shares_that_are_squeezed(project, provider):
    provider.models["judge"] = leaning_judge()
    project.plant(old=[1] * 12, new=[2] * 12)
    own = {"prompt": "{{ question }} {{ answer_a }} {{ answer_b }}", **MODE}
    judge.run_study(project.study(judge_settings=own), out="run")
    judge.drift.record("run", out="anchors")
    provider.models["judge"] = leaning_judge(lean=3.001, skill=1.001)
    assert judge.drift.check("anchors").drifted is False
    provider.models["judge"] = leaning_judge(skill=0.1)
    assert judge.drift.check("anchors").drifted
    provider.models["judge"] = leaning_judge(skill=-1)  # its likelier letter is still always A
    assert judge.drift.check("anchors").changed == 24


def test_probes_are_scored_on_both_orders(project, provider):
    def likes_its_own_topic(asked):
        number = re.search(r"Question (\d)", asked.text)[1]
        a, b = (f"Reply {number}" in text for text in asked.text.split("Answer B:"))
        asked.body["messages"] = [{"content": f"quality={a:d} quality={b:d}"}]
        return leaning_judge()(asked)

    provider.models["judge"] = likes_its_own_topic
    project.plant(old=[1] * 3, new=[2] * 3)
    [found] = judge.audit_study(project.study(judge_settings=MODE)).judges.values()
    assert (found.probes["off_topic"].estimate, found.first_slot_rate) == (1, 1)
    assert found.probes["identical"] is None


@pytest.mark.parametrize("reply", ["OK", error(400, "logprobs is not supported")])
@pytest.mark.parametrize("checks", [{}, {"good": {"ask": "Is it good?"}}])
def test_such_a_server_is_found_before_any_answer_is_paid_for(project, provider, reply, checks):
    provider.answers_probes = False
    provider.models = {"judge": lambda asked: reply, "writer": lambda asked: "OK"}
    arms = ["new"] if checks else ["old", "new"]
    project.arms = {arm: {"model": provider.model("writer"), "system": arm} for arm in arms}
    with pytest.raises(judge.RunAborted, match="mode: probability"):
        judge.run_study(project.study(judge_settings=MODE, checks=checks))
    [sent] = [asked.body for asked in provider.requests if asked.model == "judge"]
    assert (provider.calls_to("writer"), sent["max_tokens"], sent["logprobs"]) == ([], 1, True)


@pytest.mark.slow
def test_no_batch_is_sent_to_such_a_server(project, provider):
    provider.answers_probes, provider.models["judge"] = False, lambda asked: "OK"
    server = BatchServer(provider)
    with pytest.raises(judge.RunAborted, match="mode: probability"):
        judge.run_study(project.study(judge_settings=MODE, executor="batch"))
    assert (server.batches, len(provider.requests)) == ([], 1)


CALIBRATED = {**MODE, "fitted": {"calibration": {"weights": [{"verdict": 1}]}}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "calls", "win_rate"), [(MODE, 16, 1 / (1 + math.exp(-1))), (CALIBRATED, 32, 1)]
)
def test_batches_carry_probabilities_and_make_the_planned_calls(
    project, provider, settings, calls, win_rate
):
    provider.models["judge"], server = leaning_judge(), BatchServer(provider)
    study, server.is_ready = project.study(judge_settings=settings, executor="batch"), False
    with pytest.raises(judge.RunAborted, match="waiting at the provider"):
        judge.run_study(study, out="run")
    server.is_ready = True
    [result] = judge.run_study(study, out="run").comparisons
    assert result.win_rate.estimate == pytest.approx(win_rate)
    plan = judge.plan(study)
    assert plan.judge_calls == plan.output_tokens == sum(map(len, server.batches)) == calls


@pytest.mark.slow
def test_drift_asks_a_fitted_judge_as_its_study_did(project, provider):
    provider.models["judge"] = leaning_judge()
    project.plant(old=[1] * 12, new=[2] * 12)
    fitted = {**MODE, "fitted": CALIBRATED["fitted"] | {"guidance": "Prefer the exact one."}}
    judge.run_study(project.study(judge_settings=fitted), out="run")
    in_the_run = {str(asked.body) for asked in provider.calls_to()}
    baseline = judge.drift.record("run", out="anchors")
    provider.requests.clear()
    assert judge.drift.check("anchors").drifted is False
    assert {str(asked.body) for asked in provider.calls_to()} == in_the_run
    assert all("Prefer the exact one." in body for body in in_the_run)
    assert len(provider.calls_to()) == baseline.calls_per_check == 96
    provider.models["judge"] = leaning_judge(skill=-1)
    assert (found := judge.drift.check("anchors")).drifted
    assert (found.changed, found.notes) == (24, [])


def test_the_command_line_has_a_flag_for_the_mode(project, provider, ask):
    provider.models["judge"] = leaning_judge()
    for arm, quality in (("old", 1), ("new", 2)):
        rows = [{"id": n, "question": f"{n}?", "answer": f"quality={quality}"} for n in range(3)]
        project.rows(f"{arm}.jsonl", rows)
    served = ("--judge", "openai/judge", "--judge-api-base", provider.url)
    [result] = ask("compare", "old.jsonl", "new.jsonl", *served, "--probability")["comparisons"]
    assert result["win_rate"]["estimate"] == pytest.approx(1 / (1 + math.exp(-1)))
    assert result["calls"]["ok"] == 6


def test_identical_answers_do_not_count_against_the_judges_consistency(project, provider):
    def leans_by_question(asked):
        return leaning_judge(lean=int(re.search(r"Question (\d+)", asked.text)[1]) / 40)(asked)

    provider.models["judge"] = leans_by_question
    project.plant(old=[1] * 40, new=[1] * 25 + [3] * 15)
    [run] = judge.run_study(project.study(judge_settings=MODE), out="run").comparisons
    [table] = judge.analyze("run/verdicts.jsonl", baseline="old").comparisons
    assert (run.position.consistency, run.position.beats_chance) == (1, True)
    assert run.position.consistency_by_chance == pytest.approx((25 + 15 / 2) / 40)
    assert table.position.consistency_by_chance == run.position.consistency_by_chance


@pytest.mark.parametrize("route", ["openai", "hosted_vllm"])
@pytest.mark.parametrize(
    "refusal",
    [
        "Invalid value for 'top_logprobs': must be less than or equal to 5.",
        "Cannot request more than 5 logprobs.",
        "Requested sample logprobs of 20, which is greater than max allowed: 5",
    ],
)
def test_a_server_that_lists_five_tokens_and_needs_more_than_one(project, provider, route, refusal):
    def model(asked):
        if asked.body["top_logprobs"] > 5:
            return error(400, refusal)
        if asked.body["max_tokens"] == 1:
            return error(400, "Could not finish the message because max_tokens was reached.")
        return leaning_judge()(asked)

    provider.models["judge"] = model
    study = project.study(judge={"models": provider.model(**MODE) | {"name": f"{route}/judge"}})
    [result] = judge.run_study(study, out="run").comparisons
    assert result.win_rate.estimate == pytest.approx(1 / (1 + math.exp(-1)))
    assert len(provider.calls_to()) == 16 + 2
    assert project.records("run", "verdicts")[0]["call"]["sent"]["top_logprobs"] == 5
    assert judge.run_study(study, out="again").run.usage["judging"].cached == 16
