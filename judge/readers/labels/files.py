"""Reads people's labels, of pairs and of single answers, from one file or several."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import (
    ARM_COLUMNS,
    LABEL_FIELDS,
    TASK_COLUMNS,
    ColumnPaths,
    Columns,
    one_of_each,
)
from judge.readers.tables.in_memory import Table, as_table, is_pandas
from judge.readers.tables.reading import Reading, at_row, position_in
from judge.readers.tables.rows import read_rows
from judge.readers.tables.text import AnyPath
from judge.readers.traces import is_traces, read_traces
from judge.readers.verdicts.formats.common import (
    HUMAN,
    VERDICTS,
    Read,
    judge_in,
    task_in,
    unused_columns,
)
from judge.records.labels import Label
from judge.study.spec import TraceSpec
from synthesis.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

LabelTable: TypeAlias = Union[AnyPath, "pd.DataFrame", Iterable[Mapping[str, Any]]]
"""A file of labels, or its rows as a DataFrame or a list."""

Labels: TypeAlias = Union[LabelTable, Sequence[LabelTable], "LabelFiles"]
"""One table of labels, or a list of them. It may be a DataFrame, so test it with `is None`."""

_LABELLER, _NOTE = ("labeller", "labeler", "annotator", "rater"), ("note", "notes", "comment")
_PAIR_HASHES = ("first_hash", "second_hash")
_OWN_COLUMNS = {*_LABELLER, *_NOTE, *_PAIR_HASHES, "earlier_names", "labelled_at", "sample"}
_ANSWER_COLUMNS = {
    *TASK_COLUMNS,
    *ARM_COLUMNS,
    "check",
    "passed",
    "answer",
    "answer_hash",
    "judge",
    "repeat",
    "turn",
}
_NO_RANDOM_SAMPLE = (
    "The labels are the feedback in {}. People who rate are no random sample, so a rate that "
    "these labels correct may be further off than its interval says."
)
_NO_NAME = (HUMAN, "judge")
_KEPT_FROM_BEING_A_FORMULA = re.compile(r"^'(?='*[=+\-@])")
_is_of_answers = one_of_each(TASK_COLUMNS, ["passed"])
_COLUMNS = Columns(
    lambda names: VERDICTS.fit(names) or _is_of_answers(names),
    "the columns task, first, second and winner for pairs (or another format of verdicts), "
    "or task, arm and passed for single answers",
    fields=LABEL_FIELDS,
    needed=("task", "first", "second", "winner"),
    rivals=[("task", TASK_COLUMNS[1:]), ("arm", ARM_COLUMNS[1:]), ("labeller", _LABELLER[1:])],
)


@dataclass(frozen=True)
class LabelFiles:
    """The rows of all the files of labels that were given, before they are matched to answers."""

    tables: Sequence[Table]
    rows: Sequence[Label]
    notes: list[str] = field(default_factory=list)
    beside_the_results: frozenset[int] = frozenset()
    """The numbers of the tables that also hold the verdicts or grades, and so the same answers."""

    def __str__(self) -> str:
        return ", ".join(map(str, self.tables))

    def beside(self, results: Sequence[object]) -> "LabelFiles":
        """Return the labels, knowing which of their files are among these files of results."""
        paths = {each.resolve() for each in results if isinstance(each, Path)}
        own = (n for n, t in enumerate(self.tables) if isinstance(t, Path) and t.resolve() in paths)
        return replace(self, beside_the_results=frozenset(own))

    def of_pairs(self) -> "LabelFiles | None":
        """Return the labels of pairs, or None if there are none."""
        rows = [row for row in self.rows if len(row.arms) == 2]
        return replace(self, rows=rows) if rows else None

    def of_answers(self) -> "LabelFiles | None":
        """Return the labels of single answers, or None if there are none."""
        rows = [row for row in self.rows if len(row.arms) == 1]
        # Where there are labels of pairs too, the notes are shown once, with those.
        notes = self.notes if len(rows) == len(self.rows) else []
        return replace(self, rows=rows, notes=notes) if rows else None

    def error(self, row: Label, problem: str) -> InputError:
        """Return an error that names the row's file and line."""
        return at_row(self.tables[row.file], row.line, problem)

    def place(self, row: Label) -> str:
        """Return the row's line, with its file where there are several."""
        table = self.tables[row.file]
        return position_in(table, row.line) + f" of {table}" * (len(self.tables) > 1)


