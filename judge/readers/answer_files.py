"""Reads a file of answers, with the tool calls, context and costs that stand beside them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from judge.readers import cells
from judge.readers.chat_cells import question_in, reply_in
from judge.readers.column_names import (
    ANSWER_COLUMNS,
    ANSWER_FIELDS,
    CONTEXT_COLUMNS,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    TASK_FIELDS,
    TOOL_CALL_COLUMNS,
    TRANSCRIPT_COLUMNS,
)
from judge.readers.columns import ColumnPaths, two_readings
from judge.readers.in_memory import Table
from judge.readers.printouts import ShortenedError
from judge.readers.tables import BOOKKEEPING, TEXT_CELL_SUFFIXES, Cells, Columns
from judge.readers.tasks import (
    CONVERSATION_COLUMNS,
    REFERENCE_COLUMNS,
    TAG_COLUMNS,
    alpaca_input,
    by_id,
    turns_in,
)
from judge.records.tasks import Task
from synthesis.outputs import DECLINE_MARK
from synthesis.response import Response
from synthesis.transcripts import final_text, neutral_calls, neutral_messages, neutral_passages

_AUTHOR = ("generator", "model", "model_id", "model_name")
_TOKEN_PARTS = (("input_tokens", "output_tokens"), ("prompt_tokens", "completion_tokens"))
# Many data sets keep the right answer in `answer`, and a model's under one of these names.
_ANSWER_RIVALS = (
    *("answer", "output", "response", "completion", "prediction", "pred", "generation"),
    *("generated_answer", "generated_text", "predicted_answer", "actual_output", "actual_answer"),
    *("model_answer", "model_output", "model_response", "llm_answer", "llm_output", "llm_response"),
)
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\u00ad\u200b\ufeff"
)
_COLUMNS = Columns(
    lambda names: (
        any(n in names for n in ID_COLUMNS + QUESTION_COLUMNS)
        and any(n in names for n in ANSWER_COLUMNS)
    ),
    "'id' and 'answer' columns",
    same_in_every_row=False,  # one row may hold an `answer`, and the next `messages`
    fields=(*ANSWER_FIELDS, *TASK_FIELDS),
    needed=("id", "answer"),
    rivals=[("answer", _ANSWER_RIVALS)],
)


@dataclass(frozen=True)
class AnswerFile:
    """One arm's answers, as read from its table."""

    responses: dict[str, Response]
    """The arm's response to each task, by task id."""
    authors: list[str]
    """The models that the file names as having written its answers."""
    unused: dict[str, dict[str, str]]
    """By task id, the text of each filled column that was not used. Most tasks have none."""


def read_answer_file(
    path: Table,
    tasks: Sequence[Task] = (),
    paths: ColumnPaths | None = None,
    tasks_are_apart: bool = True,
) -> AnswerFile:
    """Read one arm's answers. Rows that have no id, as in AlpacaEval, are matched by question.

    A `context` that equals the task's own is the task's, and no part of the response. Where the
    tasks have a table apart from any answers, a `prompt` may be a template around the question.
    """
    reader = _Reader(path, tasks, paths or ColumnPaths(), tasks_are_apart)
    responses = by_id(path, _COLUMNS.at(paths), reader.response, reader.id_by_question)
    return AnswerFile(responses, list(reader.authors), reader.unused)


