"""Has an arm hold a whole conversation, with a user whose turns are scripted or simulated."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from synthesis.arms.kinds import Arm
from synthesis.arms.simulated_user import SimulatedUser
from synthesis.core.content import unplaced
from synthesis.core.models import PromptMessage, combined, known_sum
from synthesis.core.outputs import DECLINE_MARK, SESSION_LOST, USER_FAULT, Answer, Turn
from synthesis.core.prompts import Question, Session
from synthesis.core.response import Message, ToolCall
from synthesis.llm.client import Client

_SUMMED_IN_AN_ANSWER = ("cost_usd", "latency_s", "tokens")
_MOST_SESSIONS = 3


@dataclass
class ConversationArm:
    """Asks another arm once for each of a task's own turns."""

    arm: Arm
    later_turns: Mapping[str, Sequence[str]]
    """By task, what the user says after the first answer."""

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        """Return the last answer, with the turns before it as its transcript."""
        script = iter(self.later_turns[question.id])

        async def next_turn(_: Sequence[Message]) -> str | None:
            return next(script, None)

        ask = partial(self.arm.answer, client, sample=sample)
        answers, transcript = await _converse(ask, question, next_turn)
        return _as_one(answers, transcript) if len(answers) > 1 else answers[0]


@dataclass
class SimulatedArm:
    """Asks another arm once for each turn of a simulated user."""

    name: str
    arm: Arm
    user: SimulatedUser
    max_turns: int
    keep: Callable[[Turn], None]
    """Stores the call of each of the arm's turns, which is paid for even if the run is killed."""

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        """Return the last answer, with the whole conversation as its transcript."""
        if not question.text:
            first = await self.user.next_turn(client, question.id, sample, [])
            if first.text is None:
                return _lost_by_the_user(
                    Answer(task=question.id, arm=self.name, sample=sample), first
                )
            question = replace(question, messages=[PromptMessage(role="user", content=first.text)])
        # A session is never taken up again: it may hold a turn that the transcript lacks.
        for _ in range(_MOST_SESSIONS):
            answer = await self._in_a_session(client, replace(question, session=Session()), sample)
            if answer.failure != SESSION_LOST:
                break
        return answer

    async def _in_a_session(self, client: Client, question: Question, sample: int) -> Answer:
        user_turns: list[Turn] = []

        async def ask(asked: Question) -> Answer:
            answer = await self.arm.answer(client, asked, sample)
            outcome = answer.model_dump(include={"task", "arm", "sample", "call", "failure"})
            self.keep(Turn(**outcome))
            return answer

        async def next_turn(transcript: Sequence[Message]) -> str | None:
            if len(user_turns) + 1 == self.max_turns:
                return None
            # The user reads what a person would: no system prompt, tool call or passage.
            seen = [each for each in question.messages if each["role"] != "system"]
            seen += [
                PromptMessage(role=each.role, content=each.content)
                for each in transcript
                if each.role != "tool"
            ]
            user_turns.append(await self.user.next_turn(client, question.id, sample, seen))
            return user_turns[-1].text

        answers, transcript = await _converse(ask, question, next_turn)
        whole = _as_one(answers, [Message(role="user", content=question.text), *transcript])
        if user_turns and user_turns[-1].failure:
            return _lost_by_the_user(whole, user_turns[-1])
        if not (whole.failure or whole.answer == DECLINE_MARK):
            whole.ended_by = "user" if len(user_turns) == len(answers) else "max_turns"
        return whole


async def _converse(
    ask: Callable[[Question], Awaitable[Answer]],
    question: Question,
    next_turn: Callable[[Sequence[Message]], Awaitable[str | None]],
) -> tuple[list[Answer], list[Message]]:
    """Return an arm's answers and the transcript after the question, up to the end or a failure."""
    answers, transcript = list[Answer](), list[Message]()
    while True:
        answers.append(last := await ask(question))
        if last.failure:
            return answers, transcript
        calls = _new_calls(last) if transcript else last.tool_calls or []
        text = last.answer or ""
        said = f"{text}\n{unplaced(last.files or (), text)}".strip()
        reply = Message(role="assistant", content=said, tool_calls=calls)
        if text == DECLINE_MARK or (turn := await next_turn([*transcript, reply])) is None:
            # The last turn's files are the answer's own, and need no place in its text.
            return answers, [*transcript, reply.model_copy(update={"content": text})]
        transcript += [reply, Message(role="user", content=turn)]
        # Providers refuse a message with no text.
        said = said or f"(I called {', '.join(call.name for call in calls)}.)"
        messages = [*question.messages, PromptMessage(role="assistant", content=said)]
        question = replace(question, messages=[*messages, PromptMessage(role="user", content=turn)])


def _new_calls(answer: Answer) -> list[ToolCall]:
    """Return the calls of one turn. An agent may give its whole history, with the earlier calls."""
    turns, calls = answer.messages or [], answer.tool_calls or []
    asked_at = max((n for n, turn in enumerate(turns) if turn.role == "user"), default=0)
    earlier = [call for turn in turns[:asked_at] for call in turn.tool_calls]
    return calls[len(earlier) :] if calls[: len(earlier)] == earlier else calls


def _as_one(answers: Sequence[Answer], transcript: list[Message]) -> Answer:
    """Return the last answer, with all that the arm did and spent in the conversation."""
    last = answers[-1].model_copy(update={"call": combined([a.call for a in answers if a.call])})
    if last.failure:
        return last.model_copy(update={"detail": f"on turn {len(answers)}: {last.detail}"})
    totals = {
        name: known_sum(getattr(each, name) for each in answers) for name in _SUMMED_IN_AN_ANSWER
    }
    gathered = {
        "unfinished": any(each.unfinished for each in answers) or None,
        "messages": transcript,
        "tool_calls": [call for turn in transcript for call in turn.tool_calls] or None,
        "passages": [text for each in answers for text in each.passages or ()] or None,
        "thinking": "\n".join(each.thinking for each in answers if each.thinking) or None,
    }
    return last.model_copy(update=totals | gathered)


def _lost_by_the_user(so_far: Answer, fault: Turn) -> Answer:
    """Return a conversation as a failure that is not the arm's. Its transcript stays."""
    detail = f"the simulated user failed ({fault.failure}: {fault.detail})"
    return so_far.model_copy(update={"answer": None, "failure": USER_FAULT, "detail": detail})
