"""Rewrites typography, Markdown and LaTeX as plain characters, for the checks on text and numbers.

It changes how a thing is written, and never what it means: x² becomes x^2, and not x2.
"""

import unicodedata
from collections.abc import Callable
from typing import Any, cast

import regex

GROUPED_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\x20\d{3})+|(?:'\d{3})+)"
    r"|[1-9]\d?(?:,\d\d)+,\d{3})(?!\d)"  # as in India: 12,34,567
)
"""A pattern for a whole number whose thousands are marked by commas, spaces or apostrophes."""
BRACED = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}"
"""A pattern that captures the argument of a LaTeX command, with two more levels of braces."""


class _LazyPattern:
    def __init__(self, compiled: Callable[[], regex.Pattern[str]]) -> None:
        self._compiled = compiled

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(self._compiled(), name))
        return method


def lazy_pattern(pattern: str, flags: int = 0, **lists: Any) -> regex.Pattern[str]:
    """Return a pattern that is compiled on first use, since every command loads the checks."""
    return cast("regex.Pattern[str]", _LazyPattern(lambda: regex.compile(pattern, flags, **lists)))


def _nfkc(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


_RAISED = lazy_pattern("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_BEFORE_A_FRACTION = lazy_pattern(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_INVISIBLE = lazy_pattern(r"[\p{Cf}\p{Variation_Selector}™®©]")
# Chinese lists numbers with a wide comma, which must not become a mark of thousands.
_WIDE_COMMA = lazy_pattern("(?<![\uff10-\uff19])\uff0c")
_OTHER_DIGIT = lazy_pattern(r"[^\D0-9]")
_PLAIN_MARKS = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u02bc\u066c", "'"),  # the last marks thousands in Arabic
        **dict.fromkeys("\u201c\u201d\u201e", '"'),
        **dict.fromkeys("\u2010\u2012\u2013\u2212", "-"),
        **dict.fromkeys("\u2044\u2215", "/"),
        **dict.fromkeys("\u00d7\u22c5", "*"),
        **{"\u066b": ".", "\u066a": "%", "\u301c": "~", "≤": "<=", "≥": ">=", "≠": "!="},
    }
)
_LATEX_SYMBOLS = {
    **{"times": "*", "cdot": "*", "div": "÷", "pm": "±", "pi": "π", "sqrt": "√", "infty": "∞"},
    **{"le": "<=", "leq": "<=", "ge": ">=", "geq": ">=", "ne": "!=", "neq": "!=", "approx": "≈"},
    **{"left": "", "right": "", "displaystyle": "", "quad": " ", "circ": "°"},
}
_LATEX = [
    (lazy_pattern(pattern), replacement)
    for pattern, replacement in [
        (r"\{([,.])\}", r"\1"),
        (r"\\!", ""),
        (r"\\[,;: ()\[\]]", " "),
        (r"\\([%$&#])", r"\1"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\^\{([-+]?\w+)\}", r"^\1"),
        (rf"\\(?:text(?:bf|it|rm)?|math(?:bf|it|rm)|mbox){BRACED}", r"\1"),
        (rf"\\(?:boxed|fbox){BRACED}", r"\1"),
        (r"\\[dt]?frac(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac\{(-?[\w.,]+)\}\{([\w.,]+)\}", r"\1/\2"),
        (rf"\\[dt]?frac{BRACED}{BRACED}", r"(\1)/(\2)"),
    ]
]
_LATEX_COMMAND = lazy_pattern(r"\\([a-z]+)")
_DELIMITERS = [
    lazy_pattern(pattern)
    for pattern in [
        r"(?<![\d$])(\$\$?)(?=[^\s$])([^$\n]{1,300})(?<=\S)\1(?!\d)",  # $x$, but not $5 or $6
        r"(?<![A-Za-z\d*)])(\*{1,3})(?=[^\s*])([^*\n]{1,300})(?<=\S)\1(?![A-Za-z\d*])",
        r"(?<!\w)(_{1,3})(?=[^\s_])([^_\n]{1,300})(?<=\S)\1(?!\w)",
    ]
]
_LINE_MARK = lazy_pattern(r"^ ?(?:#{1,6} |[-*+•] |> (?![-\d])|```\w*$)", regex.MULTILINE)
_MARKUP = lazy_pattern(r"[$*_`#>•+-]")
_SPACES = lazy_pattern(r"[^\S\n]{2,}|[^\S\n ]")


def plain_characters(text: str) -> str:
    """Return a text with the usual form of each digit, quotation mark, dash and space."""
    if not text.isascii():
        text = _RAISED.sub(lambda found: f"^{_nfkc(found[0])}", _INVISIBLE.sub("", text))
        text = _nfkc(_WIDE_COMMA.sub(", ", _BEFORE_A_FRACTION.sub(" ", text)))
        text = _OTHER_DIGIT.sub(lambda found: str(unicodedata.digit(found[0], 0)), text)
        text = text.translate(_PLAIN_MARKS)
    # Of all white space, only the plain space is printable.
    has_other_spaces = "  " in text or not text.replace("\n", "").isprintable()
    return _SPACES.sub(" ", text) if has_other_spaces else text


def plain_text(text: str) -> str:
    """Return a text in plain characters, and without the markup of Markdown and LaTeX."""
    text = plain_characters(text)
    if "\\" in text or "{" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
        text = _LATEX_COMMAND.sub(lambda found: _LATEX_SYMBOLS.get(found[1], found[0]), text)
        text = _SPACES.sub(" ", text)
    if _MARKUP.search(text):
        text = _LINE_MARK.sub("", text).replace("`", "")
        for pattern in _DELIMITERS:
            text = pattern.sub(r"\2", text)
    return text.strip()
