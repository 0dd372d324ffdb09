"""Cuts documents into passages that can be retrieved and cited."""

import re
import textwrap
from collections.abc import Iterator

from synthesis.context.evidence.record import Evidence

DOCUMENT_SUFFIXES = (".md", ".markdown", ".rst", ".txt", ".adoc")
_PASSAGE_CHARS = 800
# A Markdown heading, or a line underlined as in reStructuredText.
_HEADING = re.compile(r"#{1,6} +(.+)\n?|(.+)\n[=~^-]{3,}$\n?", re.MULTILINE)


def passages(path: str, text: str) -> Iterator[Evidence]:
    for number, (heading, passage) in enumerate(_split(text), start=1):
        yield Evidence(id=f"{path}#{number}", title=heading, text=passage, paths=(path,))


def _split(text: str) -> Iterator[tuple[str, str]]:
    heading, passage, in_code = "", "", False
    for paragraph in re.split(r"\n\s*\n", text.replace("\r\n", "\n").strip()):
        if not in_code and (match := _HEADING.match(paragraph)):
            if passage:
                yield heading, passage
            heading, passage = (match[1] or match[2]).strip(), ""
            paragraph = paragraph[match.end() :]
        in_code ^= paragraph.count("```") % 2 == 1
        for piece in textwrap.wrap(paragraph, _PASSAGE_CHARS, replace_whitespace=False):
            if passage and len(passage) + len(piece) > _PASSAGE_CHARS:
                yield heading, passage
                passage = ""
            passage = f"{passage}\n\n{piece}".strip()
    if passage:
        yield heading, passage
