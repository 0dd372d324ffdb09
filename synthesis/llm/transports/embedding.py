"""Transports that turn each message's text into a vector."""

import asyncio
from functools import cache
from pathlib import Path
from typing import Any

from synthesis.core.models import LOCAL_PREFIX, Capacity, Completion, ModelSpec, PromptMessage
from synthesis.llm.local_files import EMBEDDER_FILES, ONNX_FILES, download, model_folder
from synthesis.llm.transport import AttemptError
from synthesis.llm.transports.hosted import HostedTransport
from synthesis.llm.transports.local import ENGINE_THREAD

_MOST_TOKENS = 256  # what the default model was trained on


class HostedEmbedder(HostedTransport):
    """Embeds texts through litellm."""

    _embeds = True

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        texts = [message["content"] for message in messages]
        response = await self.call("aembedding", timeout_s, input=texts, **settings)
        if len(response.data or []) != len(texts):
            raise AttemptError("server", "the reply did not have a vector for each text")
        tokens = response.usage.prompt_tokens if response.usage else None
        return Completion(
            text="",
            served=response.model,
            finish_reason="stop",
            input_tokens=tokens or None,
            output_tokens=0,
            cost_usd=response.hidden_params.get("response_cost") or None,
            vectors=[item["embedding"] for item in sorted(response.data, key=lambda d: d["index"])],
        )


class LocalEmbedder:
    """Embeds texts in this process, with a sentence encoder in ONNX form and mean pooling."""

    one_at_a_time = True

    def __init__(self, spec: ModelSpec, base: Path) -> None:
        self._name = spec.name.removeprefix(LOCAL_PREFIX)
        self._source = model_folder(spec, base) or self._name

    async def prepare(self) -> bool:
        await asyncio.get_running_loop().run_in_executor(ENGINE_THREAD, _load, self._source)
        return False

    async def close(self) -> None:
        """Do nothing, so that the model stays loaded for the next run."""

    def capacity(self) -> Capacity:
        return Capacity()

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        texts = [message["content"] for message in messages]
        try:
            return await asyncio.get_running_loop().run_in_executor(
                ENGINE_THREAD, self._embed, texts
            )
        except Exception as error:  # onnxruntime's errors share no other base
            raise AttemptError("model", str(error).partition("\n")[0]) from None

    def _embed(self, texts: list[str]) -> Completion:
        import numpy as np

        tokenizer, session = _load(self._source)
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
def _load(source: Path | str) -> tuple[Any, Any]:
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
        raise AttemptError("model", str(error).strip().partition("\n")[0]) from None
    tokenizer.enable_truncation(_MOST_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, session
