"""Reads AlpacaEval's annotations."""

import math
from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.verdicts.formats.common import (
    UNNUMBERED,
    VERDICTS,
    judge_in,
    name_in,
    pair_texts,
)
from judge.records.verdicts import VerdictRow


@VERDICTS.register(
    "AlpacaEval",
    fields={"generator_1", "generator_2", "preference"},
    optional={"instruction", "output_1", "output_2", "annotator", "dataset"},
)
def calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the row's call, whose `preference` runs from 1 (generator_1 wins) to 2.

    A tie may also be written as 0, and a failure as -1.
    """
    preference = cells.number(row.get("preference"), "preference")
    if preference is None or preference == -1:
        share = math.nan
    elif preference == 0 or 1 <= preference <= 2:
        share = 2 - preference if preference else 0.5
    else:
        raise ValueError(f"preference must be 0, or from 1 to 2, not {preference:g}")
    one, other = (row.get(f"output_{number}") for number in (1, 2))
    yield VerdictRow(
        task=name_in(row, "instruction"),
        first=name_in(row, "generator_1"),
        second=name_in(row, "generator_2"),
        share=share,
        judge=cells.text(row.get("annotator")) or judge_in(row),
        repeat=UNNUMBERED,
        chars_first=len(one) if isinstance(one, str) else None,
        chars_second=len(other) if isinstance(other, str) else None,
        tags=cells.tags(row.get("dataset")),
        order_known=False,  # it shuffles the order, and does not record it
        texts=pair_texts(row.get("instruction"), one, other),
    )
