"""Has an arm hold a whole conversation, answering each of the user's turns in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from synthesis.arms.kinds import Arm
from synthesis.core.models import PromptMessage, combined, known_sum
from synthesis.core.outputs import DECLINE_MARK, Answer
from synthesis.core.prompts import Question
from synthesis.core.response import Message
from synthesis.llm.client import Client

_SUMMED_IN_AN_ANSWER = ("cost_usd", "latency_s", "tokens")


@dataclass
class ConversationArm:
    """Asks another arm once for each turn, showing it its own earlier answers."""

    arm: Arm
    later_turns: Mapping[str, Sequence[str]]
    """By task, what the user says after the first answer."""

    async def answer(self, client: Client, question: Question, sample: int) -> Answer:
        """Return the last answer, with the turns before it as its transcript."""
        answers = [await self.arm.answer(client, question, sample)]
        asked, transcript = question, list[Message]()
        for turn in self.later_turns[question.id]:
            if (last := answers[-1]).failure or last.answer == DECLINE_MARK:
                break
            said = last.answer or f"(I called {_names_of_tools(last)}.)"  # providers refuse no text
            transcript += [_as_turn(last), Message(role="user", content=turn)]
            messages = [*asked.messages, PromptMessage(role="assistant", content=said)]
            asked = replace(asked, messages=[*messages, PromptMessage(role="user", content=turn)])
            answers.append(await self.arm.answer(client, asked, sample))
        if len(answers) == 1:
            return answers[0]
        last = answers[-1].model_copy(
            update={"call": combined([a.call for a in answers if a.call])}
        )
        if last.failure:
            return last.model_copy(update={"detail": f"on turn {len(answers)}: {last.detail}"})
        totals = {
            name: known_sum(getattr(each, name) for each in answers)
            for name in _SUMMED_IN_AN_ANSWER
        }
        gathered = {
            "unfinished": any(each.unfinished for each in answers) or None,
            "messages": [*transcript, _as_turn(last)],
            "tool_calls": [call for each in answers for call in each.tool_calls or ()] or None,
            "passages": [text for each in answers for text in each.passages or ()] or None,
            "thinking": "\n".join(each.thinking for each in answers if each.thinking) or None,
        }
        return last.model_copy(update=totals | gathered)


def _names_of_tools(answer: Answer) -> str:
    return ", ".join(call.name for call in answer.tool_calls or ())


def _as_turn(answer: Answer) -> Message:
    return Message(
        role="assistant", content=answer.answer or "", tool_calls=answer.tool_calls or []
    )
