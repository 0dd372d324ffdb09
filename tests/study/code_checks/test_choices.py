"""`contains` and `equals` on questions of multiple choice."""

import pytest
from log_files import inspect_log, inspect_sample, lm_eval_sample, write

import judge
from judge.study.code_checks.choices import multiple_choice

QUESTION = "Which?\n\nA) Rome\nB) Oslo\nC) 42\nD) the USA"
LINES = {line[0]: line for line in QUESTION.splitlines()[2:]}


@pytest.mark.parametrize(
    ("answer", "chosen"),
    [
        ("ANSWER: B", "B"),
        ("It is a hard one.\n\n**Answer:** b.", "B"),
        ("A) Rome is tempting.\nANSWER: B", "B"),
        ("ANSWER: A\nNo, wait.\nANSWER: $\\boxed{B}$", "B"),
        ("ANSWER: A, I think", "A"),
        ("ANSWER: A because it is old", "A"),
        ("ANSWER: C) 42 is the one", "C"),
        ("ANSWER: B\nThis answer is a good one.", "B"),
        ("So the answer is (D).", "D"),
        ("B", "B"),
        ("Option B.", "B"),
        ("Not B) Oslo", ""),
        ("It isn't A) Rome, but B) Oslo.", "B"),
        ("The correct option is B.", "B"),
        ("Answer: Option B", "B"),
        ('The answer is "B"', "B"),
        ('{"answer": "B"}', "B"),
        ("<answer>B</answer>", "B"),
        ("Answer: [B]", "B"),
        ("Answer: B[1]", "B"),
        ("oslo.", "B"),
        ("42", "C"),
        ("B. Oslo", "B"),
        ("I pick B) Oslo, of course.", "B"),
        ("ANSWER: C, A", "AC"),
        ("ANSWER: AC", "AC"),
        ("ANSWER: A) Rome and C) 42", "AC"),
        ("ANSWER: A, B, C", "ABC"),
        ("A) Rome\nB) Oslo\nC) 42\nD) the USA", "ABCD"),
        ("A) Rome is wrong. It is Oslo.", "AB"),
        ("Answer: a city in the north", ""),
        ("The answer is A city in the north", ""),
        ("A town, and a cold one.", ""),
        ("ANSWER: A/E", ""),
        ("", ""),
    ],
)
def test_an_answer_passes_only_for_the_letters_that_it_chooses(answer, chosen):
    for right in ("A", "B", "C", "D", "AC"):
        asked = multiple_choice(QUESTION, "\n".join(LINES[letter] for letter in right))
        assert (asked.fault(answer) is None) == (right == chosen), right


def test_a_choice_may_itself_be_called_an_option():
    asked = multiple_choice("Which?\n\nA) Option 1\nB) Option 2", "B) Option 2")
    assert asked.fault("Option 2") is None
    assert asked.fault("Option 1") == "It chooses A, and B was expected."


@pytest.mark.parametrize(
    ("question", "reference"),
    [
        (QUESTION, "Oslo"),
        (QUESTION, "B) Bern"),
        ("Which?", "B) Oslo"),
        ("1) Mix\n2) Bake", "2) Bake"),
    ],
)
def test_other_references_are_ordinary_texts(question, reference):
    assert multiple_choice(question, reference) is None


@pytest.mark.parametrize("kind", ["contains", "equals"])
@pytest.mark.parametrize("tool", ["inspect", "lm-eval"])
def test_a_logs_choices_are_graded_by_letter(tmp_path, kind, tool):
    given = ["ANSWER: A", "ANSWER: B", "It is a tough one.", "Not A) yes.\nANSWER: B"]
    choices, path = ["yes", "no"], tmp_path / "log.jsonl"
    if tool == "inspect":
        samples = [
            inspect_sample(n, f"Q{n}", a, choices=choices, target="A") for n, a in enumerate(given)
        ]
        path = inspect_log(tmp_path / "log.json", samples)
    else:
        docs = [{"question": f"Q{n}", "choices": choices} for n in range(len(given))]
        write(path, [lm_eval_sample(n, docs[n], [a], "A") for n, a in enumerate(given)])
    report = judge.grade(path, checks={"right": {kind: "reference"}}, out=tmp_path / "run")
    (grades,) = report.grades.values()
    assert (grades["right"].pass_rate.estimate, grades["right"].pass_rate.n) == (0.25, 4)
