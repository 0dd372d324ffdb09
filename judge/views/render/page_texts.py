"""Prepares the questions and answers of a page, for assets/text.js to show."""

import math
from collections.abc import Iterable
from typing import Any

from judge.views.render.answer_markdown import formatted
from judge.views.render.pictures import Pictures


class PageTexts:
    """Pairs each text with its HTML, up to `room` characters, and gathers the files in it."""

    def __init__(self, room: float = math.inf) -> None:
        self._room = room
        self.pictures = Pictures()

    def __call__(self, text: str, is_markdown: bool = True) -> dict[str, Any]:
        self.pictures.add([text])
        if self._room <= 0:
            return {"text": text, "unformatted": True}
        if is_markdown and (html := formatted(text)):
            self._room -= len(text)
            return {"text": text, "html": html}
        return {"text": text}

    def parts(self, parts: Iterable[tuple[str, str]]) -> list[dict[str, Any]]:
        """Return titled texts, such as a conversation's turns. A tool's texts are not Markdown."""
        return [
            self(text, not title.startswith("Tool")) | ({"title": title} if title else {})
            for title, text in parts
        ]
