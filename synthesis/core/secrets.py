"""Replaces secrets by marks, in all that is written to disk and all that a judge is sent.

A mark such as `[secret:3fa94c01be]` holds a keyed digest. One secret always gets one mark, so two
answers that differ still differ. The key stays in the user's state folder, apart from runs and the
cache, so nobody who is given a run can test a guess against a mark.
"""

import hmac
import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from functools import cache, lru_cache
from operator import is_not
from tempfile import NamedTemporaryFile
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote

from platformdirs import user_state_path
from pydantic import BaseModel
from pydantic_core import to_json

from synthesis.core.quoting import storable
from synthesis.core.secret_patterns import (
    is_distinctive,
    is_secret_variable,
    may_hold_a_secret,
    secrets_in,
)

Value = TypeVar("Value")

MARK = re.compile(r"\[secret:[0-9a-f]{10}\]")
_SHORTEST_SECRET = 6
_SHORTEST_KEY_IN_ANY_TEXT = 16
"""A key's variable may hold a shorter placeholder that is also a word, such as `ollama`."""
_MOST_SOUGHT_AGAIN = 1000
"""Each secret of a value is sought in all its strings, which would be slow for a dump of keys."""

_known: list[str] = []
"""The secrets that are replaced wherever they occur, longest first."""
_by_mark: dict[str, str] = {}
"""The secret behind each mark that this process has made. It is never stored."""
# Remembered, since each prompt repeats the rubric and each record the names of its fields.
_may_be_secret = lru_cache(maxsize=64)(may_hold_a_secret)


def redacted(value: Value, keep: Collection[object] = ()) -> Value:
    """Return a text, a record or any JSON value with a mark in the place of each secret.

    A secret that is recognised in one string also goes from the value's other strings. The strings
    in `keep`, such as ids, stay as they are. A value with no secret is returned itself.
    """
    _read_environment_once()
    found: set[str] = set()

    def mark_secrets(text: str, context: str) -> str:
        if text in keep:
            return text
        text = _with_marks(text, _known)
        if not (_may_be_secret(context) or _may_be_secret(text)):
            return text
        framed = f'{context}"{text}"' if context else text
        shift = len(context) + 1 if context else 0
        pieces, position = [], 0
        for start, end in secrets_in(framed):
            start, end = max(start - shift, 0), min(end - shift, len(text))
            if start < end:
                found.add(text[start:end])
                pieces += [text[position:start], _mark_of(text[start:end])]
                position = end
        return "".join([*pieces, text[position:]])

    value = rewritten(value, mark_secrets)
    if others := _longest_first(filter(is_distinctive, found))[:_MOST_SOUGHT_AGAIN]:
        return rewritten(value, lambda text, _: text if text in keep else _with_marks(text, others))
    return value


def redacted_reply(reply: Value, asked: object, keep: Collection[object] = ()) -> Value:
    """Return a reply without the secrets of what was asked, which it may repeat with no name.

    If there are any, the reply's own secrets go too.
    """
    if not may_need_redaction(to_json(asked, serialize_unknown=True).decode()):
        return reply
    return redacted((asked, reply), keep)[1]


def redacted_json(
    text: str,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    ensure_ascii: bool = False,
) -> str:
    """Return JSON without secrets. If it held any, `json.dumps` writes it with these options."""
    if not may_need_redaction(text):
        return text
    given = json.loads(text)
    clean = redacted(given, keep=[given.get("id")] if isinstance(given, dict) else ())
    if clean is given:
        return text
    return json.dumps(clean, indent=indent, separators=separators, ensure_ascii=ensure_ascii)


def may_need_redaction(text: str) -> bool:
    """Say quickly whether a text, or a record's JSON, may hold a secret. It errs towards yes."""
    _read_environment_once()
    return may_hold_a_secret(text) or any(secret in text for secret in _known)


def restored(value: Value, only: Collection[str] | None = None) -> Value:
    """Return a value with the secrets put back that this process has seen, for the user's own use.

    Other marks stay. `only` limits it to these marks.
    """

    def secret_of(mark: re.Match[str]) -> str:
        if mark[0] not in _by_mark:
            for secret in _known:
                _mark_of(secret)
        return _by_mark.get(mark[0], mark[0]) if only is None or mark[0] in only else mark[0]

    return rewritten(value, lambda text, _: MARK.sub(secret_of, text))


def marks_in(value: object) -> set[str]:
    """Return the marks in all the strings of a value."""
    marks: set[str] = set()

    def note(text: str, _: str) -> str:
        marks.update(MARK.findall(text))
        return text

    rewritten(value, note)
    return marks


def has_marks(value: object) -> bool:
    """Say quickly whether any string of a value holds a mark."""
    if isinstance(value, list):
        return any(map(has_marks, value))
    return b"[secret:" in to_json(value, serialize_unknown=True) and bool(marks_in(value))


def note_secrets_in(settings: object) -> None:
    """Have the secrets in a study's settings replaced wherever they turn up, as in an error."""
    secrets = (_by_mark[mark] for mark in marks_in(redacted(settings)) - marks_in(settings))
    _know(filter(is_distinctive, secrets))


