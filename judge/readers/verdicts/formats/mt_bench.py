"""Reads MT-Bench's pair judgments, as FastChat writes them."""

from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.verdicts.formats.common import (
    UNNUMBERED,
    VERDICTS,
    judge_in,
    name_in,
    share_of_first,
    task_and_group,
)
from judge.readers.verdicts.formats.quoted_prompts import quoted_pair
from judge.records.verdicts import VerdictRow


@VERDICTS.register(
    "MT-Bench",
    fields={"model_1", "model_2", "g1_winner", "g2_winner"},
    optional={
        "question_id",
        "turn",
        "g1_user_prompt",
        "g2_user_prompt",
        "g1_judgment",
        "g2_judgment",
    },
)
def calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the row's two calls. Game 1 shows model_1 first, and game 2 is swapped.

    The winners name models, not slots.
    """
    one, other = name_in(row, "model_1"), name_in(row, "model_2")
    task, group = task_and_group(row, name_in(row, "question_id"))
    # The first arm met is the default baseline, and FastChat puts its baseline in model_2.
    for game, first, second, of_model_1 in (("g2", other, one, 0.0), ("g1", one, other, 1.0)):
        shares = {"model_1": of_model_1, "model_2": 1 - of_model_1, "tie": 0.5}
        yield VerdictRow(
            task=task,
            group=group,
            first=first,
            second=second,
            share=share_of_first(row.get(f"{game}_winner"), first, second, shares),
            judge=judge_in(row),
            repeat=UNNUMBERED,
            reasoning=cells.text(row.get(f"{game}_judgment")) or None,
            **quoted_pair(row.get(f"{game}_user_prompt")),
        )
