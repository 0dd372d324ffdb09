"""Makes a question or a response from a log's messages. Each function may raise ValueError."""

import json
from typing import Any

from judge.readers import cells
from judge.readers.logs.builder import LogBuilder
from judge.readers.logs.model import Failure
from synthesis.models import Message
from synthesis.response import Response
from synthesis.transcripts import Fields, final_text

SYSTEM_LEFT_OUT = "System messages are left out, because they belong to an arm and may name it"


def question_of_messages(messages: list[Fields]) -> str | list[Message]:
    """Return neutral messages as a question. One message from the user is plain text."""
    turns: list[Message] = []
    for message in messages:
        # A question has no tool calls, so those in its history are written out.
        calls = [f"[tool call] {json.dumps(c, ensure_ascii=False)}" for c in message["tool_calls"]]
        content = cells.text("\n".join([message["content"], *calls]))
        if message["role"] == "tool":
            turns.append({"role": "user", "content": f"[tool result] {content}"})
        else:
            turns.append({"role": message["role"], "content": content})
    if not any(turn["content"] for turn in turns):
        raise ValueError("the question is empty")
    return turns[0]["content"] if len(turns) == 1 and turns[0]["role"] == "user" else turns


def response_of_messages(
    replies: list[Fields], log: LogBuilder, answer: str | None = None, **spent: Any
) -> Response:
    """Return the response made by the neutral messages that followed a question.

    `answer` is the final text where the log states it apart. `spent` is cost, latency and tokens.
    """
    kept = [message for message in replies if message["role"] != "system"]
    log.count(SYSTEM_LEFT_OUT, len(replies) - len(kept))
    return Response(
        answer=cells.text(answer or final_text(kept)),
        tool_calls=[call for message in kept for call in message["tool_calls"]],
        messages=kept if len(kept) > 1 else [],
        **spent,
    )


def response_of_conversation(messages: list[Fields], log: LogBuilder) -> Response | Failure:
    """Return the response in a conversation, without what the user said after the last reply."""
    roles = [message["role"] for message in messages]
    if "assistant" not in roles:
        return Failure("The conversation has no reply from the assistant.")
    last = max(at for at, role in enumerate(roles) if role == "assistant")
    end = roles.index("user", last) if "user" in roles[last:] else len(roles)
    log.count("Conversations whose turns after the last reply are left out", end < len(roles))
    return response_of_messages(messages[:end], log)


def is_empty(response: Response) -> bool:
    return not (response.answer or response.tool_calls)


def has_thinking(content: Any) -> bool:
    """Tell whether a list of content blocks has a model's private reasoning in it."""
    return isinstance(content, list) and any(
        isinstance(block, dict)
        and block.get("type") in ("thinking", "redacted_thinking", "reasoning")
        for block in content
    )
