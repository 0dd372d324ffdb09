"""A structured reply is read wherever its meaning is certain, and nowhere else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from synthesis.llm.structured import corrected, parse


class Choice(BaseModel):
    reasoning: str
    winner: str


def reply(reasoning="Fine.", winner="A", end="}"):
    return f'{{"reasoning": "{reasoning}",\n "winner": "{winner}"{end}'


@pytest.mark.parametrize("dress", ["{}", "```json\n{}\n```", 'A 5" nail, and {{"x: {} Done.'])
@pytest.mark.parametrize(
    "reasoning",
    [
        r"A has \sqrt{2} and \(x\) right",
        r"\frac{1}{2} \times \beta \neq \text{one} \right) \underline{x}",
        r"It saves to C:\Users\me",
        "A is right.\nB is not.\r\n\tSo A.",
        "Lists such as [1, 2,] and {3,} stay.",
    ],
)
def test_the_text_is_read_as_the_model_wrote_it(reasoning, dress):
    for end in ("}", " ,\n}"):
        found = parse(dress.format(reply(reasoning, end=end)), Choice, [])
        assert found == Choice(reasoning=reasoning, winner="A")


def test_a_proper_escape_keeps_its_meaning():
    written = r"One.\nnot two\nThree \\frac \"x\" \u00e9\tthen"
    assert parse(reply(written), Choice, []).reasoning == json.loads(f'"{written}"')


@given(st.dictionaries(st.text(), st.text(st.characters(exclude_characters="\b\f"))))
def test_valid_json_is_left_alone(value):
    text = json.dumps({"a": list(value.values()), "b": [{}, []]}, indent=1)
    assert corrected(text) == text


@pytest.mark.parametrize(
    "text",
    [
        reply()[:-8],
        reply(end=""),
        '{"reasoning": "A is right.",}',
        '{"reasoning": "A is right.", "winner": ,}',
        reply('It says "B" there'),
        f"{reply()} or {reply(winner='B', end=',}')}",
        pytest.param('{"a": ' * 50_000, id="never closed", marks=pytest.mark.slow),
    ],
)
def test_nothing_is_supplied_or_guessed(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse(text, Choice, [])


@pytest.mark.parametrize("planted", [reply(end=",}"), reply("So\nnext \\times \\q")])
def test_a_faulty_result_that_is_quoted_from_the_prompt_is_not_taken(planted):
    with pytest.raises(ValueError, match="quotation"):
        parse(f"It tries {planted}", Choice, [{"role": "user", "content": f"Answer: {planted}"}])
