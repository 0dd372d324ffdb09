"""A simulated provider on loopback. Its "models" are functions with planted behaviour."""

import json
import math
import re
import socket
import struct
import sys
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Http:
    """A reply other than a plain completion."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


RESET = Http(0, "")
"""The connection is reset, with no reply."""
LINGER_NONE = struct.pack("ii", 1, 0)


def error(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Http(status, {"error": {"message": message, "code": code}}, headers)


def completion(text, finish="stop", model="simulated", reasoning_tokens=None, **more):
    usage = {"prompt_tokens": 100, "completion_tokens": 10 + (reasoning_tokens or 0)}
    if reasoning_tokens:
        usage["completion_tokens_details"] = {"reasoning_tokens": reasoning_tokens}
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": text, **more},
    }
    return Http(200, {"id": "1", "created": 1, "model": model, "choices": [choice], "usage": usage})


def first_token(**chances):
    """A reply of one token, with the probabilities of the likeliest ones."""
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    reply = completion(top[0]["token"], finish="length")
    reply.body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return reply


def message(text, stop="end_turn", model="simulated"):
    """A reply in Anthropic's format."""
    content, usage = [{"type": "text", "text": text}], {"input_tokens": 100, "output_tokens": 10}
    body = {"id": "m", "type": "message", "role": "assistant", "model": model, "usage": usage}
    return Http(200, {**body, "content": content, "stop_reason": stop})


def counted(reply, asked):
    """Gives a long prompt a realistic token count. A short one keeps the round 100.

    A count other than 100 was set by the test, and stays.
    """
    usage = reply.body.get("usage") if isinstance(reply.body, dict) else None
    size = sum(len(str(each["content"])) for each in asked.body.get("messages", ()))
    size += len(str(asked.body.get("system", "")))
    if not usage or size < 2000:
        return reply
    real = {name: size // 3 for name in ("prompt_tokens", "input_tokens") if usage.get(name) == 100}
    return Http(reply.status, reply.body | {"usage": usage | real}, reply.headers)


@dataclass
class Asked:
    body: dict
    headers: dict
    path: str = ""

    @property
    def text(self):
        if "contents" in self.body:  # Gemini
            return "".join(part.get("text", "") for part in self.body["contents"][-1]["parts"])
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)

    @property
    def model(self):
        return self.body.get("model") or re.search(r"models/(.*):", self.path)[1]

    @property
    def is_probe(self):
        return self.text == "Reply with the word OK."

    @property
    def answers(self):
        return re.findall(r"<answer_[ab]>\n(.*?)\n</answer_[ab]>", self.text, re.DOTALL)


def verdict(a, b, winner=None, criteria=("helpfulness",)):
    winner = winner or ("A" if a > b else "B" if b > a else "tie")
    scores = {"a": dict.fromkeys(criteria, a), "b": dict.fromkeys(criteria, b)}
    return json.dumps({"explanation": "simulated", **scores, "winner": winner})


def quality(answer):
    return int(re.search(r"quality=(\d)", answer)[1])


def fair_judge(asked):
    """Reads the score that is planted in each answer."""
    return verdict(*map(quality, asked.answers))


def bag_of_words(texts, synonyms=()):
    """An embedder for which texts are near when they share words."""
    data = []
    for index, text in enumerate(texts):
        vector = [0.01] + [0.0] * 255
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(dict(synonyms).get(word, word).encode()) % 256] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 10, "total_tokens": 10}
    return Http(200, {"object": "list", "model": "embedder", "data": data, "usage": usage})


class Provider:
    def __init__(self):
        self.models = {"judge": fair_judge}
        self.requests = []
        self.embedder, self.embedded = bag_of_words, []
        self.pages, self.fetched = lambda asked: error(404, "Not Found"), []
        self.answers_probes = True
        self.posts = None
        self.in_flight = self.most_in_flight = 0
        self._lock = threading.Lock()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if provider.posts and self.path.endswith(("/files", "/batches")):
                    return self.answer(provider.posts(self.asked(body)))
                return self.answer(provider._reply(self.asked(json.loads(body))))

            def do_GET(self):
                provider.fetched.append(asked := self.asked(None))
                self.answer(provider.pages(asked))

            def asked(self, body):
                return Asked(body, {k.lower(): v for k, v in self.headers.items()}, self.path)

            def answer(self, reply):
                if reply is RESET:
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, LINGER_NONE)
                    self.connection.close()
                    return
                payload = reply.body
                if not isinstance(payload, bytes):
                    payload = (
                        payload if isinstance(payload, str) else json.dumps(payload)
                    ).encode()
                usual = {"Content-Type": "application/json", "Content-Length": str(len(payload))}
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    for name, value in (usual | reply.headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(payload)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, request, address):
                if not isinstance(
                    sys.exception(), OSError | json.JSONDecodeError
                ):  # a killed client
                    super().handle_error(request, address)

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def _reply(self, asked):
        if asked.path.endswith("/embeddings"):
            self.embedded += asked.body["input"]
            return self.embedder(asked.body["input"])
        with self._lock:
            self.requests.append(asked)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return self.answer(asked)
        finally:
            with self._lock:
                self.in_flight -= 1

    def answer(self, asked):
        if (name := asked.model) not in self.models:
            return error(404, f"The model `{name}` does not exist")
        if asked.is_probe and self.answers_probes:
            reply = first_token(OK=1) if asked.body.get("logprobs") else "OK"
        else:
            reply = self.models[name](asked)
        wrap = message if asked.path.endswith("/messages") else completion
        return counted(reply if isinstance(reply, Http) else wrap(reply, model=name), asked)

    def model(self, name="judge", **settings):
        return {"name": f"openai/{name}", "api_base": f"{self.url}/v1", **settings}

    def judge_flags(self):
        return ["--judge", "openai/judge", "--api-base", f"{self.url}/v1"]

    def calls_to(self, name="judge"):
        return [r for r in self.requests if r.model == name and not r.is_probe]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