class _Reader:
    def __init__(
        self, path: Table, tasks: Sequence[Task], paths: ColumnPaths, tasks_are_apart: bool
    ) -> None:
        self._tasks = {task.id: task for task in tasks}
        self._id_is_chosen, self._tasks_are_apart = "id" in paths.given, tasks_are_apart
        self._cells_are_text = isinstance(path, Path) and path.suffix.lower() in TEXT_CELL_SUFFIXES
        self.authors: dict[str, None] = {}
        self.unused: dict[str, dict[str, str]] = {}

    @cached_property
    def _by_question(self) -> dict[str, str]:
        exact = {_wordings(task)[1]: task.id for task in self._tasks.values()}
        return {cells.gist(question): key for question, key in exact.items()} | exact

    @cached_property
    def _by_instruction(self) -> dict[str, list[Task]]:
        found = defaultdict(list)
        for task in self._tasks.values():
            found[cells.gist(_wordings(task)[0])].append(task)
        return found

    def id_by_question(self, row: Cells, number: int) -> str:
        instruction, given = (
            _normalized(cells.first_of(row, QUESTION_COLUMNS)),
            _normalized(alpaca_input(row)),
        )
        whole = f"{instruction} {given}".strip()
        if key := self._by_question.get(whole) or self._by_question.get(cells.gist(whole)):
            return key
        # The instruction alone will do where one task has it, and only one side has an input.
        match self._by_instruction.get(cells.gist(instruction)):
            case [task] if not (given and "input" in task.columns):
                return task.id
        return whole

    def _check_task(self, task: Task, row: Cells) -> None:
        """Raise ValueError if the row may be the answer to another task."""
        ids = [name for name in ID_COLUMNS if name in row]
        for name in ids[1:] if self._tasks_are_apart and not self._id_is_chosen else ():
            other = cells.identifier(row[name])
            is_explained = other in (task.id, task.group, cells.identifier(task.columns.get(name)))
            if other in self._tasks and not is_explained:
                raise ValueError(two_readings("id", ids[0], name))
        column = next((name for name in QUESTION_COLUMNS if name in row), "")
        if not column or row[column] == task.question:
            return
        asked, question = _asked(row[column]), _asked(task.question)
        # Alpaca's `input` counts only where both sides have one.
        own_input, tasks_input = _asked(alpaca_input(row)), _asked(task.columns.get("input"))
        here = [asked + own_input, *[asked] * (not tasks_input)]
        there = [question, _asked(task.columns.get(column))]
        there += [question.removesuffix(tasks_input)] * (not own_input)
        if not asked or not set(map(_squeezed, here)).isdisjoint(map(_squeezed, there)):
            return
        if self._tasks_are_apart and column != "question" and _is_around(asked, task):
            return
        problem = another_question(task, row[column], f"its '{column}' here")
        if column != "question":
            problem += (
                f". If '{column}' is a prompt that was made from the question, give the questions "
                "with --tasks or --column question=COLUMN"
            )
        raise ValueError(problem)

    def response(self, key: str, row: Cells) -> Response:
        if task := self._tasks.get(key):
            self._check_task(task, row)
        unread = {name: cell for name, cell in row.items() if cell != {} and cells.text(cell)}
        unread.pop(next((name for name in ID_COLUMNS if name in row), ""), None)
        answer = _answer(row, unread, task, self._cells_are_text)
        if task and all(_repeats_plainly(task, name, cell) for name, cell in unread.items()):
            return Response(answer=answer)  # the usual row, of which a file may have a million
        if task and "context" in unread and _repeats(task, "context", unread["context"]):
            del unread["context"]
        messages = _take(unread, TRANSCRIPT_COLUMNS, _messages) or []
        if messages and task and _adds_nothing(messages, task, answer):
            messages = []
        response = Response(
            answer=answer,
            messages=messages,
            tool_calls=_take(unread, TOOL_CALL_COLUMNS, _calls) or [],
            context=_take(unread, CONTEXT_COLUMNS, _passages) or [],
            cost_usd=_take(unread, ("cost_usd", "cost", "total_cost"), _amount),
            latency_s=_latency_s(unread),
            tokens=_tokens(unread),
        )
        for name in _AUTHOR:
            if isinstance(unread.get(name), str) and not (task and _describes(task, name)):
                self.authors[cells.text(unread.pop(name))] = None
        if unused := {
            name: cells.text(cell)
            for name, cell in unread.items()
            if name not in BOOKKEEPING and not _repeats(task, name, cell)
        }:
            self.unused[key] = unused
        return response


def another_question(task: Task, question: Any, place: str) -> str:
    """Say that a file has another question for a task, and show where the two part."""
    expected, found = _normalized(task.question), _normalized(question)
    differences = (at for at, (a, b) in enumerate(zip(expected, found, strict=False)) if a != b)
    start = max(0, next(differences, min(len(expected), len(found))) - 60)
    shown = [repr("..." * bool(start) + text[start : start + 160]) for text in (expected, found)]
    return (
        f"the task '{task.id}' has another question in the tasks: {shown[0]}, "
        f"but {place} is {shown[1]}"
    )


def _asked(question: Any) -> str:
    """Return a question without its system messages, which are an arm's, and its typography."""
    with suppress(ValueError):
        if isinstance(question := question_in(question), list):
            question = " ".join(turn["content"] for turn in question if turn["role"] != "system")
    return cells.gist(cells.text(question).translate(_TYPOGRAPHY)).casefold()


