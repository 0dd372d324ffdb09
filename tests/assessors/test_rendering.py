"""Every tool call is shown once for each time that it was made."""

from judge import Response
from judge.assessors.rendering import steps_text


def test_a_call_that_the_transcript_has_only_once_is_still_shown_twice():
    refund = {"name": "refund", "arguments": {"order": 17}}
    messages = [{"role": "assistant", "tool_calls": [refund]}]
    texts = (steps_text(Response(messages=messages, tool_calls=[refund] * n)) for n in (1, 2))
    assert [text.count("refund") for text in texts] == [1, 2]
