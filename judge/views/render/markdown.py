"""Writes a document as Markdown."""

from collections.abc import Iterable
from itertools import dropwhile, groupby

from judge.views.document import Document, Paragraph, Table
from judge.views.render.escaping import as_markdown_text
from judge.views.render.full import Piece, full_form
from judge.views.render.short import short_form

_SUMMARY_LINES = 40
_PATTERNS = {"heading": "## {}", "headline": "**{}**", "strong": "**{}**", "item": "- {}"}


def markdown_of(document: Document, with_summary: bool) -> str:
    """Return the full form. `with_summary`, a short form for a pull request's comment is first."""
    summary = short_form(document, (), _SUMMARY_LINES, "see the details") if with_summary else []
    title = [Paragraph(document.title), Paragraph("")]
    details = dropwhile([*title, *summary].__contains__, full_form(document))
    opening = [*dropwhile(title.__contains__, summary), Paragraph("Details", "heading")]
    return to_markdown(document.title, [*opening, *details] if summary else details)


def to_markdown(title: str, pieces: Iterable[Piece]) -> str:
    """Return paragraphs and tables as Markdown, under a title."""
    parts = [f"# {as_markdown_text(title)}"]
    written = filter(None, map(_markdown, pieces))
    for is_list, run in groupby(written, key=lambda text: text.startswith("- ")):
        parts.append(("\n" if is_list else "\n\n").join(run))
    return "\n\n".join(parts) + "\n"


def _markdown(piece: Piece) -> str:
    if isinstance(piece, Table):
        rows = (piece.header, *piece.rows)
        header, *lines = ("| " + " | ".join(map(as_markdown_text, row)) + " |" for row in rows)
        return "\n".join([header, "|---" * len(piece.header) + "|", *lines])
    text = f"{piece.text} \N{EM DASH} {piece.quote}" if piece.quote else piece.text
    return _PATTERNS.get(piece.style, "{}").format(as_markdown_text(text))
