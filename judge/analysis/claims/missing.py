"""Whether a claim holds only because some pairs were never scored."""

from collections.abc import Iterator

from judge.analysis.wording import percent
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.stats.decision import MAX_LOST_SHARE
from judge.study.claim import ClaimSpec
from synthesis.core.outputs import DECLINED

_ADVICE = " Run it again to retry what failed, or allow it with claim.max_failure_rate."


def unanswered_share(report: Report, arm: str) -> float:
    """Return the share of an arm's answers that failed. Declining is no failure."""
    if report.run is None:
        return 0.0
    summary = report.run.arms[arm]
    failed = sum(count for kind, count in summary.failures.items() if kind != DECLINED)
    return failed / max(1, failed + summary.answers)


def risks_from_missing(claim: ClaimSpec, result: Comparison, report: Report) -> Iterator[str]:
    """Yield each way in which the pairs that were never scored could undo the claim.

    An answer or a verdict may fail just where the candidate would have lost.
    """
    allowed = max(MAX_LOST_SHARE, claim.max_failure_rate or 0)
    tags = {
        tag: part
        for tag, part in result.by_tag.items()
        if tag in claim.min_effect_by_tag or claim.max_regression is not None
    }
    for tag, part in tags.items():
        if part.missing > allowed:
            share = percent(part.missing)
            yield f"On '{tag}', {share} of the pairs were lost or declined.{_ADVICE}"
    if claim.max_failure_rate is not None or result.verdict == "invalid":
        return

    def would_fall(effect: Estimate | None, floor: float, missing: float) -> bool:
        if effect is None:
            return False
        low, worst = effect.low - 0.5, -0.5
        if result.rule.metric == "delta" and report.scale:
            low, worst = effect.low, report.scale[0] - report.scale[1]
        if result.tasks.identical == result.tasks.planned:
            low = 0.0  # the same answers differ by nothing, however few they are
        # What the baseline failed to answer is not held against the candidate.
        missing -= unanswered_share(report, result.baseline)
        return low >= floor > low + missing * (worst - low)

    lost = 1 - result.pairs.scored / result.pairs.planned
    # A candidate may also leave out, or decline, just the tasks that it would have lost.
    skipped = _skipped_by_the_candidate(result, report)
    lost += (1 - lost) * skipped / (skipped + result.tasks.planned - result.tasks.declined)
    is_two_sided = claim.verdict == result.verdict and claim.verdict in ("equivalent", "worse")
    falls = any(would_fall(result.effect, at, lost) for at in claim.floors(result.rule.margin))
    if falls or (is_two_sided and not result.survives_missing):
        share = percent(lost)
        yield f"The claim would not hold if the lost pairs ({share}) went against it.{_ADVICE}"
    for tag, floor in claim.min_effect_by_tag.items():
        if (
            tag in tags
            and (missing := tags[tag].missing) <= allowed
            and would_fall(getattr(tags[tag], result.rule.metric), floor, missing)
        ):
            share = percent(missing)
            yield f"On '{tag}', it would not hold if the missing {share} went against it.{_ADVICE}"


def _skipped_by_the_candidate(result: Comparison, report: Report) -> float:
    """Return how many more tasks the candidate left out or declined than the baseline did."""

    def declined(arm: str) -> float:
        if report.run is None:
            return 0.0
        summary = report.run.arms[arm]
        asked = summary.answers + sum(summary.failures.values())
        return summary.failures.get(DECLINED, 0) / max(1, asked) * result.tasks.planned

    lacking = {*report.one_sided.get(result.candidate, [])}
    lacking -= {*report.one_sided.get(result.baseline, [])}
    return len(lacking) + max(0.0, declined(result.candidate) - declined(result.baseline))
