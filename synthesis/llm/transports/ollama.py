"""Reaches `ollama/` and `ollama_chat/` models through Ollama's own chat API.

By default Ollama drops the start of a prompt that exceeds its window, and still answers. litellm
cannot turn that off, so these calls do not go through it.
"""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from synthesis.core.attachments import pictures_first, urls_in
from synthesis.core.logprobs import first_token_logprobs
from synthesis.core.models import Completion, ModelSpec, PromptMessage
from synthesis.llm.call_params import CallParams, sorted_params, split_params
from synthesis.llm.http import Connection
from synthesis.llm.keys import named_key, own_server
from synthesis.llm.provider_errors import attempt_error, problem_in
from synthesis.llm.transport import AttemptError, Transport, read_tool_calls

OLLAMA_PREFIXES = ("ollama/", "ollama_chat/")
_USUAL_ADDRESS = "http://localhost:11434"
_SMALLEST_WINDOW = 4096
_FIRST_ROOM_FOR_A_REPLY = 2048
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 3
_SHOW_TIMEOUT_S = 30
_ROOM_FOR_A_PICTURE = 4096
_PLACE_OF_A_PICTURE = re.compile(r"\[(?=img(-\d+)?\])")  # Ollama would move a picture to it
# Ollama ignores a setting that it does not know, so any other param is refused here.
_OPTIONS = frozenset(
    {"seed", "top_k", "top_p", "min_p", "typical_p", "stop", "num_keep", "repeat_last_n"}
    | {"repeat_penalty", "presence_penalty", "frequency_penalty", "num_ctx", "num_batch"}
    | {"num_gpu", "main_gpu", "use_mmap", "num_thread"}
)
_BESIDE_THE_OPTIONS = frozenset({"think", "keep_alive", "format", "options"})


