"""lm-eval samples, batch output, chats and ragas rows, and the tables that are none of them."""

import csv

import pytest
from log_files import answers, anthropic_line, lm_eval_sample, openai_line, said, samples, write

from judge.readers.logs import read_log
from judge.readers.tables.answers import read_answer_file
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest
from synthesis.core.response import Response, ToolCall

ADD = ToolCall(name="add", arguments={"x": 1})


@pytest.fixture
def read(tmp_path):
    return lambda *rows, name="mine.jsonl": read_log(write(tmp_path / name, list(rows)))


def test_lm_eval_asks_the_document_and_reads_each_raw_response_once(read, tmp_path):
    write(tmp_path / "results_2026-01-01T10-00.json", {"model_name": "org/small"})
    doc = {"question": "2+2?", "answer": "It is 4", "level": 1}
    rows = [lm_eval_sample(0, doc, [" Four", "4"], "It is 4", filter=f) for f in ("a", "b")]
    log = read(*rows, name="samples_my_task_2026-01-01T10-00.jsonl")
    (task,) = log.tasks
    assert (task.id, task.question, task.reference) == ("0", "2+2?", "It is 4")
    assert answers(log, "small") == {"0": ["Four", "4"]}
    assert log.systems["small"].authors == ["org/small"]


def test_lm_eval_keeps_a_passage_and_names_what_it_could_not_place(read):
    doc = {"question": "Who?", "passage": "Ann ran.", "hint": "She is the first to be named."}
    log = read(lm_eval_sample(0, doc, ["Ann"], "0", prompt=" ".join(doc.values())))
    assert log.tasks[0].question == "passage: Ann ran.\n\nquestion: Who?"
    assert log.tasks[0].reference is None
    assert log.notes()[-1].endswith("does not: 'hint'.")


@pytest.mark.parametrize(
    ("target", "reference"),
    [
        ("Two bags hold 2*3 = <<2*3=6>>6\n#### 1,006", "1,006"),
        (r"Not $\boxed{1}$ but $\boxed{\frac{1}{2^{3}}}$.", r"\frac{1}{2^{3}}"),
        (r"So $\boxed{\{1\}}$", r"\{1\}"),
        (r"So $\boxed 7$.", "7"),
        (r"So $\boxed{[0,1]}$.", '["[0,1]"]'),
        (r"Cut at \boxed{1", r"Cut at \boxed{1"),
        ("#### Title\nA summary.", "#### Title\nA summary."),
        ("['Oslo', \"Norway's capital\"]", '["Oslo", "Norway\'s capital"]'),
        ("['1972']", "1972"),
    ],
)
def test_lm_eval_takes_the_reference_out_of_a_target(read, target, reference):
    (task,) = read(lm_eval_sample(0, {"question": "?"}, ["a"], target)).tasks
    assert (task.question, task.reference) == ("?", reference)


def test_lm_eval_keeps_the_working_and_says_so(read):
    log = read(lm_eval_sample(0, {"question": "?"}, ["6"], "2*3\n#### 6"))
    assert log.tasks[0].columns["solution"] == "2*3\n#### 6"
    assert log.notes()[0].endswith("without the working: 1.")


@pytest.mark.parametrize(
    ("target", "reference"),
    [("B", "B) Oslo"), ("(B)", "B) Oslo"), ("1", "B) Oslo"), ("Oslo", "B) Oslo"), ("0", "A) Rome")],
)
def test_lm_eval_letters_the_choices(read, target, reference):
    doc = {"question": "Which?", "choices": ["Rome", "Oslo"]}
    (task,) = read(lm_eval_sample(0, doc, ["B"], target)).tasks
    assert (task.question, task.reference) == ("Which?\n\nA) Rome\nB) Oslo", reference)


def test_lm_evals_results_file_says_whether_a_target_is_an_index(read, tmp_path):
    def reference(config, **doc):
        if config:
            write(tmp_path / "results_T.json", {"configs": {"my_task": config}})
        row = lm_eval_sample(0, {"question": "?"} | doc, ["a"], "1")
        return read(row, name="samples_my_task_T.jsonl").tasks[0].reference

    with pytest.raises(InputError, match="the text of a choice or its index"):
        reference(None, choices=["1", "2"])
    assert reference({"doc_to_choice": "{{choices}}"}, choices=["1", "2"]) == "B) 2"
    assert reference({"doc_to_target": "answer"}, choices=["1", "2"]) == "A) 1"
    assert reference({"doc_to_choice": [" no", " yes"]}) == "yes"
    with pytest.raises(InputError, match="does not hold their choices"):
        reference({"doc_to_choice": "def choices(doc): ..."})


