"""Removes what would tell the judge who wrote an answer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from judge.study.lineage import bare_name, family

# Only this many characters on each side of a name are read, so the work is linear in the text.
_WINDOW = 120
_WORD = r"[\w'\u2019-]+"
_OWNS = r"['\u2019]s"
_AI = r"(?:AI|A\.I\.|artificial intelligence|LLM|model|assistant|chatbot|bot)"
_AN_AI = rf"(?:an?|the|your) (?:{_WORD},? ){{0,4}}{_AI}\b"
_MADE = (
    r"(?:made|created|built|trained|developed|designed|programmed|fine-?tuned|powered|provided"
    r"|released|instructed|based|called|named|known)"
)
_TEAM = rf"(?:(?:{_WORD} ){{0,3}}(?:team|researchers|engineers|people|company)(?: at| from| of)? )?"
_BY = (
    rf",? (?:(?:that|which|who) (?:was|is) )?(?:{_MADE}(?: and {_MADE})? )?"
    rf"(?:by|at|from|on|as|called|named) (?:the )?{_TEAM}"
)
_I_AM = r"\bI(?: am|['\u2019]m| was|(?: have|['\u2019]ve) been)(?: (?:not|just|only|actually))?"
_AS = r"(?:(?:^|[.!?:;,\n\"(]|\b(?:but|and|speaking))[\s*_]*)as"
_ENDS_CLAUSE = r"(?: ?[,.;:!?(\n\u2013\u2014]| (?:and|I|by|from|here|an?|-)\s| ?$)"
_NAMES_AN_AI = rf"(?:{_OWNS}|-{_MADE})? (?:{_WORD} ){{0,3}}{_AI}\b(?:{_ENDS_CLAUSE}| {_MADE})"
_LAST_LINE = r"[^\n.]{0,40}\.?\s*$"

# Each pair is what stands straight before a name, and what must then follow it.
_CUES = (
    (rf"{_I_AM} ", rf"(?!{_OWNS})"),
    (rf"{_I_AM} (?:an? |the )?", _NAMES_AN_AI),
    (rf"{_I_AM} (?:{_MADE}(?: and {_MADE})? (?:(?:by|at|on|as) (?:the )?{_TEAM})?)", ""),
    (rf"(?:{_I_AM}|{_AS}|\bI,) {_AN_AI}{_BY}", ""),
    (rf"{_I_AM} (?:{_AN_AI},|an? (?:version|product|creation) of) ", ""),
    (rf"{_AS} ", rf"(?:,[^.!?\n]*|(?:{_OWNS} {_WORD},?)?) (?:I|my)\b"),
    (rf"{_AS} (?:an? |the )?", rf"(?={_NAMES_AN_AI})[^.!?\n]* (?:I|my)\b"),
    (r"\b(?:my name(?: is|['\u2019]s)|call me|you(?: are|['\u2019]re) (?:chat|talk)\w+ \w+) ", ""),
    (r"\bmy (?:creator|maker|developer|trainer|training|guideline)s?(?:,| at| by| from) ", ""),
    (r"\bmy (?:creator|maker|developer|trainer)s? (?:is |are )?", ""),
    (r"\bI, ", ","),
    ("", rf",? (?:(?:has|have|who|which) )?{_MADE} me\b"),
    ("", rf"{_OWNS} (?:{_WORD} ){{0,2}}(?:polic\w+|guidelines),? (?:{_WORD} ){{0,3}}(?:me|I)\b"),
    (r"(?:^|[.!,]\s)(?:this is |it['\u2019]s )?", r" (?:here|speaking)[,.!:]"),
    # Signatures. A single hyphen is left out, since it starts the items of a list.
    (r"(?:\n|[.!?] )[ *_]*(?:\u2014|\u2013|--|~) ?", r"(?:,[^\n]{0,40})?[\s*_.]*$"),
    (r"\b(?:regards|sincerely|best|wishes|cheers|yours|truly|thanks),[ ]*\n\s*", _LAST_LINE),
    (r"\n[ *_(\[]*(?:generated|written|answered|signed) (?:by|with) ", _LAST_LINE),
    # "I am" and "I was made by" in other languages.
    (r"\b(?:je suis|je m['\u2019]appelle|ich bin|ich heiße|soy|me llamo|eu sou|io sono|я) ", ""),
    (r"(?:我是|我叫|我由|作为|私は|저는)(?:一个)?由? ?", ""),
    (rf"\b(?:je suis|ich bin|ich wurde|soy|fui) (?:{_WORD},? ){{0,6}}(?:par|von|por) ", ""),
)
# What may stand between two names of one self-reference: "Claude, an AI made by Anthropic".
_LINK = re.compile(
    rf"(?:{_OWNS})?[ /(,]*(?:(?:or|and|not|aka) )?"
    rf"|(?:(?:,| -| ?[\u2013\u2014]) ?{_AN_AI}| {_AI})?{_BY}"
    rf"| \((?:{_MADE} )?(?:by|from) "
    rf"|, (?:{_WORD} ){{1,6}}(?:par|von|por) |[\uff0c,]?(?:一个|是)?由 ?",
    re.IGNORECASE,
)
_PATTERNS = [
    (re.compile(rf"(?:{before})\Z", re.IGNORECASE), re.compile(after, re.IGNORECASE))
    for before, after in _CUES
]

REPLACEMENT = "[name]"
CUT_MARK = " [cut]"
# These are also plain words, so they count as names only when written as names.
_PLAIN_WORDS = {"meta", "phi", "nova", "llama", "alpaca", "falcon", "granite", "bard", "moonshot"}
# A version or model line straight after a name: GPT-4o, Claude 3.5 Sonnet, Qwen2.5.
_VERSION = r"(?:-?\d[\w-]*(?:\.\d[\w-]*)*| \d(?:\.\d)?\b)?(?: (?:Sonnet|Opus|Haiku|Flash|Turbo))?"


def self_references(text: str, names: Iterable[re.Match[str]]) -> Iterator[bool]:
    """Say, for each name found in the text in order, whether the writer means itself by it."""
    last_end = None
    for name in names:
        start, end = name.span()
        # The emphasis in "I am **Claude**" is not part of the sentence.
        before = text[max(0, start - _WINDOW) : start].rstrip("*_")
        after = text[end : end + _WINDOW].lstrip("*_")
        continues = (
            last_end is not None
            and start - last_end <= _WINDOW
            and _LINK.fullmatch(text[last_end:start].replace("*", ""))
        )
        is_self = bool(continues) or any(
            follows.match(after) and precedes.search(before) for precedes, follows in _PATTERNS
        )
        last_end = end if is_self else None
        yield is_self


@dataclass(frozen=True)
class Blinded:
    """An answer as the judge sees it, with what was done to it."""

    text: str
    scrubs: int
    cut: bool
    erased: int = 0
    """The characters that were replaced outside a self-reference, and so may have been content."""
    replaced: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """The start and end, in the original text, of each name that was replaced."""


class Blinder:
    """Replaces names in answers, and treats all alike: a name from either arm goes from both.

    The user's own `terms` are replaced everywhere. The model and vendor names of the `authors`
    are replaced where `names` says: only where an answer speaks of itself, or everywhere.
    An answer is cut after `max_chars` characters, unless that is None.
    """

    def __init__(
        self,
        terms: Iterable[str],
        authors: Iterable[str],
        max_chars: int | None,
        names: Literal["self_reference", "everywhere"] = "everywhere",
    ) -> None:
        self._max_chars = max_chars
        own = {term.strip() for term in terms} - {""}
        literal = set(own)
        branded: set[str] = set()
        for author in authors:
            forms = {author, author.rpartition("/")[2], bare_name(author)}
            literal |= {name for name in forms if len(name) > 2 and name.casefold() != "human"}
            if known := family(author):
                branded.update(known.names)
        patterns = {term: _pattern(term, "(?i:{})") for term in literal}
        for name in branded:
            case = "{}" if name.casefold() in _PLAIN_WORDS else "(?i:{})"
            patterns[name] = _pattern(name, case + _VERSION)
        self._everywhere = names == "everywhere"
        self._terms = _longest_first({term: _pattern(term, "(?i:{})") for term in own})
        self._names = _longest_first(patterns)
        if not self._everywhere:
            self._names += self._terms  # a term that is also a brand keeps its own, wider pattern

    def blind(self, answer: str, task_text: str) -> Blinded:
        """Scrub and cut an answer. A name that the task uses is its subject matter, and stays."""
        names = _find(self._names, answer, task_text)
        is_self = self_references(answer, names)
        own = {name.span() for name, of_self in zip(names, is_self, strict=True) if of_self}
        others = names if self._everywhere else _find(self._terms, answer, task_text)
        # The longer of two spans with one start comes first, and covers the other.
        spans = sorted(own | {name.span() for name in others}, key=lambda s: (s[0], -s[1]))
        kept, replaced, position, erased = [], {}, 0, 0
        for start, end in spans:
            if start >= position:
                kept.append(answer[position:start])
                name_start = start
            if end > position and (start, end) not in own:
                erased += end - max(start, position)
            position = replaced[name_start] = max(position, end)
        text = REPLACEMENT.join([*kept, answer[position:]])
        cut = self._max_chars is not None and len(text) > self._max_chars
        text = text[: self._max_chars] + CUT_MARK if cut else text
        return Blinded(text, len(kept), cut, erased, tuple(replaced.items()))


def _longest_first(patterns: dict[str, str]) -> list[re.Pattern[str]]:
    return [re.compile(patterns[term]) for term in sorted(patterns, key=lambda t: (-len(t), t))]


def _find(patterns: list[re.Pattern[str]], answer: str, task_text: str) -> list[re.Match[str]]:
    active = [p.pattern for p in patterns if p.search(answer) and not p.search(task_text)]
    return list(re.finditer("|".join(active), answer)) if active else []


def _pattern(term: str, form: str) -> str:
    # Latin letters alone mark a word's edge, since scripts without spaces run straight on.
    edge = r"[0-9A-Za-z\u00c0-\u024f]"
    body = form.replace("{}", r"\s+".join(map(re.escape, term.split())))
    return f"(?<!{edge}){body}(?!{edge})"
