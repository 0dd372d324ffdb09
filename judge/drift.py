"""Has the judge changed? Record anchors and check them, or compare two sets of verdicts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from judge.api.drift import accept, check, compare, record

__all__ = ["accept", "check", "compare", "record"]


def __getattr__(name: str) -> Any:
    """Load a public function on first use. Like all the others, it is wired in `judge.api`."""
    if name not in __all__:
        raise AttributeError(f"module 'judge.drift' has no attribute '{name}'")
    return getattr(import_module("judge.api.drift"), name)
