"""The records of what a run makes before any judging: notes, answers and batches of requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any, Literal, Self

from pydantic import BaseModel

from synthesis.core.content import Content, including_marked
from synthesis.core.models import Call, Completion, ModelSpec
from synthesis.core.response import Message, Response, ToolCall
from synthesis.core.thinking import split_thinking

GRADED_BY = {"dependency": "confidence", "constraint": "severity", "risk": "severity"}
DECLINE_MARK = "[declined]"
"""The answer by which any arm can decline."""
DECLINED = "declined"
"""The kind of failure of an answer that the arm chose not to give."""
USER_FAULT = "simulated_user"
"""The kind of failure of a conversation that its simulated user could not go on with."""
SESSION_LOST = "session_lost"
"""The kind of failure of a turn that a service's session may or may not hold."""


class Outcome(BaseModel):
    """The base of every record in a journal, such as a note, an answer or a verdict."""

    failure: str | None = None
    """The kind of failure, or None for a success."""
    detail: str | None = None
    call: Call | None = None
    at: float | None = None
    """When it was recorded, in seconds since 1970."""

    @property
    def key(self) -> tuple[object, ...]:
        """What the record is about. A later record with the same key replaces it."""
        raise NotImplementedError

    def as_reused(self) -> Self:
        """Return a copy for another run, marked as costing that run nothing."""
        if self.call is None:
            return self.model_copy()
        reused = {"cached": True, "made_at": self.call.made_at or self.at}
        return self.model_copy(update={"call": self.call.model_copy(update=reused)})

    @property
    def cut_off(self) -> bool:
        return self.call is not None and self.call.finish_reason == "length"


@dataclass(frozen=True)
class Context:
    """The evidence or notes that an arm's model is shown with a question."""

    text: str
    sources: list[str]
    """The ids that it cites, in order."""
    truncated: bool
    """There was more than the budget could hold."""


class NoteClaim(BaseModel):
    text: str
    sources: list[str]
    """Evidence ids."""
    field: Literal["purpose", "ownership", "dependency", "constraint", "risk", "evolution"] = (
        "purpose"
    )
    level: Literal["low", "medium", "high"] | None = None
    """The confidence of a dependency, or the severity of a constraint or risk."""
    computed: bool = False
    """Whether code worked it out from the evidence, and no model wrote it."""

    @property
    def graded_text(self) -> str:
        return f"{self.text} ({self.level} {GRADED_BY[self.field]})" if self.level else self.text


class Note(Outcome):
    """What synthesis wrote about one entity."""

    arm: str
    entity: str
    claims: list[NoteClaim] = []
    dropped_claims: int = 0
    """Claims that cited nothing from the evidence shown."""

    @property
    def key(self) -> tuple[str, str]:
        return self.arm, self.entity


class Retrieved(BaseModel):
    """How an answer's context was put together."""

    sources: list[str]
    truncated: bool
    latency_s: float


