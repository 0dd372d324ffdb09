"""Tells from a reply's token count whether the server dropped a part of the prompt."""

import re
import string

# Tokenizers split text at spaces and ASCII punctuation, so a word takes a token or more.
_WORD = re.compile(r"[^\s!-&(-/:-@\[-`{-~]+")
_PUNCTUATION = re.compile(r"(?<!\s)[!-&(-/:-@\[-`{-~]+(?=\s)")
_CHINESE_OR_JAPANESE = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")
# Indentation, rules and the like, of which one token may hold a hundred characters.
_REPETITION = re.compile(r"(.{1,4}?)\1{3,}+", re.DOTALL)
_LETTERS_AND_DIGITS = (string.ascii_letters + string.digits).encode()

_LONGEST_TOKEN_CHARS = 12
_LONGEST_CHINESE_TOKEN_CHARS = 3
_MOST_CHARS_PER_TOKEN_IN_PROSE = 5.2
_FAR_BELOW = 0.7
_FEWEST_MISSING_TOKENS = 500  # below this, a gateway's rough count is the likelier cause
_SMALLEST_WINDOW = 512
_KEPT_FREE_IN_A_WINDOW = 4


def input_was_dropped(prompt: str, input_tokens: int | None, attempts: int = 1) -> bool:
    """Return whether a server that reported `input_tokens` cannot have read all of `prompt`.

    That is so if the count is far below the fewest tokens that the text could take. It is also so
    if the count is just the size of a context window, and the text very likely takes more.
    `input_tokens` must include cached tokens. A server that reported none is not accused. Where
    the count is a sum over several attempts, `attempts` says how many there were.
    """
    if not input_tokens:
        return False
    counts = (input_tokens // n for n in range(1, attempts + 1) if input_tokens % n == 0)
    window = min(filter(_fills_a_window, counts), default=None)
    if window is None and not _is_far_below(input_tokens, _bound_on_fewest_tokens(prompt)):
        return False  # the usual case, which is spared the slower count
    text = _REPETITION.sub(r"\1", prompt)
    fewest = _fewest_tokens(text)
    if _is_far_below(input_tokens, fewest):
        return True
    return window is not None and _likely_tokens(text, fewest) > window


def _is_far_below(reported: int, fewest: int) -> bool:
    return reported < min(_FAR_BELOW * fewest, fewest - _FEWEST_MISSING_TOKENS)


def _bound_on_fewest_tokens(text: str) -> int:
    """Return a number that `_fewest_tokens` cannot exceed, however the text is split."""
    other_bytes = text.encode(errors="replace").translate(None, _LETTERS_AND_DIGITS)
    return len(other_bytes) + 1 + len(text) // _LONGEST_TOKEN_CHARS


def _fills_a_window(tokens: int) -> bool:
    """Return whether a count is a power of two, or short of one by the room kept for a reply."""
    window = 1 << (tokens - 1).bit_length()
    return window >= _SMALLEST_WINDOW and window - tokens <= _KEPT_FREE_IN_A_WINDOW


def _fewest_tokens(text: str) -> int:
    rest, unspaced = _CHINESE_OR_JAPANESE.subn("", text)
    words = sum(len(word) // _LONGEST_TOKEN_CHARS or 1 for word in _WORD.findall(rest))
    return words + unspaced // _LONGEST_CHINESE_TOKEN_CHARS


def _likely_tokens(text: str, fewest: int) -> float:
    """Estimate the count from below, but more closely than `_fewest_tokens` does."""
    unspaced = len(_CHINESE_OR_JAPANESE.findall(text))
    by_length = (len(text) - unspaced) / _MOST_CHARS_PER_TOKEN_IN_PROSE + unspaced / 2
    return max(fewest + len(_PUNCTUATION.findall(text)), by_length)
