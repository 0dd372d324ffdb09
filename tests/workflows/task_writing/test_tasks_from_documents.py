"""`judge tasks` on documents, with a simulated writer whose faults are planted."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import outputs
import pytest
from document_files import PRODUCTS, write_handbook
from loopback import bag_of_words, error
from repository import DOCS, blocks

import judge
from judge.readers.tables.tasks import read_evidence, read_tasks
from judge.workflows.task_writing import from_documents
from judge.workflows.task_writing.question_writer import NO_ANSWER, quoted_in
from synthesis.core.errors import Halt

FACT = re.compile(r"The (\w+) (?:can be|is) (\w+) within (\d+) days")


@pytest.fixture(autouse=True)
def embedder(monkeypatch):
    """A simulated embedder, to which "price" and "costs" mean the same."""

    async def embedded(texts):
        vectors = (
            np.array(each["embedding"])
            for each in bag_of_words(texts, {"price": "costs"}).body["data"]
        )
        return {text: v / np.linalg.norm(v) for text, v in zip(texts, vectors, strict=True)}

    monkeypatch.setattr(from_documents, "embedded", embedded)


@pytest.fixture
def writer(provider, tmp_path):
    """What it holds under a product's name replaces a part of the replies about that product."""
    write_handbook(tmp_path / "docs")
    faults = {}

    def reply(asked):
        fields = asked.body["response_format"]["json_schema"]["schema"]["properties"]
        product, done, days = FACT.search(asked.text).groups()
        usual = {
            "quote": FACT.search(asked.text)[0],
            "question": f"Within how many days is the {product} {done}?",
            "answer": f"Within {days} days.",
            "supports": "yes",
            "stands_alone": "yes",
            "closest": "",
            "answers": "yes" if f"The {product} costs" in asked.text else "no",
        }
        if "missing" in fields:
            usual |= {"missing": "a price", "question": f"What is the price of the {product}?"}
        return json.dumps({name: (usual | faults.get(product, {}))[name] for name in fields})

    def write(out="tasks.jsonl", **options):
        return judge.tasks("docs", out=out, model=provider.model("writer"), **options)

    provider.models["writer"] = reply
    return SimpleNamespace(faults=faults, write=write)


@pytest.mark.parametrize("out", ["tasks.jsonl", "tasks.csv"])
def test_tasks_are_spread_grouped_quoted_and_marked(writer, out):
    result = writer.write(out, count=10)
    tasks = read_tasks(Path(out))
    assert (result.tasks, result.units, result.read, result.dropped) == (10, 8, 8, {})
    assert Counter(task.group for task in tasks[:8]) == {f"{name}.md": 1 for name in PRODUCTS}
    assert {task.columns["written_by"] for task in tasks} == {"openai/writer"}
    for task in tasks[:8]:
        assert task.tags == ("model-written",)
        assert task.columns["quote"] in Path("docs", task.group).read_text()
        assert task.reference.lower().rstrip(".") in task.columns["quote"]
    assert {(t.tags, t.reference) for t in tasks[8:]} == {
        (("model-written", "unanswerable"), NO_ANSWER)
    }
    judge.init_study("study", docs="docs")
    evidence = {each.id for each in read_evidence(Path("study/evidence.jsonl"))}
    assert {task.relevant[0] for task in tasks[:8]} < evidence


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"quote": "The anchor can be returned within 99 days"}, "misquoted"),
        ({"quote": ""}, "misquoted"),
        ({"answer": "Within 99 days."}, "not supported by the quote"),
        ({"answer": "Whenever the customer likes."}, "not supported by the quote"),
        ({"answer": "Yes, 11 or 41 days."}, "giving the answer away"),
        ({"stands_alone": False}, "unclear without the passage"),
        ({"supports": "No."}, "not supported by the quote"),
        ({"question": "Is the anchor due within 11 or 41 days?"}, "giving the answer away"),
        ({"question": "According to the passage, how many days?"}, "unclear without the passage"),
        ({"question": "What limit does this section set?"}, "unclear without the passage"),
        ({"stands_alone": "no"}, "unclear without the passage"),
        ({"answer": None}, "lost to a failed call"),
    ],
)
def test_an_unsound_question_is_dropped_and_counted(writer, fault, reason):
    for name in PRODUCTS[2:]:
        Path("docs", f"{name}.md").unlink()
    writer.faults["anchor"] = fault
    result = writer.write(count=3)
    assert result.dropped == {reason: 2}
    assert [task.group for task in read_tasks(Path("tasks.jsonl"))] == ["beacon.md"] * 2
    assert "fewer than the 3 asked for" in result.notes[0]


