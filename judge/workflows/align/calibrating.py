"""Chooses and fits the changes that need no call: ties, slot, length, criteria and panel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls

from judge.analysis.observations.table import Mask
from judge.results.alignment import Trial
from judge.stats.intervals import Floats
from judge.stats.position import Codes
from judge.study.fitted import Calibration, Weights
from judge.workflows.align.gain import Gain, gain_of

TIES, SLOT, LENGTH, CRITERIA, PANEL = CHANGES = (
    "ties",
    "slot",
    "length",
    "criterion weights",
    "panel weights",
)
FOLDS = 5
_RIDGE = 0.5
"""The penalty on each squared weight, where one unit's squared error counts as 1."""
_TIE_QUANTILES = np.linspace(0.025, 0.8, 32)
_DIGITS = 4


@dataclass(frozen=True)
class LabelledCalls:
    """The replies to labelled prompts, as arrays with a row for each prompt.

    Every figure runs from -1, in favour of the second answer, to 1, in favour of the first.
    """

    labels: Floats
    units: Codes
    replies: Floats
    """By prompt, judge and part. The parts are the verdict, the score gap and each criterion's."""
    has_scores: bool = False
    criteria: tuple[str, ...] = ()
    length: Floats | None = None
    order_known: bool = True

    def __getitem__(self, rows: Mask) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            units=self.units[rows],
            replies=self.replies[rows],
            length=None if self.length is None else self.length[rows],
        )

    def verdicts(self, calibration: Calibration | None = None) -> Floats:
        """Return the verdicts under a calibration. With none, each judge has an equal vote."""
        if calibration is None:
            return _decide(self.replies[:, :, 0].mean(axis=1), 0)
        weights = [
            [each.verdict, each.score, *(each.criteria.get(name, 0) for name in self.criteria)]
            for each in calibration.weights
        ]
        lean = np.einsum("pjk,jk->p", self.replies, weights) + calibration.slot
        lean += 0 if self.length is None else calibration.length * self.length
        return _decide(lean, calibration.tie_within)

    def obstacles(self) -> dict[str, str]:
        """Return, for each change that these calls do not allow, the reason."""
        reasons = {
            SLOT: (not self.order_known, "The order in which the answers were shown is not known."),
            LENGTH: (self.length is None, "The answers' lengths are not all known."),
            CRITERIA: (len(self.criteria) < 2, "It needs scores on two or more criteria."),
            PANEL: (self.replies.shape[1] < 2, "There is one judge."),
        }
        if len(np.unique(self.units)) < FOLDS:
            return dict.fromkeys(CHANGES, f"It needs {2 * FOLDS} or more labelled tasks or groups.")
        return {change: why for change, (applies, why) in reasons.items() if applies}


@dataclass(frozen=True)
class Choice:
    """The calibration that did best on the fitting tasks."""

    calibration: Calibration | None
    """None where no change was worth keeping."""
    verdicts: Floats
    """Each prompt's verdict, from a fit that did not see its unit."""
    trials: list[Trial]


def choose_calibration(calls: LabelledCalls) -> Choice:
    """Add the best change, one at a time, while its cross-validated gain exceeds its error."""
    obstacles, kept, verdicts = calls.obstacles(), frozenset[str](), calls.verdicts()
    gains: dict[str, Gain] = {}
    fold = np.unique(calls.units, return_inverse=True)[1] % FOLDS
    folds = [(fold == k, calls[fold != k], calls[fold == k]) for k in range(FOLDS)]

    def cross_validated(changes: frozenset[str]) -> Floats:
        found = np.empty(len(fold))
        for rows, fitting, scored in folds:
            found[rows] = scored.verdicts(fit(fitting, changes))
        return found

    while left := [change for change in CHANGES if change not in {*kept, *obstacles}]:
        tried = {change: cross_validated(kept | {change}) for change in left}
        gains |= {c: gain_of(verdicts, tried[c], calls.labels, calls.units, 0.05) for c in left}
        promising = [c for c in left if gains[c].is_promising and fit(calls, kept | {c})]
        if not promising:
            break
        best = max(promising, key=lambda change: gains[change].least)
        kept, verdicts = kept | {best}, tried[best]
    trials = [
        trial_of(change, gains[change], change in kept)
        if change in gains
        else Trial(change=change, why_not_tried=obstacles[change])
        for change in CHANGES
    ]
    return Choice(fit(calls, kept) if kept else None, verdicts, trials)


def trial_of(change: str, gain: Gain, kept: bool) -> Trial:
    """Return the record of a change that was tried."""
    return Trial(change=change, kept=kept, gain=gain.plain.estimate, tasks=gain.plain.n)


def fit(calls: LabelledCalls, changes: frozenset[str]) -> Calibration | None:
    """Fit these changes by ridge regression on the labels, in which each unit counts once.

    No reply gets a negative weight, since a judge that is worth using is not one to be inverted.
    Returns None where no reply gets any weight.
    """
    prompts, judges, parts = calls.replies.shape
    used = [0, *range(2, parts)] if CRITERIA in changes else [0, 1][: 1 + calls.has_scores]
    replies = calls.replies[:, :, used]
    columns = (replies if PANEL in changes else replies.mean(axis=1)).reshape(prompts, -1)
    slot = np.full(prompts, float(SLOT in changes))
    length = calls.length if LENGTH in changes and calls.length is not None else np.zeros(prompts)
    # A column beside its negative lets a non-negative solver give its term either sign.
    design = np.column_stack([columns, slot, -slot, length, -length])
    _, unit, sizes = np.unique(calls.units, return_inverse=True, return_counts=True)
    weight = 1 / sizes[unit]
    gram = design.T @ (design * weight[:, None]) + _RIDGE * np.eye(design.shape[1])
    root = np.linalg.cholesky(gram)
    solved = nnls(root.T, np.linalg.solve(root, design.T @ (weight * calls.labels)))[0]
    if (total := solved[:-4].sum()) < 1e-6:
        return None
    solved /= total
    table = np.zeros((judges, parts))
    table[:, used] = solved[:-4].reshape(-1, len(used)) / (1 if PANEL in changes else judges)
    lean = design @ solved
    return Calibration(
        weights=tuple(
            Weights(
                verdict=verdict,
                score=score,
                criteria=dict(zip(calls.criteria, rest, strict=True)) if any(rest) else {},
            )
            for verdict, score, *rest in table.round(_DIGITS).tolist()
        ),
        slot=round(solved[-4] - solved[-3], _DIGITS),
        length=round(solved[-2] - solved[-1], _DIGITS),
        tie_within=_best_tie_band(lean, calls.labels, weight) if TIES in changes else 0.0,
    )


def _best_tie_band(lean: Floats, labels: Floats, weight: Floats) -> float:
    """Return the narrowest of the bands around 0 whose ties agree best with the labels."""
    sizes = np.sort(np.abs(lean))
    # Just above a size that occurs, so that rounding the weights moves no verdict across the edge.
    bands = np.append(0, sizes[(_TIE_QUANTILES * len(sizes)).astype(int)] + 10 ** (1 - _DIGITS))
    agreement = (_decide(lean, bands[:, None]) == labels) @ weight
    return round(float(bands[np.argmax(agreement.round(9))]), _DIGITS)


def _decide(lean: Floats, tie_within: float | Floats) -> Floats:
    return np.asarray(np.sign(lean) * (np.abs(lean).round(9) > tie_within))
