"""Reads anyone's verdict files into a VerdictTable."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import VERDICT_FIELDS, ColumnPaths, Columns
from judge.readers.tables.copies import copy_key, inputs_in, may_be_an_input, note_on_copies
from judge.readers.tables.in_memory import InMemory, Table
from judge.readers.tables.reading import Reading, Spellings
from judge.readers.tables.rows import read_rows
from judge.readers.verdicts.formats import arena_battles, table
from judge.readers.verdicts.formats.common import (
    HUMAN,
    UNNUMBERED,
    VERDICTS,
    rubric_in,
    unused_columns,
)
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.units import groups_of_copies
from judge.records.verdicts import PairTexts, Verdict, VerdictRow
from synthesis.core.errors import InputError
from synthesis.core.secrets import may_need_redaction, redacted
from synthesis.core.system_errors import ERRORED, is_system_error
from synthesis.core.transcripts import lacks_content

_COLUMNS = Columns(
    VERDICTS.fit,
    "the columns task, first, second and winner, or the fields of one of these formats: "
    + ", ".join(each.name for each in VERDICTS if "first" not in each.fields),
    fields=VERDICT_FIELDS,
    needed=("task", "first", "second", "winner"),
)
_RECORD_FIELDS = frozenset(Verdict.model_fields)
_LONGEST_RUBRIC_NAME = 40
_NO_VERDICT: dict[str, Any] = {"share": np.nan, "score_first": None, "score_second": None}
_SAME_PROMPT = ["task", "first", "second", "judge", "sample"]


class _Reader:
    def __init__(self, scale: tuple[float, float] | None, columns: Columns) -> None:
        self._columns = columns
        self.arms, self._judges = Spellings("arm"), Spellings()
        self._groups: dict[str, str] = {}
        self._asked: dict[str, tuple[PairTexts, set[str]]] = {}
        """By task, its first texts, and the other inputs that all of its rows have."""
        self._low, self._high = scale or (-np.inf, np.inf)
        self._texts: dict[str | None, str | None] = {}
        self._may_hold_a_secret = cache(may_need_redaction)
        self._is_an_error = cache(is_system_error)
        self.names_no_baseline = False
        self.against_itself = self.on_errors = 0
        self.rubrics: list[str] = []
        """For each call, the rubric that its row names, or an empty string."""
        self.notes: list[str] = []

    def frame(self, paths: Sequence[Table]) -> pd.DataFrame:
        calls = as_frame(self._copies_grouped([c for path in paths for c in self._calls(path)]))
        if calls.empty:
            raise InputError(f"{paths[0]}: no row compares two different arms.")
        spelt = Spellings()
        same = {tags: tuple(spelt[tag] for tag in tags) for tags in dict.fromkeys(calls["tags"])}
        return calls.assign(tags=[same[tags] for tags in calls["tags"]])

    def _copies_grouped(self, calls: list[VerdictRow]) -> list[VerdictRow]:
        keys = {
            task: copy_key(texts.question or "", texts.reference, *sorted(inputs))
            for task, (texts, inputs) in self._asked.items()
        }
        groups, removed = groups_of_copies(keys, dict.fromkeys(keys) | self._groups)
        self.notes += note_on_copies(removed)
        return [c._replace(group=groups[c.task]) if c.task in groups else c for c in calls]

    def _note_question(self, call: VerdictRow, row: Cells, unused: set[str]) -> None:
        if call.texts and call.texts.question:
            # A column that changes between the rows of one task is about the call.
            inputs = set(inputs_in(row, filter(may_be_an_input, unused)))
            self._asked.setdefault(call.task, (call.texts, inputs))[1].intersection_update(inputs)

    def _calls(self, path: Table) -> list[VerdictRow]:
        calls: list[VerdictRow] = []
        form = None
        with Reading(path) as reading:
            for line, row in read_rows(path, self._columns):
                if (form := form or VERDICTS.of(row)) is None:
                    continue
                reading.place = line
                found = list(self._checked(form.read(row, line)))
                calls += found
                self.rubrics += [sys.intern(rubric_in(row))] * len(found)
                others = unused_columns(form, row)
                for call in found[:1]:
                    self._note_question(call, row, others)
                # A row with `at` is a run folder's own record, whose other fields no user wrote.
                reading.note_unused(row, others - _RECORD_FIELDS if "at" in row else others)
        self.notes += reading.notes()
        # The other formats have a field for the baseline.
        self.names_no_baseline |= bool(form and form.read in (table.calls, arena_battles.calls))
        if form and form.read is arena_battles.calls:
            orders = {(call.first, call.second) for call in calls}
            # If model_a is always the baseline, the file does not say which answer was shown first.
            if not any(order[::-1] in orders for order in orders):
                return [call._replace(order_known=False) for call in calls]
        return calls

    def _checked(self, calls: Iterator[VerdictRow]) -> Iterator[VerdictRow]:
        for call in calls:
            if call.first.casefold() == call.second.casefold():
                self.against_itself += 1
                continue
            if call.group and self._groups.setdefault(call.task, call.group) != call.group:
                earlier = self._groups[call.task]
                raise ValueError(f"the task '{call.task}' is already in the group '{earlier}'")
            for score in (call.score_first, call.score_second):
                if score is not None and not self._low <= score <= self._high:
                    raise ValueError(f"the score {score:g} is outside the scale that was given")
            if call.texts:  # one answer may stand in many rows, and is kept once
                texts = PairTexts(*(self._texts.setdefault(text, text) for text in call.texts))
                call = call._replace(texts=texts)
                if any(map(self._may_hold_a_secret, filter(None, texts))):
                    # An answer or the reason may repeat it, with no name.
                    reasoning, texts = redacted((call.reasoning, texts))
                    call = call._replace(reasoning=reasoning, texts=texts)
                question, *answers, reference = texts
                if any(self._is_an_error(each, question, reference) for each in answers if each):
                    self.on_errors += 1
                    call = call._replace(**_NO_VERDICT, failure=ERRORED)
                elif any(map(lacks_content, texts)):
                    call = call._replace(damage="not_shown")
            task, first, second, share, judge, *rest = call
            names = sys.intern(task), self.arms[first], self.arms[second]
            yield VerdictRow._make((*names, share, self._judges[judge], *rest))


def read_verdicts(
    paths: Sequence[Table],
    scale: tuple[float, float] | None = None,
    column_paths: ColumnPaths | None = None,
) -> VerdictTable:
    """Read verdict files as one set. The scale defaults to the range of the scores seen."""
    reader = _Reader(scale, _COLUMNS.at(column_paths))
    calls, rubric_notes = _with_a_judge_per_rubric(reader.frame(paths), reader.rubrics)
    calls = _with_repeats_numbered(calls)
    is_human = calls["judge"].astype(str).str.casefold() == HUMAN
    if is_human.any():
        calls = pd.concat([calls[~is_human], _resolve_votes(calls[is_human])])
    calls, spare = _with_orders_matched(calls)
    scores = calls.loc[calls["share"].notna(), ["score_first", "score_second"]].dropna().to_numpy()
    if scale is None and scores.size:
        low, high = float(scores.min()), float(scores.max())
        scale = (low, high) if low < high else (low - 1, high + 1)
    arms = list(dict.fromkeys(reader.arms.values()))
    notes = {
        "Calls that set an arm against itself are left out": reader.against_itself,
        "Calls in which an answer is a system's error count as failed": reader.on_errors,
        "Calls whose repeat lacks the other order are averaged within their own order": spare,
    }
    return VerdictTable(
        name=", ".join(path.name if isinstance(path, InMemory) else path.stem for path in paths),
        calls=calls,
        arms=arms,
        authors={arm: [arm] for arm in arms},  # in most files, arms are named after their models
        scale=scale,
        arms_in_row_order=(reader.names_no_baseline or len(arms) > 2) and arms[0] != "baseline",
        notes=[f"{note}: {count:,}." for note, count in notes.items() if count]
        + rubric_notes
        + reader.notes,
    )


def _with_a_judge_per_rubric(
    calls: pd.DataFrame, rubrics: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Name a judge `model (rubric)` where the model judged one task under several rubrics.

    Otherwise its second rubric would pass for a repeat of the first. A model whose rubric only
    depends on the task, as MT-Bench's does, stays one judge. Also returns notes that say so.
    """
    if len(set(rubrics)) < 2:
        return calls, []
    spelt = Spellings()
    rubric = pd.Series([spelt[name] for name in rubrics], index=calls.index)
    judges, notes = calls["judge"].astype(str), []
    for judge, used in rubric.groupby(calls["judge"], observed=True):
        names = sorted(set(used))
        if len(names) == 1 or judge.casefold() == HUMAN:
            continue
        if used.groupby(calls["task"], observed=True).nunique().max() == 1:
            notes.append(
                f"{judge} had {len(names):,} rubrics, one for each task, and is one judge."
            )
            continue
        shown = {
            name: name if 0 < len(name) <= _LONGEST_RUBRIC_NAME else f"rubric {number}"
            for number, name in enumerate(names, start=1)
        }
        judges[used.index] = [f"{judge} ({shown[name]})" for name in used]
        notes.append(f"{judge} is a separate judge under each of its {len(names):,} rubrics.")
    return calls.assign(judge=judges.astype("category")), notes


