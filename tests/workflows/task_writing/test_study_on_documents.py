"""`judge init --docs`, from the folder to a report."""

import json
import re
from pathlib import Path

import pytest
import yaml
from document_files import PRODUCTS, write_handbook, write_pdf
from loopback import verdict

import judge
from judge.readers.study.study_files import load_rubric
from judge.readers.tables.tasks import read_evidence, read_tasks


@pytest.mark.slow
def test_the_study_is_planned_and_run_with_no_git_history(tmp_path, provider, cli, ask):
    cli("init", "study", "--docs", write_handbook(tmp_path / "docs"), "--max-tasks", 12)
    file, criteria = Path("study/study.yaml"), [*load_rubric("correctness", Path()).criteria]
    study = yaml.safe_load(file.read_text())
    for arm in study["arms"].values():
        arm["model"] = provider.model("writer")
    study["judge"]["models"] = [provider.model()]
    study["context"]["embedder"] = provider.model("embedder")
    file.write_text(yaml.safe_dump(study))

    def writer(asked):
        if "response_format" not in asked.body:
            return f"An answer from {len(asked.text)} characters."
        source = re.search(r"\[(.*?)\]", asked.text)[1]
        claim = {"text": f"It covers {source}.", "field": "purpose", "level": "low"}
        return json.dumps({"claims": [claim | {"sources": [source]}]})

    provider.models = {"writer": writer, "judge": lambda _: verdict(1, 1, criteria=criteria)}
    assert "synthesis" in cli("plan", "study").stdout
    assert not provider.requests
    (result,) = ask("run", "study")["comparisons"]
    assert (result["tasks"]["scored"], result["tasks"]["independent"]) == (12, len(PRODUCTS))
    prompts = [each.body["messages"][0]["content"] for each in provider.calls_to("writer")]
    assert sum("notes on one document" in each for each in prompts) == len(PRODUCTS)


def test_each_reference_comes_from_the_passage_that_its_task_names(tmp_path):
    judge.init_study("study", docs=write_handbook(tmp_path / "docs"))
    passages = {each.id: each for each in read_evidence(Path("study/evidence.jsonl"))}
    tasks = read_tasks(Path("study/tasks.jsonl"))
    assert {task.tags for task in tasks} == {("detail",), ("documentation",)}
    assert {task.relevant[0] for task in tasks} == set(passages)
    for task in tasks:
        passage = passages[task.relevant[0]]
        assert passage.text in task.reference
        assert task.group == passage.paths[0]
        assert all(fact.isdigit() and fact not in task.question for fact in task.key_facts)


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("Staff may carry over 12 days of unused holiday each year.", "12"),
        ("Pass the `--dry-run` flag to preview every planned change.", "--dry-run"),
        ("All expense claims go to Central Accounts for final approval.", "Central Accounts"),
        ("Visitors must always wear bright helmets inside workshops.", "helmets inside workshops"),
        ("退货必须在收到商品之后的30天内提出申请。", "30"),
    ],
)
def test_a_document_with_no_heading_still_gets_a_question(text, missing):
    Path("a.txt").write_text(text, "utf-8")
    judge.init_study("study", docs="a.txt")
    (task,) = read_tasks(Path("study/tasks.jsonl"))
    assert task.key_facts == (missing,)
    assert text.replace(missing, "____") in task.question


def test_unread_files_and_a_small_n_are_told(tmp_path, caplog):
    write_pdf(write_handbook(tmp_path / "docs") / "scan\n: [.pdf", "")
    study = judge.init_study("study", docs="docs").read_text()
    assert "Not read (a PDF with no text, such as a scan): scan" in caplog.text
    assert "so n is 8" in caplog.text
    assert study.endswith('#   "scan\\n: [.pdf"\n')


def test_nothing_is_overwritten_or_half_written(tmp_path, cli):
    write_handbook(tmp_path / "docs")
    Path("evidence.jsonl").write_text("mine")
    assert "evidence.jsonl already exists" in cli("init", "--docs", "docs", code=2).stderr
    assert "not both" in cli("init", "new", "--docs", "docs", "--repo", ".", code=2).stderr
    assert "no such folder" in cli("init", "new", "--docs", "absent", code=2).stderr
    assert Path("evidence.jsonl").read_text() == "mine"
    assert sorted(path.name for path in Path().iterdir()) == ["docs", "evidence.jsonl"]
