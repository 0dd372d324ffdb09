"""The parts of a reply that judges of pairs and graders of single answers are both asked for."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, create_model

from judge.records.manifest import ReasonField
from judge.study.rubric import Rubric

ASK_FOR_A_REASON: dict[ReasonField, str] = {
    "explanation": "Begin with a short explanation for the reader.",
    "reasoning": "Reason briefly first.",
}


def reason_in(field: ReasonField) -> Any:
    """Return the definition of a reply's reason. Its schema names `field`, and either is read."""
    return str, Field(validation_alias=AliasChoices(field, *ASK_FOR_A_REASON))


def scores_shape(rubric: Rubric) -> type[BaseModel]:
    """Return the form of one answer's scores on a rubric."""
    low, high = rubric.bounds
    # An enum, because not every provider's schema support includes minimum and maximum.
    allowed: Any = list(range(low, high + 1))

    def on_the_scale(score: Any) -> Any:
        if isinstance(score, bool) or score not in (*allowed, *map(str, allowed)):
            raise ValueError(f"not a whole number from {low} to {high}")
        return score

    score = Annotated[int, BeforeValidator(on_the_scale)]
    # Aliases, because a criterion may have a name that pydantic reserves.
    fields: dict[str, Any] = {
        f"criterion_{number}": (score, Field(alias=name, json_schema_extra={"enum": allowed}))
        for number, name in enumerate(rubric.criteria)
    }
    return create_model("Scores", **fields)
