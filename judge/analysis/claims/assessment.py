"""Lists what a claim requires of a run, a comparison or an arm, as the records stand."""

from collections.abc import Iterable, Iterator, Sequence

from judge.analysis.claims import on_grades
from judge.analysis.claims.effects import against_by_labels, of_effects
from judge.analysis.claims.on_grades import Outcome, requirement
from judge.analysis.claims.worst_case import unanswered_share
from judge.analysis.doubts.people import why_not_impartial
from judge.analysis.observations.measures import AMOUNTS
from judge.analysis.wording import counted, percent
from judge.results.claim import Claim, ClaimStatus, Requirement
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.stats.decision import MAX_LOST_SHARE
from judge.study.claim import SYSTEM_MEASURES, ClaimSpec
from synthesis.core.errors import InputError

_WORST_FIRST: tuple[ClaimStatus, ...] = ("failed", "pending_evidence", "passed")
_RETRY = "Run it again to retry what failed, or allow it with claim.max_failure_rate."


def check_that_it_fits(claim: ClaimSpec, report: Report) -> None:
    """Raise InputError for a claim about something that the report does not have."""
    checks = list(next(iter(report.grades.values()), ()))
    if unknown := claim.checks.difference(checks):
        known = ", ".join(checks) or "none"
        raise InputError(f"There is no check '{min(unknown)}'. The checks are: {known}.")
    if not report.has_verdicts and (problem := claim.cannot_be_tested(False, list(report.grades))):
        raise InputError(f"{problem}.")


def of_a_comparison(claim: ClaimSpec, result: Comparison, report: Report) -> Iterator[Requirement]:
    """Yield how a comparison stands to the claim, before any doubt is held against it."""
    found: list[Requirement] = []
    if result.has_verdicts:
        found += of_effects(claim, result)
        if found and (against := against_by_labels(claim, result)):
            found.append(requirement("labels", ("pending_evidence", against)))
        found += (requirement(*each) for each in _quality(claim, result, report))
    if report.grades:
        found += on_grades.of_an_arm(claim, report, result.candidate)
        found += on_grades.of_differences(claim, result)
    for each in found:
        if result.verdict == "invalid" and each.status == "passed":
            finding = f"{each.finding} But the run is invalid."
            each = each.model_copy(update={"status": "pending_evidence", "finding": finding})
        yield each


def claim_of(found: list[Requirement]) -> Claim:
    """Return the claim that these requirements add up to."""
    status = worst(each.status for each in found)
    reasons = [each.finding for each in found if each.status != "passed" or status == "passed"]
    return Claim(status=status, reasons=reasons, requirements=found)


def within(
    name: str, value: Estimate | float | None, bound: float, is_floor: bool, missing: float = 0.0
) -> Requirement:
    """Return whether a value, with its whole interval, keeps a lower or upper bound.

    A rate must keep it too if the `missing` share of the tasks had all gone against it.
    """
    wanted = f"{name} must be at {'least' if is_floor else 'most'} {bound:g}"
    if value is None:
        return Requirement(
            name=name, status="pending_evidence", finding=f"{wanted}; it is unknown."
        )
    if isinstance(value, Estimate):
        ends, seen = [value.low, value.high], f"{value.low:.3g} to {value.high:.3g} (n={value.n})"
    else:
        ends, seen = [value], f"{value:.3g}"
    kept = [end >= bound if is_floor else end <= bound for end in ends]
    status: ClaimStatus = "passed" if all(kept) else "pending_evidence" if any(kept) else "failed"
    at_worst = min(ends) * (1 - missing) if is_floor else max(ends) * (1 - missing) + missing
    if status == "passed" and not (at_worst >= bound if is_floor else at_worst <= bound):
        status = "pending_evidence"
        seen += f", but {percent(missing)} of the tasks are missing and could undo that"
    return Requirement(name=name, status=status, finding=f"{wanted}; it is {seen}.")


def worst(statuses: Iterable[ClaimStatus]) -> ClaimStatus:
    return min(statuses, key=_WORST_FIRST.index, default="pending_evidence")


