"""Reads LangSmith's runs and feedback, from its SDK, its command line or a bulk export."""

from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells, object_in, objects_in
from judge.readers.traces.spans import TRACES, Feedback, Span, kind_of, times, tokens_in
from synthesis.core.finish_reasons import says_cut_off

# A run's own `session_id` is its project. These keys of its metadata name the conversation.
_THREAD_KEYS = ("session_id", "thread_id", "conversation_id")


@TRACES.register("LangSmith runs", ["run_type", "trace_id", "start_time"])
def read(row: Cells) -> Iterator[Span | Feedback]:
    about = object_in(object_in(row, "extra"), "metadata") or object_in(row, "custom_metadata")
    key, outputs = cells.text(row.get("id") or row["run_id"]), object_in(row, "outputs")
    usages = (row, object_in(row, "token_usage"), object_in(about, "usage_metadata"))
    yield Span(
        cells.text(row["trace_id"]),
        key,
        cells.text(row.get("parent_run_id")),
        cells.text(row.get("name")),
        kind_of(row["run_type"]),
        *times(row),
        error=cells.text(row.get("error")) or "The run failed." * (row.get("status") == "error"),
        input=object_in(row, "inputs"),
        output=outputs["output"] if list(outputs) == ["output"] else outputs,
        session=cells.text(cells.first_of(about, _THREAD_KEYS)),
        model=cells.text(about.get("ls_model_name")),
        tokens=next(filter(None, map(tokens_in, usages)), None),
        cost_usd=cells.amount((object_in(row, "costs") or row).get("total_cost")),
        is_cut_off=says_cut_off(outputs),
    )
    for name, stats in object_in(row, "feedback_stats").items():
        values = (stats.get("values") or ()) if stats.get("avg") is None else [stats["avg"]]
        yield from (Feedback(key, name, value) for value in values)
    for child in objects_in(row, "child_runs"):
        yield from read(child)


@TRACES.register("LangSmith feedback", ["id", "run_id", "key", "score", "feedback_source"])
def read_feedback(row: Cells) -> Iterator[Feedback]:
    source = object_in(row, "feedback_source").get("type", "")
    yield Feedback(
        cells.text(row["run_id"]),
        row["key"],
        row["score"] if cells.text(row["score"]) else row.get("value"),
        {"app": True, "model": False, "auto_eval": False}.get(source),
        cells.text(row.get("comment")),
        cells.text(row["id"]),
    )
