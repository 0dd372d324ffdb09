"""Tests a report against a declared claim. Missing evidence is never a pass."""

from collections.abc import Iterable, Iterator, Sequence

from judge.analysis.claims import on_grades
from judge.analysis.claims.decision import decide
from judge.analysis.claims.missing import risks_from_missing, unanswered_share
from judge.analysis.claims.on_grades import Outcome
from judge.analysis.comparison.self_judging import LARGE_BIAS
from judge.analysis.doubts.damage import damage_warning, under_each_scenario
from judge.analysis.doubts.people import labels_disagree, labels_fall_short
from judge.analysis.observations.measures import AMOUNTS
from judge.analysis.wording import counted, percent, rate_range
from judge.results.claim import Claim, ClaimStatus, Requirement
from judge.results.comparison import Comparison, Decision
from judge.results.doubts import METHOD
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.stats.decision import DEFAULT_MARGIN_SHARE, MAX_LOST_SHARE
from judge.study.claim import SYSTEM_MEASURES, ClaimSpec
from synthesis.core.errors import InputError

_WORST_FIRST: tuple[ClaimStatus, ...] = ("failed", "pending_evidence", "passed")
_MORE_TASKS = " More tasks would narrow it."
_STOPPED_TOO_SOON = " The study stopped early; claim.min_tasks makes it go further."


def assess(claim: ClaimSpec, report: Report, reruns: Sequence[Report] = ()) -> Claim:
    """Return whether a report meets a claim.

    `reruns` are the finished runs of the same study that share no reply with this one.
    """
    _check_that_it_fits(claim, report)
    found, results = list(_of_the_run(claim, report, reruns)), _chosen(claim, report)
    for result in results:
        about = f"{result.candidate} against {result.baseline}: " if len(results) > 1 else ""
        found += _of_a_comparison(claim, result, report, about)
    for arm in () if report.comparisons else report.grades:
        found += on_grades.of_an_arm(claim, report, arm)
    return claim_of(found)


def _check_that_it_fits(claim: ClaimSpec, report: Report) -> None:
    """Raise InputError for a claim about something that the report does not have."""
    checks = list(next(iter(report.grades.values()), ()))
    if unknown := claim.checks.difference(checks):
        known = ", ".join(checks) or "none"
        raise InputError(f"There is no check '{min(unknown)}'. The checks are: {known}.")
    if not report.has_verdicts and (problem := claim.cannot_be_tested(False, list(report.grades))):
        raise InputError(f"{problem}.")


def with_claim_assessed(report: Report, claim: ClaimSpec, reruns: Sequence[Report] = ()) -> Report:
    """Return a new report that has the claim's outcome, and decisions that follow from it."""
    outcome = assess(claim, report, reruns)
    comparisons = _with_decisions(report, _decisions(claim, report, reruns))
    return report.model_copy(update={"claim": outcome, "comparisons": comparisons})


def with_claim_unassessed(report: Report) -> Report:
    """Return a new report on a part of a run, which says that the run's claim is left open."""
    decisions = [decide(each, claim_is_unassessed=True) for each in report.comparisons]
    note = METHOD.note("The study's claim is about the whole run, and is not assessed here.")
    comparisons = _with_decisions(report, decisions)
    return report.with_doubts(note).model_copy(update={"comparisons": comparisons})


def _with_decisions(report: Report, decisions: Sequence[Decision]) -> list[Comparison]:
    decided = zip(report.comparisons, decisions, strict=True)
    return [result.model_copy(update={"decision": decision}) for result, decision in decided]


def _decisions(claim: ClaimSpec, report: Report, reruns: Sequence[Report] = ()) -> list[Decision]:
    """Return each comparison's decision, given the requirements that bear on it."""
    of_the_run = list(_of_the_run(claim, report, reruns))
    return [
        decide(
            result,
            claim_of([*of_the_run, *_of_a_comparison(claim, result, report)]),
            claim.allows_a_loss,
        )
        if claim.candidate in (None, result.candidate)
        else decide(result)
        for result in report.comparisons
    ]


def _of_a_comparison(
    claim: ClaimSpec, result: Comparison, report: Report, about: str = ""
) -> Iterator[Requirement]:
    found = []
    if result.has_verdicts:
        found += [*_effects_despite_damage(claim, result), *_quality(claim, result, report)]
    if report.grades:
        of_the_candidate = on_grades.of_an_arm(claim, report, result.candidate)
        for each in (*of_the_candidate, *on_grades.of_differences(claim, result)):
            found.append((each.name, (each.status, each.finding)))
    for name, (status, finding) in found:
        if result.verdict == "invalid" and status == "passed":
            status, finding = "pending_evidence", f"{finding} But the run is invalid."
        yield Requirement(name=name, status=status, finding=about + finding)


