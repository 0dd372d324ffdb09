"""Each arm's quality beside its cost and its time, where the arms use different models."""

from typing import Literal

from judge.results.figures import Estimate, Number, Result


class ArmCost(Result):
    """What one arm gives, and what it takes."""

    quality: Estimate | None
    """Its result against the reference arm, in the trade-off's `metric`."""
    worse_than: str | None
    """An arm that it is shown to be worse than: overall, on a tag or on a check. Null if none."""
    cost_usd: Number | None
    """The mean cost of one answer, without the judge's. Null unless every answer's is known."""
    latency_s: Number | None
    """The median time of one answer. Null unless every answer's is known."""
    answers: int
    """The number of answers behind its cost and its time."""
    unknown: dict[str, str] = {}
    """Why each of `quality`, `cost_usd` and `latency_s` is null, where it is."""


class TradeOff(Result):
    """Quality against cost and time, and the cheapest arm that is not shown to be worse."""

    cheapest: str | None
    """Of the arms with a known cost, the cheapest that is not shown to be worse than another."""
    missed_loss: Number | None
    """The largest loss of that arm against another that the intervals leave possible."""
    summary: str
    """The answer in words. Where `cheapest` or `missed_loss` is null, it says why."""
    reference: str
    """The arm against which quality is measured: the baseline, or the leader of a race."""
    metric: Literal["delta", "win_rate", "pass_rate"]
    """Points, win rate, or without a judge the change in the pass rate of the least good check."""
    arms: dict[str, ArmCost]
    """The cheapest first, and last those whose cost is not known."""
