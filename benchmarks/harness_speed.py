"""Times whole processes that make judge calls to a loopback server that takes 50 ms, 64 at a time.

Run: python benchmarks/harness_speed.py CALLS... [--rivals PYTHON] [--rounds N] [--only NAME...]
PYTHON is an interpreter with pydantic-evals, pydantic-ai-slim[openai,anthropic] and inspect-ai.
`--model anthropic/claude-sonnet-5` makes every tool speak Anthropic's format. Two calls judge one
task, so 40 calls show what a comparison of 20 tasks costs, which is mostly starting up.
"""

import argparse
import asyncio
import compileall
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from importlib.util import find_spec
from multiprocessing import Process
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.request import urlopen

from aiohttp import web
from harness_rivals import CONCURRENCY, pair

RIVALS = Path(__file__).with_name("harness_rivals.py")
# The direct route leaves a model with this param to litellm.
OUR_JUDGES = {"ours": {}, "ours-litellm": {"params": {"service_tier": "auto"}}}
YARDSTICK = "pydantic-evals"
NAMES = (*OUR_JUDGES, "litellm-instructor", YARDSTICK, "inspect-ai")


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float


def openai_reply(body: dict, text: str, grade: dict) -> dict:
    message = {"role": "assistant", "content": text}
    if tools := body.get("tools"):
        function = {"name": tools[0]["function"]["name"], "arguments": json.dumps(grade)}
        call = {"id": "1", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    usage = {"prompt_tokens": 500, "completion_tokens": 50, "total_tokens": 550}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def anthropic_reply(body: dict, text: str, grade: dict) -> dict:
    block, stop = {"type": "text", "text": text}, "end_turn"
    if tools := body.get("tools"):
        block = {"type": "tool_use", "id": "1", "name": tools[0]["name"], "input": grade}
        stop = "tool_use"
    reply = {"type": "message", "role": "assistant", "content": [block], "stop_reason": stop}
    return reply | {"usage": {"input_tokens": 500, "output_tokens": 50}}


def serve(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        raw = await request.read()
        body, draw = json.loads(raw), zlib.crc32(raw)
        a, b = draw % 4, draw // 4 % 4
        winner = "A" if a > b else "B" if b > a else "tie"
        scores = {"a": {"helpfulness": a}, "b": {"helpfulness": b}, "winner": winner}
        text = json.dumps({"reasoning": "Simulated.", **scores})
        grade = {"reason": "Simulated.", "pass": a > b, "score": a / 3}
        if b'"pass"' in raw:  # pydantic_evals asks for its grade by a tool, or by a schema
            text = json.dumps(grade)
        await asyncio.sleep(0.05)
        served.append(1)
        reply = anthropic_reply if request.path.endswith("messages") else openai_reply
        return web.json_response({"id": "1", "model": body["model"], **reply(body, text, grade)})

    async def count(request: web.Request) -> web.Response:
        total, served[:] = len(served), []
        return web.json_response(total)

    served: list[int] = []
    app = web.Application()
    app.add_routes([web.post(path, answer) for path in ("/v1/chat/completions", "/v1/messages")])
    app.add_routes([web.get("/count", count)])
    web.run_app(app, sock=listener, print=None, access_log=None)


def our_command(folder: Path, calls: int, model: dict[str, object]) -> list[str]:
    rows = [
        dict(zip(("question", "old", "new"), pair(n), strict=True), id=n) for n in range(calls // 2)
    ]
    for name, column in (("tasks", "question"), ("old", "answer"), ("new", "answer")):
        lines = (json.dumps({"id": r["id"], column: r.get(name, r["question"])}) for r in rows)
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
    study = {
        "tasks": "tasks.jsonl",
        "arms": {arm: {"answers": f"{arm}.jsonl"} for arm in ("old", "new")},
        "judge": {"models": [model], "repeats": 1},
        "limits": {"concurrency": CONCURRENCY},
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    return [sys.executable, "-m", "judge", "run", "study.yaml"]


def measure(name: str, calls: int, url: str, rivals: str, model: str) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {
            **{"JUDGE_CACHE_DIR": f"{scratch}/cache", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
            **{"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"},
            **{"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none"},
        }
        if name in OUR_JUDGES:
            judge = {"name": model, **OUR_JUDGES[name]}
            command = our_command(Path(scratch), calls, judge)
        else:
            python = sys.executable if name == "litellm-instructor" else rivals
            command = [python, str(RIVALS.resolve()), name, str(calls), model]
        started = time.monotonic()
        with Path(scratch, "log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=scratch, env=environment, stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
        seconds, made = time.monotonic() - started, json.load(urlopen(f"{url}/count"))
        if status or made != calls:
            raise SystemExit(
                f"{name} made {made} calls:\n{Path(scratch, 'log').read_text()[-2000:]}"
            )
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def show(calls: int, rounds: list[dict[str, Timing]]) -> None:
    """Print each tool's medians, and its speed as a multiple of the yardstick's."""
    medians = {
        name: Timing(*map(median, zip(*(each[name] for each in rounds), strict=True)))
        for name in rounds[0]
    }
    for name, (wall_s, cpu_s, memory_mb) in medians.items():
        line = f"{calls:,} calls, {name}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, {memory_mb:.0f} MB"
        if name != YARDSTICK and (other := medians.get(YARDSTICK)):
            line += f"; {other.wall_s / wall_s:.2f} times the speed of {YARDSTICK}"
            line += f" ({other.cpu_s / cpu_s:.2f} by CPU)"
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("calls", type=int, nargs="+")
    parser.add_argument("--rivals", default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--rounds", type=int, default=1, help="the tools take turns in each")
    parser.add_argument("--model", default="openai/gpt-4o", help="openai/NAME or anthropic/NAME")
    options = parser.parse_args()
    for package in ("judge", "synthesis"):  # pip has done so for the other tools
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    Process(target=serve, args=(listener,), daemon=True).start()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    for calls in options.calls:
        rounds = [
            {
                name: measure(name, calls, address, options.rivals, options.model)
                for name in options.only
            }
            for _ in range(options.rounds)
        ]
        show(calls, rounds)
