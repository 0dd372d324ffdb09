"""The three ways to ask a model which of two answers is better."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from judge.assessors.base import Draw, Preference, failed
from judge.assessors.first_token import ask_for_share, share_of_a
from judge.assessors.judges.fitted import additions
from judge.assessors.judges.own_prompt import Winner, read_winner
from judge.assessors.prompts import (
    JudgeReply,
    instructions,
    judge_prompt,
    probability_prompt,
    reply_shape,
    with_material,
)
from judge.assessors.rendering import pair_texts
from judge.assessors.showing import Showing
from judge.readers.run_folder import RunFolder
from judge.records.manifest import reason_field_of
from judge.records.tasks import Task
from judge.study.judge_template import columns_of, fill
from judge.study.judges import JudgeEntry
from judge.study.rubric import Rubric
from synthesis.core.logprobs import continues_replies
from synthesis.core.models import PromptMessage, Request
from synthesis.core.response import Response
from synthesis.core.templates import as_text
from synthesis.llm.client import Client

_REMINDER = "\n\nEnd your reply with one verdict in the form described, and quote no other."


@dataclass(frozen=True)
class Brief:
    """What every judge of a run is told, apart from the two answers."""

    rubric: Rubric
    instructions: str
    """The part of the default prompt that every call shares."""
    task_text: Callable[[Task], str]
    """Returns the part of the default prompt that shows a task."""

    @classmethod
    def of_run(cls, run: RunFolder, rubric: Rubric | None = None) -> Self:
        """Return what a run's judges are told, under its own rubric unless another is given."""
        rubric = rubric or run.rubric
        return cls(rubric, instructions(rubric, run.manifest.reason_field), Showing(run).task_text)

    @cached_property
    def reply_shape(self) -> type[JudgeReply]:
        """The form of the reply that the default prompt asks for."""
        return reply_shape(self.rubric, reason_field_of(self.instructions))


class ModelJudge:
    """One model as a judge. Each `by_` method is a `RepeatableJudge`."""

    def __init__(self, client: Client, entry: JudgeEntry, brief: Brief) -> None:
        self._client, self._entry, self._model, self._brief = client, entry, entry.model, brief
        self._preface = additions(entry.fitted)

    def _request(self, messages: list[PromptMessage], draw: Draw, is_shared: bool) -> Request:
        """Return the request for a prompt, with any fitted guidance and examples before it."""
        first, *rest = messages
        opening = PromptMessage(role=first["role"], content=self._preface + first["content"])
        return Request(self._model, "judge", [opening, *rest], draw, shares_instructions=is_shared)

    async def by_rubric(
        self, task: Task, first: Response, second: Response, draw: Draw
    ) -> Preference:
        """Ask for both answers' scores and a winner, as JSON. This is the default."""
        brief, texts = self._brief, pair_texts(first, second)
        messages = judge_prompt(brief.instructions, brief.task_text(task), *texts)
        request = self._request(messages, draw, is_shared=True)
        reply = await self._client.structured(request, brief.reply_shape)
        if reply.value is None:
            return failed(Preference, reply)
        a, b = (scores.model_dump(by_alias=True) for scores in (reply.value.a, reply.value.b))
        return Preference(
            winner=reply.value.winner,
            reasoning=reply.value.reasoning,
            criteria_a=a,
            criteria_b=b,
            score_a=brief.rubric.overall(a),
            score_b=brief.rubric.overall(b),
            call=reply.call,
        )

    async def by_probability(
        self, task: Task, first: Response, second: Response, draw: Draw
    ) -> Preference:
        """Ask which answer is better, and give the probability of A against that of B."""
        if (template := self._entry.prompt) is None:
            task = with_material(task, self._brief.task_text(task))
        try:
            messages = probability_prompt(
                template, task, *pair_texts(first, second), continues_replies(self._model)
            )
        except ValueError as error:
            return _unfilled(error)
        request = self._request(messages, draw, is_shared=not template)
        reply = await ask_for_share(self._client, request, share_of_a)
        if reply.value is None:
            return failed(Preference, reply)
        return Preference(probability=reply.value, from_logprobs=True, call=reply.call)

    async def by_own_prompt(
        self, task: Task, first: Response, second: Response, draw: Draw
    ) -> Preference:
        """Send the user's filled template as it is, and read a winner from the reply."""
        template, texts = self._entry.prompt or "", pair_texts(first, second)
        try:
            prompt = fill(template, task, *texts)
        except ValueError as error:
            return _unfilled(error)
        columns = (as_text(task.columns.get(name)) for name in columns_of(template))
        material = [*texts, task.question_text(), task.reference or "", *task.key_facts, *columns]
        request = self._request([{"role": "user", "content": prompt}], draw, is_shared=False)

        def read(reply: str) -> tuple[Winner, str]:
            return read_winner(reply, self._entry.pattern, material), reply

        reply = await self._client.parsed(request, read, _REMINDER)
        if reply.value is None:
            return failed(Preference, reply)
        winner, reasoning = reply.value
        return Preference(winner=winner, reasoning=reasoning, call=reply.call)


def _unfilled(error: ValueError) -> Preference:
    return Preference(failure="prompt", detail=f"in the judge's prompt, {error}")
