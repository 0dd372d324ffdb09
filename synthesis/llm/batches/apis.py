"""OpenAI's and Anthropic's batch APIs, behind one interface."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import datetime
from io import BytesIO
from typing import Any

from synthesis.core.errors import Halt
from synthesis.core.models import Completion, ModelSpec, PromptMessage
from synthesis.core.secrets import Redactor
from synthesis.llm.anthropic_format import (
    VERSION_HEADER,
    NotPlain,
    anthropic_key,
    messages_url,
    plain_body,
    read_error,
    read_message,
)
from synthesis.llm.call_params import sorted_params, split_params
from synthesis.llm.http import Connection
from synthesis.llm.keys import OPENAI_ADDRESS, own_server
from synthesis.llm.openai_format import read_completion
from synthesis.llm.provider_errors import attempt_error, describe_error, problem_in
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.direct import openai_connection
from synthesis.llm.transports.hosted import import_litellm

_TIMEOUT_S = 600
_CLOCKS_DIFFER_S = 60
_RECENT_BATCHES = 100
_CHAT_PATH = "/v1/chat/completions"
_BETAS = "anthropic-beta"
_TAG = "blind_judge"

Results = dict[str, Completion | AttemptError]


class BatchApi(ABC):
    """One provider's batch API. Each call that reaches the provider raises Halt if it fails."""

    def __init__(self, model: ModelSpec, base: str) -> None:
        self._model, self._base = model, base
        self._provider, _, self._name = model.name.partition("/")

    @abstractmethod
    def body(self, messages: list[PromptMessage], settings: dict[str, Any]) -> dict[str, Any]:
        """Return one request in the provider's format."""

    @abstractmethod
    async def submit(self, bodies: Mapping[str, dict[str, Any]], tag: str) -> str:
        """Submit requests, given by their ids, as one batch, and return the batch's id."""

    @abstractmethod
    async def find(self, tag: str, size: int, sent_at: float) -> list[str]:
        """Return the ids of recent batches that could be one whose submission got no reply."""

    @abstractmethod
    async def results(self, batch: str) -> Results | None:
        """Return a batch's results by request id, or None if it has not ended.

        A request that never ran has no result. The id "" holds a refusal of the whole batch.
        """

    def _translated(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return the settings as litellm would send them to this model in a live call."""
        translate = import_litellm().utils.get_optional_params
        return dict(
            translate(model=self._name, custom_llm_provider=self._provider, **deepcopy(settings))
        )

    @abstractmethod
    def _connection(self) -> Connection:
        """Return a new connection that sends the provider's key and headers."""

    @abstractmethod
    def _read(self, line: dict[str, Any]) -> Completion:
        """Return the reply in one line of a batch's results, or raise its AttemptError."""

    async def _results_at(self, path: str) -> Results:
        """Fetch a file of results, which has a line of JSON for each request."""
        results: Results = {}
        content = await self._request("GET", path)
        for line in (json.loads(each) for each in content.splitlines() if each.strip()):
            try:
                results[line["custom_id"]] = self._read(line)
            except AttemptError as error:
                results[line["custom_id"]] = error
        return results

    async def _request(self, method: str, path: str, **parts: Any) -> bytes:
        """Make one request, with no retry: a submission that got no reply may still be paid for."""
        async with self._connection() as connection:
            reply = await connection.request(method, self._base + path, _TIMEOUT_S, **parts)
        if reply.status >= 300:
            raise ValueError(f"{reply.status} {problem_in(reply.content)}")
        return reply.content

    async def _json(self, method: str, path: str, **parts: Any) -> Any:
        return json.loads(await self._request(method, path, **parts))

    @contextmanager
    def _halting(self) -> Iterator[None]:
        """Turn a failed request, or a reply in an unexpected form, into a Halt."""
        malformed = (AttributeError, KeyError, RecursionError, TypeError, ValueError)
        try:
            yield
        except (AttemptError, *malformed) as error:
            problem = Redactor(self._model.secret_variables).error(str(error)).rstrip(".")
            cause = f"The batch API of {self._model.name} failed: {problem}."
            raise Halt(cause, "Run the same command again to resume.") from None


class _OpenAI(BatchApi):
    def __init__(self, model: ModelSpec) -> None:
        super().__init__(model, (own_server(model) or OPENAI_ADDRESS).rstrip("/"))

    def body(self, messages: list[PromptMessage], settings: dict[str, Any]) -> dict[str, Any]:
        settings, params = split_params(settings)
        body = {"model": self._name, "messages": messages, **self._translated(settings)}
        body = {name: value for name, value in body.items() if name not in ("stream", "extra_body")}
        return body | params.fields | params.extra_body

    async def submit(self, bodies: Mapping[str, dict[str, Any]], tag: str) -> str:
        from aiohttp import FormData

        lines = (
            {"custom_id": key, "method": "POST", "url": _CHAT_PATH, "body": body}
            for key, body in bodies.items()
        )
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        form = FormData({"purpose": "batch"})
        form.add_field("file", BytesIO(content), filename="requests.jsonl")
        order = {"endpoint": _CHAT_PATH, "completion_window": "24h", "metadata": {_TAG: tag}}
        with self._halting():
            order["input_file_id"] = (await self._json("POST", "/files", data=form))["id"]
            if not (batch := (await self._json("POST", "/batches", json=order)).get("id")):
                raise ValueError("its reply names no batch")
            return str(batch)

    async def find(self, tag: str, size: int, sent_at: float) -> list[str]:
        with self._halting():
            recent = await self._json("GET", f"/batches?limit={_RECENT_BATCHES}")
            return [each["id"] for each in recent["data"] if each.get("metadata") == {_TAG: tag}]

    async def results(self, batch: str) -> Results | None:
        with self._halting():
            state = await self._json("GET", f"/batches/{batch}")
            if state["status"] == "failed":  # the file as a whole, before any request ran
                errors = (state.get("errors") or {}).get("data") or [None]
                return {"": AttemptError("rejected", describe_error(errors[0]))}
            if state["status"] not in ("completed", "expired", "cancelled"):
                return None
            results: Results = {}
            for file in filter(None, (state.get("output_file_id"), state.get("error_file_id"))):
                results |= await self._results_at(f"/files/{file}/content")
            return results

    def _connection(self) -> Connection:
        return openai_connection(self._model, self._base)

    async def _request(self, method: str, path: str, **parts: Any) -> bytes:
        own = sorted_params(self._model.params)
        return await super()._request(method, path, headers=own.headers, params=own.query, **parts)

    def _read(self, line: dict[str, Any]) -> Completion:
        if not (reply := line.get("response")):  # it expired, or was cancelled
            raise AttemptError("server", describe_error(line.get("error")))
        if reply["status_code"] != 200:
            raise attempt_error(reply["status_code"], describe_error(reply.get("body")), {})
        return read_completion(reply["body"], self._model)


class _Anthropic(BatchApi):
    def __init__(self, model: ModelSpec) -> None:
        super().__init__(model, f"{messages_url(model)}/batches")
        self._headers = dict(VERSION_HEADER)

    def body(self, messages: list[PromptMessage], settings: dict[str, Any]) -> dict[str, Any]:
        with suppress(NotPlain):
            return plain_body(self._model, messages, settings)
        settings, params = split_params(settings)
        copies, config = [dict(each) for each in messages], import_litellm().AnthropicConfig()
        # This also adds to the headers any beta feature that the request uses.
        body = config.transform_request(
            self._name, copies, self._translated(settings | params.fields), {}, self._headers
        )
        body.pop("json_mode", None)
        return dict(body) | params.extra_body

    async def submit(self, bodies: Mapping[str, dict[str, Any]], tag: str) -> str:
        requests = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        with self._halting():
            return str((await self._json("POST", "", json={"requests": requests}))["id"])

    async def find(self, tag: str, size: int, sent_at: float) -> list[str]:
        """Match batches by their size and time, since Anthropic's take no tag.

        A wrong match holds none of our request ids, so it costs only a wait and one submission.
        """
        earliest, latest = sent_at - _CLOCKS_DIFFER_S, sent_at + _TIMEOUT_S
        with self._halting():
            recent = await self._json("GET", f"?limit={_RECENT_BATCHES}")
            return [
                each["id"]
                for each in recent["data"]
                if sum(each["request_counts"].values()) == size
                and earliest <= datetime.fromisoformat(each["created_at"]).timestamp() <= latest
            ]

    async def results(self, batch: str) -> Results | None:
        with self._halting():
            if (await self._json("GET", f"/{batch}"))["processing_status"] != "ended":
                return None
            return await self._results_at(f"/{batch}/results")

    def _connection(self) -> Connection:
        own = {name.lower(): v for name, v in sorted_params(self._model.params).headers.items()}
        if betas := [each[_BETAS] for each in (self._headers, own) if _BETAS in each]:
            own[_BETAS] = ",".join(betas)
        return Connection(
            self._base, self._headers | {"x-api-key": anthropic_key(self._model)} | own
        )

    def _read(self, line: dict[str, Any]) -> Completion:
        result = line["result"]
        if result["type"] == "errored":
            raise read_error(result["error"])
        if result["type"] != "succeeded":
            raise AttemptError("server", f"the request's batch {result['type']}")
        return read_message(result["message"], self._model)


_BY_PROVIDER: dict[str, Callable[[ModelSpec], BatchApi]] = {
    "openai": _OpenAI,
    "anthropic": _Anthropic,
}


def has_batch_api(model: ModelSpec) -> bool:
    """Say whether a model's provider has a batch API that is supported."""
    return model.name.partition("/")[0] in _BY_PROVIDER


def batch_api(model: ModelSpec) -> BatchApi:
    """Return the batch API of a model that has one."""
    return _BY_PROVIDER[model.name.partition("/")[0]](model)
