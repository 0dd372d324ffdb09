"""The family of verdict formats, and the ways of reading a row that they share."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import TASK_COLUMNS
from judge.readers.tables.formats import Format, Formats
from judge.records.verdicts import PairTexts, VerdictRow

Read = Callable[[Cells, int], Iterator[VerdictRow]]
"""Yields the judge calls in a row, given the row and its line. Raises ValueError."""

VERDICTS = Formats[Read]()

HUMAN = "human"
"""The judge's name for votes that people cast."""
UNNUMBERED = -1
"""The `repeat` of a call whose file does not number repeats. It gets a number later."""
_FAILED = {"", "na", "n/a", "#n/a", "nan", "null", "none", "error", "failed"}
_EMPTY: tuple[Any, ...] = (None, "", [])
_JUDGE = ("judge", "judge_model", "judge_name")
_RUBRIC = ("rubric", "rubric_name", "rubric_id", "criterion", "judge_prompt_name", "judge_template")


def unused_columns(form: Format[Read], row: Cells) -> set[str]:
    """Return the row's columns that neither the format nor the judge's name has a use for."""
    others = row.keys() - form.fields - form.optional
    for names in (_JUDGE, _RUBRIC) if others else ():
        others.discard(next((name for name in names if row.get(name) not in _EMPTY), ""))
    return others


def rubric_in(row: Cells) -> str:
    """Return the name of the rubric or prompt that the judge had, if the row gives one."""
    if len(judge := _judge_cell(row)) > 1:
        return cells.text(judge[1])
    return "" if row.keys().isdisjoint(_RUBRIC) else cells.text(_filled(row, _RUBRIC))


def judge_in(row: Cells, default: str = "judge") -> str:
    """Return the name of the row's judge, or the default if it names none."""
    return cells.text(_judge_cell(row)[0]) or default


def _judge_cell(row: Cells) -> list[Any]:
    """Return the judge's cell as a list. MT-Bench writes [model, prompt name], also into CSV."""
    judge = _filled(row, _JUDGE)
    if isinstance(judge, str) and "[" in judge:
        judge = cells.structured(judge)
    return judge if isinstance(judge, list) and judge else [judge]


def _filled(row: Cells, names: tuple[str, ...]) -> Any:
    for name in names:
        if (cell := row.get(name)) not in _EMPTY:
            return cell
    return None


def name_in(row: Cells, column: str) -> str:
    """Return a cell as the name of a task or an arm. Raises ValueError if it is empty."""
    if name := cells.identifier(row.get(column)):
        return name
    raise ValueError(f"{column} is empty")


def share_of_first(winner: Any, first: str, second: str, words: dict[str, float]) -> float:
    """Return the share won by the first arm, or NaN for a call that failed.

    The winner is an arm's name or a key of `words`, which maps it to a share. Raises ValueError for
    any other.
    """
    written = cells.identifier(winner).casefold()
    as_arm = {first.casefold(): 1.0, second.casefold(): 0.0}.get(written)
    as_word = words.get(written)
    if as_arm is not None and as_word is not None and as_arm != as_word:
        raise ValueError(f"the winner '{written}' could be a slot or an arm. Rename the arm")
    if (share := as_word if as_arm is None else as_arm) is not None:
        return share
    if written in _FAILED:
        return math.nan
    raise ValueError(
        f"the winner '{written[:40]}' is none of: {', '.join([*words, first, second])}. "
        "Leave it empty for a call that failed"
    )


def task_and_group(row: Cells, question: str) -> tuple[str, str | None]:
    """Return a row's task and group. Each turn is a task, and its conversation is the group."""
    if (turn := cells.count(row.get("turn"), "turn")) is None:
        return question, None
    return question if turn <= 1 else f"{question}/{turn}", question


def task_in(row: Cells) -> tuple[str, str | None]:
    """Return the task and group of a row of grades or labels. Raises ValueError if it has none."""
    if not (key := cells.identifier(cells.first_of(row, TASK_COLUMNS))):
        raise ValueError("the task is empty")
    return task_and_group(row, key)


def pair_texts(question: Any, first: Any, second: Any, reference: Any = None) -> PairTexts | None:
    """Return the texts in a call's cells, or None if all are empty."""
    if question is None and first is None and second is None and reference is None:
        return None
    texts = PairTexts(*(cells.text(cell) or None for cell in (question, first, second, reference)))
    return texts if any(texts) else None
