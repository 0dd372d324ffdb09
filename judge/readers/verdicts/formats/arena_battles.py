"""Reads Chatbot Arena's battles, in which a person or a model votes for one of two models."""

import re
from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.verdicts.formats.common import (
    HUMAN,
    VERDICTS,
    judge_in,
    name_in,
    pair_texts,
    share_of_first,
    task_and_group,
)
from judge.records.verdicts import PairTexts, VerdictRow

_VOTER = re.compile(r"(arena_user|expert|author)_\w+")


@VERDICTS.register(
    "Arena battles",
    fields={"model_a", "model_b", "winner"},
    optional={"question_id", "uid", "id", "turn", "conversation_a", "conversation_b"}
    | {"prompt", "response_a", "response_b"},
)
def calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield the row's vote. Rows on one question are votes or weights, not repeats.

    A row with no id is a task of its own.
    """
    first, second = name_in(row, "model_a"), name_in(row, "model_b")
    winner = cells.text(row.get("winner"))
    is_tie = winner.casefold().startswith(("tie", "both_bad"))
    judge = judge_in(row)
    key = cells.identifier(cells.first_of(row, ("question_id", "uid", "id")))
    task, group = task_and_group(row, key or f"line {line}")
    shares = {"model_a": 1.0, "model_b": 0.0}
    yield VerdictRow(
        task=task,
        group=group,
        first=first,
        second=second,
        share=0.5 if is_tie else share_of_first(winner, first, second, shares),
        judge=HUMAN if _VOTER.fullmatch(judge) else judge,
        texts=_texts(row),
    )


def _texts(row: Cells) -> PairTexts | None:
    """Return the row's question and answers, from its conversations or its plain columns."""
    turns = cells.count(row.get("turn"), "turn")
    first, second = (_messages(row.get(f"conversation_{slot}"), turns) for slot in "ab")
    if not (first and second):
        return pair_texts(row.get("prompt"), row.get("response_a"), row.get("response_b"))
    answers = (
        "\n\n".join(f"{role}: {text}" if len(each) > 2 else text for role, text in each[1:])
        for each in (first, second)
    )
    return pair_texts(first[0][1], *answers)


def _messages(cell: object, turns: int | None) -> list[tuple[str, str]]:
    """Return a conversation's roles and texts, up to the turn that the vote is about."""
    listed = cells.structured(cell)
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        return []
    said = [(cells.text(each.get("role")), cells.text(each.get("content"))) for each in listed]
    said = [(role, text) for role, text in said if role != "system"]
    return said[: 2 * turns] if turns else said
