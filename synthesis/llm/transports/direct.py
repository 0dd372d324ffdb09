"""Posts to an OpenAI-compatible server directly.

litellm and the OpenAI SDK each take more time for a call, and to import, than all the rest.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import split_params
from synthesis.llm.http import Connection
from synthesis.llm.keys import OPENAI_ADDRESS, openai_key, own_server
from synthesis.llm.openai_format import MaxTokensName, read_completion
from synthesis.llm.prices import listing
from synthesis.llm.provider_errors import attempt_error, problem_in
from synthesis.llm.transport import AttemptError, Transport


class DirectTransport(Transport):
    """Makes attempts at an `openai/` model through the Chat Completions API."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._listed = spec, listing(spec)
        address = own_server(spec) or OPENAI_ADDRESS
        self.url = f"{address.strip().rstrip('/')}/chat/completions"
        self._connection: Connection | None = None
        self._max_tokens_name = MaxTokensName()

    async def prepare(self) -> None:
        self._connected()

    def _connected(self) -> Connection:
        self._connection = self._connection or openai_connection(self._spec, self.url)
        return self._connection

    def capacity(self) -> Capacity:
        return Capacity(self._listed.get("max_input_tokens"), self._listed.get("max_output_tokens"))

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        body = {"model": self._spec.name.removeprefix("openai/"), "messages": messages}
        settings, params = split_params(settings)
        body |= self._max_tokens_name.applied(settings) | params.fields | params.extra_body
        reply = await self._connected().request(
            "POST", self.url, timeout_s, json=body, headers=params.headers, params=params.query
        )
        if reply.status >= 300:
            problem = problem_in(reply.content)
            self._max_tokens_name.learn(problem, body)
            raise attempt_error(reply.status, problem, reply.headers)
        try:
            return self._read(json.loads(reply.content), reply.headers)
        except (ValueError, RecursionError):
            raise AttemptError("server", "the reply was not JSON") from None

    def _read(self, reply: Any, headers: Mapping[str, str]) -> Completion:
        return read_completion(reply, self._spec)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


def openai_connection(spec: ModelSpec, url: str) -> Connection:
    """Return a connection that sends the key, and the headers that OpenAI's variables ask for."""
    variable = os.environ.get
    # OPENAI_ORGANIZATION is litellm's own name, which does not apply to an `api_base`.
    organization = None if spec.api_base else variable("OPENAI_ORGANIZATION")
    custom = (line.partition(":") for line in variable("OPENAI_CUSTOM_HEADERS", "").splitlines())
    given = [
        ("Accept", "application/json"),
        ("Authorization", f"Bearer {openai_key(spec)}"),
        ("OpenAI-Organization", organization or variable("OPENAI_ORG_ID")),
        ("OpenAI-Project", variable("OPENAI_PROJECT_ID")),
        *((name, value) for name, _, value in custom),
    ]
    headers = {name.strip(): value.strip() for name, value in given if value}
    return Connection(url, headers, follows_elsewhere=True)
