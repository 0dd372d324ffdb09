"""What an arm gave for one task: its answer, and whatever came with it."""

import operator
from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from synthesis.core.content import (
    Content,
    collecting,
    files_in,
    has_file_marks,
    keys_in,
    unplaced,
    with_only_marks,
)
from synthesis.core.finish_reasons import FINISH_FIELDS, says_cut_off
from synthesis.core.nesting import map_texts
from synthesis.core.transcripts import final_text, neutral_calls, neutral_messages, neutral_passages


class ToolCall(BaseModel):
    """One use of a tool, without the ids and vendor's fields that would identify an arm."""

    model_config = ConfigDict(frozen=True)

    name: str
    arguments: Any = {}
    result: str | None = None
    """What the tool returned, where that is known."""


class Message(BaseModel):
    """One turn of a transcript. A tool's result is kept with its call, where that is known."""

    model_config = ConfigDict(frozen=True)

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[ToolCall] = []


class Response(BaseModel):
    """An arm's answer to one task, with what the system retrieved, did and spent to give it.

    Tool calls and messages may be given in OpenAI's, Anthropic's or ShareGPT's form, and are kept
    in one neutral form. Where `answer` or `tool_calls` is left out, it is taken from `messages`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    answer: str = ""
    """The final text. It may be left out where there are tool calls, messages or files."""
    context: list[str] = []
    """The passages that the system retrieved."""
    tool_calls: list[ToolCall] = []
    messages: list[Message] = []
    """The whole transcript, where there is one."""
    cost_usd: float | None = Field(default=None, ge=0)
    latency_s: float | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)
    # It is written only where it is true, so that stored hashes and cache rows stay as they are.
    cut_off: bool = Field(default=False, exclude_if=operator.not_)
    """Whether a limit ended the answer before it was finished. A provider's `finish_reason` or
    `stop_reason` may be given in its place."""
    files: list[Content] = Field(default=[], exclude_if=operator.not_)
    """The pictures and PDFs that the system made, each given as a path or as bytes."""

    @model_validator(mode="before")
    @classmethod
    def _in_neutral_form(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"answer": given}
        if not isinstance(given, Mapping):
            return given
        if len(given) == 1 and isinstance(given.get("answer"), str):
            # Pydantic's copies of the empty defaults would take most of the time.
            return {**given, "context": [], "tool_calls": [], "messages": [], "files": []}
        with collecting(set()) as in_parts:
            messages = neutral_messages(given.get("messages"))
        calls = neutral_calls(given.get("tool_calls")) or [
            call for message in messages for call in message["tool_calls"]
        ]
        answer = final_text(messages) if given.get("answer") is None else given["answer"]
        files = given.get("files") or []
        files = list(files) if isinstance(files, list | tuple) else [files]
        if in_parts and not files:
            files = files_in(with_only_marks(in_parts, final_text(messages) or ""))
        if answer is None and not calls and not files:
            raise ValueError("a response needs 'answer', 'tool_calls' or an assistant's message")
        return {
            **{name: value for name, value in given.items() if name not in FINISH_FIELDS},
            "cut_off": says_cut_off(given) or given.get("cut_off") or False,
            "answer": "" if answer is None else answer,
            "context": neutral_passages(given.get("context")),
            "tool_calls": calls,
            "messages": messages,
            "files": files,
        }

    def with_only_files(self, keys: Set[str]) -> Self:
        """Return it with no marks but those of its own files and of the files with these keys.

        The files whose places its answer holds become its own, if it lists none.
        """
        has_more = self.messages or self.tool_calls or self.context
        if not has_file_marks(repr(self) if has_more else self.answer):
            return self
        clean = self.map_text(partial(with_only_marks, keys | keys_in(unplaced(self.files))))
        return clean.model_copy(update={"files": self.files or files_in(clean.answer)})

    def map_text(self, rewrite: Callable[[str], str]) -> Self:
        """Return a copy with `rewrite` applied to each text that the system wrote.

        Roles and the names of a call's arguments stay as they are.
        """

        def calls(given: list[ToolCall]) -> list[ToolCall]:
            return [ToolCall(**map_texts(dict(call), rewrite)) for call in given]

        messages = [
            turn.model_copy(
                update={"content": rewrite(turn.content), "tool_calls": calls(turn.tool_calls)}
            )
            for turn in self.messages
        ]
        return self.model_copy(
            update={
                "answer": rewrite(self.answer),
                "context": map_texts(self.context, rewrite),
                "tool_calls": calls(self.tool_calls),
                "messages": messages,
            }
        )
