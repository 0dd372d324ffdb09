"""Runs a model named `local/<hub id or folder>` in this process.

mistralrs runs a chat model, and onnxruntime an embedder.
"""

import asyncio
import json
import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from synthesis.core.attachments import pictures_first, urls_in
from synthesis.core.logprobs import by_text
from synthesis.core.models import (
    LOCAL_PREFIX,
    Capacity,
    Completion,
    ModelSpec,
    PromptMessage,
    Value,
)
from synthesis.llm.local_files import (
    CHAT_MODEL_FILES,
    EMBEDDER_FILES,
    ONNX_FILES,
    chat_template,
    download,
    has_vision,
    model_folder,
    with_whole_pictures,
)
from synthesis.llm.transport import AttemptError, Transport

_MOST_BYTES_UNQUANTIZED = 2 * 10**9
_CPU_INFO = Path("/proc/cpuinfo")
_MOST_PROMPTS_KEPT = 4
_OPENING_CHARS = 64
_TOKENS_PER_ITEM = 128
_TOKENS_BEFORE_AN_END = 64  # a reply is abandoned after its first token, well before this
_MOST_TOKENS_EMBEDDED = 256  # what the default embedder was trained on
_NEEDS_EXTRA = "it needs the `local` extra (pip install mistralrs)"

# mistralrs refuses a second thread, and two models at once would only share the same cores.
_ENGINE_THREAD = ThreadPoolExecutor(max_workers=1)


async def _in_engine_thread(work: Callable[..., Value], *arguments: Any) -> Value:
    return await asyncio.get_running_loop().run_in_executor(_ENGINE_THREAD, work, *arguments)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@dataclass(frozen=True)
class Engine:
    """A loaded model.

    With `shares_prefixes`, a prompt skips the beginning that it shares with a kept one. On a CPU,
    mistralrs then keeps the prompt of every reply that ends, and never frees one: that is over
    100 MB a call for a model of 1.7B parameters. So such an engine writes no text, and its replies
    are abandoned before they end, but for the few prompts that are worth keeping.
    """

    runner: Any
    quantization: str | None
    continues_replies: bool
    """Whether a final assistant message is read as the beginning of the reply."""
    shares_prefixes: bool
    sees_pictures: bool = False
    _kept_openings: set[str] = field(default_factory=set)

    def may_finish(self, messages: list[PromptMessage]) -> bool:
        """Return whether the reply to this prompt may end. If so, the prompt counts as kept."""
        if not self.shares_prefixes:
            return True
        opening = messages[0]["content"][:_OPENING_CHARS]
        if opening in self._kept_openings or len(self._kept_openings) >= _MOST_PROMPTS_KEPT:
            return False
        self._kept_openings.add(opening)
        return True


@cache
def load_engine(source: Path | str, shares_prefixes: bool) -> Engine:
    """Return the engine for a folder or a hub id. It stays loaded until the process ends."""
    os.environ.setdefault("RUST_LOG", "off")  # it logs to stdout, which --json needs
    # Idle threads that spin take the core from the working one, as soon as the machine is busy.
    os.environ.setdefault("CANDLE_BARRIER_POOL_SPIN_LIMIT", "0")
    try:
        import mistralrs
    except ImportError:
        raise AttemptError("model", _NEEDS_EXTRA) from None
    try:
        folder = source if isinstance(source, Path) else download(source, CHAT_MODEL_FILES)
        if (sees := has_vision(folder)) and shares_prefixes:
            return load_engine(source, False)  # its prompts share little, and it may then write
        template, reduced_to = chat_template(folder), quantization(folder)
        with TemporaryDirectory() as scratch:  # mistralrs takes a template only as a file
            file = Path(scratch, "chat_template.jinja")
            file.write_text(continuing_template(template or ""), "utf-8")
            if sees and not isinstance(source, Path):  # the user's own folder keeps its settings
                folder = with_whole_pictures(folder, Path(scratch))
            which = mistralrs.Which.MultimodalPlain if sees else mistralrs.Which.Plain
            runner = mistralrs.Runner(
                # On a CPU, half precision is about three times slower.
                which(model_id=str(folder), dtype=mistralrs.ModelDType.F32),
                token_source="none",
                in_situ_quant=reduced_to,
                prefix_cache_n=_MOST_PROMPTS_KEPT if shares_prefixes else 0,
                jinja_explicit=str(file) if template else None,
            )
    except Exception as error:
        raise AttemptError("model", _first_line(error)) from None
    # Its sampler starts from the same state in every process and cannot be seeded on a CPU.
    # Unless moved on by a random number of draws, a rerun would repeat the first run's samples.
    if not shares_prefixes:
        runner.send_chat_completion_request(
            mistralrs.ChatCompletionRequest(
                model="default",
                messages=[{"role": "user", "content": "Hi"}],
                max_tokens=1 + secrets.randbelow(24),
                temperature=1.0,
                ignore_eos=True,
            )
        )
    return Engine(runner, reduced_to, bool(template), shares_prefixes, sees)


