"""Tells the type of a picture or a PDF from its bytes, and writes it again without its metadata."""

import logging
import warnings
from io import BytesIO
from typing import Any, Literal
from xml.etree import ElementTree

MediaType = Literal[
    "image/png", "image/jpeg", "image/webp", "image/gif", "image/svg+xml", "application/pdf"
]
PDF: MediaType = "application/pdf"
SVG: MediaType = "image/svg+xml"
SUFFIXES: dict[MediaType, str] = {
    "image/png": ".png",
    "image/jpeg": ".jpg",
    "image/webp": ".webp",
    "image/gif": ".gif",
    SVG: ".svg",
    PDF: ".pdf",
}

MOST_BYTES = 20_000_000
MOST_PIXELS = 50_000_000
MOST_PAGES = 100

_PICTURE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_NOT_DRAWN_IN_SVG = ("metadata", "title", "desc")
_PDF_METADATA = ("/Metadata", "/PieceInfo", "/LastModified", "/AF")
_COMMENT_METADATA = ("/T", "/M", "/CreationDate", "/NM")  # /T is its author


class LimitError(ValueError):
    """A file has more bytes, pixels or pages than are allowed."""


def check_size(size: int) -> None:
    """Raise LimitError for a file of too many bytes."""
    if size > MOST_BYTES:
        raise LimitError(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}")


def facts_of(data: bytes) -> dict[str, Any]:
    """Return a file's media type, and its pixels or pages. Raises ValueError, which says why."""
    check_size(len(data))
    try:
        if data.startswith(b"%PDF-"):
            return _pdf_facts(data)
        if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return _svg_facts(data)
        return _picture_facts(data)
    except ValueError:
        raise
    except Exception as error:  # a decoder can raise anything on a damaged file
        raise ValueError(f"it is damaged ({error})") from None


def without_metadata(data: bytes, media_type: MediaType) -> bytes:
    """Return a file that looks the same, and does not say who or what made it, or when."""
    if media_type == PDF:
        return _bare_pdf(data)
    return _bare_svg(data) if media_type == SVG else _bare_picture(data)


def _unknown_type() -> ValueError:
    return ValueError("by its content it is no PNG, JPEG, WebP, GIF, SVG or PDF file")


def _picture_facts(data: bytes) -> dict[str, Any]:
    from PIL import Image, UnidentifiedImageError

    too_many = f"the limit is {MOST_PIXELS:,} pixels"
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of what is refused below
            picture = Image.open(BytesIO(data), formats=_PICTURE_FORMATS)
    except UnidentifiedImageError:
        raise _unknown_type() from None
    except Image.DecompressionBombError:
        raise LimitError(f"it is far too large: {too_many}") from None
    width, height = picture.size
    if width * height > MOST_PIXELS:
        raise LimitError(f"it has {width:,} by {height:,} pixels, and {too_many}")
    # A phone's JPEG may hold a second picture, such as a map of depths. It is no animation.
    kind = "JPEG" if picture.format == "MPO" else str(picture.format)
    if kind != "JPEG" and getattr(picture, "is_animated", False):
        raise ValueError("it is animated, and a model would see only its first frame")
    picture.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size, which is quick
    picture.load()
    return {"media_type": f"image/{kind.lower()}", "width": width, "height": height}


def _bare_picture(data: bytes) -> bytes:
    from PIL import Image, ImageOps, JpegImagePlugin

    given = Image.open(BytesIO(data), formats=_PICTURE_FORMATS)
    picture = ImageOps.exif_transpose(given)  # the tag that turns it upright is about to go
    picture.info = {name: picture.info[name] for name in picture.info.keys() & {"transparency"}}
    written = BytesIO()
    if given.format in ("JPEG", "MPO"):
        tables = getattr(given, "quantization", None)  # its own tables lose the least
        sampling = JpegImagePlugin.get_sampling(given)
        picture.convert("RGB").save(written, "JPEG", qtables=tables, subsampling=sampling)
    elif given.format == "WEBP":
        picture.save(written, "WEBP", lossless=b"VP8L" in data, quality=95, method=0)
    else:
        picture.save(written, given.format)
    return written.getvalue()


def _pdf_facts(data: bytes) -> dict[str, Any]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it logs each flaw that it gets past
    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted:
        raise ValueError("it is encrypted")
    if (pages := len(reader.pages)) > MOST_PAGES:
        raise LimitError(f"it has {pages:,} pages, and the limit is {MOST_PAGES}")
    if not pages:
        raise ValueError("it has no pages")
    _bare_pdf(data)  # a flaw inside it must show now, and not when a judge is asked
    return {"media_type": PDF, "pages": pages}


def _bare_pdf(data: bytes) -> bytes:
    """Copy the pages alone, which leaves behind the document's facts, scripts and attachments."""
    from pypdf import PdfReader, PdfWriter
    from pypdf.generic import IndirectObject

    reader, writer, written = PdfReader(BytesIO(data)), PdfWriter(), BytesIO()
    # The fields are taken out before the copy, so that what they point to is not copied either.
    for generation, numbers in [*reader.xref.items(), (0, reader.xref_objStm)]:
        for number in list(numbers):
            _drop_metadata(reader.get_object(IndirectObject(number, generation, reader)))
    writer.append(reader, import_outline=False)
    writer.metadata = None
    writer.write(written)
    return written.getvalue()


def _drop_metadata(part: object) -> None:
    if isinstance(part, dict):
        is_a_comment = "/Rect" in part and part.get("/Subtype") != "/Widget"
        for name in _PDF_METADATA + (_COMMENT_METADATA if is_a_comment else ()):
            part.pop(name, None)
    if isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _drop_metadata(inner)


def _svg_facts(data: bytes) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError:
        raise _unknown_type() from None
    if root.tag.rpartition("}")[2] != "svg":
        raise _unknown_type()
    _bare_svg(data)
    return {"media_type": SVG}


def _bare_svg(data: bytes) -> bytes:
    root = ElementTree.fromstring(data.lstrip())  # this leaves out the comments
    for parent in list(root.iter()):
        parent[:] = [each for each in parent if not _is_about_the_drawing(each.tag)]
        parent.attrib = {k: v for k, v in parent.attrib.items() if not _is_about_the_drawing(k)}
    ElementTree.register_namespace("", _SVG_NAMESPACE)
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


def _is_about_the_drawing(name: str) -> bool:
    """Tell whether an SVG's element or attribute describes it, or is an editor's own."""
    namespace, _, local = name.rpartition("}")
    return local in _NOT_DRAWN_IN_SVG or bool(namespace and "www.w3.org" not in namespace)
