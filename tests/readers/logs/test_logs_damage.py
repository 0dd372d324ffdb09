"""A damaged log is refused by name, or gives nothing that the whole log would not."""

import copy
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from log_files import (
    ZSTANDARD,
    answers,
    anthropic_line,
    archive,
    inspect_header,
    inspect_members,
    inspect_sample,
    lm_eval_sample,
    openai_line,
    promptfoo_file,
    promptfoo_result,
    said,
    write,
)

from judge.readers.logs import read_log
from judge.readers.tables.answers import read_answer_file
from synthesis.core.errors import InputError

PAIRS = [("1", "Why?", "Because."), ("2", "How?", "Thus.")]
SAMPLES = [inspect_sample(*pair) for pair in PAIRS]
RESULTS = [promptfoo_result(n, 0, {"q": q}, a) for n, (_, q, a) in enumerate(PAIRS)]
LOGS = {
    "inspect.json": inspect_header(ids=["1", "2"]) | {"samples": SAMPLES},
    "promptfoo.json": promptfoo_file(RESULTS),
    "promptfoo.jsonl": RESULTS,
    "lm_eval.jsonl": [lm_eval_sample(k, {"question": q}, [a]) for k, q, a in PAIRS],
    "openai.jsonl": [openai_line(k, a) for k, _, a in PAIRS],
    "anthropic.jsonl": [anthropic_line(k, a) for k, _, a in PAIRS],
    "chats.jsonl": [{"messages": [said("user", q), said("assistant", a)]} for _, q, a in PAIRS],
    "deepeval.jsonl": [{"input": q, "actual_output": a} for _, q, a in PAIRS],
    "ragas.jsonl": [
        {"user_input": q, "response": a, "retrieved_contexts": []} for _, q, a in PAIRS
    ],
}
REMOVED = object()
ODD_VALUES = [REMOVED, None, True, -1, 1e999, "", "\ud800", [], [None], [[]], {}, {"a": {}}]

many = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


def outcome(path):
    """Return the log, or None if the file is refused here or by the reader of tables."""
    try:
        if (log := read_log(path)) is None:
            pytest.fail(f"read as a table: {read_answer_file(path)}")
    except InputError as error:
        message = str(error)
    else:
        return log
    assert message.startswith(str(path))
    return None


@pytest.mark.slow_after(1)
@many
@pytest.mark.parametrize("method", [ZSTANDARD, zipfile.ZIP_DEFLATED])
@given(data=st.data())
def test_an_archive_with_changed_or_missing_bytes(tmp_path, method, data):
    whole = archive(inspect_members(SAMPLES, ids=["1", "2"]), method)
    (path := tmp_path / "log.eval").write_bytes(whole)
    expected = read_log(path)
    at = data.draw(st.sampled_from(range(len(whole))))
    changed = whole[:at] + bytes([whole[at] ^ data.draw(st.integers(1, 255))]) + whole[at + 1 :]
    path.write_bytes(
        data.draw(st.sampled_from([changed, whole[:at], whole[:at] + whole[at + 9 :]]))
    )
    if log := outcome(path):
        assert (log.tasks, log.systems) == (expected.tasks, expected.systems)
        assert log.notes() == expected.notes()


@pytest.mark.parametrize("name", LOGS)
@settings(many, max_examples=15)
@given(data=st.data())
def test_a_file_that_is_cut_inside_a_row_is_refused(tmp_path, name, data):
    whole = write(path := tmp_path / name, LOGS[name]).read_text()
    inside = [at for at in range(1, len(whole)) if "\n" not in whole[at - 1 : at + 1]]
    path.write_text(whole[: data.draw(st.sampled_from(inside))])
    assert outcome(path) is None


def places(value, above=()):
    children = enumerate(value) if isinstance(value, list) else ()
    for key, child in value.items() if isinstance(value, dict) else children:
        yield (*above, key)
        yield from places(child, (*above, key))


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", LOGS)
@settings(many, max_examples=50)
@given(data=st.data())
def test_a_field_that_is_missing_or_of_another_type(tmp_path, name, data):
    parent = damaged = copy.deepcopy(LOGS[name])
    *above, key = data.draw(st.sampled_from(list(places(damaged))))
    for step in above:
        parent = parent[step]
    before, odd = parent[key], data.draw(st.sampled_from(ODD_VALUES))
    if odd is REMOVED:
        del parent[key]
    else:
        parent[key] = odd
    if (log := outcome(write(tmp_path / name, damaged))) is None:
        return
    # Only the value that held an answer can change it, and no answer moves to another question.
    questions = {task.id: task.question for task in log.tasks}
    for task, samples in answers(log).items():
        right = {a for k, q, a in PAIRS if k == task or q == questions.get(task)}
        for answer in (text for text in samples if isinstance(text, str)):
            assert "gpt-x" not in answer
            if right and answer not in right:
                assert right.pop() in str(before) or key in ("role", "type", "text")
    for task in log.tasks:
        assert "gpt-x" not in task.model_dump_json()
