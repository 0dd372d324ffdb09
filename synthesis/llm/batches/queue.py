"""Sends requests through providers' batch APIs, over as many runs of the command as that takes."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast
from uuid import uuid4

from synthesis.core.attachments import file_tokens, files_of, with_files
from synthesis.core.errors import Halt
from synthesis.core.models import Call, Completion, ModelSpec
from synthesis.core.outputs import BatchEvent
from synthesis.core.secrets import Redactor
from synthesis.llm.batches.apis import BatchApi, batch_api, has_batch_api
from synthesis.llm.call_params import as_recorded, as_sent, changed_settings
from synthesis.llm.meter import AttemptLog, Meter
from synthesis.llm.prices import BATCH_DISCOUNT
from synthesis.llm.transport import AttemptError, ErrorKind, without_secrets

POLL_EVERY_S = 30.0
_SUBMISSIONS = 3
_ID_LENGTH = 48  # Anthropic allows 64 characters
_WORTH_RESUBMITTING = ("server", "rate_limit", "timeout")
_MOST_REQUESTS = 50_000  # OpenAI's limits, which are the lower of the two providers'
_MOST_BYTES = 190_000_000
_BYTES_PER_TOKEN = 3
_QUEUE_IS_FULL = re.compile(r"enqueued token limit|token_limit_exceeded", re.IGNORECASE)
_STATED_LIMIT = re.compile(r"Limit: (\d[\d,]*)")

Bodies = dict[str, dict[str, Any]]


class Deferred(Exception):
    """The request has joined a batch, and its job must be run again when that has ended."""


class Waiting(Halt):
    """The run stops for now, because the provider is still working on its batches."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "Run the same command later, or with --wait.")


@dataclass
class _Queue:
    """The requests that wait for one model with the same settings, by their ids."""

    api: BatchApi
    sent: dict[str, Any]
    bodies: Bodies = field(default_factory=dict)


def batch_calls(events: Sequence[BatchEvent]) -> list[Call]:
    """Return a call for each request that ran in a batch, or that is still with the provider."""
    ended = {event.id for event in events if event.event == "ended"}
    answered = [event for event in events if event.event == "result"]
    calls = [
        Call(model="", sent=event.sent or {}, cost_usd=_cost(event.completion))
        for event in answered
    ]
    return calls + [
        Call(model="", sent=event.sent or {}, attempts=len(event.requests or ()))
        for event in events
        if event.event == "submitted" and event.id not in ended
    ]


def _cost(completion: Completion | None) -> float:
    return (completion.cost_usd or 0.0) * BATCH_DISCOUNT if completion else 0.0


