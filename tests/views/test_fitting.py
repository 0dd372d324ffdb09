import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from judge.views.document import Document, Paragraph, Prose, Table
from judge.views.layouts.cautions import blocker, note, warning
from judge.views.render.short import short_form
from judge.views.render.terminal import to_terminal

WORDS = st.sampled_from(["a", "word", "x" * 90, "漢字" * 9, "\x1b[2J", "\n\n", "\t", "[bold]"])
TEXTS = st.lists(WORDS, max_size=40).map(" ".join)


def main(paragraphs, **settings):
    return Prose(list(paragraphs), "summary", **settings)


def cautions(paragraphs):
    return main(paragraphs, noun="warning")


def fitted(blocks, most_lines, rest_is, names=()):
    lines = short_form(Document("", blocks, names=names), (), most_lines, rest_is)
    screen = io.StringIO()
    to_terminal(Console(file=screen, width=80, force_terminal=True, color_system=None), lines)
    return screen.getvalue().splitlines()


@pytest.mark.slow
@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=25), TEXTS, TEXTS)
def test_any_texts_fit_and_each_warning_is_shown_or_counted(findings, opening, quote):
    warnings = [warning(f"w{n} {text}", advice) for n, (text, advice) in enumerate(findings)]
    blocks = [
        main([Paragraph(f"First {opening}", "strong"), Paragraph(f"Second {opening}")]),
        cautions(warnings),
        main([Paragraph(f"t{n} {quote}", "item", 1, quote=quote) for n in range(3)], lead="Worst"),
        main([Paragraph("Page: " + "p" * 70, "verbatim")]),
    ]
    lines = fitted(blocks, 19, "see the rest")
    assert len(lines) <= 19
    assert max(map(cell_len, lines)) <= 80
    text = "\n".join(lines)
    shown = re.findall(r"^Warning: w(\d+)", text, re.M)
    left_out = sum(map(int, re.findall(r"^(\d+) more warning", text, re.M)))
    assert (shown, len(shown) + left_out) == ([*map(str, range(len(shown)))], len(warnings))
    assert len(re.findall(r"^- t\d", text, re.M)) == 3
    assert ("\x1b" in text, lines[-1]) == (False, "Page: " + "p" * 70)


def test_warnings_and_notes_that_do_not_fit_are_counted_apart():
    entries = [*(warning(f"w{n}") for n in range(4)), note("n1")]
    assert fitted([cautions(entries)], 3, "see the rest") == [
        *("Warning: w0", "Warning: w1", "2 more warnings and 1 more note: see the rest."),
    ]


def test_a_warning_that_blocks_comes_before_the_rows_of_other_blocks():
    rows = main([Paragraph(f"row {n}") for n in range(9)], noun="row")
    lines = fitted([rows, cautions(blocker(f"b{n}") for n in range(5))], 7, "more")
    assert lines == ["row 0", "8 more rows: more.", *(f"Warning: b{n}" for n in range(5))]


def test_long_names_that_differ_only_in_the_middle_are_told_apart():
    names = [f"{'prompt-' * 9}{part}{'-final' * 9}" for part in ("terse", "chatty")]
    (line,) = fitted([main([Paragraph(" beat ".join(names))])], 1, "", names)
    assert re.fullmatch(r"\S+terse\S+ beat \S+chatty\S+", line)


def test_a_name_is_shortened_further_only_to_save_what_follows_it():
    name = "meta-llama/Llama-3.1-8B-Instruct"
    entry = Paragraph(f"{name} against {name}-v2: +0.50 points")
    roomy, tight = (fitted([main([entry])], n, "", [name, f"{name}-v2"]) for n in (2, 1))
    assert " ".join(roomy).split() == entry.text.split()
    assert tight == ["meta-llama...-Instruct against meta-llama...struct-v2: +0.50 points"]


def test_advice_gives_way_to_another_warning():
    entries = [warning("one.", "advice " * 20), warning("two.")]
    assert fitted([cautions(entries)], 2, "") == ["Warning: one.", "Warning: two."]
    assert "advice" in fitted([cautions(entries)], 4, "")[0]


def test_a_table_keeps_its_figures_and_the_ends_of_long_names():
    rows = [["prompt-" * 30 + end, "61.2% [50.1%, 70.3%]"] for end in ("v1", "v2")]
    _, *lines = fitted([Table(["Arm", "Win rate"], rows, "summary", noun="arm")], 19, "")
    assert [line[-24:] for line in lines] == [f"v{n}  61.2% [50.1%, 70.3%]" for n in (1, 2)]
    assert max(map(len, lines)) == 80
