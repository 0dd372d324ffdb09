"""Reads what the OpenTelemetry SDK for Python prints with its ConsoleSpanExporter."""

from collections.abc import Iterator

from judge.readers.tables.cells import Cells
from judge.readers.traces.conventions import described
from judge.readers.traces.spans import TRACES, Feedback, Span, times


@TRACES.register("the SDK's console output", ["context", "kind", "status", "start_time"])
def read(row: Cells) -> Iterator[Span | Feedback]:
    ids = (row["context"]["trace_id"], row["context"]["span_id"], row.get("parent_id") or "")
    trace, own, parent = (each.removeprefix("0x") for each in ids)
    has_failed = row["status"]["status_code"] == "ERROR"
    return described(
        (trace, own, parent),
        row["name"],
        times(row),
        row["status"].get("description", "") if has_failed else None,
        row.get("attributes") or {},
        [(event["name"], event.get("attributes") or {}) for event in row.get("events") or ()],
        is_entry=row["kind"] == "SpanKind.SERVER",
    )
