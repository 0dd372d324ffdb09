"""The form in which each route sends a picture or a PDF, and the models that are refused one."""

import asyncio
import base64
import json
from collections import defaultdict
from pathlib import Path

import pytest
from batch_server import BatchServer
from drawings import data_url, files_sent, pdf, png
from loopback import Http, completion, message, verdict

import judge
from synthesis.core import content
from synthesis.core.attachments import with_files
from synthesis.core.content import from_bytes
from synthesis.core.errors import Halt
from synthesis.core.models import ModelSpec, Request
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import NoCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter

PICTURE, OTHER, DOCUMENT = png(1), png(2), pdf()
GEMINI_REPLY = {"candidates": [{"content": {"parts": [{"text": "OK"}]}, "finishReason": "STOP"}]}


def encoded(data):
    return base64.b64encode(data).decode()


def text(words):
    return {"type": "text", "text": words}


def source(data, media_type):
    return {"type": "base64", "media_type": media_type, "data": encoded(data)}


@pytest.fixture
def send(provider, monkeypatch):
    """Returns a function that sends texts and files as one message, and gives the body."""
    for vendor in ("ANTHROPIC", "GEMINI", "DEEPSEEK"):
        monkeypatch.setenv(f"{vendor}_API_KEY", "not-a-real-key")
    shown = {"capabilities": ["completion", "vision"]}

    def answer(asked):
        if asked.path == "/api/show":
            return Http(200, shown if asked.model == "seeing" else {"capabilities": ["completion"]})
        if asked.path == "/api/chat":
            return Http(200, {"message": {"content": "OK"}})
        if "contents" in asked.body:
            return Http(200, GEMINI_REPLY | {"usageMetadata": {"promptTokenCount": 9}})
        return (message if asked.path.endswith("/messages") else completion)("OK")

    async def ask(name, pieces, **settings):
        model = ModelSpec(name=name, api_base=provider.url, **settings)
        said = "".join(p if isinstance(p, str) else from_bytes(p).mark for p in pieces)
        async with Client(NoCache(), Meter(), Redactor(), None, Path()) as client:
            reply = await client.text(Request(model, "answer", [{"role": "user", "content": said}]))
        return reply.failure or provider.requests[-1].body

    provider.answer = answer
    return lambda name, *pieces, **settings: asyncio.run(ask(name, pieces, **settings))


def test_openai_gets_parts(send):
    assert send("openai/gpt-5.4-mini", "A", PICTURE, "B", DOCUMENT)["messages"][0]["content"] == [
        text("A"),
        {"type": "image_url", "image_url": {"url": data_url(PICTURE)}},
        text("B"),
        {
            "type": "file",
            "file": {
                "filename": "document.pdf",
                "file_data": data_url(DOCUMENT, "application/pdf"),
            },
        },
    ]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("params", [None, {"stop": ["END"]}], ids=["direct", "litellm"])
def test_anthropic_gets_blocks(send, params):
    body = send("anthropic/claude-sonnet-5", "A", PICTURE, "\n", DOCUMENT, params=params)
    assert body["messages"][0]["content"] == [
        text("A"),
        {"type": "image", "source": source(PICTURE, "image/png")},
        {"type": "document", "source": source(DOCUMENT, "application/pdf")},
    ]


@pytest.mark.slow
def test_gemini_gets_inline_data(send):
    first, *files = send("gemini/gemini-3.5-flash", "A", PICTURE, DOCUMENT)["contents"][0]["parts"]
    assert first == {"text": "A"}
    assert [part["inline_data"] for part in files] == [
        {"data": encoded(PICTURE), "mime_type": "image/png"},
        {"data": encoded(DOCUMENT), "mime_type": "application/pdf"},
    ]


def test_ollama_gets_numbered_pictures_that_no_text_can_move(send):
    (sent,) = send("ollama_chat/seeing", "A ", PICTURE, " [img] B ", OTHER)["messages"]
    assert sent["images"] == [encoded(PICTURE), encoded(OTHER)]
    assert sent["content"] == "A [picture 1] &#91;img] B [picture 2]"