def test_a_repeated_question_is_kept_once(writer):
    writer.faults |= dict.fromkeys(PRODUCTS, {"question": "How many days does it all take?"})  # noqa: RUF024
    result = writer.write(count=2)
    assert (result.tasks, result.dropped) == (1, {"repeated": 7})


@pytest.mark.parametrize("has_embedder", [True, False])
def test_a_question_that_another_document_answers_is_not_called_unanswerable(
    writer, monkeypatch, has_embedder
):
    async def missing(texts):
        raise Halt("The embedder is missing.", "Get it.")

    if not has_embedder:
        monkeypatch.setattr(from_documents, "embedded", missing)
    for name in PRODUCTS[1:]:  # too short to be asked about themselves
        Path("docs", f"z-{name}.md").write_text(f"The {name} costs 5.")
    result = writer.write(count=14)
    unanswerable = [t for t in read_tasks(Path("tasks.jsonl")) if "unanswerable" in t.tags]
    assert [task.question for task in unanswerable] == ["What is the price of the anchor?"]
    assert result.dropped == {"answerable after all": 7}
    assert any("by words alone" in note for note in result.notes) != has_embedder


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("use the settings page to set max_days to -5", "Use the [settings page](a.md) to\nset `max_days` to -5."),  # noqa: E501
        ("fine", "It is **not** \ufb01ne."),
        ("It is NOT free", None),
        ("It is not fine.", "It is **not** \ufb01ne."),
        ("It is fine.", None),
        ("set max_days to 50", None),
    ],
)  # fmt: skip
def test_a_quote_is_taken_from_the_document_and_not_from_the_model(quote, found):
    text = "Use the [settings page](a.md) to\nset `max_days` to -5. It is **not** \ufb01ne."
    assert quoted_in(text, quote) == found


def test_no_secret_reaches_the_model_or_the_file(writer, provider):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    page = Path("docs/anchor.md")
    page.write_text(page.read_text().replace(" days,", f" days with {key},"))
    writer.faults["anchor"] = {"quote": "days with [secret]"}
    result = writer.write(count=8)
    assert "2 secrets became [secret]." in result.notes
    assert result.dropped["about a secret"] >= 1
    assert key not in repr(provider.requests) + Path("tasks.jsonl").read_text()


def test_a_cap_writes_nothing_and_a_second_run_pays_only_for_the_rest(writer, provider):
    with pytest.raises(judge.RunAborted, match=r"max.calls"):
        writer.write(count=3, max_calls=4)
    assert len(provider.requests) == 4
    assert not Path("tasks.jsonl").exists()
    writer.write(count=3)
    assert len(provider.calls_to("writer")) == 6
    assert writer.write("again.jsonl", count=3).calls == 0
    assert Path("again.jsonl").read_text() == Path("tasks.jsonl").read_text()


def test_the_command_says_what_it_did_and_refuses_before_it_spends(writer, provider, cli):
    Path("docs/logo.png").write_bytes(b"")
    command = ["tasks", "docs", "--out", "tasks.jsonl", "--count", 3]
    model = ["--model", "openai/writer", "--api-base", f"{provider.url}/v1"]
    assert "Name one with --model" in cli(*command, code=2).stderr
    said = cli(*command, *model).stdout
    assert "Wrote 3 tasks to tasks.jsonl, from 8 documents." in said
    assert "logo.png" in said
    provider.requests.clear()
    assert "already exists" in cli(*command, *model, "--seed", 1, code=2).stderr
    assert not provider.requests
    provider.models["broken"], model[1] = lambda _: error(400, "Not today."), "openai/broken"
    failed = cli("tasks", "docs", "--out", "b.jsonl", "--count", 1, *model, code=3)
    assert "Not today" in failed.stderr
    assert not Path("b.jsonl").exists()


@pytest.mark.slow
def test_the_guides_commands_run(writer, provider, cli):
    page = DOCS / "guides" / "documents.md"
    shown = blocks("guides/documents.md")
    assert page.read_text("utf-8") == outputs.with_todays_outputs(page)
    Path("docs/anchor.md").rename("handbook/anchor.md")  # which the simulated writer understands
    for name in ("returns.md", "repairs.html"):
        Path("handbook", name).unlink()
    command = shlex.split(re.sub(r"gemini/\S+", "openai/writer", shown["sh"].splitlines()[0]))
    said = cli(*command[1:], "--api-base", f"{provider.url}/v1").stdout
    assert "Wrote 3 tasks to study/written.jsonl" in said
