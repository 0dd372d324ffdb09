"""Reads DeepEval's test cases, its saved datasets and its saved test runs."""

import re
from collections.abc import Iterator
from typing import Any

from judge.readers.logs.common import (
    LOGS,
    PLAIN_ANSWER_COLUMNS,
    Exchange,
    Log,
    columns_of,
    in_snake_case,
)
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure, passages_in
from judge.readers.tables.cells import Cells, object_in, objects_in
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields, neutral_messages

_RUN_LISTS = ("test_cases", "conversational_test_cases")
_TOKENS = ("input_token_count", "output_token_count")
_USED = (
    *("input", "actual_output", "retrieval_context", "context", "tools_called", "expected_tools"),
    *("scenario", "turns", "user_description", "custom_column_key_values", "name", "order"),
    *("token_cost", "completion_time", *_TOKENS),
)
_SOURCED = re.compile(r"deepeval_source=(?P<source>.*?),deepeval_context=(?P<text>.*)", re.S)


def _is_run(row: Cells) -> bool:
    match row:
        case {"test_run_data": _} | {"conversational_test_cases": list()}:
            return True
        case {"test_cases": [{"actualOutput": _} | {"actual_output": _}, *_]}:
            return True
    return False


def _has_no_plain_answer(row: Cells) -> bool:
    return row.keys().isdisjoint({*PLAIN_ANSWER_COLUMNS, "response"})


@LOGS.register("DeepEval test run", optional=_USED, when=_is_run)
def read_run(rows: Iterator[Cells], log: Log) -> None:
    whole = log.only_row(rows)
    (run,) = in_snake_case([object_in(whole, "test_run_data") or whole])
    cases = in_snake_case([case for name in _RUN_LISTS for case in objects_in(run, name)])
    log.add_exchanges(log.numbered("test case", cases), _exchange)


@LOGS.register("DeepEval test cases", ("input", "actual_output"), _USED, _has_no_plain_answer)
@LOGS.register("DeepEval conversations", ("scenario", "turns"), _USED, _has_no_plain_answer)
def read_cases(rows: Iterator[Cells], log: Log) -> None:
    log.is_task_table = "input" in log.format.fields
    log.add_exchanges(rows, _exchange)


def _exchange(case: Cells, log: Log) -> Exchange:
    exchange = _conversation(case, log) if "turns" in case else _single_turn(case)
    # `context` is what the task's author knows to be true, and no system retrieved it.
    context = _passages(case.get("context"))
    described = {
        **object_in(case, "custom_column_key_values"),
        **{name: case.get(name) for name in ("input", "user_description")},
        "context": context,
        "expected_tools": _calls(case, "expected_tools"),
    }
    columns = columns_of({name: cell for name, cell in described.items() if cells.text(cell)})
    expected = [
        cells.text(columns[n]) for n in ("expected_tools", "user_description") if n in columns
    ]
    return exchange._replace(asked=[*exchange.asked, *context, *expected], columns=columns)


def _single_turn(case: Cells) -> Exchange:
    if not (question := cells.text(case.get("input"))):
        raise ValueError("the input is empty")
    answer, calls = cells.text(case.get("actual_output")), _calls(case, "tools_called")
    if not (answer or calls):
        return Exchange(question, [question], Failure("The test case has no actual_output."))
    counts = [count for name in _TOKENS if (count := cells.count(case.get(name), name)) is not None]
    response = Response.model_validate(
        {
            "answer": answer,
            "context": _passages(case.get("retrieval_context")),
            "tool_calls": calls,
            "cost_usd": cells.amount(case.get("token_cost"), "token_cost"),
            "latency_s": cells.amount(case.get("completion_time"), "completion_time"),
            "tokens": sum(counts) if len(counts) == len(_TOKENS) else None,
        }
    )
    return Exchange(question, [question], response)


def _conversation(case: Cells, log: Log) -> Exchange:
    turns = in_snake_case(objects_in(case, "turns"))
    messages = neutral_messages([t | {"tool_calls": _calls(t, "tools_called")} for t in turns])
    passages = [each for turn in turns for each in _passages(turn.get("retrieval_context"))]
    return log.exchange_of_messages(messages, cells.text(case.get("scenario")), context=passages)


def _calls(fields: Cells, name: str) -> list[Fields]:
    """Return tool calls in the neutral form, without their descriptions and reasoning."""
    names = {"name": "name", "input_parameters": "arguments", "output": "result"}
    return [
        {ours: call[theirs] for theirs, ours in names.items() if call.get(theirs) is not None}
        for call in in_snake_case(objects_in(fields, name))
    ]


def _passages(cell: Any) -> list[str]:
    """Return a context's passages, which CSV and JSON Lines files hold joined with `|`."""
    listed = cells.structured(cell)
    passages = [
        found.groupdict() if isinstance(item, str) and (found := _SOURCED.match(item)) else item
        for item in (listed if isinstance(listed, list) else cells.text(cell).split("|"))
    ]
    return passages_in(passages)
