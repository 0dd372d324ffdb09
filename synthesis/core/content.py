"""A picture or a PDF, which is known by the hash of its bytes and never by its name.

Inside a text, a mark holds a file's place: `[image:...]` or `[pdf:...]`, with part of its hash.
So a file goes wherever its text goes, into a prompt, a cache key or a record. The client puts the
file in the mark's place as it sends a prompt. This process remembers where it has seen each file.
"""

import base64
import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from synthesis.core.errors import InputError
from synthesis.core.file_formats import (
    PDF,
    SUFFIXES,
    MediaType,
    check_size,
    facts_of,
    without_metadata,
)

STORE = "stored_files"
"""The folder beside a file of records that holds each of their files once, under its hash."""

_KEY_LENGTH = 20
MARK = re.compile(rf"\[(?:image|pdf):([0-9a-f]{{{_KEY_LENGTH}}})\]")
_IN_A_RECORD = re.compile(rf'(?:\[image:|\[pdf:|"sha256": ?")([0-9a-f]{{{_KEY_LENGTH}}})')

_places: defaultdict[str, dict[Path, None]] = defaultdict(dict)
"""By the beginning of its hash, the paths at which a file has been seen."""
_described: dict[str, "Content"] = {}
_collections: ContextVar[tuple[set[str], ...]] = ContextVar("collections", default=())


class Content(BaseModel):
    """A picture or a PDF that belongs to a task or to an answer.

    Wherever one is expected, a path, bytes or a `data:` address may be given in its place.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    media_type: MediaType
    """The type that its bytes show, whatever its name was."""
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """The hash of its bytes, as they were given."""
    size: int
    """The number of those bytes."""
    width: int | None = None
    """In pixels. It is None for a PDF or an SVG file, as is `height`."""
    height: int | None = None
    pages: int | None = None
    """The number of a PDF's pages."""
    is_blinded: bool = Field(default=False, exclude=True)
    """Whether `read` and `path` give it without its metadata, as a judge gets it."""

    @model_validator(mode="before")
    @classmethod
    def _from_its_source(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str | os.PathLike) and not str(given).startswith("data:"):
            # The program that named the path may write its next file there, so the bytes are kept.
            path = Path((info.context or {}).get("folder", ""), given)
            return dict(from_bytes(from_path(path).read()))
        if isinstance(given, str):
            return dict(from_base64(given))
        return dict(from_bytes(given)) if isinstance(given, bytes) else given

    @property
    def mark(self) -> str:
        """The text that holds its place in a question, an answer or a transcript."""
        return f"[{'pdf' if self.media_type == PDF else 'image'}:{self.sha256[:_KEY_LENGTH]}]"

    @property
    def path(self) -> Path:
        """A copy for other programs to read, which lasts as long as this process."""
        return _write(_scratch() / ("blinded" if self.is_blinded else "whole"), self)

    def read(self) -> bytes:
        """Return its bytes. Raises InputError if they were deleted or changed."""
        return _bare(self.sha256, self.media_type) if self.is_blinded else _read(self.sha256)

    def data_url(self) -> str:
        """Return its bytes as a `data:` address, in base64."""
        return f"data:{self.media_type};base64,{base64.b64encode(self.read()).decode()}"

    def blinded(self) -> Self:
        """Return the same file, to be read without its metadata."""
        return self.model_copy(update={"is_blinded": True})


def from_path(path: Path) -> Content:
    """Read a file that will stay where it is. Raises ValueError, which names it and the cause."""
    _saw((file := _load(path)).sha256, path.resolve())
    return file


