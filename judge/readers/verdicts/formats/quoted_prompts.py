"""Reads the question and answers out of a judge's prompt, as MT-Bench and Arena-Hard store it."""

import re
from typing import Any

from judge.readers.tables import cells
from judge.records.verdicts import PairTexts

_ANSWER = re.compile(r"The Start of Assistant([^\n]*)\n(.*?)\n[\[<|]+The End of", re.S)
_REFERENCE = re.compile(r"The Start of Reference[^\n]*\n(.*?)\n[\[<|]+The End of", re.S)
_QUESTION = re.compile(
    r"(?:\[User Question\]|\[Question\]|<\|User Prompt\|>)\n(.*?)\n[\[<|]+The Start of", re.S
)
_USER_TURN = re.compile(r"^### User:\n(.*?)\n### Assistant [AB]:$", re.S | re.M)


def quoted_pair(prompt: Any) -> dict[str, Any]:
    """Return a call's `texts` and answer lengths, if its prompt quotes both answers."""
    if not isinstance(prompt, str):
        return {}
    shown = {title[:4]: text.strip() for title, text in _ANSWER.findall(prompt)}
    first, second = shown.get(" A's"), shown.get(" B's")
    if first is None or second is None:
        return {}
    texts = _with_question(prompt, first)._replace(second=_without_letters(second))
    return {"chars_first": len(first), "chars_second": len(second), "texts": texts}


def quoted_answer(prompt: Any) -> PairTexts:
    """Return the question and, as `first`, the answer that a prompt about one answer quotes."""
    found = _ANSWER.search(prompt) if isinstance(prompt, str) else None
    return _with_question(prompt, found[2]) if found else PairTexts()


def _with_question(prompt: str, answer: str) -> PairTexts:
    question, reference = _QUESTION.search(prompt), _REFERENCE.search(prompt)
    # A prompt of several turns has the questions only inside each arm's conversation.
    turns = [question[1]] if question else _USER_TURN.findall(answer)
    return PairTexts(
        question="\n\n".join(map(cells.text, turns)) or None,
        first=_without_letters(answer),
        reference=cells.text(reference[1]) if reference else None,
    )


def _without_letters(answer: str) -> str:
    """Return a conversation without the letter of its slot, so that both orders give one text."""
    return cells.text(re.sub(r"^### Assistant [AB]:$", "### Assistant:", answer, flags=re.M))
