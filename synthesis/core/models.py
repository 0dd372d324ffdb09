"""The types that describe a model, a request to it and its reply."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from typing_extensions import TypedDict

from synthesis.core.errors import InputError
from synthesis.core.json_settings import Params, variables_in
from synthesis.core.settings import Address, Settings, VariableName

LOCAL_PREFIX = "local/"
PROGRAM = "program"
"""The model name that is recorded for a call to the user's own command, function or service."""

Role = Literal["synthesis", "answer", "judge", "embedding"]

# Reasoning counts against max_tokens, so these are far above the length of the visible text.
DEFAULT_MAX_TOKENS: dict[Role, int] = {"synthesis": 32_000, "answer": 16_000, "judge": 16_000}

ALWAYS_IN_KEY = ("name", "api_base", "temperature", "max_tokens", "reasoning_effort")
"""The settings that have a fixed place in every reply's cache key, whether they are set or not."""
_NO_EFFECT_ON_REPLIES = ("api_key_env", "price", "sees_files")

_TRUSTED_FOR_S = 24 * 3600
_ALIAS = re.compile(
    r"(?<![a-z])latest(?![a-z])"
    r"|^ollama(_chat)?/[^:]*$"  # with no tag, Ollama takes `latest`
    r"|^openrouter/(openrouter/)?auto$"
)
# How providers name one version: by its day or month, its number, its digest or its fine-tuning.
_MONTH = "(?:0[1-9]|1[0-2])"
_ONE_VERSION = re.compile(
    rf"[-@_:](?:(?:20\d\d-?)?{_MONTH}-?[0-3]\d|2[3-9]{_MONTH}|{_MONTH}-20\d\d|00\d)(?![^\W_])"
    r"|sha256|(?:^|/)ft:"
)


class PromptMessage(TypedDict):
    """One message of a prompt."""

    role: Literal["system", "user", "assistant"]
    content: str


class Price(Settings):
    """A model's prices, in dollars per million tokens."""

    input: float = Field(ge=0)
    """Dollars per million tokens sent."""
    output: float = Field(ge=0)
    """Dollars per million tokens received."""
    cached_input: float | None = Field(default=None, ge=0)
    """The price of input from the provider's prompt cache. Unset: the same as `input`."""
    cache_write: float | None = Field(default=None, ge=0)
    """The price of input that is written to that cache. Unset: the same as `input`."""

    def of(
        self, input_tokens: float, output_tokens: float, cached: float = 0, stored: float = 0
    ) -> float:
        """Return the cost in dollars.

        Of the input tokens, `cached` were read from the provider's cache, and `stored` put in it.
        """
        cost = (input_tokens - cached - stored) * self.input + output_tokens * self.output
        for tokens, price in ((cached, self.cached_input), (stored, self.cache_write)):
            cost += tokens * (self.input if price is None else price)
        return cost / 1e6


class ModelSpec(Settings):
    """A model and how to ask it. A bare string is its name."""

    name: str = Field(min_length=1)
    """Any litellm name, or `local/<hub id or folder>`."""
    api_base: Address | None = None
    """The server's address, where it is not the provider's own."""
    api_key_env: VariableName | None = None
    """The environment variable that holds the key, where it is not the provider's usual one."""
    temperature: float | None = Field(default=None, ge=0)
    """Unset: the provider's default, but 0 for a judge other than Gemini 3 and DeepSeek."""
    max_tokens: int | None = Field(default=None, gt=0)
    """The most tokens in a reply, with its reasoning. Unset: the role's default, if it fits."""
    reasoning_effort: str | None = None
    """Passed to the provider, such as `low` or `high`. Unset: the provider's default."""
    price: Price | None = None
    """Replaces litellm's price list."""
    params: Params | None = None
    """Anything else to pass to the provider, such as `seed`, `extra_body` or `extra_headers`."""
    sees_files: bool | None = Field(default=None, exclude_if=lambda given: given is None)
    """Whether a hosted model takes pictures and PDFs. Unset: as litellm's list says."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"name": text}

    @model_validator(mode="after")
    def _takes_its_params(self) -> Self:
        if self.params and self.name.startswith(LOCAL_PREFIX):
            raise ValueError(f"a local/ model takes no params, and has {', '.join(self.params)}")
        if "api_version" in (self.params or ()) and self.name.startswith("anthropic/"):
            raise ValueError("Anthropic takes its version as the header anthropic-version")
        return self

    @property
    def header_variables(self) -> tuple[str, ...]:
        """Return the names of the environment variables in `params.extra_headers`."""
        return variables_in((self.params or {}).get("extra_headers"))

    @property
    def secret_variables(self) -> tuple[str, ...]:
        """Return the names of the environment variables that hold this model's secrets."""
        return (*filter(None, [self.api_key_env]), *self.header_variables)

    def reply_settings(self) -> dict[str, Any]:
        """Return each setting that could change a reply, unless it has its default value.

        Cache keys are made from this, so a new field is a part of them without further work.
        """
        return self.model_dump(exclude=set(_NO_EFFECT_ON_REPLIES), exclude_defaults=True)

    def replaced(self, name: str | None, api_base: str | None = None) -> Self:
        """Return these settings with another model's name or address. Raises InputError.

        A model of another provider does not get the old address, key, headers or API version.
        """
        settings = self.model_dump()
        if name and name != self.name:
            settings |= {"name": name, "price": None, "sees_files": None}
            if name.partition("/")[0] != self.name.partition("/")[0]:
                settings |= {"api_base": None, "api_key_env": None}
                for param in ("extra_headers", "api_version"):
                    (settings["params"] or {}).pop(param, None)
        try:
            return self.model_validate(settings | ({"api_base": api_base} if api_base else {}))
        except ValidationError as error:
            problem = error.errors()[0]
            place = "api_base" if problem["loc"] else f"{name}:"
            raise InputError(f"{place} {problem['ctx']['error']}.") from None


