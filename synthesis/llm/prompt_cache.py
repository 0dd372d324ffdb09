"""Has a provider keep the instructions that a judge's calls share, and says when it will."""

import re
from typing import Any

from synthesis.core.content import has_file_marks
from synthesis.core.models import ModelSpec, PromptMessage, Request
from synthesis.llm.keys import own_server
from synthesis.llm.prices import listing

_USUAL_SHORTEST_PREFIX = 1024
_FEWEST_BYTES_PER_TOKEN = 2
_CLAUDE = re.compile(r"((anthropic|bedrock|vertex_ai|azure_ai|openrouter)/.*)?claude-")


def marked_messages(request: Request) -> list[PromptMessage]:
    """Return the messages to send, with the end of shared instructions marked where that helps."""
    if not (request.shares_instructions and (mark := _mark_for(request.model))):
        return request.messages
    first, *rest = request.messages
    size = len(first["content"].encode(errors="replace"))
    is_short = size < _FEWEST_BYTES_PER_TOKEN * _shortest_prefix(request.model)
    if is_short or has_file_marks(first["content"]):
        return request.messages
    parts: Any = [{"type": "text", "text": first["content"], **mark}]
    return [{"role": first["role"], "content": parts}, *rest]


def is_cached(model: ModelSpec, shared_tokens: float) -> bool:
    """Say whether the provider would read shared instructions of this length from its cache."""
    listed = listing(model)
    needs_a_mark = "claude" in model.name or listed.get("supports_prompt_cache_breakpoint")
    can_cache = _mark_for(model) if needs_a_mark else listed.get("supports_prompt_caching")
    return bool(can_cache) and shared_tokens >= _shortest_prefix(model)


def _shortest_prefix(model: ModelSpec) -> float:
    return float(listing(model).get("prompt_cache_min_tokens", _USUAL_SHORTEST_PREFIX))


def _mark_for(model: ModelSpec) -> dict[str, Any] | None:
    """Return the mark of a model that reuses only a marked prefix: Claude, and GPT from 5.6.

    Other models find a shared prefix themselves. A server that imitates OpenAI may refuse a mark.
    """
    if _CLAUDE.match(model.name):
        return {"cache_control": {"type": "ephemeral"}}
    if model.name.startswith("openai/") and not own_server(model):
        takes_it = listing(model).get("supports_prompt_cache_breakpoint")
        return {"prompt_cache_breakpoint": {"mode": "explicit"}} if takes_it else None
    return None
