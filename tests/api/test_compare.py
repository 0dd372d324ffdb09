import itertools
import re
from pathlib import Path

import pytest
from loopback import verdict


@pytest.fixture
def compare(project, provider, ask, cli):
    def run(*arguments, code=0, as_text=False):
        fixed = "--judge", "openai/judge", "--api-base", f"{provider.url}/v1", "--repeats", 1
        if as_text:
            return cli("compare", *arguments, *fixed, code=code).output
        return ask("compare", *arguments, *fixed, code=code)

    return run


@pytest.fixture
def prompts(project, provider):
    def obey(asked):
        level = re.search(r"level (\d)", str(asked.body["messages"]))[1]
        return f"To {asked.text} quality={level}"

    provider.models["writer"] = obey
    Path("old.txt").write_text('Write at level 1. {# keep #} {% this %} {{"a": 1}}\n')
    Path("new.txt").write_text("At level 3: {{ question }}\n")
    return "--tasks", "tasks.jsonl", "--model", "openai/writer"


def test_a_prompt_is_the_system_prompt_unless_it_has_a_variable(compare, prompts, provider):
    (result,) = compare("old.txt", "new.txt", *prompts, "--require", "better")["comparisons"]
    assert (result["baseline"], result["verdict"]) == ("old", "better")
    sent = [[m["content"] for m in a.body["messages"]] for a in provider.calls_to("writer")]
    assert [Path("old.txt").read_text().strip(), "Question 0?"] in sent
    assert ["At level 3: Question 0?"] in sent


def test_the_written_study_repeats_the_run(compare, prompts, provider, ask):
    first, made = compare("old.txt", "new.jsonl", *prompts), len(provider.requests)
    (folder,) = Path("runs").iterdir()
    assert ask("run", folder / "study.yaml") == first
    assert len(provider.requests) == made
    assert ask("run", folder / "study.yaml", "--fresh")["comparisons"] == first["comparisons"]
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.slow
def test_the_verdict_is_followed_by_the_worse_tasks_and_why(compare, project):
    project.plant(old=[2] * 8, new=[3, 3, 1, 3, 0, 3, 2, 3])
    lines = compare("old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", as_text=True).splitlines()
    at = lines.index("Worse on 2 of 8 tasks. In the judge's reasons, A is old and B is new.")
    assert lines[at + 1 : at + 3] == ["- t4 (-2.00): Question 4?", '  "simulated"']
    assert lines[at + 3].startswith("- t2 (-1.00)")


@pytest.mark.slow
def test_a_prompt_against_itself_draws_separate_answers(compare, prompts, provider):
    draws = itertools.count()
    provider.models["writer"] = lambda asked: (
        f"Draw {next(draws)} quality={len(provider.requests) % 4}"
    )
    (result,) = compare("new.txt", "new.txt", *prompts)["comparisons"]
    assert (len(provider.calls_to("writer")), result["tasks"]["identical"]) == (16, 0)
    assert result["noise_floor"] == pytest.approx(
        (result["delta"]["high"] - result["delta"]["low"]) / 2
    )
    assert "noise floor" in result["reasons"][0]


def answer_rows(project, name, ids, score):
    rows = ({"id": i, "question": f"Q{i}?", "answer": f"{i} quality={score}"} for i in ids)
    project.rows(name, rows)


@pytest.mark.slow
def test_tasks_on_one_side_are_listed_and_many_block_the_gate(compare, project):
    answer_rows(project, "a.jsonl", range(12), 0)
    answer_rows(project, "b.jsonl", range(3, 14), 3)
    report = compare("a.jsonl", "b.jsonl")
    assert report["one_sided"] == {"a": ["12", "13"], "b": ["0", "1", "2"]}
    assert report["comparisons"][0]["tasks"]["scored"] == 9
    output = compare("a.jsonl", "b.jsonl", "--require", "better", code=1, as_text=True)
    assert "with no answer from b: 0, 1, 2." in output
    assert "35.7% of the tasks were on one side only" in output


def test_answers_to_no_task_are_listed(compare, project):
    project.answers("new", [f"{i} quality=2" for i in range(9)])
    assert (
        "no such task: t8."
        in compare("old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl")["notes"][0]
    )


def test_one_id_with_two_questions_is_refused(compare, project):
    answer_rows(project, "a.jsonl", range(3), 1)
    project.rows("b.jsonl", [{"id": 1, "question": "Q2?", "answer": "x"}])
    assert "b.jsonl, line 1: the task '1' has another" in compare(
        "a.jsonl", "b.jsonl", code=2, as_text=True
    )


@pytest.mark.slow
def test_conversations_reach_the_model_and_the_judge(compare, prompts, project, provider):
    turns = [("user", "Hi"), ("assistant", "Hello"), ("user", "And now?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    project.rows("tasks.jsonl", [{"question": messages}])
    project.rows("mine.jsonl", [{"question": messages, "answer": "quality=1"}])
    compare("mine.jsonl", "new.txt", *prompts)
    sent = provider.calls_to("writer")[0].body["messages"]
    assert sent == [*messages[:2], {"role": "user", "content": "At level 3: And now?"}]
    assert "assistant: Hello" in provider.calls_to()[0].text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ([1, 1, 2, 2] * 15, [2, 2, 1, 1] * 10 + [2] * 20, "passed"),
        ([1, 2] * 4, [2, 1] * 4, "pending_evidence"),
        ([3] * 12, [1] * 12, "failed"),
        ([1, 2] * 4, [1, 2] * 4, "passed"),  # the very same answers
    ],
)
def test_not_worse_needs_the_loss_ruled_out(compare, project, old, new, status):
    project.plant(old=old, new=new)
    arguments = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--require", "not-worse"
    assert compare(*arguments, code=int(status != "passed"))["claim"]["status"] == status


@pytest.mark.slow
def test_a_judge_that_cannot_see_does_not_open_the_gate(compare, project, provider):
    project.plant(old=[3] * 60, new=[0] * 60)
    provider.models["judge"] = lambda asked: verdict(2, 1)
    arguments = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--require", "not-worse"
    assert "near chance" in compare(*arguments, code=1)["claim"]["reasons"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old.txt", "new.txt"], "needs --model"),
        (["old.jsonl", "new.jsonl"], "may also come from --tasks"),
        (["old.txt", "gone.txt", "--model", "m", "--tasks", "tasks.jsonl"], "gone.txt: no such"),
        (["old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--margin", "-1"], "margin"),
    ],
)
def test_what_is_missing_is_named(compare, prompts, arguments, message):
    assert message in compare(*arguments, code=2, as_text=True)


@pytest.mark.slow
def test_empty_answers_do_not_hide_a_loss_and_an_edited_study_is_kept(compare, project):
    project.plant(old=[2] * 100, new=[2] * 100)
    project.answers("new", [f"{i} quality={1 + i % 3}" * (i >= 10) for i in range(100)])
    arguments = "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--require", "not-worse"
    claim = compare(*arguments, "--out", "ab", code=1)["claim"]
    assert "10 of 100 pairs were lost, and are left out. The result depends" in claim["reasons"][0]
    Path("ab/study.yaml").write_text("edited")
    compare(*arguments, "--out", "ab", code=1)
    assert Path("ab/study.yaml").read_text() == "edited"
