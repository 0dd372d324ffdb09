"""Reads the rows of a ragas dataset or result, with one turn or with several."""

from collections.abc import Iterator
from contextlib import suppress

from judge.readers.logs.common import LOGS, PLAIN_ANSWER_COLUMNS, Exchange, Log
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure, passages_in
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import QUESTION_COLUMNS
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, neutral_messages


def _is_ragas(row: Cells) -> bool:
    if row.keys() & {*QUESTION_COLUMNS, *PLAIN_ANSWER_COLUMNS}:
        return False
    return "response" in row or "retrieved_contexts" in row or _conversation(row) is not None


@LOGS.register("ragas rows", ["user_input"], ["response", "retrieved_contexts"], _is_ragas)
def read(rows: Iterator[Cells], log: Log) -> None:
    log.add_exchanges(rows, _exchange)


def _exchange(row: Cells, log: Log) -> Exchange:
    if (conversation := _conversation(row)) is not None:
        return log.exchange_of_messages(neutral_messages(conversation))
    given = row.get("user_input")
    if isinstance(given, list | dict) or not (question := cells.text(given)):
        raise ValueError("user_input must be a question, or a list of messages")
    if row.get("response") is None:
        return Exchange(question, [question], Failure("The row has no response."))
    passages = passages_in(row.get("retrieved_contexts"))
    response = Response(answer=cells.text(row["response"]), context=passages)
    return Exchange(question, [question], response)


def _conversation(row: Cells) -> list[Fields] | None:
    """Return the messages of a sample with several turns, which has no `response` apart."""
    if cells.text(row.get("response")):
        return None
    with suppress(ValueError):
        match turns := cells.structured(row.get("user_input")):
            case [{"content": _, "type": _}, *_]:
                return list(turns)
    return None