class Redactor:
    """Removes API keys from a server's replies and errors, which may echo what it was sent.

    The keys are the values of the named environment variables, and of those that look secret.
    Once a Redactor is made, `redacted` too replaces its long keys in any text.
    """

    def __init__(self, key_variables: Iterable[str | None] = ()) -> None:
        named = set(key_variables)
        values = {
            value.strip()
            for name, value in os.environ.items()
            if name in named or is_secret_variable(name, value.strip())
        }
        self._in_errors = _longest_first(values)
        self.keys = _longest_first(values, _SHORTEST_KEY_IN_ANY_TEXT)
        """The values that are removed from any reply."""
        _know(self.keys)

    def including(self, header_variables: Collection[str]) -> Self:
        """Return a redactor that also removes these variables' values, even short or escaped ones.

        A server that is sent them in headers may echo them, so use it on that server's replies.
        """
        if not header_variables:
            return self
        forms: set[str] = set()
        for value in (os.environ.get(name, "").strip() for name in header_variables):
            for part in (value, value.rpartition(" ")[2]):  # "Bearer abc" may come back as "abc"
                forms |= _written_forms(part)
        wider = copy(self)
        wider._in_errors = _longest_first({*self._in_errors, *forms})
        wider.keys = _longest_first({*self.keys, *forms})
        return wider

    def error(self, message: str) -> str:
        """Return an error as one short line. Providers echo a wrong key, so short values go too."""
        return " ".join(redacted(_with_marks(storable(message), self._in_errors)).split())[:500]

    def data(self, value: Any) -> Any:
        """Return a reply in which each string is valid text, without these keys."""
        return rewritten(value, lambda text, _: _with_marks(storable(text), self.keys))


@cache
def _read_environment_once() -> None:
    Redactor()


def _know(secrets: Iterable[str]) -> None:
    _known[:] = _longest_first({*_known, *(f for each in secrets for f in _written_forms(each))})


def _written_forms(secret: str) -> set[str]:
    """Return a secret as it is, and as JSON and an address would escape it."""
    in_json = json.dumps(secret)[1:-1]
    unescaped = json.dumps(secret, ensure_ascii=False)[1:-1]
    in_address = quote(secret, safe="", errors="replace")
    return {secret, in_json, unescaped, in_json.replace("/", "\\/"), in_address}


def _longest_first(secrets: Iterable[str], shortest: int = _SHORTEST_SECRET) -> list[str]:
    return sorted((each for each in secrets if len(each) >= shortest), key=lambda s: (-len(s), s))


def _with_marks(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        if secret in text:
            text = text.replace(secret, _mark_of(secret))
    return text


def _mark_of(secret: str) -> str:
    digest = hmac.digest(_key_of_marks(), secret.encode(errors="surrogatepass"), "sha256")
    mark = f"[secret:{digest.hex()[:10]}]"
    _by_mark[mark] = secret
    return mark


@cache
def _key_of_marks() -> bytes:
    """Return this user's key, or one for this process alone where none can be stored."""
    file, key = user_state_path("blind-judge") / "marks.key", os.urandom(32)
    with suppress(OSError):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=file.parent, buffering=0) as draft:  # private to its owner
                draft.write(key)
                with suppress(FileExistsError):  # of two processes at once, the first one wins
                    os.link(draft.name, file)
        return file.read_bytes() or key
    return key


def rewritten(value: Value, rewrite: Callable[[str, str], str], context: str = "") -> Value:
    """Return a value with each string rewritten, keys too, or the value itself if none changes.

    `rewrite` also gets the text that would stand before the string, where that says what it is:
    `password: ` for a mapping's value, or `--api-key ` for a command's argument.
    """
    if isinstance(value, str):
        text = rewrite(value, context)
        return value if text == value else cast(Value, text)
    if isinstance(value, BaseModel) or is_dataclass(type(value)):
        fields = ((name, old, rewritten(old, rewrite)) for name, old in vars(value).items())
        if changed := {name: field for name, old, field in fields if field is not old}:
            vars(value := copy(value)).update(changed)  # this also works for a frozen one
    elif isinstance(value, dict):
        names = [rewritten(name, rewrite) for name in value]
        # Lists of headers and of variables have the form {"name": ..., "value": ...}.
        labels = (value.get("name", name) if name == "value" else name for name in value)
        parts = [
            rewritten(inner, rewrite, f"{label}: ")
            for label, inner in zip(labels, value.values(), strict=True)
        ]
        if any(map(is_not, names, value)) or any(map(is_not, parts, value.values())):
            return cast(Value, dict(zip(names, parts, strict=True)))
    elif isinstance(value, list | tuple):
        parts = [rewritten(item, rewrite, _flag_before(value, n)) for n, item in enumerate(value)]
        if any(map(is_not, parts, value)):
            return cast(Value, getattr(value, "_make", type(value))(parts))
    return value


def _flag_before(words: list[Any] | tuple[Any, ...], place: int) -> str:
    """Return the program and the flag that an argument belongs to, or nothing if it has none."""
    if not isinstance(word := words[place], str) or not place:
        return ""
    flag = words[place - 1] if isinstance(words[place - 1], str) else ""
    if not (flag.startswith("-") or word.startswith("-")):
        return ""
    program = next((each for each in words[: min(place, 8)] if each in ("curl", "mysql")), words[0])
    return f"{program} {flag if flag.startswith('-') else ''} "
