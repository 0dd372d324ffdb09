"""Computes a vector for each text once, and caches it."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from synthesis.core.errors import Halt
from synthesis.core.models import ALWAYS_IN_KEY, Call, ModelSpec
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client

Vector = NDArray[np.float32]
_BATCH = 32
_LONGEST_TEXT = 2000


class Embeddings:
    """One embedder's unit vectors, looked up by their text."""

    def __init__(self, client: Client, model: ModelSpec, cache: ReplyCache) -> None:
        self._client, self._model, self._cache = client, model, cache
        self._source = client.source_of(model)
        settings = model.reply_settings()
        self._settings = [each for each in settings.items() if each[0] not in ALWAYS_IN_KEY]
        self._known: dict[str, Vector] = {}

    def batches_to_make(self, texts: Iterable[str]) -> list[Sequence[str]]:
        """Load the cached vectors, and return the other texts in batches of similar length."""
        missing = []
        for text in dict.fromkeys(texts):
            stored = self._cache.get_text(self._key(text)) or "?"
            try:
                self._known[text] = np.frombuffer(b64decode(stored, validate=True), np.float32)
            except ValueError:  # absent, or damaged
                missing.append(text)
        missing.sort(key=len)
        return [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]

    async def make(self, texts: Sequence[str]) -> Call:
        """Compute and cache the vectors of these texts, and return what the call used."""
        shortened = [text[:_LONGEST_TEXT] or "." for text in texts]
        vectors, call = await self._client.embed(self._model, shortened)
        for text, vector in zip(texts, vectors, strict=True):
            length = np.linalg.norm(vector)
            if not 0 < length < np.inf:
                raise Halt(f"The embedder {self._model.name} gave an empty vector.", "Use another.")
            self._known[text] = unit = np.asarray(np.array(vector) / length, np.float32)
            self._cache.put_text(self._key(text), b64encode(unit.tobytes()).decode())
        return call

    def __getitem__(self, text: str) -> Vector:
        return self._known[text]

    def _key(self, text: str) -> str:
        return self._cache.key("embedding", self._model.name, self._source, text, *self._settings)