def _squeezed(question: str) -> str:
    return question.replace(" ", "")


def _is_around(prompt: str, task: Task) -> bool:
    """Tell whether a prompt holds the task's question, or each of the columns that make it up."""
    question = _asked(task.question)
    texts = {name: _asked(cell) for name, cell in task.columns.items()}
    parts = [text for name, text in texts.items() if text and f"{name}: {text}" in question]
    # A longer word or number is another question. Scripts with no spaces have no such edge.
    patterns = (rf"(?<![a-z\d]){re.escape(part)}(?![a-z\d])" for part in parts or [question])
    return all(re.search(pattern, prompt) for pattern in patterns)


def _answer(row: Cells, unread: Cells, task: Task | None, cells_are_text: bool) -> str:
    """Return the answer's text, and remove from `unread` the cells that it has used up."""
    column = next((name for name in ANSWER_COLUMNS if name in row), "answer")
    cell = row.get(column)
    unread.pop("declined", None)
    if column not in TRANSCRIPT_COLUMNS + TOOL_CALL_COLUMNS:
        unread.pop(column, None)
    if cells.flag(row.get("declined"), "declined"):
        return DECLINE_MARK
    if column in TOOL_CALL_COLUMNS:
        _calls(cell)  # they are the whole answer, so they must be readable
        return ""
    if column in TRANSCRIPT_COLUMNS:
        return _last_answer(cell, column, task)
    # Where a format has objects of its own, a text that looks like one is what the model wrote.
    value = cells.structured(cell, as_text=True) if cells_are_text or column == "choices" else cell
    match column, value:
        case "choices", [{"turns": turns}, *others]:  # MT-Bench, and Arena-Hard before version 2
            first, *later = turns_in(turns)
            unread |= {
                k: v for k, v in {"later_turns": later, "later_choices": others}.items() if v
            }
            return cells.text(first)
    if not isinstance(value, str) and (
        reply := reply_in({"choices": value} if column == "choices" else value)
    ):
        return _unpacked(reply, unread)
    if column == "choices":
        raise ValueError("there is no answer in 'choices'. Say where it is: --column answer=PATH")
    return cells.text(cell)


def _unpacked(reply: Cells, unread: Cells) -> str:
    """Return the text of a model's reply, and add its other parts to the row's unread cells."""
    messages = reply.pop("messages")
    reply["tool_calls"] = [call for message in messages for call in message["tool_calls"]]
    if len(messages) > 1:
        reply["messages"] = messages
    unread |= {name: cell for name, cell in reply.items() if cell and name not in unread}
    return cells.text(final_text(messages))


def _last_answer(cell: Any, column: str, task: Task | None) -> str:
    """Return the assistant's last text in a transcript, which the user's thanks may follow."""
    match transcript := cells.structured(cell):
        case [*_, {"role": "assistant", "content": {"answer": text} | text}] if not isinstance(
            text, list | None
        ):
            return cells.text(text)
    messages = _messages(transcript) if isinstance(transcript, list) else []
    if (text := final_text(messages)) is None:
        raise ValueError(f"there is no answer in '{column}'")
    if task and messages[-1]["role"] == "user":
        asked = task.for_arms().messages[-1]["content"]
        said = [_asked(message["content"]) for message in messages if message["role"] == "user"]
        if said[-1] == _asked(asked) and (len(task.for_arms().messages) > 1 or said[0] != said[-1]):
            raise ValueError(
                f"there is no answer in '{column}', which ends with the task's question. If only "
                f"its first message is the question, say so: --column 'question={column}[0]'"
            )
    return cells.text(text)


def _take(unread: Cells, names: Sequence[str], read: Callable[[Any], Any]) -> Any:
    """Read and remove the first of these cells that can be read. The others stay unused."""
    for name in names:
        if name in unread:
            try:
                value = read(unread[name])
            except ShortenedError:
                raise
            except ValueError:
                continue
            del unread[name]
            return value
    return None


def _messages(cell: Any) -> list[dict[str, Any]]:
    match transcript := cells.structured(cell):
        case [*earlier, {"content": {"answer": text}} as last]:  # Arena-Hard 2
            return neutral_messages([*earlier, {**last, "content": text}])
    return neutral_messages(transcript)


