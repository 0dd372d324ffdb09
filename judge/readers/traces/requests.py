"""Turns the spans of one trace into the request that it records."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from sys import intern
from typing import Any

from judge.readers.logs.common import failure
from judge.readers.tables import cells
from judge.readers.tables.answers import Failure
from judge.readers.tables.reading import Reading
from judge.readers.traces import content
from judge.readers.traces.spans import Span
from judge.records.tasks import Task
from synthesis.core.content import MARK
from synthesis.core.models import PromptMessage
from synthesis.core.response import Response
from synthesis.core.transcripts import Fields

PREVIOUS = "previous_question"
"""The column that tells a "yes" in one conversation from a "yes" in another."""

NO_CONTENT = "its question or answer was not recorded"
_UNFINISHED = "it had not ended when the file was written"
UNCLEAR = "no span around its model calls says which of them gave the answer"
_BY_START = attrgetter("start", "id")
_WORK = ("chain", "model", "tool", "retrieval", "embedding")
_UNPAID = ("evaluator", "embedding")
# What happens inside one of these is never the answer.
_ASIDE = ("tool", "retrieval", "guard", "evaluator")


class UnknownError(Exception):
    """A trace records a request, but not what was asked or answered. Its message says why."""


@dataclass(slots=True)
class Request:
    """One question to the user's system, and what came of it."""

    id: str
    """The id of its trace."""
    time: float
    """When it began, in seconds since 1970."""
    question: str | list[PromptMessage]
    answer: str | None = None
    """None if it failed."""
    error: str | None = None
    session: str | None = None
    previous_question: str | None = None
    """What the user last asked in the same session."""
    passages: Sequence[str] = ()
    sources: Sequence[str] = ()
    """The id of each passage, or an empty text where it has none."""
    tool_calls: Sequence[Fields] = ()
    latency_s: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    model: str = ""
    is_cut_off: bool = False
    feedback: dict[str, float] = field(default_factory=dict)
    """By name, the mean of its ratings, on the scale that they were given on."""
    liked: bool | None = None
    """Whether people's feedback was good. None if there is none, or its scale is not known."""
    comment: str = ""
    """What people wrote with their feedback."""

    def task(self) -> Task:
        """Return what was asked. The turns of a session are one group."""
        columns = {PREVIOUS: self.previous_question} if self.previous_question else {}
        return Task(id=self.id, question=self.question, group=self.session, columns=columns)

    def response(self) -> Response | Failure:
        """Return what the system gave, or why it failed."""
        if self.answer is None:
            return failure(self.error)
        return Response(
            answer=self.answer,
            context=list(self.passages),
            tool_calls=list(self.tool_calls),
            cost_usd=self.cost_usd,
            latency_s=self.latency_s,
            tokens=self.tokens,
            cut_off=self.is_cut_off,
        )


