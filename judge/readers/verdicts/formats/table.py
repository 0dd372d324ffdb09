"""Reads this package's own verdict table, which has one row for each judge call."""

from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import VERDICT_FIELDS
from judge.readers.verdicts.formats.common import (
    UNNUMBERED,
    VERDICTS,
    judge_in,
    name_in,
    pair_texts,
    share_of_first,
)
from judge.records.verdicts import VerdictRow
from synthesis.core.finish_reasons import is_unfinished

_SLOT_SHARES = {"first": 1.0, "second": 0.0, "tie": 0.5, "draw": 0.5}
_TEXTS = ("question", "answer_first", "answer_second", "reference")
_FINISHES = {"finish_reason_first", "finish_reason_second"}
# A judge and a rubric may stand in any format, and `unused_columns` accounts for them.
_OPTIONAL = {*VERDICT_FIELDS, *_FINISHES, "from_logprobs", "same_text"} - {"judge", "rubric"}


@VERDICTS.register("verdict table", {"task", "first", "second", "winner"}, _OPTIONAL)
# In a run's own verdicts.jsonl, a call that failed has no `winner`.
@VERDICTS.register("verdict records", {"task", "first", "second", "failure"}, _OPTIONAL)
def calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the row's call. A `share_first` takes the place of the winner."""
    first, second, get = name_in(row, "first"), name_in(row, "second"), row.get
    if first.casefold() == second.casefold():
        raise ValueError(f"first and second are both '{first}'")
    share = share_of_first(get("winner"), first, second, _SLOT_SHARES)
    fraction = cells.number(get("share_first"), "share_first")
    weight = cells.number(get("weight"), "weight")
    if fraction is not None and not 0 <= fraction <= 1:
        raise ValueError("share_first must be from 0 to 1")
    if weight is not None and weight <= 0:
        raise ValueError("weight must be above 0")
    repeat, sample = cells.count(get("repeat"), "repeat"), cells.count(get("sample"), "sample")
    yield VerdictRow(
        task=name_in(row, "task"),
        first=first,
        second=second,
        share=share if fraction is None else fraction,
        judge=judge_in(row),
        repeat=UNNUMBERED if repeat is None else repeat,
        sample=1 if sample is None else sample,
        score_first=cells.number(get("score_first"), "score_first"),
        score_second=cells.number(get("score_second"), "score_second"),
        chars_first=cells.count(get("chars_first"), "chars_first"),
        chars_second=cells.count(get("chars_second"), "chars_second"),
        group=cells.identifier(get("group")) or None,
        tags=cells.tags(get("tags")),
        weight=weight or 1.0,
        order_known=cells.flag(get("order_known"), "order_known") is not False,
        reasoning=cells.text(get("reasoning")) or None,
        from_logprobs=cells.flag(get("from_logprobs"), "from_logprobs") is True,
        same_text=cells.flag(get("same_text"), "same_text") is True,
        criteria_gaps=_criteria_gaps(row),
        damage="cut_off" if any(is_unfinished(row[n]) for n in row.keys() & _FINISHES) else None,
        texts=pair_texts(*map(get, _TEXTS)),
    )


def _criteria_gaps(row: Cells) -> dict[str, float] | None:
    """Return the first answer's lead on each criterion, where the row scores both by name."""
    if "criteria_first" not in row:
        return None
    first, second = map(cells.structured, (row["criteria_first"], row.get("criteria_second")))
    if not (first and second and isinstance(first, dict) and isinstance(second, dict)):
        return None
    scores = {n: [cells.number(side.get(n), n) for side in (first, second)] for n in first | second}
    return {name: a - b for name, (a, b) in scores.items() if a is not None and b is not None}
