"""Stores replies, and other finished work, on disk as text, under keys made from the requests."""

import os
import sqlite3
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import diskcache
from diskcache.core import MODE_RAW
from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from synthesis.core.attachments import files_of
from synthesis.core.content import file_of, from_base64, keys_in
from synthesis.core.errors import Halt
from synthesis.core.hashing import digest
from synthesis.core.json_settings import openai_tools
from synthesis.core.models import (
    ALWAYS_IN_KEY,
    DEFAULT_MAX_TOKENS,
    LOCAL_PREFIX,
    Call,
    ModelSpec,
    Request,
)
from synthesis.core.secrets import marks_in, redacted, redacted_reply, restored
from synthesis.llm.keys import address_from_environment
from synthesis.llm.local_files import model_folder


def source_of(model: ModelSpec, base: Path) -> object:
    """Return what tells models of the same name apart: the server's address, or the files."""
    if not model.name.startswith(LOCAL_PREFIX):
        return model.api_base or address_from_environment(model)
    if folder := model_folder(model, base):
        return [(f.name, f.stat().st_size, f.stat().st_mtime) for f in sorted(folder.iterdir())]
    return None


def key_parts(request: Request, base: Path) -> list[object]:
    """Return all that a request's cache key is made from. Local paths are relative to `base`."""
    model = request.model
    settings = model.reply_settings() | {
        "api_base": source_of(model, base),
        "max_tokens": model.max_tokens or DEFAULT_MAX_TOKENS[request.role],
    }
    parts = [settings.pop(name, None) for name in ALWAYS_IN_KEY]
    parts += [request.role, request.messages, request.response_format, request.draw]
    if request.wants_logprobs:
        settings["logprobs"] = True
    # Any other setting counts only where it is set, so that stored replies keep their keys.
    hashes = [file.sha256 for file in files_of(request.messages)]
    return [*parts, *filter(None, [settings, openai_tools(request.tools), hashes])]


class _Entry(BaseModel):
    text: str
    call: Call
    marks: list[str] = []
    """The marks that took the place of the reply's secrets when it was stored."""


class _TextOnlyDisk(diskcache.Disk):  # type: ignore[misc]
    """Stores and reads only inline text, since diskcache would unpickle (CVE-2025-69872)."""

    def store(self, value: str, read: bool, key: Any = None) -> tuple[int, int, None, str]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> str | None:
        return value if mode == MODE_RAW and isinstance(value, str) else None

    def remove(self, file_path: str) -> None:
        """Delete nothing. This cache stores no files, so a row that names one was tampered with."""


def _opened(folder: Path) -> Any:
    """Open the cache, and set a damaged one aside. Run folders hold all that was paid for."""
    open_it = partial(diskcache.Cache, folder, disk=_TextOnlyDisk, eviction_policy="none")
    try:
        return open_it()
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise
    for file in list(folder.glob("cache.db*")):
        file.replace(file.with_name(f"damaged-{file.name}"))
    return open_it()


class ReplyCache:
    """The cache that all runs share. A row that cannot be read counts as a miss."""

    def __init__(self, salt: str = "") -> None:
        """Open the cache. Caches with different salts share no reply."""
        self._salt = salt
        folder = Path(os.environ.get("JUDGE_CACHE_DIR") or user_cache_path("blind-judge"))
        folder = folder.absolute()  # a user's function may change the working folder
        try:
            self._store = _opened(folder)
        except (sqlite3.Error, OSError) as error:
            raise Halt(
                f"The reply cache cannot be opened ({error}).",
                f"Delete {folder}, or point JUDGE_CACHE_DIR at another folder.",
            ) from None

    def key(self, *parts: object) -> str:
        return digest([self._salt, *parts])

    def get(self, key: str) -> tuple[str, Call] | None:
        """Return a reply as it was given. One whose secrets cannot be put back counts as a miss."""
        try:
            entry = _Entry.model_validate_json(self.get_text(key) or "")
        except ValidationError:
            return None
        text = restored(entry.text, only=entry.marks) if entry.marks else entry.text
        if any(mark in text for mark in entry.marks):
            return None
        return text, entry.call.model_copy(update={"cached": True})

    def put(self, key: str, text: str, call: Call, asked: object = None) -> None:
        """Store a reply without its secrets, or those of what was `asked`."""
        call = call.model_copy(update={"made_at": round(time.time(), 3)})
        entry = _Entry(text=redacted(redacted_reply(text, asked) if asked else text), call=call)
        if entry.text != text:
            entry.marks = sorted(marks_in(entry.text) - marks_in(text))
        self.put_text(key, entry.model_dump_json(exclude=None if entry.marks else {"marks"}))

    def put_files(self, reply: str) -> None:
        """Store each picture and PDF that a reply refers to."""
        for key in keys_in(reply):
            if file := file_of(key):
                self.put_text(f"file {key}", file.data_url())

    def get_files(self, reply: str) -> bool:
        """Bring back the files that a reply refers to. Return False if any of them is gone."""
        try:
            for key in keys_in(reply):
                if not from_base64(self.get_text(f"file {key}") or "").sha256.startswith(key):
                    return False
        except ValueError:
            return False
        return True

    def get_text(self, key: str) -> str | None:
        with suppress(sqlite3.Error):
            return cast(str | None, self._store.get(key))
        return None

    def put_text(self, key: str, text: str) -> None:
        # The reply is paid for: a cache that cannot take it must not keep it from the record.
        with suppress(sqlite3.Error, diskcache.Timeout):
            self._store.set(key, text)

    def close(self) -> None:
        self._store.close()


class NoCache(ReplyCache):
    """A cache that stores nothing, for calls that must be made again each time."""

    def __init__(self) -> None:
        self._salt = ""

    def get_text(self, key: str) -> None:
        return None

    def put_text(self, key: str, text: str) -> None:
        pass

    def close(self) -> None:
        pass
