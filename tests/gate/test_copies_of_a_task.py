"""Copies of a task are one unit, and tasks that only share their question are not."""

import pytest

import judge
from judge.records.units import groups_of_copies
from judge.testing import assert_better, assert_pass_rate

SPELLINGS = ["What is it?", "what is it?", "WHAT  IS IT ?", " What is\nit?"]
ANY = {"any": {"regex": "."}}


def questions(copies, others=9):
    return [SPELLINGS[n % 4] for n in range(copies)] + [f"Question {n}?" for n in range(others)]


def plant(project, asked, **columns):
    """The candidate wins the first 20 tasks, and loses the last 3."""
    project.plant(old=[1] * 20 + [3] * 3, new=[2] * 23)
    rows = ({"id": f"t{n}", "question": question} for n, question in enumerate(asked))
    project.rows(
        "tasks.jsonl", (row | {k: v + row["id"] for k, v in columns.items()} for row in rows)
    )


@pytest.mark.slow
@pytest.mark.parametrize("stop_early", [False, True])
def test_winning_one_question_twenty_times_is_one_win(project, stop_early):
    plant(project, questions(20, 3), request_id="r")
    study = project.study(decision={"stop_early": stop_early}, claim={"verdict": "better"})
    assert judge.plan(study).tasks == 4
    report = judge.run_study(study)
    assert report.claim.status != "passed"
    assert report.comparisons[0].tasks.independent <= 4
    assert "Copies of a task count as one task" in str(report.notes)
    assert "lower by 19" in str(judge.analyze(report.folder).notes)


@pytest.mark.slow
def test_one_question_on_twenty_contexts_is_twenty_tasks(project):
    plant(project, questions(20, 3), context="A passage for ")
    report = assert_better(project.study())
    assert report.comparisons[0].tasks.independent == 23
    assert "Copies" not in str(report.notes)


@pytest.mark.parametrize(
    ("column", "units"),
    [
        *[(name, 1) for name in ("tags", "group", "created_at", "source", "ticket_id", "score")],
        *[(name, 6) for name in ("reference", "key_facts", "context", "document", "city")],
    ],
)
def test_what_sets_two_tasks_of_one_question_apart(column, units):
    tasks = [{"question": q, column: f"value {n}"} for n, q in enumerate(questions(6, 0))]
    report = judge.grade([f"Reply {n}" for n in range(6)], tasks=tasks, checks=ANY)
    assert report.grades["system"]["any"].pass_rate.n == units


def test_a_program_may_look_up_an_id_and_a_model_sees_only_its_prompt(project):
    tasks = [{"question": "My balance?", "user_id": n, "city": f"City {n // 2}"} for n in range(6)]
    report = judge.grade(lambda task: str(task["user_id"]), tasks=tasks, checks=ANY, name="it")
    assert report.grades["it"]["any"].pass_rate.n == 6
    project.rows("tasks.jsonl", tasks)
    for prompt, units in (("{{ question }}", 1), ("{{ question }} {{ city }}", 3)):
        arm = {"model": project.provider.model("writer"), "prompt": prompt}
        study = judge.Study(tasks="tasks.jsonl", arms={"it": arm}, checks=ANY)
        assert judge.plan(study).tasks == units


def test_copies_in_a_file_of_answers_do_not_lift_a_pass_rate(project):
    rows = [
        {"id": n, "question": q, "Bot": f"{'Right' if n < 200 else 'Wrong'} {n}", "latency_s": n}
        for n, q in enumerate(questions(200, 5))
    ]
    project.rows("bot.jsonl", rows)
    report = judge.grade("bot.jsonl", checks={"c": {"regex": "Right"}}, columns={"answer": "Bot"})
    assert report.grades["bot"]["c"].pass_rate.estimate == pytest.approx(1 / 6, abs=1e-3)
    with pytest.raises(AssertionError):
        assert_pass_rate(report, "c", 0.9)


@pytest.mark.parametrize(("column", "units"), [("row_id", 10), ("context", 59)])
def test_copies_in_a_file_of_verdicts_or_grades_are_one_unit(column, units):
    rows = [{"task": n, "question": q, column: f"v{n}"} for n, q in enumerate(questions(50))]
    verdicts = [
        row | {"first": first, "second": second, "winner": "new" if n < 50 else "old"}
        for n, row in enumerate(rows)
        for first, second in (("old", "new"), ("new", "old"))
    ]
    report = judge.analyze(verdicts, baseline="old")
    assert report.comparisons[0].tasks.independent == units
    assert (report.comparisons[0].verdict == "better") == (units == 59)
    graded = judge.grade([row | {"passed": n < 50} for n, row in enumerate(rows)])
    assert graded.grades["system"]["passed"].pass_rate.n == units
    assert all(("lower by 49" in str(each.notes)) == (units == 10) for each in (report, graded))


def test_groups_that_share_a_copy_are_joined_whatever_the_order_of_the_rows():
    keys = {"a": "x", "b": "x", "c": "y", "d": "y", "e": "z", "f": "z"}
    groups = {"a": "one", "b": "two", "c": "two", "d": None, "e": None, "f": None, "g": "two"}
    joined, removed = groups_of_copies(keys, groups)
    assert (removed, {joined[task] for task in "bcdg"}) == (3, {"one"})
    assert joined["e"] == joined["f"] != "one"
    assert groups_of_copies(dict(reversed(keys.items())), groups) == (joined, removed)


def test_a_study_that_was_frozen_with_copies_is_still_the_frozen_one(project, monkeypatch):
    plant(project, questions(20, 3))
    study = project.study(checks=ANY, pairwise=False)
    with monkeypatch.context() as patch:  # as it was frozen when copies were not looked for
        patch.setattr("judge.readers.study.inputs.with_copies_grouped", lambda tasks, _: tasks)
        judge.freeze(study)
        before = judge.run_study(study)
    report = judge.run_study(study)
    assert (report.registration.exploratory, report.grades["new"]["any"].pass_rate.n) == (False, 4)
    assert judge.analyze(before.folder).grades["new"]["any"].pass_rate.n == 23
