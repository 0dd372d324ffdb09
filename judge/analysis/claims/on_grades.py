"""Tests grades against a claim. An answer without a sure grade never helps a claim to pass."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

from judge.analysis.doubts.people import TIE_LABELS
from judge.analysis.wording import counted, percent, rate_range, some_of, tally
from judge.results.claim import ClaimStatus, Requirement
from judge.results.comparison import Comparison
from judge.results.grades import CheckDifference, CheckResult
from judge.results.report import Report
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.pass_rates import tasks_to_settle
from judge.study.claim import ClaimSpec

Outcome = tuple[ClaimStatus, str]
_Standing = tuple[ClaimStatus | Literal["blocked"], str]
"""It is `blocked` where the rate as shown would pass, and something else keeps it pending."""

_ANSWER_AGAIN = "Get those answers again."
_UNSURE = {
    "check": ("the check gave no result", "Fix what failed, and grade them again."),
    "check unreadable": (
        "the grader gave no clear grade, as happens with an evasive answer",
        "Word the check so that it decides such answers too.",
    ),
    "not answered": (
        "the grader said that the check does not apply",
        "Word the check so that it decides such answers too.",
    ),
    "answer": ("the system gave no answer", _ANSWER_AGAIN),
    "errored": ("the system gave an error", _ANSWER_AGAIN),
    "declined": ("the system declined to answer", _ANSWER_AGAIN),
    "left out": ("the file has no answer", "Add the answers that are missing."),
    "stale": ("the system may have changed since it answered", _ANSWER_AGAIN),
    "cut off": ("the answer was cut off", "Raise max_tokens, and get those answers again."),
    "cut": ("the grader saw only a part of the answer", "Raise blind.max_chars."),
    "scrubbed": ("scrubbing removed a part of the answer", "Scrub fewer names."),
    "not shown": (
        "the grader did not see a picture or a file",
        "Give it in a column `files`, or in words.",
    ),
    "another author": ("another model answered", "Turn off the provider's fallback."),
    "another grader": ("another model graded", "Turn off the provider's fallback."),
}
"""By cause or by its first word, why an answer has no sure grade, and the step that clears it."""


def requirement(name: str, outcome: Outcome, tag: str | None = None) -> Requirement:
    return Requirement(name=name, status=outcome[0], finding=outcome[1], tag=tag)


def of_an_arm(claim: ClaimSpec, report: Report, arm: str) -> Iterator[Requirement]:
    """Yield how an arm's pass rates stand to the claim."""
    results = report.grades[arm]
    if claim.min_tasks and not report.has_verdicts:
        yield _enough_graded(claim.min_tasks, results)
    found: list[tuple[str, str, str, _Standing]] = []
    for check, least in claim.min_pass_rate.items():
        standing = _if_covered(_reaches(results[check], least), results[check], claim)
        if standing[0] == "passed" and is_often_excused(results[check], claim.min_tasks):
            excused = counted(results[check].answers.excused, "answer")
            standing = _blocked(
                f"the grader excused {excused}, so many that an evasive system could pass.",
                "Ask what applies to every answer, or say in claim.min_tasks how many it must "
                "apply to.",
            )
        rule = f"The pass rate of {arm} on {check} must be at least {percent(least)}"
        found.append(("min_pass_rate", check, rule, standing))
    for check in claim.all_pass:
        standing = _if_covered(_all_pass(results[check]), results[check], claim)
        found.append(("all_pass", check, f"Every answer of {arm} must pass {check}", standing))
    # A comparison opens with its own decision, and no step clears a claim that has failed.
    may_lead = not report.comparisons and all(each[3][0] != "failed" for each in found)
    for name, check, rule, (state, finding) in found:
        yield Requirement(
            name=name,
            status="pending_evidence" if state == "blocked" else state,
            finding=f"{rule}{', but' if state == 'blocked' else ';'} {finding}",
            is_doubt=may_lead and state == "blocked",
            check=check,
        )
    if claim.no_unmeasured_self_judging:
        if not (report.has_verdicts or report.judges):
            finding = "No model graded the answers."
            yield Requirement(name="no_unmeasured_self_judging", status="passed", finding=finding)
        for check, result in results.items():
            if result.grader and (check in claim.checks or not report.has_verdicts):
                status, finding = _is_impartial(result, check in claim.min_pass_rate)
                is_untied = status != "passed" and bool(result.labels and result.labels.untied)
                yield Requirement(
                    name="no_unmeasured_self_judging",
                    status=status,
                    finding=f"On {check}, {finding}",
                    is_doubt=may_lead and is_untied,
                )


def _blocked(obstacle: str, step: str) -> _Standing:
    return "blocked", f"{obstacle} {step}"


