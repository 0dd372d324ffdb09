"""Lines two sets of calls up prompt by prompt, and measures what differs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge.analysis.observations.pairs import facing, settled
from judge.analysis.observations.table import correct_together
from judge.readers.verdicts.table import VerdictTable
from judge.results.drift import Shift
from judge.results.figures import as_estimate
from judge.stats.intervals import Floats, mean_interval
from judge.stats.position import Codes
from judge.workflows.drift import permutation as drift

PAIR = ["task", "arm", "opponent", "sample"]
PROMPT = [*PAIR, "is_first"]
FAILED = 2.0
"""An outcome of its own, beside 1, 0 and -1 for the arm's win, tie and loss. For a single
answer, those stand for a pass, "does not apply" and a fail."""
_ENOUGH_UNITS = 30


@dataclass(frozen=True)
class Aligned:
    """Two times' verdicts as arrays, with a row for each prompt and a column for each repeat."""

    prompts: pd.DataFrame
    layout: drift.Layout
    columns: dict[str, Floats]

    @property
    def outcomes(self) -> Floats:
        return self.columns["outcome"]

    @property
    def is_new(self) -> Floats:
        return self.layout.is_new(self.outcomes.shape[1])

    def reversed_outcomes(self) -> Floats:
        stays = (self.outcomes == FAILED) | (self.is_new == 0)
        return np.where(stays, self.outcomes, -self.outcomes)

    def in_words(self, row: int, words: Mapping[float, str]) -> tuple[list[str], list[str]]:
        """Return a row's old outcomes and its new ones, each as its word."""
        said = [words[each] for each in self.outcomes[row] if each in words]
        old = self.layout.old[self.layout.units[row]]
        return said[:old], said[old:]


def align(both: VerdictTable, old_judge: str) -> Aligned:
    """Line up the calls of an old and a new judge on the same prompts."""
    calls = settled(each_alone := facing(both.calls)).assign(call_win=each_alone["win"])
    calls["is_new"] = both.calls["judge"] != old_judge
    calls["unit"] = np.unique(calls["unit"], return_inverse=True)[1]
    calls["turn"] = calls.groupby([*PROMPT, "is_new"])["repeat"].rank(method="first").astype(int)
    # The two orders of a pair are dealt together, so they must have as many repeats.
    own = calls.groupby([*PROMPT, "is_new"])["turn"].transform("max").clip(upper=drift.MOST_REPEATS)
    calls["turns"] = own.groupby([calls[name] for name in (*PAIR, "is_new")]).transform("min")
    calls = calls[calls["turn"] <= calls["turns"]]
    by_prompt = calls.groupby(PROMPT)
    prompts = by_prompt[["unit", "order_known", "chars", "opponent_chars"]].first().reset_index()
    old, new = calls.groupby([*PROMPT, "is_new"])["turns"].max().unstack().to_numpy().T
    # Only repeats that a prompt has can be dealt, so a unit is split where its counts differ.
    kinds, strata = np.unique([prompts["unit"], old, new], axis=1, return_inverse=True)
    calls["outcome"] = np.sign(calls["win"] - 0.5).fillna(FAILED)
    calls["level"] = (calls["score"] + calls["opponent_score"]) / 2
    columns, row = {}, by_prompt.ngroup()
    column = calls["turn"] - 1 + calls["is_new"] * old[row]
    # With token probabilities `win` is the pair's share, and `call_win` that of the call alone.
    alone = ["call_win"] if calls["from_logprobs"].any() else []
    for name in ("outcome", "win", "delta", "level", *alone):
        columns[name] = np.full((len(prompts), (old + new).max()), np.nan)
        columns[name][row, column] = calls[name]
    return Aligned(prompts, drift.Layout(strata.ravel(), kinds[1], kinds[2]), columns)


def measure(aligned: Aligned, both: VerdictTable) -> dict[str, Shift]:
    """Return the shift in every measure that the data allow, with p-values corrected together."""
    span = both.scale[1] - both.scale[0] if both.scale else 1.0
    spans = {"score_level": span, "delta": 2 * span}
    return shifts_in(aligned, _measures(aligned, both), spans, both.decision.alpha)


def shifts_in(
    aligned: Aligned, measures: Mapping[str, Floats], spans: Mapping[str, float], alpha: float
) -> dict[str, Shift]:
    """Return the shift in disagreement, and in each measure that has values at both times.

    `spans` gives the width of the scale of each measure that is no share.
    """
    shifts = {"disagreement": _disagreement(aligned, alpha)}
    for name, values in measures.items():
        old, new = (_row_means(values, side) for side in (1 - aligned.is_new, aligned.is_new))
        p = drift.permutation_p(drift.shift_tables(values, aligned.layout), two_sided=True)
        shifts[name] = _shift(old, new, aligned, spans.get(name, 1.0), p, alpha)
    found = {name: shift for name, shift in shifts.items() if shift}
    changes = correct_together({name: shift.change for name, shift in found.items()})
    return {name: Shift(old=s.old, new=s.new, change=changes[name]) for name, s in found.items()}


