"""Each column of a task, answer or verdict file is used, or is named as unused."""

import json
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from answer_texts import answer_texts

import judge
from judge.readers.study.study_files import read_study
from judge.readers.tables.answers import read_answer_file
from judge.readers.tables.outside_scores import read_ledger, read_ranked
from judge.readers.tables.tasks import read_evidence, read_tasks
from judge.readers.verdicts.files import read_verdicts
from judge.records.tasks import Task
from judge.study import lineage
from synthesis.core.prompts import answer_prompt
from synthesis.core.response import Response, ToolCall

CALL = {"id": "c1", "type": "function", "function": {"name": "rm", "arguments": '{"path": "a"}'}}
DEEP = "[" * 300 + "]" * 300
ASK = {"role": "user", "content": "Why?"}
WHY = [Task(id="1", question="Why?")]


@pytest.fixture
def saved(tmp_path):
    def save(*rows, name="rows.jsonl"):
        path = tmp_path / name
        if isinstance(rows[0], str):
            path.write_text("\n".join(rows), "utf-8")
        elif name.endswith(".csv"):
            pd.DataFrame(rows).to_csv(path, index=False)
        else:
            path.write_text("\n".join(map(json.dumps, rows)))
        return path

    return save


@pytest.mark.parametrize("form", ["jsonl", "json in csv", "python in csv"])
def test_what_came_with_an_answer_is_read(saved, form):
    row = {"id": 1, "answer": "Done.", "tool_calls": [CALL], "retrieved_contexts": ["it's", "b"]}
    row |= {"cost": 0.5, "latency_ms": 250, "usage": {"input_tokens": 3, "output_tokens": 4}}
    row |= {"generator": "gpt-4o", "tstamp": 1.5, "answer_id": "x", "note": ""}
    if form == "json in csv":
        row = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
    file = read_answer_file(saved(row, name="a.csv" if "csv" in form else "a.jsonl"))
    calls = [ToolCall(name="rm", arguments={"path": "a"})]
    spent = {"cost_usd": 0.5, "latency_s": 0.25, "tokens": 7}
    expected = Response(answer="Done.", tool_calls=calls, context=["it's", "b"], **spent)
    assert (file.responses, file.authors, file.unused) == ({"1": expected}, ["gpt-4o"], {})


def test_cells_that_cannot_be_understood_are_unused_and_not_refused(saved):
    odd = {"tool_calls": DEEP, "messages": "3", "cost": "low", "latency": "-1", "mood": "calm"}
    odd |= {"tokens": "['a']", "usage": "high"}
    file = read_answer_file(saved({"id": 1, "answer": "A", **odd}, name="a.csv"))
    assert (file.responses, file.unused) == ({"1": Response(answer="A")}, {"1": odd})


def test_the_tasks_own_columns_are_neither_used_nor_unused(saved):
    task = {"id": 1, "question": "Why?", "target": "So.", "category": "a", "context": "Page."}
    task |= {"model": "Corolla", "level": 2}
    tasks = read_tasks(saved(task, name="tasks.csv"))
    file = read_answer_file(saved(task | {"answer": "A"}), tasks)
    assert (file.responses["1"], file.authors, file.unused) == (Response(answer="A"), [], {})
    file = read_answer_file(saved(task | {"answer": "A", "context": "Own.", "level": 3}), tasks)
    assert (file.responses["1"].context, file.unused) == (["Own."], {"1": {"level": "3"}})


@pytest.mark.parametrize(
    "content",
    ["So.", {"answer": "So."}, [{"type": "thinking"}, {"type": "text", "text": "So."}]],
)
def test_a_transcript_of_question_and_answer_is_a_plain_answer(saved, content):
    path = saved({"id": 1, "messages": [ASK, {"role": "assistant", "content": content}]})
    file = read_answer_file(path, WHY)
    assert (file.responses, file.unused) == ({"1": Response(answer="So.")}, {})


def test_a_transcript_may_end_with_a_tool(saved):
    acts = [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "content": "ok"}]
    response = read_answer_file(saved({"id": 1, "messages": [ASK, *acts]}), WHY).responses["1"]
    assert (response.answer, response.tool_calls[0].result, len(response.messages)) == ("", "ok", 2)


