"""Finds the verdict in a model's reply to the user's own prompt."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Winner = Literal["A", "B", "tie"]

_USUAL_FORMS = re.compile(
    r"\[\[\s*([ABC]|tie|[AB]\s*(?:>>?|<<?|=)\s*[AB])\s*\]\]"
    r"""|["']winner["']\s*:\s*(?:["']([^"'\n]{0,40})["']|(\d+))""",
    re.IGNORECASE,
)
_SPELLINGS: dict[Winner, tuple[str, ...]] = {
    "A": ("a", "1", "a>b", "a>>b", "b<a", "b<<a"),
    "B": ("b", "2", "b>a", "b>>a", "a<b", "a<<b"),
    "tie": ("c", "tie", "draw", "equal", "a=b", "b=a"),
}
_WINNERS = {spelling: winner for winner, each in _SPELLINGS.items() for spelling in each}
_DECORATION = re.compile(r"answer|assistant|response|output|model|[\s_()\[\]*]")
_QUOTATION_MARKS = "\"'`\u201c\u2018"
_NEIGHBOURS, _NEIGHBOURS_CHARS = 2, 80


class _Mark(NamedTuple):
    """Something that looks like a verdict, with the words on either side, the nearest first."""

    text: str
    winner: Winner | None
    before: tuple[str, ...]
    after: tuple[str, ...]
    in_quotation_marks: bool


def read_winner(reply: str, pattern: str | None, material: Iterable[str]) -> Winner:
    """Return the one verdict of a reply. Raises ValueError if it has none, or two that differ.

    A verdict that is merely repeated is one verdict. `material` is the text that was judged. Where
    that holds a verdict of its own, the judge's quotations of it do not count, and the same verdict
    is believed only at the very start or end of the reply.
    """
    forms = re.compile(pattern) if pattern else _USUAL_FORMS
    planted = [mark for text in material for mark in _marks(text, forms)]
    marks = list(_marks(reply, forms))
    own = [mark for mark in marks if not _is_quoted(mark, planted)]
    if not marks:
        raise ValueError("the reply holds no verdict")
    winners: set[Winner] = set()
    for mark in own:
        if mark.winner is None:
            raise ValueError(f"{mark.text[:60]!r} names neither A, B nor a tie")
        winners.add(mark.winner)
    if len(winners) > 1:
        raise ValueError("the reply holds two verdicts that differ")
    is_planted = any(mark.winner in winners for mark in planted)
    if not own or (is_planted and all(mark.before and mark.after for mark in own)):
        raise ValueError("the reply's verdict may be a quotation from the text that it judges")
    return winners.pop()


def _marks(text: str, forms: re.Pattern[str]) -> Iterator[_Mark]:
    for found in forms.finditer(text):
        start, end = found.span()
        before = _words(text[max(0, start - _NEIGHBOURS_CHARS) : start])[::-1]
        after = _words(text[end : end + _NEIGHBOURS_CHARS])
        is_quoted = start > 0 and text[start - 1] in _QUOTATION_MARKS
        yield _Mark(found[0], _winner(found), before[:_NEIGHBOURS], after[:_NEIGHBOURS], is_quoted)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold().replace("```json", "")))


def _winner(found: re.Match[str]) -> Winner | None:
    named = {name.casefold(): text for name, text in found.groupdict().items()}
    if {"a", "b"} <= named.keys():
        said = [name for name, text in named.items() if text is not None and name in _WINNERS]
    else:
        said = [_DECORATION.sub("", text.casefold()) for text in found.groups() if text]
    return _WINNERS.get(said[0]) if len(said) == 1 else None


def _is_quoted(mark: _Mark, planted: Iterable[_Mark]) -> bool:
    def continues(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
        return bool(theirs) and ours[: len(theirs)] == theirs

    return any(
        mark.in_quotation_marks
        or continues(mark.before, source.before)
        or continues(mark.after, source.after)
        for source in planted
        if source.winner == mark.winner
    )
