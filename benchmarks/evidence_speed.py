"""Times redacting awkward text, collecting a repository, and embedding 1,000 of its records.

Run: python benchmarks/evidence_speed.py PATH
"""

import asyncio
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from judge.readers.study.corpus import load_corpus
from synthesis.arms.specs import ContextSpec, EvidenceSpec
from synthesis.context.embeddings import Embeddings
from synthesis.context.evidence.privacy import without_suspects
from synthesis.context.retrieval import Index
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import NoCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Meter

# Repeated, each of these makes a careless pattern read the rest of the text again and again.
AWKWARD = ("token=", "//", "sk-", "eyJ", "secret", "key" + " " * 300, "pwd = 'abcdefg'\n")


async def embed(texts: list[str]) -> None:
    async with Client(NoCache(), Meter(), Redactor(), 120, Path()) as client:
        embeddings = Embeddings(client, ContextSpec().embedder, NoCache())
        for batch in embeddings.batches_to_make(texts):
            await embeddings.make(batch)


if __name__ == "__main__":
    without_suspects("")
    for piece in AWKWARD:
        started = time.process_time()
        without_suspects(piece * (100_000 // len(piece)))
        print(f"redacted 100 KB of {piece[:8]!r} in {time.process_time() - started:.2f} s")
    with tempfile.TemporaryDirectory() as os.environ["JUDGE_CACHE_DIR"]:
        started = time.monotonic()
        corpus = load_corpus(EvidenceSpec(path=sys.argv[1]), Path(), Redactor())
        print(f"collected {corpus.provenance.records} in {time.monotonic() - started:.1f} s")
    texts = sorted(Index(corpus.records).texts, key=len)
    samples = {"random": random.Random(0).sample(texts, min(1000, len(texts)))}
    for name, sample in (samples | {"longest": texts[-1000:]}).items():
        started = time.monotonic()
        asyncio.run(embed(sample))
        print(f"embedded {len(sample):,} {name} records in {time.monotonic() - started:.1f} s")
