"""The schemas of structured replies, which are a part of stored cache keys."""

import json

import pytest
from instructor import Mode
from instructor.processing.response import handle_response_model
from pydantic import BaseModel, Field, create_model

from judge.assessors.prompts import reply_shape
from judge.study.model_checks.questions import Checklist, _YesOrNo
from judge.study.rubric import Rubric
from synthesis.context.citing import claims_shape
from synthesis.llm.structured import response_format

CRITERIA = {"properties": "A", "default": "B", "$ref": "C", "größe": "D"}
VERDICT = reply_shape(Rubric(name="r", scale={0: "bad", 1: "good"}, criteria=CRITERIA))


class Optionals(BaseModel):
    """A shape with what no prompt of today uses."""

    maybe: _YesOrNo | None = None
    described: _YesOrNo = Field(description="It has a reference with a sibling.")
    count: int = 0


@pytest.mark.parametrize(
    "shape",
    [
        VERDICT,
        claims_shape(["commit:1"], {"level": ("low", "high")}),
        claims_shape([], {}),
        _YesOrNo,
        Checklist(checklist="items").reply_shape(3, "explanation"),
        create_model("Grade", reasoning=(str, ...), scores=VERDICT.model_fields["a"].annotation),
        Optionals,
    ],
)
def test_a_schema_is_the_one_that_instructor_gives_to_the_byte(shape):
    _, request = handle_response_model(shape, mode=Mode.JSON_SCHEMA, messages=[])
    assert json.dumps(response_format(shape)) == json.dumps(request["response_format"])