class Answer(Outcome):
    """What one arm gave for one task, or why it gave nothing."""

    task: str
    arm: str
    sample: int = 1
    answer: str | None = None
    context: str | None = None
    """The context that blind-judge made for a context arm."""
    retrieved: Retrieved | None = None
    passages: list[str] | None = None
    """The context that the user's own system says it retrieved."""
    tool_calls: list[ToolCall] | None = None
    messages: list[Message] | None = None
    cost_usd: float | None = None
    """The cost that the user's system reported. It also reports `latency_s` and `tokens`."""
    latency_s: float | None = None
    tokens: int | None = None
    thinking: str | None = None
    """The private thinking that was taken off the start of the answer."""
    unused: dict[str, str] | None = None
    """The columns of its file that nothing reads."""
    unfinished: bool | None = None
    """True where its file or the user's system says that a limit cut it off."""
    files: list[Content] | None = None
    """The pictures and PDFs that the arm made."""
    ended_by: Literal["user", "max_turns"] | None = None
    """How a conversation with a simulated user came to its end."""

    @property
    def cut_off(self) -> bool:
        return bool(self.unfinished) or super().cut_off

    @property
    def content(self) -> tuple[object, ...]:
        """Everything that the arm gave. Two answers are identical only if all of it is."""
        texts = self.answer, self.passages, self.tool_calls, self.steps, self.unused
        return (*texts, *(file.sha256 for file in self.files)) if self.files else texts

    @property
    def every_file(self) -> list[Content]:
        """Its own files, and then those in its transcript, its tools' results and its context."""
        calls = [*(self.tool_calls or ()), *(c for turn in self.steps for c in turn.tool_calls)]
        texts = [*(turn.content for turn in self.steps), *(call.result for call in calls)]
        return including_marked(self.files or (), self.answer, *texts, *(self.passages or ()))

    @property
    def dollars(self) -> float | None:
        """What it cost: as its system reported, or else by its call."""
        return self.call.cost_usd if self.cost_usd is None and self.call else self.cost_usd

    @property
    def seconds(self) -> float | None:
        """How long it took: as its system reported, or else by its call, unless in a batch."""
        is_timed = self.latency_s is None and self.call is not None and self.call.was_live
        return self.call.latency_s if self.call and is_timed else self.latency_s

    @property
    def steps(self) -> list[Message]:
        """The transcript without the arm's own prompt, which would give it away to a judge."""
        if not self.messages:
            return []
        if self.ended_by or self.failure == USER_FAULT:  # it begins with the user's own words
            return self.messages
        turns = [turn for turn in self.messages if turn.role != "system"]
        steps = list(dropwhile(lambda turn: turn.role == "user", turns))
        return [] if steps == [Message(role="assistant", content=self.answer or "")] else steps

    @property
    def replies(self) -> list[str]:
        """What the arm said: each of its turns with a simulated user, or else its one answer."""
        if not self.ended_by:
            return [] if self.answer is None else [self.answer]
        return [turn.content for turn in self.steps if turn.role == "assistant"]

    def fill(self, response: Response) -> None:
        """Copy a response's parts, with its thinking apart. An empty response is a failure."""
        self.thinking, text = split_thinking(response.answer)
        if not text.strip() and not response.tool_calls and not response.files:
            self.failure, self.detail = "empty", "the answer has no text"
            return
        vars(self).update(  # pydantic's way of setting each field would take most of the time
            answer=text.strip(),
            passages=response.context or None,
            tool_calls=response.tool_calls or None,
            messages=[_without_thinking(turn) for turn in response.messages] or None,
            cost_usd=response.cost_usd,
            latency_s=response.latency_s,
            tokens=response.tokens,
            unfinished=response.cut_off or None,
            files=response.files or None,
        )

    @property
    def key(self) -> tuple[str, str, int]:
        return self.task, self.arm, self.sample


def _without_thinking(turn: Message) -> Message:
    if turn.role != "assistant":
        return turn
    return turn.model_copy(update={"content": split_thinking(turn.content)[1].strip()})


class Turn(Outcome):
    """One call in a conversation with a simulated user: of that user, or of an arm."""

    task: str
    sample: int
    arm: str | None = None
    """None for the user's turn. An arm's turn has no text, since its answer holds that."""
    after: str = ""
    """For the user's turn, a hash of the conversation so far."""
    text: str | None = None
    """What the user said. None where they ended the conversation, or failed."""

    @property
    def key(self) -> tuple[str, int, str | None, str]:
        return self.task, self.sample, self.arm, self.after


class CheckedClaim(BaseModel):
    text: str
    sources: list[str]
    status: Literal["accepted", "rejected", "uncertain"]


class BatchEvent(Outcome):
    """One step in the life of a run's batches.

    A batch is `submitted` and later has `ended`. Before that, `submitting` records it under a tag,
    in case the provider's reply never arrives. Each request gets a `result`. A call that was
    `given_up` has its results forgotten, so that it can be asked again. `finished` ends the run.
    """

    event: Literal["submitting", "submitted", "result", "ended", "given_up", "finished"]
    id: str = ""
    model: ModelSpec | None = None
    requests: list[str] | None = None
    sent: dict[str, Any] | None = None
    completion: Completion | None = None
    tokens: int | None = None
    """The estimated input of a batch. Where one `ended` on a full queue, the most for the next."""

    @property
    def key(self) -> tuple[str, str]:
        return self.event, self.id


def unfinished(events: Sequence[BatchEvent]) -> Sequence[BatchEvent]:
    """Return the events since the run last came to an end."""
    ends = [place for place, each in enumerate(events, start=1) if each.event == "finished"]
    return events[max(ends, default=0) :]
