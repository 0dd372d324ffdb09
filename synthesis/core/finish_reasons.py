"""Reads why a reply ended, in any provider's words, and tells whether it is unfinished."""

from collections.abc import Mapping

FINISH_FIELDS = frozenset(
    {"finish_reason", "stop_reason", "done_reason", "native_finish_reason"}
    | {"finishReason", "stopReason"}
)
"""The names under which providers and tools give the reason."""
# Where a reply or an event of a stream keeps the part that has the reason.
_INNER_FIELDS = (
    *("choices", "candidates", "delta", "response", "body"),
    *("metadata", "response_metadata"),
)
_UNFINISHED = frozenset(
    {"length", "max_tokens", "max_output_tokens", "max_completion_tokens", "max_new_tokens"}
    | {"max_length", "model_length", "model_context_window_exceeded", "token_limit", "limit"}
    | {"incomplete", "truncated", "pause_turn", "timeout", "time_limit", "abort", "error"}
)


def is_unfinished(reason: object) -> bool:
    """Return whether a finish reason says that a limit or a fault ended the reply.

    A refusal or a filter is the system's own behaviour, so such a reply counts as finished.
    """
    # Google's SDK prints its reason as FinishReason.MAX_TOKENS.
    word = str(reason).rpartition(".")[2].strip().casefold().replace("-", "_").replace(" ", "_")
    return word in _UNFINISHED


def says_cut_off(reply: object) -> bool:
    """Return whether a row, a provider's reply or an event of a stream reports such a reason."""
    if isinstance(reply, list):  # of several choices, the first is the answer
        return any(map(says_cut_off, reply[:1]))
    if not isinstance(reply, Mapping):
        return False
    return (
        any(is_unfinished(reply[name]) for name in reply.keys() & FINISH_FIELDS)
        or reply.get("status") == "incomplete"
        or any(says_cut_off(reply[name]) for name in _INNER_FIELDS if name in reply)
    )
