"""The embedded engine: token probabilities, begun replies, quantization and download sizes."""

import asyncio
import math
import re
import sys
from pathlib import Path

import huggingface_hub.constants
import pytest
from jinja2 import Environment
from real_model import DOWNLOAD_BYTES, LOCAL_NAME

from synthesis.core.models import ModelSpec
from synthesis.llm.local_files import bytes_to_download
from synthesis.llm.transports import local
from synthesis.llm.transports import local as local_engine

SMALL = ModelSpec(name=LOCAL_NAME)
QUESTION = {"role": "user", "content": "What is the capital of France?"}
BEGUN = {"role": "assistant", "content": "The capital of France is"}
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}\n"
)


def ask(messages, reads_probabilities=False, **settings):
    async def send():
        transport = local.LocalTransport(SMALL, Path(), reads_probabilities)
        await transport.prepare()
        return await transport.send(messages, settings, 60)

    return asyncio.run(send())


@pytest.mark.real_model
def test_probabilities_are_natural_logs_whatever_the_temperature():
    settings = {"logprobs": True, "top_logprobs": 20, "max_tokens": 1}
    cold, hot = (ask([QUESTION, BEGUN], temperature=t, **settings) for t in (0.0, 2.0))
    assert (cold.text, hot.text, len(cold.top_logprobs)) == (" Paris", " Paris", 20)
    assert hot.top_logprobs[" the"] == pytest.approx(cold.top_logprobs[" the"], abs=0.05)
    # An open question spreads the probability, so logarithms to base 10 would sum far past 1.
    spread = ask([{"role": "user", "content": "Say any word."}], **settings).top_logprobs
    assert 0.3 < sum(map(math.exp, spread.values())) <= 1


def numbered(number):
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"{number}?"}]


@pytest.mark.real_model
def test_a_shared_prefix_does_not_change_the_probabilities():
    for number in range(3):
        alone, sharing = (
            ask([*numbered(number), BEGUN], shares, logprobs=True, top_logprobs=5)
            for shares in (False, True)
        )
        assert sharing.top_logprobs[alone.text] == pytest.approx(
            alone.top_logprobs[alone.text], abs=0.05
        )
        assert sharing.input_tokens == alone.input_tokens == 10


@pytest.mark.real_model
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("settings", [{"logprobs": True, "top_logprobs": 5}, {"max_tokens": 1}])
def test_memory_does_not_grow_with_the_calls(settings):
    def megabytes_after(numbers):
        for number in numbers:
            ask(numbered(number), reads_probabilities=True, **settings)
        return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000

    before = megabytes_after(range(5))
    assert megabytes_after(range(5, 35)) - before < 120  # each kept prompt takes 11 MB or more


@pytest.mark.real_model
def test_generated_text_continues_a_begun_reply():
    reply = ask([QUESTION, BEGUN], temperature=0.0, max_tokens=2)
    assert (reply.text, reply.top_logprobs) == ("Paris.", None)  # it drops a leading space


def test_the_extended_template_changes_only_a_final_assistant_message():
    def render(template, *messages):
        compiled = Environment().from_string(template)
        return compiled.render(messages=messages, add_generation_prompt=True)

    extended = local_engine.continuing_template(TEMPLATE)
    conversation = (QUESTION, BEGUN, QUESTION)
    assert render(extended, *conversation) == render(TEMPLATE, *conversation)
    begun = {"role": "assistant", "content": "{{ 1 + 1 }} is"}
    assert render(extended, QUESTION, begun) == render(TEMPLATE, QUESTION) + "{{ 1 + 1 }} is"


@pytest.mark.parametrize(
    ("sizes", "features", "expected"),
    [
        ([7 * 10**8], "avx2", None),
        ([15 * 10**8] * 2, "avx2 avx512f", "Q6K"),
        ([34 * 10**8], "avx2 avx512_vnni", "Q8_0"),
        ([34 * 10**8], "asimd asimddp", "Q8_0"),
    ],
)
def test_large_models_are_quantized_to_suit_the_processor(
    tmp_path, monkeypatch, sizes, features, expected
):
    monkeypatch.setattr(local_engine, "_CPU_INFO", tmp_path / "cpuinfo")
    (tmp_path / "cpuinfo").write_text(f"flags: {features}")
    for number, size in enumerate(sizes):
        with (tmp_path / f"part{number}.safetensors").open("wb") as sparse:
            sparse.truncate(size)
    assert local_engine.quantization(tmp_path) == expected


def test_a_folder_or_a_hosted_model_needs_no_download(tmp_path):
    (tmp_path / "weights").mkdir()
    for name in ("local/weights", "openai/any"):
        assert bytes_to_download(ModelSpec(name=name), tmp_path) == 0


def test_the_size_is_unknown_without_the_hub(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert bytes_to_download(ModelSpec(name="local/nobody/nothing"), tmp_path) is None


@pytest.mark.real_model
def test_only_files_that_are_not_cached_count(tmp_path, monkeypatch):
    ask([QUESTION], max_tokens=1)
    assert bytes_to_download(SMALL, tmp_path) == 0
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert bytes_to_download(SMALL, tmp_path) == pytest.approx(DOWNLOAD_BYTES, rel=0.05)
