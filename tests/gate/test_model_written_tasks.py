"""The model in a task file's `written_by` column counts toward self-judging."""

import json

import pytest
from loopback import fair_judge

JUDGE, OTHER = "openai/gpt-5.4", "anthropic/claude-sonnet-5"


@pytest.fixture
def written(project):
    """Plants a clear win for `new`, on 30 tasks of which a model wrote some."""
    project.plant(old=[1] * 30, new=[2] * 30)
    project.provider.models["gpt-5.4"] = fair_judge

    def write(writer, count=30):
        project.rows(
            "tasks.jsonl",
            (
                {"id": f"t{i}", "question": f"Question {i}?", "reference": "quality=2"}
                | {"quote": "It is so.", "written_by": writer if i < count else None}
                for i in range(30)
            ),
        )

    return write


def compare(ask, project, old, new, code):
    flags = ["--judge", JUDGE, "--api-base", f"{project.provider.url}/v1", "--repeats", 1]
    flags += ["--author", f"old={old}", "--author", f"new={new}", "--tasks", "tasks.jsonl"]
    report = ask("compare", "old.jsonl", "new.jsonl", *flags, "--require", "better", code=code)
    return {each["code"]: each for each in report["comparisons"][0]["doubts"]}


@pytest.mark.slow
def test_compare_says_that_the_judge_wrote_the_tasks_and_a_good_candidate_passes(
    written, ask, project
):
    written(JUDGE)
    doubts = compare(ask, project, OTHER, OTHER, code=0)
    assert doubts["self_judging"]["status"] == "warning"
    assert f"{JUDGE} wrote 30 of the 30 tasks" in doubts["self_judging"]["finding"]
    assert "unused_columns" not in doubts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("writer", "count", "old", "new", "is_blocked"),
    [
        (OTHER, 30, "gemini-3", OTHER, True),
        ("claude-haiku-4-5", 30, "gemini-3", OTHER, True),
        (OTHER, 30, OTHER, OTHER, False),
        (OTHER, 30, OTHER, "gemini-3", False),
        (OTHER, 3, "gemini-3", OTHER, False),
        ("human", 30, "gemini-3", OTHER, False),
    ],
)
def test_an_arm_does_not_win_on_references_that_only_its_family_wrote(
    written, ask, project, writer, count, old, new, is_blocked
):
    written(writer, count)
    assert ("own_references" in compare(ask, project, old, new, int(is_blocked))) == is_blocked


@pytest.mark.slow
def test_run_and_grade_name_the_writer(written, ask, project):
    written(JUDGE)
    report = ask("run", project.study(judge_settings={"name": "gpt-5.4"}))
    assert f"is of the family of the judge {JUDGE}" in json.dumps(report["comparisons"])
    project.provider.models["gpt-5.4"] = lambda _: '{"explanation": "ok", "result": "yes"}'
    flags = ["--judge", JUDGE, "--api-base", f"{project.provider.url}/v1"]
    report = ask("grade", "new.jsonl", "--tasks", "tasks.jsonl", "--ask", "Is it right?", *flags)
    (doubt,) = (each for each in report["doubts"] if each["code"] == "self_judging")
    assert f"{JUDGE} wrote 30 of the 30 tasks" in doubt["finding"]