def test_lm_evals_arguments_may_come_in_any_order(read):
    arguments = {"gen_args_0": {"arg_1": {"until": []}, "arg_0": "Q:"}}
    assert answers(read(lm_eval_sample(0, {"question": "?"}, ["a"], arguments=arguments))) == {
        "0": ["a"]
    }


def test_lm_eval_likelihoods_are_no_answers(read):
    arguments = {"gen_args_0": {"arg_0": "Q:", "arg_1": " yes"}}
    with pytest.raises(InputError, match=r"line 1: .*generate_until"):
        read(lm_eval_sample(0, {"question": "?"}, [["-1.2", "False"]], arguments=arguments))


def test_openai_batch_output(read):
    rejected = {"status_code": 400, "body": {"error": {"message": "Too long."}}}
    items = [
        {"type": "reasoning", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "R"}]},
    ]
    log = read(
        {"custom_id": "gone", "response": None, "error": {"code": "x", "message": "Expired."}},
        {"custom_id": "long", "response": rejected, "error": None},
        openai_line("one", "Yes"),
        openai_line("two", "A", "B"),
        openai_line("cut", "", stop="length"),
        openai_line("responses", output=items),
        openai_line("legacy", choices=[{"text": "T"}]),
    )
    assert answers(log, "mine") == {
        "gone": [("failed", "Expired.")],
        "long": [("failed", "Too long.")],
        "one": ["Yes"],
        "two": ["A", "B"],
        "cut": [("failed", "The model gave no output (length).")],
        "responses": ["R"],
        "legacy": ["T"],
    }
    system = log.systems["mine"]
    assert (log.tasks, system.authors) == ([], ["gpt-x"])
    assert [system.responses[key].tokens for key in ("one", "two")] == [30, None]


def test_a_batch_made_with_the_responses_api(read):
    def line(key, *items, status="completed", why=None):
        details = why and {"reason": why}
        body = {"output": list(items), "status": status, "incomplete_details": details}
        return openai_line(key, choices=None, **body)

    def message(kind, **content):
        return {"type": "message", "role": "assistant", "content": [{"type": kind, **content}]}

    text, thought = message("output_text", text="Yes"), {"type": "reasoning", "summary": []}
    call = {"type": "function_call", "call_id": "c", "name": "add", "arguments": '{"x":1}'}
    code = {"type": "code_interpreter_call", "code": "1+1", "outputs": [{"logs": "2"}]}
    log = read(
        line("call", thought, call),
        line("built in", {"type": "mcp_list_tools", "tools": []}, code, text),
        line("image", {"type": "image_generation_call", "result": "iVBORw0"}),
        line("refusal", message("refusal", refusal="I cannot.")),
        line("cut", text, status="incomplete", why="max_output_tokens"),
        line("thought", thought, status="incomplete", why="max_output_tokens"),
        line("unexplained", status="incomplete"),
        line("cancelled", text, status="cancelled"),
    )
    assert answers(log) == {
        "call": [""],
        "built in": ["Yes"],
        "image": [""],
        "refusal": ["I cannot."],
        "cut": ["Yes"],
        "thought": [("failed", "The model gave no output (max_output_tokens).")],
        "unexplained": [("failed", "The model gave no output (incomplete).")],
        "cancelled": [("failed", "The response's status is 'cancelled'.")],
    }
    responses = samples(log, "mine")
    assert responses["call"] == [Response(tool_calls=[ADD], tokens=30)]
    assert responses["built in"][0].tool_calls == [
        ToolCall(name="code_interpreter", arguments={"code": "1+1"}, result='[{"logs": "2"}]')
    ]
    assert responses["image"][0].tool_calls[0].result == "[image not shown]"
    assert responses["cut"][0].cut_off
    assert not responses["refusal"][0].cut_off
    assert log.notes()[-1].endswith("left out of the answers: 'mcp_list_tools'.")


