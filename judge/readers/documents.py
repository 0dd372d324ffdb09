"""Reads a folder of documents as passages, without their secrets, and names what it leaves out."""

import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from judge.readers.tables.text import check_size, read_text
from synthesis.context.evidence.collection import cleaner
from synthesis.context.evidence.documents import DOCUMENT_SUFFIXES, passages
from synthesis.context.evidence.privacy import REDACTED, path_filter
from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import InputError
from synthesis.core.quoting import storable
from synthesis.core.secrets import Redactor, redacted

_TEXT_SUFFIXES = (*DOCUMENT_SUFFIXES, ".mdx")
_SUFFIXES = (*_TEXT_SUFFIXES, ".html", ".htm", ".pdf", ".docx")
_MOST_FILES = 20_000
_MOST_TEXT_BYTES = 5_000_000
_MOST_PACKED_BYTES = 50_000_000  # a PDF or a Word file is mostly pictures and fonts
_AROUND_THE_TEXT = "head title, script, style, template, noscript, svg, nav, [role=navigation]"


@dataclass
class Documents:
    """The passages of some documents, and the files that gave none."""

    passages: list[Evidence] = field(default_factory=list)
    unread: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By reason, the files and pages that were left out."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(passage.paths[0] for passage in self.passages))

    @property
    def redactions(self) -> int:
        return sum(passage.text.count(REDACTED) for passage in self.passages)


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_documents(source: Path, redactor: Redactor) -> Documents:
    """Read one document, or all those under a folder. Raises InputError if none has any text."""
    if not source.exists():
        raise InputError(f"{source}: no such folder or file.")
    found, clean = Documents(), cleaner(redactor)
    files = _files_under(source, found) if source.is_dir() else {source.name: source}
    is_allowed, texts = path_filter((), files), set[str]()
    for name, path in files.items():
        try:
            if not is_document(path):
                raise InputError("not Markdown, text, HTML, PDF or .docx")
            if not is_allowed(name):
                raise InputError("named like a file of secrets, tasks or results")
            text, blank_pages = _text_of(path)
            text = re.sub(r"\r\n?", "\n", storable(text))
            text = clean(text)  # before a secret can be cut in two
            if not (parts := list(passages(name, text))):
                raise InputError("no text")
            if text in texts:  # it would count as one more independent document
                raise InputError("a copy of another document")
        except InputError as error:
            found.unread[str(error).removeprefix(f"{path}: ").rstrip(".")].append(name)
            continue
        texts.add(text)
        found.passages += parts
        for page in blank_pages:
            found.unread["a page with no text, such as a scan"].append(f"{name} p. {page}")
    if not found.passages:
        why = "".join(f"\n{', '.join(names[:5])}: {why}." for why, names in found.unread.items())
        raise InputError(f"{source}: there is no document to read.{why}")
    return found


def _files_under(folder: Path, found: Documents) -> dict[str, Path]:
    """Return the files by their names inside the folder. What is not followed goes in `found`."""

    def walk(parent: Path) -> Iterator[tuple[str, Path]]:
        for path in sorted(parent.iterdir()):
            name = redacted(normalize("NFC", storable(path.relative_to(folder).as_posix())))
            if path.name.startswith((".", "~$")):  # Word keeps a ~$ file beside an open document
                found.unread["hidden"].append(name)
            elif path.is_symlink():  # if it leads to a file in the folder, that is read anyway
                found.unread["a link"].append(name)
            elif not path.is_dir():
                yield name, path
            else:
                try:
                    yield from walk(path)
                except OSError as error:
                    found.unread[error.strerror or "unreadable"].append(name)

    files = {}
    for name, path in walk(folder):
        files[name] = path
        if len(files) > _MOST_FILES:
            raise InputError(f"{folder}: more than {_MOST_FILES:,} files. Name a smaller folder.")
    return files


def _text_of(path: Path) -> tuple[str, list[int]]:
    """Return a document as Markdown, and the numbers of its pages that have no text.

    Raises InputError with the reason why it cannot be read.
    """
    suffix = path.suffix.lower()
    check_size(path, _MOST_PACKED_BYTES if suffix in (".pdf", ".docx") else _MOST_TEXT_BYTES)
    try:
        if suffix in _TEXT_SUFFIXES or not path.stat().st_size:
            return read_text(path, _MOST_TEXT_BYTES), []
        if suffix == ".pdf":
            return _from_pdf(path)
        return _from_html(_word_as_html(path) if suffix == ".docx" else path.read_bytes()), []
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or "damaged") from None
    except Exception:  # the parsers' errors share no other base
        raise InputError("damaged or encrypted") from None


def _from_html(html: str | bytes) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    for part in page.select(_AROUND_THE_TEXT):
        part.extract()
    as_markdown = MarkdownConverter(
        heading_style="atx", strip=["a", "img"], escape_asterisks=False, escape_underscores=False
    )
    return as_markdown.convert_soup(page.select_one("main, [role=main]") or page)


def _word_as_html(path: Path) -> str:
    import mammoth

    with zipfile.ZipFile(path) as packed:
        parts = (part for part in packed.infolist() if "/media/" not in part.filename)
        if sum(part.file_size for part in parts) > _MOST_PACKED_BYTES:
            raise InputError(f"larger than {_MOST_PACKED_BYTES // 1_000_000} MB when unpacked")
    with path.open("rb") as file:
        return str(mammoth.convert_to_html(file, convert_image=lambda image: []).value)


def _from_pdf(path: Path) -> tuple[str, list[int]]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each flaw that it works around
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("encrypted")
    pages = {number: page.extract_text().strip() for number, page in enumerate(reader.pages, 1)}
    if not any(pages.values()):
        raise InputError("a PDF with no text, such as a scan")
    text = "\n\n".join(f"# p. {number}\n\n{text}" for number, text in pages.items())
    # A PDF has lines and no paragraphs, so let a passage end where a line ends a sentence.
    return re.sub(r"(?<=[.!?]) *\n", "\n\n", text), [n for n, text in pages.items() if not text]
