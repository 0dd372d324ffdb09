"""DeepEval's test cases, saved datasets and saved runs."""

import csv
import json

import pytest
from log_files import answers, said, samples, write

from judge.readers.logs import read_log
from synthesis.core.errors import InputError
from synthesis.core.response import Response, ToolCall

LOOK_UP = {"name": "hours", "type": "FUNCTION", "inputParameters": {"day": 1}}
CASE = {
    "input": "Open?",
    "actual_output": "At 9",
    "expected_output": "9",
    "retrieval_context": ["We open at 9.", "deepeval_source=faq,deepeval_context=We shut at 5."],
    "context": ["Hours are 9 to 5."],
    "tools_called": [LOOK_UP | {"output": "9-5", "reasoning": "private"}],
    "expected_tools": [LOOK_UP, {"name": "greet"}],
    "token_cost": 0.5,
    "input_token_count": 3,
    "output_token_count": 4,
}


def camel(fields):
    return {k[0] + k.title().replace("_", "")[1:]: value for k, value in fields.items()}


def saved(folder, form, *cases):
    if form == "json":
        return write(folder / "mine.json", list(cases))
    if form.endswith("run"):
        lists = {"testCases": [], "conversationalTestCases": []}
        for case in cases:
            lists["conversationalTestCases" if "turns" in case else "testCases"].append(camel(case))
        return write(folder / "mine.json", lists if form == "run" else {"testRunData": lists})
    flat = [c | {k: "|".join(c[k]) for k in c if k.endswith("context")} for c in cases]
    if form == "jsonl":
        return write(folder / "mine.jsonl", flat)
    with (path := folder / "mine.csv").open("w", newline="") as file:
        rows = [[json.dumps(v) if isinstance(v, list) else v for v in c.values()] for c in flat]
        csv.writer(file).writerows([flat[0], *rows])
    return path


@pytest.fixture(params=["json", "jsonl", "csv", "run", "latest run"])
def read(request, tmp_path):
    return lambda *cases: read_log(saved(tmp_path, request.param, *cases))


def test_a_case_is_the_same_in_every_export(read):
    log = read(CASE)
    (task,) = log.tasks
    assert (task.question, task.reference, log.notes()) == ("Open?", "9", [])
    assert task.columns == {
        "input": "Open?",
        "context": ["Hours are 9 to 5."],
        "expected_tools": [{"name": "hours", "arguments": {"day": 1}}, {"name": "greet"}],
    }
    assert samples(log, "mine")[task.id] == [
        Response(
            answer="At 9",
            context=["We open at 9.", "[faq] We shut at 5."],
            tool_calls=[ToolCall(name="hours", arguments={"day": 1}, result="9-5")],
            cost_usd=0.5,
            tokens=7,
        )
    ]


def test_a_case_without_an_output_is_a_failure(read):
    log = read({"input": "One?", "actual_output": None}, {"input": "Two?", "actual_output": "2"})
    assert list(answers(log).values()) == [
        [("failed", "The test case has no actual_output.")],
        ["2"],
    ]


def test_an_input_is_one_task_unless_what_is_expected_differs(read):
    others = [{"expected_output": "10"}, {"context": ["On Sundays."]}, {"actual_output": "At 8"}]
    log = read(CASE, *(CASE | other for other in others))
    assert list(answers(log).values()) == [["At 9", "At 8"], ["At 9"], ["At 9"]]


@pytest.mark.parametrize(
    ("scenario", "question"), [("A late parcel", "A late parcel"), (None, "Hi")]
)
def test_a_conversation(read, scenario, question):
    reply = said("assistant", "At 9", toolsCalled=[LOOK_UP], retrieval_context=["We open at 9."])
    turns = [said("user", "Hi"), reply, said("user", "Bye")]
    log = read({"scenario": scenario, "turns": turns, "expected_outcome": "It is found."})
    (task,) = log.tasks
    (response,) = samples(log, "mine")[task.id]
    assert (task.question, task.reference) == (question, "It is found.")
    assert (response.answer, response.context) == ("At 9", ["We open at 9."])
    assert response.tool_calls == [ToolCall(name="hours", arguments={"day": 1})]
    assert [turn.content for turn in response.messages] == (["Hi", "At 9"] if scenario else [])


def test_a_refusal_names_the_case(read):
    with pytest.raises(InputError, match=r"(line|test case) \d: tools_called must be a list"):
        read(CASE | {"tools_called": "hours"})
