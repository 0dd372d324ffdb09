import os
from pathlib import Path

import pytest
from document_files import paragraph, write_docx, write_pdf

from judge.readers import documents
from judge.readers.documents import read_documents
from synthesis.core.errors import InputError
from synthesis.core.secrets import Redactor

FACT = "Refunds take 30 days."


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "good.md").write_text(f"# Refunds\n\n{FACT}\n")
    return tmp_path / "docs"


def read(source):
    return read_documents(Path(source), Redactor())


def passages_of(source):
    return [(each.title, each.text) for each in read(source).passages]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    text = f"# Café\n\n{FACT}\n\n# Tea\n\nIt is free.\n".replace("\n", line_end)
    Path("A.MD").write_bytes(text.encode(encoding))
    assert passages_of("A.MD") == [("Café", FACT), ("Tea", "It is free.")]


def test_a_page_gives_its_text_without_scripts_or_menus():
    Path("a.html").write_bytes(
        "<html><head><meta charset='windows-1251'><title>Site</title><style>p{}</style></head>"
        "<nav>Home</nav><script>track()</script><h2>Цены</h2><!-- draft -->"
        "<p>Set <a href='/x'>max_days</a> &amp; wait.</p>"
        "<table><tr><th>Plan</th><th>Days</th></tr><tr><td>Pro</td><td>30</td></tr></table>".encode(
            "cp1251"
        )
    )
    table = "| Plan | Days |\n| --- | --- |\n| Pro | 30 |"
    assert passages_of("a.html") == [("Цены", f"Set max_days & wait.\n\n{table}")]


def test_a_word_file_gives_its_headings_and_tables_but_no_deleted_text():
    cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Pro", "30"))
    deleted = "<w:p><w:del><w:r><w:delText>It took 60.</w:delText></w:r></w:del></w:p>"
    table = f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    write_docx("a.docx", paragraph("Refunds", "Heading1") + paragraph(FACT) + deleted + table)
    ((title, text),) = passages_of("a.docx")
    assert (title, text.splitlines()[0], text.splitlines()[-1]) == ("Refunds", FACT, "| Pro | 30 |")
    assert "60" not in text


@pytest.mark.parametrize("password", [None, ""])  # the second only forbids printing and the like
def test_a_pdf_gives_its_pages_and_names_those_without_text(password):
    write_pdf("a.pdf", FACT, "", "Tea is free.", password=password)
    assert passages_of("a.pdf") == [("p. 1", FACT), ("p. 3", "Tea is free.")]
    assert read("a.pdf").unread == {"a page with no text, such as a scan": ["a.pdf p. 2"]}


def test_every_file_that_gives_no_passage_is_named_with_its_reason(folder, monkeypatch):
    monkeypatch.setattr(documents, "_MOST_TEXT_BYTES", 1_000_000)
    monkeypatch.setattr(documents, "_MOST_PACKED_BYTES", 1_000_000)
    write_pdf(folder / "scan.pdf", "")
    write_pdf(folder / "locked.pdf", FACT, password="open sesame")
    write_docx(folder / "packed.docx", paragraph("a" * 2_000_000))
    os.mkfifo(folder / "pipe.md")
    files = {"cut.pdf": b"%PDF-1.4 1 0", "cut.docx": b"PK", "empty.pdf": b"", "empty.md": b" \n"}
    files |= {"old.doc": b"x", "big.txt": b"a " * 600_000, "passwords.txt": b"hunter"}
    files |= {"binary.txt": b"\0\x81\x8d", "other.md": (folder / "good.md").read_bytes()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    found = read(folder)
    assert found.names == ["good.md"]
    assert found.unread == {
        "larger than the limit of 1 MB": ["big.txt"],
        "larger than 1 MB when unpacked": ["packed.docx"],
        "not text in a known encoding. Save it as UTF-8": ["binary.txt"],
        "damaged or encrypted": ["cut.docx", "cut.pdf"],
        "no text": ["empty.md", "empty.pdf"],
        "encrypted": ["locked.pdf"],
        "not Markdown, text, HTML, PDF or .docx": ["old.doc"],
        "a copy of another document": ["other.md"],
        "named like a file of secrets, tasks or results": ["passwords.txt"],
        "no such file": ["pipe.md"],
        "a PDF with no text, such as a scan": ["scan.pdf"],
    }


def test_hidden_files_and_links_are_named_and_not_followed(folder, tmp_path):
    for private in (tmp_path / "outside", folder / ".drafts"):
        private.mkdir()
        (private / "plan.md").write_text("The merger is in May.")
    (folder / "file.md").symlink_to(tmp_path / "outside" / "plan.md")
    (folder / "more").symlink_to(tmp_path / "outside")
    found = read(folder)
    assert found.names == ["good.md"]
    assert found.unread == {"hidden": [".drafts"], "a link": ["file.md", "more"]}


def test_secrets_are_replaced_in_every_format(folder):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    (folder / "a.md").write_text(f"Markdown uses {key} daily.")
    (folder / "b.html").write_text(f"<p>Pages use {key[:9]}<span>{key[9:]}</span> daily.</p>")
    write_pdf(folder / "c.pdf", f"Print uses {key} daily.")
    write_docx(folder / "d.docx", paragraph(f"Word uses {key} daily."))
    found = read(folder)
    assert found.redactions == 4
    assert key[9:] not in repr(found)


def test_a_folder_with_nothing_to_read_says_why(folder, monkeypatch):
    (folder / "good.md").rename(folder / "good.odt")
    with pytest.raises(InputError, match=r"no document to read.\ngood.odt: not Markdown"):
        read(folder)
    monkeypatch.setattr(documents, "_MOST_FILES", 0)
    with pytest.raises(InputError, match="more than 0 files"):
        read(folder)
