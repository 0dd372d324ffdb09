"""Separates a reasoning model's private thinking from the answer that follows it."""

import re

_OPENING = re.compile(r"\s*<(think|thinking)>", re.IGNORECASE)
_ANY_TAG = re.compile(r"<(/?)(think|thinking)>", re.IGNORECASE)
# A tag that is quoted, or that stands as a word in a sentence, is being talked about.
_LEADS_INTO_A_MENTION = re.compile(r"""(?:[`'"(\u2018\u201c]|[^\W\d][:,]? )\Z""")
_GOES_ON_AFTER_A_MENTION = re.compile(r"""[`'")\u2019\u201d,;]|\.(?:\s|\Z)| [a-z]""")
_SENTENCE_ABOUT_A_TAG = re.compile(
    r" (?:is|and|or|tags?|blocks?|tokens?|marks|opens|starts|begins|wraps|means)\b|[,;]"
)


def split_thinking(text: str) -> tuple[str | None, str]:
    """Return the thinking at the start of a text, or None if it has none, and the answer.

    Some chat templates write the opening tag themselves, so a closing tag alone ends thinking too.
    Thinking that never ends leaves no answer. A text that only talks about the tags stays whole.
    """
    start = 0
    while (end := _end_of_thinking(text, start)) is not None:
        start = end
    return (text[:start].strip(), text[start:].strip()) if start else (None, text)


def _end_of_thinking(text: str, start: int) -> int | None:
    opening = _OPENING.match(text, start)
    if opening is None:
        return None if start else _end_at_a_lone_closing_tag(text)
    if _SENTENCE_ABOUT_A_TAG.match(text, opening.end()):
        return None
    closings = [tag for tag in _ANY_TAG.finditer(text, opening.end()) if tag[1]]
    if not closings:
        return len(text)
    unquoted = (tag for tag in closings if not _is_inside_a_sentence(text, tag))
    return next(unquoted, closings[0]).end()


def _end_at_a_lone_closing_tag(text: str) -> int | None:
    tag = _ANY_TAG.search(text)
    if tag is None or not tag[1] or not text[tag.end() :].strip():
        return None
    is_in_code = text.count("```", 0, tag.start()) % 2 == 1
    is_mention = _follows_words(text, tag) or _GOES_ON_AFTER_A_MENTION.match(text, tag.end())
    return None if is_in_code or is_mention else tag.end()


def _follows_words(text: str, tag: re.Match[str]) -> bool:
    return bool(_LEADS_INTO_A_MENTION.search(text[max(0, tag.start() - 3) : tag.start()]))


def _is_inside_a_sentence(text: str, tag: re.Match[str]) -> bool:
    return _follows_words(text, tag) and bool(_GOES_ON_AFTER_A_MENTION.match(text, tag.end()))