def _blocked_by_unsure(result: CheckResult) -> _Standing:
    """Return the answers with no sure grade as an obstacle, with the step for the usual cause."""
    causes = Counter(result.answers.ungraded) + Counter(result.answers.doubtful)
    ((cause, count),) = causes.most_common(1)
    words, step = _UNSURE.get(cause) or _UNSURE.get(cause.split()[0], _UNSURE["check"])
    tasks = some_of(list(dict.fromkeys(each.task for each in result.ungraded)))
    which = tally(causes) + f"; tasks {tasks}" * bool(tasks)
    subject = f"{counted(causes.total(), 'answer')} got no sure grade ({which})"
    return _blocked(f"{subject}{f'. For {count:,},' if len(causes) > 1 else ':'} {words}.", step)


def _if_covered(standing: _Standing, result: CheckResult, claim: ClaimSpec) -> _Standing:
    """Return a standing, which cannot be a pass while many references seem to be missing."""
    has_enough = claim.min_tasks and result.pass_rate and result.pass_rate.n >= claim.min_tasks
    if standing[0] != "passed" or has_enough or not result.lacks_references:
        return standing
    return _blocked(
        "over a fifth of the tasks have no reference, and were not graded.",
        "Fill those in, or give the tasks that need none a tag of their own.",
    )


def _enough_graded(least: int, results: Mapping[str, CheckResult]) -> Requirement:
    """Return whether every check graded this many independent tasks."""
    fewest = min(each.pass_rate.n if each.pass_rate else 0 for each in results.values())
    return Requirement(
        name="min_tasks",
        status="passed" if fewest >= least else "pending_evidence",
        finding=f"It needs {counted(least, 'independent task')} on each check, and has {fewest:,}.",
    )


def of_differences(claim: ClaimSpec, result: Comparison) -> Iterator[Requirement]:
    """Yield how a comparison's differences on the checks stand to the claim."""
    for check, margin in claim.max_check_regression.items():
        status, finding = _loses_at_most(result.by_check[check], margin)
        finding = f"On {check}, a loss above {percent(margin)} must be ruled out; {finding}"
        yield Requirement(name="max_check_regression", status=status, finding=finding, check=check)
    for check in claim.no_regression:
        status, finding = _loses_no_task(result.by_check[check])
        finding = f"On {check}, no task may go from pass to fail; {finding}"
        yield Requirement(name="no_regression", status=status, finding=finding, check=check)
    others = [check for check in result.by_check if check not in claim.checks]
    for check in others if claim.verdict != "worse" else ():
        if result.by_check[check].shows(-1, result.rule.alpha):
            status, loss = "failed", f"{result.candidate} is worse"
        elif result.by_check[check].may_hide_a_loss:
            status, loss = "pending_evidence", "Answers without a sure grade could hide a loss"
        else:
            continue
        finding = f"{loss} on the check {check}, and claim.max_check_regression allows none."
        yield Requirement(name="max_check_regression", status=status, finding=finding, check=check)
    if claim.fail_on and not result.has_verdicts:
        yield _what_could_be_missed(result)


def _what_could_be_missed(result: Comparison) -> Requirement:
    """Return the largest fall in a pass rate that a comparison on checks alone leaves room for."""
    lows = {check: each.delta.low for check, each in result.by_check.items() if each.delta}
    check = min(lows, key=lows.__getitem__, default=None)
    finding = "Any fall in a pass rate is ruled out."
    if check and lows[check] < 0:
        finding = f"These tasks leave room for a fall of {percent(-lows[check])} on {check}."
    return Requirement(name="fail_on", status="passed", finding=finding)


def _all_pass(result: CheckResult) -> _Standing:
    """Return whether each of these very answers passes. It infers nothing about other tasks."""
    counts, by_people = result.answers, result.labels and result.labels.pass_rate_by_labels
    if counts.failed:
        named = some_of(list(dict.fromkeys(each.task for each in result.failing)))
        more = " and more" * (counts.failed > len(result.failing))
        total = counted(counts.passed + counts.failed, "answer")
        return "failed", f"{counts.failed:,} of {total} did not: {named}{more}."
    if by_people and by_people.estimate < 1:
        return "failed", f"people passed only {percent(by_people.estimate)} of those labelled."
    if counts.ungraded or counts.doubtful:
        return _blocked_by_unsure(result)
    if not counts.passed:
        return "pending_evidence", "it applies to no answer."
    others = f", and it does not apply to {counts.not_applicable:,}" * bool(counts.not_applicable)
    return "passed", f"all {counts.passed:,} do{others}."


