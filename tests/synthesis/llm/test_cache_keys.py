"""Each setting that could change a reply is a part of its cache key."""

import asyncio
from pathlib import Path

from synthesis.core.models import ModelSpec, Request
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Meter


class WithANewSetting(ModelSpec):
    top_k: int = 40


def test_a_new_setting_counts_once_it_is_set(provider, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "not-a-real-key")
    provider.models["judge"] = lambda asked: "Hello."
    models = [
        ModelSpec(**provider.model()),
        WithANewSetting(**provider.model()),
        ModelSpec(**provider.model(api_key_env="OTHER_KEY", price={"input": 1, "output": 1})),
        WithANewSetting(**provider.model(top_k=1)),
        WithANewSetting(**provider.model(top_k=2)),
        WithANewSetting(**provider.model(top_k=1)),
    ]

    async def were_cached():
        async with Client(ReplyCache(), Meter(), Redactor(), None, Path()) as client:
            requests = (Request(m, "answer", [{"role": "user", "content": "Hi"}]) for m in models)
            return [(await client.text(request)).call.cached for request in requests]

    assert asyncio.run(were_cached()) == [False, True, True, False, False, True]
