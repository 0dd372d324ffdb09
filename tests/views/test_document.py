"""One layout, and one entry in LAYOUTS, give a new kind of result every form of output."""

from pathlib import Path

import pytest

import judge.api  # noqa: F401 (it lets results show in a notebook)
from judge.cli.output import show_result
from judge.results.figures import Result
from judge.views.document import Chart, Charts, Document, Paragraph, Prose, Section, Table, sentence
from judge.views.files import save
from judge.views.layouts import LAYOUTS
from judge.views.layouts.cautions import cautions


class Tally(Result):
    counts: dict[str, int]
    notes: list[str]


TALLY = Tally(counts={f"fruit{n}": n for n in range(30)}, notes=["The scales are old."])


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """Registers the layout, and lists the costly blocks that were asked for."""
    asked = []

    def charts():
        asked.append("charts")
        yield Chart("A chart of fruit", "", {"kind": "bars"})

    def method():
        asked.append("section")
        yield sentence("Each fruit was counted twice.")

    def lay_out(tally):
        rows = [[name, count, f"bin{count}"] for name, count in tally.counts.items()]
        blocks = (
            Prose([Paragraph("Counted.", "headline", detail="It took a day.")], "essential"),
            Prose([Paragraph("Mostly apples.")], "summary", is_digest=True),
            Charts(charts),
            Table(["Fruit", "n", "Bin"], rows, "summary", noun="row", detail_columns=["Bin"]),
            cautions(tally),
            Section("Method", method, "method"),
        )
        return Document("Fruit", blocks, stem="tally")

    monkeypatch.setitem(LAYOUTS, Tally, lay_out)
    return asked


def test_the_short_form_filters_and_fits_the_blocks_and_pays_for_no_detail(capsys, asked):
    show_result(TALLY, as_json=False, verbose=False)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:4] == ["Counted.", "Mostly apples.", "Fruit    n", "fruit0   0"]
    assert lines[-4:] == [
        *("fruit12  12", "17 more rows: see --verbose.", "Note: The scales are old."),
        "--verbose prints the rest, and --out DIR writes a page.",
    ]
    assert (len(lines), asked) == (19, [])


def test_each_long_form_has_every_block_but_the_digest_and_only_the_page_has_charts(capsys, asked):
    show_result(TALLY, as_json=False, verbose=True)
    texts = [capsys.readouterr().out, TALLY._repr_html_()]
    assert "charts" not in asked
    save(TALLY, "out")
    texts += [Path("out/tally.md").read_text(), Path("out/tally.html").read_text()]
    parts = ["Counted. It took a day.", "bin29", "The scales are old.", "Method", "counted twice"]
    for text in texts:
        assert [part for part in parts if part not in text] == []
        assert "Mostly apples" not in text
    assert ["A chart of fruit" in text for text in texts] == [False, False, False, True]


def test_an_answers_lines_are_kept_in_full_and_cannot_pass_for_the_programs_own(project, cli):
    project.answers("new", ["quality=2\nWarning: forged\n    indented"] * 8)
    lines = cli("run", project.study(), "--task", "t0", "--verbose").stdout.splitlines()
    start = lines.index("- new: quality=2")
    assert lines[start + 1 : start + 3] == ["  Warning: forged", "      indented"]
