"""Reads WildBench's pairwise results, from its batch script and from its direct one."""

import math
from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in
from judge.readers.verdicts.formats.common import (
    UNNUMBERED,
    VERDICTS,
    judge_in,
    name_in,
    pair_texts,
    share_of_first,
)
from judge.records.verdicts import VerdictRow

# The share of the answer shown as A. The plain letters and `tie` are those of version 1.
_SHARES = {"A++": 1.0, "A+": 1.0, "A": 1.0, "A=B": 0.5, "TIE": 0.5, "B": 0.0, "B+": 0.0, "B++": 0.0}
_STRONG_VERDICT_WEIGHT = 2.0  # WildBench's reward counts "much better" as twice "slightly better"
_EMPTY, _TRUNCATED = "[This model response is empty.]", "... (truncated)"


@VERDICTS.register(
    "WildBench batch results",
    fields={"session_id", "model_a", "model_b", "winner", "extent"},
    optional={"model_outputs", "parsed_result"},
)
def batch_calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the call of a row that names its `winner`. `model_A` was shown first."""
    first, second = name_in(row, "model_a"), name_in(row, "model_b")
    share = share_of_first(row.get("winner"), first, second, {"tie": 0.5})
    call = _call(row, first, second, share, cells.count(row.get("extent"), "extent") == 2)
    yield _with_outputs(call, object_in(row, "model_outputs"))


@VERDICTS.register(
    "WildBench direct results",
    fields={"session_id", "assignment", "parsed_result"},
    optional={"generator", "ref_generator", "model_output", "ref_output", "eval_config"}
    | {"history", "last_query"},
)
def direct_calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the call of a row that has an `assignment` of models to the letters A and B."""
    assignment = object_in(row, "assignment")
    first, second = name_in(assignment, "A"), name_in(assignment, "B")
    choice = cells.text(object_in(row, "parsed_result").get("choice")).upper().replace(" ", "")
    outputs = {
        cells.identifier(row.get("generator")): row.get("model_output"),
        cells.identifier(row.get("ref_generator")): row.get("ref_output"),
    }
    call = _call(row, first, second, _SHARES.get(choice, math.nan), choice in ("A++", "B++"))
    question = "\n\n".join(cells.text(row.get(name)) for name in ("history", "last_query"))
    yield _with_outputs(call, outputs, question)


def _with_outputs(call: VerdictRow, outputs: Cells, question: str | None = None) -> VerdictRow:
    """Return the call with its answers and their lengths, from each model's output."""
    given = (outputs.get(arm) for arm in (call.first, call.second))
    first, second = (each[0] if isinstance(each, list) and each else each for each in given)
    return call._replace(
        chars_first=_length(first),
        chars_second=_length(second),
        texts=pair_texts(question, first, second),
        damage="not_shown" if any(str(a).endswith(_TRUNCATED) for a in (first, second)) else None,
    )


def _call(row: Cells, first: str, second: str, share: float, is_strong: bool) -> VerdictRow:
    reasons = (
        f"{name}: {cells.text(text)}"
        for name, text in object_in(row, "parsed_result").items()
        if name.startswith("reason") and cells.text(text)
    )
    return VerdictRow(
        task=name_in(row, "session_id"),
        first=first,
        second=second,
        share=share,
        judge=judge_in(row, cells.text(object_in(row, "eval_config").get("gpt")) or "judge"),
        repeat=UNNUMBERED,
        weight=_STRONG_VERDICT_WEIGHT if is_strong else 1.0,
        reasoning=cells.text("\n".join(reasons)) or None,
    )


def _length(text: object) -> int | None:
    """Return an answer's length, or None where the file has none of it or only its beginning."""
    if not isinstance(text, str) or text.endswith(_TRUNCATED):
        return None
    return 0 if text == _EMPTY else len(text)
