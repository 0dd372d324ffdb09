"""Calls one model at one address, with retries, and learns which settings it refuses."""

import asyncio
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from synthesis.core.attachments import files_of, with_files
from synthesis.core.content import Content
from synthesis.core.errors import Halt
from synthesis.core.json_settings import openai_tools
from synthesis.core.logprobs import TOP_TOKENS, refuses_logprobs, without_logprobs
from synthesis.core.models import (
    DEFAULT_MAX_TOKENS,
    Capacity,
    Completion,
    ModelSpec,
    PromptMessage,
    Request,
    Role,
)
from synthesis.core.secrets import Redactor
from synthesis.llm.meter import AttemptLog, Meter
from synthesis.llm.prices import estimated_tokens
from synthesis.llm.prompt_cache import marked_messages
from synthesis.llm.retries import Retrier, RetryAtOnce
from synthesis.llm.sight import check_sight, files_to_test
from synthesis.llm.transport import AttemptError, Transport, without_secrets
from synthesis.llm.transports.ollama import OllamaTransport

JudgeTemperature = Literal["zero", "advised"]

SHORTEST_TIMEOUT_S = 120.0
_SLOWEST_TOKENS_PER_S = 20

# Their makers warn that these loop or reason worse at 0: Gemini from version 3, and DeepSeek.
_ADVISED_AGAINST_ZERO = re.compile(
    r"gemini-(?:[3-9]|\d\d)\b|gemini-(?:pro|flash|flash-lite)-latest|deepseek", re.IGNORECASE
)

_FAILURES_BEFORE_A_TEST = 3

_FIXES = {
    "key": "Set the right key in the environment or in .env.",
    "model": "Check the name (provider/model, or local/<hub id or folder>) and api_base.",
    "quota": "Add credit, raise the limit or wait for it to reset, then run the same command.",
    "rate_limit": "Wait, or lower limits.concurrency, then run the same command to resume.",
    "timeout": "Raise limits.timeout_s, then run the same command to resume.",
    "server": "Check api_base and that the server is up, then run the same command to resume.",
}
_OTHER_FIX = "Check this model's settings, and that the key may use it."
_MAY_NOT_SEE = "The test call had a picture or a PDF, so check that this model can see those."

_NAMES_FORMAT = re.compile(
    r"(response|output)_format|output_config(?!\.effort)|schema|json[ _]mode|structured output",
    re.IGNORECASE,
)
_NAMES_BUDGET = re.compile(
    r"max_(completion_|new_|output_)?tokens|in the completion|output tokens must be"
    r"|requested [1-9]\d* output tokens",  # vLLM
    re.IGNORECASE,
)
# Groq and OpenAI count max_tokens against the tokens that a minute allows.
_OVER_A_MINUTES_TOKENS = re.compile(r"Request too large.*Limit (\d+), Requested (\d+)", re.DOTALL)

# The value to fall back on for each setting of a call for probabilities, and the refusal that asks
# for it. Azure and GPT-5 list at most five tokens, and GPT-5 cannot reply in one token.
_LOGPROB_FALLBACKS = {
    "top_logprobs": (5, re.compile(r"top_?logprobs|logprobs of \d|\d logprobs", re.IGNORECASE)),
    "max_tokens": (16, re.compile(r"max_(completion_|output_)?tokens")),
}


def temperature_for(request: Request, rule: JudgeTemperature) -> float | None:
    """Return the temperature to send, or None to leave it to the provider."""
    model = request.model
    if model.temperature is not None or request.role != "judge":
        return model.temperature
    if request.wants_logprobs:
        return 1.0  # some servers report probabilities after the temperature
    return None if rule == "advised" and _ADVISED_AGAINST_ZERO.search(model.name) else 0.0