def test_later_turns_are_kept(saved):
    (task,) = read_tasks(saved({"question_id": 1, "turns": ["Why?", "And then?"]}))
    assert (task.question, task.later_turns) == ("Why?", ("And then?",))
    assert read_tasks(saved(task.model_dump(exclude={"columns"}))) == [task]
    file = read_answer_file(saved({"question_id": 1, "choices": [{"turns": ["So.", "Next."]}]}))
    assert file.unused == {"1": {"later_turns": '["Next."]'}}


ALPACA = [
    {"instruction": "Translate.", "input": "Good day."},
    {"instruction": "Translate.", "input": "Good night."},
    {"instruction": "Count.", "input": ""},
    {"instruction": "Shorten.", "input": "A long tale."},
]


def test_an_input_joins_its_instruction_unless_a_template_places_it(saved):
    tasks = read_tasks(saved(*ALPACA))
    assert [task.question for task in tasks[1:3]] == ["Translate.\n\nGood night.", "Count."]
    task = read_tasks(saved(*ALPACA), variables={"question", "input"})[0]
    prompt = answer_prompt(task.for_arms(), "{{ question }} <{{ input }}>", None)
    assert prompt[0]["content"] == "Translate. <Good day.>"


@pytest.mark.parametrize("variables", [(), ("input",)])
def test_answers_are_matched_by_instruction_and_input(saved, variables):
    tasks = read_tasks(saved(*ALPACA), variables)
    path = saved(
        ALPACA[1] | {"output": "b"},
        {"instruction": "Translate.\n\nGood day.", "output": "a"},
        {"instruction": "Shorten.", "output": "d"},
        {"instruction": "Shorten.", "input": "Other.", "output": "x"},
    )
    assert answer_texts(path, tasks) == {"2": "b", "1": "a", "4": "d", "Shorten. Other.": "x"}


@pytest.mark.parametrize("column", ["target", "Expected Answer", "ideal", "gold_answer"])
def test_a_reference_is_hidden_from_arms_unless_the_study_makes_it_a_variable(saved, column):
    path = saved({"input": "Why?", column: "So."}, name="t.csv")
    (task,) = read_tasks(path)
    assert (task.reference, task.for_arms().columns) == ("So.", {})
    (task,) = read_tasks(path, variables=[column])
    assert (task.reference, list(task.columns.values())) == (None, ["So."])


def test_ids_that_look_like_other_numbers_stay_apart(saved):
    ids = ["1", "1,000", "2", "2.000", "1.1", "1.10"]
    rows = [{"id": key, "question": "Q"} for key in ids]
    assert [task.id for task in read_tasks(saved(*rows, name="t.csv"))] == ids
    rows = [
        f'{{"id": {key}, "question": "Q", "x": 1.50}}' for key in ("1.0", "1.1", "1.10", "1.000")
    ]
    tasks = read_tasks(saved(*rows))
    assert [task.id for task in tasks] == ["1", "1.1", "1.10", "1.000"]
    assert tasks[0].columns == {"x": 1.5}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["5€?", "Acme™", "Größe", "“é”"])
def test_short_files_are_decoded_rightly(tmp_path, encoding, text):
    (tmp_path / "t.csv").write_text(f"id,question\n1,{text}\n", encoding)
    assert read_tasks(tmp_path / "t.csv")[0].question == text


def verdicts_in(path):
    return read_verdicts([path])


VERDICT = {"task": 1, "first": "a", "second": "b", "winner": "a"}


@pytest.mark.parametrize("depth", [300, 5000])
@pytest.mark.parametrize(
    ("read", "row", "column"),
    [
        (read_tasks, {"question": "Q"}, "tags"),
        (read_tasks, {"id": 1}, "question"),
        (read_tasks, {"id": 1}, "turns"),
        (read_answer_file, {"id": 1}, "messages"),
        (read_evidence, {"id": 1, "text": "T"}, "paths"),
        (read_ledger, {"id": 1}, "facts_found"),
        (read_ranked, {"id": 1}, "ranked"),
        (verdicts_in, VERDICT, "tags"),
    ],
)
def test_deep_json_is_refused_with_its_line(saved, read, row, column, depth):
    deep = "[" * depth + "]" * depth
    in_line = saved("", json.dumps(row)[:-1] + f', "{column}": {deep}}}')
    for path in in_line, saved(row | {column: deep}, name="rows.csv"):
        with pytest.raises(judge.InputError, match=rf"{path.name}, line 2: .* nested too deeply"):
            read(path)


