"""A file is known by its content, kept within limits, and shown to a judge without its metadata."""

import struct
import zlib
from io import BytesIO

import pytest
from drawings import MAKER, data_url, pdf, png
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Text
from pypdf.generic import NameObject, StreamObject, TextStringObject

from judge import InputError, Response, Task
from synthesis.core import content, file_formats
from synthesis.core.transcripts import text_of_parts


def saved(picture, kind, **settings):
    picture.save(written := BytesIO(), kind, **settings)
    return written.getvalue()


def claiming(width, height):
    """A PNG whose header claims this size."""
    header = b"IHDR" + struct.pack(">II", width, height) + png(0)[24:29]
    return png(0)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(0)[33:]


RED, BLUE = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))


def test_the_type_comes_from_the_content_and_not_the_name(tmp_path):
    (path := tmp_path / "photo.png").write_bytes(saved(RED, "JPEG"))
    file = content.from_path(path)
    assert (file.media_type, file.width, file.path.suffix) == ("image/jpeg", 8, ".jpg")


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"#!/bin/sh", "no PNG"),
        (b"", "no PNG"),
        (b"<html><script>1</script></html>", "no PNG"),
        (saved(RED, "BMP"), "no PNG"),
        (png(7, (300, 300))[:-60], "damaged"),
        (b"%PDF-1.4 and no more", "damaged"),
        (saved(RED, "GIF", save_all=True, append_images=[BLUE]), "animated"),
        (claiming(8000, 8000), "8,000 by 8,000 pixels"),
        (claiming(100_000, 100_000), "50,000,000 pixels"),
        (pdf(101), "101 pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_shown_whole_is_refused(data, why):
    with pytest.raises(ValueError, match=why):
        content.from_bytes(data)


def test_too_many_bytes_are_refused_unread(tmp_path):
    with (path := tmp_path / "huge.png").open("wb") as file:
        file.truncate(10**11)
    with pytest.raises(ValueError, match="the limit is 20,000,000"):
        content.from_path(path)


def test_a_file_that_changed_is_not_sent_in_the_place_of_the_one_that_was_read(tmp_path):
    (path := tmp_path / "a.png").write_bytes(png(1, (3, 17)))
    file = content.from_path(path)
    path.write_bytes(png(2))
    with pytest.raises(InputError, match="deleted or changed"):
        file.read()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_blinded_picture_is_upright_and_names_no_maker(kind):
    picture = Image.new("RGB", (40, 20), "blue")
    picture.paste("red", (0, 0, 20, 20))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x0131: MAKER})  # turned a quarter clockwise, and the software
    maker = MAKER.encode()
    data = saved(picture, kind, exif=exif, xmp=maker, comment=maker, icc_profile=maker) + maker
    file = content.from_bytes(data)
    bare = Image.open(BytesIO(file.blinded().read()))
    assert file.read() == data
    assert maker not in file.blinded().read() + file.blinded().path.read_bytes()
    assert (bare.format, bare.size, dict(bare.getexif())) == (kind, (20, 40), {})
    assert "icc_profile" not in bare.info
    assert bare.convert("RGB").getpixel((10, 5))[0] > 200  # the red half is on top


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
def test_blinding_keeps_every_pixel_and_what_is_transparent(kind):
    picture = Image.effect_noise((16, 16), 60).convert("P")
    data = saved(picture, kind, transparency=picture.getpixel((0, 0)), comment=MAKER)
    bare = content.from_bytes(data).blinded().read()
    given, seen = (Image.open(BytesIO(each)).convert("RGBA").tobytes() for each in (data, bare))
    assert given == seen
    assert MAKER.encode() not in bare


def test_a_blinded_pdf_keeps_its_pages_and_comments_and_names_no_maker():
    writer, written, xmp = PdfWriter(BytesIO(pdf(2))), BytesIO(), StreamObject()
    writer.add_metadata({"/Author": MAKER})
    xmp.set_data(MAKER.encode())
    for part in (writer.root_object, writer.pages[0]):
        part[NameObject("/Metadata")] = writer._add_object(xmp)
    comment = Text(rect=(0, 0, 9, 9), text="See this")
    comment[NameObject("/T")] = TextStringObject(MAKER)
    writer.add_annotation(0, comment)
    writer.add_attachment("maker.txt", MAKER.encode())
    writer.write(written)
    bare = content.from_bytes(written.getvalue()).blinded().read()
    reader = PdfReader(BytesIO(bare))
    assert written.getvalue().count(b"candidate") == 4
    assert b"candidate" not in bare
    assert (len(reader.pages), reader.pages[0].annotations[0]["/Contents"]) == (2, "See this")


def test_a_blinded_svg_keeps_its_shapes_and_names_no_maker():
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:e="urn:editor" e:name="{MAKER}">'
        f'<!-- {MAKER} --><title>{MAKER}</title><metadata>{MAKER}</metadata><circle r="4"/></svg>'
    )
    bare = content.from_bytes(drawing.encode()).blinded().read().decode()
    assert MAKER not in bare
    assert '<circle r="4"' in bare


URL = data_url(png(3))
BASE64 = URL.partition(",")[2]


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
        {"type": "input_image", "image_url": URL},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}},
        {"inlineData": {"mimeType": "image/png", "data": BASE64}},
        {"type": "image", "image": URL},
        {"type": "blob", "modality": "image", "content": BASE64},
        {"type": "file", "file": {"filename": "a.png", "file_data": URL}},
    ],
)
def test_each_vendors_part_becomes_a_file_in_its_place(part):
    parts = [{"type": "text", "text": "Before"}, part, {"type": "text", "text": "after"}]
    response = Response(messages=[{"role": "assistant", "content": parts}])
    (file,) = response.files
    assert (file.read(), response.answer) == (png(3), f"Before\n{file.mark}\nafter")
    assert Task(id="1", question=text_of_parts(parts)).files == (file,)


def test_a_message_in_geminis_form_is_read():
    parts = [{"text": "See"}, {"inline_data": {"mime_type": "image/png", "data": BASE64}}]
    response = Response(messages=[{"role": "model", "parts": parts}])
    assert [file.read() for file in response.files] == [png(3)]


def test_no_path_or_address_in_a_part_is_opened(tmp_path):
    (path := tmp_path / "private.png").write_bytes(png(4))
    for place in (str(path), path.as_uri(), "http://127.0.0.1:9/a.png"):
        assert text_of_parts({"type": "image_url", "image_url": place}) == "[image not shown]"


def test_a_part_past_the_limit_is_refused_and_not_left_out(monkeypatch):
    monkeypatch.setattr(file_formats, "MOST_BYTES", 10)
    with pytest.raises(ValueError, match="the limit is 10"):
        text_of_parts({"type": "image", "image": URL})


def test_text_alone_is_stored_with_no_word_of_files():
    assert (
        "files" not in Response(answer="[a]").model_dump() | Task(id="1", question="?").model_dump()
    )
