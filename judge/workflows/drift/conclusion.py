"""Decides whether what was measured on a judge or a grader is drift, and says so in words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from judge.analysis.wording import counted, p_value, percent, signed
from judge.results.doubts import INPUT
from judge.results.drift import Drift, Moved, Shift, VerdictChange
from judge.workflows.drift.measures import Aligned
from judge.workflows.drift.permutation import alpha_for_check

_MOST_MOVED = 1000
_ROUNDING_SHIFT = 0.01
"""Token probabilities repeat almost exactly, so even another processor's rounding is significant.
Their mean must move by this much to count as drift."""
MEASURES = {
    "disagreement": "Disagreement (how often two verdicts on a pair differ)",
    "score_level": "Mean score",
    "slot_preference": "Share won by the first slot",
    "consistency": "Same outcome in both orders",
    "length_preference": "Share won by the longer answer",
    "ties": "Ties",
    "pass_rate": "Pass rate",
    "not_applicable": "Answers that it says the check does not apply to",
    "failures": "Failed calls",
    "accuracy": "Agreement with the labels",
    "delta": "The candidate's delta",
    "win_rate": "The candidate's win rate",
}


def level(name: str, value: float) -> str:
    """Return a measure's value as text: in points, or else as a percentage."""
    return f"{value:.2f}" if name in ("score_level", "delta") else percent(value)


@dataclass(frozen=True)
class Findings:
    """What two sets of verdicts or grades show, before any threshold is applied."""

    name: str
    aligned: Aligned
    shifts: dict[str, Shift]
    moved: list[Moved]
    from_logprobs: Collection[str]
    """The measures that are means of token probabilities."""
    served: tuple[Sequence[str], Sequence[str]]
    """The models that answered at each time. A time at which no call succeeded has none."""
    setup_changes: Sequence[str]
    notes: Sequence[str]
    verdicts: list[VerdictChange] = field(default_factory=list)
    graded_check: str | None = None


def conclude_on(found: Findings, study_alpha: float, number: int | None) -> Drift:
    """Return the result, which is drift where some measure's corrected p is small enough.

    `number` is the drift check's place in a history, whose checks share the study's alpha.
    """
    alpha = alpha_for_check(number, study_alpha) if number else study_alpha
    aligned, shifts = found.aligned, found.shifts
    alarms = [
        name
        for name, shift in shifts.items()
        if (shift.change.p_holm or 1) < alpha
        and not (name in found.from_logprobs and abs(shift.new - shift.old) < _ROUNDING_SHIFT)
    ]
    (was, now), changes = found.served, list(found.setup_changes)
    if was and now and was != now:
        served = f"The model that answered changed from {', '.join(was)} to {', '.join(now)}."
        changes.insert(0, served)
    result = Drift(
        name=found.name,
        graded_check=found.graded_check,
        drifted=True if alarms else False if aligned.can_clear(shifts, alpha) else None,
        alpha=alpha,
        check=number,
        compared=len(aligned.prompts),
        changed=len(found.moved),
        accuracy_change=shifts["accuracy"].change if "accuracy" in shifts else None,
        shifts=shifts,
        detectable_reversal=None if alarms else aligned.detectable_reversal(alpha / len(shifts)),
        setup_changes=changes,
        verdicts=found.verdicts,
        moved=found.moved[:_MOST_MOVED],
        doubts=INPUT.notes(found.notes),
    )
    in_words = {
        "summary": _summary(result),
        "reasons": _reasons(result, alarms),
        "unknown": _reasons_for_nulls(result),
    }
    return result.model_copy(update=in_words)


def _summary(result: Drift) -> str:
    """Return one sentence that says whether the judge has drifted."""
    name = result.graded_check
    who, noun = (f"grader of {name}", "grade") if name else ("judge", "verdict")
    tally = f"{result.changed:,} of {counted(result.compared, noun)} changed"
    has_repeats = "disagreement" in result.shifts
    quiet = "which noise can explain" if has_repeats else "and accuracy did not clearly move"
    return {
        True: f"The {who} has drifted: {tally}.",
        False: f"No drift was found: {tally}, {quiet}.",
        None: f"Drift is unknown: {tally}, and that cannot be told from noise.",
    }[result.drifted]


def _reasons(result: Drift, alarms: list[str]) -> list[str]:
    """Return the sentences behind the summary. `alarms` names the measures that clearly shifted."""
    found = []
    for name in alarms:
        shift = result.shifts[name]
        found.append(
            f"{MEASURES[name]}: from {level(name, shift.old)} to {level(name, shift.new)} "
            f"(corrected p {p_value(shift.change.p_holm)})."
        )
    if result.drifted is None:
        found.append(_why_undecided(result))
    if not alarms:
        found.append(_could_have_missed(result))
    changes = [
        f"The verdict on {each.candidate} against {each.baseline} would change from "
        f"{each.study_verdict} to {each.study_verdict_now}."
        for each in result.verdicts
        if each.study_verdict != each.study_verdict_now
    ] or (["The study's verdict would not change."] if result.verdicts else [])
    return [*found, *result.setup_changes, *changes]


def _reasons_for_nulls(result: Drift) -> dict[str, str]:
    """Return why each figure that is null could not be measured."""
    unknown = {}
    if result.drifted is None:
        unknown["drifted"] = _why_undecided(result)
    if result.accuracy_change is None:
        unknown["accuracy_change"] = "It needs human labels: --labels FILE."
    if result.detectable_reversal is None:
        unknown["detectable_reversal"] = (
            "Drift was found." if result.drifted else "There are too few repeats, or decided pairs."
        )
    return unknown


def _why_undecided(result: Drift) -> str:
    if "disagreement" in result.shifts or result.accuracy_change:
        return (
            "No habit of the judge shifted, but too few tasks have repeats or labels for a "
            "change to show."
        )
    return (
        "No habit of the judge shifted, but there are neither repeats, to show how much it "
        "disagrees with itself, nor --labels, to show its accuracy."
    )


def _could_have_missed(result: Drift) -> str:
    if result.detectable_reversal is not None:
        return (
            f"If the judge had reversed its verdicts on {result.detectable_reversal:.0%} of the "
            "tasks, this check would catch it four times in five. It could miss a smaller change."
        )
    missed = "This check could have missed a change of verdicts on any number of tasks"
    if change := result.accuracy_change:
        return f"{missed} that moves accuracy by {signed(change.low)} to {signed(change.high)}."
    return f"{missed}."
