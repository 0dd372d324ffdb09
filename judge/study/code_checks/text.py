"""The checks `equals` and `contains`, which compare words and the signs that carry meaning."""

import string
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, Self

import regex
from pydantic import Field

from judge.study.code_checks.base import Cell, CodeCheck, Text, quoted
from judge.study.code_checks.notation import (
    GROUPED_DIGITS,
    lazy_pattern,
    plain_characters,
    plain_text,
)
from synthesis.core.prompts import column_name
from synthesis.core.response import Response

Normalize = Annotated[
    Literal["squad"] | None,
    Field(
        description="For `equals` and `contains`. `squad` is the benchmarks' rule, which deletes "
        "all ASCII punctuation and every a, an and the. Use it to reproduce published figures."
    ),
]
_CLOSE_TO_A_COLUMN = 0.8
_FIELDS = ("reference", "key_facts")


class Equals(CodeCheck):
    """Passes an answer that is one of the texts that its task accepts."""

    equals: Text
    """The task column that the answer must equal, apart from case, a leading article, markup and
    punctuation that carries no meaning. A list, or a text with `|`, accepts any of its items."""
    normalize: Normalize = None

    reads_a_column = True

    def fault(self, response: Response, expected: Cell) -> str | None:
        if expected.choices:
            return expected.choices.fault(response.answer)
        matches = _equals_for_squad if self.normalize else _equals
        accepted = _accepted(expected)
        if any(matches(response.answer, text) for text in accepted):
            return None
        holds = _contains_for_squad if self.normalize else _contains
        if any(holds(response.answer, text) for text in accepted):
            return f"It has {quoted(expected.text)} among other words, and so does not equal it."
        return f"It does not equal {quoted(expected.text)}."


class Contains(CodeCheck):
    """Passes an answer that holds one of the texts that its task accepts, or one fixed text."""

    contains: Text
    """The task column whose text the answer must contain as whole words, read as for `equals`.
    Where the tasks have no such column, and none with a similar name, it is `literal`."""
    normalize: Normalize = None
    literal: bool = False
    """For `contains`. Whether its value is no column but the text itself, which every answer must
    contain as whole words, with its punctuation, in any case."""

    @property
    def column(self) -> str | None:
        return None if self.literal else self.contains

    def adapted_to(self, columns: Collection[str], cells: Iterable[Cell]) -> Self:
        if self.literal or any(cells):
            return self
        name = column_name(self.contains)
        if near := get_close_matches(name, columns, n=1, cutoff=_CLOSE_TO_A_COLUMN):
            literal = "or add `literal: true` to look for that very text"
            if name not in columns:
                cause = f"{quoted(self.contains)} is no column, but is close to '{near[0]}'"
                raise ValueError(f"{cause}. Correct the name, {literal}")
            advice = f"Say where it is with --column {name}=PATH" if name in _FIELDS else "Fill it"
            raise ValueError(f"no task fills the column '{name}'. {advice}, {literal}")
        return self.model_copy(update={"literal": True})

    def fault(self, response: Response, expected: Cell | None) -> str | None:
        if expected and expected.choices:
            return expected.choices.fault(response.answer)
        matches = _contains_for_squad if self.normalize else _contains
        if expected:
            if any(matches(response.answer, text) for text in _accepted(expected)):
                return None
            return f"It does not contain {quoted(expected.text)}."
        has_its_punctuation = self.normalize or _folded(self.contains) in _folded(response.answer)
        if has_its_punctuation and matches(response.answer, self.contains):
            return None
        return f"It does not contain the text {quoted(self.contains)}."


def _accepted(cell: Cell) -> set[str]:
    """Return a cell's alternatives, and its whole text, since `[0, 1]` may be no list."""
    return {*cell.alternatives, cell.text} - {""}


_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_NO_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_ANY_ARTICLE = lazy_pattern(r"\b(?:a|an|the)\b")