def _load(path: Path) -> Content:
    try:
        if not path.is_file():  # reading a pipe or a device might never end
            raise ValueError("there is no such file")
        check_size(path.stat().st_size)
        return _describe(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ValueError(f"the file '{path}' cannot be used: {error}") from None


def from_bytes(data: bytes) -> Content:
    """Return the file that has these bytes, and keep them on disk. Raises ValueError."""
    file = _describe(data)
    _saw(file.sha256, _write(_scratch() / "whole", file, data))
    return file


def from_base64(text: str) -> Content:
    """Return the file in a `data:` address, or in bare base64. Raises ValueError."""
    encoded = text.partition(",")[2] if text.startswith("data:") else text
    check_size(len(encoded) * 3 // 4 - 2)
    return from_bytes(base64.b64decode(encoded + "==", altchars=b"-_"))


def has_file_marks(text: str | None) -> bool:
    """Tell quickly whether a text holds the place of any file."""
    return bool(text and ("[image:" in text or "[pdf:" in text) and MARK.search(text))


def file_of(key: str) -> Content | None:
    """Return the file with this hash, or with these digits in its mark, if it is at hand."""
    key = key[:_KEY_LENGTH]
    for path in () if key in _described else list(_places.get(key, ())):
        with suppress(ValueError):
            _load(path)
    return _described.get(key)


def files_in(*texts: str | None) -> list[Content]:
    """Return the file at each mark in these texts, as far as it is at hand."""
    keys = (key for text in texts if text and has_file_marks(text) for key in MARK.findall(text))
    return [file for key in keys if (file := file_of(key))]


def including_marked(files: Iterable[Content], *texts: str | None) -> list[Content]:
    """Return these files, followed by any others whose places the texts hold."""
    listed = list(files)
    known = {file.sha256 for file in listed}
    return listed + [file for file in dict.fromkeys(files_in(*texts)) if file.sha256 not in known]


def unplaced(files: Sequence[Content], *texts: str) -> str:
    """Return the marks of the files that have no place in these texts, one on each line."""
    marks = Counter(found[0] for text in texts for found in MARK.finditer(text))
    lacking = []
    for file in files:
        marks[file.mark] -= 1
        lacking += [file.mark] * (marks[file.mark] < 0)
    return "\n".join(lacking)


def keys_in(records: str) -> set[str]:
    """Return the first digits of the hash of each file that these records, as text, refer to."""
    return set(_IN_A_RECORD.findall(records))


def store_files(folder: Path, records: str) -> None:
    """Put each file that these records, as text, refer to into the store in `folder`."""
    for key in keys_in(records) if _places else ():
        if file := file_of(key):
            _places[key][_write(folder.absolute() / STORE, file)] = None


def open_store(folder: Path) -> None:
    """Let the files that are stored in `folder` be read by their hashes."""
    with suppress(OSError):
        for path in (folder.absolute() / STORE).iterdir():
            _saw(path.name, path)


@contextmanager
def collecting(keys: set[str]) -> Iterator[set[str]]:
    """Add to `keys` the digits in the mark of each file that is really given inside the block."""
    token = _collections.set((*_collections.get(), keys))
    try:
        yield keys
    finally:
        _collections.reset(token)


def with_only_marks(keys: Collection[str], text: str) -> str:
    """Return a text in which any mark but these says that its file is not shown.

    Anyone can type a mark. It must not fetch whatever file this process happens to have seen.
    """
    return MARK.sub(lambda found: found[0] if found[1] in keys else "[file not shown]", text)


def _saw(sha256: str, path: Path) -> None:
    _places[key := sha256[:_KEY_LENGTH]][path] = None
    for keys in _collections.get():
        keys.add(key)


def _describe(data: bytes) -> Content:
    sha256 = hashlib.sha256(data).hexdigest()
    if (key := sha256[:_KEY_LENGTH]) not in _described:
        _described[key] = Content(sha256=sha256, size=len(data), **facts_of(data))
    return _described[key]


def _read(sha256: str) -> bytes:
    for path in reversed(list(_places.get(sha256[:_KEY_LENGTH], ()))):
        with suppress(OSError, ValueError):
            check_size(path.stat().st_size)
            if path.is_file() and hashlib.sha256(data := path.read_bytes()).hexdigest() == sha256:
                return data
    raise InputError(
        f"The file with the hash {sha256} was deleted or changed. Put it back, where its table "
        f"names it or in the run's folder {STORE}."
    )


@lru_cache(maxsize=16)  # a pair's two orders and its repeats come close together
def _bare(sha256: str, media_type: MediaType) -> bytes:
    return without_metadata(_read(sha256), media_type)


def _write(folder: Path, file: Content, data: bytes | None = None) -> Path:
    """Write a file under its hash, unless it is there. A kill never leaves a part of it."""
    path = folder / (file.sha256 + SUFFIXES[file.media_type])
    if not path.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.urandom(8).hex()}")
        draft.write_bytes(data or file.read())
        draft.replace(path)
    return path


@cache
def _scratch_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="blind-judge-")


def _scratch() -> Path:
    return Path(_scratch_folder().name)
