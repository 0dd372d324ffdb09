"""Turns a comparison and its claim into the one decision that every view shows."""

from judge.analysis.doubts.damage import damage_warning
from judge.analysis.doubts.judging import judge_is_poor
from judge.analysis.doubts.people import labels_disagree, labels_fall_short
from judge.analysis.wording import rate_range
from judge.results.claim import Claim
from judge.results.comparison import Action, Comparison, Decision


def decide(
    result: Comparison,
    claim: Claim | None = None,
    allows_a_loss: bool = False,
    claim_is_unassessed: bool = False,
) -> Decision:
    """Return what to do about a comparison's candidate, and why.

    `claim` holds the requirements that bear on this comparison, where a claim was declared.
    It `allows_a_loss` if it asks only that the candidate be no worse than some margin.
    """
    if result.verdict == "invalid":
        action, why = _undecided("The run is invalid. Fix what failed, then run the study again.")
    elif overriding := _overriding(result, claim):
        action, why = overriding
    elif claim and claim.status != "passed":
        action, why = _against_claim(result, claim)
    elif claim_is_unassessed and result.verdict != "worse":
        action, why = _undecided("The study's claim is about the whole run, and this is a part.")
    elif not result.has_verdicts:
        action, why = _by_checks(result, claim)
    else:
        action, why = _by_verdict(result, claim, allows_a_loss)
        if not claim and action != "keep" and (broken := ", ".join(result.checks_that_show(-1))):
            action = "undecided" if result.verdict == "better" else "keep"
            why = f"Whatever the judge found, {result.candidate} is worse on the checks: {broken}."
    hidden = ", ".join(name for name, each in result.by_check.items() if each.may_hide_a_loss)
    if hidden and not claim and action in ("adopt", "either"):
        action, why = _undecided(f"Answers without a sure grade could hide a loss on: {hidden}.")
    advice = {
        "adopt": f"Adopt {result.candidate}.",
        "keep": f"Keep {result.baseline}.",
        "either": f"Either {result.baseline} or {result.candidate} will do.",
        "undecided": "Do not choose on this result.",
    }[action]
    return Decision(
        action=action, why=f"{advice} {why}", claim_passed=claim and claim.status == "passed"
    )


def _undecided(why: str) -> tuple[Action, str]:
    return "undecided", why


def _overriding(result: Comparison, claim: Claim | None) -> tuple[Action, str] | None:
    """Return the decision where something outside the judge's verdict overrides it."""
    if (human := result.corrected_win_rate) and labels_disagree(result):
        why = (
            f"The human labels point the other way than the judge: by them, the win rate of "
            f"{result.candidate} is {rate_range(human)}."
        )
        return "keep" if human.high < 0.5 else "undecided", why
    damage, has_passed = result.damage, claim is not None and claim.status == "passed"
    # A claim passes only if it holds however the damaged pairs would have gone.
    if damage and damage.could_change_verdict and not has_passed:
        return _undecided(damage_warning(result).in_words)
    return None


def _against_claim(result: Comparison, claim: Claim) -> tuple[Action, str]:
    reason = next(each.finding for each in claim.requirements if each.status == claim.status)
    if claim.status == "failed":
        return "keep", f"The claim failed. {reason}"
    if result.verdict == "worse":
        finder = "The judge" if result.has_verdicts else "The checks"
        return "keep", f"{finder} found {result.candidate} worse."
    return _undecided(f"The claim is not shown to hold. {reason}")


def _by_verdict(result: Comparison, claim: Claim | None, allows_a_loss: bool) -> tuple[Action, str]:
    candidate, verdict = result.candidate, result.verdict
    if result.tasks.identical == result.tasks.planned:
        return "either", "They gave the same answer to every task."
    if claim and allows_a_loss and verdict in ("inconclusive", "worse"):
        why = f"Any loss by {candidate} is within what the claim allows."
        return "adopt" if verdict == "inconclusive" else "either", why
    if verdict == "inconclusive":
        if judge_is_poor(result):
            return _undecided("The judge did no better than chance, so use a more capable one.")
        return _undecided("More tasks are the surest way to settle it.")
    if not claim and result.survives_missing is False:
        return _undecided("The lost pairs could change the verdict. Run it again to retry them.")
    winner = {"better": candidate, "worse": result.baseline}.get(verdict)
    accused = [j.judge for j in result.self_judging.judges if j.accused and winner in j.arms]
    if accused and not claim:
        return _undecided(f"The judge {accused[0]} favours its own writing, and {winner} is that.")
    if verdict == "equivalent":
        return "either", "Neither is better by more than the margin, so choose on cost or speed."
    if verdict == "worse":
        return "keep", f"The judge found {candidate} worse."
    if (human := result.corrected_win_rate) and labels_fall_short(result) and not allows_a_loss:
        return _undecided(
            f"The human labels show that the judge overrates {candidate}: by them, its win rate "
            f"is {rate_range(human)}. More labels would narrow that."
        )
    why = "The judge found it better" + (", and the claim passed." if claim else ".")
    if judge_is_poor(result) and not result.corrected_win_rate:
        why += " This judge is unreliable on single pairs, so confirm that with labels first."
    return "adopt", why


def _by_checks(result: Comparison, claim: Claim | None) -> tuple[Action, str]:
    """Return what to do about a valid comparison on checks alone, whose claim, if any, passed."""
    if claim:
        is_worse = bool(result.checks_that_show(-1))
        why = "Its loss is within what the claim allows." if is_worse else "The claim passed."
        return "either" if is_worse and not result.checks_that_show(1) else "adopt", why
    if result.verdict == "worse":
        return "keep", f"{result.candidate} passes less often."
    if result.verdict == "better":
        if not result.survives_missing:
            return "undecided", "The answers without a sure grade could undo its gain."
        return "adopt", "It passes more often, and no check shows it to be worse."
    if result.checks_that_show(1):
        return "undecided", "It depends on which check matters more, which a claim can say."
    return "undecided", "More tasks are the surest way to settle it."
