"""The one gate: every claim, decision and pick is made here, from the figures and the doubts.

A doubt that blocks stops a claim. A doubt that marks rows stops it if it would not hold with those
rows against the candidate. Where no claim is declared, the verdict itself is tested as one.
"""

from collections.abc import Iterator, Sequence

from judge.analysis.claims import on_grades
from judge.analysis.claims.assessment import (
    check_that_it_fits,
    claim_of,
    of_a_comparison,
    of_the_run,
    worst,
)
from judge.analysis.claims.decision import decision_on
from judge.analysis.claims.effects import (
    allows_the_loss_on,
    hides_a_large_loss,
    needs_no_judge,
    of_effects,
)
from judge.analysis.claims.unchanged import decided_without_calls
from judge.analysis.claims.worst_case import at_worst_for
from judge.analysis.doubts.judging import TAG_LOSS
from judge.results.claim import Claim, ClaimStatus, Requirement
from judge.results.comparison import Comparison
from judge.results.doubts import LEFT_OUT, METHOD, Doubt, Gravity
from judge.results.report import Report
from judge.study.claim import ClaimSpec


def decided(
    report: Report,
    claim: ClaimSpec | None = None,
    reruns: Sequence[Report] = (),
    is_whole: bool = True,
) -> Report:
    """Return a new report with each comparison's decision, and the outcome of any claim.

    Every doubt must be in the report by now. `reruns` are the finished runs of the same study that
    share no reply with this one. A claim is left open on a report that is only a part of its run.
    """
    if report.unchanged:
        return decided_without_calls(report, claim)
    is_open = claim is not None and not is_whole
    if is_open:
        note = METHOD.note("The study's claim is about the whole run, and is not assessed here.")
        report, claim = report.with_doubts(note), None
    shared: list[Requirement] = []
    if claim:
        check_that_it_fits(claim, report)
        agree = [_conclusions(claim, each) == _conclusions(claim, report) for each in reruns]
        shared = list(of_the_run(claim, report, agree))
    found, comparisons = list(shared), []
    for result in report.comparisons:
        own = claim if claim and claim.candidate in (None, result.candidate) else None
        outcome = None
        if own:
            required = _requirements(own, result, report)
            outcome = claim_of([*shared, *required])
            found += _named(required, result) if len(_chosen(own, report)) > 1 else required
        proof = _proof_of_the_verdict(result, report, own)
        decision = decision_on(result, outcome, proof, bool(own and own.allows_a_loss), is_open)
        comparisons.append(result.model_copy(update={"decision": decision}))
    if claim and not report.comparisons:
        found += [_as_requirement(each) for each in report.doubts if each.is_blocking]
        found += [r for arm in report.grades for r in on_grades.of_an_arm(claim, report, arm)]
    return report.model_copy(
        update={"comparisons": comparisons, "claim": claim and claim_of(found)}
    )


def obstacle_to(winner: str, result: Comparison, report: Report) -> str | None:
    """Return why a comparison does not prove that one of its arms beats the other, or None."""
    claim = ClaimSpec(verdict="better" if winner == result.candidate else "worse")
    unmet = (each for each in _requirements(claim, result, report) if each.status != "passed")
    return next((each.finding for each in unmet), None)


def _proof_of_the_verdict(
    result: Comparison, report: Report, claim: ClaimSpec | None
) -> Claim | None:
    """Return the outcome of claiming the verdict itself, or None if the claim allows a loss.

    What a declared claim accepts, such as some failures or a loss on a tag, is accepted here too.
    """
    if claim and claim.allows_a_loss:
        return None
    is_shown = result.has_verdicts and result.verdict in ("better", "worse", "equivalent")
    implied = (claim or ClaimSpec.model_construct()).model_copy(
        update={"verdict": result.verdict if is_shown else None, "fail_on": None}
    )
    needs_proof = result.verdict not in ("worse", "inconclusive")
    found = _requirements(implied, result, report, needs_proof)
    return claim_of(found) if found else None


def _requirements(
    claim: ClaimSpec, result: Comparison, report: Report, needs_proof: bool = True
) -> list[Requirement]:
    """Return the doubts that stand in a claim's way, and then the claim's own requirements.

    A doubt that could not be ruled out stands in the way only of what `needs_proof`, and is named
    only once all else holds.
    """
    found = list(of_a_comparison(claim, result, report))
    if result.verdict == "invalid":
        return found
    holds = all(each.status == "passed" for each in found)
    doubts = list(_blocking(claim, result, report))
    if marking := _marking(claim, result, report):
        doubts.append(marking)
    doubts = [d for d in doubts if d.status != "unknown" or (holds and needs_proof)]
    if any(each.status == "failed" for each in found):  # that failure is the news
        doubts = [each for each in doubts if each.gravity < Gravity.DETAIL]
    if marking in doubts:  # the rows could change the outcome, so nothing is refuted either
        effects = {each.name for each in of_effects(claim, result)}
        found = [_as_judged(each) if each.name in effects else each for each in found]
    doubts.sort(key=lambda each: (each.status == "unknown", each.gravity))
    return [*map(_as_requirement, doubts), *found]


