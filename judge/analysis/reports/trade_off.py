"""Sets each arm's quality against its cost and time, and names the cheapest that may do."""

from math import inf
from statistics import fmean, median
from typing import NamedTuple

from judge.analysis.reports.run_summary import of_all
from judge.analysis.wording import decimal, dollars, percent, some_of
from judge.readers.run_folder import RunFolder
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.results.trade_off import ArmCost, TradeOff
from synthesis.core.outputs import Answer


class _Span(NamedTuple):
    """The least and the most by which one arm may lead another. A loss is negative."""

    low: float
    high: float


def with_trade_off(report: Report, run: RunFolder) -> Report:
    """Return the report with its trade-off, if different models gave its arms' answers."""
    arms, authors = run.study.arms, run.manifest.authors
    # An arm's authors include the model that wrote its notes, which answers nothing.
    models = {(arm.model.name,) if arm.model else tuple(authors[n]) for n, arm in arms.items()}
    if len(models) < 2 or not report.comparisons:
        return report
    if sum(bool(arms[arm].model) or mean_cost(run, arm) is not None for arm in arms) < 2:
        return report
    meetings = _Meetings(report)
    found = {arm: _arm_cost(run, arm, meetings) for arm in arms}

    def place(arm: str) -> tuple[float, float]:
        """Put the cheapest first, and of arms that cost the same, the one that did best."""
        cost, quality = found[arm].cost_usd, found[arm].quality
        return inf if cost is None else cost, -quality.estimate if quality else -meetings.centre

    found = {arm: found[arm] for arm in sorted(found, key=place)}
    cheapest, loss, summary = _choice(report, meetings, found)
    first = report.comparisons[0]
    trade_off = TradeOff(
        cheapest=cheapest,
        missed_loss=loss,
        summary=summary,
        reference=meetings.reference,
        metric=first.rule.metric if first.has_verdicts else "pass_rate",
        arms=found,
    )
    return report.model_copy(update={"trade_off": trade_off})


def mean_cost(run: RunFolder, arm: str) -> float | None:
    """Return the mean cost of an arm's answers, or None unless each one's is known."""
    return of_all([answer.dollars for answer in _given(run, arm)], fmean)


def _given(run: RunFolder, arm: str) -> list[Answer]:
    return [each for each in run.answers.latest.values() if each.arm == arm and not each.failure]


class _Meetings:
    """Reads a report's comparisons from the side of either arm."""

    def __init__(self, report: Report) -> None:
        self._best, first = report.best, report.comparisons[0]
        self._results = {frozenset((c.baseline, c.candidate)): c for c in report.comparisons}
        self._arms = list(report.run.arms if report.run else ())
        self.centre = 0.5 * (first.has_verdicts and first.rule.metric == "win_rate")
        self.reference = report.best.contenders[0] if report.best else first.baseline

    def between(self, arm: str, other: str) -> Comparison | None:
        """Return the comparison of two arms, if they met and it is valid."""
        result = self._results.get(frozenset((arm, other)))
        return result if result and result.verdict != "invalid" else None

    def quality(self, arm: str) -> Estimate | None:
        """Return an arm's result against the reference."""
        if (result := self.between(arm, self.reference)) is None:
            return None
        effects, top = _effects(result), 2 * self.centre
        if arm != result.candidate:
            effects = [
                Estimate(estimate=top - e.estimate, low=top - e.high, high=top - e.low, n=e.n)
                for e in effects
            ]
        return min(effects, key=lambda effect: effect.low, default=None)

    def span(self, arm: str, other: str) -> _Span | None:
        """Return an arm's lead over another, through a third arm if the two never met."""
        if direct := self._direct(arm, other):
            return direct
        for third in dict.fromkeys([self.reference, *self._arms]):
            if (ours := self._direct(arm, third)) and (theirs := self._direct(other, third)):
                return _Span(ours.low - theirs.high, ours.high - theirs.low)
        return None

    def _direct(self, arm: str, other: str) -> _Span | None:
        if (result := self.between(arm, other)) is None or not (effects := _effects(result)):
            return None
        # The pairs that failed or are in doubt may have gone either way.
        cases = filter(None, (result.worst_case, result.best_case))
        effects += filter(None, (getattr(case, result.rule.metric) for case in cases))
        if not result.has_verdicts:
            effects += filter(None, (check.worst_case for check in result.by_check.values()))
        low = min(effect.low for effect in effects) - self.centre
        high = max(effect.high for effect in effects) - self.centre
        return _Span(low, high) if arm == result.candidate else _Span(-high, -low)

    def beater_of(self, arm: str) -> str | None:
        """Return an arm that this one is shown to be worse than, if there is one."""
        if self._best and arm not in self._best.contenders:
            return self._best.arms[arm].beaten_by or self.reference
        return next((other for other in self._arms if self._loses(arm, other)), None)

    def _loses(self, arm: str, other: str) -> bool:
        if (result := self.between(arm, other)) is None:
            span = None if self._best or arm == other else self.span(arm, other)
            return span is not None and span.high < 0
        sign, loss = (-1, "worse") if arm == result.candidate else (1, "better")
        if self._best:  # the race has its own rule, under which a pair's verdict alone says nothing
            return bool(result.checks_that_show(sign))
        in_part = result.tags_that_show(sign) or result.checks_that_show(sign)
        return result.verdict == loss or bool(in_part)