def _calls(cell: Any) -> list[dict[str, Any]]:
    return neutral_calls(cells.structured(cell))


def _passages(cell: Any) -> list[str]:
    return [cells.text(passage) for passage in neutral_passages(cells.listed(cell))]


def _amount(cell: Any) -> float | None:
    return cells.amount(cell, "an amount")


def _count(cell: Any) -> int | None:
    return cells.count(cell, "a count")


def _latency_s(unread: Cells) -> float | None:
    seconds: float | None = _take(unread, ("latency_s", "latency_seconds", "latency"), _amount)
    milliseconds = _take(unread, ("latency_ms",), _amount) if seconds is None else None
    return seconds if milliseconds is None else milliseconds / 1000


def _tokens(unread: Cells) -> int | None:
    """Return the total of tokens: as given, as the sum of its two parts, or from `usage`."""
    total: int | None = _take(unread, ("tokens", "total_tokens"), _count)
    for names in (names for names in _TOKEN_PARTS if names[0] in unread):
        with suppress(ValueError):
            parts = [part for name in names if (part := _count(unread.get(name))) is not None]
            if len(parts) == 2 and total in (None, sum(parts)):
                total = sum(parts)
                del unread[names[0]], unread[names[1]]
    return _take(unread, ("usage", "tokens"), _tokens_in_usage) if total is None else total


def _tokens_in_usage(cell: Any) -> int:
    usage = cells.structured(cell)
    if not isinstance(usage, dict) or (total := _tokens(dict(usage))) is None:
        raise ValueError("it holds no count of tokens")
    if "total_tokens" in usage:
        return total
    # Anthropic counts cached input apart from the rest.
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return total + sum(_count(usage.get(name)) or 0 for name in cached)


def _adds_nothing(messages: list[dict[str, Any]], task: Task, answer: str) -> bool:
    """Tell whether a transcript holds only the task's question and, at most, the answer."""
    said = " ".join(" ".join(message["content"] for message in messages).split())
    asked = _normalized(task.question)
    has_calls = any(message["tool_calls"] for message in messages)
    return not has_calls and said in (asked, " ".join(f"{asked} {answer}".split()))


def _describes(task: Task, name: str) -> bool:
    """Tell whether a column such as `model` is about the task, and not about an answer to it."""
    return name in task.columns and task.columns.keys().isdisjoint(ANSWER_COLUMNS)


def _repeats_plainly(task: Task, name: str, cell: Any) -> bool:
    """Tell whether a cell is the task's own question or reference, letter for letter."""
    if name in task.columns:
        return False
    if name in REFERENCE_COLUMNS:
        return bool(cell == task.reference)
    return name in QUESTION_COLUMNS and cell == task.question


def _repeats(task: Task | None, name: str, cell: Any) -> bool:
    """Tell whether a cell only repeats what the task says."""
    if task is None:
        return name in QUESTION_COLUMNS
    if name in task.columns:
        return _normalized(cell) == _normalized(task.columns[name])
    if name in QUESTION_COLUMNS + CONVERSATION_COLUMNS:
        given = (_normalized(each) for each in (cell, turns_in(cell)[0]))
        return not _gists(task).isdisjoint(map(cells.gist, given))
    if name in REFERENCE_COLUMNS:
        return task.reference in (cells.text(cell), cells.text(turns_in(cell)[0]))
    with suppress(ValueError):
        if name in TAG_COLUMNS or name == "relevant":
            return cells.tags(cell) == (task.relevant if name == "relevant" else task.tags)
        if name == "key_facts":
            return cells.items(cell, ";|\n") == task.key_facts
    return name == "group" and cells.identifier(cell) == task.group


def _wordings(task: Task) -> tuple[str, str]:
    """Return a task's question without Alpaca's `input`, and with it."""
    given = _normalized(task.columns.get("input"))
    instruction = _normalized(task.question).removesuffix(f" {given}")
    return instruction, f"{instruction} {given}".strip()


def _gists(task: Task) -> set[str]:
    return set(map(cells.gist, _wordings(task)))


def _normalized(question: Any) -> str:
    """Return a question's text without the differences of spacing that copying brings."""
    if question is None:
        return ""
    with suppress(ValueError):
        question = question_in(question)
        if isinstance(question, list):
            question = " ".join(message["content"] for message in question)
    return " ".join(cells.text(question).split())