def _blocking(claim: ClaimSpec, result: Comparison, report: Report) -> Iterator[Doubt]:
    """Yield the doubts that block this claim."""
    winner = result.baseline if claim.verdict == "worse" else result.candidate
    is_only_a_guard = claim.fail_on is not None and not (claim.rests_on_the_judge or claim.checks)
    for doubt in (*result.checks, *report.doubts):
        if not doubt.is_blocking or doubt.arm not in (None, winner):
            continue
        if doubt.scope == "a_gain" and not _claims_a_gain(claim, result):
            continue
        is_about_the_judge = doubt.scope == "the_judge"
        if is_about_the_judge and needs_no_judge(claim, result):
            continue
        is_beside_the_point = is_only_a_guard or (
            is_about_the_judge and not claim.rests_on_the_judge
        )
        if doubt.status == "unknown" and is_beside_the_point:
            continue
        if not (doubt.tag and allows_the_loss_on(doubt.tag, claim, result, doubt.check)):
            yield doubt


def _claims_a_gain(claim: ClaimSpec, result: Comparison) -> bool:
    """Return whether a claim says that the candidate is better, which many tries show by luck."""
    if not result.has_verdicts:  # only the verdict itself, with no claim on a check, says so
        return not (claim.checks or claim.fail_on)
    return any(floor >= 0 for floor in claim.floors(result.rule.margin))


def _marking(claim: ClaimSpec, result: Comparison, report: Report) -> Doubt | None:
    """Return the gravest doubt that marks rows, if those rows could change the claim's outcome."""
    left_out = (each for each in report.doubts if each.code == LEFT_OUT.code)
    doubts = [each for each in (*result.doubts, *left_out) if each.effect == "marks_rows"]
    if not (doubts and result.has_verdicts and (claim.rests_on_the_judge or claim.fail_on)):
        return None
    status = _status(claim, result)
    arms = result.candidate, result.baseline
    cases = [at_worst_for(arm, result, report, claim) for arm in arms]
    if status == "pending_evidence" or all(_status(claim, case) == status for case in cases):
        return None
    # With many tasks, a few failures that are counted as losses would show a loss on any edit.
    is_a_passed_guard = status == "passed" and not claim.rests_on_the_judge
    if is_a_passed_guard and not hides_a_large_loss(result, cases[0]):
        return None
    doubt = min(doubts, key=lambda each: (each.status == "unknown", each.gravity))
    finding = f"{doubt.finding} The result depends on how those tasks would have gone."
    advice = doubt.advice or "Add the answers that are missing."
    return doubt.model_copy(update={"finding": finding, "advice": advice})


def _status(claim: ClaimSpec, case: Comparison) -> ClaimStatus:
    """Return how a comparison's effects stand to a claim, with any loss that is shown on a tag."""
    lost = case.tags_that_show(-1) if claim.verdict != "worse" else []
    if not all(allows_the_loss_on(tag, claim, case) for tag in lost):
        return "failed"
    return worst(each.status for each in of_effects(claim, case))


def _as_requirement(doubt: Doubt) -> Requirement:
    status: ClaimStatus = "failed" if doubt.code == TAG_LOSS.code else "pending_evidence"
    return Requirement(
        name=doubt.code,
        status=status,
        finding=doubt.in_words,
        is_doubt=True,
        tag=doubt.tag,
        check=doubt.check,
    )


def _as_judged(requirement: Requirement) -> Requirement:
    finding = f"As judged: {requirement.finding}"
    return requirement.model_copy(update={"status": "pending_evidence", "finding": finding})


def _named(found: Sequence[Requirement], result: Comparison) -> Iterator[Requirement]:
    about = f"{result.candidate} against {result.baseline}: "
    arms = {"arms": (result.baseline, result.candidate)}
    return (each.model_copy(update={"finding": about + each.finding} | arms) for each in found)


def _chosen(claim: ClaimSpec, report: Report) -> list[Comparison]:
    return [each for each in report.comparisons if claim.candidate in (None, each.candidate)]


def _conclusions(claim: ClaimSpec, report: Report) -> list[str]:
    """Return how each comparison stands to the claimed effects, or else its verdict."""
    conclusions: list[str] = []
    for result in _chosen(claim, report):
        effects = {each.name for each in of_effects(claim, result)}
        found = _requirements(claim, result, report)
        statuses = [each.status for each in found if each.name in effects or each.is_doubt]
        conclusions.append(worst(statuses) if effects else result.verdict)
    return conclusions