def read_labels(
    given: Labels | None, paths: ColumnPaths | None = None, traces: TraceSpec | None = None
) -> LabelFiles | None:
    """Read every table of labels, or return None if none is given. Raises InputError."""
    if given is None or isinstance(given, LabelFiles):
        return given
    if isinstance(given, str) and not given:
        return None
    tables, notes = _tables(given), list[str]()
    columns = _COLUMNS.at(paths)
    rows: list[Label] = []
    for at, table in enumerate(tables):
        if isinstance(table, Path) and is_traces(table):
            rows += _of_feedback(table, traces or TraceSpec(), at)
            notes.append(_NO_RANDOM_SAMPLE.format(table))
        else:
            rows += _rows(table, columns, at, notes)
    if not rows:
        raise InputError(f"{tables[0]}: no row compares two different arms.")
    return LabelFiles(tables, rows, notes)


def _tables(given: Any) -> list[Table]:
    """Return each table of a list, or else the one table. A file named twice is read once."""

    def is_a_table(item: object) -> bool:
        is_rows = isinstance(item, list) and bool(item) and isinstance(item[0], Mapping)
        return is_rows or isinstance(item, str | PathLike) or is_pandas(item, "DataFrame")

    given = list(given) if isinstance(given, Iterator) else given
    given = sorted(given, key=str) if isinstance(given, set) else given
    if not (isinstance(given, list | tuple) and given and all(map(is_a_table, given))):
        return [as_table(given, "labels", index_is_id=False)]
    found: dict[object, Table] = {}
    for place, item in enumerate(given):
        table = as_table(item, f"labels[{place}]", index_is_id=False)
        found.setdefault(table.resolve() if isinstance(table, Path) else place, table)
    return list(found.values())


def _rows(table: Table, columns: Columns, place: int, notes: list[str]) -> Iterator[Label]:
    """Yield a table's labels, and add a note on the columns that nothing reads."""
    form = None
    with Reading(table) as reading:
        for line, row in read_rows(table, columns):
            reading.place = line
            if form := form or VERDICTS.of(row):
                found, others = list(_of_a_pair(form.read, row, line)), unused_columns(form, row)
            else:
                found, others = [_of_an_answer(row)], row.keys() - _ANSWER_COLUMNS
            reading.note_unused(row, others - _OWN_COLUMNS)
            shared = _shared_fields(row)
            yield from (label._replace(**shared, file=place, line=line) for label in found)
    notes += reading.notes()


def _of_feedback(path: Path, settings: TraceSpec, place: int) -> list[Label]:
    """Return a label for each answer in traces that people praised or complained of."""
    labels = [
        Label(
            each.id, ("",), float(each.liked), note=each.comment, file=place, texts=(each.answer,)
        )
        for each in read_traces([path], **dict(settings)).requests
        if each.liked is not None and each.answer is not None
    ]
    if not labels:
        raise InputError(f"{path}: no answer has feedback from people that is clearly good or bad.")
    return labels


def _of_a_pair(read: Read, row: Cells, line: int) -> Iterator[Label]:
    for call in read(row, line):
        if call.first.casefold() != call.second.casefold():
            yield Label(
                task=call.task,
                arms=(call.first, call.second),
                share=None if math.isnan(call.share) else call.share,
                hashes=tuple(cells.text(row.get(name)).casefold() for name in _PAIR_HASHES),
                texts=(call.texts.first or "", call.texts.second or "") if call.texts else (),
                weight=call.weight,
                order_known=call.order_known,
            )


def _of_an_answer(row: Cells) -> Label:
    passed = cells.flag(row.get("passed"), "passed")
    return Label(
        task=task_in(row)[0],
        arms=(cells.identifier(cells.first_of(row, ARM_COLUMNS)),),
        share=None if passed is None else float(passed),
        check=cells.identifier(row.get("check")),
        hashes=(cells.text(row.get("answer_hash")).casefold(),),
        texts=(cells.text(row.get("answer")),),
    )


def _shared_fields(row: Cells) -> dict[str, Any]:
    """Return the fields that both kinds of label have. A `judge` may name the labeller too."""
    labeller, judge = _name(cells.first_of(row, _LABELLER)), _name(judge_in(row))
    return {
        "labeller": labeller or ("" if judge.casefold() in _NO_NAME else judge),
        # A person's later label replaces an earlier one, but a model's two orders both count.
        "is_final": bool(labeller),
        "earlier_names": tuple(map(_name, cells.items(row.get("earlier_names"), "\n"))),
        "at": _time(row.get("labelled_at")),
        "note": _KEPT_FROM_BEING_A_FORMULA.sub("", cells.text(cells.first_of(row, _NOTE))),
        "sample": cells.count(row.get("sample"), "sample"),
        "repeat": cells.count(row.get("repeat"), "repeat"),
    }


def _name(cell: Any) -> str:
    return cells.gist(cells.identifier(cell))


def _time(cell: Any) -> datetime | None:
    """Read a time in ISO 8601. A spreadsheet may have made it ambiguous, and then it is unknown."""
    with suppress(ValueError):
        time = datetime.fromisoformat(cells.text(cell))
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None
