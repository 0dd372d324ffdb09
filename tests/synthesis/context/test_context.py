"""Retrieval, synthesis and the verifier, in whole studies."""

import json
import re
from pathlib import Path

import pytest
from loopback import Http, bag_of_words, completion, error

import judge

GUIDE = "# Deploys\n\nDeploy on Tuesdays."


@pytest.fixture
def context_study(project, provider, repo):
    repo.commit("Round tax half up\n\nAuditors require it.", {"billing/tax.py": ""})
    repo.commit("Retry bounced mail", {"mail/sénd it.py": "from billing import tax"})
    repo.commit("Write the guide", {"docs/guide.md": GUIDE})

    def write(asked):
        if "<evidence>" not in asked.text:
            return "quality=2"
        source, subject = re.search(r"\n\[(.+?)\] (.*)", asked.text).groups()
        claim = {"text": subject, "sources": [source], "field": "Constraint", "level": "high"}
        claims = [claim, {"text": "Invented", "sources": ["x"]}]
        return json.dumps({"claims": claims})

    provider.models["writer"] = write
    questions = ["Why round tax?", "Is bounced mail retried?", "When do we deploy?"]
    project.rows("tasks.jsonl", ({"id": i, "question": q} for i, q in enumerate(questions)))
    model = provider.model("writer", max_tokens=500)
    project.arms = {kind: {"model": model, "context": kind} for kind in ("retrieval", "synthesis")}

    def study(context=(), **settings):
        context = {"embedder": provider.model("embedder"), **dict(context)}
        defaults = {"evidence": "repo", "synthesis": {"max_entities": 1}}
        return project.study(**{**defaults, "context": context, **settings})

    return study


def contexts_of(project, report):
    return {(r["arm"], r["task"]): r["context"] for r in project.records(report.folder, "answers")}


def test_both_arms_get_one_budget_prompt_and_citation_style(project, provider, context_study):
    report = judge.run_study(context_study(context={"max_chars": 100}))
    contexts = contexts_of(project, report)
    assert "Auditors require it" in contexts["retrieval", "0"]
    assert "] billing/tax.py: Round tax half up" in contexts["synthesis", "0"]
    assert all(len(c) <= 100 and re.match(r"\[\S+\] ", c) for c in contexts.values())
    assert not any("Invented" in context for context in contexts.values())
    assert (report.run.arms["synthesis"].claims, report.run.arms["synthesis"].dropped_claims) == (
        3,
        3,
    )
    answering = [r for r in provider.calls_to("writer") if "<context>" in r.text]
    frames = {re.sub(r"(?s)<context>.*</context>|Question: .*", "", r.text) for r in answering}
    assert (len(answering), len(frames)) == (6, 1)


@pytest.mark.slow
def test_synthesis_has_its_own_budget_and_sees_no_question(provider, context_study):
    judge.run_study(context_study())
    budgets = {"<evidence>" in r.text: r.body["max_tokens"] for r in provider.calls_to("writer")}
    assert budgets == {True: 32_000, False: 500}
    assert not any("?" in r.text for r in provider.requests if "<evidence>" in r.text)


@pytest.mark.slow
def test_frozen_evidence_gives_the_same_contexts(project, repo, context_study):
    judge.collect(context_study(), out="evidence.jsonl")
    live = judge.run_study(context_study(), out="live")
    frozen = judge.run_study(context_study(evidence="evidence.jsonl"), out="frozen")
    assert contexts_of(project, live) == contexts_of(project, frozen)


@pytest.mark.slow
def test_synthesis_that_only_thinks_is_stopped_and_does_not_lose(provider, context_study):
    provider.models["writer"] = lambda asked: completion("", "length", reasoning_tokens=32_000)
    with pytest.raises(judge.RunAborted, match=r"Raise max_tokens for synthesis\.model") as stopped:
        judge.run_study(context_study())
    assert stopped.value.report.comparisons[0].verdict == "invalid"
    assert all("<evidence>" in r.text for r in provider.calls_to("writer"))
    assert provider.calls_to("judge") == []


