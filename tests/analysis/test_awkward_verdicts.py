"""Uneven, incomplete or reordered verdicts must not yield a finding that they do not hold."""

import numpy as np
import pandas as pd
import pytest

import judge

ORDERS = ("old", "new"), ("new", "old")


def call(task, first, second, winner, **more):
    return {"task": f"t{task}", "first": first, "second": second, "winner": winner, **more}


def both(task, winner, arms=("old", "new"), **more):
    return [call(task, *order, winner, **more) for order in (arms, arms[::-1])]


def saved(*parts, name="verdicts.csv"):
    pd.DataFrame([row for rows in parts for row in rows]).to_csv(name, index=False)
    return name


def compared(*parts, **options):
    return judge.analyze(saved(*parts), baseline="old", **options).comparisons[0]


def scored(task, **scores):
    return [
        call(task, a, b, max(scores, key=scores.get), score_first=scores[a], score_second=scores[b])
        for a, b in (scores, reversed(scores))
    ]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("guesses", [["first"], ["first", "second"]])
def test_ties_on_equal_answers_do_not_make_a_guessing_judge_skilled(guesses):
    random = np.random.default_rng(0)
    guessed = [call(t, *order, random.choice(guesses)) for t in range(200) for order in ORDERS]
    result = compared(guessed, *(both(t, "tie") for t in range(200, 600)))
    assert 0.45 < result.win_rate.low < result.win_rate.high < 0.55
    assert (result.verdict, result.position.beats_chance) == ("inconclusive", False)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("numbers", [[None] * 3, [1, 1, 1], [1, 2, 3]])
def test_the_order_with_more_calls_brings_no_slot_bias(numbers):
    once = [call(t, "old", "new", "first", repeat=numbers[0]) for t in range(60)]
    thrice = [call(t, "new", "old", "first", repeat=n) for t in range(60) for n in numbers]
    result = compared(once, thrice)
    assert (result.win_rate.estimate, result.pairs.one_order, result.calls.ok) == (0.5, 0, 240)


def test_sorting_a_sheet_changes_no_figure():
    random = np.random.default_rng(0)
    rows = [
        call(t, *order, random.choice(["old", "new", ""], p=[0.48, 0.48, 0.04]))
        for t in range(200)
        for order in ORDERS * 3
    ]
    as_made, as_sorted = compared(rows), compared(sorted(rows, key=lambda row: row["winner"]))
    assert (as_sorted.position, as_sorted.pairs) == (as_made.position, as_made.pairs)
    assert as_sorted.win_rate == as_made.win_rate
    assert as_sorted.position.consistency == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("unscored", "metric", "consequence"),
    [(1, "delta", "count as lost"), (30, "win_rate", "rests on the win rate")],
)
def test_missing_scores_never_switch_the_metric_unseen(unscored, metric, consequence):
    tasks = [scored(t, old=0, new=3) if t < 32 else scored(t, old=2, new=1.5) for t in range(100)]
    assert any("point opposite ways" in reason for reason in compared(*tasks).reasons)
    for calls in tasks[-unscored:]:
        calls[0]["score_first"] = None
    result = compared(*tasks)
    assert (result.verdict, result.rule.metric, result.calls.unscored) == (
        "worse",
        metric,
        unscored,
    )
    assert any(consequence in reason for reason in result.reasons)


@pytest.mark.slow
def test_the_p_that_is_shown_is_the_one_that_decided():
    by_wins = [both(t, "new" if t < 22 else "old") for t in range(30)]
    by_scores = [scored(t, **{arm: 3 if t % 2 else 0}, old=1) for t in range(30) for arm in "cde"]
    result = compared(*by_wins, *by_scores)
    assert (result.candidate, result.verdict) == ("new", "inconclusive")
    assert result.win_rate.p_holm == pytest.approx(4 * result.win_rate.p)


@pytest.mark.slow
def test_an_arm_that_is_always_longer_has_no_length_control():
    calls = []
    for task, ratio in enumerate(np.linspace(1.03, 1.6, 200)):
        chars = {"old": 1000, "new": round(1000 * ratio)}
        calls += [
            call(task, a, b, "new", chars_first=chars[a], chars_second=chars[b]) for a, b in ORDERS
        ]
    result = compared(calls)
    assert result.length_controlled_win_rate is None
    assert "cannot be told apart" in result.unknown["length_controlled_win_rate"]


