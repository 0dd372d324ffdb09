"""Writes a document as Markdown."""

from collections.abc import Iterable
from itertools import dropwhile, groupby

from judge.views.document import Document, Paragraph, Table
from judge.views.render.escaping import as_markdown_text
from judge.views.render.full import Element, full_form
from judge.views.render.short import short_form

_SUMMARY_LINES = 40
_PATTERNS = {"heading": "## {}", "headline": "**{}**", "strong": "**{}**", "item": "- {}"}


def markdown_of(document: Document, with_summary: bool) -> str:
    """Return the full form. With `with_summary`, the short form comes first."""
    summary = short_form(document, (), _SUMMARY_LINES, "see the details") if with_summary else []
    title = [Paragraph(document.title), Paragraph("")]
    details = dropwhile([*title, *summary].__contains__, full_form(document))
    opening = [*dropwhile(title.__contains__, summary), Paragraph("Details", "heading")]
    return to_markdown(document.title, [*opening, *details] if summary else details)


def summary_of(document: Document) -> str:
    """Return the short form, for a pull request's comment or a job's summary."""
    summary = short_form(document, (), _SUMMARY_LINES, "see the page")
    return to_markdown(document.title, dropwhile(Paragraph(document.title).__eq__, summary))


def to_markdown(title: str, elements: Iterable[Element]) -> str:
    """Return paragraphs and tables as Markdown, under a title."""
    parts = [f"# {as_markdown_text(title)}"]
    written = filter(None, map(_markdown, elements))
    for is_list, run in groupby(written, key=lambda text: text.startswith("- ")):
        parts.append(("\n" if is_list else "\n\n").join(run))
    return "\n\n".join(parts) + "\n"


def _markdown(element: Element) -> str:
    if isinstance(element, Table):
        rows = (element.header, *element.rows)
        header, *lines = ("| " + " | ".join(map(as_markdown_text, row)) + " |" for row in rows)
        return "\n".join([header, "|---" * len(element.header) + "|", *lines])
    text = f"{element.text} \N{EM DASH} {element.quote}" if element.quote else element.text
    return _PATTERNS.get(element.style, "{}").format(as_markdown_text(text))