def _with_repeats_numbered(calls: pd.DataFrame) -> pd.DataFrame:
    """Give every call a repeat number, and drop failures that a later row retried.

    Rows with no number get one by a seeded draw. Their place in the file is no guide: in a sheet
    that was sorted by winner, it would pair equal verdicts, and a random judge would look steady.
    """
    is_numbered = calls["repeat"] != UNNUMBERED
    was_retried = calls.duplicated([*_SAME_PROMPT, "repeat"], keep="last") & calls["share"].isna()
    unnumbered = calls.loc[~is_numbered, [*_SAME_PROMPT, "share", "score_first", "score_second"]]
    unnumbered = unnumbered.sort_values(list(unnumbered.columns)).sample(frac=1, random_state=0)
    calls.loc[unnumbered.index, "repeat"] = (
        unnumbered.groupby(_SAME_PROMPT, observed=True).cumcount() + 1
    )
    return calls[~(is_numbered & was_retried)]


def _with_orders_matched(calls: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Renumber repeats so that each has both orders, wherever both orders were judged.

    Left alone, the order with more calls would bring its slot bias into the estimate. Also returns
    how many calls had no counterpart.
    """
    known = calls[calls["order_known"]]
    first, second = known["first"].cat.codes, known["second"].cat.codes
    arms = [np.minimum(first, second), np.maximum(first, second)]
    cell = known.groupby(["task", "judge", "sample", *arms], observed=True).ngroup()
    is_reversed = first > second

    def has_both_orders(*keys: pd.Series) -> pd.Series:
        return is_reversed.groupby(list(keys)).transform("mean").between(0, 1, "neither")

    is_spare = has_both_orders(cell) & ~has_both_orders(cell, known["repeat"])
    if not is_spare.any():
        return calls, 0
    repeats = known.loc[cell.isin(cell[is_spare]), "repeat"]
    by_order = [cell[repeats.index], is_reversed[repeats.index]]
    turn = repeats.groupby(by_order).rank(method="dense").astype(int)
    fewest = turn.groupby(by_order).transform("max").groupby(by_order[0]).transform("min")
    calls = calls.copy()
    calls.loc[turn.index, "repeat"] = (turn - 1) % fewest + 1
    return calls, int(is_spare.sum())


def _resolve_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """Return one row per task and pair of arms, won by the sign of the mean vote."""
    first, second = votes["first"].cat.codes, votes["second"].cat.codes
    side = np.where(first > second, 1, -1)
    pair = [votes["task"].cat.codes, np.maximum(first, second), np.minimum(first, second)]
    lean = ((votes["share"] - 0.5) * side * votes["weight"]).groupby(pair)
    resolved = votes.assign(
        share=(np.sign(lean.transform("mean").round(9)) * side + 1) / 2,
        order_known=votes["order_known"] & (lean.transform("size") == 1),
        repeat=1,
        weight=1.0,
    )
    return resolved[lean.cumcount() == 0]
