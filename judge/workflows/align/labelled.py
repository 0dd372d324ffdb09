"""Joins a judge's calls to human labels, and splits the tasks into two parts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from judge.analysis.observations.pairs import facing, settled
from judge.analysis.observations.table import Mask
from judge.assessors.judges.fitted import length_lead
from judge.readers.verdicts.table import VerdictTable
from judge.records.units import unit_of
from judge.results.alignment import Disagreement
from judge.stats.intervals import Bounds, Floats
from judge.stats.position import Codes
from judge.workflows.align.calibrating import LabelledCalls
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest

PAIR = ["task", "first", "second"]
_PROMPT = [*PAIR, "repeat"]


@dataclass(frozen=True)
class Labelled:
    """The labelled prompts that every judge answered."""

    judges: list[str]
    prompts: pd.DataFrame
    """The task, arms, repeat, sample and reasons of each row of `calls`."""
    calls: LabelledCalls
    """Its units are numbered from 0, in a seeded order."""
    notes: list[str]

    @property
    def is_fitting(self) -> Mask:
        """Whether each prompt is in the part on which changes are fitted. The rest is held out."""
        return fitting_part(self.calls)

    @property
    def pairs(self) -> int:
        """The number of labelled pairs, whatever their orders and repeats."""
        return len({(task, *sorted(arms)) for task, *arms in self.prompts[PAIR].to_numpy()})

    def tasks(self, rows: Mask) -> list[str]:
        """Return the tasks of these prompts."""
        return sorted(set(self.prompts.loc[rows, "task"]))


def fitting_part(calls: LabelledCalls) -> Mask:
    """Return which prompts belong to the first half of the units."""
    return np.asarray(calls.units < (calls.units.max() + 1) // 2)


def join_labels(verdicts: VerdictTable, judges: list[str], seed: int) -> Labelled:
    """Return the labelled prompts of these judges. Raises InputError if there is none."""
    calls, notes = _with_labels(verdicts), []
    is_shown = calls["sample"] == calls.groupby(PAIR)["sample"].transform("min")
    if not is_shown.all():
        notes.append("Where several samples of a task have labels, only the first is used.")
    calls = calls[is_shown].drop_duplicates([*_PROMPT, "judge"])
    answered = calls.groupby(_PROMPT)["share"].transform("count") == len(judges)
    if not answered.any():
        advice = " Choose one with --judge." if len(judges) > 1 else ""
        raise InputError(f"No labelled pair has a verdict from {' and '.join(judges)}.{advice}")
    if lost := len(calls[~answered].drop_duplicates(_PROMPT)):
        notes.append(f"Labelled prompts on which a judge gave no verdict are left out: {lost:,}.")
    calls = calls[answered].assign(place=calls["judge"].map(judges.index))
    calls = calls.sort_values([*_PROMPT, "place"])
    prompts = calls[calls["place"] == 0].reset_index(drop=True)
    gaps = [set(each or ()) for each in calls["criteria_gaps"]]
    criteria = tuple(sorted(set.intersection(*gaps))) if verdicts.scale else ()
    replies = reply_parts(calls, criteria, verdicts.scale).reshape(len(prompts), len(judges), -1)
    has_scores = not np.isnan(replies[:, :, 1]).any()
    if not has_scores and not np.isnan(replies[:, :, 1]).all():
        notes.append("Some labelled calls have no scores, so no call's scores are used.")
    length = length_lead(prompts["chars_first"].to_numpy(), prompts["chars_second"].to_numpy())
    arrays = LabelledCalls(
        labels=prompts["label"].to_numpy(float),
        units=_shuffled_units(prompts, seed),
        replies=np.nan_to_num(replies),
        has_scores=has_scores,
        criteria=criteria,
        length=None if np.isnan(length).any() else length,
        order_known=bool(calls["order_known"].all()),
    )
    if not arrays.units.any():
        raise InputError(
            "Only one task, or one group of tasks, has a label. Some must choose the changes and "
            "others measure them, so label more: 100 or more is a good start."
        )
    reasons = calls["reasoning"].to_numpy(object).reshape(len(prompts), -1).tolist()
    return Labelled(judges, prompts[[*_PROMPT, "sample"]].assign(reasons=reasons), arrays, notes)


def _with_labels(verdicts: VerdictTable) -> pd.DataFrame:
    """Return the calls on labelled pairs, with each label from the first-shown answer's side."""
    assert verdicts.labels is not None
    labels = verdicts.labels.astype(dict.fromkeys(PAIR, str))
    labels = labels[[*PAIR, "sample"]].assign(label=2 * labels["share"] - 1)
    swapped = labels.assign(first=labels["second"], second=labels["first"], label=-labels["label"])
    calls = _settled(verdicts.calls).astype(dict.fromkeys([*PAIR, "judge"], str))
    # A group that only some of a task's rows name is still that task's.
    calls["group"] = calls.groupby("unit")["group"].transform("first")
    return calls.merge(pd.concat([labels, swapped]), on=[*PAIR, "sample"])


