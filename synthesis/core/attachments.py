"""Puts a prompt's pictures and PDFs in the place of their marks, and estimates their tokens."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

from synthesis.core.content import MARK, STORE, Content, file_of, files_in, has_file_marks
from synthesis.core.file_formats import PDF
from synthesis.core.models import PromptMessage

Part = dict[str, Any]

# Providers count a picture in squares of about this many pixels, after they have shrunk it to fit.
_PATCH = 28
_FEWEST_TOKENS, _MOST_TOKENS, _MOST_TOKENS_FOR_CLAUDE = 258, 2500, 4784
_TOKENS_FOR_A_PAGE = 3000  # its text, and a picture of it
_GPT_4O_MINI_FACTOR = 25  # it charges for a picture what the large model does, at its own low rate


def files_of(messages: Sequence[PromptMessage]) -> list[Content]:
    """Return the file at each mark of a prompt, in order."""
    return files_in(*(each["content"] for each in messages if isinstance(each["content"], str)))


def check_at_hand(messages: Sequence[PromptMessage]) -> None:
    """Raise ValueError if a prompt holds the mark of a file whose bytes cannot be found."""
    for text in filter(has_file_marks, (each["content"] for each in messages)):
        if lost := next((found[0] for found in MARK.finditer(text) if not file_of(found[1])), None):
            raise ValueError(f"the file {lost} is missing from the folder {STORE}")


def file_tokens(files: Sequence[Content], model: str = "") -> int:
    """Estimate the input tokens that these files take at the model of this name."""
    most = _MOST_TOKENS_FOR_CLAUDE if "claude" in model else _MOST_TOKENS

    def tokens(file: Content) -> int:
        if file.pages:
            return file.pages * _TOKENS_FOR_A_PAGE
        patches = ceil((file.width or 0) / _PATCH) * ceil((file.height or 0) / _PATCH)
        factor = _GPT_4O_MINI_FACTOR if "gpt-4o-mini" in model else 1
        return factor * max(_FEWEST_TOKENS, min(patches, most))

    return sum(map(tokens, files))


def with_files(messages: list[PromptMessage], blinded: bool) -> list[PromptMessage]:
    """Return the messages with each file as a part in OpenAI's form, which litellm also takes.

    With `blinded`, the files lose their metadata. Providers take files only from the user, so those
    of any other message open the user's next one.
    """
    if not files_of(messages):
        return messages
    sent: list[Any] = []
    waiting: list[Part] = []
    moved = 0
    for message in messages:
        if not files_of([message]) and not (waiting and message["role"] == "user"):
            sent.append(message)
        elif message["role"] == "user":
            sent.append({**message, "content": [*waiting, *_parts(message["content"], blinded)]})
            waiting = []
        else:
            text = message["content"]
            for file in files_in(text):
                moved += 1
                text = text.replace(file.mark, f"[attachment {moved}]", 1)
                waiting += _parts(f"[attachment {moved}]:{file.mark}", blinded)
            sent.append({**message, "content": text})
    return sent


def _parts(text: str, blinded: bool) -> Iterator[Part]:
    for place, piece in enumerate(MARK.split(text)):
        if place % 2 and (file := file_of(piece)):
            url = (file.blinded() if blinded else file).data_url()
            if file.media_type == PDF:  # OpenAI wants a name, and every PDF gets the same one
                yield {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}
            else:
                yield {"type": "image_url", "image_url": {"url": url}}
        elif piece.strip():  # Anthropic refuses a blank text
            yield {"type": "text", "text": piece}


def url_in(part: Part) -> str | None:
    """Return the `data:` address in one of those parts, or None if the part is text."""
    url: str | None = part.get("image_url", {}).get("url") or part.get("file", {}).get("file_data")
    return url


def urls_in(messages: Sequence[Any]) -> list[str]:
    """Return the `data:` address of each file in messages that `with_files` made."""
    listed = (each["content"] for each in messages if isinstance(each["content"], list))
    return [url for parts in listed for url in map(url_in, parts) if url]


def pictures_first(messages: Sequence[Any]) -> Iterator[tuple[str, list[str], str]]:
    """Yield each message's role, the `data:` addresses of its pictures, and its text.

    It is for engines that put a message's pictures before its text. A number then holds each one's
    place, or a judge could not tell which answer it belongs to.
    """
    count, is_alone = 0, len(urls_in(messages)) == 1
    for message in messages:
        content, pieces = message["content"], []
        for place, part in enumerate(content if isinstance(content, list) else ()):
            count += (is_a_picture := bool(url_in(part)))
            label = "" if is_alone and not place else f"[picture {count}]"
            pieces.append(label if is_a_picture else part["text"])
        yield message["role"], urls_in([message]), "".join(pieces).strip() if pieces else content
