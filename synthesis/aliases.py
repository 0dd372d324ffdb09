"""Tells which model names are aliases, behind which the model can change at any time."""

import re
import time

_TRUSTED_FOR_S = 24 * 3600
_ALIAS = re.compile(
    r"(?<![a-z])latest(?![a-z])"
    r"|^ollama(_chat)?/[^:]*$"  # with no tag, Ollama takes `latest`
    r"|^openrouter/(openrouter/)?auto$"
)


def is_alias(name: str) -> bool:
    """Say whether a name stands for whichever model is the newest of its kind."""
    return not name.startswith("local/") and bool(_ALIAS.search(name))


def may_be_outdated(name: str, replied_at: float | None) -> bool:
    """Say whether a reply is so old that another model may have taken this name since."""
    return is_alias(name) and time.time() - (replied_at or 0) > _TRUSTED_FOR_S
