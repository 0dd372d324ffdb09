"""Reads conversations in which the assistant has replied, in OpenAI's form or in ShareGPT's."""

from collections.abc import Iterator

from judge.readers.logs.common import LOGS, PLAIN_ANSWER_COLUMNS, Exchange, Log
from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.columns import ID_COLUMNS, QUESTION_COLUMNS
from synthesis.core.transcripts import neutral_messages

_TRANSCRIPT = ("messages", "conversations", "conversation")
# With an id and one of these, a row is a whole response, which the reader of tables keeps whole.
_RESPONSE_COLUMNS = frozenset(
    {"context", "contexts", "retrieved_contexts", "tool_calls", "usage", "tokens", "total_tokens"}
    | {"cost", "cost_usd", "latency", "latency_s", "latency_ms"}
)


def _is_chat(row: Cells) -> bool:
    if row.keys() & {*QUESTION_COLUMNS, *PLAIN_ANSWER_COLUMNS, "response"}:
        return False
    if row.keys() & _RESPONSE_COLUMNS and row.keys() & set(ID_COLUMNS):
        return False
    match transcript := cells.first_of(row, _TRANSCRIPT):
        case [*_, {"content": {"answer": _}}]:  # Arena-Hard's answers
            return False
        case [_, _, *_]:
            try:
                roles = [message["role"] for message in neutral_messages(transcript)]
            except ValueError:
                return False
            return "user" in roles and "assistant" in roles[roles.index("user") :]
    return False


@LOGS.register("chats", optional=_TRANSCRIPT, when=_is_chat)
def read(rows: Iterator[Cells], log: Log) -> None:
    log.is_task_table = True  # conversations that all end with the user can be questions too
    log.add_exchanges(rows, _exchange)


def _exchange(row: Cells, log: Log) -> Exchange:
    transcript = cells.first_of(row, _TRANSCRIPT)
    if not isinstance(transcript, list):
        raise ValueError("expected a list of 'messages' or 'conversations'")
    log.count_thinking(transcript)
    exchange = log.exchange_of_messages(messages := neutral_messages(transcript))
    log.is_task_table &= "messages" in row and messages[-1]["role"] == "user"
    return exchange
