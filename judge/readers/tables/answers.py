"""Reads a file of answers, with the tool calls, context and costs that stand beside them."""

from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NewType, Self

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.chat_cells import reply_in
from judge.readers.tables.columns import (
    ANSWER_COLUMNS,
    ANSWER_FIELDS,
    AUTHOR_COLUMNS,
    BOOKKEEPING,
    CONTEXT_COLUMNS,
    ID_COLUMNS,
    QUESTION_COLUMNS,
    TASK_FIELDS,
    TOOL_CALL_COLUMNS,
    TRANSCRIPT_COLUMNS,
    ColumnPaths,
    Columns,
    one_of_each,
)
from judge.readers.tables.file_cells import files_in_cell
from judge.readers.tables.in_memory import Table
from judge.readers.tables.printouts import ShortenedError
from judge.readers.tables.rows import TEXT_CELL_SUFFIXES
from judge.readers.tables.task_matching import (
    TaskMatcher,
    adds_nothing,
    ends_with_the_question,
    repeats,
    repeats_plainly,
)
from judge.readers.tables.tasks import by_id, turns_in
from judge.records.tasks import Task
from synthesis.core.content import Content
from synthesis.core.finish_reasons import FINISH_FIELDS, says_cut_off
from synthesis.core.outputs import DECLINE_MARK
from synthesis.core.response import Response
from synthesis.core.transcripts import final_text, neutral_calls, neutral_messages, neutral_passages

_CUT_OFF_COLUMNS = ("cut_off", "truncated", "is_truncated")
_MAY_BE_THE_TASKS = frozenset({"context", "status", *_CUT_OFF_COLUMNS})
_METADATA_COLUMNS = frozenset({"metadata", "response_metadata"})
_TOKEN_PARTS = (("input_tokens", "output_tokens"), ("prompt_tokens", "completion_tokens"))
# Many data sets keep the right answer in `answer`, and a model's under one of these names.
_ANSWER_RIVALS = (
    *("answer", "output", "response", "completion", "prediction", "pred", "generation"),
    *("generated_answer", "generated_text", "predicted_answer", "actual_output", "actual_answer"),
    *("model_answer", "model_output", "model_response", "llm_answer", "llm_output", "llm_response"),
)
_COLUMNS = Columns(
    one_of_each(ID_COLUMNS + QUESTION_COLUMNS, (*ANSWER_COLUMNS, "answer_files", "files")),
    "'id' and 'answer' columns",
    same_in_every_row=False,  # one row may hold an `answer`, and the next `messages`
    fields=(*ANSWER_FIELDS, *TASK_FIELDS),
    needed=("id", "answer"),
    rivals=[("answer", _ANSWER_RIVALS)],
)

Failure = NewType("Failure", str)
"""Why a sample has no answer, in a tool's words. It may name the model, so no judge may see it."""


@dataclass(frozen=True)
class AnswerFile:
    """One arm's answers, from a table or from another tool's log."""

    responses: dict[str, Response] = field(default_factory=dict)
    """By task id, the arm's first sample, which is empty if it failed."""
    authors: list[str] = field(default_factory=list)
    """The models that the file names as having written its answers."""
    unused: dict[str, dict[str, str]] = field(default_factory=dict)
    """By task id, the text of each filled column that was not used. Most tasks have none."""
    samples: dict[str, list[Response | Failure]] = field(default_factory=dict)
    """By task id, every sample, for the tasks that have several or a failed one."""
    feedback: dict[str, dict[str, float]] = field(default_factory=dict)
    """By task id and then by name, the ratings in a file of traces."""
    notes: list[str] = field(default_factory=list)
    """Sentences that say what the reader of a log left out."""
    listed: dict[str, list[Content]] = field(default_factory=dict)
    """By task id, the files in the column `files`, which may be the task's or the answer's."""

    def samples_of(self, task: str) -> list[Response | Failure]:
        """Return a task's samples, each a response or the cause of its failure."""
        return self.samples.get(task) or ([self.responses[task]] if task in self.responses else [])

    def with_only_files(self, keys: Set[str]) -> Self:
        """Return these answers without the marks that were merely typed, as a Response does."""
        responses = {task: each.with_only_files(keys) for task, each in self.responses.items()}
        samples = {
            task: [each if isinstance(each, str) else each.with_only_files(keys) for each in own]
            for task, own in self.samples.items()
        }
        return replace(self, responses=responses, samples=samples)

    def add(self, task: str, sample: Response | Failure) -> None:
        """Add a task's next sample."""
        if task in self.responses or isinstance(sample, str):
            self.samples.setdefault(task, self.samples_of(task)).append(sample)
        self.responses.setdefault(task, Response(answer="") if isinstance(sample, str) else sample)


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
    matcher = TaskMatcher(tasks, tasks_are_apart, id_is_chosen=bool(paths and "id" in paths.given))
    cells_are_text = isinstance(path, Path) and path.suffix.lower() in TEXT_CELL_SUFFIXES
    authors: dict[str, None] = {}
    unused: dict[str, dict[str, str]] = {}

    listed: dict[str, list[Content]] = {}

    def take_files(unread: Cells, name: str) -> list[Content]:
        if files := files_in_cell(unread.get(name), path):
            del unread[name]
        return files

    def id_of(row: Cells) -> str:
        return matcher.id_by_question(row, take_files(dict(row), "files") if "files" in row else [])

    def response_in(key: str, row: Cells) -> Response:
        task = matcher.task_of(key, row)
        unread = {name: cell for name, cell in row.items() if cell != {} and cells.text(cell)}
        unread.pop(next((name for name in ID_COLUMNS if name in row), ""), None)
        answer = _answer(row, unread, task, cells_are_text)
        made = take_files(unread, "answer_files") if "answer_files" in unread else []
        if (
            task
            and not made
            and all(repeats_plainly(task, name, cell) for name, cell in unread.items())
        ):
            return Response(answer=answer)  # the usual row, of which a file may have a million
        for name in unread.keys() & _MAY_BE_THE_TASKS:
            if repeats(task, name, unread[name]):
                del unread[name]
        if files := take_files(unread, "files"):
            listed[key] = files
        messages = _take(unread, TRANSCRIPT_COLUMNS, _messages) or []
        if messages and task and adds_nothing(messages, task, answer):
            messages = []
        response = Response(
            answer=answer,
            messages=messages,
            tool_calls=_take(unread, TOOL_CALL_COLUMNS, _calls) or [],
            context=_take(unread, CONTEXT_COLUMNS, passages_in) or [],
            cost_usd=_take(unread, ("cost_usd", "cost", "total_cost"), cells.amount),
            latency_s=_latency_s(unread),
            tokens=_tokens(unread),
            cut_off=take_cut_off(unread),
            files=made,
        )
        for name in AUTHOR_COLUMNS:
            if isinstance(unread.get(name), str) and not (task and _describes(task, name)):
                authors[cells.text(unread.pop(name))] = None
        if left := {
            name: cells.text(cell)
            for name, cell in unread.items()
            if name not in BOOKKEEPING and not repeats(task, name, cell)
        }:
            unused[key] = left
        return response

    responses = by_id(path, _COLUMNS.at(paths), response_in, id_of)
    return AnswerFile(responses, list(authors), unused, listed=listed)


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
    # JSON and Parquet can hold objects, so there a text that looks like one is the model's own.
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
        answer = reply.pop("answer")
        unread |= {name: part for name, part in reply.items() if part and name not in unread}
        return cells.text(answer)
    if column == "choices":
        raise ValueError("there is no answer in 'choices'. --column answer=PATH says where it is")
    return cells.text(cell)


