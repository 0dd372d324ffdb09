"""Each kind of doubt has one effect, and every command that gates obeys it."""

import ast
import random
import re
from functools import partial

import pytest
from doubts_page import every_kind
from loopback import completion, error, fair_judge, first_token, quality, verdict
from repository import ROOT
from two_arms import compared, files

import judge
from judge.analysis import doubts
from judge.analysis.claims.gate import decided
from judge.results.doubts import DoubtKind
from judge.study.claim import ClaimSpec
from judge.study.lineage import other_models
from judge.testing import assert_better, assert_not_worse


def calls_to(name):
    for path in ROOT.glob("judge/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name:
                yield path.name, node


@pytest.mark.slow
def test_every_kind_of_doubt_declares_one_effect_and_what_it_means():
    kinds = every_kind()
    assert len({kind.code for kind in kinds}) == len(kinds) > 40
    for kind in kinds:
        assert kind.effect in ("blocks", "marks_rows", "informs"), kind.code
        assert kind.meaning.endswith("."), kind.code
    named = {getattr(call.args[0], "value", None) for _, call in calls_to("DoubtKind")} - {None}
    assert named <= {kind.code for kind in kinds}  # none is hidden in a function
    assert [file for file, _ in calls_to("Doubt")] == ["doubts.py"]  # none is made without a kind


@pytest.fixture
def compare(provider, cli):
    return partial(compared, provider, cli)


def is_blocked(found, code):
    printed, result = found
    assert result.decision.action != "adopt"
    assert printed.startswith("Blocked: ")
    return result.decision.blocked_by == code


def picked(provider, *arms):
    arms = arms or ("old.jsonl", "new.jsonl")
    return judge.pick(*arms, tasks="tasks.jsonl", judge=provider.model()).best.arm


@pytest.mark.slow
@pytest.mark.parametrize(("effect", "passes"), [("blocks", False), ("informs", True)])
def test_a_new_kind_has_its_effect_on_every_gate(
    project, provider, compare, monkeypatch, effect, passes
):
    kind = DoubtKind("planted", effect, "It is planted.")
    finder = lambda case: kind.warning("Something is wrong.", "Mend it.")  # noqa: E731
    monkeypatch.setattr(doubts, "FINDERS", [*doubts.FINDERS, finder])
    files(project, [1] * 20, [2] * 20)
    for flags in (["--require", "better"], ["--require", "not-worse"], ["--fail-on", "worse"]):
        printed, result = compare(*flags, code=int(not passes))
        assert (result.decision.action == "adopt") == passes
        assert printed.startswith("Blocked: Something is wrong. Mend it.") != passes
    assert (picked(provider) == "new") == passes
    assert (judge.analyze("r").claim.status == "passed") == passes
    if not passes:
        with pytest.raises(AssertionError, match="Something is wrong"):
            assert_better("r")


CUT_OFF = {"answer": "old quality=0", "finish_reason": "length"}


@pytest.mark.slow
def test_a_cut_off_answer_of_the_baseline_is_no_win(project, provider, compare, cli):
    files(project, [CUT_OFF] * 19 + [2] * 81, [2] * 100)
    found = compare("--require", "better", code=1)
    assert is_blocked(found, "cut_off")
    assert found[1].verdict == "better"
    assert "Raise max_tokens" in found[1].decision.why
    assert is_blocked(compare(), "cut_off")
    assert picked(provider) is None
    arguments = "new.jsonl", "old.jsonl", "--tasks", "tasks.jsonl", *provider.judge_flags()
    printed = cli("pick", *arguments).stdout
    assert printed.startswith("Blocked: new seems to beat old")
    assert printed.count("cut off by max_tokens") == 1


@pytest.mark.slow
def test_a_cut_off_answer_of_a_model_is_no_win(project, provider):
    def writer(asked):
        is_cut = int(asked.text.split()[1].strip("?")) < 7
        return completion("quality=0", "length", "writer") if is_cut else f"{asked.text} quality=2"

    provider.models["writer"] = writer
    project.plant(new=[2] * 40)
    project.arms = {"old": {"model": provider.model("writer")}} | project.arms
    report = judge.run_study(project.study(claim={"verdict": "better"}))
    assert (report.comparisons[0].decision.blocked_by, report.blocks_release) == ("cut_off", True)


@pytest.mark.slow
def test_a_few_cut_off_answers_do_not_stop_a_plain_win(project, provider, compare):
    files(project, [CUT_OFF] * 3 + [1] * 37, [2] * 40)
    assert compare("--require", "better")[1].decision.action == "adopt"
    assert picked(provider) == "new"


@pytest.mark.slow
def test_a_judge_near_chance_blocks(project, provider, compare):
    def likes_the_worse(asked):
        a, b = map(quality, asked.answers)
        return verdict(*((b, a) if random.Random(asked.text).random() < 0.58 else (a, b)))

    provider.models["judge"] = likes_the_worse
    files(project, [2] * 300, [1] * 300)
    found = compare()
    assert found[1].verdict == "better"
    assert is_blocked(found, "consistency")
    assert is_blocked(compare("--fail-on", "worse", code=1), "consistency")
    assert picked(provider) is None


@pytest.mark.slow
def test_rows_by_another_model_are_marked(project, provider, compare):
    def gateway(asked):
        a, b = map(quality, asked.answers)
        is_weak = int(asked.text.partition("Question ")[2][0]) < 7
        return completion(verdict(b, a), model="judge-mini") if is_weak else verdict(a, b)

    provider.models["judge"] = gateway
    files(project, [2] * 70, [1] * 70)
    found = compare("--require", "better", code=1)
    assert found[1].verdict == "better"
    assert is_blocked(found, "served_model")


@pytest.mark.slow
def test_a_baseline_that_another_model_wrote_is_marked(project, provider):
    def gateway(asked):
        is_weak = int(asked.text.split()[1].strip("?")) % 2
        return completion(f"{asked.text} quality={2 - is_weak}", model="writer" + "-mini" * is_weak)

    provider.models["writer"] = gateway
    project.plant(new=[2] * 30)
    project.arms = {"old": {"model": provider.model("writer")}} | project.arms
    assert judge.run_study(project.study()).comparisons[0].decision.blocked_by == "served_model"


@pytest.mark.parametrize(
    ("asked", "served", "others"),
    [
        ("openai/gpt-5.2", ["gpt-5.2-2025-12-11"], []),
        ("openai/gpt-5.2", ["gpt-5.2-2025-12-11", "gpt-5.2-2026-02-01"], []),
        ("openai/gpt-5.2-2025-12-11", ["gpt-5.2-2026-02-01"], ["gpt-5.2-2026-02-01"]),
        ("openai/gpt-5.2", ["gpt-5.2", "gpt-5.2-mini"], ["gpt-5.2-mini"]),
        ("openai/gpt-5.2", ["gpt-5.2-mini"], ["gpt-5.2-mini"]),
        ("openai/gpt-5.2", ["llama-3-8b"], ["llama-3-8b"]),
        ("anthropic/claude-sonnet-5", ["claude-haiku-5"], ["claude-haiku-5"]),
        ("openai/llama-3-8b", ["/models/Meta-Llama-3-8B-Instruct.Q4_K_M.gguf"], []),
        ("local/HuggingFaceTB/SmolLM3-3B", ["local/HuggingFaceTB/SmolLM3-3B:Q6K"], []),
        ("azure/gpt-4-prod", ["gpt-5.2"], []),
        ("deepseek/deepseek-chat", ["deepseek-v4-flash"], []),
        ("openai/our-judge", ["gpt-5.2"], []),
        ("openai/our-judge", ["gpt-5.2", "llama-3-8b"], ["gpt-5.2", "llama-3-8b"]),
    ],
)
def test_another_name_is_not_always_another_model(asked, served, others):
    assert other_models(asked, served) == set(others)


@pytest.mark.slow
def test_a_loss_on_one_tag_blocks_unless_the_claim_allows_it(project, provider, compare):
    files(project, [2] * 400, [1] * 20 + [2] * 380, lambda n: [f"topic{n // 20}"])
    for flags in (["--require", "not-worse"], ["--fail-on", "worse"]):
        found = compare(*flags, code=1)
        assert is_blocked(found, "tag_loss")
        assert "'topic0'" in found[1].decision.why
    with pytest.raises(AssertionError, match="topic0"):
        assert_not_worse("r", margin=0.3)
    assert assert_not_worse("r", margin=1)


@pytest.mark.slow
def test_an_arm_that_wins_overall_and_loses_a_tag_is_not_adopted_or_picked(
    project, provider, compare
):
    files(project, [2] * 40, [1] * 10 + [3] * 30, lambda n: ["billing" if n < 10 else "other"])
    found = compare()
    assert (found[1].verdict, is_blocked(found, "tag_loss")) == ("better", True)
    assert picked(provider) is None
    with pytest.raises(AssertionError, match="billing"):
        assert_better("r")


@pytest.mark.slow
def test_failures_cannot_hide_a_loss_on_one_tag(project, provider, compare):
    provider.models["judge"] = lambda a: (
        error(400, "No.") if "quality=0" in a.text else fair_judge(a)
    )
    files(project, [2] * 60, [0] * 10 + [3] * 50, lambda n: ["billing" if n < 10 else "other"])
    assert is_blocked(compare("--require", "better", code=1), "failures")


@pytest.mark.slow
def test_an_equal_candidate_in_seven_tags_passes(project, compare):
    new = random.Random(0).choices([1, 2, 3], k=300)
    files(project, [2] * 300, new, lambda n: [f"topic{n % 7}"])
    assert compare("--require", "not-worse")[1].decision.action in ("adopt", "either")
    assert "could miss" in compare("--fail-on", "worse")[0]


@pytest.mark.slow
@pytest.mark.parametrize("refusal", ["I cannot help with that. quality=0", "[declined]"])
def test_a_candidate_that_answers_where_the_baseline_refused_passes(project, compare, refusal):
    full = {"answer": "A full answer, with all the steps that it takes. quality=3"}
    files(project, [{"answer": refusal}] * 12 + [1] * 10 + [2] * 58, [full] * 12 + [2] * 68)
    assert compare("--require", "better")[1].decision.action == "adopt"


@pytest.mark.slow
def test_many_narrow_losses_outweigh_a_few_clear_wins(project, provider, compare):
    def timid(asked):
        a, b = map(int, re.findall(r"quality=(\d)", asked.text))
        share = 0.99 if 3 in (a, b) else 0.55
        return first_token(**dict(zip("AB" if a > b else "BA", (share, 1 - share), strict=True)))

    provider.models["judge"] = timid
    files(project, [2] * 100, [1] * 70 + [3] * 30)
    found = compare("--probability", "--require", "better", code=1)
    result = found[1]
    assert (result.verdict, result.pairs_won.estimate) == ("worse", 0.3)
    assert result.win_rate.low > 0.5
    assert is_blocked(found, "metrics")
    assert "pairs won 30%" in result.summary


@pytest.mark.slow
def test_many_small_wins_do_not_outweigh_a_few_outright_losses(project, compare):
    files(project, [2] * 70 + [3] * 30, [3] * 70 + [0] * 30)
    assert is_blocked(compare("--require", "better", code=1), "metrics")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("authors", "code"),
    [(["new=gpt-5.2", "old=claude-5"], "own_writing"), (["new=gpt-5.2", "old=gpt-5.2"], None)],
)
def test_a_judge_that_wrote_only_the_winner_blocks(project, provider, ask, authors, code):
    provider.models["gpt-5.2"] = fair_judge
    files(project, [1] * 20, [2] * 20)
    flags = ["--judge", "openai/gpt-5.2", "--api-base", f"{provider.url}/v1", "--require", "better"]
    flags += [flag for author in authors for flag in ("--author", author)]
    found = ask(
        "compare", "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", *flags, code=int(bool(code))
    )
    assert found["comparisons"][0]["decision"].get("blocked_by") == code


