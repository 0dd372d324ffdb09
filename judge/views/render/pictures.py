"""Turns the pictures and PDFs of tasks and answers into pictures that a page holds.

A PDF becomes a picture of each page, and an SVG is only ever the source of an `img`, so neither
can run a script or fetch anything. No file keeps its metadata. assets/files.js shows the result.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from synthesis.core.content import MARK, STORE, Content, file_of
from synthesis.core.errors import InputError
from synthesis.core.file_formats import PDF, SUFFIXES, SVG

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_CHARACTERS = 60_000_000
"""Once a page's pictures take this much room, it takes no further file."""
_MOST_BYTES_AS_GIVEN = 300_000
_LONGEST_SIDE = 2000
_PDF_SIDE = 1600


@dataclass(frozen=True)
class Picture:
    """One file as a page shows it."""

    caption: str
    """What it is, or why it cannot be shown."""
    sources: tuple[str, ...] = ()
    """A `data:` address for the picture, or for each page of a PDF."""


class Pictures(dict[str, Picture]):
    """A page's files by their marks. Each is held once, however often it is used."""

    size = 0
    left_out = 0
    """The number of files for which there was no room."""

    def add(self, texts: Iterable[str]) -> None:
        """Take in each file whose mark stands in these texts, while there is room."""
        for mark in (found for text in texts for found in MARK.finditer(text)):
            if mark[0] not in self:
                self[mark[0]] = self._picture(file_of(mark[1]))
                self.size += sum(map(len, self[mark[0]].sources))

    def _picture(self, file: Content | None) -> Picture:
        missing = Picture(f"This file is missing from the run's folder {STORE}, or is damaged.")
        if file is None:
            return missing
        if self.size >= MOST_CHARACTERS:
            self.left_out += 1
            path = f"{STORE}/{file.sha256}{SUFFIXES[file.media_type]}"
            return Picture(f"The page had no room for this file. The run's folder has it as {path}")
        try:
            return _picture_of(file)
        except (InputError, RuntimeError):  # PDFium raises the latter
            return missing


def _picture_of(file: Content) -> Picture:
    if file.media_type == PDF:
        pages = tuple(map(_as_source, _pages(file.read())))
        return Picture(f"PDF, {len(pages)} page{'s' * (len(pages) > 1)}", pages)
    if file.media_type == SVG or file.size <= _MOST_BYTES_AS_GIVEN:
        return Picture("Picture", (file.blinded().data_url(),))
    from PIL import Image, ImageOps

    picture = Image.open(BytesIO(file.read()))
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    source = _as_source(ImageOps.exif_transpose(picture))
    return Picture("Picture, compressed for this page", (source,))


def _pages(pdf: bytes) -> Iterator["Image"]:
    from pypdfium2 import PdfDocument

    with PdfDocument(pdf) as document:
        document.init_forms()  # or what was typed into a form would not be drawn
        for page in document:
            yield page.render(scale=_PDF_SIDE / max(page.get_size())).to_pil()


def _as_source(picture: "Image") -> str:
    written = BytesIO()
    picture.save(written, "WEBP", quality=85, method=0)
    return f"data:image/webp;base64,{b64encode(written.getvalue()).decode()}"