def _effects(result: Comparison) -> list[Estimate]:
    """Return the judge's estimate, or else that of each check."""
    on_checks = [check.delta for check in result.by_check.values()]
    return list(filter(None, [result.effect] if result.has_verdicts else on_checks))


def _arm_cost(run: RunFolder, arm: str, meetings: _Meetings) -> ArmCost:
    given, model = _given(run, arm), run.study.arms[arm].model
    figures = {
        "quality": meetings.quality(arm),
        "cost_usd": mean_cost(run, arm),
        "latency_s": of_all([answer.seconds for answer in given], median),
    }
    no_quality = f"It has no valid comparison with {meetings.reference}."
    no_cost = "Its answers do not all say what they cost."
    if model:
        no_cost = f"The price of {model.name} is not known. A study can give it a `price`."
    reasons = {
        "quality": "It is the reference." if arm == meetings.reference else no_quality,
        "cost_usd": no_cost if given else "It gave no answer.",
        "latency_s": "Not all of its answers were timed." if given else "It gave no answer.",
    }
    unknown = {name: why for name, why in reasons.items() if figures[name] is None}
    found = {"worse_than": meetings.beater_of(arm), "answers": len(given), "unknown": unknown}
    return ArmCost.model_validate(figures | found)


def _choice(
    report: Report, meetings: _Meetings, arms: dict[str, ArmCost]
) -> tuple[str | None, float | None, str]:
    """Return the cheapest arm that may do, the loss that it could hide, and both in words."""
    none = "No arm is named as the cheapest"
    if not report.is_valid:
        return None, None, f"{none}, since the run is invalid."
    standing = [arm for arm, each in arms.items() if not each.worse_than]
    if not standing:
        return None, None, f"{none}: each is shown to be worse than another in some way."
    unpriced = [arm for arm in standing if arms[arm].cost_usd is None]
    if (cost := arms[cheapest := standing[0]].cost_usd) is None:
        return None, None, f"{none}: the cost of {some_of(unpriced, 3)} is not known."
    others = [arm for arm in arms if arm != cheapest]
    own = filter(None, (meetings.between(cheapest, other) for other in others))
    for doubt in [*report.doubts, *(doubt for result in own for doubt in result.doubts)]:
        if doubt.is_blocking and doubt.status == "warning" and doubt.arm in (None, cheapest):
            return None, None, f"{none}. {doubt.finding}"
    summary = (
        f"The cheapest arm that is not shown to be worse is {cheapest}, at "
        f"{dollars(1000 * cost)} per 1,000 answers."
    )
    spans = {other: meetings.span(cheapest, other) for other in others}
    # An arm that a race dropped early has a wide interval, but is itself beaten.
    spans = {o: span for o, span in spans.items() if o in standing or (span and not report.best)}
    loss = None
    if unmet := [other for other, span in spans.items() if span is None]:
        summary += f" It never met {some_of(unmet, 3)}, so a loss of any size is possible."
    else:
        losses = {other: -span.low for other, span in spans.items() if span and span.low < 0}
        loss = max(losses.values(), default=0.0)
        if losses:
            size, rival = _size(loss, report.comparisons[0]), max(losses, key=losses.__getitem__)
            summary += f" A loss of up to {size} against {rival} could have been missed."
        else:
            summary += " It is also the best."
    if unpriced:
        summary += f" The cost of {some_of(unpriced, 3)} is not known, and may be lower."
    return cheapest, loss, summary


def _size(loss: float, result: Comparison) -> str:
    if not result.has_verdicts:
        return f"{percent(loss)} of pass rate"
    is_delta = result.rule.metric == "delta"
    return f"{decimal(loss)} points" if is_delta else f"{percent(loss)} of win rate"