@pytest.mark.parametrize("depth", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_deep_study_file_is_refused_with_its_line(saved, depth):
    path = saved("name: x", "tasks: " + "[" * depth + "]" * depth, name="study.yaml")
    with pytest.raises(judge.InputError, match=r"study\.yaml, line 2: .* nested too deeply"):
        read_study(path)


def test_one_model_under_two_rubrics_is_two_judges(saved):
    rows = [
        {"task": task, "first": first, "second": second, "winner": winner}
        | {"judge_model": "gpt-4o", "rubric": rubric}
        for task in range(8)
        for first, second in (("gpt-4o", "b"), ("b", "gpt-4o"))
        for rubric, winner in (("brief", "first"), ("true/false", "b"))
    ]
    judges = judge.audit(saved(*rows, name="v.csv")).judges
    found = {name: each.consistency for name, each in judges.items()}
    assert found == {"gpt-4o (brief)": 0, "gpt-4o (true/false)": 1}
    assert lineage.self_judging_risk(["gpt-4o (true/false)"], ["gpt-4o"]) == "same_model"


def test_mt_bench_prompts_are_rubrics_only_on_the_same_task(saved):
    row = {"model_1": "a", "model_2": "b", "g1_winner": "tie", "g2_winner": "tie"}
    for other_task, judges in (2, {"j"}), (1, {"j (pair-v2)", "j (math)"}):
        path = saved(
            row | {"question_id": 1, "judge": ["j", "pair-v2"]},
            row | {"question_id": other_task, "judge": ["j", "math"]},
        )
        assert set(verdicts_in(path).calls["judge"]) == judges


def test_a_judge_numbered_zero_and_a_full_width_score_are_read(saved):
    calls = verdicts_in(saved(VERDICT | {"judge": 0, "score_first": "\uff12\uff0e\uff15"})).calls
    assert calls[["judge", "score_first"]].to_numpy().tolist() == [["0", 2.5]]


def test_unused_columns_of_verdicts_are_named(saved):
    second = VERDICT | {"task": 2, "confidence": 0.9, "judge": "j", "judge_model": "k"}
    path = saved(VERDICT | {"blank": "", "tstamp": 1}, second)
    note = "These columns of rows.jsonl are not used: 'confidence', 'judge_model'."
    assert verdicts_in(path).notes == [note]


@pytest.mark.parametrize(
    ("model", "other", "risk"),
    [
        ("bedrock/us.deepseek.r1-v1:0", "deepseek-r1", "same_model"),
        ("bedrock/deepseek.v3.2", "deepseek/deepseek-chat", "same_family"),
        ("us-gov.anthropic.claude-sonnet-5", "claude-sonnet-5", "same_model"),
        ("mistral.voxtral-small-24b-2507", "mixtral-8x7b", "same_family"),
        ("oci/cohere.command-latest", "command-r", "same_family"),
        ("ai21.jamba-1-5-mini-v1:0", "jamba-1.5-mini", "same_model"),
        ("us.writer.palmyra-x5-v1:0", "gemini-2.5-pro", "none"),
        ("openai/my.judge", "gpt-4o", "unknown"),
    ],
)
def test_a_makers_prefix_gives_the_right_family(model, other, risk):
    assert lineage.self_judging_risk([model], [other]) == risk


@pytest.mark.parametrize("model", lineage._CAPABLE)
def test_a_suggested_judge_is_not_retired(model):
    listed = (
        Path(find_spec("litellm").origin).parent / "model_prices_and_context_window_backup.json"
    )
    models = json.loads(listed.read_bytes())
    entry = models.get(model) or models[model.partition("/")[2]]
    assert entry.get("deprecation_date", "9999") > date.today().isoformat()
