"""Which models give the probabilities of a reply's first token, and how to read them."""

import math
import re
from collections.abc import Iterable
from typing import Any

from synthesis.core.errors import Halt
from synthesis.core.models import LOCAL_PREFIX, ModelSpec

TOP_TOKENS = 20
"""How many of the likeliest tokens are asked for. OpenAI, Ollama and vLLM list no more."""

_NONE_FROM = {
    "Anthropic's models give": re.compile(r"^anthropic/|^(?!ollama|local/|openai/).*\bclaude-"),
    "Groq gives": re.compile(r"^groq/"),
    "Gemini from version 3 gives": re.compile(r"^(?!openai/).*\bgemini-(?:[3-9]|\d\d)\b"),
}
_ALWAYS_REASONS = re.compile(r"(?:openai/)?(?:o\d|gpt-5)(?:-|$)")


def why_no_logprobs(model: ModelSpec) -> str | None:
    """Return why a model is known to give no token probabilities, or None if it may give them."""
    for subject, names in _NONE_FROM.items():
        if names.search(model.name):
            return f"{subject} no token probabilities"
    always_reasons = not model.api_base and _ALWAYS_REASONS.match(model.name)
    if always_reasons or model.reasoning_effort not in (None, "none"):
        return "a model that reasons first gives no probabilities for its verdict"
    return None


def without_logprobs(model: ModelSpec, why: str = "its reply had no token probabilities") -> Halt:
    """Return the Halt for a model that gives no token probabilities."""
    cause = f"Model {model.name} cannot judge with 'mode: probability': {why.rstrip('.')}."
    return Halt(cause, "Leave the mode out, or use a local/, Ollama, vLLM or llama.cpp model.")


def refuses_logprobs(failure: str | None, detail: str) -> bool:
    """Tell whether a request failed because it asked for token probabilities."""
    return failure == "rejected" and "logprob" in detail.casefold()


def continues_replies(model: ModelSpec) -> bool:
    """Say whether a model reads a final assistant message as the beginning of its reply."""
    return model.name.startswith((LOCAL_PREFIX, "ollama/", "ollama_chat/"))


def first_token_logprobs(tokens: Any) -> dict[str, float] | None:
    """Read the likeliest first tokens from a list in OpenAI's or Ollama's form, if it has them."""
    try:
        top = tokens[0]["top_logprobs"]
        return by_text((str(each["token"]), float(each["logprob"])) for each in top) or None
    except (LookupError, TypeError, ValueError):
        return None


def by_text(tokens: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Return log-probabilities by the token's text, adding up tokens that have the same text."""
    chances: dict[str, float] = {}
    for text, logprob in tokens:
        if not math.isnan(logprob):
            chances[text] = chances.get(text, 0.0) + math.exp(min(logprob, 0.0))
    return {text: math.log(chance) for text, chance in chances.items() if chance > 0}