@pytest.mark.parametrize(
    ("name", "file", "why"),
    [
        ("ollama_chat/textual", PICTURE, "cannot see pictures"),
        ("ollama_chat/seeing", DOCUMENT, "cannot see PDFs"),
        ("openai/o3-mini", PICTURE, "according to litellm's list"),
        ("openai/gpt-5.4-mini", b"<svg/>", "SVG"),
        ("anthropic/claude-sonnet-5", png(0, (8001, 1)), "8,001 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_see_a_file_is_not_asked(send, provider, name, file, why):
    with pytest.raises(Halt, match=why):
        send(name, "A", file)
    assert {asked.path for asked in provider.requests} <= {"/api/show"}


def test_the_user_may_overrule_the_list(send):
    assert files_sent(send("openai/o3-mini", PICTURE, sees_files=True)) == [PICTURE]


@pytest.mark.slow
def test_a_picture_that_litellm_leaves_out_stops_the_run(send):
    with pytest.raises(Halt, match="does not pass a picture"):
        send("deepseek/unlisted", "A", PICTURE)


def test_a_mark_with_no_file_is_a_failure(send, provider):
    assert send("openai/gpt-5.4-mini", f"[image:{'0' * 20}]") == "missing_file"
    assert provider.requests == []


def test_an_assistants_picture_opens_the_users_next_turn():
    turns = [("user", "Draw."), ("assistant", f"See {from_bytes(PICTURE).mark}"), ("user", "More.")]
    sent = with_files([{"role": role, "content": said} for role, said in turns], blinded=False)
    assert sent[1]["content"] == "See [attachment 1]"
    assert [part.get("text") for part in sent[2]["content"]] == ["[attachment 1]:", None, "More."]
    assert files_sent(sent) == [PICTURE]


def test_the_cap_on_cost_holds_room_for_files():
    model = ModelSpec(name="openai/any", price={"input": 1, "output": 0})
    prompt = [{"role": "user", "content": from_bytes(pdf(100)).mark}]
    meter = Meter(Caps(max_cost_usd=1))
    assert [meter.reserve_now(model, prompt, {"max_tokens": 1}) for _ in range(2)] == [True, False]


@pytest.fixture
def drawn(project):
    """A study of one pair of pictures, each of which names its maker."""
    project.plant(old=[1], new=[1])
    for arm, shade in (("old", 1), ("new", 2)):
        project.rows(f"{arm}.jsonl", [{"id": "t0", "files": data_url(png(shade, signed=True))}])
    return project.study


BOTH_ORDERS = sorted([[PICTURE, OTHER], [OTHER, PICTURE]])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai/gpt-5.4-mini", "anthropic/claude-sonnet-5"])
def test_a_resumed_batch_holds_the_blinded_pictures(drawn, provider, monkeypatch, cli, name):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    server, provider.models[name.partition("/")[2]] = BatchServer(provider), lambda _: verdict(1, 2)
    model = {"name": name, "api_base": provider.url + "/v1" * name.startswith("openai")}
    study = drawn(judge={"models": model, "repeats": 1}, executor="batch")
    server.fate = lambda batch, place: "ok" if batch else "expired"
    server.is_ready = False
    cli("run", study, code=3)
    monkeypatch.setattr(content, "_places", defaultdict(dict))  # as in a new process
    monkeypatch.setattr(content, "_described", {})
    server.is_ready = True
    assert judge.run_study(study).comparisons[0].calls.ok == 2
    sent = [sorted(files_sent(body) for _, body in batch) for batch in server.batches]
    assert sent == [BOTH_ORDERS] * 2
    assert ('"source"' in json.dumps(server.batches)) == name.startswith("anthropic")


@pytest.mark.ray
def test_ray_workers_get_the_bytes(drawn, provider):
    provider.models["judge"] = lambda _: verdict(1, 2)
    judge.run_study(drawn(executor={"kind": "ray", "workers": 1}))
    assert sorted(files_sent(asked.body) for asked in provider.calls_to()) == BOTH_ORDERS