def _effects_despite_damage(claim: ClaimSpec, result: Comparison) -> list[tuple[str, Outcome]]:
    """Return the outcome of each claimed effect, left pending if damaged pairs could undo it."""
    found = list(_effects(claim, result))
    status = worst(status for _, (status, _) in found)
    if found and result.damage and status != "pending_evidence":
        others = (_effects(claim, each) for each in under_each_scenario(result))
        if any(worst(each for _, (each, _) in effects) != status for effects in others):
            doubt = (
                f"The judge's verdicts on {counted(result.damage.tasks, 'task')} rest on damaged "
                f"evidence ({', '.join(result.damage.kinds)}), and could undo the claim. "
                f"{damage_warning(result).advice}"
            )
            found = [
                (name, ("pending_evidence", f"As judged: {finding}"))
                for name, (_, finding) in found
            ]
            found.insert(0, ("evidence", ("pending_evidence", doubt)))
    if found and (against := _against_by_labels(claim, result)):
        found.append(("labels", ("pending_evidence", against)))
    return found


def _against_by_labels(claim: ClaimSpec, result: Comparison) -> str | None:
    """Return why the human labels leave the claimed effects open, or None if they do not."""
    if labels_disagree(result):
        return "The human labels point the other way."
    human, lead = result.corrected_win_rate, _lead(claim, result)
    if human is None or lead is None or not labels_fall_short(result, lead):
        return None
    return (
        "The human labels show that the judge overrates the candidate. So the win rate by them "
        f"must be above {percent(0.5 + lead)}, and it is {rate_range(human)}."
    )


def _lead(claim: ClaimSpec, result: Comparison) -> float | None:
    """Return the lead in win rate that a claim asks of the candidate, or None if it asks none.

    Labels have no scores, so a claim in points must be translated. A gain in points becomes any
    lead at all, and an allowed loss in points becomes the default margin of the win rate.
    """
    margin = result.rule.margin
    leads = claim.floors(margin) + [-margin] * (claim.verdict == "equivalent")
    most = max(leads, default=None)
    if most is None or result.rule.metric != "delta":
        return most
    return 0.0 if most >= 0 else -DEFAULT_MARGIN_SHARE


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


def _chosen(claim: ClaimSpec, report: Report) -> list[Comparison]:
    return [each for each in report.comparisons if claim.candidate in (None, each.candidate)]


def _effects(claim: ClaimSpec, result: Comparison) -> Iterator[tuple[str, Outcome]]:
    if result.verdict == "invalid":
        yield "valid", ("pending_evidence", "The run is invalid, so it shows no effect.")
        return
    if claim.verdict == "not_worse":
        yield "verdict", _not_worse(result, result.rule.margin)
    elif claim.verdict:
        unmet: ClaimStatus = "pending_evidence" if result.verdict == "inconclusive" else "failed"
        status = "passed" if result.verdict == claim.verdict else unmet
        yield "verdict", (status, f"The verdict must be {claim.verdict}; it is {result.verdict}.")
    if claim.min_effect is not None:
        yield "min_effect", _reaches(result, result.effect, claim.min_effect, "The effect")
    by_tag = {tag: getattr(part, result.rule.metric) for tag, part in result.by_tag.items()}
    for tag, least in claim.min_effect_by_tag.items():
        subject = f"On the tag '{tag}', the effect"
        yield "min_effect_by_tag", _reaches(result, by_tag.get(tag), least, subject)
    if claim.max_regression is not None:
        yield "max_regression", _not_worse(result, claim.max_regression)
        for tag, effect in by_tag.items():
            outcome = _reaches(result, effect, -claim.max_regression, f"On '{tag}', the effect")
            if outcome[0] == "failed" and effect.p_holm < result.rule.alpha:
                yield "max_regression", outcome


