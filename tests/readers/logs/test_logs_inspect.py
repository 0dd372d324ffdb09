import json
import zipfile

import pytest
from log_files import (
    ZSTANDARD,
    answers,
    archive,
    inspect_header,
    inspect_log,
    inspect_members,
    inspect_sample,
    said,
    samples,
)

from judge.readers.logs import read_log
from judge.readers.tables import text
from synthesis.core.errors import InputError
from synthesis.core.response import Response, ToolCall


@pytest.fixture(params=["log.eval", "log.json"])
def read(request, tmp_path):
    return lambda *samples, **header: read_log(
        inspect_log(tmp_path / request.param, list(samples), **header)
    )


def only_response(log):
    ((response,),) = samples(log, "gpt-x").values()
    return response


def test_epochs_are_samples_in_the_datasets_order(read):
    samples = [inspect_sample(k, f"Q{k}", f"{k}.{e}", e) for e in (2, 1) for k in (2, "b", 10)]
    log = read(*samples, ids=[10, "b", 2], epochs=2)
    assert [(task.id, task.question) for task in log.tasks] == [
        ("10", "Q10"),
        ("b", "Qb"),
        ("2", "Q2"),
    ]
    assert answers(log, "gpt-x") == {k: [f"{k}.1", f"{k}.2"] for k in ("10", "b", "2")}
    assert log.systems["gpt-x"].authors == ["openai/gpt-x"]
    assert log.notes() == []


def test_the_question_is_the_input_and_not_the_arms_prompt(read):
    sample = inspect_sample(1, target="So.", metadata={"Level": 2, "category": "a", "by": "gpt-x"})
    sample["messages"][:1] = [
        said("system", "You are gpt-x."),
        said("user", "An example"),
        said("assistant", "Its answer"),
        said("user", "Think hard. Why?", source="input"),
    ]
    log = read(sample)
    (task,) = log.tasks
    assert (task.question, task.reference, task.tags) == ("Why?", "So.", ("a",))
    assert task.columns == {"level": 2}
    assert "'by'" in log.notes()[0]
    assert only_response(log) == Response(answer="Because.")


def test_a_conversation_with_choices_is_one_question(read):
    history = [said("user", "Hi"), said("assistant", "Hello"), said("user", "Which?")]
    sample = inspect_sample(1, history, choices=["Rome", "Oslo"], target="B")
    del sample["messages"][-1]["source"]
    log = read(sample)
    assert log.tasks[0].question == [*history[:2], said("user", "Which?\n\nA) Rome\nB) Oslo")]
    assert log.tasks[0].reference == "B) Oslo"
    assert only_response(log).messages == []


@pytest.mark.parametrize("target", [["C", "A"], "AC", "A, C"])
def test_several_right_choices_are_one_reference(read, target):
    log = read(inspect_sample(1, choices=["4", "5", "9"], target=target))
    assert log.tasks[0].reference == "A) 4\nC) 9"


def test_an_answer_in_the_letters_of_a_shuffled_prompt_is_a_failure(read):
    def sample(key, shown):
        given = inspect_sample(key, answer="I say A", choices=["Rome", "Oslo"], target="A")
        given["messages"][0] = said("user", f"Answer this.\n\nWhy?\n\n{shown}")
        return given

    found = answers(read(sample(1, "A) Rome\nB) Oslo"), sample(2, "A) Oslo\nB) Rome")))
    assert found["1"] == ["I say A"]
    assert "shuffled" in found["2"][0][1]


def test_an_agents_steps_are_kept_without_ids_reasoning_or_model(read):
    sample = inspect_sample(1, attachments={"h1": "the long text"})
    calls = [
        {"id": f"toolu_{n}", "function": "cat", "arguments": {"n": n}, "type": "function"}
        for n in (1, 2)
    ]
    blocks = [{"type": "reasoning", "reasoning": "private"}, {"type": "data", "data": {}}]
    sample["messages"][1:1] = [
        said("assistant", blocks, source="generate", model="gpt-x", tool_calls=calls),
        said("tool", "", tool_call_id="toolu_2", error={"type": "unknown", "message": "no file"}),
        said("tool", "attachment://h1", tool_call_id="toolu_1", function="cat"),
        said("system", "Remember that you are gpt-x."),
    ]
    sample["output"]["completion"] = "Submitted."
    log = read(sample)
    response = only_response(log)
    assert response.answer == "Submitted."
    assert response.tool_calls == [
        ToolCall(name="cat", arguments={"n": 1}, result="the long text"),
        ToolCall(name="cat", arguments={"n": 2}, result="[error] no file"),
    ]
    assert [message.content for message in response.messages] == ["", "Because."]
    assert not any(word in response.model_dump_json() for word in ("gpt", "toolu", "private"))
    assert len(log.notes()) == 2


