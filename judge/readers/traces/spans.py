"""What every format of traces is read into: spans, and feedback on them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.tables.formats import Formats

Kind = Literal["chain", "model", "tool", "retrieval", "embedding", "guard", "evaluator", "other"]
"""A chain is any step of the application. `other` has no content, such as an HTTP span."""

_KINDS: dict[Kind, str] = {
    "model": "llm chat chat_model text_completion generate_content generation",
    "tool": "tool execute_tool",
    "retrieval": "retriever retrieval reranker",
    "embedding": "embedding embeddings",
    "guard": "guardrail",
    "evaluator": "evaluator",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_TOKEN_FIELDS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"),
    ("llm.token_count.total",),
    ("llm.token_count.prompt", "llm.token_count.completion"),
    ("gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
    ("total_tokens",),
    ("totalTokens",),
    ("total",),
)
_ANY_TOKEN_FIELD = frozenset(name for names in _TOKEN_FIELDS for name in names)


class Span(NamedTuple):
    """One step of a request. Its content is parsed only if the request turns out to need it."""

    trace: str
    id: str
    parent: str
    """Empty for the span with which the request began."""
    name: str
    kind: Kind
    start: float
    """In seconds since 1970, like `end`."""
    end: float | None
    """None for a span that had not ended when it was written."""
    error: str = ""
    input: Any = None
    output: Any = None
    session: str = ""
    model: str = ""
    tokens: int | None = None
    cost_usd: float | None = None
    is_cut_off: bool = False
    is_entry: bool = False
    """Whether another service called it, so that its parent need not be in the file."""


class Feedback(NamedTuple):
    """One rating of a request."""

    target: str
    """The id of the trace, or of one of its spans."""
    name: str
    value: Any
    """A number, true or false, or a label."""
    is_by_person: bool | None = None
    """None where the format does not say."""
    comment: str = ""
    id: str = ""
    """What tells this rating from a second copy of it, where the format has that."""


Read = Callable[[Cells], Iterable[Span | Feedback]]
"""Returns what one row or JSON object of a file holds."""

TRACES = Formats[Read]()


def kind_of(name: Any) -> Kind:
    """Return the kind of a span from any tool's name for it."""
    return _KIND_OF.get(str(name).lower(), "chain")


def seconds(time: Any) -> float | None:
    """Return a date, or a count of seconds or their thousandths or less, as seconds since 1970."""
    if not (written := cells.text(time)) or written == "NaT":
        return None
    if not written.replace(".", "", 1).isdecimal():
        date = datetime.fromisoformat(written)
        return (date if date.tzinfo else date.replace(tzinfo=UTC)).timestamp()
    count = float(written)
    return next((count / unit for unit in (1, 1e3, 1e6) if count / unit < 1e11), count / 1e9)


def times(row: Cells, suffix: str = "") -> tuple[float, float | None]:
    """Return a row's `start_time` and `end_time`."""
    if (start := seconds(row[f"start_time{suffix}"])) is None:
        raise ValueError("the start time is empty")
    return start, seconds(row.get(f"end_time{suffix}"))


def tokens_in(usage: Cells) -> int | None:
    """Return the total in an object of token counts. Several tools write 0 where they have none."""
    for names in () if _ANY_TOKEN_FIELD.isdisjoint(usage) else _TOKEN_FIELDS:
        total = 0
        for name in names:
            if count := usage.get(name):
                total += count if type(count) is int and count > 0 else cells.count(count) or 0
        if total:
            return total
    return None
