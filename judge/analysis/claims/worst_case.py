"""A comparison as it would be if every row that a doubt marks had gone against one arm."""

from judge.results.comparison import Comparison, Scenario, Slice
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.stats.decision import Conclusion
from judge.stats.intervals import RATE, Bounds
from judge.study.claim import ClaimSpec
from synthesis.core.outputs import DECLINED


def unanswered_share(report: Report, arm: str) -> float:
    """Return the share of an arm's answers that failed. Declining is no failure."""
    if report.run is None:
        return 0.0
    summary = report.run.arms[arm]
    failed = sum(count for kind, count in summary.failures.items() if kind != DECLINED)
    return failed / max(1, failed + summary.answers)


def at_worst_for(arm: str, result: Comparison, report: Report, claim: ClaimSpec) -> Comparison:
    """Return the comparison with every marked row, and each task that `arm` skipped, against it.

    A claim's `max_failure_rate` accepts lost and skipped tasks, so only damaged ones then count.
    """
    is_candidate, damage = arm == result.candidate, result.damage
    if claim.max_failure_rate is not None:
        scenarios = (damage.at_best, damage.at_worst) if damage else (None, None)
        return _under(result, scenarios[is_candidate])
    case = _under(result, result.worst_case if is_candidate else result.best_case)
    if not (skipped := _skipped_by(arm, result, report)):
        return case
    share = skipped / (skipped + result.tasks.planned - result.tasks.declined)
    span = report.scale[1] - report.scale[0] if report.scale else 0.0
    return _with_outright_results(case, share, (-span, span), end=0 if is_candidate else 1)


def _under(result: Comparison, scenario: Scenario | None) -> Comparison:
    return result.model_copy(update=dict(scenario)) if scenario else result


def _skipped_by(arm: str, result: Comparison, report: Report) -> float:
    """Return how many more tasks an arm left out or declined than the other did."""

    def declined(name: str) -> float:
        if report.run is None:
            return 0.0
        summary = report.run.arms[name]
        asked = summary.answers + sum(summary.failures.values())
        return summary.failures.get(DECLINED, 0) / max(1, asked) * result.tasks.planned

    other = result.baseline if arm == result.candidate else result.candidate
    lacking = {*report.one_sided.get(arm, [])} - {*report.one_sided.get(other, [])}
    return len(lacking) + max(0.0, declined(arm) - declined(other))


def _with_outright_results(case: Comparison, share: float, points: Bounds, end: int) -> Comparison:
    """Return the comparison with a further `share` of tasks at one `end` of the scale.

    Skipped tasks have no rows. Their value is taken as certain, so each interval simply moves.
    """
    is_identical = case.tasks.identical == case.tasks.planned

    def moved(found: Estimate | None, bounds: Bounds, share: float) -> Estimate | None:
        if found is None:
            return None
        ends = {name: getattr(found, name) for name in ("estimate", "low", "high")}
        if is_identical:  # the same answers differ by nothing, however few they are
            ends = dict.fromkeys(ends, sum(bounds) / 2)
        return found.model_copy(update={k: v + share * (bounds[end] - v) for k, v in ends.items()})

    def both(part: Comparison | Slice, share: float) -> dict[str, Estimate | None]:
        delta, win_rate = moved(part.delta, points, share), moved(part.win_rate, RATE, share)
        return {"delta": delta, "win_rate": win_rate}

    changes = {
        "pairs_won": moved(case.pairs_won, RATE, share),
        "by_tag": {t: p.model_copy(update=both(p, p.missing)) for t, p in case.by_tag.items()},
        "tasks": case.tasks.model_copy(update={"identical": None}),
    }
    case = case.model_copy(update=both(case, share) | changes)
    return case.model_copy(update={"verdict": _verdict_after_moving(case)})


def _verdict_after_moving(case: Comparison) -> Conclusion:
    """Return the verdict if the moved intervals still bear it out, or a loss if they show one."""
    lead, size, rule = case.lead, case.effect, case.rule
    if lead is None or size is None:
        return case.verdict
    if lead.high < rule.no_lead:
        return "worse"
    if lead.low > rule.no_lead and case.verdict == "better":
        return "better"
    is_close = rule.thresholds.within_margin(size.interval)
    return "equivalent" if is_close and case.verdict == "equivalent" else "inconclusive"
