"""Tables with no ids, in which a question comes more than once."""

import pytest

import judge
from judge.readers.tables.answers import read_answer_file
from judge.readers.tables.tasks import read_tasks


def answers_by_id(tmp_path, tasks, answers):
    (tmp_path / "tasks.csv").write_text(tasks)
    (tmp_path / "answers.csv").write_text(answers)
    file = read_answer_file(tmp_path / "answers.csv", read_tasks(tmp_path / "tasks.csv"))
    return {key: response.answer for key, response in file.responses.items()}


def test_every_row_of_one_file_is_graded_and_the_copies_count_once(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("question,reference,answer\n1+1?,2,2\n2+2?,4,4\n1+1?,2,3\n")
    report = judge.grade(path, checks={"right": {"equals": "reference"}})
    rate = report.grades["log"]["right"].pass_rate
    assert (rate.estimate, rate.n) == (0.75, 2)


def test_different_tasks_with_one_question_are_matched_in_their_order(tmp_path):
    tasks = "question,text\nSum up.,cats\nSum up.,dogs\n"
    found = answers_by_id(tmp_path, tasks, "question,answer\nSum up.,meow\nSum up.,woof\n")
    assert found == {"1": "meow", "2": "woof"}


def test_equal_tasks_are_matched_in_any_order(tmp_path):
    tasks = "question,answer\nHi?,old\nHi?,older\nBye?,oldest\n"
    found = answers_by_id(tmp_path, tasks, "question,answer\nBye?,c\nHi?,a\nHi?,b\n")
    assert found == {"3": "c", "2": "a", "1": "b"}


@pytest.mark.parametrize(
    "answers",
    [
        "question,text,answer\nSum up.,dogs,woof\nSum up.,cats,meow\n",
        "question,answer\nOther?,x\nSum up.,meow\nSum up.,woof\n",
    ],
)
def test_different_tasks_with_one_question_are_not_guessed_out_of_order(tmp_path, answers):
    tasks = "question,text\nSum up.,cats\nSum up.,dogs\nOther?,owls\n"
    with pytest.raises(judge.InputError, match=r"line \d: 2 different tasks ask this row's"):
        answers_by_id(tmp_path, tasks, answers)


def test_an_answer_too_many_is_refused_with_its_question(tmp_path):
    with pytest.raises(judge.InputError, match=r"line 3: the question 'Hi\?' has more answers"):
        answers_by_id(tmp_path, "question\nHi?\nBye?\n", "question,answer\nHi?,a\nHi?,b\n")
