"""A real server and a real model. Run: make test-ollama"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

import pytest
from huggingface_hub import snapshot_download
from real_model import HUB_ID

import judge
from synthesis.core.models import ModelSpec, Request
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import NoCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Meter

pytestmark = [pytest.mark.ollama, pytest.mark.real_model]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    wanted = {"allow_patterns": ["*.json", "*.safetensors"], "ignore_patterns": ["*/*"]}
    weights = snapshot_download(HUB_ID, **wanted)
    shutil.copytree(weights, home / "weights")  # the hub's own folder holds only links
    # Several threads spin while they wait for each other, which takes minutes on a busy machine.
    (home / "Modelfile").write_text("FROM ./weights\nPARAMETER num_thread 1\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"http://127.0.0.1:{free.getsockname()[1]}"
    private = os.environ | {"OLLAMA_HOST": address, "HOME": str(home), "OLLAMA_NO_CLOUD": "1"}
    private["OLLAMA_FLASH_ATTENTION"] = "0"  # on a CPU it reads a long prompt more slowly
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(["ollama", "serve"], env=private, stdout=log, stderr=log) as server,
    ):
        try:
            while subprocess.run(["ollama", "list"], env=private, capture_output=True).returncode:
                assert server.poll() is None, (home / "log").read_text()
                time.sleep(0.2)
            subprocess.run(["ollama", "create", "small"], cwd=home, env=private, check=True)
            assert json.load(urlopen(f"{address}/api/tags"))["models"][0]["name"] == "small:latest"
            yield address
        finally:
            server.terminate()


@pytest.fixture(params=[("ollama_chat", ""), ("openai", "/v1")], ids=["ollama_chat", "v1"])
def model(request, ollama):
    prefix, path = request.param
    return lambda name, **more: {"name": f"{prefix}/{name}", "api_base": ollama + path, **more}


def test_a_study_runs(project, model):
    countries = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    project.rows("tasks.jsonl", ({"question": f"What is the capital of {c}?"} for c in countries))
    writer = model("small", temperature=0, max_tokens=30)
    project.arms = {"plain": {"model": writer}, "brief": {"model": writer, "system": "Be brief."}}
    panel = {"models": model("small", max_tokens=300), "repeats": 1}
    report = judge.run_study(
        project.study(judge=panel, gate={"max_cut_off": 1}, limits={"concurrency": 2})
    )
    answers = report.to_dataframe()["answer_baseline"]
    assert all(capital in text for capital, text in zip(countries.values(), answers, strict=True))
    # So small a model may ramble past its budget, but the schema keeps it from any other failure.
    used = report.run.usage["judging"]
    assert (used.calls, used.failures.keys() - {"cut_off"}) == (6, set())
    assert report.comparisons[0].calls.ok > 0
    assert used.input_tokens > 600


def test_a_verdict_is_read_from_its_probabilities(project, ollama):
    project.plant(old=[1, 1], new=[2, 3])
    member = {"name": "ollama_chat/small", "api_base": ollama, "mode": "probability"}
    report = judge.run_study(project.study(judge={"models": [member]}))
    verdicts = project.records(report.folder, "verdicts")
    assert [0 < verdict["share_first"] < 1 for verdict in verdicts] == [True] * 4
    assert {verdict["call"]["output_tokens"] for verdict in verdicts} == {1}


def test_a_model_that_is_not_there_stops_the_run(project, model):
    with pytest.raises(judge.RunAborted, match="Check the name"):
        judge.run_study(project.study(judge={"models": model("absent")}))


def reply_to(name, address, sentences):
    """Ask for two tokens after a prompt of six tokens a sentence."""
    model = ModelSpec(name=name, api_base=address, max_tokens=2, temperature=0)
    prompt = "The sea is very deep. " * sentences + "Describe the sea."

    async def ask():
        async with Client(NoCache(), Meter(), Redactor(), 600, Path()) as client:
            return await client.text(
                Request(model, "answer", [{"role": "user", "content": prompt}])
            )

    return asyncio.run(ask())


def test_v1_cuts_a_long_prompt_and_its_reply_is_a_failure(ollama):
    reply = reply_to("openai/small", f"{ollama}/v1", 1000)
    assert (reply.failure, reply.value, reply.call.input_tokens) == ("too_long", None, 4096)


def test_a_long_prompt_is_read_whole(ollama):
    reply = reply_to("ollama_chat/small", ollama, 720)
    assert reply.failure is None
    assert reply.call.input_tokens > 4300  # the default window has 4,096


def test_a_prompt_beyond_the_models_length_is_a_failure(ollama):
    assert reply_to("ollama_chat/small", ollama, 1500).failure == "too_long"  # it takes 8,192


def test_a_cut_off_shows_under_the_plain_prefix_too(ollama):
    assert reply_to("ollama/small", ollama, 1).call.finish_reason == "length"