class Batches:
    """Queues requests, submits them as batches and collects the results, recording each step."""

    def __init__(
        self,
        events: Sequence[BatchEvent],
        append: Callable[[BatchEvent], None],
        meter: Meter,
        redactor: Redactor,
        submits: bool,
        waits: bool,
    ) -> None:
        """Resume from the recorded `events`, and record new ones with `append`.

        Unless `submits` is true, it only collects batches that were submitted earlier. With
        `waits`, it polls until they have ended.
        """
        self._append, self._meter, self._redactor = append, meter, redactor
        self._submits, self._waits = submits, waits
        self._pending: dict[str, BatchEvent] = {}
        self._unconfirmed: list[BatchEvent] = []
        self._known: set[str] = set()
        self._results: dict[str, dict[str, BatchEvent]] = {}
        self._room: dict[str, int] = {}
        """By model, how many tokens to submit at once, where the provider has refused more."""
        self._queued_tokens = Counter[str]()
        self._queue_is_busy = False
        for event in events:
            self._apply(event)
        self._queues: dict[tuple[ModelSpec, str], _Queue] = {}

    def takes(self, model: ModelSpec) -> bool:
        """Say whether this model's requests go into batches."""
        return self._submits and has_batch_api(model)

    def result(self, call: str, ask: int, attempts: AttemptLog) -> Completion | str:
        """Return a request's reply if a batch has given one, or else the id to queue it under.

        Raises AttemptError if the request has failed and is not to be submitted again.
        """
        for submission in range(_SUBMISSIONS):
            request = f"{call[:_ID_LENGTH]}-{ask}-{submission}"
            if not (found := self._results.get(call[:_ID_LENGTH], {}).get(request)):
                return request
            attempts.add(found.sent or {}, found.completion, 0.0)
            if found.completion and not found.failure:
                return found.completion
            error = AttemptError(cast(ErrorKind, found.failure), found.detail or "")
            if error.kind not in _WORTH_RESUBMITTING:
                break
        raise error

    def give_up(self, call: str) -> None:
        """Forget a failed call's results, so that a later run can ask again."""
        if call[:_ID_LENGTH] in self._results:
            self._record(event="given_up", id=call[:_ID_LENGTH])

    def queue(
        self,
        request: str,
        model: ModelSpec,
        messages: Any,
        settings: dict[str, Any],
        blinds_files: bool = False,
    ) -> None:
        """Add a request to the next batch.

        One for which the caps or the provider's queue have no room gets its turn in a later batch.
        """
        api = batch_api(model)
        tokens = _input_tokens(body := api.body(messages, settings))
        tokens += file_tokens(files := files_of(messages), model.name)
        queued, room = self._queued_tokens[model.name], self._room.get(model.name)
        if queued and room is not None and queued + tokens > room:
            return
        if self._meter.reserve_now(model, messages, settings, BATCH_DISCOUNT):
            body = api.body(with_files(messages, blinds_files), settings) if files else body
            sent = as_recorded(as_sent(settings, changed_settings(settings, body)))
            queue = self._queues.setdefault((model, json.dumps(settings)), _Queue(api, sent))
            queue.bodies[request] = body
            self._queued_tokens[model.name] += tokens

    async def flush(self) -> None:
        """Submit the queued requests and collect the results. Raises Waiting if some are due."""
        try:
            await self._find_unconfirmed()
            for (model, _), queue in self._queues.items():
                for bodies in _in_parts(queue.bodies):
                    await self._submit(model, queue, bodies)
            self._queues.clear()
            self._queued_tokens.clear()
            while True:
                for batch in list(self._pending.values()):
                    await self._collect(batch)
                if not self._pending:
                    break
                count = sum(len(batch.requests or ()) for batch in self._pending.values())
                ids = ", ".join(self._pending)
                await self._wait(f"{count:,} requests are waiting at the provider, in {ids}.")
            if self._queue_is_busy:
                self._queue_is_busy = False
                await self._wait("The provider's queue of batches is full.")
        except Waiting:
            raise
        except Halt as halt:
            raise Halt(self._redactor.error(halt.cause), halt.fix) from None
        self._meter.release_all()

    def finish(self) -> None:
        """Record that the run has come to an end, unless a batch is still with the provider."""
        if not self._pending:
            self._record(event="finished")

    async def _submit(self, model: ModelSpec, queue: _Queue, bodies: Bodies) -> None:
        tag, tokens = uuid4().hex, sum(map(_input_tokens, bodies.values()))
        facts = {"model": model, "requests": [*bodies], "sent": queue.sent, "tokens": tokens}
        order = self._record(event="submitting", id=tag, **facts)
        try:
            self._confirm(order, await queue.api.submit(bodies, tag))
        except Halt as halt:
            if not self._was_refused_as_queue_is_full(order, halt.cause):
                raise

    def _was_refused_as_queue_is_full(self, batch: BatchEvent, refusal: str) -> bool:
        """If OpenAI refused a batch for too many enqueued tokens, note how many to submit next."""
        if not _QUEUE_IS_FULL.search(refusal):
            return False
        tokens, size = batch.tokens or 0, len(batch.requests or ())
        stated = _STATED_LIMIT.search(refusal)
        limit = int(stated[1].replace(",", "")) if stated else 0
        if stated and tokens > limit:  # the batch alone exceeds the limit
            if size == 1:
                return False
            room = limit * 9 // 10
        else:  # other batches fill the queue, or our count is low, though hardly by four times
            room, self._queue_is_busy = max(tokens // 2, limit // 4), True
        self._record(event="ended", id=batch.id, model=batch.model, tokens=room)
        self._meter.refund(size)
        return True

    async def _wait(self, cause: str) -> None:
        """Sleep until the next poll, or raise Waiting if the run is not to wait."""
        if not self._waits:
            raise Waiting(cause)
        await asyncio.sleep(POLL_EVERY_S)

    async def _find_unconfirmed(self) -> None:
        """Look for batches whose submission got no reply. The provider charges for any it took."""
        while self._unconfirmed:
            order, found = self._unconfirmed.pop(), []
            with suppress(Halt):  # a gateway may not list batches
                api = batch_api(cast(ModelSpec, order.model))
                found = await api.find(order.id, len(order.requests or ()), order.at or 0)
            if len(new := set(found) - self._known) == 1:
                self._confirm(order, new.pop())

    def _confirm(self, order: BatchEvent, batch: str) -> None:
        """Record that the provider has taken an order, under the id `batch`."""
        same = {name: getattr(order, name) for name in ("model", "requests", "sent", "tokens")}
        self._record(event="submitted", id=batch, **same)

    async def _collect(self, batch: BatchEvent) -> None:
        """Record a batch's results, if it has ended."""
        model = cast(ModelSpec, batch.model)
        if (results := await batch_api(model).results(batch.id)) is None:
            return
        redactor = self._redactor.including(model.header_variables)
        if refusal := results.get(""):
            if self._was_refused_as_queue_is_full(batch, str(refusal)):
                return
            self._record(event="ended", id=batch.id)
            cause = f"The batch {batch.id} was refused: {redactor.error(str(refusal))}."
            raise Halt(cause, "Fix that, and run it again.")
        missing = AttemptError("server", "its batch had no result for it")
        for request in batch.requests or ():
            result = results.get(request, missing)
            outcome: dict[str, Any] = {}
            if isinstance(result, AttemptError):
                outcome = {"failure": result.kind, "detail": redactor.error(str(result))}
            if used := result.used if isinstance(result, AttemptError) else result:
                used = without_secrets(used, redactor)
                outcome["completion"] = replace(used, price_factor=BATCH_DISCOUNT)
                self._meter.charge(_cost(used))
            self._record(event="result", id=request, sent=batch.sent, **outcome)
        self._record(event="ended", id=batch.id)

    def _record(self, **fields: Any) -> BatchEvent:
        self._append(event := BatchEvent(**fields))
        self._apply(event)
        return event

    def _apply(self, event: BatchEvent) -> None:
        match event.event:
            case "submitting":
                self._unconfirmed.append(event)
            case "submitted":
                self._pending[event.id] = event
                self._known.add(event.id)
                self._unconfirmed.clear()
            case "ended":
                self._pending.pop(event.id, None)
                self._unconfirmed = [each for each in self._unconfirmed if each.id != event.id]
                if event.model and event.tokens:
                    self._room[event.model.name] = event.tokens
            case "result":
                self._results.setdefault(event.id[:_ID_LENGTH], {})[event.id] = event
            case "given_up":
                self._results.pop(event.id, None)


def _input_tokens(body: dict[str, Any]) -> int:
    """Estimate a request's input tokens, on the high side."""
    return len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) // _BYTES_PER_TOKEN


def _in_parts(bodies: Bodies) -> list[Bodies]:
    """Split requests into batches that are within the limits on their number and size."""
    parts: list[Bodies] = []
    room = 0
    for request, body in bodies.items():
        size = len(json.dumps(body)) + 200
        if size > room or len(parts[-1]) == _MOST_REQUESTS:
            parts.append({})
            room = _MOST_BYTES
        parts[-1][request], room = body, room - size
    return parts
