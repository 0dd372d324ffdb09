"""What is taken from a reason, and the themes that a comparison shows at no cost."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import theme_errors
from browsing import HOSTILE
from loopback import quality, verdict
from repository import ROOT

import judge
from judge.analysis.themes import weighing
from judge.analysis.themes.reasons import remarks_in


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("{L} invents a source.", ["Invents a source"]),
        ("{W} is better because {L} invents a source. [[B]]", ["Invents a source"]),
        ("**{L}** reads well, but it invents a source.", ["Invents a source"]),
        ("{W} cites real papers, while {L} invents a source.", ["Invents a source"]),
        ("Both {L} and {W} cover tides. However, {L} is rude.", ["Is rude"]),
        ("{L} is short. It skips a step.", ["Is short", "Skips a step"]),
        ("{W} is clearer than {L}.", ["The other answer is clearer than this one"]),
        (
            "{L} is right, but {W} adds an example.",
            ["Is right", "The other answer adds an example"],
        ),
        ("I prefer {W}.", []),
        (
            "{L} is relevant. It is concise. It lacks an example. {W} is long. {W} wins.",
            ["Lacks an example"],
        ),
    ],
)
@pytest.mark.parametrize(
    "slots",
    [
        ("A", "B"),
        ("Answer A", "Answer B"),
        ("Assistant A's response", "Assistant B's response"),
        ("Response 1", "Response 2"),
        ("Output (a)", "Output (b)"),
        ("answer_a", "answer_b"),
        ("the first answer", "the second answer"),
    ],
)
def test_a_reason_gives_the_same_remarks_whichever_slot_lost(reason, said, slots):
    for is_first, (loser, winner) in ((True, slots), (False, slots[::-1])):
        remarks = remarks_in(reason.format(L=loser, W=winner), is_first)
        assert [each.as_name for each in remarks] == said


def test_an_article_is_no_slot_and_a_models_name_is():
    (remark,) = remarks_in("A citation is missing.", False)
    assert remark.as_name == "A citation is missing"
    (remark,) = remarks_in("gpt-4 is new, but gpt-4o is old.", None, ("gpt-4o", "gpt-4"))
    assert remark.as_name == "Is old"


def test_a_reason_that_never_varies_is_no_theme():
    row = {"first": "old", "second": "new", "winner": "first", "reasoning": "Judged by rule."}
    assert judge.explain([row | {"task": n} for n in range(20)], by_word=True).themes == []


@pytest.fixture
def run(project, provider, cli):
    """A run in which `new` loses 10 of 30 tasks over a citation, and its short output."""

    def reasoned(asked):
        a, b = map(quality, asked.answers)
        why = f"Answer {'AB'[b < a]} invents a citation. {HOSTILE}" if a != b else "Alike."
        return json.dumps(json.loads(verdict(a, b)) | {"explanation": why})

    provider.models["judge"] = reasoned
    project.plant(old=[2] * 30, new=[1] * 10 + [2] * 20)
    return cli("run", project.study(), "--out", "run").stdout


def test_a_comparison_shows_its_top_themes(run):
    assert 'Themes: Reasons that say "citation" (new 33.3%, old 0%).' in run
    (theme,) = json.loads(Path("run/report.json").read_text())["comparisons"][0]["themes"]
    assert (theme["favours"], theme["tasks"]) == ("old", [f"t{n}" for n in range(10)])


@pytest.mark.slow
def test_a_comparisons_themes_import_no_clustering_and_no_model(run):
    script = (
        "import sys, judge; assert judge.analyze('run').comparisons[0].themes; print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r}); {script}"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert {"scipy.cluster", "onnxruntime", "synthesis.llm"}.isdisjoint(done.stdout.split())


@pytest.mark.slow
def test_a_comparison_of_equal_arms_seldom_has_a_theme():
    results = (judge.analyze(theme_errors.equal(seed, 120)) for seed in range(40, 60))
    assert sum(bool(each.comparisons[0].themes) for each in results) <= 1


def test_a_very_large_comparison_leaves_its_themes_to_explain(run, monkeypatch):
    monkeypatch.setattr(weighing, "MOST_TASKS", 29)
    (result,) = judge.analyze("run").comparisons
    assert result.themes == []
    assert "judge explain" in result.unknown["themes"]


@pytest.mark.parametrize("file", ["run/report.html", "why/explanation.html"])
def test_a_page_filters_its_tasks_by_theme(run, visit, file):
    judge.explain("run", by_word=True, out="why")
    page = visit(file)
    assert page.inner_text("#count").startswith("30 of 30 tasks")
    page.select_option("#theme", label='1. Reasons that say "citation" (10)')
    assert sorted(page.locator("#listing tbody a").all_inner_texts()) == [
        f"t{n}" for n in range(10)
    ]
    assert page.url.endswith("#theme=1")
    page.click("#clear")
    assert page.inner_text("#count").startswith("30 of 30 tasks")
    assert visit(file, "#theme=1&task=t3").inner_text("#count").startswith("10 of 30 tasks")
    assert page.evaluate("window.ran") is None
