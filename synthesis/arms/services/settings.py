"""The validated settings that describe a service: its address, request and reply."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from pydantic import AfterValidator, BeforeValidator, model_validator

from synthesis.core.attachments import with_files
from synthesis.core.json_settings import ADVICE, JsonSettings, refuse_secrets, texts_in
from synthesis.core.nesting import map_texts
from synthesis.core.prompts import (
    PLAIN_PROMPT,
    Question,
    answer_prompt,
    column_name,
    fill,
    variables,
)
from synthesis.core.settings import Settings, split_address

_SECRET_IN_A_QUERY = re.compile(
    r"(key|token|secret|passw(or)?d|pwd|auth|authorization|credentials?|signature|^sig|^code)$",
    re.IGNORECASE,
)
_KNOWN_KEY = re.compile(r"[/=](sk-|hf_|gsk_|xai-|AIza|eyJ)[\w.-]{20}")
_ONE_VARIABLE = re.compile(r"\{\{-?\s*(\w+)\s*-?\}\}")
URL_HOLDS_A_KEY = f"is stored with the run, so it may hold no key: {ADVICE}"


def _checked_url(url: str) -> str:
    parts = split_address(url)
    if "{{" in url:
        raise ValueError("is no template. Send values in the body, and secrets in a header")
    names = (name for name, _ in parse_qsl(parts.query))
    if "@" in parts.netloc or any(map(_SECRET_IN_A_QUERY.search, names)) or _KNOWN_KEY.search(url):
        raise ValueError(URL_HOLDS_A_KEY)
    try:
        parts.port  # noqa: B018 (reading it checks it)
    except ValueError:
        raise ValueError("has a port that is no number up to 65535") from None
    return url


def _checked_body(body: dict[str, Any]) -> dict[str, Any]:
    refuse_secrets(body)
    for name, template in texts_in(body):
        try:
            variables(template)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return body


def _checked_path(path: str) -> str:
    try:
        nodes = [jmespath.compile(path).parsed]
    except (JMESPathError, RecursionError):
        example = "data.text or choices[0].message.content"
        raise ValueError(f"is no JMESPath expression, such as {example}") from None
    while nodes:  # the library would report an unknown function only on the first reply
        node = nodes.pop()
        if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
            raise ValueError(f"JMESPath has no function {node['value']}()")
        nodes += [child for child in node["children"] if isinstance(child, dict)]
    return path


def _upper(method: Any) -> Any:
    return method.upper() if isinstance(method, str) else method


ServiceUrl = Annotated[str, AfterValidator(_checked_url)]
Method = Annotated[Literal["POST", "PUT", "PATCH", "GET"], BeforeValidator(_upper)]
Body = Annotated[JsonSettings, AfterValidator(_checked_body)]
"""A JSON object whose strings are templates. With GET, its fields are sent as the query."""
_Path = Annotated[str, AfterValidator(_checked_path)]


class ReplyPaths(Settings):
    """Where a service's reply holds each part, in JMESPath. A bare string is the answer's path."""

    answer: _Path | None = None
    """The final text."""
    context: _Path | None = None
    """The retrieved passages."""
    tool_calls: _Path | None = None
    """The tool calls."""
    messages: _Path | None = None
    """The whole transcript."""
    files: _Path | None = None
    """The pictures and PDFs that it made, each in base64 or as a `data:` address."""
    cost_usd: _Path | None = None
    """What the answer cost."""
    latency_s: _Path | None = None
    """The seconds that the answer took. Unset: the measured time of the successful attempt."""
    tokens: _Path | None = None
    """The tokens that the answer used."""
    session: _Path | None = None
    """With a simulated `user`, the service's own name for the conversation. It is sent back as
    `{{ session }}`, which is null in the first turn."""
    done: _Path | None = None
    """An expression that is true only in a stream's last event. A stream that ends without such an
    event has broken off."""
    cumulative: bool | None = None
    """Whether each event of a stream repeats the text so far. Unset: the events show it."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"answer": text}

    @model_validator(mode="after")
    def _leads_to_an_answer(self) -> Self:
        if not (self.answer or self.tool_calls or self.messages or self.files):
            raise ValueError("needs the path of 'answer', 'tool_calls' or 'messages'")
        return self


def body_for(body: dict[str, Any] | None, question: Question) -> dict[str, Any]:
    """Return the JSON to send for a question. Raises ValueError if a template does not fit.

    The default body has `question`, and also `messages` where there are earlier turns, and `files`
    where there are any. Those are `data:` addresses. In `messages` they are parts in OpenAI's form.
    """
    asked: dict[str, Any] = {"question": question.text, "messages": question.messages}
    if question.files:
        asked["messages"] = with_files(answer_prompt(question, PLAIN_PROMPT, None), blinded=False)
        asked["files"] = [file.data_url() for file in question.files]
    if body is None:
        return {k: v for k, v in asked.items() if k != "messages" or len(question.messages) > 1}
    known = {**question.columns, "id": question.id, **asked}
    known |= {"session": question.session.id} if question.session else {}

    def filled(template: str) -> Any:
        """Fill a template. One that is a single variable keeps that variable's type."""
        if (alone := _ONE_VARIABLE.fullmatch(template.strip())) and column_name(alone[1]) in known:
            return known[column_name(alone[1])]
        return fill(template, known) if "{" in template else template

    return dict(map_texts(body, filled))
