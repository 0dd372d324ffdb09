"""Writes invented traces as OTLP JSON, under the OpenInference convention."""

import json
from itertools import count

_TICKS = count(1_800_000_000)


def span(trace, key, kind, given=None, gave=None, parent="root", error=None, **more):
    """Return a span, which starts a second after the last. `a__b=1` gives the attribute `a.b`."""
    fields = {"openinference.span.kind": kind, "input.value": given, "output.value": gave}
    fields |= {name.replace("__", "."): value for name, value in more.items()}
    start = next(_TICKS) * 10**9
    return {
        "traceId": trace,
        "spanId": f"{trace}-{key}",
        "parentSpanId": f"{trace}-{parent}" if parent and key != "root" else "",
        "name": key,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 5 * 10**8),
        "status": {"code": 2, "message": error} if error else {},
        "attributes": [{"key": k, "value": _value(v)} for k, v in fields.items() if v is not None],
    }


def request(trace, question, answer, **more):
    """Return the spans of a request with one model call."""
    root = span(trace, "root", "CHAIN", question, answer, **more)
    return [root, span(trace, "call", "LLM", question, answer, llm__token_count__total=10)]


def rated(score, name="user_feedback", by="HUMAN"):
    """Return the attributes of one annotation."""
    fields = {"name": name, "label" if isinstance(score, str) else "score": score}
    fields["annotator_kind"] = by
    return {f"annotations.0.annotation.{key}": value for key, value in fields.items()}


def write(path, *batches):
    """Write each list of spans as one line, and return the path."""
    lines = ({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]} for spans in batches)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def _value(value):
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {"doubleValue": value}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}