def _settled(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the calls, with shares from token probabilities averaged over their pair's orders."""
    if not calls["from_logprobs"].any():
        return calls
    faced = settled(facing(calls))
    return calls.assign(share=faced["win"].where(faced["is_first"], 1 - faced["win"]))


def _shuffled_units(prompts: pd.DataFrame, seed: int) -> Codes:
    """Number the units by the hashes of their names, so that the order of rows plays no part."""
    groups = [None if pd.isna(group) else group for group in prompts["group"]]
    hashes = [digest([seed, *unit]) for unit in map(unit_of, prompts["task"], groups)]
    return np.unique(hashes, return_inverse=True)[1].astype(np.int64)


def reply_parts(calls: pd.DataFrame, criteria: Iterable[str], scale: Bounds | None) -> Floats:
    """Return each call's verdict, score gap and criterion gaps, from -1 to 1. Unknown is NaN."""
    span = scale[1] - scale[0] if scale else np.nan
    gaps = [calls["score_first"] - calls["score_second"]]
    gaps += [
        [each[name] if isinstance(each, dict) else np.nan for each in calls["criteria_gaps"]]
        for name in criteria
    ]
    return np.column_stack([2 * calls["share"] - 1, *(np.asarray(gap) / span for gap in gaps)])


def disagreements(labelled: Labelled, questions: dict[str, str]) -> list[Disagreement]:
    """Return the pairs on which judge and people differ, those with opposite winners first."""
    calls, prompts = labelled.calls, labelled.prompts
    side = np.where(prompts["first"] < prompts["second"], 1, -1)
    rows = prompts.assign(
        one=prompts["first"].where(side > 0, prompts["second"]),
        other=prompts["second"].where(side > 0, prompts["first"]),
        label=side * calls.labels,
        lean=side * calls.replies[:, :, 0].mean(axis=1),
    )
    pairs = rows.groupby(["task", "one", "other"])
    rows["lean"] = pairs["lean"].transform("mean").round(9)
    rows = rows[np.sign(rows["lean"]) != rows["label"]]
    rows = rows.assign(distance=-(rows["lean"] - rows["label"]).abs())
    found, is_fitting = [], labelled.is_fitting
    for (_, task, one, other), pair in rows.groupby(["distance", "task", "one", "other"]):
        winners, row = {1: one, 0: None, -1: other}, pair.index[0]
        found.append(
            Disagreement(
                task=task,
                question=questions.get(task),
                arms=(one, other),
                people=winners[int(pair["label"][row])],
                judge=winners[int(np.sign(pair["lean"][row]))],
                reasons=list(dict.fromkeys(_reasons(labelled, pair.index))),
                held_out=not is_fitting[row],
            )
        )
    return found


def _reasons(labelled: Labelled, rows: Iterable[int]) -> Iterator[str]:
    calls, prompts = labelled.calls, labelled.prompts
    for row in rows:
        for place, reason in enumerate(prompts["reasons"][row]):
            is_wrong = np.sign(calls.replies[row, place, 0]) != calls.labels[row]
            if is_wrong and isinstance(reason, str):
                who = f"{labelled.judges[place]}, " if len(labelled.judges) > 1 else ""
                yield f"({who}A is {prompts['first'][row]}) {reason}"


def with_replies(labelled: Labelled, calls: pd.DataFrame, scale: Bounds) -> LabelledCalls:
    """Return the arrays with one judge's new calls in place of the old. A missing one is NaN."""
    calls = _settled(calls.assign(repeat=1)).astype(dict.fromkeys(PAIR, str))
    matched = labelled.prompts[PAIR].merge(calls, "left", PAIR)
    replies = reply_parts(matched, labelled.calls.criteria, scale)
    if not labelled.calls.has_scores:
        replies[:, 1] = 0
    return replace(labelled.calls, replies=replies[:, None, :])