@pytest.mark.slow
def test_a_failed_note_under_the_limit_loses_its_tasks(provider, context_study):
    write = provider.models["writer"]
    provider.models["writer"] = lambda asked: "" if "Part: mail" in asked.text else write(asked)
    report = judge.run_study(context_study(gate={"max_empty": 0.5}))
    assert report.run.arms["synthesis"].failures == {"no_context": 1}
    assert report.comparisons[0].tasks.scored == 2


@pytest.mark.slow
def test_evidence_must_cover_the_tasks(project, provider, context_study):
    project.rows("tasks.jsonl", [{"id": "far", "question": "What is the capital of Peru?"}])
    with pytest.raises(judge.RunAborted, match="does not cover 1 of 1 tasks"):
        judge.run_study(context_study())
    assert provider.requests == []


def test_context_arms_may_not_differ_in_prompt(project, context_study):
    project.arms["synthesis"]["system"] = "Try harder."
    with pytest.raises(judge.InputError, match="same prompt"):
        judge.run_study(context_study())


@pytest.mark.slow
def test_embeddings_find_what_shares_no_word(project, provider, context_study):
    provider.embedder = lambda texts: bag_of_words(texts, {"levy": "tax", "inspectors": "auditors"})
    project.rows("tasks.jsonl", [{"id": "0", "question": "Levy inspectors?"}])
    fused, alone = (
        judge.run_study(context_study(context=choice, gate={"max_uncovered": 1}))
        for choice in ({}, {"embedder": "none"})
    )
    assert "Auditors" in contexts_of(project, fused)["retrieval", "0"].splitlines()[0]
    assert contexts_of(project, alone)["retrieval", "0"] == ""
    assert fused.run.evidence.embedder == "openai/embedder"
    assert "a weak baseline" in (alone.folder / "report.md").read_text()


@pytest.mark.slow
def test_each_stage_skips_work_that_is_done(provider, context_study, cli):
    output = cli("synthesize", context_study()).stdout
    assert "constraint: Round tax half up" in output
    assert "(high severity)" in output
    assert "These files import it and depend on it: mail/sénd it.py. (high confidence)" in output
    assert "ownership: Its owners, who made the most commits of 1: maintainer (1)." in output
    assert provider.calls_to("judge") == []
    provider.embedded.clear()
    judge.run_study("study.yaml")
    assert sum("<evidence>" in asked.text for asked in provider.calls_to("writer")) == 3
    judge.run_study("study.yaml", fresh=True)
    assert set(provider.embedded) == {"Reply with the word OK."}


@pytest.mark.slow
@pytest.mark.parametrize(
    "embedder",
    [
        lambda texts: error(404, "no such model"),
        lambda texts: Http(200, {"data": [], "model": "e", "usage": {}}),
        lambda texts: bag_of_words(["the same"] * len(texts)),
    ],
)
def test_a_broken_embedder_stops_the_run_with_no_fallback(provider, context_study, embedder):
    provider.embedder = embedder
    with pytest.raises(judge.RunAborted, match="embedder"):
        judge.run_study(context_study())
    assert provider.calls_to("writer") == []


@pytest.mark.slow
def test_many_invalid_citations_stop_the_run(provider, context_study):
    with pytest.raises(judge.RunAborted, match=r"3 of 6 synthesis claims .* cite nothing"):
        judge.run_study(context_study(gate={"max_uncited": 0.4}))
    assert provider.calls_to("judge") == []


@pytest.mark.slow
def test_listed_entities_replace_the_discovered_ones(context_study):
    study = context_study(synthesis={"entities": ["billing/", "docs", "mail"]})
    assert {note.entity for note in judge.synthesize(study).notes} == {"billing", "docs", "mail"}
    with pytest.raises(judge.InputError, match="lists 'biling'"):
        judge.synthesize(context_study(synthesis={"entities": "biling"}))