class Trace:
    """The spans of one trace, as a tree."""

    def __init__(self, spans: list[Span], notes: Reading) -> None:
        # Of two copies of a span, the one that was written after it had ended counts.
        by_id: dict[str, Span] = {}
        for span in spans:
            if span.id not in by_id or (span.end or 0) > (by_id[span.id].end or 0):
                by_id[span.id] = span
        self._notes = notes
        self._children: dict[str, list[Span]] = defaultdict(list)
        for span in sorted(by_id.values(), key=_BY_START):
            self._children[span.parent if span.parent in by_id else ""].append(span)
        self._tops = [span for span in self._children[""] if span.kind != "evaluator"]
        self.has_root = any(not span.parent or span.is_entry for span in self._tops)
        """Whether the span with which the request began is there."""
        self._steps = self._below("", _ASIDE)
        self._calls: list[Span] = [
            span
            for span in self._steps
            if span.kind == "model"  # two libraries may each record one call, one inside the other
            and not (span.id in self._children and self._holds(span, "model"))
        ]

    def _below(self, parent: str, stop_at: Sequence[str]) -> list[Span]:
        """Return the spans below one, each before its children. It does not enter some kinds."""
        found, waiting = [], self._children.get(parent, [])[::-1]
        while waiting:
            found.append(span := waiting.pop())
            if span.id in self._children and span.kind not in stop_at:
                waiting += self._children[span.id][::-1]
        return found

    def _holds(self, span: Span, *kinds: str) -> bool:
        return any(inner.kind in kinds for inner in self._below(span.id, _ASIDE))

    def request(self, answer_call: str | None = None) -> Request | None:
        """Return the request, or None for a trace of something else, such as a health check.

        `answer_call` is `first` or `last`, and settles which model call gave the answer where the
        trace does not. Raises UnknownError, or ValueError for content that cannot be read.
        """
        around = self._spans_around()
        if not self._calls and not any(span.kind == "chain" and span.input for span in around):
            return None
        asked: list[Fields] = []
        replies: list[Fields] = []
        error = ""
        for span in around:
            asked = asked or content.asked_in(span.input, self._notes)
            replies = replies or content.replied_in(span.output)
            error = error or span.error
        if not error and None in [span.end for span in around or self._tops]:
            raise UnknownError(_UNFINISHED)
        if not error and not replies and self._calls:
            error = self._calls[-1].error  # one that was tried again is not the last
        call = self._source_of(replies) if replies or error else self._answering_call(answer_call)
        if not asked and self._calls:
            asked = self._question_to_model(call or self._calls[0])
        elif self._calls:
            self._add_files(asked[-1])
        if call and not replies:
            replies = content.replied_in(call.output)
        done = content.after_the_question(asked)
        if len(done) == len(asked) or not (replies or error):
            raise UnknownError(NO_CONTENT)
        request = self._begun(content.question_of(asked[: len(asked) - len(done)]))
        request.model = intern(cells.text(call.model)) if call else ""
        if error:
            request.error = failure(error)
            return request
        request.answer = content.text_of(replies)
        request.is_cut_off = bool(call and call.is_cut_off)
        request.tool_calls = self._tool_calls(call, done + replies) or ()
        if documents := self._documents():
            request.sources, request.passages = zip(*documents, strict=True)
        return request

    def _begun(self, question: str | list[PromptMessage]) -> Request:
        """Return the request with what is known of it whether or not it failed."""
        first = self._tops[0]
        request = Request(cells.identifier(first.trace), first.start, question)
        end = max([span.end or 0 for span in self._tops])
        if end <= first.start:  # a trace's own row in Langfuse may have no duration
            end = max([span.end or 0 for span in self._steps])
        request.latency_s = round(end - first.start, 6) if end > first.start else None
        for span in self._steps:
            if span.session:
                request.session = cells.identifier(span.session)
                break
        paid = [s for s in self._below("", _UNPAID) if s.kind not in _UNPAID]
        request.tokens = _total(paid, [span.tokens for span in paid])
        request.cost_usd = _total(paid, [span.cost_usd for span in paid])
        return request

    def _spans_around(self) -> list[Span]:
        """Return the spans that hold all of the work, the outermost first.

        The search ends at the first with both input and output. What lies inside that is a step.
        """
        around: list[Span] = []
        level = self._children[""]
        while True:
            if len(level) > 1:
                level = [span for span in level if self._does_work(span)]
            if len(level) != 1 or level[0].kind not in ("chain", "other"):
                return around
            around.append(level[0])
            if level[0].input and level[0].output:
                return around
            level = self._children.get(level[0].id, [])

    def _does_work(self, span: Span) -> bool:
        return span.kind in _WORK or (span.kind == "other" and self._holds(span, *_WORK))

    def _first_step(self) -> Span:
        return next(span for span in self._steps if span.kind in ("model", "retrieval"))

    def _question_to_model(self, call: Span) -> list[Fields]:
        """Return a call's messages, with the user's own words in place of a prompt's."""
        messages = content.asked_in(call.input)
        said = [each for each in messages if each["role"] == "user"]
        if said and (first := self._first_step()) is not call:
            earliest = content.last_said_in(first.input)
            if earliest and (first.kind == "model" or earliest in said[-1]["content"]):
                said[-1]["content"] = earliest
        self._notes.count(
            "Requests whose question is taken from a model call, as no span around it has one",
            bool(said),
        )
        return messages

    def _add_files(self, question: Fields) -> None:
        """Add the user's pictures to a question whose own span has only its text."""
        first = self._first_step()
        if first.kind == "model" and ("base64" in (sent := str(first.input)) or "blob" in sent):
            marks = (found[0] for found in MARK.finditer(content.last_said_in(first.input)))
            new = [mark for mark in marks if mark not in question["content"]]
            question["content"] = "\n".join([question["content"], *new])

    def _source_of(self, replies: list[Fields]) -> Span | None:
        """Return the model call that wrote an answer which is already known."""
        calls = [call for call in self._calls if not call.error]
        if len({(call.model, call.is_cut_off) for call in calls}) < 2:
            return calls[-1] if calls else None
        answer = content.text_of(replies)
        for call in calls[::-1]:
            if answer and content.text_of(content.replied_in(call.output)) == answer:
                return call
        calls.sort(key=lambda call: call.tokens or 0)
        return calls[-1]._replace(is_cut_off=False)

    def _answering_call(self, choice: str | None) -> Span | None:
        """Return the model call that gave the answer, where no span around the calls has it.

        A rewritten query before an answer looks just like an answer before a check on it. So the
        order of the calls settles nothing, unless a search or a conversation connects them.
        """
        calls = [call for call in self._calls if not call.error]
        searched = max((s.start for s in self._steps if s.kind == "retrieval"), default=0)
        if calls and calls[-1].start < searched and not choice:
            raise UnknownError(UNCLEAR)
        calls = [call for call in calls if call.start >= searched] or calls
        if len(calls) < 2:
            return calls[0] if calls else None
        replies = {call.id: content.replied_in(call.output) for call in calls}
        finals = [c for c in calls if not any(each["tool_calls"] for each in replies[c.id])]
        if not any(replies.values()) or len(finals) < 2:
            return (finals or calls)[-1]
        if choice:
            return finals[0 if choice == "first" else -1]
        for earlier, later in pairwise(finals):
            before, after = (content.asked_in(each.input) for each in (earlier, later))
            if after[: len(before)] != before or not before:
                raise UnknownError(UNCLEAR)
        return finals[-1]  # the same call again, or the same conversation carried on

    def _tool_calls(self, call: Span | None, messages: list[Fields]) -> list[Fields]:
        calls = [
            {
                "name": span.name,
                "arguments": content.arguments_in(span.input),
                "result": f"[error] {span.error}" if span.error else span.output,
            }
            for span in self._steps
            if span.kind == "tool"
        ]
        named = [each for message in messages for each in message["tool_calls"]]
        if not calls and not named and call and "tool" in str(call.input):
            # The tools have no spans of their own, so only the model's input shows them.
            done = content.after_the_question(content.asked_in(call.input))
            named = [each for message in done for each in message["tool_calls"]]
        return calls or named

    def _documents(self) -> list[tuple[str, str]]:
        """Return the id and text of each passage. A search may be inside a tool."""
        found: list[tuple[str, str]] = []
        for span in self._below("", ("retrieval", "guard", "evaluator")):
            if span.kind == "retrieval":
                found += content.documents_in(span.output)
        if len(whole := [each for each in found if each[1]]) < len(found):
            self._notes.count("Requests whose retrieved documents were recorded without their text")
        return list(dict.fromkeys(whole))


def _total(spans: list[Span], amounts: list[Any]) -> Any:
    """Return the sum of the spans' tokens or costs, or None if a model call lacks its own.

    A parent may state the sum of its children, so it counts only where it states more.
    """
    if not any(amounts):
        return None
    totals: dict[str, Any] = {}
    for span, amount in zip(reversed(spans), reversed(amounts), strict=True):
        total = max(amount or 0, totals.pop(span.id, 0))
        if not total and span.kind == "model" and not span.error:
            return amounts[0] if spans[0].kind == "chain" else None
        totals[span.parent] = totals.get(span.parent, 0) + total
    return sum(totals.values())