class OllamaTransport(Transport):
    """Asks with a window that fits the call.

    A window costs memory, and each change of it reloads the model. So it starts small, doubles
    when a prompt or a reply needs more, and never shrinks. The capacity stays unknown, since the
    server says of each prompt whether it fits.
    """

    def __init__(self, spec: ModelSpec) -> None:
        self._spec, self._name = spec, spec.name.partition("/")[2]
        address = own_server(spec) or _USUAL_ADDRESS
        self._address = address.rstrip("/").removesuffix("/api/chat").removesuffix("/api/generate")
        self._http: Connection | None = None
        self._shown: dict[str, Any] | None = None
        self._window = _SMALLEST_WINDOW

    async def prepare(self) -> None:
        key = named_key(self._spec) or os.environ.get("OLLAMA_API_KEY", "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = self._http or Connection(self._address, headers)

    async def close(self) -> None:
        if self._http:
            await self._http.close()

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        settings, params = split_params(settings)
        extra = _translated_params(params)
        if pictures := len(urls_in(messages)):
            messages = [_with_images(*each) for each in pictures_first(messages)]
        texts = [*(each["content"] for each in messages), *map(str, settings.get("tools", ()))]
        size = sum(len(text.encode(errors="replace")) for text in texts)
        size += pictures * _ROOM_FOR_A_PICTURE
        budget = settings.get("max_tokens", _FIRST_ROOM_FOR_A_REPLY)
        likely = size // _BYTES_PER_TOKEN + min(budget, _FIRST_ROOM_FOR_A_REPLY)
        # No token is shorter than a byte, so a larger window than this could not help.
        length = await self._length_of_model(params.headers)
        largest = length or max(self._window, _step(size + budget))
        window = min(max(self._window, _step(likely)), largest)
        if "num_ctx" in extra["options"]:
            window = largest = extra["options"]["num_ctx"]
        body = {"model": self._name, "messages": messages, **self._translated(settings)}
        options = body["options"]
        body |= extra | {"stream": False, "truncate": False, "shift": False}
        while True:
            body["options"] = options | {"num_ctx": window} | extra["options"]
            try:
                done = await self._chat(body, params.headers, timeout_s)
            except AttemptError as error:
                if error.kind != "too_long" or window == largest:
                    raise
            else:
                filled_it = done.finish_reason == "length" and (done.output_tokens or 0) < budget
                if not filled_it or window == largest:
                    self._window = max(self._window, window)
                    has_no_level = body.get("think") is True and "think" not in extra
                    changes = {"reasoning_effort": "on"} if has_no_level else None
                    return replace(done, sent_instead=changes)
            window = min(2 * window, largest)

    async def changed_at(self) -> float | None:
        """Return when the model was last pulled or created, or None if the server hides it."""
        with suppress(AttemptError, KeyError, TypeError, ValueError):
            shown = await self._details(sorted_params(self._spec.params).headers)
            return datetime.fromisoformat(shown["modified_at"]).timestamp()
        return None

    async def sees_pictures(self) -> bool | None:
        with suppress(KeyError, TypeError):
            shown = await self._details(sorted_params(self._spec.params).headers)
            return "vision" in shown["capabilities"]
        return None

    async def _length_of_model(self, headers: dict[str, str]) -> int | None:
        """Return the longest window that the model was made for, or None if the server hides it."""
        with suppress(KeyError, TypeError, ValueError):
            facts = (await self._details(headers))["model_info"]
            return int(facts[f"{facts['general.architecture']}.context_length"])
        return None

    async def _details(self, headers: dict[str, str]) -> Any:
        """Return what the server says about the model. After a passing fault it is asked again."""
        if self._shown is None:
            try:
                body = {"model": self._name}
                self._shown = await self._post("show", body, headers, _SHOW_TIMEOUT_S)
            except AttemptError as error:
                self._shown = None if error.kind in ("server", "timeout", "rate_limit") else {}
        return self._shown

    async def _chat(
        self, body: dict[str, Any], headers: dict[str, str], timeout_s: float
    ) -> Completion:
        window = body["options"]["num_ctx"]
        reply = await self._post("chat", body, headers, timeout_s)
        try:
            read = int(reply.get("prompt_eval_count") or 0)
            completion = Completion(
                text=str(reply["message"].get("content") or ""),
                served=self._spec.name,
                finish_reason=str(reply.get("done_reason") or "stop"),
                input_tokens=read or None,
                output_tokens=int(reply.get("eval_count") or 0),
                cost_usd=0.0,
                tool_calls=read_tool_calls(reply["message"].get("tool_calls")),
                top_logprobs=first_token_logprobs(reply.get("logprobs")),
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise AttemptError("server", "the reply had no message") from None
        if reply.get("done") is False:
            raise AttemptError("server", "the reply broke off")
        if read == window:  # an older server ignores `truncate`
            raise AttemptError("too_long", f"the prompt fills the window of {window:,} tokens")
        return completion

    def _translated(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Return OpenAI's settings under Ollama's names."""
        names = {"max_tokens": "num_predict", "temperature": "temperature"}
        options = {names[name]: value for name, value in settings.items() if name in names}
        body: dict[str, Any] = {"options": options}
        if shape := settings.get("response_format"):
            body["format"] = shape["json_schema"]["schema"] if "json_schema" in shape else "json"
        if tools := settings.get("tools"):
            body["tools"] = tools
        if settings.get("logprobs"):
            body |= {"logprobs": True, "top_logprobs": settings["top_logprobs"], "think": False}
        elif effort := settings.get("reasoning_effort"):
            # Only gpt-oss takes a level. For the others, thinking is on or off.
            is_on = effort not in ("none", "minimal")
            body["think"] = effort if self._name.startswith("gpt-oss") else is_on
        return body

    async def _post(
        self, path: str, body: dict[str, Any], headers: dict[str, str], timeout_s: float
    ) -> Any:
        assert self._http, "prepare() comes first"
        url = f"{self._address}/api/{path}"
        reply = await self._http.request("POST", url, timeout_s, json=body, headers=headers)
        with suppress(AttributeError, RecursionError, ValueError):
            if reply.status < 300 and not (content := json.loads(reply.content)).get("error"):
                return content
        raise attempt_error(reply.status, problem_in(reply.content), reply.headers)


def _with_images(role: str, urls: list[str], text: str) -> Any:
    message = {"role": role, "content": _PLACE_OF_A_PICTURE.sub("&#91;", text)}
    return message | {"images": [url.partition(",")[2] for url in urls]} if urls else message


def _translated_params(params: CallParams) -> dict[str, Any]:
    """Return the user's params as fields of Ollama's request. Raises AttemptError."""
    unknown = [name for name in params.fields if name not in _OPTIONS | _BESIDE_THE_OPTIONS]
    unknown += [name for name in params.extra_body if name in ("truncate", "shift")]
    if unknown or params.api_version:
        names = ", ".join(unknown) or "api_version"
        raise AttemptError("rejected", f"Ollama cannot be sent {names}")
    body = {name: v for name, v in params.fields.items() if name in _BESIDE_THE_OPTIONS}
    options = {name: value for name, value in params.fields.items() if name in _OPTIONS}
    for more in (body.get("options", {}), params.extra_body.get("options", {})):
        if not isinstance(more, dict):
            raise AttemptError("rejected", "its options must be lines of the form 'key: value'")
        options |= more
    if not isinstance(options.get("num_ctx", 0), int):
        raise AttemptError("rejected", "its num_ctx must be a whole number")
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    return body | params.extra_body | {"options": options}


def _step(tokens: int) -> int:
    """Return the smallest power of two that holds these tokens and the chat template."""
    return 1 << (tokens + _TEMPLATE_TOKENS).bit_length()
