import json
import re
import time
import tomllib
from pathlib import Path

import pytest
import yaml
from loopback import fair_judge
from markdown_it import MarkdownIt

import judge
from judge.cli import progress
from judge.readers.study.study_files import bundled, load_rubric
from judge.study.lineage import self_judging_risk

HOSTILE = "\x1b[2J[bold]<script>![x](http://127.0.0.1/x)|*a*"


def test_the_answer_comes_first_and_progress_goes_to_stderr(project, cli):
    project.plant(old=[1] * 8, new=[3] * 8)
    result = cli("run", project.study())
    assert result.stdout.startswith("new is better than old (win rate 100%, 95% interval")
    assert "judging 16/16, 0 failed, cost unknown" in result.stderr


def test_every_null_has_a_reason(project, cli):
    result = json.loads(cli("run", project.study(), "--json").stdout)["comparisons"][0]

    def nulls(node, path=""):
        for key, value in node.items():
            if isinstance(value, dict):
                yield from nulls(value, f"{path}{key}.")
            elif value is None:
                yield path + key

    unexplained = [p for p in nulls(result) if not p.startswith((*result["unknown"], "by_"))]
    assert "noise.flip_rate" in result["unknown"]
    assert unexplained == []


def test_one_task_shows_both_answers_and_each_verdict(project, provider, cli):
    output = cli("run", project.study(repeats=2), "--task", "t3").stdout
    assert "Reply 3 quality=1" in output
    assert "Reply 3 quality=2" in output
    assert output.count("new wins") == len(provider.requests) == 4
    cli("run", project.study(repeats=2))
    assert len(provider.requests) == 32
    assert "no task 't33'. Some ids: t3" in cli("run", "study.yaml", "--task", "t33", code=2).stderr


def test_a_log_gets_each_state_of_the_progress_once(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0.01)
    with progress.progress_line() as update:
        update(judge.Progress("judging", 4, 4, 0, 0.0))
        time.sleep(0.2)
    assert capsys.readouterr().err.count("judging 4/4") == 1


@pytest.mark.slow
def test_text_stays_text_in_the_terminal_and_markdown(project, provider, cli, tmp_path):
    project.rows("tasks.jsonl", [{"id": "t0", "question": HOSTILE, "tags": [HOSTILE]}])
    project.arms[HOSTILE] = project.arms.pop("new")
    for arguments in ([], ["--task", "t0"]):
        output = cli("run", project.study(), "--out", "run", *arguments).stdout
        assert "\x1b" not in output
        assert "[bold]<script>" in output
    page = MarkdownIt().enable("table").render((tmp_path / "run" / "report.md").read_text())
    assert not re.search(r"<(script|img|a|em)\b", page)
    assert "[bold]&lt;script&gt;![x](http://127.0.0.1/x)|*a*</td>" in page


@pytest.mark.slow
def test_the_example_is_a_whole_study_and_overwrites_nothing(cli, ask, tmp_path):
    cli("init", "shop", "--example")
    assert ask("plan", "shop")["judge_calls"] == 60
    (tmp_path / "new.csv").write_text("mine")
    assert "new.csv already exists" in cli("init", "--example", code=2).stderr
    assert not (tmp_path / "old.csv").exists()
    assert "takes no --repo" in cli("init", "x", "--example", "--repo", ".", code=2).stderr


def test_init_writes_a_study_that_runs_and_overwrites_nothing(provider, cli, tmp_path):
    cli("init", "mine")
    path = tmp_path / "mine" / "study.yaml"
    study = yaml.safe_load(path.read_text())
    authors = [arm["model"] for arm in study["arms"].values()]
    assert self_judging_risk([study["judge"]["models"][0]["name"]], authors) == "none"
    provider.models |= {"writer": lambda asked: "quality=2", "judge": fair_judge}
    for arm in study["arms"].values():
        arm["model"] = provider.model("writer")
    study["judge"] = {"models": [provider.model()], "repeats": 1}
    path.write_text(yaml.safe_dump(study))
    assert judge.run_study(path).comparisons[0].tasks.scored == 12
    assert "already exists" in cli("init", "mine", code=2).stderr
    assert yaml.safe_load(path.read_text()) == study


@pytest.mark.parametrize(
    "name", ["helpfulness", "correctness", "groundedness", "engineering", "summary"]
)
def test_built_in_rubrics_load(name):
    assert load_rubric(name, bundled("rubrics")).name == name


def test_correctness_needs_references(project, cli):
    assert "needs a 'reference'" in cli("run", project.study(rubric="correctness"), code=2).stderr


def test_the_judge_can_be_shown_a_column(project, provider):
    project.rows("tasks.jsonl", [{"id": "t0", "question": "Sum up.", "article": "The source."}])
    judge.run_study(project.study(judge={"models": provider.model(), "show": "article"}))
    assert "<material>\narticle: The source.\n</material>" in provider.requests[0].text


def test_the_version_is_the_packages(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert cli("--version").stdout == f"blind-judge {project['version']}\n"
