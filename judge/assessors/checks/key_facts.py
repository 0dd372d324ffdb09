"""Finds a task's key facts in an answer, by their words and with no model."""

import calendar
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

_LONG_FACT_WORDS = 4
_SHARE_OF_LONG_FACT = 0.75
_FILLER = {"a", "an", "the", "of", "to", "in", "on", "for", "and", "or", "is", "are", "with", "it"}


def key_fact_coverage(answer: str, facts: Sequence[str]) -> float:
    """Return the share of the facts that the answer states."""
    said = _words(answer)
    return sum(_is_stated(fact, said) for fact in facts) / len(facts)


def _is_stated(fact: str, said: list[str]) -> bool:
    text = f" {' '.join(said)} "
    if any(f" {' '.join(_words(spelling))} " in text for spelling in _spellings(fact)):
        return True
    # A sentence may be reworded a little, but not in its figures.
    content = set(_words(fact)) - _FILLER
    missing = content.difference(said)
    if len(fact.split()) < _LONG_FACT_WORDS or not content or any(map(str.isdecimal, missing)):
        return False
    return len(missing) <= (1 - _SHARE_OF_LONG_FACT) * len(content)


def _spellings(fact: str) -> list[str]:
    with suppress(ValueError):
        day = date.fromisoformat(fact)
        months = calendar.month_name[day.month], calendar.month_abbr[day.month]
        orders = (f"{month} {day.day}|{day.day} {month}".split("|") for month in months)
        return [fact, *(f"{order} {day.year}" for both in orders for order in both)]
    name = fact.rpartition("/")[2]
    is_file = re.fullmatch(r"\S+/[\w.-]+\.\w+", fact) and not name.startswith(("__init__", "index"))
    return [fact, name] if is_file else [fact]


def _words(text: str) -> list[str]:
    """Return the words without case, accents or ordinal endings. Each CJK character is one."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    bare = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", bare.casefold())
    return re.findall(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+", bare)
