"""The client through which every model is asked."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from synthesis.core.attachments import check_at_hand, files_of
from synthesis.core.errors import Halt
from synthesis.core.logprobs import refuses_logprobs, why_no_logprobs, without_logprobs
from synthesis.core.models import (
    LOCAL_PREFIX,
    Call,
    Completion,
    ModelSpec,
    Reply,
    Request,
    Role,
    Value,
    can_move,
    is_alias,
    may_be_outdated,
)
from synthesis.core.response import Response
from synthesis.core.secrets import Redactor, redacted
from synthesis.core.system_errors import looks_like_an_error
from synthesis.llm import structured
from synthesis.llm.batches.queue import Batches, Deferred
from synthesis.llm.cache import ReplyCache, key_parts, source_of
from synthesis.llm.endpoint import SHORTEST_TIMEOUT_S, Endpoint, JudgeTemperature
from synthesis.llm.meter import AttemptLog, Meter
from synthesis.llm.prompt_cache import marked_messages
from synthesis.llm.reply_text import UnusableReply, cached_text, text_of
from synthesis.llm.structured import Shape
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.ray_pool import RayPool, RayTransport
from synthesis.llm.transports.routing import transport_for

_ASKS_FOR_A_READABLE_REPLY = 3
_LOGPROBS = TypeAdapter(dict[str, float])


class Client:
    """Asks models, and serves repeated requests from the cache.

    A call that fails gives a Reply with a failure. Halt is raised when the run must stop, and
    Deferred when a request has joined a batch.
    """

    def __init__(
        self,
        cache: ReplyCache,
        meter: Meter,
        redactor: Redactor,
        timeout_s: float | None,
        base: Path,
        batches: Batches | None = None,
        ray_pool: RayPool | None = None,
        *,
        judge_temperature: JudgeTemperature = "advised",
    ) -> None:
        """Make a client for one run. Local models' paths are relative to the folder `base`.

        Without a `timeout_s`, the wait for a model fits the call's token budget.
        `judge_temperature` applies to a judge that sets none: `zero` sends 0 to every model, and
        `advised` sends none to a model whose maker advises against 0.
        """
        self.cache = cache
        self.meter = meter
        self.redactor = redactor
        self.timeout_s = timeout_s or SHORTEST_TIMEOUT_S
        """The seconds that the user's own commands, functions and services may take."""
        self.trusts_names_from = 0.0
        """A cached answer from before this time is not reused, if its model's name can move."""
        self._model_timeout_s, self._judge_temperature = timeout_s, judge_temperature
        self._base, self._batches, self._ray_pool = base, batches, ray_pool
        self._endpoints: dict[tuple[object, ...], Endpoint] = {}
        self._to_probe: list[tuple[ModelSpec, Role]] = []
        self._must_give_logprobs: set[ModelSpec] = set()
        self._probing = asyncio.Lock()
        self.to_close = AsyncExitStack()
        """What is released when the client is closed, such as a service's connections."""
        self.to_close.callback(cache.close)
        if ray_pool:
            self.to_close.callback(ray_pool.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.to_close.aclose()

    def endpoint(self, model: ModelSpec, role: Role = "answer") -> Endpoint:
        """Return the endpoint that all calls to this model at this address share."""
        embeds = role == "embedding"
        address = (model.name, model.api_base, model.api_key_env, embeds)
        if address not in self._endpoints:
            transport = (
                RayTransport(self._ray_pool, model)
                if self._ray_pool and not embeds
                else transport_for(model, self._base, embeds, model in self._must_give_logprobs)
            )
            self.to_close.push_async_callback(transport.close)
            self._endpoints[address] = Endpoint(
                model.name,
                transport,
                self.meter,
                self._model_timeout_s,
                self.redactor,
                self._judge_temperature,
            )
        return self._endpoints[address]

    def expect(self, models: Iterable[tuple[ModelSpec, Role]]) -> None:
        """Name the models to test before the first paid call. A fully cached run tests none."""
        self._to_probe = list(models)

    def expect_logprobs(self, judges: Iterable[ModelSpec]) -> None:
        """Name the judges whose test call must also show that they give token probabilities."""
        self._must_give_logprobs = set(judges)

    async def before_spending(self) -> None:
        """Test the expected models that are still untested. Raises Halt if the run must stop."""
        async with self._probing:
            while self._to_probe:
                self.meter.check()
                model, role = self._to_probe.pop(0)
                wants_logprobs = role == "judge" and model in self._must_give_logprobs
                await self.endpoint(model, role).probe(model, role, wants_logprobs)
        self.meter.check()

    async def text(self, request: Request) -> Reply[str]:
        """Ask for text. A reply that was cut off is kept, with the finish reason `length`."""
        if request.tools:
            raise ValueError("a request with tools needs Client.response")
        return await self._ask(request, str)

    async def response(self, request: Request) -> Reply[Response]:
        """Ask for text and tool calls. A reply with calls and no text is a success.

        Without tools, this is the same call as `text`, and has the same cache key.
        """
        if not request.tools:
            return await self._ask(request, lambda text: Response(answer=text))
        if request.model.name.startswith(LOCAL_PREFIX):
            cause = f"Model {request.model.name} cannot call tools: the embedded engine has none."
            raise self.meter.stop(Halt(cause, "Serve it with Ollama, or remove the arm's tools."))
        return await self._ask(request, Response.model_validate_json)

    async def structured(self, request: Request, shape: type[Shape]) -> Reply[Shape]:
        """Ask for JSON that fits `shape`. A reply that does not fit is asked for twice more."""
        asked = replace(request, response_format=structured.response_format(shape))
        read = partial(structured.parse, shape=shape, prompt=request.messages)
        return await self._ask(asked, read, structured.REMINDER)

    async def parsed(
        self, request: Request, read: Callable[[str], Value], reminder: str
    ) -> Reply[Value]:
        """Ask for text that `read` accepts. If that raises ValueError, ask twice more.

        `reminder` is then added to the prompt. A reply that was cut off is a failure.
        """
        return await self._ask(request, read, reminder)

    async def first_token(self, request: Request) -> Reply[dict[str, float]]:
        """Ask for one token, and return the likeliest ones with their natural-log probabilities.

        Raises Halt if the model gives none, since no later call would do better.
        """
        if why := why_no_logprobs(request.model):
            raise self.meter.stop(without_logprobs(request.model, why))
        request = replace(request, wants_logprobs=True)
        reply = await self._ask(request, _LOGPROBS.validate_json)
        if refuses_logprobs(reply.failure, detail := reply.detail or ""):
            raise self.meter.stop(without_logprobs(request.model, detail))
        return reply

    async def embed(self, model: ModelSpec, texts: list[str]) -> tuple[list[list[float]], Call]:
        """Return a vector for each text, and what the call used.

        Any failure raises Halt, since retrieval with some vectors missing would be quietly weaker.
        """
        await self.before_spending()
        request = Request(model, "embedding", [{"role": "user", "content": text} for text in texts])
        attempts = AttemptLog(model)
        try:
            done = await self.endpoint(model, "embedding").send(request, attempts)
        except AttemptError as error:
            cause = f"The embedder {model.name} failed: {error}."
            raise Halt(cause, "Check context.embedder, and run it again to resume.") from None
        return done.vectors or [], attempts.total()

    async def _ask(
        self, request: Request, read: Callable[[str], Value], reminder: str | None = None
    ) -> Reply[Value]:
        """Return a cached or a new reply. With a `reminder`, an unreadable one is asked again."""
        if request.role == "judge":  # an arm must get its task whole, but a judge needs no secret
            request = replace(request, messages=redacted(request.messages))
        try:
            check_at_hand(request.messages)
        except ValueError as error:
            return Reply(None, AttemptLog(request.model).total(), "missing_file", str(error))
        key = self.cache.key(*key_parts(request, self._base))
        hit = self.cache.get(key)
        if hit and request.role == "answer" and looks_like_an_error(hit[0]):
            hit = None  # a gateway sent it with status 200, and may have recovered since
        if hit and await self._may_be_of_another_model(request, hit[1].made_at or 0):
            hit = None
        if hit and (text := cached_text(*hit, request)):
            with suppress(ValueError):  # a damaged row is a miss
                return Reply(read(text), hit[1])
        attempts = AttemptLog(request.model)
        try:
            reply = await self._ask_afresh(request, read, reminder, key, attempts)
        except (Halt, asyncio.CancelledError):
            # No record will hold these attempts, and a resumed run must count them under its caps.
            if (call := attempts.total()).was_live:
                self.meter.on_probe(call)
            raise
        if reply.failure and self._batches:
            self._batches.give_up(key)
        return reply

    async def _may_be_of_another_model(self, request: Request, made_at: float) -> bool:
        """Say whether the model behind a name may have been replaced since it gave a reply."""
        name = request.model.name
        is_too_old = request.role == "answer" and made_at < self.trusts_names_from
        if not (is_alias(name) or (is_too_old and can_move(name))):
            return False
        if changed_at := await self.endpoint(request.model).changed_at():
            return changed_at > made_at
        return is_too_old or may_be_outdated(name, made_at)

    async def _ask_afresh(
        self,
        request: Request,
        read: Callable[[str], Value],
        reminder: str | None,
        key: str,
        attempts: AttemptLog,
    ) -> Reply[Value]:
        for ask in range(_ASKS_FOR_A_READABLE_REPLY if reminder else 1):
            try:
                asked = _with_reminder(request, reminder) if ask and reminder else request
                completion = await self._send(asked, attempts, key, ask)
                text = text_of(completion, asked, must_be_whole=bool(reminder))
            except (AttemptError, UnusableReply) as error:
                return Reply(None, attempts.total(), error.kind, str(error))
            if request.wants_logprobs and not text:
                raise self.meter.stop(without_logprobs(request.model))
            if not text:
                failure, detail = "empty", "the reply had no text"
                continue
            try:
                value = read(text)
            except ValueError as error:
                failure, detail = "unreadable", f"{error}; the reply began: {redacted(text)[:200]}"
                continue
            with_secrets = None if request.role == "judge" else request.messages
            self.cache.put(key, text, call := attempts.total(), with_secrets)
            return Reply(value, call)
        return Reply(None, attempts.total(), failure, detail)

    async def _send(self, request: Request, attempts: AttemptLog, key: str, ask: int) -> Completion:
        """Return a live reply or an ended batch's. Raises Deferred on joining a new batch."""
        batches, endpoint = self._batches, self.endpoint(request.model)
        if batches and isinstance(found := batches.result(key, ask, attempts), Completion):
            return found
        await endpoint.expect_files(request.model, files_of(request.messages))
        await self.before_spending()
        if not (batches and batches.takes(request.model)):
            return await endpoint.send(request, attempts)
        async with self._probing:  # a wrong key or setting must not take a day to show
            await endpoint.probe(request.model, request.role, request.wants_logprobs)
        messages, settings = marked_messages(request), endpoint.settings(request)
        batches.queue(str(found), request.model, messages, settings, request.role == "judge")
        raise Deferred

    def source_of(self, model: ModelSpec) -> object:
        """Return what tells models of the same name apart: the server's address, or the files."""
        return source_of(model, self._base)


def _with_reminder(request: Request, reminder: str) -> Request:
    """Add a reminder of the format, since at temperature 0 the same prompt gets the same reply."""
    *earlier, last = request.messages
    return replace(request, messages=[*earlier, {**last, "content": last["content"] + reminder}])
