"""Keeps users' and models' text from acting on a terminal, or from being read as Markdown."""

import re

from synthesis.core.secrets import may_need_redaction, redacted

# Terminal escapes, and the marks that reverse the direction of text.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(
    r"[\\`*<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|\[(?=\^)|:(?=//)"
    r"|^[#>=/]|^[-+](?=[\s-]|$)|^\[(?=[ xX]\])|(?<=www)\.",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^\d+(?=[.)](\s|$))")
# GitHub finds mentions, addresses, issues and emoji after escapes are undone, so these get a
# zero-width space.
_LINKED_BY_GITHUB = re.compile(
    r"(?<![a-z0-9])@(?=\w)|@(?=[\w\\-]+\\?\.\w)|(#|\bGH-)(?=\d)|(?<!\w):(?=[\w+-]+:)", re.IGNORECASE
)


def printable(text: str) -> str:
    """Return a text with marks for its secrets, and escapes for its control characters."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), redacted(text))


def is_surely_printable(text: str) -> bool:
    """Say quickly whether `printable` would leave a text, or any part of it, as it is."""
    return not (_CONTROL.search(text) or may_need_redaction(text))


def one_line(value: object) -> str:
    """Return a value as printable text with no line break."""
    return printable(" ".join(str(value).split()))


def as_markdown_text(value: object) -> str:
    """Return a value as one line that Markdown shows as it was written."""
    text = _MARKDOWN.sub(r"\\\g<0>", one_line(value))
    return _LINKED_BY_GITHUB.sub(r"\g<0>&#8203;", _NUMBERED.sub(r"\g<0>\\", text))
