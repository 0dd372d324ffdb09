"""Keeps other people's text from being read as a part of our prompts."""

import re

_OUR_TAGS = "answer_a|answer_b|question|reference|key_facts|material|evidence|context"
# Our own tags, and the control tokens of chat templates (<|im_end|>, <start_of_turn>), which
# self-hosted servers obey even inside a message.
_OPENS_MARKUP = re.compile(
    rf"<(?=[|\uff5c]|\s*(?:/\s*)?(?:{_OUR_TAGS}|start_of_turn|end_of_turn)\b)", re.IGNORECASE
)


def enclose(tag: str, text: str) -> str:
    """Wrap text in a tag that nothing inside it can close or imitate."""
    return f"<{tag}>\n{_OPENS_MARKUP.sub('&lt;', text)}\n</{tag}>"


def storable(text: str) -> str:
    """Replace half surrogate pairs, which JSON can carry and UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()
