"""A gate does not pass on the part of its input that happened to be read or sent."""

from pathlib import Path

from batch_server import BatchServer

from synthesis.llm.batches import queue


def test_a_path_to_the_reference_must_match_in_every_row(project, cli):
    rows = [
        {"question": f"Question {n}?", "answer": "yes"}
        | ({"gold": {"text": "yes"}} if n % 2 else {"gold": {"value": "no"}})
        for n in range(100)
    ]
    project.rows("bot.jsonl", rows)
    Path("checks.yaml").write_text("exact: {equals: reference}")

    def gate(path, code):
        flags = "--checks", "checks.yaml", "--require", "exact=0.9"
        return cli("grade", "bot.jsonl", *flags, "--column", f"reference={path}", code=code).output

    said = " ".join(gate("gold.text", code=2).split())
    assert "line 1" in said
    assert "'reference=gold.text || OTHER'" in said
    assert """'reference=gold.text || `""`'""" in said
    gate("gold.text || gold.value", code=1)
    gate('gold.text || `""`', code=0)


def test_a_trial_of_one_task_takes_the_executor_that_was_asked_for(project, cli, monkeypatch):
    monkeypatch.setattr(queue, "POLL_EVERY_S", 0)
    server = BatchServer(project.provider)
    study = project.study()
    cli("run", study, "--task", "t1", "--executor", "batch", "--wait")
    assert (list(map(len, server.batches)), project.provider.calls_to()) == ([2], [])