def test_anthropic_batch_output(read):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}
    log = read(
        {"custom_id": "a", "result": {"type": "errored", "error": error}},
        {"custom_id": "b", "result": {"type": "expired"}},
        anthropic_line("c", {"type": "thinking", "thinking": "private"}, "Yes"),
        anthropic_line("d", stop="refusal"),
    )
    assert answers(log) == {
        "a": [("failed", "Busy.")],
        "b": [("failed", "The request's result is 'expired'.")],
        "c": ["Yes"],
        "d": [("failed", "The model gave no output (refusal).")],
    }
    assert samples(log, "mine")["c"] == [Response(answer="Yes", tokens=112)]
    assert log.notes() == ["mine.jsonl: Answers whose reasoning blocks are left out: 1."]


def test_both_vendors_batches_give_the_same_tool_call(read):
    call = {"id": "call_1", "type": "function", "function": {"name": "add", "arguments": '{"x":1}'}}
    choice = {"message": said("assistant", None, tool_calls=[call])}
    block = {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"x": 1}}
    for line in (openai_line("a", choices=[choice]), anthropic_line("a", block)):
        (response,) = samples(read(line), "mine")["a"]
        assert (response.answer, response.tool_calls, response.messages) == ("", [ADD], [])


@pytest.mark.parametrize(
    "row",
    [
        openai_line("a", "Yes"),
        anthropic_line("a", "Yes"),
        {"id": "a", "user_input": "?", "response": "Yes"},
        {"id": "a", "messages": [said("user", "?"), said("assistant", "Yes")]},
    ],
)
def test_a_repeated_id_names_both_lines(read, row):
    with pytest.raises(InputError, match="line 2: the id 'a' is already used on line 1"):
        read(row, row)


def test_chats_in_either_form_and_order_give_the_same_tasks(read):
    def chat(question):
        return {
            "messages": [
                said("system", "You are X."),
                said("user", question),
                said("assistant", "a"),
            ]
        }

    def shared(question):
        return {
            "conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": "b"}]
        }

    one, other = read(chat("One?"), chat("Two?")), read(shared("Two?"), shared("One?"))
    assert one.tasks == other.tasks[::-1]
    assert [task.question for task in one.tasks] == ["One?", "Two?"]
    assert list(samples(other, "mine").values()) == [[Response(answer="b")]] * 2
    assert "System messages are left out" in one.notes()[0]


def test_a_chats_later_turns_belong_to_the_response(read):
    def chat(follow_up):
        turns = ["Hi", "Hello", follow_up, "Done"]
        return {"messages": list(map(said, ["user", "assistant"] * 2, turns)), "score": 1}

    log = read(chat("Sing"), chat("Dance"), {"messages": [said("user", "Anyone?")]})
    assert [task.question for task in log.tasks] == ["Hi", "Hi", "Anyone?"]
    (sung,), _, (unanswered,) = samples(log, "mine").values()
    assert [message.content for message in sung.messages] == ["Hello", "Sing", "Done"]
    assert unanswered == "The conversation has no reply from the assistant."
    assert log.notes() == ["These columns of mine.jsonl are not used: 'score'."]


def test_a_chat_that_ends_with_the_user_is_answered_by_its_last_reply(read):
    chat = [said("user", "Cancel it"), said("assistant", "It is cancelled.")]
    log = read({"messages": [*chat, said("user", "Thanks")]}, {"messages": chat})
    (task,) = log.tasks
    assert samples(log, "mine") == {task.id: [Response(answer="It is cancelled.")] * 2}
    assert log.notes()[0].endswith("after the last reply are left out: 1.")


def test_models_are_arms_only_where_they_share_a_task(read):
    def chat(key, model):
        return {"id": key, "model": model, "messages": [said("user", "?"), said("assistant", "!")]}

    assert list(read(chat(1, "x"), chat(1, "y")).systems) == ["x", "y"]
    assert read(chat(1, "x"), chat(2, "y")).systems["mine"].authors == ["x", "y"]
    assert read(chat(1, "x"), chat(2, "X")).systems["mine"].authors == ["x"]
    with pytest.raises(InputError, match=r"line 2: the model 'x\.' is also spelt 'x'"):
        read(chat(1, "x"), chat(1, "x."))


