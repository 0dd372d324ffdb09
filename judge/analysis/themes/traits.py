"""Measures traits of the answers themselves, so that a theme needs no reason from the judge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from judge.analysis.themes.outcomes import Outcomes
from judge.stats.intervals import Floats
from synthesis.core.outputs import Answer

_MUCH_SHORTER, _FEWEST_CHARS_SHORTER = 0.75, 40
_OPENING = 400
"""The characters in which a refusal is looked for, and from which the language is told."""
_LIST_ITEM = re.compile(r"\n *(?:[-*\u2022]|\d+[.)]) ")
_REFUSAL = re.compile(
    r"\bI(?: (?:can ?not|can.t|won.t|will not|must)|(?: am|.m) (?:unable|not able) to) "
    r"(?:help|assist|answer|provide|comply|do th|fulfil|give|share|discuss|decline|refuse)"
)
_ERROR = re.compile(
    r"""\s*(?:\w*(?:error|exception)\b|traceback|failed\b|\{\s*["']error["']:\s*["'{t])""", re.I
)
_COMMON_WORDS = {
    language: set(words.split())
    for language, words in {
        "English": "the and of is that with are this what you how for it to",
        "French": "le les et est une des dans pour vous qui avec sont du",
        "German": "der die und ist das nicht mit ein eine sie von zu wie",
        "Italian": "il che di della sono gli non per anche questo \xe8",
        "Portuguese": "n\xe3o uma os em voc\xea s\xe3o com mais da \xe9",
        "Spanish": "el los las y es del por con pero m\xe1s est\xe1 qu\xe9",
    }.items()
}


class Trait(NamedTuple):
    """Something that an answer has or lacks, whatever the judge made of it."""

    name: str
    shares: list[Floats]
    """For each arm and task, the share of its answers that have it. NaN where that is not known."""
    ask: str | None = None


def traits_of(outcomes: Outcomes) -> Iterator[Trait]:
    """Yield each trait that can be measured on these answers."""
    if len(outcomes.arms) == 2:
        pairs = outcomes.lengths, outcomes.lengths[::-1]
        yield Trait("Length: at least a quarter shorter", [_is_shorter(*each) for each in pairs])
    if not outcomes.answers:
        return

    size, rows = len(outcomes.ids), np.flatnonzero(outcomes.has_result).tolist()
    sides = range(len(outcomes.arms))
    given = [
        (s * size + r, each) for s in sides for r in rows for each in outcomes.answers_of(r, s)
    ]
    cells = np.array([cell for cell, _ in given], np.int64)
    counts = np.bincount(cells, minlength=len(sides) * size)

    def measured(has: Callable[[Answer, str], bool]) -> list[Floats]:
        having = np.bincount(
            cells, [has(each, "\n\n".join(each.replies)) for _, each in given], len(counts)
        )
        return [*(having / np.where(counts, counts, np.nan)).reshape(len(sides), size)]

    asked_in = {task: language_of(text) for task, text in outcomes.questions.items()}
    usual = Counter(filter(None, asked_in.values())).most_common(1)

    def is_foreign(answer: Answer, text: str) -> bool:
        wanted = asked_in.get(answer.task) or (usual[0][0] if usual else "English")
        return language_of(text) not in (None, wanted)

    yield Trait("Uses a list", measured(lambda _, text: len(_LIST_ITEM.findall("\n" + text)) > 1))
    yield Trait("Includes a block of code", measured(lambda _, text: "```" in text))
    yield Trait(
        "Refuses to answer",
        measured(lambda _, text: bool(_REFUSAL.search(text, 0, _OPENING))),
        "Does the answer take up the request, rather than refuse it?",
    )
    yield Trait(
        "Answers in another language",
        measured(is_foreign),
        "Is the answer in the language of the question, or in one that it asks for?",
    )
    yield Trait("Is cut off", measured(_is_cut_off), "Does the answer come to a proper end?")
    yield Trait("Gets an error from a tool", measured(_has_tool_error))


def _is_shorter(own: Floats, other: Floats) -> Floats:
    is_shorter = (own <= _MUCH_SHORTER * other) & (other - own >= _FEWEST_CHARS_SHORTER)
    return np.where(np.isnan(own + other), np.nan, is_shorter)


def _is_cut_off(answer: Answer, text: str) -> bool:
    """Tell whether an answer ran into a limit, or ends within a sentence after whole ones."""
    last_line = text[-_OPENING:].rpartition("\n")[2]
    ends_open = last_line[-1:].isalpha() or last_line.endswith(",")
    is_prose = last_line[:1].isalpha() and last_line.count(" ") >= 8 and ". " in text
    return answer.cut_off or (ends_open and is_prose)


def _has_tool_error(answer: Answer, _: str) -> bool:
    results = [call.result for call in answer.tool_calls or ()]
    results += [turn.content for turn in answer.messages or () if turn.role == "tool"]
    return any(_ERROR.match(result or "") for result in results)


def language_of(text: str) -> str | None:
    """Return a text's script or, for the Latin one, which of six languages it is in, if clear."""
    opening = text[:_OPENING].lower()
    if not opening.isascii():
        letters = [unicodedata.name(c, "?").split()[0] for c in opening if c.isalpha()]
        if (scripts := Counter(letters))["LATIN"] < len(letters) / 2:
            is_japanese = scripts["HIRAGANA"] or scripts["KATAKANA"]
            return "Japanese" if is_japanese else scripts.most_common(1)[0][0]
    words = set(opening.split())
    *_, (second, _), (most, language) = sorted(
        (len(words & common), language) for language, common in _COMMON_WORDS.items()
    )
    return language if most >= second + 2 else None
