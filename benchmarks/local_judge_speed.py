"""Times one-token verdicts from the embedded engine or from Ollama, on the same prompts.

Run: python benchmarks/local_judge_speed.py
     python benchmarks/local_judge_speed.py --ollama NAME --server-pid PID

NAME is the same model, imported into a running Ollama with a ChatML template. Its processor time
is read with `ps`, from the server and its children. The pairs are model-written, and only show
that the judge is sound: they are too few and too easy to measure its accuracy.
"""

import argparse
import asyncio
import json
import os
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

from judge.assessors.prompts import probability_prompt
from judge.records.tasks import Task
from synthesis.core.logprobs import TOP_TOKENS
from synthesis.core.models import ModelSpec
from synthesis.llm.transports.local import LocalTransport

# Each is a question, a reference, the better answer and the worse one.
PAIRS = [
    ("Which river flows through Budapest?", "the Danube", "The Danube does.", "The Rhine does."),
    ("Who wrote the tool's parser?", "Mira Okafor", "Okafor", "It was written by Tom Lind."),
    ("When did the shop open?", "3 May 1998", "In May 1998.", "It opened in March 2004."),
    ("Which file imports tax.py?", "invoice.py", "invoice.py imports it.", "No file imports it."),
    ("Translate 'thank you' into French.", None, "Merci.", "You are welcome! Glad to help."),
    ("Name one fruit, in one word.", None, "Mango", "Carrots and leeks are good in a soup."),
]


def prompt(question, reference, first, second):
    """Return the messages that a judge with `mode: probability` is sent."""
    task = Task(id="1", question=question, reference=reference, columns={"material": ""})
    return probability_prompt(None, task, first, second, begins_reply=True)


def embedded(model):
    """Return a function that asks the embedded engine, and its clock of processor time."""
    transport = LocalTransport(ModelSpec(name=model), Path(), reads_probabilities=True)
    asyncio.run(transport.prepare())
    settings = {"logprobs": True, "top_logprobs": TOP_TOKENS, "max_tokens": 1}

    def ask(messages):
        return asyncio.run(transport.send(messages, settings, 0)).top_logprobs

    return ask, time.process_time


def ollama(model, pid, threads):
    """Return a function that asks Ollama, and its clock of processor time."""
    address = os.environ.get("OLLAMA_API_BASE", "http://127.0.0.1:11434")
    options = {"num_predict": 1, "temperature": 1} | ({"num_thread": threads} if threads else {})
    body = {"model": model, "stream": False, "logprobs": True, "top_logprobs": TOP_TOKENS}

    def ask(messages):
        request = body | {"messages": messages, "options": options}
        reply = json.load(urlopen(f"{address}/api/chat", json.dumps(request).encode()))
        return {t["token"]: t["logprob"] for t in reply["logprobs"][0]["top_logprobs"]}

    def processor_time():
        command = ["ps", "-o", "cputimes=", "--pid", pid, "--ppid", pid]
        return sum(map(int, subprocess.check_output(command).split()))

    return ask, processor_time


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--ollama", metavar="NAME")
    parser.add_argument("--server-pid", metavar="PID")
    parser.add_argument("--threads", type=int, help="Unset: the engine's own choice.")
    given = parser.parse_args()
    if bool(given.ollama) != bool(given.server_pid):
        parser.error("--ollama and --server-pid go together")
    if given.threads:
        os.environ["RAYON_NUM_THREADS"] = str(given.threads)
    ask, processor_time = (
        ollama(given.ollama, given.server_pid, given.threads)
        if given.ollama
        else embedded(given.model)
    )
    ask(prompt("Is it ready?", None, "Yes.", "No."))  # loading is not timed
    wall, processor = time.monotonic(), processor_time()
    for question, reference, better, worse in PAIRS:
        first = ask(prompt(question, reference, better, worse))
        second = ask(prompt(question, reference, worse, better))
        odds = first[" A"] - first[" B"], second[" B"] - second[" A"]
        print(f"log-odds of the better answer {odds[0]:+.2f} {odds[1]:+.2f}  {question}")
    calls = 2 * len(PAIRS)
    print(
        f"{calls} calls: {(time.monotonic() - wall) / calls:.2f} s each, "
        f"{(processor_time() - processor) / calls:.2f} processor-seconds each"
    )


if __name__ == "__main__":
    main()
