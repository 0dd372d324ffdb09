"""Every prompt with every model, one system prompt for all, and quality against cost."""

import re
from pathlib import Path

import pytest
from services import Bot

import judge

FIXED = "--tasks", "tasks.jsonl", "--judge", "openai/judge", "--repeats", 1
# Dollars for a million tokens of a reply. The server counts ten tokens for each.
PRICES = {"large": 900, "medium": 300, "small": 100}


@pytest.fixture(autouse=True)
def models(project, provider, monkeypatch):
    """Simulated models. The small one is poor, and a prompt that says `well` adds a point."""

    def writer(level):
        return lambda asked: f"{asked.text} {asked.model} quality={level + ('well' in asked.text)}"

    levels = {"large": 2, "medium": 2, "small": 0, "unpriced": 2}
    provider.models |= {name: writer(level) for name, level in levels.items()}
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    project.plant(old=[1] * 12)
    Path("plain.txt").write_text("Answer: {{ question }}")
    Path("keen.txt").write_text("Answer well: {{ question }}")
    Path("system.txt").write_text("Be brief. {# This stays. #}")


def run_priced(project, provider, *names, **settings):
    def model(name):
        price = {"price": {"input": 0, "output": PRICES[name]}} if name in PRICES else {}
        return {"model": provider.model(name, **price)}

    project.arms = {name: model(name) for name in names}
    return judge.run_study(project.study(**settings))


@pytest.mark.slow
def test_every_prompt_is_tried_with_every_model_under_one_system_prompt(ask, provider):
    flags = "--model", "openai/large", "--model", "openai/small", "--system", "system.txt"
    report = ask("compare", "plain.txt", "keen.txt", *flags, *FIXED, "--out", "out")
    assert [(c["baseline"], c["candidate"], c["verdict"]) for c in report["comparisons"]] == [
        ("plain/large", "plain/small", "worse"),
        ("plain/large", "keen/large", "better"),
        ("plain/large", "keen/small", "worse"),
    ]
    for model in ("large", "small"):
        sent = [[m["content"] for m in each.body["messages"]] for each in provider.calls_to(model)]
        assert len(sent) == 24
        assert {system for system, _ in sent} == {Path("system.txt").read_text()}
        assert {"Answer: Question 0?", "Answer well: Question 0?"} <= {user for _, user in sent}
    assert ask("run", "out", "--out", "out") == report


@pytest.mark.slow
def test_one_prompt_is_enough_for_pick_and_a_service_takes_each_model():
    given = {"tasks": "tasks.jsonl", "judge": "openai/judge"}
    report = judge.pick("plain.txt", model=["openai/small", "openai/large"], **given)
    assert (report.best.arm, report.trade_off.reference) == ("large", "large")
    bot = Bot(
        lambda body: {
            "choices": [{"message": {"role": "assistant", "content": f"{body} quality=1"}}]
        }
    )
    try:
        report = judge.compare(bot.url, model=["one", "two"], repeats=1, **given)
    finally:
        bot.close()
    assert {name: arm.authors for name, arm in report.run.arms.items()} == {
        "one": ["one"],
        "two": ["two"],
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plain.txt keen.txt --model a/m --model a/m", "each --model once"),
        ("old.jsonl new.jsonl --model a/m --model a/n", "need a prompt or a URL"),
        ("old.jsonl new.jsonl --system system.txt", "--system has no use"),
        ("plain.txt http://127.0.0.1:9 --model a/m --system system.txt", "cannot reach"),
        ("plain.txt system.txt --model a/m --system system.txt", "two system prompts"),
        ("plain.txt keen.txt --model a/m --system typo.txt", "typo.txt: no such file"),
    ],
)
def test_what_would_be_dropped_or_guessed_is_refused(cli, provider, arguments, message):
    assert message in cli("compare", *arguments.split(), *FIXED, code=2).output
    assert not provider.requests


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["compare", "best"])
def test_the_cheapest_arm_is_neither_a_worse_nor_an_unpriced_one(project, provider, cli, goal):
    names = "large", "unpriced", "small", "medium"
    report = run_priced(project, provider, *names, decision={"goal": goal})
    found = report.trade_off
    assert list(found.arms) == ["small", "medium", "large", "unpriced"]
    assert [arm.cost_usd for arm in found.arms.values()] == [0.001, 0.003, 0.009, None]
    assert "price of openai/unpriced is not known" in found.arms["unpriced"].unknown["cost_usd"]
    assert all(arm.latency_s > 0 for arm in found.arms.values())
    assert (found.cheapest, bool(found.arms["small"].worse_than)) == ("medium", True)
    (met,) = (c for c in report.comparisons if {c.baseline, c.candidate} == {"large", "medium"})
    assert found.missed_loss >= -met.effect.low > 0
    assert f"up to {found.missed_loss:.2f} points" in found.summary
    assert "The cost of unpriced is not known" in found.summary
    terminal = cli("report", report.folder).stdout
    for shown in (
        terminal,
        *(Path(report.folder, f"report.{s}").read_text() for s in ("md", "html")),
    ):
        assert "not shown to be worse is medium" in shown
        assert re.search(r"\$3\.00", shown)
    assert re.search(r"- medium: \$3\.00, [\d.]+ s, (\+0\.00 \[|the reference)", terminal)


@pytest.mark.slow
def test_a_beaten_baseline_and_its_equal_are_not_named(project, provider):
    provider.models["medium"] = provider.models["small"]
    project.plant(old=[1] * 40)
    found = run_priced(project, provider, "small", "medium", "large").trade_off
    assert {name: arm.worse_than for name, arm in found.arms.items()} == {
        "small": "large",
        "medium": "large",  # they never met, and their intervals against the baseline lie apart
        "large": None,
    }
    assert (found.cheapest, found.missed_loss) == ("large", 0)


@pytest.mark.slow
def test_of_arms_that_cost_the_same_the_better_is_named(project, provider, monkeypatch):
    monkeypatch.setitem(PRICES, "large", PRICES["medium"])
    provider.models["large"] = lambda asked: f"{asked.text} quality={2 + ('3' in asked.text)}"
    found = run_priced(project, provider, "medium", "large").trade_off
    assert (found.cheapest, found.arms["medium"].worse_than) == ("large", None)


@pytest.mark.slow
def test_no_arm_is_named_without_a_price_or_a_valid_run(project, provider):
    found = run_priced(project, provider, "small", "unpriced").trade_off
    assert (found.cheapest, found.missed_loss) == (None, None)
    assert "the cost of unpriced is not known" in found.summary
    provider.models["judge"] = lambda asked: "No verdict"
    found = run_priced(project, provider, "large", "small").trade_off
    assert (found.cheapest, "invalid" in found.summary) == (None, True)


@pytest.mark.slow
def test_checks_alone_give_a_trade_off_in_pass_rates(project, provider):
    settings = {"checks": {"good": {"regex": "quality=2"}}, "pairwise": False}
    found = run_priced(project, provider, "large", "small", "medium", **settings).trade_off
    assert (found.metric, found.cheapest) == ("pass_rate", "medium")
    assert found.arms["small"].quality.estimate == -1
    assert found.missed_loss == -found.arms["medium"].quality.low
