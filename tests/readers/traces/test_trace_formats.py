"""Each tool's export gives the same requests.

The tools' own SDKs wrote the files in `recorded/`, for three invented requests to a simulated
model. The first rewrites its query, searches, answers and then checks the answer.
"""

import base64
import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from otlp_files import span, write
from PIL import Image

from judge.readers.traces import is_traces, read_traces

RECORDED = Path(__file__).parent / "recorded"
PASSAGE = "Books are lent for three weeks."


def rows_in(name):
    return [json.loads(line) for line in (RECORDED / name).read_text().splitlines()]


def saved(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
            writer.writeheader()
            for row in rows:
                nested = {k: json.dumps(v) for k, v in row.items() if isinstance(v, dict | list)}
                writer.writerow(row | nested)
    else:
        path.write_text(json.dumps(rows, indent=2))
    return path


def check(source):
    """Assert that a source holds the three requests, and return the first."""
    assert is_traces(source)
    traces = read_traces([source])
    searched, used_a_tool, failed = traces.requests
    assert [(r.question, r.answer, r.tokens, r.session) for r in traces.requests] == [
        ("How long can I keep a book?", "Three weeks.", 30, "s1"),
        ("Do you have Dune?", "Yes, 3 copies are on the shelf.", 20, "s1"),
        ("Can I borrow a kayak?", None, None, "s1"),
    ]
    assert (searched.passages, searched.model) == ((PASSAGE,), "simulated")
    assert 0 < searched.latency_s < 60
    (call,) = used_a_tool.response().tool_calls
    assert (call.name, call.arguments) == ("copies", {"title": "Dune"})
    assert json.loads(call.result) == {"copies": 3}
    assert "overloaded" in failed.error
    assert not traces.notes()
    return searched


@pytest.mark.parametrize("name", ["console.txt", "langsmith.jsonl", "langfuse_otlp.jsonl"])
def test_a_recording_gives_its_requests(name):
    assert check(RECORDED / name).feedback == {}


@pytest.mark.parametrize("name", ["mlflow.jsonl", "langfuse.jsonl", "phoenix", "phoenix_api"])
def test_a_recording_gives_its_feedback(name):
    first = check(RECORDED / name)
    assert (first.feedback, first.liked) == ({"user_feedback": 0}, False)
    assert first.comment == "Too short."


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_an_export_may_be_a_table_or_one_list(tmp_path, suffix):
    check(saved(tmp_path / f"a{suffix}", rows_in("langsmith.jsonl")))
    check(saved(tmp_path / f"b{suffix}", rows_in("langfuse.jsonl")[0]["data"]))
    rows = [{"trace_id": "", "trace": json.dumps(t), "spans": []} for t in rows_in("mlflow.jsonl")]
    check(saved(tmp_path / f"c{suffix}", rows))


def test_console_output_may_be_mixed_with_prints_and_saved_as_utf_16(tmp_path):
    text = "Starting\n" + (RECORDED / "console.txt").read_text().replace("}\n{", "}\nDone\n{", 1)
    (path := tmp_path / "app.log").write_text(text, encoding="utf-16", newline="\r\n")
    traces = read_traces([path], skip_broken=True)
    assert traces.requests == read_traces([RECORDED / "console.txt"]).requests
    assert "left out: 2" in traces.notes()[0]


def test_langchains_messages_and_an_agents_state_are_read():
    *chains, agent = read_traces([RECORDED / "langchain.jsonl"]).requests
    assert [(r.question, r.answer) for r in chains] == [
        (question, "Three weeks.") for question in ("One?", "Two?", "Three?")
    ]
    assert [turn["content"] for turn in agent.question] == ["Hi", "Hello", "Four?"]
    assert (agent.answer, agent.tool_calls[0]["result"]) == ("Three weeks.", "3")


def test_langsmiths_feedback_may_be_in_a_file_of_its_own(tmp_path):
    shutil.copy(RECORDED / "langsmith.jsonl", tmp_path)
    rating = {"id": "1", "run_id": rows_in("langsmith.jsonl")[0]["id"], "key": "correctness"}
    rows = [
        rating | {"score": 1, "feedback_source": {"type": "app"}},
        rating | {"id": "2", "score": 0.25, "feedback_source": {"type": "model"}},
    ]
    saved(tmp_path / "feedback.csv", rows)
    assert check(tmp_path).feedback == {"correctness": 1, "correctness_automatic": 0.25}


def test_langfuses_trace_rows_stand_around_their_observations(tmp_path):
    row = {"id": "t", "timestamp": "2027-01-02 10:00:00.000000", "bookmarked": False}
    row |= {"input": '"Open late?"', "output": '"Until nine."', "user-feedback": [1, 0]}
    (alone,) = read_traces([saved(tmp_path / "traces.csv", [row])]).requests
    assert (alone.question, alone.answer, alone.latency_s) == ("Open late?", "Until nine.", None)
    assert alone.feedback == {"user_feedback": 0.5}
    call = {"id": "o", "trace_id": "t", "type": "GENERATION", "output": "opening hours"}
    call |= {"start_time": row["timestamp"], "end_time": "2027-01-02 10:00:02.000000"}
    saved(tmp_path / "observations.json", [call | {"usage_details": {"total": 9}}])
    (whole,) = read_traces([tmp_path]).requests
    assert (whole.answer, whole.latency_s, whole.tokens) == ("Until nine.", 2, 9)


def test_a_table_with_a_column_of_trace_ids_stays_a_table(tmp_path):
    row = {"id": 1, "trace_id": "t", "timestamp": "2027-01-02", "input": "One?", "output": "Yes."}
    assert not any(is_traces(saved(tmp_path / name, [row])) for name in ("a.csv", "a.json"))


@pytest.mark.parametrize("has_root", [True, False])
def test_a_picture_that_was_sent_to_the_model_is_part_of_the_question(tmp_path, has_root):
    Image.new("RGB", (4, 4), "red").save(picture := io.BytesIO(), "PNG")
    data = base64.b64encode(picture.getvalue()).decode()
    parts = [{"type": "text", "content": "Colour?"}]
    parts += [{"type": "blob", "modality": "image", "mime_type": "image/png", "content": data}]
    spans = [
        span("t", "root", "CHAIN", "Colour?" if has_root else None),
        span("t", "call", "LLM", [{"role": "user", "parts": parts}], "Red."),
    ]
    (found,) = read_traces([write(tmp_path / "t.jsonl", spans)]).requests
    assert [file.read() for file in found.task().files] == [picture.getvalue()]
