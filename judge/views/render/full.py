"""The full form: every block of a document that is text, as paragraphs and tables."""

from collections.abc import Iterable, Iterator

from judge.views.document import (
    Block,
    Cards,
    Document,
    Paragraph,
    Prose,
    Section,
    Table,
    Tabs,
    bullets,
)

Element = Paragraph | Table
"""What the terminal, Markdown and a notebook draw. A paragraph with no text is a blank line."""


def full_form(document: Document) -> list[Element]:
    """Return the whole of a document, but for what only its page draws."""
    opening = [Paragraph(document.title), Paragraph("")] if document.is_part else []
    return [*opening, *_elements(document.blocks)]


def _elements(blocks: Iterable[Block]) -> Iterator[Element]:
    for block in blocks:
        match block:
            case Prose() if paragraphs := unabridged(block):
                yield from (*paragraphs, Paragraph(""))
            case Table(is_digest=False):
                yield from _heading(block.title)
                yield block
                yield Paragraph("")
            case Cards(title, cards):
                findings = (f"{each.status}: {each.finding} {each.advice}" for each in cards)
                yield from _elements([bullets(findings, title)])
            case Section(title, lay_out) if inner := list(_elements(lay_out())):
                has_heading = isinstance(inner[0], Paragraph) and inner[0].style == "heading"
                yield from inner if has_heading else (*_heading(title), *inner)
            case Tabs(sections):
                yield from _elements(sections if len(sections) != 1 else sections[0].lay_out())


def unabridged(prose: Prose) -> list[Paragraph]:
    """Return a block as the long forms show it: each paragraph with its advice and its detail."""
    paragraphs = [
        Paragraph(_joined(each.text, each.advice, each.detail), each.style, quote=each.quote)
        for each in prose.paragraphs
        if not (each.is_digest or prose.is_digest)
    ]
    lead = _joined(prose.lead, prose.legend if any(each.quote for each in paragraphs) else "")
    opening = _heading(prose.title) + ([Paragraph(lead)] if lead else [])
    return opening + paragraphs if paragraphs else []


def _heading(title: str) -> list[Paragraph]:
    return [Paragraph(title, "heading")] if title else []


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences)).rstrip()
