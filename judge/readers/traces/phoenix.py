"""Reads Phoenix's spans and annotations, as its REST API gives them or as a saved DataFrame."""

from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in
from judge.readers.traces.conventions import annotation, described
from judge.readers.traces.spans import TRACES, Feedback, Span, times

_FIELDS = ("name", "start_time", "status_code")


@TRACES.register("Phoenix spans", [*_FIELDS, "span_kind", "context"])
@TRACES.register("Phoenix spans", [*_FIELDS, "context.trace_id", "context.span_id"])
def read(row: Cells) -> Iterator[Span | Feedback]:
    flat = dict(_flattened(row))
    attributes = {key.removeprefix("attributes."): cell for key, cell in flat.items()}
    for key in (key for key in attributes if key.endswith(("_messages", "documents"))):
        attributes[key] = cells.structured(attributes[key])  # a CSV file has them as text
    if (kind := row.get("span_kind")) and kind != "UNKNOWN":
        attributes["openinference.span.kind"] = kind
    ids = (flat["context.trace_id"], flat["context.span_id"], row.get("parent_id"))
    trace, own, parent = map(cells.text, ids)
    error = cells.text(row.get("status_message")) if row["status_code"] == "ERROR" else None
    return described((trace, own, parent), row["name"], times(row), error, attributes)


@TRACES.register("Phoenix annotations", ["annotator_kind", "span_id"])
@TRACES.register("Phoenix annotations", ["annotator_kind", "trace_id"])
def read_annotation(row: Cells) -> Iterator[Feedback]:
    fields = {key.removeprefix("result."): cell for key, cell in row.items()}
    fields |= object_in(row, "result") | {"name": row.get("annotation_name") or row["name"]}
    yield annotation(cells.text(row.get("span_id") or row["trace_id"]), fields)


def _flattened(fields: Cells, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield the filled cells, and what their objects hold, under keys such as `input.value`."""
    for key, cell in fields.items():
        if isinstance(cell, dict) and key != "value":
            yield from _flattened(cell, f"{prefix}{key}.")
        elif cell not in (None, "") and cell == cell:  # pandas has NaN for a missing value
            yield prefix + key, cell