def quantization(folder: Path) -> str | None:
    """Return the format that a model's weights are reduced to, or None to keep full precision.

    Full precision takes about three times the files' size in memory. Eight bits keep a token's
    probabilities nearly as they were, and four bits do not. But on x86, mistralrs has a fast
    kernel for eight bits only with the VNNI instructions, so older processors get six.
    """
    if sum(f.stat().st_size for f in folder.glob("*.safetensors")) <= _MOST_BYTES_UNQUANTIZED:
        return None
    features = _CPU_INFO.read_text() if _CPU_INFO.is_file() else ""
    return "Q6K" if "avx2" in features and "vnni" not in features else "Q8_0"


def continuing_template(template: str) -> str:
    """Extend a chat template, so that a final assistant message is the beginning of the reply."""
    return (
        "{% set begun_reply = messages[-1]['content'] if messages[-1]['role'] == 'assistant' "
        "else '' %}"
        "{% set messages = messages[:-1] if messages[-1]['role'] == 'assistant' else messages %}"
        + template.removesuffix("\n")  # Jinja drops this newline only at the very end
        + "{{ begun_reply }}"
    )


class _InProcess(Transport):
    """The base of the transports whose model is a folder, or is downloaded from the hub."""

    one_at_a_time = True

    def __init__(self, spec: ModelSpec, base: Path) -> None:
        self._name = spec.name.removeprefix(LOCAL_PREFIX)
        self._source = model_folder(spec, base) or self._name


class LocalTransport(_InProcess):
    """Asks a model that runs in this process. A final assistant message begins its reply."""

    needs_a_test_call = False

    def __init__(self, spec: ModelSpec, base: Path, reads_probabilities: bool = False) -> None:
        """With `reads_probabilities`, it is tuned for one-token replies. It can still write."""
        super().__init__(spec, base)
        self._reads_probabilities = reads_probabilities

    async def prepare(self) -> None:
        self._engine = await _in_engine_thread(load_engine, self._source, self._reads_probabilities)

    def capacity(self) -> Capacity:
        return Capacity(total=self._engine.runner.max_sequence_length())

    async def sees_pictures(self) -> bool:
        return self._engine.sees_pictures

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        """Make one attempt with no timeout, since nothing can hang and max_tokens bounds it."""
        if messages[-1]["role"] == "assistant" and not self._engine.continues_replies:
            raise AttemptError("rejected", "it has no single chat template to begin a reply in")
        if urls_in(messages):
            messages = [_with_pictures(*each) for each in pictures_first(messages)]
        cancelled = threading.Event()
        try:
            if settings.get("logprobs"):
                count = settings["top_logprobs"]
                return await _in_engine_thread(self._read_next_token, messages, count)
            return await _in_engine_thread(self._generate, messages, settings, cancelled)
        except ValueError as error:
            message = _first_line(error)
            too_long = "sequence length" in message
            raise AttemptError("too_long" if too_long else "rejected", message) from None
        finally:
            cancelled.set()

    def _served(self) -> str:
        """Return the model's name with its quantization, which can differ between machines."""
        reduced_to = self._engine.quantization
        return f"{self._name}:{reduced_to}" if reduced_to else self._name

    def _read_next_token(self, messages: list[PromptMessage], count: int) -> Completion:
        """Return the `count` likeliest next tokens, with the likeliest of all as the text."""
        from mistralrs import ChatCompletionRequest

        runner = self._engine.runner

        def send(**length: Any) -> Any:
            # mistralrs reports probabilities after the temperature, so only 1 gives the model's.
            settings = {"temperature": 1.0, "logprobs": True, "top_logprobs": count} | length
            request = ChatCompletionRequest(model="default", messages=messages, **settings)
            return runner.send_chat_completion_request(request)

        first, read = None, 0
        if not self._engine.may_finish(messages):
            chunk = next(send(stream=True, max_tokens=_TOKENS_BEFORE_AN_END, ignore_eos=True))
            first = chunk.choices[0].logprobs
        # A token that holds a part of a character is streamed together with the next one.
        if first is None or not first.token.isascii():
            reply = send(max_tokens=1)
            first = reply.choices[0].logprobs.content[0]
            read = reply.usage.prompt_tokens if self._engine.sees_pictures else 0
        logprobs = by_text((each.bytes, each.logprob) for each in first.top_logprobs)
        # An abandoned reply reports no usage, so this count leaves out the chat template's tokens.
        texts = (message["content"] for message in messages)
        return Completion(
            text=max(logprobs, key=logprobs.__getitem__),
            served=self._served(),
            finish_reason="length",
            input_tokens=read or sum(len(runner.tokenize_text(t, False, None)) for t in texts if t),
            output_tokens=1,
            cost_usd=0.0,
            top_logprobs=logprobs,
            sent_instead={"temperature": 1.0, "reasoning_effort": None},
        )

    def _generate(
        self, messages: list[PromptMessage], settings: dict[str, Any], cancelled: threading.Event
    ) -> Completion:
        from mistralrs import ChatCompletionRequest

        options = dict(settings)
        if response_format := options.pop("response_format", None):
            schema = _closing_in_time(
                response_format["json_schema"]["schema"], options["max_tokens"]
            )
            options |= {"grammar": json.dumps(schema), "grammar_type": "json_schema"}
        request = ChatCompletionRequest(model="default", messages=messages, stream=True, **options)
        text = ""
        writer = load_engine(self._source, False)
        for chunk in writer.runner.send_chat_completion_request(request):
            text += chunk.choices[0].delta.content or ""
            if chunk.choices[0].finish_reason and chunk.usage:
                usage = chunk.usage
                return Completion(
                    text=text,
                    served=self._served(),
                    finish_reason=chunk.choices[0].finish_reason,
                    input_tokens=usage.prompt_tokens,
                    output_tokens=usage.completion_tokens,
                    cost_usd=0.0,
                )
            if cancelled.is_set():
                break
        raise AttemptError("server", "the engine stopped before the reply was complete")


