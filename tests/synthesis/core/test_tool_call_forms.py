"""A tool call is read the same, whichever framework wrote it."""

import pytest

from synthesis.core.transcripts import neutral_calls

KEYS = ["arguments", "kwargs", "args", "input", "parameters", "input_parameters", "inputParameters"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        *({"name": "ship", key: {"kg": 2}} for key in KEYS),
        *({"name": "ship", key: '{"kg": 2}'} for key in KEYS),
        {"id": "c1", "type": "function", "function": {"name": "ship", "arguments": '{"kg": 2}'}},
        {"functionCall": {"name": "ship", "args": {"kg": 2}}},
        {"toolUse": {"toolUseId": "c1", "name": "ship", "input": {"kg": 2}}},
        {"name": "ship", "args": [], "kwargs": {"kg": 2}},
        {"name": "ship", "description": "Ships.", "view": None, "inputParameters": {"kg": 2}},
    ],
)
def test_arguments_are_found_under_any_usual_key(call, strict):
    (read,) = neutral_calls([call], strict=strict)
    assert (read["name"], read["arguments"]) == ("ship", {"kg": 2})


def test_arguments_by_position_and_by_name_are_both_kept():
    (read,) = neutral_calls([{"name": "ship", "args": ["box"], "kwargs": {"kg": 2}}])
    assert read["arguments"] == {"args": ["box"], "kwargs": {"kg": 2}}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"name": "ship", "kg": 2}, "unknown key 'kg'"),
        ({"function": {"name": "ship", "argumnets": {"kg": 2}}}, "unknown key 'argumnets'"),
        ({"role": "assistant", "tool_calls": [{"name": "ship", "with": {}}]}, "unknown key 'with'"),
        ({"name": "ship", "args": {"kg": 2}, "input": {"kg": 3}}, "under 'input' and 'args'"),
    ],
)
def test_only_a_strict_reading_refuses_what_it_would_leave_out(call, message):
    assert neutral_calls([call])[0]["name"] == "ship"
    with pytest.raises(ValueError, match=message):
        neutral_calls([call], strict=True)
