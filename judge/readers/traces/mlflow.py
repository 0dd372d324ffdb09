"""Reads MLflow's traces: `Trace.to_json()`, or the DataFrame of `search_traces()`."""

from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in
from judge.readers.traces.content import decoded
from judge.readers.traces.spans import TRACES, Feedback, Span, kind_of, times, tokens_in
from synthesis.core.finish_reasons import says_cut_off


@TRACES.register("MLflow traces", ["trace_id", "trace", "spans"])
def read_row(row: Cells) -> Iterator[Span | Feedback]:
    yield from read(object_in(row, "trace"))


@TRACES.register("MLflow traces", ["info", "data"], when=lambda r: "spans" in object_in(r, "data"))
def read(row: Cells) -> Iterator[Span | Feedback]:
    info = row["info"]
    key = info["trace_id"]
    session = (info.get("trace_metadata") or {}).get("mlflow.trace.session")
    for span in row["data"]["spans"]:
        fields = {name: decoded(cell) for name, cell in span["attributes"].items()}
        status, output = span["status"], fields.get("mlflow.spanOutputs")
        cause = cells.text(status.get("message")) or "The span ended with an error."
        yield Span(
            key,
            span["span_id"],
            span.get("parent_span_id") or "",
            span["name"],
            kind_of(fields.get("mlflow.spanType")),
            *times(span, "_unix_nano"),
            error=cause if status["code"].endswith("ERROR") else "",
            input=fields.get("mlflow.spanInputs"),
            output=output,
            session=cells.text(session),
            model=cells.text(fields.get("mlflow.llm.model") or fields.get("model")),
            tokens=tokens_in(object_in(fields, "mlflow.chat.tokenUsage")),
            cost_usd=cells.amount(object_in(fields, "mlflow.llm.cost").get("total_cost")),
            is_cut_off=says_cut_off(cells.structured(output, as_text=True)),
        )
    for each in info.get("assessments") or ():
        if each.get("feedback") and each.get("valid", True):  # an overridden one is not valid
            yield Feedback(
                key,
                each["assessment_name"],
                each["feedback"].get("value"),
                each["source"]["source_type"] == "HUMAN",
                cells.text(each.get("rationale")),
                cells.text(each.get("assessment_id")),
            )
