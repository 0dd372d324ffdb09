"""The race for the best of several arms, on simulated verdicts."""

from itertools import combinations

import numpy as np

from judge.stats.decision import thresholds_for
from judge.stats.forecast import replay
from judge.stats.intervals import RATE
from judge.stats.race import alpha_of_a_pair, race
from judge.stats.stopping import Goal, Look, follow, looks_of, outcomes_at

GOAL = Goal(thresholds_for(None, 0.05, 0.0, None))


def raced(arms, values, horizon):
    looks = looks_of(horizon, alpha_of_a_pair(len(arms), 0.05))

    def standing(wins):
        def outcome_at(look):
            return str(outcomes_at(look, GOAL, wins[: look.units], wins[: look.units]))

        return follow(looks, len(wins), outcome_at)

    wins = {pair: values.get(pair, np.empty(0)) for pair in combinations(arms, 2)}
    return race(arms, looks, {pair: standing(own) for pair, own in wins.items()}, wins)


def verdicts(strengths, units, seed=0):
    """Each pair's win rates. An arm's luck on a task is shared by all of its pairs."""
    random = np.random.default_rng(seed)
    quality = {arm: random.normal(strength, 1, units) for arm, strength in strengths.items()}
    return {(a, b): (quality[b] > quality[a]) * 1.0 for a, b in combinations(strengths, 2)}


def test_a_clear_winner_is_found_without_judging_every_pair():
    values = verdicts({"a": 0, "b": 0, "c": 2.5, "d": 0, "e": 0}, 100)
    found = raced("abcde", values, 100)
    assert (found.contenders, found.is_cycle, found.next_pairs) == (("c",), False, ())
    assert found.beaten_by == dict.fromkeys("abde", "c")
    assert len(found.asked) < len(values)
    assert sum(found.asked.values()) < 100


def test_tied_arms_are_named_as_contenders():
    found = raced("abc", verdicts({"a": -2.5, "b": 0, "c": 0}, 60), 60)
    assert (set(found.contenders), found.next_pairs) == ({"b", "c"}, ())


def test_a_cycle_is_reported_as_one_even_if_an_arm_is_left_for_a_while():
    wins, slow_wins = np.ones(80), np.tile([1, 1, 1, 0.0], 20)
    values = {("a", "b"): 1 - wins, ("a", "c"): slow_wins, ("b", "c"): 1 - slow_wins}
    values |= {(arm, "d"): 1 - wins for arm in "abc"}
    found = raced("abcd", values, 80)
    assert (found.is_cycle, found.contenders) == (True, ("a", "b", "c"))
    assert [found.beaten_by[arm] for arm in "abc"] == ["c", "a", "b"]


def test_no_rival_is_likely_ever_to_beat_an_arm_that_ties_with_all():
    """This bounds the error under any choice of leaders, since every pair is judged to its end."""
    quality = np.random.default_rng(0).normal(size=(5, 1000, 40))
    looks, dropped = looks_of(40, alpha_of_a_pair(5, 0.05)), np.zeros(1000, bool)
    for rival in quality[1:]:
        wins = (rival > quality[0]) * 1.0
        dropped |= [end.outcome == "better" for end in replay(looks, GOAL, wins, wins)]
    assert 0.01 < dropped.mean() <= 0.05


def test_a_race_fed_wave_by_wave_or_cut_short_ends_as_its_replay_does():
    values = verdicts({"a": 0, "b": 1.2, "c": 0.2}, 40)
    seen = {}
    while (found := raced("abc", seen, 40)).next_pairs:
        seen = {pair: values[pair][:units] for pair, units in found.asked.items()}
        last = found.next_pairs[-1]
        assert raced("abc", seen | {last: seen[last][:-1]}, 40) == found
    assert found == raced("abc", values, 40)
    assert found.contenders == ("b",)


def test_each_drop_has_an_interval_that_shows_it():
    values = verdicts({"a": 0, "b": 1.5, "c": 0}, 60)
    found = raced("abc", values, 60)
    assert found.beaten_by == {"a": "b", "c": "b"}
    first, second = (
        Look(found.asked[pair], 60, 0.05).effect(values[pair][: found.asked[pair]], RATE, False)[0]
        for pair in [("a", "b"), ("b", "c")]
    )
    assert second.high < 0.5 < first.low
