"""Finds which of a question's lettered choices an answer has chosen.

Looking for the right choice's words would not do: `ANSWER: B` has none of them, and a wrong answer
may quote them.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

_CHOICE = re.compile(r"^([A-Z]|\d+)\) (.*)", re.M)
_MARKUP = re.compile(r'[*_$`{}"“”]|\\(?:boxed|textbf|text)|</?answer>|\[(?=[A-Z]\])|(?<=\[[A-Z])\]')
# The surest first: the form that Inspect asks for, and then the one that lm-eval's tasks ask for.
_MARKERS = [
    re.compile(rf"\b{marker}\s*(?:(?:option|choice) )?(?=(.{{0,500}}))", re.I)
    for marker in (
        "answers? ?:",
        r"(?:answers?|(?:correct|right) (?:option|choice)s?) (?:is|are)\b:?",
    )
]
# In "A town" and "I think", the capital is a word and no letter.
_LETTER = r"(?![AI] (?!(?:and|or|is|as|because|since)\b)[a-z])\(?(?:[A-Z]+|\d+)\b(?!')\)?"
_LETTERS = re.compile(rf"{_LETTER}(?:(?:[ ,/&]|\b(?:and|or|AND|OR)\b)*+{_LETTER})*+")
_LABEL = re.compile(r"(?<![\w'])([A-Z])\)|^([A-Z])[.:] ", re.M)
_DENIED_LABEL = re.compile(r"(?i:\bnot|n['\u2019]t)(?: be)?(?i: option| choice)? \(?[A-Z]\)")


class MultipleChoice(NamedTuple):
    """A question's choices, and those that a right answer chooses."""

    texts: Mapping[str, str]
    """The text of each choice, by its letter."""
    right: frozenset[str]

    def fault(self, answer: str) -> str | None:
        """Return why the answer does not choose exactly the right letters, or None if it does."""
        if (chosen := self._chosen(_MARKUP.sub("", answer))) == self.right:
            return None
        given, wanted = (", ".join(sorted(each)) for each in (chosen, self.right))
        return f"It chooses {given or 'no letter'}, and {wanted} was expected."

    def _chosen(self, answer: str) -> set[str]:
        for letter, text in self.texts.items():  # the 42 of `B) 42` is no second choice
            answer = re.sub(rf"\b{letter}[).:] ?{re.escape(text)}(?!\w)", f"{letter})", answer)
        for marker in _MARKERS:
            for found in reversed(list(marker.finditer(answer))):
                if stated := self._alone(found[1]) or self._leading(found[1]):
                    return stated
        if alone := set[str]().union(*map(self._alone, answer.splitlines())):
            return alone
        # In prose, an answer must label its choice, and may name no other.
        answer = _DENIED_LABEL.sub("", answer)
        labels = {one or other for one, other in _LABEL.findall(answer)} & self.texts.keys()
        words = f" {_words(answer)} "
        return labels and labels | {k for k, t in self.texts.items() if f" {_words(t)} " in words}

    def _alone(self, line: str) -> set[str]:
        """Return the choices of a line that holds only their letters, or one choice's text."""
        bare = line.strip().rstrip(".")
        named = {key for key, text in self.texts.items() if bare.lower() == text.lower() != ""}
        if named and not (bare.isalpha() and bare in self.texts):
            return named
        bare = re.sub(r"(?i)^(?:option|choice) (?=\(?\w\)?$)", "", bare)
        is_list = _LETTERS.fullmatch(bare) or re.fullmatch(r"\(?[a-z]\)?(?:, ?[a-z])*", bare)
        return self._leading(bare.upper()) if is_list else set()

    def _leading(self, line: str) -> set[str]:
        """Return the letters with which a line begins, as in `AC` or `A and C, because`."""
        if not (found := _LETTERS.match(line)):
            return set()
        letters = set(re.findall(r"\d+|[A-Z]", re.sub(r"(?i)\b(?:and|or)\b", " ", found[0])))
        return letters if letters <= self.texts.keys() else set()


def multiple_choice(question: str, reference: str) -> MultipleChoice | None:
    """Return the question's choices if the reference is one or more of them, as in `B) Oslo`."""
    if not _CHOICE.match(reference):
        return None
    texts = {letter: text.strip() for letter, text in _CHOICE.findall(question)}
    right = {letter: text.strip() for letter, text in _CHOICE.findall(reference)}
    if texts.keys() >= {"A", "B"} and right.items() <= texts.items():
        plain = {letter: _MARKUP.sub("", text).rstrip(".") for letter, text in texts.items()}
        return MultipleChoice(plain, frozenset(right))
    return None


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
