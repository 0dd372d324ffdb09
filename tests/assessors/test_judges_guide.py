"""The guide to judges, as it is written, and what a study file adds to a judge."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from repository import ROOT, blocks
from test_probability_mode import MODE, leaning_judge

import judge


@pytest.fixture
def commands(provider, monkeypatch):
    def by_reference(asked):
        first = re.search(r"<reply_a>(.*)", asked.text)[1]
        return "[[A]]" if re.search("<facts>(.*)</facts>", asked.text)[1] in first else "[[B]]"

    def by_letter(asked):
        is_first = (
            re.search("Correct answer: (.*)", asked.text)[1] in asked.text.split("Answer ")[1]
        )
        asked.body["messages"] = [{"content": f"quality={is_first:d} quality={not is_first:d}"}]
        return leaning_judge(skill=30, lean=0)(asked)

    provider.models = {"gpt-5.2": by_reference, "gpt-5.4-mini": by_letter}
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    shutil.copytree(ROOT / "tasks" / "example", ".", dirs_exist_ok=True)
    return [shlex.split(line)[1:] for line in blocks("guides/judges.md")["sh"].splitlines()]


def test_each_judge_of_the_guide_prefers_the_right_answers(commands, ask):
    rates = [ask(*command)["comparisons"][0]["win_rate"]["estimate"] for command in commands]
    assert rates == pytest.approx([0.8] * 3)  # only new is right on 21 of 30 tasks, and both on 6


@pytest.mark.slow
def test_the_prompts_text_belongs_to_the_study(commands):
    file = Path("my_judge.txt")
    before = judge.run_study("own-prompt.yaml")
    file.write_text(file.read_text().replace("briefly", "at length"))
    assert judge.run_study("own-prompt.yaml").folder != before.folder
    file.unlink()
    judge.drift.record(before.folder, out="anchors")
    assert judge.drift.check("anchors").changed == 0


def test_a_provider_without_probabilities_is_refused(project, cli):
    study = project.study(judge={"models": [{"name": "groq/any", **MODE}]})
    assert "gives no token probabilities" in " ".join(cli("run", study, code=2).output.split())


@pytest.mark.slow
def test_timid_shares_do_not_let_a_worse_candidate_pass(project, provider):
    provider.models["judge"] = leaning_judge(skill=0.02)
    project.plant(old=[2] * 90 + [1] * 10, new=[1] * 90 + [2] * 10)
    claim, decision = {"verdict": "not_worse"}, {"min_effect": 0.02}
    report = judge.run_study(project.study(judge_settings=MODE, claim=claim, decision=decision))
    [result] = report.comparisons
    assert result.position.beats_chance
    assert 0.45 < result.win_rate.low < result.win_rate.high < 0.55
    assert result.pairs_won.estimate == pytest.approx(0.1)
    assert (result.verdict, report.claim.status) == ("inconclusive", "failed")
    [from_file] = judge.analyze(report.folder / "verdicts.jsonl", baseline="old").comparisons
    assert from_file.pairs_won.estimate == pytest.approx(0.1)