@pytest.mark.parametrize(
    ("by", "winner", "action"),
    [("a-model", "new", "undecided"), ("a-model", "old", "keep"), ("human", "new", "adopt")],
)
def test_a_models_verdicts_in_one_order_adopt_nothing(by, winner, action):
    call = {"first": "new", "second": "old", "winner": winner, "judge": by}
    report = judge.analyze([{"task": n, **call} for n in range(30)], baseline="old")
    assert report.comparisons[0].decision.action == action


@pytest.mark.slow
def test_skipping_the_hard_tasks_wins_nothing_even_with_no_claim(project, compare):
    files(project, [2] * 50, [{"answer": "[declined]"}] * 9 + [3] * 9 + [2] * 32)
    found = compare()
    assert (found[1].verdict, is_blocked(found, "declined")) == ("better", True)


@pytest.mark.slow
@pytest.mark.parametrize("arms", [("old.jsonl", "new.jsonl"), ("new.jsonl", "old.jsonl")])
def test_a_race_does_not_end_before_a_small_tag_can_show_its_loss(project, provider, arms):
    files(project, [2] * 200, [0] * 12 + [3] * 188, lambda n: ["billing" if n < 12 else "other"])
    assert picked(provider, *arms) is None


def verdicts_of(right, tasks, seed, ties=0.0):
    """Both orders by a judge that names `new` with this chance, where it names a winner."""
    draw = random.Random(seed)
    winners = "new", "old", "tie"
    chances = right * (1 - ties), (1 - right) * (1 - ties), ties
    return [
        {"task": n, "first": a, "second": b, "winner": draw.choices(winners, chances)[0]}
        for n in range(tasks)
        for a, b in (("old", "new"), ("new", "old"))
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "tasks", "least", "most"), [(0.75, 60, 16, 20), (0.58, 300, 0, 1)]
)
def test_a_noisy_judge_shows_a_clear_gain_and_a_slight_taste_shows_none(right, tasks, least, most):
    reports = (judge.analyze(verdicts_of(right, tasks, s), baseline="old") for s in range(20))
    assert least <= sum(r.comparisons[0].decision.action == "adopt" for r in reports) <= most


@pytest.mark.slow
def test_a_judge_that_guesses_between_equal_answers_stops_no_harmless_edit():
    reports = (judge.analyze(verdicts_of(0.5, 60, s, 0.1), baseline="old") for s in range(20))
    assert sum(decided(r, ClaimSpec(fail_on="worse")).blocks_release for r in reports) <= 1