def test_what_the_scorer_spent_and_the_solver_noted_is_left_out(read):
    def call(tokens, cost):
        return {"event": "model", "output": {"usage": {"total_tokens": tokens, "total_cost": cost}}}

    events = [
        {"event": "sample_init", "sample": {"metadata": {"topic": "attachment://h"}}},
        {"event": "span_begin", "id": "s", "type": "solvers", "working_start": 1.0},
        *(call(10, 0.25), call(20, 0.5)),
        {"event": "span_end", "id": "s", "working_start": 3.5},
        {"event": "span_begin", "id": "t", "type": "scorers", "working_start": 3.5},
        call(1000, 9),
    ]
    metadata = {"topic": "sea", "draft": "mine"}
    log = read(inspect_sample(1, events=events, metadata=metadata, attachments={"h": "sea"}))
    response = only_response(log)
    assert (response.tokens, response.cost_usd, response.latency_s) == (30, 0.75, 2.5)
    assert log.tasks[0].columns == {"topic": "sea"}


def test_errors_and_limits_without_output_are_failures(read):
    nothing = {"messages": [said("user", "Why?")], "output": {"model": "gpt-x", "choices": []}}
    filtered = inspect_sample(5, answer="")
    filtered["output"]["choices"][0]["stop_reason"] = "content_filter"
    log = read(
        inspect_sample(1, error={"message": "It broke.", "traceback": "/home/me"}),
        inspect_sample(2, limit={"type": "token", "limit": 5}, **nothing),
        inspect_sample(3, limit={"type": "message", "limit": 2}),
        inspect_sample(4, invalidation={"author": "me"}),
        filtered,
        inspect_sample(6, answer=""),
    )
    assert answers(log) == {
        "1": [("failed", "It broke.")],
        "2": [("failed", "The model gave no output (token limit).")],
        "3": ["Because."],
        "4": [("failed", "The sample is marked as invalid.")],
        "5": [("failed", "The model gave no output (content_filter).")],
        "6": [""],
    }
    (system,) = log.systems.values()
    assert [task for task, response in system.responses.items() if response.cut_off] == ["3"]


def test_an_image_is_named_as_unseen(read):
    image = {"type": "image", "image": "attachment://h"}
    question = [said("user", [{"type": "text", "text": "What?"}, image])]
    log = read(inspect_sample(1, question, attachments={"h": "data:image/png;base64,AAAA"}))
    assert log.tasks[0].question == "What?\n[image not shown]"
    assert "does not see: 1" in log.notes()[0]


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([], "has no samples"),
        ([inspect_sample(1, answer="attachment://" + "0a" * 16)], "0a0a' is missing"),
        ([inspect_sample(1), inspect_sample(1, "Other?", epoch=2)], "another question"),
        ([inspect_sample(1, output="text")], "output: expected an object"),
    ],
)
def test_refusals_name_the_cause(read, samples, cause):
    with pytest.raises(InputError, match=rf"log\.(eval|json).*{cause}"):
        read(*samples)


def read_archive(tmp_path, members, method=ZSTANDARD):
    (path := tmp_path / "log.eval").write_bytes(archive(members, method))
    return read_log(path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("method", [ZSTANDARD, zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_the_last_copy_of_a_sample_counts_under_each_compression(tmp_path, method):
    members = inspect_members([inspect_sample(1, answer=answer) for answer in ("old", "new")])
    assert answers(read_archive(tmp_path, members, method)) == {"1": ["new"]}


def test_a_run_that_never_ended_says_what_it_lacks(tmp_path):
    start = inspect_header(ids=[1, 2, 3])
    del start["status"]
    members = [("_journal/start.json", start), inspect_members([inspect_sample(1)])[0]]
    assert read_archive(tmp_path, members).notes() == [
        "log.eval: Samples that the run planned are not in the log: 2.",
        "log.eval: The run did not finish, and its status is: 'started'.",
    ]


@pytest.mark.parametrize("method", [ZSTANDARD, zipfile.ZIP_DEFLATED])
def test_the_size_limit_holds_for_the_unpacked_archive(tmp_path, monkeypatch, method):
    monkeypatch.setattr(text, "MAX_TABLE_BYTES", 1_000_000)
    members = inspect_members([inspect_sample(1, answer="a" * 600_000)])
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read_archive(tmp_path, members, method)
    # An archive that understates the size gains nothing by it.
    size = len(json.dumps(members[0][1])).to_bytes(4, "little")
    path = tmp_path / "log.eval"
    path.write_bytes(path.read_bytes().replace(size, (500).to_bytes(4, "little")))
    with pytest.raises(InputError, match="damaged"):
        read_log(path)


def test_other_archives_are_refused(tmp_path):
    with pytest.raises(InputError, match="not an Inspect log"):
        read_archive(tmp_path, [("notes.json", {})])
    chunked = [("samples/1_epoch_1/skeleton.json", {}), *inspect_members([])]
    with pytest.raises(InputError, match="stored in chunks"):
        read_archive(tmp_path, chunked)
