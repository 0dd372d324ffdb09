"""Looks up models' prices, limits and end dates in the list that ships with litellm."""

import logging
import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from synthesis.core.attachments import file_tokens, files_of
from synthesis.core.models import LOCAL_PREFIX, ModelSpec, Price, PromptMessage, is_alias

CHARS_PER_TOKEN = 4
BATCH_DISCOUNT = 0.5
_PRICE_NAMES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_ENDS_SOON = timedelta(days=180)
_LONG_PROMPT = re.compile(r"\binput_cost_per_token_above_(\d+)k_tokens\b")


class Tokens(NamedTuple):
    """The tokens that a provider counted for one reply."""

    read: int
    """All the input, of which `cached` came from the prompt cache and `stored` went into it."""
    written: int
    cached: int
    stored: int
    reasoning: int | None


def listing(spec: ModelSpec) -> dict[str, Any]:
    """Return litellm's entry for a model, which is empty if it has none.

    An entry with `alias_of` also has the facts of the model that it stands for.
    """
    models = _listed()
    own = models.get(spec.name) or models.get(spec.name.partition("/")[2]) or {}
    return {**models.get(own.get("alias_of", ""), {}), **own}


def notes_on_lifetimes(models: Iterable[ModelSpec]) -> list[str]:
    """Return a note on each name that will not keep its model: it is an alias, or it soon ends."""
    return list(dict.fromkeys(filter(None, map(_note_on_lifetime, models))))


def warn_of_lifetimes(models: Iterable[ModelSpec]) -> None:
    """Log `notes_on_lifetimes`. They go to stderr, unless the program has set up logging."""
    for note in notes_on_lifetimes(models):
        logging.getLogger("judge").warning("Warning: %s", note)


def _note_on_lifetime(spec: ModelSpec) -> str | None:
    listed = listing(spec)
    if is_alias(spec.name):
        today = f", today for {listed['alias_of']}" if "alias_of" in listed else ""
        return (
            f"{spec.name} is an alias{today}, so the model behind it can change between runs. "
            "Name a fixed version to keep results comparable."
        )
    if (end := listed.get("deprecation_date")) and end <= str(date.today() + _ENDS_SOON):
        tense = "ends" if end > str(date.today()) else "ended"
        successor = f", such as {listed['successor_model']}" if "successor_model" in listed else ""
        return (
            f"{spec.name} {tense} on {end}, according to litellm's list, and cannot be asked "
            f"after that. For work that must last, choose a later model{successor}."
        )
    return None


def provider_of(name: str) -> str:
    """Return whose key a model's name calls for, without importing litellm."""
    prefix, slash, _ = name.partition("/")
    provider = prefix if slash else listing(ModelSpec(name=name)).get("litellm_provider", name)
    return str(provider).removesuffix("_chat")


def price_of(spec: ModelSpec) -> Price | None:
    """Return the price that the user gave, or else the listed one, or None if neither is known."""
    if spec.price:
        return spec.price
    if spec.name.startswith((LOCAL_PREFIX, "ollama")):
        return Price(input=0, output=0)
    if "input_cost_per_token" not in (listed := listing(spec)):
        return None
    prices = {field: 1e6 * listed[name] for field, name in _PRICE_NAMES.items() if name in listed}
    return Price.model_validate({"output": 0} | prices)


def cost_of(spec: ModelSpec, tokens: Tokens, service_tier: object = None) -> float | None:
    """Return the dollars for a reply's tokens, or None without a count or a price.

    A listed price may depend on the service tier, on the prompt's length, and on cache writes.
    """
    read, written, cached, stored, _ = tokens
    if read and spec.price:
        return spec.price.of(read, written, cached, stored)
    if not read or "input_cost_per_token" not in (listed := listing(spec)):
        return None
    sizes = _LONG_PROMPT.findall(" ".join(name for name in listed if "_above_" in name))
    passed = [size for size in sizes if read > 1000 * int(size)]
    long = f"_above_{max(passed, key=int)}k_tokens" if passed else ""
    tier = "_priority" if service_tier == "fast" else f"_{service_tier}"

    def rate(name: str, otherwise: float = 0.0) -> float:
        names = (name + long + tier, name + long, name + tier, name)
        return next((float(listed[each]) for each in names if each in listed), otherwise)

    usual = rate("input_cost_per_token")
    return (
        (read - cached - stored) * usual
        + cached * rate("cache_read_input_token_cost", usual)
        + stored * rate("cache_creation_input_token_cost", usual)
        + written * rate("output_cost_per_token")
    )


def estimated_tokens(
    messages: list[PromptMessage], tools: Sequence[object] = (), model: str = ""
) -> int:
    """Estimate the input tokens of a prompt, its files and its tools' definitions at a model."""
    texts = [*(str(message["content"]) for message in messages), *map(str, tools)]
    return sum(map(len, texts)) // CHARS_PER_TOKEN + file_tokens(files_of(messages), model)


@cache
def _listed() -> dict[str, Any]:
    """Read litellm's list as a file. Importing litellm takes seconds, and it may go online."""
    spec = find_spec("litellm")
    package = Path(spec.origin or "" if spec else "")
    file = package.with_name("model_prices_and_context_window_backup.json")
    return dict(from_json(file.read_bytes()))  # in half the time and memory that `json` takes
