"""Measures a judge's noise and its lean to a slot, and what would narrow the interval."""

import numpy as np
import pandas as pd

from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import consistency_of
from judge.analysis.observations.table import Observations
from judge.records.units import unit_of
from judge.results.figures import Estimate, as_estimate
from judge.results.judging import Influence, Narrowing, Noise, Position, UnstableTask
from judge.results.run_summary import RunSummary
from judge.stats.decision import Conclusion
from judge.stats.position import first_slot_rate
from judge.stats.significance import sign_flip_p
from judge.stats.variance import Component, Level, split_variance

_LEAST_STABLE_SHOWN = 5


def noise_of(matchup: Matchup, verdict: Conclusion, run: RunSummary | None) -> Noise:
    per_repeat = matchup.observed("delta").by_task("repeat").groupby(level="task")
    spread = (per_repeat.max() - per_repeat.min())[per_repeat.size() > 1]
    pairs = matchup.pairs
    # A run may repeat only some of its tasks, and only those are compared across repeats.
    if run:
        to_the_last = pairs.loc[pairs["repeat"] == pairs["repeat"].max(), "task"]
        pairs = pairs[pairs["task"].isin(to_the_last)]
    parts = _components(matchup) if matchup.scored["unit"].nunique() > 1 else {}
    return Noise(
        delta_by_repeat=_by_repeat(pairs, "delta"),
        win_rate_by_repeat=_by_repeat(pairs, "win"),
        repeated_tasks=pairs.loc[~pairs["lost"], "unit"].nunique(),
        repeat_spread=spread.mean() if len(spread) else None,
        flip_rate=flip_rate(matchup.counted_calls),
        variance={name: part.variance if part else None for name, part in parts.items()} or None,
        least_stable=_least_stable(matchup) if parts else [],
        influence=_influence(matchup, verdict) if parts else None,
        narrowing=_ways_to_narrow(parts, matchup, run) if parts else [],
    )


def flip_rate(faced: pd.DataFrame) -> float | None:
    """Return the share of repeated prompts whose winner changed, or None with no repeats."""
    prompt = ["task", "arm", "opponent", "sample", "judge", "is_first"]
    prompts = faced.assign(outcome=np.sign(faced["win"] - 0.5)).groupby(prompt)
    repeated = prompts["repeat"].max() > prompts["repeat"].min()
    flipped = prompts["outcome"].max() > prompts["outcome"].min()
    return float(flipped[repeated].mean()) if repeated.any() else None


def _by_repeat(pairs: pd.DataFrame, column: str) -> list[float | None] | None:
    means = Observations.of_pairs(pairs, column).by_unit("repeat").groupby(level="repeat").mean()
    return [means.get(repeat) for repeat in np.unique(pairs["repeat"])] if len(means) else None


def _components(matchup: Matchup) -> dict[str, Component | None]:
    calls = matchup.counted_calls
    calls = calls.assign(order=calls["is_first"] & calls["swapped"])
    is_sampled = {"unit": True, "task": False, "sample": True, "judge": False, "order": False}
    levels = [
        Level(name, calls[name].to_numpy("int64"), sampled)
        for name, sampled in (is_sampled | {"repeat": True}).items()
    ]
    parts = split_variance(calls[matchup.column].to_numpy(), levels)
    unit, in_group = parts.pop("unit"), parts["task"]
    if unit:
        variance = unit.variance + (in_group.variance if in_group else 0)
        parts["task"] = Component(variance, unit.in_estimate)
    return parts


def _least_stable(matchup: Matchup) -> list[UnstableTask]:
    """Return the tasks whose calls disagree most, over orders, repeats, samples and judges."""
    by_task = matchup.counted_calls.groupby("task")[matchup.column]
    spread = by_task.std(ddof=0).round(9)
    worst = spread[spread > 0].sort_values(ascending=False, kind="stable")[:_LEAST_STABLE_SHOWN]
    names, lowest, highest = matchup.calls["task"].cat.categories, by_task.min(), by_task.max()
    return [
        UnstableTask(task=names[task], sd=sd, low=lowest[task], high=highest[task])
        for task, sd in worst.items()
    ]


