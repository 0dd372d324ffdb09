"""Words what the gate found about a comparison as the one decision that every view shows."""

from judge.results.claim import Claim, Requirement
from judge.results.comparison import Action, Comparison, Decision

Advice = tuple[Action, str]


def decision_on(
    result: Comparison,
    claim: Claim | None,
    proof: Claim | None,
    allows_a_loss: bool,
    claim_is_open: bool,
) -> Decision:
    """Return what to do about a comparison's candidate, and why.

    `claim` is the outcome of a declared claim, and `proof` that of claiming the verdict itself.
    A claim `allows_a_loss` if it asks only that the candidate be no worse than some margin.
    """
    has_passed = claim.status == "passed" if claim else None
    unmet = next((each for each in (claim, proof) if each and each.status != "passed"), None)
    doubt = next((each for each in unmet.requirements if each.is_doubt), None) if unmet else None
    if doubt and not has_passed:
        return _blocked(result, doubt, has_passed)
    if result.verdict == "invalid":
        action, why = _undecided("The run is invalid. Fix what failed, then run the study again.")
    elif unmet:
        action, why = _unmet(result, unmet, is_declared=unmet is claim)
    elif claim_is_open and result.verdict != "worse":
        action, why = _undecided("The study's claim is about the whole run, and this is a part.")
    elif result.has_verdicts:
        action, why = _by_verdict(result, claim, allows_a_loss)
    else:
        action, why = _by_checks(result, claim)
    advice = {
        "adopt": f"Adopt {result.candidate}.",
        "keep": f"Keep {result.baseline}.",
        "either": f"Either {result.baseline} or {result.candidate} will do.",
        "undecided": "Do not choose on this result.",
    }[action]
    guards = (each for each in claim.requirements if each.name == "fail_on") if claim else ()
    if has_passed and (guard := next(iter(guards), None)):
        why = f"{why} {guard.finding}"
        if action == "undecided":
            advice, why = "The gate passes.", guard.finding
    return Decision(action=action, why=f"{advice} {why}", claim_passed=has_passed)


def _undecided(why: str) -> Advice:
    return "undecided", why


def _blocked(result: Comparison, doubt: Requirement, has_passed: bool | None) -> Decision:
    """Return the decision where a doubt stands in the way. It opens with that doubt."""
    human = result.corrected_win_rate
    is_a_loss = doubt.status == "failed" and result.verdict != "better"
    keeps = is_a_loss or (human is not None and human.high < 0.5)
    return Decision(
        action="keep" if keeps else "undecided",
        why=f"Blocked: {doubt.finding}{f' Keep {result.baseline}.' * keeps}",
        claim_passed=has_passed,
        blocked_by=doubt.name,
    )


def _unmet(result: Comparison, outcome: Claim, is_declared: bool) -> Advice:
    reason = next(each.finding for each in outcome.requirements if each.status == outcome.status)
    if outcome.status == "failed" and is_declared:
        return "keep", f"The claim failed. {reason}"
    if result.verdict == "worse" and (is_declared or not outcome.requirements[0].is_doubt):
        finder = "The judge" if result.has_verdicts else "The checks"
        return "keep", f"{finder} found {result.candidate} worse."
    if is_declared:
        return _undecided(f"The claim is not shown to hold. {reason}")
    if not result.has_verdicts and result.checks_that_show(1) and result.checks_that_show(-1):
        return _undecided("It depends on which check matters more, which a claim can say.")
    is_a_loss = outcome.status == "failed" and result.verdict != "better"
    return "keep" if is_a_loss else "undecided", reason


def _by_verdict(result: Comparison, claim: Claim | None, allows_a_loss: bool) -> Advice:
    """Return what to do about a comparison whose verdict, and any claim, got through the gate."""
    candidate, verdict = result.candidate, result.verdict
    if result.tasks.identical == result.tasks.planned:
        return "either", "They gave the same answer to every task."
    if allows_a_loss and verdict in ("inconclusive", "worse"):
        why = f"Any loss by {candidate} is within what the claim allows."
        return "adopt" if verdict == "inconclusive" else "either", why
    if verdict == "inconclusive":
        return _undecided("More tasks are the surest way to settle it.")
    if verdict == "equivalent":
        return "either", "Neither is better by more than the margin, so choose on cost or speed."
    if verdict == "worse":
        return "keep", f"The judge found {candidate} worse."
    return "adopt", "The judge found it better" + (", and the claim passed." if claim else ".")


def _by_checks(result: Comparison, claim: Claim | None) -> Advice:
    """Return what to do about a valid comparison on checks alone, whose claim, if any, passed."""
    if claim and any(each.name != "fail_on" for each in claim.requirements):
        is_worse = bool(result.checks_that_show(-1))
        why = "Its loss is within what the claim allows." if is_worse else "The claim passed."
        return "either" if is_worse and not result.checks_that_show(1) else "adopt", why
    if result.verdict != "better":
        return _undecided("More tasks are the surest way to settle it.")
    if not result.survives_missing:
        return _undecided("The answers without a sure grade could undo its gain.")
    return "adopt", "It passes more often, and no check shows it to be worse."