def _quality(claim: ClaimSpec, result: Comparison, report: Report) -> Iterator[tuple[str, Outcome]]:
    def enough(number: int, least: int, noun: str) -> Outcome:
        finding = f"It needs {counted(least, noun)}, and has {number:,}."
        return "passed" if number >= least else "pending_evidence", finding

    if claim.min_tasks:
        yield "min_tasks", enough(result.tasks.independent, claim.min_tasks, "independent task")
    if claim.min_repeats:
        repeats = sum(rate is not None for rate in result.noise.win_rate_by_repeat or [])
        yield "min_repeats", enough(repeats, claim.min_repeats, "repeat")
    unanswered = unanswered_share(report, result.candidate) * (claim.max_failure_rate is None)
    for bounds, is_floor in ((claim.min_measures, True), (claim.max_measures, False)):
        for name, bound in bounds.items():
            yield name, _measure_within(result, name, bound, is_floor, unanswered)
    one_sided = len({task for ids in report.one_sided.values() for task in ids})
    skipped = one_sided + result.tasks.declined
    answered = 1 - skipped / (result.tasks.planned + one_sided)
    lost = round(1 - answered * result.pairs.scored / result.pairs.planned, 12)
    if claim.max_failure_rate is not None:
        allowed = percent(claim.max_failure_rate)
        finding = f"At most {allowed} of the pairs may be lost, and {percent(lost)} were."
        unmet: ClaimStatus = "failed" if result.calls.ok else "pending_evidence"
        yield "max_failure_rate", ("passed" if lost <= claim.max_failure_rate else unmet, finding)
    elif skipped and lost > MAX_LOST_SHARE:
        finding = f"{percent(lost)} of the tasks were on one side only, declined or lost."
        yield "max_failure_rate", ("pending_evidence", finding)
    for tag, part in result.by_tag.items():
        is_claimed = claim.floor_on(tag) is not None
        if is_claimed and part.missing > max(MAX_LOST_SHARE, claim.max_failure_rate or 0):
            finding = f"On '{tag}', {percent(part.missing)} of the pairs were lost or declined."
            yield "max_failure_rate", ("pending_evidence", f"{finding} {_RETRY}")
    if claim.no_unmeasured_self_judging:
        yield "no_unmeasured_self_judging", _self_judging(result)


def _measure_within(
    result: Comparison, name: str, bound: float, is_floor: bool, unanswered: float
) -> Outcome:
    """Return whether one of the candidate's measures keeps a bound."""
    key = name if name in result.measures else SYSTEM_MEASURES.get(name, name)
    measure = result.measures.get(key)
    value = measure.candidate if measure else 1.0 if name == "answered" else None
    outcome = within(name, value, bound, is_floor, unanswered * (name not in AMOUNTS))
    is_partial = isinstance(value, Estimate) and value.n < result.tasks.independent
    if outcome.status == "passed" and is_partial and key in SYSTEM_MEASURES.values():
        # The figures that a system did not report may be its largest ones.
        return (
            "pending_evidence",
            f"{outcome.finding} But the system did not give it for each task.",
        )
    return outcome.status, outcome.finding


def _self_judging(result: Comparison) -> Outcome:
    found = result.self_judging
    if found.risk == "none":
        return "passed", "No judge is of the family of an arm's author."
    if found.risk == "unknown":
        return "pending_evidence", "Self-judging is possible: an author or a family is not known."
    if accused := [own.judge for own in found.judges if own.accused]:
        return "failed", f"The judge {', '.join(accused)} favours its own arm."
    if found.user_risk not in (None, "none"):
        return "pending_evidence", "A judge may be of the simulated user's family."
    if why := next(filter(None, (why_not_impartial(own, result) for own in found.judges)), None):
        return "pending_evidence", why
    return "passed", "Self-judging was measured, and no judge is shown to favour its own arm."


def of_the_run(claim: ClaimSpec, report: Report, agree: Sequence[bool]) -> Iterator[Requirement]:
    """Yield how the whole run stands. `agree` says which independent reruns came out alike."""
    registration = report.registration
    if report.run and not report.run.complete:
        yield requirement("complete", ("pending_evidence", "The run did not finish."))
    if registration and registration.exploratory:
        changed = ", ".join(registration.changed)
        finding = f"The run is exploratory. Changed since the study was frozen: {changed}."
        yield requirement("frozen", ("pending_evidence", finding))
    elif claim.frozen and registration:
        yield requirement("frozen", ("passed", "The run follows the frozen protocol."))
    elif claim.frozen:
        yield requirement(
            "frozen", ("pending_evidence", "The study was not frozen before this run.")
        )
    if claim.independent_runs:
        runs, differing = 1 + len(agree), agree.count(False)
        finding = f"{claim.independent_runs} independent runs must agree; "
        if differing:
            finding += f"{differing} of the other {len(agree)} came out differently."
            yield requirement("independent_runs", ("failed", finding))
        elif runs < claim.independent_runs:
            finding += f"the runs that share no reply number {runs}. Run it with --fresh."
            yield requirement("independent_runs", ("pending_evidence", finding))
        else:
            yield requirement("independent_runs", ("passed", f"{finding}all {runs} do."))