def _influence(matchup: Matchup, verdict: Conclusion) -> Influence:
    pairs = matchup.pairs
    units = matchup.observed(matchup.column).by_unit()
    shifts = (units.mean() - units) / (len(units) - 1)
    shifts = shifts.round(12)
    most = shifts.abs().idxmax()
    other = shifts.idxmin() if shifts[most] > 0 else shifts.idxmax()

    def name(unit: int) -> str:
        call = matchup.calls[matchup.calls["unit"] == unit]
        return unit_of(call["task"].iloc[0], next(iter(call["group"].dropna()), None)).name

    without_most, without_other = (
        matchup.decide(pairs[pairs["unit"] != u])[0] for u in (most, other)
    )
    return Influence(
        task=name(most),
        shift=shifts[most],
        verdict_without=without_most,
        hinges_on=name(other) if without_most == verdict != without_other else None,
    )


def _ways_to_narrow(
    parts: dict[str, Component | None], matchup: Matchup, run: RunSummary | None
) -> list[Narrowing]:
    """Return what doubling the tasks, samples or repeats would gain, the best value first.

    Doubling a level halves what it, and every level inside it, adds to the variance.
    """
    added = {name: part.in_estimate if part else 0.0 for name, part in parts.items()}
    total = sum(added.values())
    halved = {"tasks": total}
    if parts["sample"]:
        halved["samples"] = added["sample"] + added["repeat"]
    if parts["repeat"]:
        halved["repeats"] = added["repeat"]
    calls = int(matchup.calls["called"].sum())
    judging, answering, in_dollars = _costs(matchup, run, calls)
    ways = []
    for more, part in halved.items():
        cost = judging + (0 if more == "repeats" else answering)
        share = 1 - np.sqrt(1 - (part / total if total > 1e-15 else more == "tasks") / 2)
        way = Narrowing(
            double=more, narrows_by=share, judge_calls=calls, cost_usd=cost if in_dollars else None
        )
        ways.append((share / cost, way))
    return [way for _, way in sorted(ways, key=lambda each: -each[0])]


def _costs(matchup: Matchup, run: RunSummary | None, calls: int) -> tuple[float, float, bool]:
    """Return the cost of judging and of answering, and whether it is in dollars or in calls."""
    judging = run.usage.get("judging") if run else None
    answering = run.usage.get("answers") if run else None
    if not run or not judging:
        return calls, 0, False
    share = 2 / len(run.arms)
    if judging.cost_usd and (answering is None or answering.cost_usd is not None):
        answers = (answering.cost_usd or 0) if answering else 0
        return judging.cost_usd * calls / judging.calls, answers * share, True
    return calls, answering.calls * share if answering else 0, False


def position_of(matchup: Matchup) -> Position:
    shares = matchup.calls.loc[matchup.calls["order_known"], "share"].dropna()
    if shares.empty:
        return Position()
    consistency, slot = consistency_of(matchup.pairs, matchup.alpha), None
    if consistency:
        # In swapped pairs each arm has each slot equally often, so a lean is the judge's.
        swapped = matchup.calls.loc[matchup.counted_calls.index[matchup.counted_calls["swapped"]]]
        slot = slot_preference(swapped, matchup.alpha, matchup.verdicts.seed)
    return Position(
        first=(shares > 0.5).sum(),
        second=(shares < 0.5).sum(),
        tie=(shares == 0.5).sum(),
        slot_preference=slot,
        consistency=consistency.rate.estimate if consistency else None,
        consistency_by_chance=consistency.chance if consistency else None,
        beats_chance=consistency.beats_chance if consistency else None,
        guesses=consistency.guesses if consistency else None,
    )


def slot_preference(calls: pd.DataFrame, alpha: float, seed: int) -> Estimate | None:
    """Return how often the first slot wins, over successful calls whose order is known."""
    lean = np.sign(calls["share"] - 0.5).groupby(calls["unit"]).sum()
    rate = first_slot_rate(calls["share"].to_numpy(), calls["unit"].to_numpy(), alpha)
    return as_estimate(rate, sign_flip_p(lean.to_numpy(), seed))
