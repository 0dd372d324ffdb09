"""Lines two times' verdicts or grades up prompt by prompt, and measures what differs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from judge.analysis.observations.table import correct_together
from judge.results.drift import Shift
from judge.results.figures import as_estimate
from judge.stats.intervals import Floats, mean_interval
from judge.stats.position import Codes
from judge.workflows.drift import permutation

FAILED = 2.0
"""An outcome of its own, beside 1, 0 and -1 for the arm's win, tie and loss. For a single
answer, those stand for a pass, "does not apply" and a fail."""
_ENOUGH_UNITS = 30


@dataclass(frozen=True)
class Aligned:
    """Two times' outcomes as arrays, with a row for each prompt and a column for each repeat."""

    prompts: pd.DataFrame
    """Each prompt's `unit`, numbered from 0, and whatever else its measures need."""
    layout: permutation.Layout
    columns: dict[str, Floats]

    @classmethod
    def of(cls, prompts: pd.DataFrame, calls: pd.DataFrame, names: Iterable[str]) -> Self:
        """Line up these columns of the calls, each of which has its prompt's `row` and `is_new`.

        Every prompt needs a call at both times, and the calls are in the order of their repeats.
        """
        by_time = calls.groupby(["row", "is_new"])
        old, new = by_time.size().unstack().to_numpy().T
        # A permutation swaps the same repeats in all of a unit's prompts, so a unit whose prompts
        # have different numbers of repeats is split.
        kinds, strata = np.unique([prompts["unit"], old, new], axis=1, return_inverse=True)
        column, columns = by_time.cumcount() + calls["is_new"] * old[calls["row"]], {}
        for name in names:
            columns[name] = np.full((len(prompts), (old + new).max()), np.nan)
            columns[name][calls["row"], column] = calls[name]
        return cls(prompts, permutation.Layout(strata.ravel(), kinds[1], kinds[2]), columns)

    @property
    def outcomes(self) -> Floats:
        return self.columns["outcome"]

    @property
    def is_new(self) -> Floats:
        return self.layout.is_new(self.outcomes.shape[1])

    @property
    def decided(self) -> Floats:
        """The outcomes, with NaN for a failed call."""
        return np.where(self.outcomes == FAILED, np.nan, self.outcomes)

    @property
    def failures(self) -> Floats:
        """1 for a failed call, and 0 for any other."""
        return np.where(np.isnan(self.outcomes), np.nan, self.outcomes == FAILED)

    def in_words(self, row: int, words: Mapping[float, str]) -> tuple[list[str], list[str]]:
        """Return a row's old outcomes and its new ones, each as its word."""
        said = [words[each] for each in self.outcomes[row] if each in words]
        old = self.layout.old[self.layout.units[row]]
        return said[:old], said[old:]

    def shifts(
        self, measures: Mapping[str, Floats], spans: Mapping[str, float], alpha: float
    ) -> dict[str, Shift]:
        """Return the shift in disagreement, and in each measure that has values at both times.

        `spans` gives the width of the scale of each measure that is no share.
        """
        shifts = {"disagreement": self._disagreement(alpha)}
        for name, values in measures.items():
            old, new = (_row_means(values, side) for side in (1 - self.is_new, self.is_new))
            p = permutation.permutation_p(
                permutation.shift_tables(values, self.layout), two_sided=True
            )
            shifts[name] = self._shift(old, new, spans.get(name, 1.0), p, alpha)
        found = {name: shift for name, shift in shifts.items() if shift}
        changes = correct_together({name: shift.change for name, shift in found.items()})
        return {
            name: Shift(old=s.old, new=s.new, change=changes[name]) for name, s in found.items()
        }

    def changed_rows(self) -> Codes:
        """Return the rows whose usual outcome changed, the clearest change first."""
        is_new = self.is_new.astype(bool)
        kinds = self.outcomes[:, :, None] == np.array([1, 0, -1, FAILED])
        old, new = ((kinds & side[:, :, None]).sum(axis=1) for side in (~is_new, is_new))
        usual = [counts == counts.max(axis=1, keepdims=True) for counts in (old, new)]
        rows = np.flatnonzero(~(usual[0] & usual[1]).any(axis=1))
        return rows[np.argsort((old * new).sum(axis=1)[rows], kind="stable")]

    def can_clear(self, shifts: dict[str, Shift], alpha: float) -> bool:
        """Say whether enough tasks have repeats or labels for "no drift" to mean anything."""
        enough = min(_ENOUGH_UNITS, self.prompts["unit"].nunique() / 2)
        counts = (shifts[name].change.n for name in ("disagreement", "accuracy") if name in shifts)
        return any(
            n >= enough and permutation.smallest_p(self.layout, n) * len(shifts) < alpha
            for n in counts
        )

    def detectable_reversal(self, alpha: float) -> float | None:
        """Return the share of units whose reversal would be caught four times in five."""
        stays = (self.outcomes == FAILED) | (self.is_new == 0)
        as_seen, if_reversed = (
            permutation.disagreement_tables(outcomes, self.layout)
            for outcomes in (self.outcomes, np.where(stays, self.outcomes, -self.outcomes))
        )
        return permutation.detectable_reversal(as_seen, if_reversed, alpha)

    def _disagreement(self, alpha: float) -> Shift | None:
        """Return how often outcomes on a prompt differ within a time (`old`) and across (`new`)."""
        is_new, rows = self.is_new, len(self.prompts)
        differ = permutation.mismatches(self.outcomes).reshape(rows, -1)
        across = is_new[:, :, None] != is_new[:, None, :]
        within = ~across & ~np.eye(is_new.shape[1], dtype=bool)
        old, new = (_row_means(differ, chosen.reshape(rows, -1)) for chosen in (within, across))
        tables = permutation.disagreement_tables(self.outcomes, self.layout)
        return self._shift(old, new, 1, permutation.permutation_p(tables, two_sided=False), alpha)

    def _shift(self, old: Floats, new: Floats, span: float, p: float, alpha: float) -> Shift | None:
        known = ~np.isnan(old + new)
        if not known.any():
            return None
        units = self.prompts["unit"].to_numpy()[known]
        changes, counts = np.bincount(units, (new - old)[known]), np.bincount(units).astype(float)
        changes, counts = changes[counts > 0], counts[counts > 0]
        change = as_estimate(mean_interval(changes / counts, (-span, span), alpha, counts), p)
        return Shift(old=old[known].mean(), new=new[known].mean(), change=change)


def _row_means(values: Floats, chosen: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        counts = (chosen * ~np.isnan(values)).sum(axis=1)
        return np.asarray(np.nansum(values * chosen, axis=1) / counts)
