"""Measures the time and memory that reading a large file of traces takes.

    python benchmarks/trace_speed.py [--spans 1000000] [--convention genai|openinference]

It writes invented OTLP traces to a temporary file, and reads them in a process of its own. Each
request has four spans: its own, a rewrite of the query, a search and the answering call. A
request's own span comes 20,000 spans after the others, so no trace is whole when it is first met.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from itertools import chain, islice
from pathlib import Path

from judge.readers.traces import read_traces
from judge.readers.traces.log import TraceLog

SYSTEM = "You answer questions for a town library. Be brief, and use only the passages. " * 3
LATE_BY_REQUESTS, BATCH = 5_000, 512


def spans_of(number, convention):
    """Return the attributes of a request's spans, its own first."""
    question = f"How long may I keep the book with the number {number}, and can I renew it?"
    passages = [f"Rule {number + n}: " + "books are lent for three weeks. " * 6 for n in (1, 2)]
    answer = f"You may keep book {number} for three weeks. " + "It can be renewed twice. " * 6
    prompt = "\n".join([*passages, question])
    steps = [
        ("CHAIN", "invoke_workflow", question, answer),
        ("LLM", "chat", f"Rewrite: {question}", "loan period"),
        ("RETRIEVER", "retrieval", "loan period", passages),
        ("LLM", "chat", prompt, answer),
    ]
    describe = genai if convention == "genai" else openinference
    return [describe(*step, f"session-{number // 3}") for step in steps]


def genai(kind, operation, given, gave, session):
    def messages(*turns):
        return json.dumps(
            [{"role": r, "parts": [{"type": "text", "content": t}]} for r, t in turns]
        )

    fields = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": session}
    if kind == "RETRIEVER":
        documents = json.dumps([{"id": str(n), "content": text} for n, text in enumerate(gave)])
        fields["gen_ai.retrieval.query.text"] = given
        return fields | {"gen_ai.retrieval.documents": documents}
    system = [("system", SYSTEM)] * (kind == "LLM")
    fields["gen_ai.input.messages"] = messages(*system, ("user", given))
    fields["gen_ai.output.messages"] = messages(("assistant", gave))
    if kind == "LLM":
        fields |= {"gen_ai.provider.name": "simulated", "gen_ai.request.model": "simulated"}
        fields |= {"gen_ai.usage.input_tokens": 200, "gen_ai.usage.output_tokens": 50}
    return fields


def openinference(kind, operation, given, gave, session):
    fields = {"openinference.span.kind": kind, "session.id": session, "input.value": given}
    if kind == "RETRIEVER":
        texts = {f"retrieval.documents.{n}.document.content": text for n, text in enumerate(gave)}
        return fields | texts
    fields["output.value"] = gave
    if kind == "LLM":
        turns = {"input_messages.0": ("system", SYSTEM), "input_messages.1": ("user", given)}
        for place, (role, text) in (turns | {"output_messages.0": ("assistant", gave)}).items():
            fields |= {f"llm.{place}.message.role": role, f"llm.{place}.message.content": text}
        fields |= {"llm.model_name": "simulated", "llm.token_count.total": 250}
    return fields


def otlp_spans(requests, convention):
    late = deque()
    for number in range(requests):
        for step, fields in enumerate(spans_of(number, convention)):
            start = (1_800_000_000 + number * 5 + step) * 10**9
            values = (
                {"intValue" if type(v) is int else "stringValue": str(v)} for v in fields.values()
            )
            span = {
                "traceId": f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}",
                "spanId": f"{number * 4 + step + 1:016x}",
                "parentSpanId": f"{number * 4 + 1:016x}" if step else "",
                "name": f"step {step}",
                "startTimeUnixNano": str(start),
                "endTimeUnixNano": str(start + (1 if step else 4) * 10**9),
                "attributes": [{"key": k, "value": v} for k, v in zip(fields, values, strict=True)],
                "status": {},
            }
            if step:
                yield span
            else:
                late.append(span)
        if len(late) > LATE_BY_REQUESTS:
            yield late.popleft()
    yield from late


def read(path):
    def report(stage):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        seconds = f"{time.process_time():.1f} CPU s ({time.monotonic() - began:.0f} s on the clock)"
        print(f"{stage}: {seconds}, peak {peak:,.0f} MB")

    began = time.monotonic()
    traces = read_traces([path])
    assert not traces.lost
    assert all(r.tokens == 500 and len(r.passages) == 2 and r.answer for r in traces.requests)
    report(f"{len(traces.requests):,} requests")
    tasks = TraceLog(path, traces).tasks
    report(f"and {len(tasks):,} tasks")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--convention", choices=["genai", "openinference"], default="genai")
    parser.add_argument("--read", type=Path, help="Only read this file.")
    options = parser.parse_args()
    if options.read:
        return read(options.read)
    with tempfile.TemporaryDirectory() as folder:
        spans = otlp_spans(options.spans // 4, options.convention)
        with (path := Path(folder, "traces.jsonl")).open("w") as file:
            for first in spans:
                batch = list(chain([first], islice(spans, BATCH - 1)))
                print(
                    json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": batch}]}]}), file=file
                )
        print(f"{options.spans:,} spans, {path.stat().st_size / 1e6:,.0f} MB", flush=True)
        return subprocess.run([sys.executable, __file__, "--read", path], check=True)


if __name__ == "__main__":
    main()
