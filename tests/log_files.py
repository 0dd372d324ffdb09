"""Builds small logs in the form that each tool writes."""

import io
import json

from judge.readers.logs.inspect_ai import zipfile  # the one that knows Zstandard

ZSTANDARD = zipfile.ZIP_ZSTANDARD


def write(path, value):
    """Write JSON, or one line for each row if the name ends in .jsonl."""
    rows = value if path.suffix == ".jsonl" else [value]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def answers(log, arm=None):
    """Return each task's answers as text, and a failure as ("failed", detail)."""
    return {
        key: [("failed", each) if isinstance(each, str) else each.answer for each in given]
        for key, given in samples(log, arm).items()
    }


def samples(log, arm=None):
    """Return every sample of one of a log's systems, by task."""
    system = log.systems[arm] if arm else next(iter(log.systems.values()))
    return {key: system.samples_of(key) for key in system.responses}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def inspect_sample(key, question="Why?", answer="Because.", epoch=1, **more):
    reply = said("assistant", answer, source="generate", model="gpt-x", id="m2")
    asked = [said("user", question, source="input")] if isinstance(question, str) else question
    return {
        "id": key,
        "epoch": epoch,
        "input": question,
        "target": "",
        "messages": [*asked, reply],
        "output": {"model": "gpt-x", "choices": [{"message": reply, "stop_reason": "stop"}]},
    } | more


def inspect_header(model="openai/gpt-x", ids=None, epochs=1, status="success"):
    spec = {"run_id": "r", "task": "quiz", "model": model, "config": {"epochs": epochs}}
    spec["dataset"] = {"sample_ids": ids}
    return {"version": 2, "status": status, "eval": spec, "plan": {"steps": []}}


def inspect_members(samples, **header):
    named = [(f"samples/{s['id']}_epoch_{s['epoch']}.json", s) for s in samples]
    return [*named, ("header.json", inspect_header(**header))]


def archive(members, method=ZSTANDARD):
    """Return the bytes of a zip file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        for name, value in members:
            packed.writestr(zipfile.ZipInfo(name), json.dumps(value), method)
    return buffer.getvalue()


def inspect_log(path, samples, **header):
    if path.suffix == ".json":
        return write(path, inspect_header(**header) | {"samples": samples})
    path.write_bytes(archive(inspect_members(samples, **header)))
    return path


def promptfoo_result(test, arm, variables, output, provider="echo", prompt="{{q}}", **more):
    return {
        "testIdx": test,
        "promptIdx": arm,
        "provider": provider if isinstance(provider, dict) else {"id": provider, "label": ""},
        "prompt": {"raw": f"rendered for arm {arm}", "label": prompt},
        "testCase": {"vars": variables},
        "vars": variables,
        "response": {"output": output},
        "namedScores": {},
        "failureReason": 0,
    } | more


def promptfoo_file(results):
    return {"evalId": "e", "results": {"version": 3, "results": results, "stats": {}}, "config": {}}


def lm_eval_sample(key, doc, texts, target="4", prompt="Q:", **more):
    return {
        "doc_id": key,
        "doc": doc,
        "target": target,
        "arguments": {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": ["\n"]}}},
        "resps": [texts],
        "filtered_resps": ["filtered"],
        "filter": "none",
    } | more


def openai_line(key, *contents, stop="stop", **body):
    choices = [{"message": said("assistant", c), "finish_reason": stop} for c in contents]
    body = {"model": "gpt-x", "choices": choices, "usage": {"total_tokens": 30}} | body
    response = {"status_code": 200, "body": body}
    return {"id": "batch_req_1", "custom_id": key, "response": response, "error": None}


def anthropic_line(key, *blocks, stop="end_turn"):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 5, "output_tokens": 7, "cache_read_input_tokens": 100}
    message = {"model": "claude-x", "content": content, "stop_reason": stop, "usage": usage}
    return {"custom_id": key, "result": {"type": "succeeded", "message": message}}
