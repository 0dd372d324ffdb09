"""Has the judge changed? Record anchors and check them, or compare two sets of verdicts."""

from judge.api.drift import accept, check, compare, record

__all__ = ["accept", "check", "compare", "record"]
