"""Writes small documents in each format, and a handbook to ask about."""

import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

PRODUCTS = ("anchor", "beacon", "compass", "dinghy", "engine", "fender", "galley", "hatch")


def write_pdf(path, *pages, password=None):
    """Each page is a text, whose lines are drawn one below the other. An empty one is blank."""

    def named(**entries):
        return DictionaryObject({NameObject(f"/{k}"): v for k, v in entries.items()})

    writer = PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, drawn = writer.add_blank_page(600, 800), DecodedStreamObject()
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        drawn.set_data(f"BT /F 12 Tf 14 TL 50 750 Td {lines} ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F=font))
        page.replace_contents(drawn)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(path)


def paragraph(text, style=None):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r></w:p>"


def write_docx(path, body):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("word/document.xml", document)


def write_handbook(folder):
    """One document for each product, with two sections."""
    folder.mkdir()
    for number, product in enumerate(PRODUCTS, 1):
        (folder / f"{product}.md").write_text(
            f"# Returning the {product}\n\nThe {product} can be returned within {10 + number} "
            "days, provided that its original packaging and receipt are included.\n\n"
            f"# Repairing the {product}\n\nThe {product} is repaired within {40 + number} "
            "days, unless spare parts must be ordered from the overseas factory.\n"
        )
    return folder
