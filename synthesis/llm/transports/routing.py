"""Chooses the transport that reaches a model."""

from pathlib import Path

from synthesis.core.models import LOCAL_PREFIX, ModelSpec
from synthesis.llm.transport import Transport
from synthesis.llm.transports.direct import (
    AnthropicTransport,
    DirectTransport,
    PlainOpenAITransport,
    anthropic_needs_litellm,
    needs_litellm,
)
from synthesis.llm.transports.hosted import HostedEmbedder, HostedTransport
from synthesis.llm.transports.local import LocalEmbedder, LocalTransport
from synthesis.llm.transports.ollama import OLLAMA_PREFIXES, OllamaTransport


def transport_for(
    model: ModelSpec, base: Path, embeds: bool = False, reads_probabilities: bool = False
) -> Transport:
    """Return a new transport for a model. A local model's path is relative to `base`."""
    is_local = model.name.startswith(LOCAL_PREFIX)
    if embeds:
        return LocalEmbedder(model, base) if is_local else HostedEmbedder(model)
    if is_local:
        return LocalTransport(model, base, reads_probabilities)
    if model.name.startswith(OLLAMA_PREFIXES):
        return OllamaTransport(model)
    if model.name.startswith("anthropic/") and not anthropic_needs_litellm(model):
        return AnthropicTransport(model)
    if not model.name.startswith("openai/"):
        return HostedTransport(model)
    if model.api_base:
        return DirectTransport(model)
    return HostedTransport(model) if needs_litellm(model) else PlainOpenAITransport(model)
