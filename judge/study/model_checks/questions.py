"""The checks `ask` and `checklist`, which put yes-or-no questions about an answer to a model."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, WithJsonSchema, create_model

from judge.records.manifest import ReasonField
from judge.study.code_checks.base import Text
from judge.study.model_checks.base import Items, ModelCheck, ModelGrade
from judge.study.replies import ASK_FOR_A_REASON, reason_in

_EVASIONS_COUNT = "An answer that is evasive or off the point still gets yes or no."
# Each of these is looked up by the check's `may_not_apply`.
_RESULTS = {False: '"yes" or "no"', True: '"yes" or "no" or "does not apply"'}
_WHEN_IT_APPLIES = {
    False: _EVASIONS_COUNT,
    True: 'Say "does not apply" only if it would not apply to any answer to this question. '
    + _EVASIONS_COUNT,
}


def _spelt_plainly(result: Any) -> Any:
    return result.strip(" .").casefold().replace("_", " ") if isinstance(result, str) else result


_Result = Annotated[Literal["yes", "no", "does not apply"], BeforeValidator(_spelt_plainly)]


class _YesOrNo(BaseModel):
    # No docstring: it would be sent to the judge as a part of the schema.
    reasoning: str
    result: _Result

    @property
    def is_yes(self) -> bool | None:
        return None if self.result == "does not apply" else self.result == "yes"


def _yes_or_no_shape(field: ReasonField, may_not_apply: bool) -> type[_YesOrNo]:
    fields: dict[str, Any] = {"reasoning": reason_in(field)}
    if not may_not_apply:
        # A model may still say "does not apply". That is read, so that it is not paid for again.
        offered = WithJsonSchema({"enum": ["yes", "no"], "type": "string"})
        fields["result"] = (Annotated[_Result, offered], ...)
    return create_model("_YesOrNo", __base__=_YesOrNo, **fields)


class Ask(ModelCheck):
    """Asks one question about an answer."""

    ask: Text
    """A question to the judge about the answer. Yes passes. A `{{ column }}` in it is added to
    `show`."""
    may_not_apply: bool = False

    def instructions(self, items: Items, field: ReasonField) -> str:
        return (
            f"Decide this about the answer: {self.ask}\n{_WHEN_IT_APPLIES[self.may_not_apply]}\n\n"
            f"Reply with one JSON object. {ASK_FOR_A_REASON[field]}\n"
            f'{{"{field}": text, "result": {_RESULTS[self.may_not_apply]}}}'
        )

    def reply_shape(self, item_count: int, field: ReasonField) -> type[BaseModel]:
        return _yes_or_no_shape(field, self.may_not_apply)

    def grade(self, reply: _YesOrNo, items: Items) -> ModelGrade:
        return ModelGrade(reply.is_yes, None, reply.reasoning)


class Checklist(ModelCheck):
    """Asks about every item of the task's own checklist in one call, and weighs the results."""

    checklist: Text
    """The task column that lists what a good answer does. An item is text, or `{text, weight}`,
    with a negative weight for what must not happen."""
    threshold: float | None = None
    may_not_apply: bool = False

    reads_a_column = True

    def instructions(self, items: Items, field: ReasonField) -> str:
        listed = "\n".join(f"item_{n}: {json.dumps(i.text)}" for n, i in enumerate(items, 1))
        return (
            "For each item of the checklist, decide whether it is true of the answer. Some items "
            f"describe faults: for those too, yes means that it is true. "
            f"{_WHEN_IT_APPLIES[self.may_not_apply]}\n\n"
            f"{listed}\n\nReply with one JSON object that has every item. "
            f"{ASK_FOR_A_REASON[field]}\n"
            f'{{"item_1": {{"{field}": text, "result": {_RESULTS[self.may_not_apply]}}}, ...}}'
        )

    def reply_shape(self, item_count: int, field: ReasonField) -> type[BaseModel]:
        item = _yes_or_no_shape(field, self.may_not_apply)
        fields: dict[str, Any] = {f"item_{n}": (item, ...) for n in range(1, item_count + 1)}
        return create_model("Checklist", **fields)

    def grade(self, reply: BaseModel, items: Items) -> ModelGrade:
        results: list[_YesOrNo] = [result for _, result in reply]
        if not self.may_not_apply and (skipped := [r for r in results if r.is_yes is None]):
            return ModelGrade(None, None, skipped[0].reasoning)
        score = checklist_score(items, [result.is_yes for result in results])
        faults = (
            f"{'Missing' if item.weight > 0 else 'Present'}: {item.text} ({result.reasoning})"
            for item, result in zip(items, results, strict=True)
            if result.is_yes is (item.weight < 0)
        )
        passed = None if score is None else score >= (self.threshold or 1)
        return ModelGrade(passed, score, " ".join(faults) or None)


def checklist_score(items: Items, is_true: Sequence[bool | None]) -> float | None:
    """Return the weights earned as a share of the positive ones, or None if no item applies.

    Where only faults apply, it is the share of their weights that was avoided.
    """
    results = zip(items, is_true, strict=True)
    if not (weighed := [(item.weight, found) for item, found in results if found is not None]):
        return None
    earned = sum(weight for weight, found in weighed if found)
    if most := sum(weight for weight, _ in weighed if weight > 0):
        return round(max(0.0, earned / most), 12)
    return round(1 - earned / sum(weight for weight, _ in weighed), 12)