@pytest.mark.slow
def test_a_verdict_that_hinges_on_one_task_says_so():
    tasks = [both(t, "new" if t else "old") for t in range(9)]
    influence = compared(*tasks).noise.influence
    assert (influence.task, influence.verdict_without) == ("t0", "better")
    rest = [calls for calls in tasks if calls[0]["task"] != influence.hinges_on]
    assert compared(*rest).verdict == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("human", ["old", "new"])
def test_labels_that_contradict_the_judge_reach_the_first_sentence(human):
    labels = saved([call(t, "old", "new", human) for t in range(30)], name="labels.csv")
    result = compared(*(both(t, "new") for t in range(60)), labels=labels)
    assert ("human labels point the other way" in result.summary) == (human == "old")


def test_an_arm_does_not_rank_first_by_failing_where_it_would_lose():
    games = [both(t, pair[t % 2], pair) for t in range(40) for pair in ("ab", "ac", "bc")]
    games += [both(t, "z" if t < 6 else "", "az") for t in range(30)]
    ranking = judge.rank(saved(*games))
    assert (list(ranking.arms)[-1], ranking.arms["z"].rating) == ("z", None)
    assert "z is not ranked: 80% of its pairs were lost." in ranking.notes


@pytest.mark.slow
def test_a_judge_does_not_look_the_best_by_failing_on_hard_pairs(cli):
    labels = saved([call(t, "old", "new", "new") for t in range(80)], name="labels.csv")
    strong = [both(t, "new" if t < 60 else "old", judge="strong") for t in range(80)]
    picks = ["old"] * 2 + ["new"] * 38 + [""] * 40
    path = saved(*strong, *(both(t, pick, judge="quitter") for t, pick in enumerate(picks)))
    judges = judge.audit(path, labels=labels).judges
    rates = [(judges[n].accuracy.estimate, judges[n].shared_accuracy.estimate) for n in judges]
    assert sorted(rates) == [(0.75, 1), (0.95, 0.95)]
    assert cli("audit", path, "--labels", labels).stdout.startswith("strong agreed")


def test_a_first_slot_rate_from_one_order_is_not_called_a_habit():
    audit = judge.audit(saved([call(t, "new", "old", "first") for t in range(20)]))
    assert "in one order only" in audit.notes[0]


@pytest.mark.slow
def test_a_steady_judge_seldom_alarms_where_repeat_counts_differ_within_a_group():
    random = np.random.default_rng(0)

    def judged(name):
        calls = [
            call(t, *order, "old" if random.random() < 0.8 else "new", repeat=n + 1, group=t // 2)
            for t in range(120)
            for n in range(3 if t % 2 else 1)
            for order in ORDERS
        ]
        return saved(calls, name=name)

    results = [judge.drift.compare(judged("a.csv"), judged("b.csv")).drifted for _ in range(20)]
    assert results.count(False) >= 18


@pytest.mark.slow
def test_one_label_or_one_doubled_row_does_not_clear_a_judge_of_drift():
    old = [row for t in range(100) for row in both(t, "old" if t % 2 else "new")]
    new = saved(*(both(t, "new" if t % 2 else "old") for t in range(100)), name="new.csv")
    label = saved([call(0, "old", "new", "new")], name="labels.csv")
    assert judge.drift.compare(saved(old), new, labels=label).drifted is None
    assert judge.drift.compare(saved(old, old[:2]), new).drifted is None


def test_the_pairs_won_give_the_direction_and_the_scores_the_size():
    result = compared(*(scored(t, old=6, new=7) for t in range(25)), scale=(0, 10))
    assert (result.verdict, result.decision.action) == ("better", "adopt")
    assert result.delta.low < 0 < result.delta.estimate  # it allows for rare losses of ten points
    assert "(win rate 100%, 95% interval" in result.summary
    assert "25 tasks; +1.00 [" in result.summary
