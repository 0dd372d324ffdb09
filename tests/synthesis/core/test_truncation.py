"""A token count shows a prompt that was cut, and never accuses one that was read whole."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from repository import ROOT

from synthesis.core.truncation import _bound_on_fewest_tokens, _fewest_tokens, input_was_dropped
from synthesis.llm.transports.hosted import import_litellm

DRAW = random.Random(0)
ORDINARY = {
    "prose": (ROOT / "LICENSE").read_text() * 4,
    "markdown": "".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*/*.md"))),
    "code": "".join(file.read_text("utf-8") for file in sorted(ROOT.glob("judge/stats/*.py"))) * 2,
    "short words": "The cat sat on the mat and it did not get up. " * 900,
}
UNUSUAL = {
    "spaces": "a" + " " * 20_000 + "b",
    "dashes": "-" * 20_000,
    "rules": ("=-" * 40 + "\n") * 300,
    "indented": ("\t" * 30 + " " * 90 + "x\n") * 300,
    "table": ("|" + " " * 40 + "|" + "-" * 40 + "|\n") * 300,
    "one letter": "a" * 20_000,
    "long words": "internationalization responsibilities telecommunications " * 500,
    "json": json.dumps([{"user_id": n, "is_active": True} for n in range(900)], indent=8),
    "numbers": " ".join(str(DRAW.randrange(1000)) for _ in range(3000)),
    "chinese": "我们今天在这里讨论一个非常重要的问题。" * 400,
    "hindi": "भारत एक विशाल देश है जिसमें अनेक भाषाएँ बोली जाती हैं। " * 200,
}


def tokens(text):
    """Count with the OpenAI tokenizer that ships with litellm."""
    return import_litellm().encode(model="gpt-4", text=text)


def start_of(text, count):
    return import_litellm().decode(model="gpt-4", tokens=tokens(text)[:count])


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("kind", [*ORDINARY, *UNUSUAL])
def test_a_prompt_that_was_read_whole_is_not_accused(kind):
    text = (ORDINARY | UNUSUAL)[kind]
    for part in (text[:300], text[:3000], text):
        assert not input_was_dropped(part, len(tokens(part)))


@pytest.mark.parametrize("kind", ["markdown", "code", "short words"])
def test_a_prompt_that_just_fills_a_window_is_not_accused(kind):
    assert not input_was_dropped(start_of(ORDINARY[kind], 4000), 4096)


@pytest.mark.slow_after(7)
@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize(("sent", "read"), [(6000, 4096), (6000, 4095), (6000, 2048), (8000, 2500)])
def test_a_prompt_that_was_cut_is_found(kind, sent, read):
    assert input_was_dropped(start_of(ORDINARY[kind], sent), read)


def test_a_count_that_is_a_sum_over_attempts_is_found():
    prompt = start_of(ORDINARY["prose"], 6000)
    assert input_was_dropped(prompt, 3 * 4096, attempts=4)
    assert not input_was_dropped(prompt, 6000, attempts=4)


@pytest.mark.parametrize("count", [None, 0])
def test_a_server_that_reports_no_count_is_not_accused(count):
    assert not input_was_dropped(ORDINARY["prose"], count)


@given(st.text("ab1' .\n\u2003é海") | st.text())
def test_the_quick_bound_hides_no_cut(text):
    assert _bound_on_fewest_tokens(text) >= _fewest_tokens(text)
