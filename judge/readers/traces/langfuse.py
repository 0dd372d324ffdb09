"""Reads Langfuse's traces, observations and scores, from its API, its pages or blob storage."""

from collections.abc import Iterator
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in
from judge.readers.tables.columns import normalized_name
from judge.readers.traces.content import decoded
from judge.readers.traces.spans import TRACES, Feedback, Span, kind_of, seconds, times, tokens_in

_TRACE_FIELDS = ("id", "timestamp", "input", "output")


# A user's own table may have the other columns, so one of Langfuse's must stand beside them.
@TRACES.register("Langfuse traces", [*_TRACE_FIELDS, "bookmarked"])
@TRACES.register("Langfuse traces", [*_TRACE_FIELDS, "html_path"])
@TRACES.register("Langfuse traces", [*_TRACE_FIELDS, "observations"])
def read_trace(row: Cells) -> Iterator[Span | Feedback]:
    key, start = cells.text(row["id"]), seconds(row["timestamp"]) or 0
    end = start + (cells.amount(row.get("latency")) or 0)
    yield Span(key, f"trace {key}", "", "", "chain", start, end, **_details(row))
    for name, read in (("observations", read_observation), ("scores", read_score)):
        for inner in cells.structured(row.get(name)) or ():
            if isinstance(inner, dict):  # a list of traces has only their ids here
                own = {normalized_name(field): cell for field, cell in inner.items()}
                yield from read({"trace_id": key} | own)
    yield from _scores_in_columns(key, row)


@TRACES.register("Langfuse observations", ["id", "trace_id", "type", "start_time"])
def read_observation(row: Cells) -> Iterator[Span | Feedback]:
    trace, parent = cells.text(row["trace_id"]), cells.text(row.get("parent_observation_id"))
    start, end = times(row)
    is_event = row["type"] == "EVENT"  # it is a moment, and has no end
    yield Span(
        trace,
        cells.text(row["id"]),
        parent or f"trace {trace}",
        cells.text(row.get("name")),
        "other" if is_event else kind_of(row["type"]),
        start,
        start if is_event else end,
        is_entry=not parent or bool(cells.flag(row.get("is_root_observation"), "is_root")),
        **_details(row),
    )
    yield from _scores_in_columns(trace, row)


@TRACES.register("Langfuse scores", ["id", "name", "source", "data_type"])
def read_score(row: Cells) -> Iterator[Feedback]:
    # A category's number only says which one it is.
    label = row.get("string_value") if row.get("data_type") != "BOOLEAN" else None
    yield Feedback(
        cells.text(row.get("trace_id") or object_in(row, "subject").get("id")),
        row["name"],
        label or row.get("value"),
        {"ANNOTATION": True, "EVAL": False}.get(row.get("source", "")),
        cells.text(row.get("comment")),
        cells.text(row.get("id")),
    )


def _details(row: Cells) -> dict[str, Any]:
    cause = cells.text(row.get("status_message")) or "Its level is ERROR."
    cost = row.get("total_cost") or row.get("calculated_total_cost")
    return {
        "error": cause if row.get("level") == "ERROR" else "",
        "input": decoded(row.get("input")),
        "output": decoded(row.get("output")),
        "session": cells.text(row.get("session_id")),
        "model": cells.text(row.get("model") or row.get("provided_model_name")),
        "tokens": tokens_in(object_in(row, "usage_details") or object_in(row, "usage")),
        # A model whose price Langfuse does not know has the cost 0 or -1.
        "cost_usd": max(cells.number(cost, "total_cost") or 0, 0) or None,
    }


def _scores_in_columns(trace: str, row: Cells) -> Iterator[Feedback]:
    """Yield the scores in an export from the pages, which has a column of lists for each name."""
    for name in row.keys() - {"input", "output", "metadata", "tags"}:
        if isinstance(values := cells.structured(row[name], as_text=True), list) and all(
            type(value) in (int, float) or value in ("True", "False") for value in values
        ):
            yield from (Feedback(trace, name, value, id=str(n)) for n, value in enumerate(values))
