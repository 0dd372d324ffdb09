"""Draws small pictures and PDFs, and finds them again in what a provider was sent."""

import base64
import json
import re
from io import BytesIO

from PIL import Image, PngImagePlugin
from pypdf import PdfWriter

MAKER = "Made by the candidate"


def png(shade, size=(8, 8), signed=False):
    """A picture in one shade of red, from 0 to 255. A signed one names its maker."""
    facts, written = PngImagePlugin.PngInfo(), BytesIO()
    if signed:
        facts.add_text("Software", MAKER)
    Image.new("RGB", size, (shade, 0, 0)).save(written, "PNG", pnginfo=facts)
    return written.getvalue()


def pdf(pages=1):
    writer, written = PdfWriter(), BytesIO()
    for _ in range(pages):
        writer.add_blank_page(72, 72)
    writer.add_metadata({"/Author": MAKER})
    writer.write(written)
    return written.getvalue()


def data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def shade_of(data):
    return Image.open(BytesIO(data)).convert("RGB").getpixel((0, 0))[0]


def files_sent(body):
    """The bytes of each PNG and PDF in a request's body, in order, in any provider's form."""
    return list(
        map(base64.b64decode, re.findall(r"(?:iVBORw0K|JVBERi0)[\w+/=]+", json.dumps(body)))
    )