def changed_rows(aligned: Aligned) -> Codes:
    """Return the rows whose usual outcome changed, the clearest change first."""
    is_new = aligned.is_new.astype(bool)
    kinds = aligned.outcomes[:, :, None] == np.array([1, 0, -1, FAILED])
    old, new = ((kinds & side[:, :, None]).sum(axis=1) for side in (~is_new, is_new))
    usual = [counts == counts.max(axis=1, keepdims=True) for counts in (old, new)]
    rows = np.flatnonzero(~(usual[0] & usual[1]).any(axis=1))
    return rows[np.argsort((old * new).sum(axis=1)[rows], kind="stable")]


def can_clear(aligned: Aligned, shifts: dict[str, Shift], alpha: float) -> bool:
    """Whether repeats or labels are on enough tasks for a quiet result to mean anything."""
    enough = min(_ENOUGH_UNITS, aligned.prompts["unit"].nunique() / 2)
    counts = (shifts[name].change.n for name in ("disagreement", "accuracy") if name in shifts)
    return any(
        n >= enough and drift.smallest_p(aligned.layout, n) * len(shifts) < alpha for n in counts
    )


def _measures(aligned: Aligned, both: VerdictTable) -> dict[str, Floats]:
    prompts, win, outcomes = aligned.prompts, aligned.columns["win"], aligned.outcomes
    decided = np.where(outcomes == FAILED, np.nan, outcomes)

    def toward(side: pd.Series, win: Floats) -> Floats:
        """Return the share won by the arm where `side` is 1, and by its opponent where it is -1."""
        return np.asarray(0.5 + (win - 0.5) * side.replace(0, np.nan).to_numpy(float)[:, None])

    slot = (2 * prompts["is_first"].astype(int) - 1) * prompts["order_known"].astype(int)
    measures = {
        "score_level": aligned.columns["level"],
        "slot_preference": toward(slot, aligned.columns.get("call_win", win)),
        "consistency": _consistency(prompts, decided),
        "length_preference": toward(np.sign(prompts["chars"] - prompts["opponent_chars"]), win),
        "ties": 1 - np.abs(decided),
        "failures": np.where(np.isnan(outcomes), np.nan, outcomes == FAILED),
    }
    if "call_win" in aligned.columns:  # both orders then have their pair's outcome
        del measures["consistency"]
    if both.labels is not None:
        labels = facing(both.labels)[["task", "arm", "opponent", "sample", "win"]]
        label = np.sign(prompts.merge(labels, how="left")["win"].to_numpy() - 0.5)
        measures["accuracy"] = 1 - np.abs(np.sign(decided - label[:, None]))
    if len(both.arms) == 2:  # with more, a shift toward one arm is a shift away from another
        side = 1 if both.arms[1] > both.arms[0] else -1
        is_scored = (np.isnan(aligned.columns["delta"]) == np.isnan(win)).all()
        if is_scored and both.decision.metric == "delta":
            measures["delta"] = side * aligned.columns["delta"]
        else:
            measures["win_rate"] = 0.5 + side * (win - 0.5)
    return measures


def _consistency(prompts: pd.DataFrame, decided: Floats) -> Floats:
    """Return whether each pair's two orders agree, on the pair's first row; NaN elsewhere."""
    swapped = prompts.duplicated(PAIR, keep="last") & prompts["order_known"]
    same = 1 - np.abs(np.sign(decided - np.roll(decided, -1, axis=0)))
    return np.where(swapped.to_numpy(bool)[:, None], same, np.nan)


def _disagreement(aligned: Aligned, alpha: float) -> Shift | None:
    """Return how often verdicts on a prompt differ within a time (`old`) and across (`new`)."""
    is_new, rows = aligned.is_new, len(aligned.prompts)
    differ = drift.mismatches(aligned.outcomes).reshape(rows, -1)
    across = is_new[:, :, None] != is_new[:, None, :]
    within = ~across & ~np.eye(is_new.shape[1], dtype=bool)
    old, new = (_row_means(differ, chosen.reshape(rows, -1)) for chosen in (within, across))
    tables = drift.disagreement_tables(aligned.outcomes, aligned.layout)
    return _shift(old, new, aligned, 1, drift.permutation_p(tables, two_sided=False), alpha)


def _row_means(values: Floats, chosen: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        counts = (chosen * ~np.isnan(values)).sum(axis=1)
        return np.asarray(np.nansum(values * chosen, axis=1) / counts)


def _shift(
    old: Floats, new: Floats, aligned: Aligned, span: float, p: float, alpha: float
) -> Shift | None:
    known = ~np.isnan(old + new)
    if not known.any():
        return None
    units = aligned.prompts["unit"].to_numpy()[known]
    changes, counts = np.bincount(units, (new - old)[known]), np.bincount(units).astype(float)
    changes, counts = changes[counts > 0], counts[counts > 0]
    change = as_estimate(mean_interval(changes / counts, (-span, span), alpha, counts), p)
    return Shift(old=old[known].mean(), new=new[known].mean(), change=change)