@pytest.mark.slow
def test_a_planted_secret_reaches_no_request_cache_or_run_folder(repo, provider, context_study):
    secrets = {
        "ghp_" + "a1B2" * 9,
        "AKIA" + "Q7" * 8,
        "MIIEvQIBADANBgkq",
        "hunter2hunter2",
        "dotenv9",
    }
    token, aws, pem, password, in_env = sorted(secrets, key=lambda s: "gAMhd".index(s[0]))
    block = "-----{} RSA PRIVATE KEY-----".format
    guide = f"{GUIDE}\n\n{aws}\n\n{block('BEGIN')}\n\n{pem}\n\n{block('END')}"
    repo.commit(f"Round tax with {token}", {"docs/guide.md": guide, "billing/tax.py": "#"})
    repo.commit("Mail", {"mail/sénd it.py": f'"""Log in with password = \'{password}\'."""'})
    repo.commit(f"Deploy with {in_env}", {".env": in_env, "secrets.txt": f"deploy tax {in_env}"})
    report = judge.run_study(context_study())
    stored = [p.read_bytes() for f in ("cache", "runs") for p in Path(f).rglob("*") if p.is_file()]
    sent = json.dumps([[asked.body for asked in provider.requests], provider.embedded])
    assert "[secret]" in sent
    assert report.run.evidence.redactions == 4
    assert [s for s in secrets if s in sent or any(s.encode() in file for file in stored)] == []


@pytest.mark.slow
def test_the_verifier_rules_on_each_claim_and_needs_a_source(project, provider, context_study):
    def verify(asked):
        source = re.search(r"\n\[(.+?)\] ", asked.text)[1]
        rulings = [("accepted", source), ("Rejected", source), ("accepted", "x"), ("maybe", source)]
        return json.dumps(
            {"claims": [{"text": "A", "status": s, "sources": [c]} for s, c in rulings]}
        )

    provider.models["verifier"] = verify
    study = context_study(verifier={"model": provider.model("verifier")})
    measures = judge.run_study(study).comparisons[0].measures
    shares = [
        measures[f"claims_{s}"].candidate.estimate for s in ("accepted", "rejected", "uncertain")
    ]
    assert shares == [0.25, 0.25, 0.5]
    judge.run_study(study)
    assert len(provider.calls_to("verifier")) == 6


@pytest.mark.slow
def test_an_answer_with_no_text_is_not_sent_to_the_verifier(project, provider, context_study):
    rows = [{"id": i, "answer": "", "tool_calls": [{"name": "search"}]} for i in range(3)]
    project.rows("agent.jsonl", rows)
    project.arms = {"retrieval": project.arms["retrieval"], "agent": {"answers": "agent.jsonl"}}
    provider.models["verifier"] = lambda asked: json.dumps({"claims": []})
    judge.run_study(context_study(verifier={"model": provider.model("verifier")}))
    assert len(provider.calls_to("verifier")) == 3


@pytest.mark.slow
def test_a_runs_own_contexts_are_scored_and_can_be_claimed(project, context_study, ask, cli):
    row = {"id": "0", "question": "When do we deploy?", "relevant": ["docs/guide.md"]}
    project.rows("tasks.jsonl", [row])
    report = ask(
        "run", context_study(claim={"min_measures": {"recall": 0.9}}), "--out", "r", code=1
    )
    assert report["claim"]["status"] == "pending_evidence"
    assert report["comparisons"][0]["measures"]["recall"]["baseline"]["estimate"] == 1
    systems = ask("retrieval", "tasks.jsonl", "r")["systems"]
    assert (list(systems), systems["retrieval"]["top1"]) == (["retrieval", "synthesis"], 1)
    project.rows("tasks.jsonl", [row | {"relevant": ["docs/gone.md"]}])
    for command in (["run", "study.yaml"], ["retrieval", "tasks.jsonl", "r"]):
        assert "'docs/gone.md' is not in the corpus" in cli(*command, code=2).stderr