@dataclass(frozen=True)
class Request:
    """One prompt for one model."""

    model: ModelSpec
    role: Role
    messages: list[PromptMessage]
    draw: tuple[str | int, ...] = ()
    """The task, arm, repeat and sample, which keep calls with the same text apart in the cache."""
    tools: Sequence[Mapping[str, Any]] = ()
    """The functions that the model may call, in OpenAI's or Anthropic's form."""
    response_format: dict[str, Any] | None = None
    """OpenAI's setting of this name, which asks for JSON. `Client.structured` sets it."""
    wants_logprobs: bool = False
    """Whether it asks for one token, with the probabilities of the likeliest ones."""
    shares_instructions: bool = False
    """Whether many requests begin with its first message, so that a provider should cache that."""


class Call(BaseModel):
    """The time, tokens and money that all the attempts of a request used. An unknown is None."""

    model_config = ConfigDict(frozen=True)

    model: str
    served: str | None = None
    """The name that the provider replied with."""
    sent: dict[str, str | int | float] = {}
    """The settings of the last attempt, as they were really sent."""
    finish_reason: str | None = None
    attempts: int = 1
    input_tokens: int | None = None
    cached_tokens: int | None = None
    """The input tokens that the provider read from its prompt cache, if there were any."""
    cache_write_tokens: int | None = None
    """The input tokens that it wrote to that cache, if there were any."""
    output_tokens: int | None = None
    """This count includes the reasoning tokens."""
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    latency_s: float = 0.0
    """Time spent waiting on the model, without pauses between attempts."""
    cached: bool = False
    """The reply came from the cache; the figures are those of the original call."""
    made_at: float | None = None
    """For a reply from the cache, when it was first given, in seconds since 1970."""

    @property
    def was_live(self) -> bool:
        """Say whether this process waited for a reply. Attempts in a batch have no latency."""
        return self.latency_s > 0

    @property
    def is_unpriced(self) -> bool:
        """Say whether the call may have cost an unknown sum. An unanswered request is free."""
        return self.cost_usd is None and (self.finish_reason is not None or self.model == PROGRAM)


Value = TypeVar("Value")


@dataclass(frozen=True)
class Reply(Generic[Value]):
    """The result of a request: a value, or the reason why there is none."""

    value: Value | None
    call: Call
    failure: str | None = None
    """The kind of failure."""
    detail: str | None = None


@dataclass(frozen=True)
class Capacity:
    """A model's limits in tokens, where known."""

    input: int | None = None
    output: int | None = None
    total: int | None = None


Amount = TypeVar("Amount", int, float)


def known_sum(amounts: Iterable[Amount | None]) -> Amount | None:
    """Return the sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def combined(calls: Sequence[Call]) -> Call | None:
    """Return one record of several calls, such as a panel's or a conversation's.

    Its cost is unknown if any one's is, and it ran into max_tokens if any one did.
    """
    if len(calls) < 2:
        return calls[0] if calls else None
    counts = [name for name in Call.model_fields if name.endswith("_tokens")]
    is_priced = not any(call.is_unpriced for call in calls)
    is_cut_off = any(call.finish_reason == "length" for call in calls)
    return Call(
        model=" + ".join(dict.fromkeys(call.model for call in calls)),
        served=" + ".join(dict.fromkeys(call.served or call.model for call in calls)),
        sent=next((call.sent for call in calls if call.sent), {}),
        finish_reason="length" if is_cut_off else calls[-1].finish_reason,
        attempts=sum(call.attempts for call in calls),
        cost_usd=known_sum(call.cost_usd for call in calls) if is_priced else None,
        latency_s=round(sum(call.latency_s for call in calls), 4),
        cached=all(call.cached for call in calls),
        made_at=min((call.made_at for call in calls if call.made_at), default=None),
    ).model_copy(update={name: known_sum(getattr(c, name) for c in calls) for name in counts})


@dataclass(frozen=True)
class Completion:
    """What a model returned in one attempt."""

    text: str
    served: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    vectors: list[list[float]] | None = None
    """An embedder's vectors, one for each message."""
    price_factor: float = 1.0
    """What is paid, as a share of the list price."""
    cached_tokens: int = 0
    """The part of `input_tokens` that the provider read from its prompt cache."""
    cache_write_tokens: int = 0
    """The part that it wrote to that cache."""
    refusal: dict[str, Any] | None = None
    """If the model refused, the `category` and the `explanation` that the provider gave, if any."""
    tool_calls: list[dict[str, Any]] | None = None
    """The calls that the model made, each with the fields of a ToolCall."""
    top_logprobs: dict[str, float] | None = None
    """Where asked for, the likeliest first tokens: each one's text and natural-log probability."""
    sent_instead: dict[str, Any] | None = None
    """The settings and params that the route changed: each one's value, or None if left out."""


def is_alias(name: str) -> bool:
    """Say whether a name stands for whichever model is the newest of its kind."""
    return not name.startswith(LOCAL_PREFIX) and bool(_ALIAS.search(name))


def can_move(name: str) -> bool:
    """Say whether another model could take this name, because it names no one version."""
    return is_alias(name) or not (name.startswith(LOCAL_PREFIX) or _ONE_VERSION.search(name))


def may_be_outdated(name: str, replied_at: float | None) -> bool:
    """Say whether a reply is so old that another model may have taken this name since."""
    return is_alias(name) and time.time() - (replied_at or 0) > _TRUSTED_FOR_S
