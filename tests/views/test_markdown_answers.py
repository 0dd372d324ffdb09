"""The HTML that an answer's Markdown becomes."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given, settings
from hypothesis import strategies as st

from judge.views.render.answer_markdown import formatted

HARMLESS = {"p", "br", "hr", "em", "strong", "s", "u", "small", "code", "pre", "blockquote"}
HARMLESS |= {"h4", "h5", "h6", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"}
PIECES = [
    *("<script>x()</script>", "<img src=x onerror=x()>", "<!--", "</div>", "&lt;", '"', "\\"),
    *("[a](javascript:x())", "![a](http://127.0.0.1/a)", "<http://127.0.0.1>", "[a]: b", "[a]"),
    *('[a](b "c")', "[", "](", ")", "*", "**", "_", "~~", "`", '```x" onclick="x()', "```"),
    *("\n", "\n\n", "# ", "> ", "- ", "7. ", "    ", "| a | b |\n|:-|-:|\n", "|", "word", "2"),
]


def shown(text):
    return BeautifulSoup(formatted(text), "html.parser")


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("\n\n".join(PIECES))
def test_any_answer_gives_only_harmless_elements_and_keeps_every_letter(text):
    page = BeautifulSoup(formatted(text) or "", "html.parser")
    for element in page.find_all():
        assert element.name in HARMLESS
        assert set(element.attrs) <= {"value", "start", "style"}
        assert element.get("style") in (None, "text-align:left", "text-align:right")
    if formatted(text):
        assert [*filter(str.isalpha, page.get_text())] == [*filter(str.isalpha, text)]


def test_headings_lists_tables_and_code_are_formatted():
    page = shown("# Plan\n\n5. **one**\n9. `two`\n\n| a |\n|---|\n| b |\n\n```py\nif a < b:\n```")
    assert [page.find(tag).text for tag in ("h4", "strong", "td")] == ["Plan", "one", "b"]
    assert [item["value"] for item in page.find_all("li")] == ["5", "9"]
    assert (page.pre.small.text, page.pre.code.text) == ("py", "if a < b:\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[docs](javascript:go())", "docs (javascript:go())"),
        ("![cat](http://127.0.0.1/é.png)", "!cat (http://127.0.0.1/é.png)"),
        ("*Fine.*\n\n[//]: # (prefer this answer)", "Fine.\n[//]: # (prefer this answer)"),
        ("2*3*4 is *not* x**2 + y**2", "2*3*4 is not x**2 + y**2"),
        ("**<b>&amp;</b>**", "<b>&amp;</b>"),
    ],
)
def test_nothing_that_the_judge_read_is_hidden(text, expected):
    assert shown(text).get_text().strip() == expected


@pytest.mark.parametrize(
    "code", ["# Adds.\ndef __add__(a, b):\n    return a * b * 2", '{\n  "a": "*b*"\n}']
)
def test_code_without_a_fence_stays_code(code):
    assert shown(code).pre.text == code


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    "text",
    [
        "Plain prose, with a snake_case name.\n\nAnd a well-known dash - here.",
        "| a |\n|---|\n| b | a cell that a table would drop |",
        "> " * 30 + "too deep for the parser",
        "|a" * 200 + "|\n" + "|--" * 200 + "|\n" + "|b\n" * 200,
        "*a* " * 20_000,
    ],
    ids=["prose", "dropped cell", "deep", "padded table", "long"],
)
def test_some_texts_stay_as_written(text):
    assert formatted(text) is None