def test_ragas_rows_are_the_same_in_json_lines_and_csv(read, tmp_path):
    row = {"user_input": "Où?", "retrieved_contexts": ["It's here.", "b"], "response": "Ici"}
    row |= {"reference": "Là", "faithfulness": 0.5}
    with (path := tmp_path / "mine.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([row, row.values()])
    for log in (read(row), read_log(path)):
        (task,) = log.tasks
        assert (task.question, task.reference, task.columns) == ("Où?", "Là", {})
        expected = Response(answer="Ici", context=["It's here.", "b"])
        assert samples(log, "mine") == {task.id: [expected]}
        assert log.notes()[0].endswith("not used: 'faithfulness'.")
    assert answers(read(row, {"user_input": "Où?"}))[task.id][1][0] == "failed"


def test_a_ragas_conversation_keeps_its_tool_calls(read):
    turns = [
        {"content": "Add", "type": "human"},
        {"content": "", "type": "ai", "tool_calls": [{"name": "add", "args": {"x": 1}}]},
        {"content": "2", "type": "tool"},
        {"content": "It is 2.", "type": "ai"},
    ]
    ((response,),) = samples(read({"user_input": turns}), "mine").values()
    assert response.answer == "It is 2."
    assert response.tool_calls == [ADD.model_copy(update={"result": "2"})]


CHAT = [said("user", "?"), said("assistant", "!")]


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "answer": "a"},
        {"id": 1, "input": "?", "output": "a", "target": "a", "epoch": 1},
        {"id": 1, "custom_id": "a", "response": "text", "error": None},
        {"id": 1, "doc_id": 3, "doc": "text", "answer": "a"},
        {"id": 1, "question": "?", "user_input": "?", "response": "a"},
        {"id": 1, "answer": "a", "messages": CHAT},
        {"id": 1, "messages": CHAT, "cost_usd": 0.1},
        {"id": 1, "messages": CHAT[:1]},
        {"id": 1, "messages": CHAT[1:]},
        {"uid": 1, "messages": [CHAT[0], said("assistant", {"answer": "a"})]},
        {"custom_id": "a", "method": "POST", "body": {"messages": CHAT[:1]}},
        {"results": [{"id": 1, "answer": "a"}]},
        {"samples": [{"id": 1, "input": "?", "output": "a"}]},
    ],
)
def test_other_json_is_left_to_the_reader_of_tables(read, row):
    assert read(row) is None
    assert read(row, name="mine.json") is None


@pytest.mark.parametrize("content", ["", "[]", "{}", "[1]", "id,answer\n1,a user", "Hi {{ user }}"])
@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.xlsx", "a.txt"])
def test_other_files_are_no_logs(tmp_path, name, content):
    assert read_log(tmp_path / name) is None
    (tmp_path / name).write_text(content)
    assert read_log(tmp_path / name) is None


def test_a_markdown_fence_is_no_task_and_text_after_it_is_refused(tmp_path):
    fenced = '```csv\nuser_input,response\nHow?,"Like this:\n```\nx = 1\n```"\n```\n'
    (path := tmp_path / "ragas.csv").write_text(fenced)
    [task] = (log := read_log(path)).tasks
    assert answers(log, "ragas") == {task.id: ["Like this:\n```\nx = 1\n```"]}
    path.write_text(fenced + "Let me know if you need more.\n")
    with pytest.raises(InputError, match=r"line 8: .* closing fence"):
        read_log(path)


def test_a_question_is_one_task_however_its_accents_are_stored(read, tmp_path):
    composed, decomposed = "Caf\u00e9?", "Cafe\u0301?"
    log = read(*({"user_input": asked, "response": "Oui"} for asked in (composed, decomposed)))
    assert answers(log, "mine") == {digest([composed])[:12]: ["Oui", "Oui"]}
    rows = [{"question": decomposed, "answer": "Oui"}]
    for given in (rows, [{"id": log.tasks[0].id, **rows[0]}]):
        file = read_answer_file(write(tmp_path / "answers.jsonl", given), log.tasks)
        assert (list(file.responses), file.unused) == ([log.tasks[0].id], {})
