import json
import random

import pytest

import judge
from judge.records.tasks import Task
from judge.study.parts import parts_of

QUESTIONS = [f"What is {n} squared?" for n in range(30)]
IN_DEV = [2, 5, 12, 15, 25, 27, 28]


def tasks_of(questions, **fields):
    return [Task(id=str(n), question=q, **fields) for n, q in enumerate(questions)]


def by_question(questions):
    return dict(zip(questions, parts_of(tasks_of(questions)).values(), strict=True))


def test_a_third_is_dev():
    parts = list(by_question([f"Question {n}" for n in range(6000)]).values())
    assert parts.count("dev") / 6000 == pytest.approx(1 / 3, abs=0.02)


def test_the_split_never_changes():
    dev = [n for n, part in enumerate(by_question(QUESTIONS).values()) if part == "dev"]
    assert dev == IN_DEV


def test_a_task_keeps_its_part_when_others_are_added_and_the_rows_renumbered():
    more = QUESTIONS + [f"Another {n}" for n in range(50)]
    random.Random(0).shuffle(more)
    assert by_question(QUESTIONS).items() <= by_question(more).items()


def test_copies_share_a_part_whatever_their_case_spacing_or_unused_columns():
    copies = [
        Task(id=f"copy {n}", question=" " + q.upper().replace(" ", "  "), columns={"source": "b"})
        for n, q in enumerate(QUESTIONS)
    ]
    parts = parts_of(tasks_of(QUESTIONS) + copies)
    assert all(parts[str(n)] == parts[f"copy {n}"] for n in range(30))


def test_a_group_stays_whole_and_in_place_as_it_grows():
    tasks = [Task(id=str(n), question=f"Q{n}", group=f"g{n % 20}") for n in range(100)]
    few, parts = parts_of(tasks[:20]), parts_of(tasks[::-1])
    assert all(parts[str(n)] == few[str(n % 20)] for n in range(100))
    assert set(few.values()) == {"dev", "sealed"}


def test_groups_that_share_a_question_share_a_part():
    chain = [
        Task(id=f"{n}-{k}", question=f"Q{n + k}", group=f"g{n}") for n in range(20) for k in (0, 1)
    ]
    assert len(set(parts_of([*chain, Task(id="alone", question="Q7")]).values())) == 1


def test_one_question_about_many_documents_is_split_by_the_document():
    tasks = [
        Task(id=str(n), question="Summarise.", columns={"text": f"{n % 30}"}) for n in range(60)
    ]
    parts = parts_of(tasks, {"text"})
    assert set(parts.values()) == {"dev", "sealed"}
    assert all(parts[str(n)] == parts[str(n + 30)] for n in range(30))


def test_a_prompt_that_begins_to_use_a_column_moves_no_task():
    tasks = [Task(id=q, question=q, columns={"hint": q[::-1]}) for q in QUESTIONS]
    assert parts_of(tasks, {"hint"}) == parts_of(tasks)


def ids_in(report):
    return {json.loads(line)["id"] for line in (report.folder / "tasks.jsonl").open()}


@pytest.mark.slow
def test_every_function_takes_the_same_parts(project, cli):
    project.plant(old=[1] * 30, new=[2] * 30)
    study = project.study()
    shared = {"tasks": "tasks.jsonl"}
    pair = {"judge": lambda question, a, b: "A" if a > b else "B", "repeats": 1, **shared}
    found = {}
    for part in ("dev", "sealed"):
        reports = [
            judge.compare("old.jsonl", "new.jsonl", part=part, **pair),
            judge.pick("old.jsonl", "new.jsonl", part=part, **pair),
            judge.grade("new.jsonl", checks={"q": {"regex": "2"}}, part=part, **shared),
            judge.run_study(study, part=part),
        ]
        found[part] = ids_in(reports[0])
        for report in reports:
            assert ids_in(report) == found[part]
            assert not report.one_sided
            (note,) = (each for each in report.notes if "part" in each or "task" in each)
            assert note.startswith(f"This is the {part} part: {len(found[part])} of 30 tasks.")
    assert len(found["dev"]) + len(found["sealed"]) == len(found["dev"] | found["sealed"]) == 30
    assert "--part sealed" in cli("run", study, "--part", "dev").stdout


def test_an_answer_is_missing_only_from_its_own_part(project):
    project.plant(old=[1] * 30, new=[2] * 30)
    project.answers("new", [f"Reply {n}" for n in range(29)])
    checks = {"q": {"regex": "Reply"}}
    lacking = [
        judge.grade("new.jsonl", tasks="tasks.jsonl", checks=checks, part=part).one_sided
        for part in ("dev", "sealed")
    ]
    assert sorted(lacking, key=len) == [{}, {"new": ["t29"]}]


def test_a_part_that_cannot_be_had_is_refused():
    options = {"tasks": QUESTIONS[IN_DEV[0] :][:1], "checks": {"q": {"regex": "a"}}}
    with pytest.raises(judge.InputError, match="none of its tasks falls in the sealed part"):
        judge.grade(["a"], part="sealed", **options)
    with pytest.raises(judge.InputError, match="'dev' or 'sealed'"):
        judge.grade(["a"], part="test", **options)
    with pytest.raises(judge.InputError, match="Recorded grades are read whole"):
        judge.grade([{"task": "1", "passed": True}], part="dev")