def _with_pictures(role: str, urls: list[str], text: str) -> Any:
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": role, "content": [*parts, {"type": "text", "text": text}] if urls else text}


def _closing_in_time(schema: dict[str, Any], max_tokens: int) -> dict[str, Any]:
    """Bound strings and lists, or a small model rambles on and never closes its JSON.

    A token is about four characters, so these bounds leave half of the budget or more to spare.
    """
    items = max(1, max_tokens // _TOKENS_PER_ITEM)

    def bounded(node: Any, longest: int) -> Any:
        if not isinstance(node, dict):
            return node
        in_list = min(longest, 2 * max_tokens // items)
        node = {
            k: bounded(v, in_list if k in ("items", "$defs") else longest) for k, v in node.items()
        }
        if node.get("type") == "string" and "enum" not in node:
            return {"maxLength": longest} | node
        if node.get("type") == "array":
            return {"minItems": 1, "maxItems": items} | node
        return node

    # Without the usual spaces, a model loses its place, and often begins a string with a comma.
    spacing = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
    return {**bounded(schema, max_tokens), "x-guidance": spacing}


class LocalEmbedder(_InProcess):
    """Embeds texts in this process, with a sentence encoder in ONNX form and mean pooling."""

    async def prepare(self) -> None:
        await _in_engine_thread(_load_embedder, self._source)

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        texts = [message["content"] for message in messages]
        try:
            return await _in_engine_thread(self._embed, texts)
        except Exception as error:  # onnxruntime's errors share no other base
            raise AttemptError("model", _first_line(error)) from None

    def _embed(self, texts: list[str]) -> Completion:
        import numpy as np

        tokenizer, session = _load_embedder(self._source)
        encoded = tokenizer.encode_batch(texts)
        fields = {
            "input_ids": "ids",
            "attention_mask": "attention_mask",
            "token_type_ids": "type_ids",
        }
        inputs = {
            each.name: np.array([getattr(text, fields[each.name]) for text in encoded], np.int64)
            for each in session.get_inputs()
        }
        mask = inputs["attention_mask"][:, :, None]
        vectors = (session.run(None, inputs)[0] * mask).sum(axis=1) / mask.sum(axis=1)
        return Completion("", self._name, "stop", int(mask.sum()), 0, None, 0.0, vectors.tolist())


@cache
def _load_embedder(source: Path | str) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    try:
        folder = source if isinstance(source, Path) else download(source, EMBEDDER_FILES)
        weights = next((folder / name for name in ONNX_FILES if (folder / name).is_file()), None)
        if weights is None:
            raise ValueError(f"it has no {ONNX_FILES[0]}")
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise AttemptError("model", _first_line(error)) from None
    tokenizer.enable_truncation(_MOST_TOKENS_EMBEDDED)
    tokenizer.enable_padding()
    return tokenizer, session
