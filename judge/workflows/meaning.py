"""Turns texts into vectors of their meaning, with an embedder that runs in this process."""

from collections.abc import Iterable
from pathlib import Path

from synthesis.arms.specs import ContextSpec
from synthesis.context.embeddings import Embeddings
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Meter

EMBEDDER = ContextSpec().embedder


async def embedded(texts: Iterable[str]) -> Embeddings:
    """Return a unit vector for each text. Raises Halt if the embedder cannot be had."""
    async with Client(ReplyCache(), Meter(), Redactor(), None, Path()) as client:
        embeddings = Embeddings(client, EMBEDDER, client.cache)
        for batch in embeddings.batches_to_make(sorted(texts)):
            await embeddings.make(batch)
    return embeddings
