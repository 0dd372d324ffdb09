"""Writes a pair of responses as the text that a judge reads."""

import json
from collections.abc import Iterator, Sequence
from textwrap import indent

from synthesis.core.content import unplaced
from synthesis.core.response import Response, ToolCall

_SPEAKERS = {"system": "System", "user": "User", "assistant": "Assistant", "tool": "Tool result"}


def pair_texts(first: Response, second: Response) -> tuple[str, str]:
    """Return both responses as text, in one layout.

    Two plain answers stay as they are. Otherwise both are laid out under headings, with everything
    that a system wrote indented, so that an answer cannot imitate a tool call that it never made.
    An answer's files follow its text, as marks.
    """
    has_context = bool(first.context or second.context)
    has_steps = any(each.tool_calls or each.messages for each in (first, second))
    if not has_context and not has_steps:
        return _with_its_files(first), _with_its_files(second)

    def text(response: Response) -> str:
        parts = [*_context(response.context)] if has_context else []
        parts += _steps(response) if has_steps else []
        return "\n".join([*parts, _section("Final answer", _with_its_files(response, *parts))])

    return text(first), text(second)


def _with_its_files(response: Response, *shown_before: str) -> str:
    marks = response.files and unplaced(response.files, response.answer, *shown_before)
    return f"{response.answer}\n{marks}".lstrip() if marks else response.answer


def steps_text(response: Response) -> str:
    """Return a response's transcript and tool calls as text, in the same form for every vendor."""
    return "\n".join(_steps(response))


def _section(heading: str, text: str) -> str:
    return f"{heading}:\n{indent(text or '(none)', '    ')}"


def _context(passages: Sequence[str]) -> Iterator[str]:
    for number, passage in enumerate(passages, start=1):
        yield _section(f"Retrieved passage {number}", passage)
    if not passages:
        yield _section("Retrieved passages", "")


def _steps(response: Response) -> Iterator[str]:
    turns = list(response.messages)
    if turns and turns[-1].role == "assistant" and turns[-1].content == response.answer:
        turns[-1] = turns[-1].model_copy(update={"content": ""})  # it is shown as the final answer
    in_transcript = [call for turn in turns for call in turn.tool_calls]
    for turn in turns:
        if turn.content:
            yield _section(_SPEAKERS[turn.role], turn.content)
        yield from map(_tool_call, turn.tool_calls)
    for call in response.tool_calls:  # one that is made twice must be shown twice
        if call in in_transcript:
            in_transcript.remove(call)
        else:
            yield _tool_call(call)
    if not response.tool_calls and not any(turn.content for turn in turns):
        yield _section("Tool calls", "")


def _tool_call(call: ToolCall) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    text = _section("Tool call", f"{call.name} {arguments}")
    return text if call.result is None else f"{text}\n{_section('Tool result', call.result)}"
