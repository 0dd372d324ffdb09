"""Reads OTLP JSON, as a collector's file exporter writes it."""

from collections.abc import Iterator
from typing import Any

from judge.readers.tables.cells import Cells
from judge.readers.traces.conventions import EVALUATION, described, evaluation
from judge.readers.traces.spans import TRACES, Feedback, Span

_SIGNALS = ("resource_spans", "resource_logs", "resource_metrics")
# Protobuf's JSON lets a writer put any number in quotation marks.
_ERROR = (2, "2", "STATUS_CODE_ERROR")
_SERVER = (2, "2", "SPAN_KIND_SERVER")
_PARENT_IS_REMOTE = 0x200


@TRACES.register("OTLP JSON", when=lambda row: not row.keys().isdisjoint(_SIGNALS))
def read(row: Cells) -> Iterator[Span | Feedback]:
    """Yield the spans of one batch, or the evaluations in a batch of logs."""
    for span in _items(row.get("resource_spans"), "scopeSpans", "spans"):
        status, end = span.get("status") or {}, int(span.get("endTimeUnixNano") or 0)
        parent, flags = span.get("parentSpanId") or "", int(span.get("flags") or 0)
        yield from described(
            (span["traceId"].lower(), span["spanId"].lower(), parent.lower()),
            span.get("name", ""),
            (int(span["startTimeUnixNano"]) / 1e9, end / 1e9 or None),
            status.get("message", "") if status.get("code") in _ERROR else None,
            _fields(span.get("attributes")),
            [
                (each.get("name"), _fields(each.get("attributes")))
                for each in span.get("events", ())
            ],
            is_entry=span.get("kind") in _SERVER or bool(flags & _PARENT_IS_REMOTE),
        )
    for record in _items(row.get("resource_logs"), "scopeLogs", "logRecords"):
        fields = _fields(record.get("attributes"))
        if EVALUATION in (record.get("eventName"), fields.get("event.name")):
            feedback = evaluation(record.get("traceId", "").lower(), fields)
            yield feedback._replace(id=str(record.get("timeUnixNano", "")))


def _items(resources: Any, scopes: str, items: str) -> Iterator[Cells]:
    for resource in resources or ():
        for scope in resource.get(scopes, ()):
            yield from scope.get(items, ())


def _fields(pairs: Any) -> Cells:
    return {
        pair["key"]: value["stringValue"] if "stringValue" in value else _value(value)
        for pair in pairs or ()
        if (value := pair.get("value"))
    }


def _value(value: Cells) -> Any:
    for kind, inner in value.items():
        if kind == "arrayValue":
            return [_value(item) for item in inner.get("values", ())]
        if kind == "kvlistValue":
            return _fields(inner.get("values"))
        return int(inner) if kind == "intValue" else inner
    return None
