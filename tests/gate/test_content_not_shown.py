"""A row on which the judge or the grader was not shown everything counts against the candidate."""

import pytest
from graders import ASK, GOOD, grader
from loopback import completion

import judge
from judge.readers.tables.chat_cells import reply_in
from judge.testing import assert_not_worse, assert_pass_rate
from synthesis.core.transcripts import lacks_content


def picture(name):
    return {"type": "image_url", "image_url": {"url": f"https://example.com/{name}.png"}}


def write_chats(project, pictures, where="assistant"):
    """Writes two arms' chats, whose words are the same, and whose first few have a picture."""
    for arm in ("old", "new"):
        chats = []
        for n in range(20):
            said = {"user": f"Draw number {n}.", "assistant": f"Here is {n}. quality=2"}
            parts = {role: [{"type": "text", "text": text}] for role, text in said.items()}
            parts[where] += [picture(arm)] * (n < pictures)
            chats.append({"messages": [{"role": r, "content": c} for r, c in parts.items()]})
        project.rows(f"{arm}.jsonl", chats)


@pytest.mark.slow
@pytest.mark.parametrize(("pictures", "where"), [(20, "assistant"), (20, "user"), (0, "user")])
def test_chats_that_differ_only_in_a_picture_are_not_shown_to_be_as_good(project, pictures, where):
    write_chats(project, pictures, where)
    report = judge.compare("old.jsonl", "new.jsonl", judge=project.provider.model(), repeats=1)
    if pictures:
        with pytest.raises(AssertionError, match="not shown a picture"):
            assert_not_worse(report, margin=1)
    else:
        assert_not_worse(report, margin=1)


@pytest.mark.parametrize(("cell", "kinds"), [("[file not shown]", {"not_shown": 40}), ("", None)])
def test_a_verdict_file_that_holds_the_mark_is_marked(cell, kinds):
    rows = [
        {"task": n, "first": first, "second": second, "winner": "new"}
        | {"answer_first": f"Of {first}. {cell}", "answer_second": f"Of {second}."}
        for n in range(40)
        for first, second in (("old", "new"), ("new", "old"))
    ]
    (result,) = judge.analyze(rows, baseline="old").comparisons
    assert (result.damage and result.damage.kinds) == kinds
    assert (result.decision.action == "adopt") == (kinds is None)
    cut_off = [row | {"finish_reason_first": "length"} for row in rows]
    assert judge.analyze(cut_off, baseline="old").comparisons[0].decision.action != "adopt"


@pytest.mark.slow
@pytest.mark.parametrize(("checks", "passes"), [(ASK, False), (GOOD, True)])
def test_a_picture_marks_a_models_grade_and_not_a_grade_of_the_words(project, checks, passes):
    write_chats(project, pictures=15)
    project.provider.models["judge"] = grader
    model = project.provider.model() if checks is ASK else None
    report = judge.grade("new.jsonl", checks=checks, judge=model, require={"good": 0.7})
    assert (report.claim.status == "passed") == passes


@pytest.mark.slow
def test_a_column_of_pictures_marks_its_tasks(project):
    project.provider.models["judge"] = grader
    tasks = [{"question": "What is this?", "image_url": f"{n}.png"} for n in range(12)]
    answers = [f"Thing {n}, quality=2" for n in range(12)]
    report = judge.grade(answers, tasks=tasks, checks=ASK, judge=project.provider.model())
    with pytest.raises(AssertionError, match="12 not shown"):
        assert_pass_rate(report, "good", 0.5)


@pytest.mark.parametrize(
    "cells", [{"finish_reason": "length"}, {"answer": "[image not shown]"}, {}]
)
def test_a_recorded_grade_of_a_part_of_an_answer_is_marked(cells):
    rows = [{"task": n, "passed": True} | (cells if n < 20 else {}) for n in range(100)]
    assert judge.grade(rows, require={"passed": 0.9}).blocks_release == bool(cells)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "cause"), [("judge", "another grader"), ("writer", "another author")]
)
def test_a_grade_by_another_model_or_of_its_answer_is_marked(project, role, cause):
    replies = {"judge": grader, "writer": lambda asked: f"{asked.text} quality=2"}
    project.provider.models |= replies
    project.provider.models[role] = lambda asked: completion(
        replies[role](asked), model="weaker" if "Question 3" in asked.text else role
    )
    project.arms = {"it": {"model": project.provider.model("writer")}}
    report = judge.run_study(project.study(checks=ASK, claim={"min_pass_rate": {"good": 0.6}}))
    assert report.grades["it"]["good"].answers.doubtful == {cause: 1}
    assert report.claim.status == "pending_evidence"


WORDS = {"type": "text", "text": "Here it is."}


@pytest.mark.parametrize(
    "parts",
    [
        [WORDS, picture("a")],
        [picture("a"), "Here it is."],
        picture("a"),
        [{"type": "image", "source": {"type": "base64", "data": "AAAA"}}],
        [WORDS, {"type": "image", "url": "https://example.com/a.png"}],
        [WORDS, {"type": "input_audio", "input_audio": {"data": "AAAA"}}],
    ],
)
def test_bare_parts_are_read_as_they_are_in_a_message(parts):
    assert reply_in(parts)["answer"] == reply_in({"role": "assistant", "content": parts})["answer"]
    assert lacks_content(reply_in(parts)["answer"])


@pytest.mark.parametrize(
    "data", [[{"type": "file", "name": "a.txt"}], [picture("a"), {"type": "button"}], ["a"], []]
)
def test_an_answers_own_data_is_no_list_of_parts(data):
    assert reply_in(data) is None


@pytest.mark.slow
def test_a_picture_in_bare_parts_is_kept_from_the_judge_and_marked(project):
    for arm in ("old", "new"):
        said = [[WORDS | {"text": f"The {arm} {n}. quality=2"}, picture(arm)] for n in range(6)]
        rows = [{"question": f"Draw {n}.", "answer": parts} for n, parts in enumerate(said)]
        project.rows(f"{arm}.jsonl", rows)
    report = judge.compare("old.jsonl", "new.jsonl", judge=project.provider.model(), repeats=1)
    assert report.comparisons[0].damage.kinds == {"not_shown": 6}
    assert not any("example.com" in str(each.body) for each in project.provider.requests)
