"""Finds a model's server and its key, so that no provider is sent another's key."""

import os
from typing import Any
from urllib.parse import urlsplit

from synthesis.core.models import ModelSpec
from synthesis.llm.transport import AttemptError

OPENAI_ADDRESS = "https://api.openai.com/v1"
_NO_KEY = "none"  # a self-hosted server needs no key, but the OpenAI client insists on one
_OPENAI_ITSELF = ("openai", "text-completion-openai", "aiohttp_openai", "custom_openai")
_WITH_OWN_AUTHENTICATION = ("azure_ai", "github_copilot", "chatgpt")
_OTHER_VARIABLES = {"volcengine": "ARK_API_KEY", "cometapi": "COMETAPI_KEY"}


def key_for(spec: ModelSpec, litellm: Any, embeds: bool = False) -> str | None:
    """Return the key to give litellm, or None where it can be left to find the provider's own.

    For a provider with an OpenAI-compatible API, litellm fills in a missing key with
    OPENAI_API_KEY, and a missing address with OpenAI's. Raises AttemptError before either happens.
    """
    try:
        _, provider, found, address = litellm.get_llm_provider(spec.name, api_base=spec.api_base)
    except litellm.BadRequestError:
        raise AttemptError("model", "its name starts with no known provider") from None
    if provider == "openai" and spec.name.startswith("azure/"):  # Azure's Mistral and Cohere models
        provider = "azure"
    elif provider in _OPENAI_ITSELF:
        return openai_key(spec)
    elif (
        provider not in litellm.openai_compatible_providers or provider in _WITH_OWN_AUTHENTICATION
    ):
        return named_key(spec)
    if embeds and provider == "xinference":
        return named_key(spec)  # its embeddings have a key and an address of their own
    if not address and provider != "cometapi":  # litellm looks that one up later
        raise AttemptError("model", f"{provider} has no usual address, so it needs an api_base")
    usual = f"{provider.upper().replace('-', '_')}_API_KEY"
    own = found or os.environ.get(usual) or os.environ.get(_OTHER_VARIABLES.get(provider, usual))
    if key := named_key(spec) or (own or "").strip():
        return key
    if own_server(spec) or urlsplit(address or "").hostname in ("localhost", "127.0.0.1"):
        return _NO_KEY
    raise AttemptError("key", f"the key for {provider} is not set (usually {usual})")


def openai_key(spec: ModelSpec) -> str:
    """Return the key for an `openai/` model. Raises AttemptError if it needs one that is unset."""
    if key := named_key(spec) or os.environ.get("OPENAI_API_KEY", "").strip():
        return key
    if not own_server(spec):
        raise AttemptError("key", "OPENAI_API_KEY is not set")
    return _NO_KEY


def named_key(spec: ModelSpec) -> str | None:
    """Return the key in the model's `api_key_env`, if it has one. Raises AttemptError if unset."""
    if not spec.api_key_env:
        return None
    if not (key := os.environ.get(spec.api_key_env, "").strip()):
        raise AttemptError("key", f"{spec.api_key_env} is not set")
    return key


def address_from_environment(spec: ModelSpec) -> str | None:
    """Return the server that litellm takes from a variable such as OPENAI_BASE_URL."""
    provider = spec.name.partition("/")[0] if "/" in spec.name else "openai"
    prefix = provider.removesuffix("_chat").upper()
    return os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")


def own_server(spec: ModelSpec) -> str | None:
    """Return the address that the user chose for a model, or None for the provider's usual one."""
    return spec.api_base or address_from_environment(spec)
