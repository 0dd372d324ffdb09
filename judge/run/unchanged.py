"""Tells whether a study's arms are all the same request, so that there is nothing to pay for."""

from judge.readers.study.inputs import Inputs
from synthesis.arms.specs import ArmSpec
from synthesis.core.prompts import answer_prompt


def is_unchanged(inputs: Inputs) -> bool:
    """Return whether every arm would ask one model the same, and no claim needs the answers."""
    study, (first, *others) = inputs.study, inputs.study.arms.values()
    needs_answers = bool(study.claim and study.claim.needs_answers)
    needs_answers |= inputs.is_asserted and bool(study.checks)  # the test may ask for a pass rate
    if needs_answers or inputs.stored or study.decision.goal == "best":
        return False
    return bool(first.model and others) and all(_ask_alike(first, arm, inputs) for arm in others)


def _ask_alike(one: ArmSpec, other: ArmSpec, inputs: Inputs) -> bool:
    if one.model_dump(exclude={"prompt", "system"}) != other.model_dump(
        exclude={"prompt", "system"}
    ):
        return False
    if (one.template, one.system) == (other.template, other.system):
        return True
    if one.context or inputs.study.turns == "all" or inputs.study.user:
        return False  # what these would send is not known yet
    return all(
        answer_prompt(question, one.template, one.system)
        == answer_prompt(question, other.template, other.system)
        for question in (task.for_arms() for task in inputs.planned)
    )
