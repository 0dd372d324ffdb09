"""Keeps secrets, and the answers to the tasks, out of the evidence.

A repository is searched more eagerly than an answer, since a word that is lost there changes no
grade. Its marks are all alike, so that the evidence has the same hash on every machine.
"""

import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from synthesis.context.evidence.record import Evidence
from synthesis.core.secret_patterns import KEY_FORMATS, NOT_A_PASSWORD

REDACTED = "[secret]"
_SENSITIVE = re.compile(
    r"(^|/)(\.env(\.[^/]*)?|[^/]*\.(env|pem|key|p12|pfx|jks|keystore|tfstate|tfvars|kdbx)"
    r"|id_(rsa|dsa|ecdsa|ed25519)[^/]*|\.(npmrc|pypirc|netrc|htpasswd|pgpass)"
    r"|\.?(secrets?|credentials?|passwords?|api[-_]?keys?)(\.(txt|md|json|ya?ml|toml|ini|csv))?)$"
    r"|(^|/)(\.ssh|\.aws|\.gnupg|\.?secrets|credentials)/",
    re.IGNORECASE,
)
_TASKS_OR_LABELS = re.compile(
    r"(^|[/_.-])(tasks|labels|verdicts)([_.-][^/]*)?\.(jsonl?|[ct]sv|xlsx|txt)$", re.IGNORECASE
)
_OUR_FOLDERS = {"manifest.json": "tasks.jsonl", "setup.json": "anchors.jsonl"}
# These stand in for the library's patterns that match plain text or take quadratic time.
_REPLACED_DETECTORS = (
    "Artifactory Credentials",
    "JSON Web Token",
    "NPM tokens",
    "OpenAI Token",
    "Private Key",
    "Public IP (ipv4)",
)
# The library's form of an assignment is cubic in a run of spaces. The second means the same.
_ASSIGNMENT = r"(?: *)(?:=|:|:=|=>| +|::)(?: *)", r" *+(?:=>|:=|::|=|:|(?<= )) *+"
_QUOTED = r"""(?P<quote>["'`])(?P<value>\w[^"'`\n]{5,2000}+)(?P=quote)"""
_UNQUOTED = re.compile(
    r"(?i:(?:token|secret|passw(?:or)?d|api[ _-]?key|_key)[\"'`*]{0,4}(?:[ \t]*+[:=]| is\b)"
    r"|bearer )\s*+[\"'`*]*+(?P<value>[^\s\"'`()]{8,})"
)
_PLACEHOLDER = re.compile(r"(?i:your|my)[-_ ][-_ A-Za-z]+|[A-Z]+(?:_[A-Z]+)+|\w{0,4}\W?\.\.\.")
_LONG_TOKEN = re.compile(r"(?<![\w/+.-])(?!/)(?P<value>[A-Za-z0-9+/_-]{24,}={0,2})")
_RANDOM_BITS_PER_CHAR = 4.3
_SHARE_IN_WORDS_OF_A_NAME = 0.4
_SHARE_IN_SHORT_WORDS_OF_A_NAME = 0.75


def path_filter(exclude: Collection[str], files: Collection[str]) -> Callable[[str], bool]:
    """Return a test of whether a path may be evidence. `exclude` holds globs, files and folders."""
    folders = [pattern.rstrip("/") + "/" for pattern in exclude]
    for path in map(PurePosixPath, files):  # run and drift folders quote questions and references
        if path.name in _OUR_FOLDERS and str(path.with_name(_OUR_FOLDERS[path.name])) in files:
            folders.append(f"{path.parent}/")

    @cache
    def is_allowed(path: str) -> bool:
        is_listed = path in exclude or any(fnmatchcase(path, pattern) for pattern in exclude)
        is_private = _SENSITIVE.search(path) or _TASKS_OR_LABELS.search(path)
        return not (is_listed or is_private or path.startswith(tuple(folders)))

    return is_allowed


def without_keys(keys: Iterable[str], text: str) -> str:
    """Replace the user's own keys, which come from the environment."""
    for key in keys:
        text = text.replace(key, "[key]")
    return text


def without_suspects(text: str) -> str:
    """Replace known key formats, values assigned to secret names, and random-looking tokens.

    It uses detect-secrets' patterns, keywords and entropy, and never tries a secret out.
    The time that it takes is linear in the text's length.
    """
    formats, assignments, _ = _detectors()
    for pattern in formats:
        text = pattern.sub(REDACTED, text)
    for pattern in assignments:
        text = _replace_values(pattern, text, lambda value: not _PLACEHOLDER.fullmatch(value))
    text = _replace_values(_UNQUOTED, text, _could_be_a_password)
    return _replace_values(_LONG_TOKEN, text, _looks_random)


def _replace_values(pattern: re.Pattern[str], text: str, is_secret: Callable[[str], bool]) -> str:
    def replace(found: re.Match[str]) -> str:
        if not is_secret(found["value"]):
            return found[0]
        start, end = found.span("value")
        return text[found.start() : start] + REDACTED + text[end : found.end()]

    return pattern.sub(replace, text)


def _could_be_a_password(value: str) -> bool:
    return bool(re.search(r"\d", value)) and not NOT_A_PASSWORD.fullmatch(value.rstrip(".,;:*"))


def _looks_random(token: str) -> bool:
    def share_in(words: str) -> float:
        return sum(map(len, re.findall(words, token))) / len(token)

    return (
        all(re.search(kind, token) for kind in (r"\d", "[a-z]", "[A-Z]"))
        and share_in("[a-z]{5,}") < _SHARE_IN_WORDS_OF_A_NAME
        and share_in(r"[A-Z]?[a-z]{3,}|(?<![^/_-])[A-Z]{4,}(?![^/_-])|[/_-]")
        < _SHARE_IN_SHORT_WORDS_OF_A_NAME
        and _detectors()[2].calculate_shannon_entropy(token) > _RANDOM_BITS_PER_CHAR
    )


def cleaned(records: Iterable[Evidence], clean: Callable[[str], str]) -> list[Evidence]:
    return [r.model_copy(update={"title": clean(r.title), "text": clean(r.text)}) for r in records]


@cache
def _detectors() -> tuple[list[re.Pattern[str]], list[re.Pattern[str]], Any]:
    """Return the patterns of key formats, those of assignments, and the measure of entropy."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins import high_entropy_strings, keyword

    formats = [re.compile(pattern) for pattern in KEY_FORMATS]
    plugins: dict[str, Any] = get_mapping_from_secret_type_to_class()
    for name, plugin in sorted(plugins.items()):
        if name not in _REPLACED_DETECTORS:
            patterns = getattr(plugin, "denylist", ())
            formats += [re.compile(p.pattern.replace(*_ASSIGNMENT), p.flags) for p in patterns]
    secret_name = rf"(?i:{'|'.join(keyword.DENYLIST)})\w{{0,60}}+"
    assignments = (
        rf"""{secret_name}[]'"]{{0,2}} *+(?::=|=>|[!=]==?|[=:])[ \t]*+{_QUOTED}""",
        rf"{secret_name}[ (]{_QUOTED}(?=\)?;)",
        rf"{_QUOTED} *+[!=]==? *+\w{{0,60}}?{secret_name}",
    )
    return (
        formats,
        [re.compile(pattern) for pattern in assignments],
        high_entropy_strings.Base64HighEntropyString(),
    )
