"""Every tool call is shown once for each time that it was made."""

from judge import Response
from judge.assessors.rendering import steps_of


def test_a_call_that_the_transcript_has_only_once_is_still_shown_twice():
    refund = {"name": "refund", "arguments": {"order": 17}}
    messages = [{"role": "assistant", "tool_calls": [refund]}]
    steps = (steps_of(Response(messages=messages, tool_calls=[refund] * n)) for n in (1, 2))
    assert [str(each).count("refund") for each in steps] == [1, 2]
