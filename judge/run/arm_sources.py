"""Tells what a text given as an arm stands for: a file, a model's name, or a service's address."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from judge.readers.tables import TABLE_SUFFIXES
from synthesis.llm.prices import listing
from synthesis.models import LOCAL_PREFIX, ModelSpec
from synthesis.prompts import PROMPT_SUFFIXES

ANSWER_SUFFIXES = (*TABLE_SUFFIXES, ".eval")
_CHAT_PATH = "/chat/completions"


def is_address(source: object) -> bool:
    """Return whether an arm was given as a URL."""
    return isinstance(source, str) and source.startswith(("http://", "https://"))


def is_model_name(source: object) -> bool:
    """Return whether an arm was given as a model's name, and not as a file that may be missing."""
    if not isinstance(source, str) or is_address(source) or not source or Path(source).exists():
        return False
    if Path(source).suffix.lower() in ANSWER_SUFFIXES + PROMPT_SUFFIXES:
        return False
    provider, slash, _ = source.partition("/")
    if not slash:
        return bool(listing(ModelSpec(name=source)))
    return source.startswith(LOCAL_PREFIX) or (
        provider.isidentifier() and not Path(provider).exists()
    )


def chat_service(address: str, model: str | None, max_tokens: int | None) -> dict[str, Any]:
    """Return the arm for an OpenAI-compatible service. A `#name` after its address is its model.

    It is sent no key, since a provider's key is not meant for it.
    """
    parts = urlsplit(address)
    path = (parts.path.rstrip("/") or "/v1").removesuffix(_CHAT_PATH) + _CHAT_PATH
    name = parts.fragment or (model and model.removeprefix("openai/"))
    body = {"model": name, "messages": "{{ messages }}", "max_tokens": max_tokens}
    return {
        "url": parts._replace(path=path, fragment="").geturl(),
        "body": {key: value for key, value in body.items() if value},
        "reply": {"messages": "choices[:1].message"},
        "author": name,
    }
