"""The check `rubric`."""

import json
from typing import Any, cast

from pydantic import BaseModel, create_model

from judge.records.manifest import ReasonField
from judge.study.code_checks.base import Text
from judge.study.model_checks.base import Items, ModelCheck, ModelGrade
from judge.study.replies import ASK_FOR_A_REASON, reason_in, scores_shape
from judge.study.rubric import Rubric


class RubricScore(ModelCheck):
    """Has a model score one answer on a rubric, and passes it from a threshold on."""

    rubric: Text | Rubric
    """A rubric's name or path. The judge scores the answer on it, and `threshold` passes."""
    threshold: float

    @property
    def _loaded(self) -> Rubric:
        return cast(Rubric, self.rubric)  # a name or a path was read with the study

    def instructions(self, items: Items, field: ReasonField) -> str:
        rubric, (low, high) = self._loaded, self._loaded.bounds
        fields = ", ".join(f"{json.dumps(name)}: score" for name in rubric.criteria)
        lines = [
            f"Score the answer on each criterion with a whole number from {low} to {high}.",
            *(f"- {name}: {part.description}" for name, part in rubric.criteria.items()),
            "",
            *rubric.scale_lines,
            "",
            f"Reply with one JSON object. {ASK_FOR_A_REASON[field]}",
            f'{{"{field}": text, "scores": {{{fields}}}}}',
        ]
        return "\n".join(lines)

    def reply_shape(self, item_count: int, field: ReasonField) -> type[BaseModel]:
        scores: Any = scores_shape(self._loaded), ...
        return create_model("Grade", reasoning=reason_in(field), scores=scores)

    def grade(self, reply: Any, items: Items) -> ModelGrade:
        score = self._loaded.overall(reply.scores.model_dump(by_alias=True))
        return ModelGrade(score >= self.threshold, score, reply.reasoning)
