"""Lays out questions and responses as titled parts, and writes a pair as the text a judge reads."""

import json
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import NamedTuple

from judge.records.tasks import Task
from synthesis.core.content import unplaced
from synthesis.core.outputs import Answer
from synthesis.core.response import Response, ToolCall

_SPEAKERS = {"system": "System", "user": "User", "assistant": "Assistant", "tool": "Tool result"}


class Part(NamedTuple):
    """A turn, a tool call or a passage. A plain question or answer is one part with no title."""

    title: str
    text: str


def pair_texts(first: Response, second: Response) -> tuple[str, str]:
    """Return both responses as text, in one layout.

    Two plain answers stay as they are. Otherwise both are laid out under headings, with everything
    that a system wrote indented, so that an answer cannot imitate a tool call that it never made.
    """
    one, other = pair_parts(first, second)
    return _as_text(one), _as_text(other)


def pair_parts(first: Response, second: Response) -> tuple[list[Part], list[Part]]:
    """Return both responses as parts, in one layout. An answer's files follow its text."""
    has_context = bool(first.context or second.context)
    has_steps = any(each.tool_calls or each.messages for each in (first, second))

    def laid_out(response: Response) -> list[Part]:
        parts = [*_context(response.context)] if has_context else []
        parts += _steps(response) if has_steps else []
        answer = with_its_files(response, *(part.text for part in parts))
        return [*parts, _section("Final answer", answer) if parts else Part("", answer)]

    return laid_out(first), laid_out(second)


def steps_of(response: Response) -> list[Part]:
    """Return a response's transcript and tool calls, in the same form for every vendor."""
    return list(_steps(response))


def question_parts(task: Task) -> list[Part]:
    """Return a task's question, turn by turn, after those of its files that no turn holds.

    For a simulated user, that is its goal and persona, and any first message that it was given.
    """
    if not isinstance(task.question, str):
        parts = [Part(turn["role"].capitalize(), turn["content"]) for turn in task.question]
    elif task.has_user:
        parts = [Part("First message", task.question)]
    else:
        return [Part("", task.question_text())]
    role = [Part("The user's goal", task.goal), Part("The user's persona", task.persona)]
    files = Part("", unplaced(task.files, *(part.text for part in parts)))
    return [part for part in (*role, files, *parts) if part.text]


def ending_of(answer: Answer) -> str:
    """Say how a conversation with a simulated user ended. Any other answer gives an empty text."""
    if answer.ended_by is None:
        return ""
    turns = f"{len(answer.replies)} turn{'s' * (len(answer.replies) > 1)}"
    if answer.ended_by == "user":
        return f"The user ended the conversation after {turns}."
    return f"The conversation was stopped at the limit of {turns}."


def with_its_files(response: Response, *shown_before: str) -> str:
    """Return an answer's text, followed by those of its files that have no place yet."""
    marks = response.files and unplaced(response.files, response.answer, *shown_before)
    return f"{response.answer}\n{marks}".lstrip() if marks else response.answer


def _as_text(parts: Sequence[Part]) -> str:
    return "\n".join(
        f"{title}:\n{indent(text, '    ')}" if title else text for title, text in parts
    )


def _section(title: str, text: str) -> Part:
    return Part(title, text or "(none)")


def _context(passages: Sequence[str]) -> Iterator[Part]:
    for number, passage in enumerate(passages, start=1):
        yield _section(f"Retrieved passage {number}", passage)
    if not passages:
        yield _section("Retrieved passages", "")


def _steps(response: Response) -> Iterator[Part]:
    turns = list(response.messages)
    if turns and turns[-1].role == "assistant" and turns[-1].content == response.answer:
        turns[-1] = turns[-1].model_copy(update={"content": ""})  # it is shown as the final answer
    in_transcript = [call for turn in turns for call in turn.tool_calls]
    for turn in turns:
        if turn.content:
            yield _section(_SPEAKERS[turn.role], turn.content)
        for call in turn.tool_calls:
            yield from _tool_call(call)
    for call in response.tool_calls:  # one that is made twice must be shown twice
        if call in in_transcript:
            in_transcript.remove(call)
        else:
            yield from _tool_call(call)
    if not response.tool_calls and not any(turn.content for turn in turns):
        yield _section("Tool calls", "")


def _tool_call(call: ToolCall) -> Iterator[Part]:
    yield _section("Tool call", f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}")
    if call.result is not None:
        yield _section("Tool result", call.result)
