"""Decides whether what was measured on a judge or a grader is drift."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from judge.drift import explain
from judge.drift.measures import Aligned, can_clear
from judge.drift.permutation import detectable_reversal, disagreement_tables
from judge.report.doubts import (
    INPUT,
)
from judge.report.drift import Drift, Moved, Shift, VerdictChange

_MOST_MOVED = 1000
_ROUNDING_SHIFT = 0.01
"""Token probabilities repeat almost exactly, so even another processor's rounding is significant.
Their mean must move by this much to count as drift."""


@dataclass(frozen=True)
class Findings:
    """What two sets of verdicts or grades show, before any threshold is applied."""

    name: str
    aligned: Aligned
    shifts: dict[str, Shift]
    moved: list[Moved]
    from_logprobs: Collection[str]
    """The measures that are means of token probabilities."""
    setup_changes: list[str]
    notes: list[str]
    verdicts: list[VerdictChange] = field(default_factory=list)
    graded_check: str | None = None


def conclude_on(found: Findings, alpha: float, check: int | None) -> Drift:
    """Return the result, which is drift where some measure's corrected p is below `alpha`."""
    aligned, shifts = found.aligned, found.shifts
    alarms = [
        name
        for name, shift in shifts.items()
        if (shift.change.p_holm or 1) < alpha
        and not (name in found.from_logprobs and abs(shift.new - shift.old) < _ROUNDING_SHIFT)
    ]
    tables = (
        disagreement_tables(outcomes, aligned.layout)
        for outcomes in (aligned.outcomes, aligned.reversed_outcomes())
    )
    figures = explain.DriftFigures(
        graded_check=found.graded_check,
        drifted=True if alarms else False if can_clear(aligned, shifts, alpha) else None,
        compared=len(aligned.prompts),
        changed=len(found.moved),
        accuracy_change=shifts["accuracy"].change if "accuracy" in shifts else None,
        shifts=shifts,
        detectable_reversal=None
        if alarms
        else detectable_reversal(next(tables), next(tables), alpha / len(shifts)),
        setup_changes=found.setup_changes,
        verdicts=found.verdicts,
    )
    return Drift(
        **vars(figures),
        name=found.name,
        summary=explain.summary(figures),
        reasons=explain.reasons(figures, alarms),
        unknown=explain.reasons_for_nulls(figures),
        alpha=alpha,
        check=check,
        moved=found.moved[:_MOST_MOVED],
        doubts=INPUT.notes(found.notes),
    )


def served_changes(was: Sequence[str], now: Sequence[str]) -> list[str]:
    """Return a sentence if other models answered. An empty side gave no reply to tell by."""
    if was == now or not (was and now):
        return []
    return [f"The model that answered changed from {', '.join(was)} to {', '.join(now)}."]
