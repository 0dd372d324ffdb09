"""Takes from a judge's reason what it holds against the loser, without saying which slot that had.

What is left names no arm and no slot. Themes are therefore found blind, and a test of which arm has
a theme more often is not spoilt by the theme having been found in the same tasks.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import regex

About = Literal["loser", "winner", "neither"]
# A long reason begins by retelling the answers, and comes to its point at the end.
_LONGEST_REASON, _MOST_REMARKS = 2000, 3
_MOST_CLAUSES_OF_A_SHORT_REASON = 4
_NOUN = r"(?i:answer|assistant|response|reply|output|model|option|system|candidate)"
# A capital A that opens a sentence may be the article, so it needs a verb or an "'s" after it.
_BARE_A = r"(?<=[\w,;] )A|A(?=['\u2019]s| (?:[a-z]+ly )?(?:[a-z]+[^\Wsu]s|is|was|did|only|also)\b)"
_SLOT = re.compile(
    rf"(?:\b(?:{_NOUN}[ _]\(?(?P<named>[AB12]|[ab](?=\))|(?<=_)[ab])\b\)?|(?P<bare>B|{_BARE_A})\b"
    rf"|(?i:the (?P<nth>first|second)) (?:{_NOUN}|one)\b))(?:['\u2019]s {_NOUN}\b)?"
)
_CONTRAST = r"but|however|yet|whereas|while(?! \w+ing\b)|in contrast|on the other hand"
_BREAK = re.compile(
    rf"(?:(?<=[.!?;:])\s+|\n+|,?\s+(?=(?:{_CONTRAST}|because|since|so|unlike)\b)|,? and (?=[\0\1]))"
    rf"(?:({_CONTRAST})\b,?\s*|(?:because|since|so|therefore|thus|overall)\b,?\s*)?",
    re.IGNORECASE,
)
_LOSER, _WINNER = "\0", "\1"
_BOTH = re.compile(r"(?:[Bb]oth )[\0\1] and [\0\1]|[\0\1] and [\0\1] both")
_FINDS_FAULT = re.compile(
    r"n.t\b|\b(?:(?:not?|less|too|only|without)\b|lack|fail|miss|omit|ignor|invent"
    r"|error|wrong|false|vague|poor|in(?:corr|accur|compl)|irrel|un(?!d|i|t))"
)
_COMPARES = re.compile(r"\b(?:more|further|additional|also|than|clearer)\b")
_SPACES = re.compile(r"(\s)\s+")
_NOT_A_REASON = re.compile(r"\[\[.*?\]\]|[*#`\0\1]")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}|[\p{L}\p{M}]{3,}")
_FILLER = frozenset(
    """about after all also although and answer answers any are assistant balance because been
    before being best better bit both but can cannot choose could did does doesn due each even final
    for from gave give given gives good had has have here into its just less little loses made make
    makes marginally more most much not off one only other out over overall prefer preferable
    preferred provide provided provides question rather reply response responses says should
    slightly some somewhat stronger superior than that the their them then there therefore these
    they this those though too touch unlike user uses verdict very was weaker were what when where
    which while who why will winner wins with without worse would""".split()  # noqa: SIM905
)


class Remark(NamedTuple):
    """One clause of a reason, with the names of the slots taken out."""

    text: str
    is_praise: bool = False
    """Whether its subject, which is left out, is the winner."""

    @property
    def as_name(self) -> str:
        """The clause as the name of a theme, which describes the answer that lost."""
        if self.is_praise:
            return f"The other answer {self.text}"
        return self.text[:1].upper() + self.text[1:]


def remarks_in(
    reason: str, loser_is_first: bool | None = None, names: Sequence[str] = ()
) -> list[Remark]:
    """Return what a reason says against the loser, or failing that in favour of the winner.

    `loser_is_first` is None where the order is not known, or where one answer was graded alone.
    `names` are the loser's and the winner's, which another tool's judge may have been told.
    """

    def role(slot: re.Match[str]) -> str:
        is_first = (slot["named"] or slot["bare"] or slot["nth"]).lower() in ("a", "1", "first")
        return _LOSER if loser_is_first in (None, is_first) else _WINNER

    text = _SPACES.sub(r"\1", _NOT_A_REASON.sub("", reason[-_LONGEST_REASON:]))
    for name, mark in sorted(zip(names, (_LOSER, _WINNER), strict=False), key=lambda n: -len(n[0])):
        if not (name.isalpha() or name.isdigit()):  # an arm called "old" is also a plain word
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", mark, text)
    clauses = list(_clauses(_BOTH.sub("Both", _SLOT.sub(role, text))))
    found: dict[About, list[Remark]] = defaultdict(list)
    for (text, about, turns), following in zip(clauses, [*clauses[1:], None], strict=False):
        # In "B reads well, but it invents a source", the first clause is only a concession.
        if content_words(text) and not (following and following[1:] == (about, True)):
            # In "B is right, but A adds an example", the praise is the reason.
            is_blamed = any(_FINDS_FAULT.search(each.text) for each in found["loser"])
            is_decisive = about == "winner" and turns and not is_blamed
            found["loser" if is_decisive else about].append(_as_remark(text, about))
    choices = [found["loser"], found["winner"], found["neither"]]
    if len(clauses) > _MOST_CLAUSES_OF_A_SHORT_REASON:  # a long one also praises the loser
        choices.insert(0, [each for each in found["winner"] if _COMPARES.search(each.text)])
        choices.insert(0, [each for each in found["loser"] if _FINDS_FAULT.search(each.text)])
    return next(filter(None, choices), [])[-_MOST_REMARKS:]


def _clauses(reason: str) -> Iterator[tuple[str, About, bool]]:
    """Yield each clause, whom it is about, and whether it begins with a word such as "but"."""
    parts = ["", *_BREAK.split(reason)]
    about: About = "neither"
    for contrast, text in zip(parts[::2], parts[1::2], strict=True):
        if named := re.search(f"[{_LOSER}{_WINNER}]", text):
            about = "loser" if named[0] == _LOSER else "winner"
        if re.match(r"(?i)both|neither", text):
            about = "neither"
        if text := text.strip(" .,;:-"):
            yield text, about, (contrast or "").lower() in ("but", "however", "yet")


def _as_remark(clause: str, about: About) -> Remark:
    """Drop the subject that a clause begins with, and put plain words in the place of any slot."""
    subject = _WINNER if about == "winner" else _LOSER
    rest = re.sub(f"^(?:{subject}|[Ii]t|[Tt]he (?:answer|response)) +", "", clause)
    if about == "winner" and rest != clause:
        return Remark(rest.replace(_WINNER, "it").replace(_LOSER, "this one"), is_praise=True)
    return Remark(rest.replace(_LOSER, "the answer").replace(_WINNER, "the other answer"))


def content_words(text: str) -> list[str]:
    """Return a text's words in lower case, without those that any reason might have."""
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLER]