@dataclass
class Endpoint:
    """One model at one address, shared by all the calls to it."""

    _name: str
    _transport: Transport
    _meter: Meter
    _timeout_s: float | None
    _redactor: Redactor
    _judge_temperature: JudgeTemperature

    def __post_init__(self) -> None:
        self._retrier = Retrier(self._meter, one_at_a_time=self._transport.one_at_a_time)
        self._prepared = False
        self._answered: set[tuple[ModelSpec, Role]] = set()
        self._refused: set[object] = set()
        self._logprobs = {"max_tokens": 1, "logprobs": True, "top_logprobs": TOP_TOKENS}
        self._largest_default = max(DEFAULT_MAX_TOKENS.values())
        self._failures_in_a_row = 0
        self._test_files: list[Content] = []

    async def prepare(self) -> None:
        if self._prepared:
            return
        try:
            await self._transport.prepare()
        except AttemptError as error:
            raise self._halt(error) from None
        self._prepared = True

    async def capacity(self) -> Capacity:
        await self.prepare()
        return self._transport.capacity()

    async def changed_at(self) -> float | None:
        """Return when the model behind this name last changed. Only Ollama tells."""
        if not isinstance(self._transport, OllamaTransport):
            return None
        await self.prepare()
        return await self._transport.changed_at()

    async def expect_files(self, model: ModelSpec, files: Collection[Content]) -> None:
        """Raise Halt if the model cannot see these files. If unknown, its test call has some."""
        if not files:
            return
        await self.prepare()
        try:
            check_sight(model, files, await self._transport.sees_pictures())
        except Halt as halt:
            raise self._meter.stop(halt) from None
        self._test_files = files_to_test(model, [*self._test_files, *files])

    async def probe(self, model: ModelSpec, role: Role, wants_logprobs: bool = False) -> None:
        """Send a test prompt, unless the model has answered already. Raises Halt if it fails."""
        await self.prepare()
        if self._transport.needs_a_test_call and (model, role) not in self._answered:
            await self._send_test_prompt(model, role, wants_logprobs)

    async def send(self, request: Request, attempts: AttemptLog) -> Completion:
        """Return the reply to a request, retrying where that may help.

        Raises AttemptError if this call alone failed, and Halt if the others would fail too.
        """
        await self.prepare()
        try:
            return await self._retrying(request, attempts)
        except AttemptError:
            self._failures_in_a_row += 1
            if not self._answered or self._failures_in_a_row >= _FAILURES_BEFORE_A_TEST:
                # A test prompt tells whether these prompts are at fault, or the provider.
                self._failures_in_a_row = 0
                await self._send_test_prompt(request.model, request.role)
            raise

    async def _send_test_prompt(
        self, model: ModelSpec, role: Role, wants_logprobs: bool = False
    ) -> None:
        marks = "".join(file.mark for file in self._test_files)
        prompt = PromptMessage(role="user", content=f"{marks}Reply with the word OK.")
        request = Request(model, role, [prompt], wants_logprobs=wants_logprobs)
        attempts = AttemptLog(model)
        try:
            reply = await self._retrying(request, attempts)
        except AttemptError as error:
            if wants_logprobs and refuses_logprobs(error.kind, str(error)):
                raise self._meter.stop(without_logprobs(model, str(error))) from None
            raise self._halt(error) from None
        finally:
            if attempts.count:
                self._meter.on_probe(attempts.total())
        if wants_logprobs and not reply.top_logprobs:
            raise self._meter.stop(without_logprobs(model))

    async def _retrying(self, request: Request, attempts: AttemptLog) -> Completion:
        tokens = estimated_tokens(request.messages, request.tools, self._name)
        attempt = partial(self._attempt, request, attempts)
        completion = await self._retrier.run(attempt, tokens, self._halt)
        if completion.input_tokens is not None:
            used = completion.input_tokens + (completion.output_tokens or 0)
            self._retrier.count_tokens(used - tokens)
        return completion

    async def _attempt(self, request: Request, attempts: AttemptLog) -> Completion:
        """Make one attempt under the caps. Neither its reply nor its error holds a secret."""
        meter, settings = self._meter, self.settings(request)
        redactor = self._redactor.including(request.model.header_variables)
        messages = marked_messages(request)
        if files_of(messages):  # writing a large picture again would hold up every other call
            messages = await asyncio.to_thread(with_files, messages, request.role == "judge")
        held = await meter.reserve(request.model, request.messages, settings)
        started, completion = time.monotonic(), None
        # By default a slow model has the time to read the prompt and use its whole budget.
        budget = settings.get("max_tokens") or DEFAULT_MAX_TOKENS.get(request.role, 0)
        timeout_s = self._timeout_s or SHORTEST_TIMEOUT_S + budget / _SLOWEST_TOKENS_PER_S
        try:
            completion = await self._transport.send(messages, settings, timeout_s)
        except AttemptError as error:
            completion = error.used
            if self._learn_refusal(error, request.model, settings):
                raise RetryAtOnce from None
            problem = redactor.error(str(error))
            raise AttemptError(error.kind, problem, error.retry_after_s) from None
        finally:
            meter.charge(attempts.add(settings, completion, time.monotonic() - started))
            meter.release(held)
        if held and not attempts.is_priced:
            cause = f"{self._name} does not say what its calls cost, so the cap cannot hold."
            meter.stop(Halt(cause, "Give it a `price`, or use limits.max_calls."))
        self._answered.add((request.model, request.role))
        self._failures_in_a_row = 0
        return without_secrets(completion, redactor)

    def settings(self, request: Request) -> dict[str, Any]:
        """Return the settings to send, under OpenAI's names, less those that the model refused."""
        if request.role == "embedding":
            return {"params": request.model.params} if request.model.params else {}
        model, shape = request.model, request.response_format
        temperature = temperature_for(request, self._judge_temperature)
        refuses_temperature = _temperature_in(model, temperature) in self._refused
        if shape and "json_schema" in self._refused:
            shape = None if "json_object" in self._refused else {"type": "json_object"}
        settings = {
            "max_tokens": model.max_tokens or self._default_max_tokens(request.role),
            "temperature": None if refuses_temperature else temperature,
            "reasoning_effort": model.reasoning_effort,
            "response_format": shape,
            "tools": list(openai_tools(request.tools)) or None,
            "params": model.params,
        }
        if request.wants_logprobs:
            settings |= self._logprobs
        return {name: value for name, value in settings.items() if value is not None}

    def _default_max_tokens(self, role: Role) -> int | None:
        if "default_max_tokens" in self._refused:
            return None
        capacity = self._transport.capacity()
        allowed = capacity.output or (capacity.total and capacity.total // 4)
        return min(
            DEFAULT_MAX_TOKENS[role], allowed or self._largest_default, self._largest_default
        )

    def _learn_refusal(self, error: AttemptError, model: ModelSpec, sent: dict[str, Any]) -> bool:
        """Note a setting that the error names and that can be left out. Say if there was one."""
        if error.kind not in ("rejected", "too_long"):
            return False
        message = str(error)
        if "temperature" in sent and "temperature" in message.lower():
            self._refused.add(_temperature_in(model, sent["temperature"]))
        elif "response_format" in sent and _NAMES_FORMAT.search(message):
            self._refused.add(sent["response_format"]["type"])
        elif "logprobs" in sent:
            return self._fall_back_for_logprobs(message, sent)
        elif "max_tokens" in sent and not model.max_tokens:
            return self._lower_default_max_tokens(message, sent["max_tokens"])
        else:
            return False
        return True

    def _fall_back_for_logprobs(self, refusal: str, sent: dict[str, Any]) -> bool:
        """Change the setting that a refusal names. Return False if it names none."""
        for name, (value, names_it) in _LOGPROB_FALLBACKS.items():
            if sent[name] != value and names_it.search(refusal):
                self._logprobs[name] = value
                return True
        return False

    def _lower_default_max_tokens(self, refusal: str, sent: int) -> bool:
        """Lower the default budget or leave it out. Return False if it was not the cause."""
        if over := _OVER_A_MINUTES_TOKENS.search(refusal):
            limit, requested = int(over[1]), int(over[2])
            if requested - sent >= limit:  # the prompt alone is too long
                return False
            if sent > limit // 2 > 0:
                self._largest_default = limit // 2
                return True
        elif not _NAMES_BUDGET.search(refusal):
            return False
        self._refused.add("default_max_tokens")
        return True

    def _halt(self, error: AttemptError) -> Halt:
        cause = f"Model {self._name} failed: {self._redactor.error(str(error)).rstrip('.')}."
        fix = _FIXES.get(error.kind, _MAY_NOT_SEE if self._test_files else _OTHER_FIX)
        return self._meter.stop(Halt(cause, fix))


def _temperature_in(model: ModelSpec, temperature: float | None) -> object:
    """Return what a refused temperature is remembered by. With other settings it may be taken."""
    return temperature, model.reasoning_effort, model.params