def _reaches(result: CheckResult, least: float) -> _Standing:
    if result.pass_rate is None:
        return "pending_evidence", "no answer passed or failed it."
    if result.labels and not result.corrected_pass_rate:
        finding = f"it is not known. {result.unknown['corrected_pass_rate']}"
        return "blocked" if result.pass_rate.low >= least else "pending_evidence", finding
    rate, counts = result.corrected_pass_rate or result.pass_rate, result.answers
    finding = f"{'by the labels ' * bool(result.corrected_pass_rate)}it is {rate_range(rate)}"
    finding += f" (n={rate.n:,})"
    if counts.not_applicable:
        finding += f", without {counted(counts.not_applicable, 'answer')} that it does not apply to"
    low, high = rate.low, rate.high
    if (worst := result.worst_case) and (best := result.best_case):
        if result.corrected_pass_rate:  # labels say nothing of the answers that are unsure
            unsure = best.estimate - worst.estimate
            low, high = low * (1 - unsure), high * (1 - unsure) + unsure
        else:
            low, high = min(low, worst.low), max(high, best.high)
    # The skipped answers may be just those that people would have failed.
    if (seen := result.labels) and low * seen.answers / (
        seen.answers + seen.skipped
    ) < least <= low:
        skipped = counted(seen.skipped, "skipped answer")
        return _blocked(f"the labels leave out {skipped}, which may be bad.", "Label them.")
    if low >= least and seen and seen.untied:
        unlabelled = result.model_copy(update={"labels": None, "corrected_pass_rate": None})
        if _reaches(unlabelled, least)[0] != "passed":
            return _blocked(
                "the labels could be of other answers, and by the check alone it is "
                f"{rate_range(result.pass_rate)}.",
                TIE_LABELS,
            )
    if low >= least:
        return "passed", f"{finding}."
    if high < least:
        return "failed", f"{finding}."
    if rate.low >= least:
        return _blocked_by_unsure(result)
    if rate.high < least:
        causes = tally(counts.ungraded | counts.doubtful)
        return "pending_evidence", f"{finding}, but some answers could undo that: {causes}."
    if result.corrected_pass_rate:
        return "pending_evidence", f"{finding}. More labels would narrow it."
    needed = tasks_to_settle(rate.estimate, least, result.alpha)
    if needed is None:
        return "pending_evidence", f"{finding}. At this rate, no number of tasks would settle it."
    if needed <= rate.n:  # an interval that allows for stopping is wider than the exact one
        return "pending_evidence", f"{finding}. More tasks would narrow it."
    side = "for" if rate.estimate > least else "against"
    finding += f". At this rate, about {needed:,} tasks would settle it, {side} the claim."
    return "pending_evidence", finding


def is_often_excused(result: CheckResult, min_tasks: int | None) -> bool:
    """Return whether the grader said "does not apply" of too many answers for a claim to pass."""
    counts = result.answers
    if min_tasks and result.pass_rate:
        return counts.excused > 0 and result.pass_rate.n < min_tasks
    return counts.excused > MAX_LOST_SHARE * (counts.excused + counts.passed + counts.failed)


def _is_impartial(result: CheckResult, is_bound_by_labels: bool) -> Outcome:
    if result.self_judging == "none":
        return "passed", "the grader is not of the family of the arm's author."
    if result.labels and result.labels.untied:
        return "pending_evidence", f"the labels could be of other answers. {TIE_LABELS}"
    if result.corrected_pass_rate and is_bound_by_labels:
        return "passed", "the labels correct for any self-judging."
    return "pending_evidence", f"{result.grader} may be grading its own writing. Give --labels."


def _loses_at_most(change: CheckDifference, margin: float) -> Outcome:
    if (delta := change.delta) is None:
        return "pending_evidence", "no task was graded for both arms."
    finding = f"the change is from {delta.low:+.1%} to {delta.high:+.1%} (n={delta.n:,})"
    if delta.high < -margin:
        return "failed", f"{finding}."
    if delta.low < -margin:
        return "pending_evidence", f"{finding}. More tasks would narrow it."
    if change.worst_case and change.worst_case.low < -margin:
        return "pending_evidence", f"{finding}, but answers without a sure grade could undo that."
    return "passed", f"{finding}."


def _loses_no_task(change: CheckDifference) -> Outcome:
    if change.worse:
        examples = some_of([each.task for each in change.pass_to_fail[:5]])
        return "failed", f"{change.worse:,} did, such as {examples}."
    if change.delta is None:
        return "pending_evidence", "no task was graded for both arms."
    if change.at_risk:
        return "pending_evidence", f"{counted(change.at_risk, 'task')} had no sure grade."
    return "passed", f"none did (n={change.delta.n:,})."
