"""The grader that checks each claim of an answer against the study's evidence."""

import re
from itertools import chain, zip_longest

from judge.assessors.base import Draw, Grade
from judge.records.tasks import Task
from synthesis.arms.specs import VerifierSpec
from synthesis.context.evidence.record import gold_name
from synthesis.context.retrieval import Index
from synthesis.context.verification import verify
from synthesis.core.response import Response
from synthesis.llm.client import Client


class Verifier:
    """Grades an answer by the share of its claims that the evidence supports."""

    def __init__(self, client: Client, spec: VerifierSpec, index: Index) -> None:
        self._client, self._spec, self._index = client, spec, index
        self._by_name = {gold_name(record.id): record for record in index.evidence}

    async def grade(self, task: Task, response: Response, draw: Draw = ()) -> Grade:
        index, text = self._index, response.answer
        # Found in one way for every arm, so that none is held to its own context alone.
        names = [*task.relevant, *re.findall(r"\[(.+?)\]", text)]
        named = (self._by_name.get(gold_name(name)) for name in names)
        by_answer = (index.evidence[place] for place in index.by_words(text))
        found = chain(named, *zip_longest(index.search(task.for_arms().text), by_answer))
        evidence = dict.fromkeys(filter(None, found))
        reply = await verify(self._client, self._spec, task.question_text(), text, evidence, draw)
        claims = reply.value or []
        accepted = sum(claim.status == "accepted" for claim in claims)
        return Grade(
            score=accepted / len(claims) if claims else None,
            claims=claims,
            call=reply.call,
            failure=reply.failure,
            detail=reply.detail,
        )