def _squad(text: str) -> str:
    """Return a text as SQuAD's exact match normalizes it (Rajpurkar et al., 2016)."""
    return " ".join(_ANY_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


def _equals_for_squad(answer: str, reference: str) -> bool:
    return _squad(answer) == _squad(reference)


def _contains_for_squad(answer: str, reference: str) -> bool:
    return f" {_squad(reference)} " in f" {_squad(answer)} "


class _Reading(NamedTuple):
    """How both texts of a comparison are split into words. The reference decides it."""

    is_formula: bool = False
    """Whether brackets and every minus count, as in (a - b) * c or [0, 1)."""
    is_version: bool = False
    """Whether trailing zeros count, as in Python 3.10."""
    joins: bool = False
    """Whether e-mail is read as email, and McDonald's as McDonalds."""


_FORMULA = lazy_pattern(
    r"""
      [\w)\]]\ ?[+*/^=<>]+\ ?[-\w(\[] | ^-?[(\[]?\pL\ ?-\ ?\pL\b  # an operator between operands
    | \d,\ ?-?[\d∞]+[)\]}]  # an interval, a pair or a set
    | ^\d+[!'"] | ^\pL'(?!\pL)  # a factorial, feet or inches, or a derivative
    """,
    regex.VERBOSE,
)
_VERSION = lazy_pattern(r"\p{Latin} ?\d+\.\d")
# These scripts put no space between words, so a word may begin at any character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\pL\pM]--[{_UNSPACED}\p{{Katakana}}\p{{Hangul}}ー]]"
_WORD = lazy_pattern(
    rf"""
      (?P<number> (?:(?<![\p{{Latin}}\d)%-])-)?
          (?: {GROUPED_DIGITS}(?:\.\d+)?(?![.,]\d) | (?:(?<![\w.])\.)?\d+(?:[.,]\d+)* )
          (?: (?:[:/]|\ ?-\ ?)\d+(?:[.,]\d+)* )* )  # a time, a fraction, a date or a range
      (?P<suffix> \ ?[%‰] | \ (?:thousand|[mb]illion)\b | [万億亿] | (?:st|nd|rd|th)\b
          | (?<=0)s\b | \+(?!\ ?[\w(]) )?
    | (?<!\w)\p{{Latin}}{{1,3}}(?:\+\+|[#♯♭])  # C++ and F#
    | (?<![\w-])(?:[a-f]{{1,3}}|o)[-+*](?![\w(*-])  # grades and blood groups
    | (?<=\pL)'(?:s|d|m|ll|re|ve)\b | \p{{Latin}}'(?=\pL\pL)  # I'd and c'est hold no D and no C
    | [〇零一二三四五六七八九十百千万億亿]+ | [\p{{Katakana}}ー]+ | \p{{Hangul}}+
    | (?=[{_UNSPACED}])\pL\pM*
    | {_LETTER}(?:{_LETTER}|[\d_])*
    | (?<![\w)-])--?(?=[\pL\p{{Sc}}(√]) | (?<![\w.])\.(?=\p{{Latin}})  # -x, --force and .NET
    | !(?==) | [\pS\pN%#@*/\\]
    | (?P<in_formulas> [-()\[\]{{}}] | (?<=\d)[!'"] | (?<=\b\pL)' )
    """,
    regex.VERBOSE | regex.V1,
)
_RESPELLINGS = [
    (lazy_pattern(pattern, regex.V1), replacement)
    for pattern, replacement in [
        # The dot that casefold leaves of İ, and the optional vowel signs of Arabic and Hebrew.
        ("(?<=i)\u0307|[\u0640\u064b-\u0652\u05b0-\u05bc]", ""),
        (r"(?<=\b(?:non|un|anti))-(?=\pL)|(?<=n)'(?=t\b)", ""),
        (r"(?<=\d) ?per ?cent\b", "%"),
        (r"&", " and "),
        (r"(?<![\p{Latin}\d])-(\p{Sc})(?=\d)", r"\1-"),
        (r",(?=-?\d)(?<=[(\[{][-\d., ]{0,500}\d,)", ", "),  # (1,2) and [1,2,3] are lists
    ]
]
_INITIALS = lazy_pattern(r"\b\p{Latin}(?:(?:\.\p{Latin}\b)+|(?:\. \p{Latin}(?=\.))+)")
_INSIDE_A_WORD = lazy_pattern(r"(?<=\pL)(?:'(?=\pL)|-(?=\pL{3})|・)")
_LEADING_ARTICLE = lazy_pattern(r"^\W*(?:the (?=\w)|an? (?=\pL\pL)(?!(?:and|or|is)\b))", regex.I)
_IS_NO_ARTICLE = r"(?!(?:and|or|is|was|has|in|of|for|to|as|with|because|since)\b)"
_ARTICLE_A = lazy_pattern(
    rf"(?:(?<![\w'-])a (?=\w)|(?<=^|[.!?\n] ?)A (?=\p{{Ll}})){_IS_NO_ARTICLE}"
)
_LETTER_IN_A_WORD = lazy_pattern(r"\b\p{Latin}-(?=\w)")
_PRONOUN_I = lazy_pattern(rf"\bI(?:'| (?=\p{{Ll}}){_IS_NO_ARTICLE})")
# Arabic and Hebrew join small words to the start of a noun, and Korean joins them to its end.
_JOINED_BEFORE = lazy_pattern(
    "(?<= (?:[\u0648\u0641]?[\u0628\u0644\u0643]?(?:\u0627\u0644)?"
    "|\u05d5?[\u05e9\u05db]?[\u05d4\u05d1\u05dc\u05de]?))"
    r"[\p{Arabic}\p{Hebrew}]{3}"
)
_JOINED_AFTER = lazy_pattern(
    r"(?<=\p{Hangul})(?:[은는이가을를의에도만과와로으입였예요라랑야다인일시들님]|부터|까지|보다|처럼|께|한테|특별시|광역시)"
)


def _folded(text: str) -> str:
    return " ".join(plain_characters(text).casefold().split())


@lru_cache(maxsize=4096)
def _words(plain: str, reading: _Reading) -> str:
    """Return the words, numbers and signs of a plain text, with a space around each."""
    text = _INITIALS.sub(lambda found: regex.sub(r"\W", "", found[0]), plain.casefold())
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    words = [
        _number(found["number"], reading) + (found["suffix"] or "").strip()
        if found["number"]
        else found[0]
        for found in _WORD.finditer(_INSIDE_A_WORD.sub("", text) if reading.joins else text)
        if reading.is_formula or not found["in_formulas"]
    ]
    return f" {' '.join(words)} "


def _number(written: str, reading: _Reading) -> str:
    """Return one spelling for 1,000 and 1000, for 2.50 and 2,5, and for 09:30 and 9:30."""
    if written.isdecimal():
        return written
    if regex.fullmatch(rf"-?{GROUPED_DIGITS}(?:\.\d+)?", written):
        written = regex.sub("[, ']", "", written)
    if written.count(",") > 1:
        return written.replace(",", " ")  # a list
    parts = regex.fullmatch(r"(-?)(\d*)[.,](\d+)", written)
    # The zeros of 15.000 stay, since it may be fifteen thousand.
    if not parts or reading.is_version or regex.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", written):
        return regex.sub(r" |^0(?=\d:)", "", written)
    return f"{parts[1]}{parts[2] or 0}.{parts[3]}".rstrip("0").rstrip(".")


@lru_cache(maxsize=4096)
def _reading_of(reference: str) -> _Reading:
    return _Reading(bool(_FORMULA.search(reference)), bool(_VERSION.search(reference)))


def _readings(reference: str, answer: str) -> Iterator[_Reading]:
    yield (reading := _reading_of(reference))
    if _INSIDE_A_WORD.search(reference) or _INSIDE_A_WORD.search(answer):
        yield reading._replace(joins=True)


def _letters(plain: str) -> bytes | None:
    """Return a text's letters in lower case, or None if `_words` might give other letters.

    They are far quicker to get than its words, and tell most texts apart.
    """
    if not plain.isascii() or "&" in plain:
        return None
    letters = plain.lower().encode().translate(None, _NO_LETTERS)
    return None if b"percent" in letters else letters


def _differ_in_letters(one: str, other: str) -> bool:
    """Say whether two plain texts surely differ in more letters than a leading article has."""
    if (ours := _letters(one)) is None or (theirs := _letters(other)) is None:
        return False
    return not (ours.endswith(theirs[len("the") :]) and theirs.endswith(ours[len("the") :]))


def _lacks_letters(text: str, wanted: str) -> bool:
    """Say whether a plain text surely does not hold the letters of the wanted words."""
    given, needed = _letters(text), _letters(wanted)
    return given is not None and needed is not None and needed not in given


def _is_one_word(text: str) -> bool:
    """Return whether a text is one plain word or whole number, which is quick to compare."""
    return text.isascii() and (text.isdecimal() or text.isalpha())


def _equals(answer: str, reference: str) -> bool:
    if answer == reference or (_is_one_word(answer) and _is_one_word(reference)):
        return answer.lower() == reference.lower()
    answer, reference = plain_text(answer) or answer, plain_text(reference) or reference
    for reading in () if _differ_in_letters(answer, reference) else _readings(reference, answer):
        given, wanted = (
            {_words(each, reading) for each in (text, _LEADING_ARTICLE.sub("", text))}
            for text in (answer, reference)
        )
        if any(map(str.strip, given & wanted)):
            return True
    return _folded(answer) == _folded(reference)  # a reference may be nothing but punctuation


def _contains(answer: str, reference: str) -> bool:
    if _is_one_word(answer) and _is_one_word(reference):
        return answer.lower() == reference.lower()
    plain, text = plain_text(reference), plain_text(answer)
    bare = _LEADING_ARTICLE.sub("", plain)
    for reading in _readings(plain, text):
        if not (wanted := _words(bare, reading).strip()):
            return _folded(reference) in _folded(answer)
        if _lacks_letters(searched := _without_other_uses(text, wanted), wanted):
            continue
        words = _words(searched, reading)
        if bare != plain and plain.startswith("A "):  # "A major" is not found in "C major"
            words = regex.sub(rf"(?<= [b-z]) (?={regex.escape(wanted)} )", "", words)
        if _has_whole_words(words, wanted):
            return True
    return False


def _without_other_uses(text: str, wanted: str) -> str:
    """Hide the words that only look like a wanted letter, as in "a dog", "I think" and "X-ray"."""
    if len(wanted) == 1:
        text = _LETTER_IN_A_WORD.sub("", text)
    if wanted == "i":
        return _PRONOUN_I.sub("we ", text)
    return _ARTICLE_A.sub("an ", text) if f" {wanted}".endswith(" a") else text


def _has_whole_words(words: str, wanted: str) -> bool:
    start = words.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        begins = words[start - 1] == " " or (len(wanted) > 2 and _JOINED_BEFORE.match(words, start))
        if begins and (words[end] == " " or _JOINED_AFTER.match(words, end)):
            return True
        start = words.find(wanted, start + 1)
    return False
