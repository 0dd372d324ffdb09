"""A customer who asks to be recalled by name, and the assistants and the judge that it meets."""

import itertools
import json
import re
from collections import defaultdict
from pathlib import Path

import yaml
from conftest import Project
from loopback import verdict

import judge

records = Project.records
RECALLS = {"recalls": {"regex": "Name"}}


def tasks(count=4, **more):
    return [
        {"id": f"t{n}", "goal": f"Be recalled as Name{n}", "persona": "Brisk and wary"} | more
        for n in range(count)
    ]


def customer(messages, task):
    script = [f"I am {task['goal'].split()[-1]}.", "Who am I?", None]
    return script[len(messages) // 2]


def said(question):
    return [question] if isinstance(question, str) else [each["content"] for each in question]


def remembers(question):
    names = re.findall(r"Name\d+", " ".join(said(question)))
    return f"You are {names[0]}." if names else "No idea."


def forgets(question):
    return remembers(said(question)[-1])


def by_memory(asked):
    """A judge that knows the name from the task, and looks for it in each last reply."""
    name = re.search(r"Name\d+", asked.text.partition("</question>")[0])[0]
    return verdict(*(3 * (name in text.rpartition("Final answer:")[2]) for text in asked.answers))


def plays(asked):
    """A model that plays `customer`, and opens in other words on each call."""
    name = re.search(r"Name\d+", asked.body["messages"][0]["content"])[0]
    script = [f"I am {name}, call {next(plays.calls)}.", "Who am I?", "[END]"]
    return script[asked.text.count("\nAssistant:")]


def with_the_cast(provider):
    """Return the simulated provider, with a judge, a user and a writer as its models."""
    plays.calls = itertools.count()
    provider.models = {
        "judge": by_memory,
        "user": plays,
        "writer": lambda asked: remembers(asked.body["messages"]),
    }
    return provider


def compare(provider, old=forgets, new=remembers, count=4, **options):
    usual = {"tasks": tasks(count), "user": customer, "judge": provider.model(), "repeats": 1}
    return judge.compare(old, new, **usual | {"out": "run"} | options)


def study(provider, rows=None, **settings):
    Path("tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows or tasks()))
    usual = {
        "tasks": "tasks.jsonl",
        "arms": {name: {"model": provider.model("writer"), "system": f"{name} rules."}
                 for name in ("old", "new")},
        "judge": {"models": [provider.model()], "repeats": 1},
        "user": {"model": provider.model("user")},
    }  # fmt: skip
    Path("study.yaml").write_text(yaml.safe_dump(usual | settings, sort_keys=False))
    return "study.yaml"


def openings(folder="run"):
    found = defaultdict(set)
    for each in records(folder, "answers"):
        if "failure" not in each:
            found[each["task"], each["sample"]].add(each["messages"][0]["content"])
    return found
