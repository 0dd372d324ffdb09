"""Responses in each vendor's form become one neutral form."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from synthesis.core.response import Message, Response, ToolCall

CALLS = [
    ToolCall(name="weather", arguments={"city": "Oslo", "unit": "C"}, result="4"),
    ToolCall(name="weather", arguments={"city": "Rome"}, result="19"),
]
NEUTRAL = [
    Message(role="user", content="Where is it warmer?"),
    Message(role="assistant", content="I will look.", tool_calls=CALLS),
    Message(role="assistant", content="In Rome."),
]
OSLO, ROME = '{"unit": "C", "city": "Oslo"}', '{"city":"Rome"}'
ASK = {"role": "user", "content": "Where is it warmer?"}
FORMS = {
    "chat": [
        ASK,
        {
            "role": "assistant",
            "content": "I will look.",
            "reasoning_content": "private",
            "tool_calls": [
                {"id": key, "type": "function", "function": {"name": "weather", "arguments": text}}
                for key, text in [("call_1", OSLO), ("call_2", ROME)]
            ],
        },
        {"role": "tool", "tool_call_id": "call_2", "content": "19"},
        {"role": "tool", "tool_call_id": "call_1", "content": "4"},
        {"role": "assistant", "content": "In Rome.", "refusal": None, "tool_calls": None},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Where is it warmer?"}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"role": "assistant", "content": [{"type": "output_text", "text": "I will look."}]},
        {"type": "function_call", "id": "f", "call_id": "a", "name": "weather", "arguments": OSLO},
        {"type": "function_call", "id": "g", "call_id": "b", "name": "weather", "arguments": ROME},
        {"type": "function_call_output", "call_id": "b", "output": "19"},
        {"type": "function_call_output", "call_id": "a", "output": "4"},
        {"type": "message", "role": "assistant", "content": "In Rome."},
    ],
    "anthropic": [
        ASK,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "private", "signature": "x"},
                {"type": "text", "text": "I will look."},
                {"type": "tool_use", "id": "t1", "name": "weather", "input": json.loads(OSLO)},
                {"type": "tool_use", "id": "t2", "name": "weather", "input": json.loads(ROME)},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "t1", "content": "4"},
                {
                    "type": "tool_result",
                    "tool_use_id": "t2",
                    "content": [{"type": "text", "text": "19"}],
                },
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "In Rome."}]},
    ],
    "sharegpt": [
        {"from": "human", "value": "Where is it warmer?"},
        {"from": "gpt", "value": "I will look."},
        {"from": "function_call", "value": f'{{"name": "weather", "arguments": {OSLO}}}'},
        {"from": "function_call", "value": f'{{"name": "weather", "arguments": {ROME}}}'},
        {"from": "observation", "value": "4"},
        {"from": "observation", "value": "19"},
        {"from": "gpt", "value": "In Rome."},
    ],
    "neutral": NEUTRAL,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_actions_give_the_same_response_in_every_form(form):
    response = Response(messages=FORMS[form])
    assert (response.answer, response.tool_calls, response.messages) == ("In Rome.", CALLS, NEUTRAL)
    assert response.model_dump_json() == Response(messages=NEUTRAL).model_dump_json()
    assert Response.model_validate_json(response.model_dump_json()) == response


def test_a_legacy_function_call_gets_its_result():
    call = {"name": "weather", "arguments": ROME}
    response = Response(
        messages=[
            {"role": "assistant", "content": None, "function_call": call},
            {"role": "function", "name": "weather", "content": "19"},
        ]
    )
    assert (response.answer, response.tool_calls) == ("", CALLS[1:])


def test_tool_calls_need_no_answer_and_keep_broken_arguments():
    response = Response(tool_calls=[{"id": "1", "function": {"name": "rm", "arguments": '{"a'}}])
    assert (response.answer, response.tool_calls) == ("", [ToolCall(name="rm", arguments='{"a')])


def test_an_earlier_turns_text_is_not_the_answer():
    later = [ASK, {"role": "assistant", "tool_calls": [{"name": "rm"}]}]
    assert Response(messages=[*NEUTRAL, *later]).answer == ""
    assert Response(messages=[*NEUTRAL, {"role": "user", "content": "Thanks"}]).answer == "In Rome."


def test_a_result_for_an_unknown_call_stays_a_message():
    response = Response(
        messages=[
            {"role": "assistant", "tool_calls": [{"id": "1", "name": "ls"}]},
            {"role": "tool", "tool_call_id": "9", "content": "gone"},
        ]
    )
    assert response.tool_calls == [ToolCall(name="ls")]
    assert response.messages[1] == Message(role="tool", content="gone")
    assert Response.model_validate_json(response.model_dump_json()) == response


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"content": "denied", "is_error": True}, "[error] denied"),
        ({"content": [{"type": "image", "source": {}}]}, "[image not shown]"),
        ({"content": [{"type": "file", "name": "a"}]}, '[{"name": "a", "type": "file"}]'),
        ({"content": []}, "[]"),
    ],
)
def test_what_a_tool_returned_stays_visible(result, shown):
    calls = [{"type": "tool_use", "id": "1", "name": "ls"}, {"type": "tool_result"} | result]
    assert Response(tool_calls=calls).tool_calls[0].result == shown


def test_an_image_leaves_a_placeholder():
    parts = [{"type": "text", "text": "See:"}, {"type": "image_url", "image_url": {"url": "x"}}]
    response = Response(messages=[{"role": "assistant", "content": parts}])
    assert response.answer == "See:\n[image not shown]"


@pytest.mark.parametrize(
    "context", ["p", ["p"], [{"text": "p", "score": 1}], [{"content": "p"}], {"page_content": "p"}]
)
def test_context_is_a_list_of_passages(context):
    assert Response(answer="a", context=context).context == ["p"]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({}, "needs 'answer'"),
        ({"messages": [ASK]}, "needs 'answer'"),
        ({"messages": [{"role": "narrator", "content": "x"}]}, "needs the role"),
        ({"messages": [{"role": "assistant", "words": "x"}]}, "needs 'content'"),
        ({"tool_calls": [{"arguments": {}}]}, "needs a 'name'"),
        ({"tool_calls": [{"name": "f", "arguments": "[" * 300 + "]" * 300}]}, "nested"),
        ({"tool_calls": [{"name": "f", "arguments": "[" * 100_000}]}, "nested"),
    ],
)
def test_what_cannot_be_read_is_refused(fields, problem):
    with pytest.raises(ValidationError, match=problem):
        Response.model_validate(fields)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None)
@given(JSON, JSON, JSON)
def test_the_neutral_form_survives_json(arguments, result, context):
    call = {"name": "f", "arguments": arguments, "result": result}
    response = Response(messages=[{"role": "assistant", "tool_calls": [call]}], context=context)
    assert Response.model_validate_json(response.model_dump_json()) == response