def _reaches(
    result: Comparison,
    effect: Estimate | None,
    least: float,
    subject: str,
    needs_no_judge: bool = False,
) -> Outcome:
    wanted = f"{subject} must be at least {least + 0.0:+.3g}"
    if effect is None:
        return "pending_evidence", f"{wanted}; no such task was scored."
    centre = 0.0 if result.rule.metric == "delta" else 0.5
    low, high = effect.low - centre, effect.high - centre
    finding = f"{wanted}; its interval runs from {low:+.3f} to {high:+.3f} (n={effect.n})."
    if high < least:
        return "failed", finding
    if low < least:
        stopped = result.early_stop and result.early_stop.stopped
        return "pending_evidence", finding + (_STOPPED_TOO_SOON if stopped else _MORE_TASKS)
    if least < 0 and (won := result.pairs_won) and not needs_no_judge:
        if effect is not result.effect:
            return "pending_evidence", f"{finding} But a mean of probabilities can hide a loss."
        if won.low - centre < least:
            status: ClaimStatus = "failed" if won.high - centre < least else "pending_evidence"
            return status, f"{finding} But counted whole, it wins {rate_range(won)} of the pairs."
    # A judge that only guesses would find no loss either, so it must first beat chance.
    if least <= 0 and low <= 0 and not (result.position.beats_chance or needs_no_judge):
        return "pending_evidence", f"{finding} But the judge has not shown that it beats chance."
    return "passed", finding


def _not_worse(result: Comparison, margin: float) -> Outcome:
    if result.tasks.identical == result.tasks.planned:
        return "passed", "The arms gave the same answer to every task."
    subject, worst = "To be no worse, the effect", result.worst_case_loss
    status, finding = _reaches(
        result, result.effect, -margin, subject, worst is not None and worst <= margin
    )
    if status != "passed" and result.verdict == "worse":
        return "failed", finding.removesuffix(_MORE_TASKS).removesuffix(_STOPPED_TOO_SOON)
    return status, finding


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
    cases = [result, *under_each_scenario(result)[:1]]
    for doubt in dict.fromkeys(d for c in cases for d in risks_from_missing(claim, c, report)):
        yield "max_failure_rate", ("pending_evidence", doubt)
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
    if unmeasured := [own for own in found.judges if own.bias is None]:
        own = unmeasured[0]
        return "pending_evidence", f"The self-judging of {own.judge} is not measured. {own.note}"
    if result.labels and result.labels.look_chosen:
        return "pending_evidence", "The labels are no random sample, so they cannot clear a judge."
    if any(own.accused is None and own.bias and own.bias.low > 0 for own in found.judges):
        return (
            "pending_evidence",
            "A judge rates its own arm above the reference, for noise or bias.",
        )
    if (most := max((own.bias.high for own in found.judges if own.bias), default=0)) > LARGE_BIAS:
        finding = f"A self-preference of {percent(most)} of win rate is not ruled out."
        return "pending_evidence", f"{finding} It needs the reference on more tasks."
    return "passed", "Self-judging was measured, and no judge is shown to favour its own arm."


def _of_the_run(
    claim: ClaimSpec, report: Report, reruns: Sequence[Report]
) -> Iterator[Requirement]:
    def requirement(name: str, status: ClaimStatus, finding: str) -> Requirement:
        return Requirement(name=name, status=status, finding=finding)

    registration = report.registration
    if report.run and not report.run.complete:
        yield requirement("complete", "pending_evidence", "The run did not finish.")
    if registration and registration.exploratory:
        changed = ", ".join(registration.changed)
        finding = f"The run is exploratory. Changed since the study was frozen: {changed}."
        yield requirement("frozen", "pending_evidence", finding)
    elif claim.frozen and registration:
        yield requirement("frozen", "passed", "The run follows the frozen protocol.")
    elif claim.frozen:
        yield requirement("frozen", "pending_evidence", "The study was not frozen before this run.")
    if claim.independent_runs:
        runs = 1 + len(reruns)
        differing = sum(_conclusions(claim, each) != _conclusions(claim, report) for each in reruns)
        finding = f"{claim.independent_runs} independent runs must agree; "
        if differing:
            finding += f"{differing} of the other {len(reruns)} came out differently."
            yield requirement("independent_runs", "failed", finding)
        elif runs < claim.independent_runs:
            finding += f"the runs that share no reply number {runs}. Run it with --fresh."
            yield requirement("independent_runs", "pending_evidence", finding)
        else:
            yield requirement("independent_runs", "passed", f"{finding}all {runs} do.")


def _conclusions(claim: ClaimSpec, report: Report) -> list[str]:
    """Return how each comparison stands to the claimed effects, or else its verdict."""
    conclusions: list[str] = []
    for result in _chosen(claim, report):
        statuses = [status for _, (status, _) in _effects_despite_damage(claim, result)]
        conclusions.append(worst(statuses) if statuses else result.verdict)
    return conclusions
