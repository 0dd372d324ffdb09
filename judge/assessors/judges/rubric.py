"""The default judge: a model that scores both answers on a rubric, and names a winner."""

from collections.abc import Callable

from judge.assessors.base import Draw, Preference
from judge.assessors.prompts import judge_prompt, reply_shape
from judge.assessors.rendering import pair_texts
from judge.records.manifest import reason_field_of
from judge.records.tasks import Task
from judge.study.rubric import Rubric
from synthesis.core.hashing import digest
from synthesis.core.models import ModelSpec, Request
from synthesis.core.response import Response
from synthesis.llm.client import Client


class RubricJudge:
    """Asks a model for scores and a winner, as JSON."""

    def __init__(
        self,
        client: Client,
        model: ModelSpec,
        rubric: Rubric,
        instructions: str,
        task_text: Callable[[Task], str],
    ) -> None:
        self._client, self._model, self._rubric = client, model, rubric
        self._instructions, self._task_text = instructions, task_text
        self._shape = reply_shape(rubric, reason_field_of(instructions))
        self.fingerprint = digest([model, instructions])

    async def compare(
        self, task: Task, first: Response, second: Response, draw: Draw = ()
    ) -> Preference:
        texts = pair_texts(first, second)
        messages = judge_prompt(self._instructions, self._task_text(task), *texts)
        request = Request(self._model, "judge", messages, draw, shares_instructions=True)
        reply = await self._client.structured(request, self._shape)
        if reply.value is None:
            return Preference(call=reply.call, failure=reply.failure, detail=reply.detail)
        a, b = (scores.model_dump(by_alias=True) for scores in (reply.value.a, reply.value.b))
        return Preference(
            winner=reply.value.winner,
            reasoning=reply.value.reasoning,
            criteria_a=a,
            criteria_b=b,
            score_a=self._rubric.overall(a),
            score_b=self._rubric.overall(b),
            call=reply.call,
        )