def _last_answer(cell: Any, column: str, task: Task | None) -> str:
    """Return the assistant's last text in a transcript, even if the user speaks after it."""
    match transcript := cells.structured(cell):
        case [*_, {"role": "assistant", "content": {"answer": text} | text}] if not isinstance(
            text, list | None
        ):
            return cells.text(text)
    messages = _messages(transcript) if isinstance(transcript, list) else []
    if (text := final_text(messages)) is None:
        raise ValueError(f"there is no answer in '{column}'")
    if task and ends_with_the_question(messages, task):
        raise ValueError(
            f"there is no answer in '{column}', which ends with the task's question. If only "
            f"its first message is the question, add --column 'question={column}[0]' to say so"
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


def take_cut_off(unread: Cells) -> bool:
    """Return whether a row says that its answer is unfinished, and remove the cells that say so."""
    names = unread.keys() & _METADATA_COLUMNS
    nested = {name: cells.structured(unread[name], as_text=True) for name in names}
    is_cut_off = says_cut_off(unread | nested)
    for name in unread.keys() & FINISH_FIELDS:
        del unread[name]
    return (
        bool(_take(unread, _CUT_OFF_COLUMNS, partial(cells.flag, column="cut_off"))) or is_cut_off
    )


def _messages(cell: Any) -> list[dict[str, Any]]:
    match transcript := cells.structured(cell):
        case [*earlier, {"content": {"answer": text}} as last]:  # Arena-Hard 2
            return neutral_messages([*earlier, {**last, "content": text}])
    return neutral_messages(transcript)


def _calls(cell: Any) -> list[dict[str, Any]]:
    return neutral_calls(cells.structured(cell))


def passages_in(cell: Any) -> list[str]:
    """Return the text of each retrieved passage in a cell. Raises ValueError."""
    return [cells.text(passage) for passage in neutral_passages(cells.listed(cell))]


def _latency_s(unread: Cells) -> float | None:
    seconds: float | None = _take(unread, ("latency_s", "latency_seconds", "latency"), cells.amount)
    milliseconds = _take(unread, ("latency_ms",), cells.amount) if seconds is None else None
    return seconds if milliseconds is None else milliseconds / 1000


def _tokens(unread: Cells) -> int | None:
    """Return the total of tokens: as given, as the sum of its two parts, or from `usage`."""
    total: int | None = _take(unread, ("tokens", "total_tokens"), cells.count)
    for names in (names for names in _TOKEN_PARTS if names[0] in unread):
        with suppress(ValueError):
            parts = [part for name in names if (part := cells.count(unread.get(name))) is not None]
            if len(parts) == 2 and total in (None, sum(parts)):
                total = sum(parts)
                del unread[names[0]], unread[names[1]]
    return _take(unread, ("usage", "tokens"), tokens_in_usage) if total is None else total


def tokens_in_usage(cell: Any) -> int:
    """Return the total in a provider's `usage` object. Raises ValueError if it has none."""
    usage = cells.structured(cell)
    if not isinstance(usage, dict) or (total := _tokens(dict(usage))) is None:
        raise ValueError("the usage holds no count of tokens")
    if "total_tokens" in usage:
        return total
    # Anthropic counts cached input apart from the rest.
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return total + sum(cells.count(usage.get(name)) or 0 for name in cached)


def _describes(task: Task, name: str) -> bool:
    """Tell whether a column such as `model` is about the task, and not about an answer to it."""
    return name in task.columns and task.columns.keys().isdisjoint(ANSWER_COLUMNS)
