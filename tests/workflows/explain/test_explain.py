"""`judge explain` without a model: groups of reasons, measured traits, and what is not claimed."""

import json
import random
from pathlib import Path

import pytest
import theme_errors
from theme_errors import planted, theme_on, verdicts

import judge
from judge.readers.study.check_files import read_checks

INVENTS = ("{loser} invents a citation.", "{winner} is sound, but {loser} has a false citation.")
RUDE = ("{loser} is rude.", "The tone of {loser} is rude and curt.")
PLAIN = "It is a plain answer to the question, and that is all there is to it."


def with_reasons(*losses, tasks=60):
    """Each loss is how many tasks, their loser, and the wordings of the reason."""
    listed = [(loser, wordings) for count, loser, wordings in losses for _ in range(count)]
    rows = verdicts(random.Random(0), [*listed, *[None] * (tasks - len(listed))])
    return [row | {"answer_first": PLAIN, "answer_second": PLAIN} for row in rows]


def ids(start, stop):
    return [f"t{number}" for number in range(start, stop)]


def judged(old, new, winners):
    """Verdicts with no reason, on these answers."""
    return [
        {"task": f"t{n}", "question": f"What is it that you know of {n}?", "first": "old"}
        | {"second": "new", "answer_first": a, "answer_second": b, "winner": winner}
        for n, (a, b, winner) in enumerate(zip(old, new, winners, strict=True))
    ]


@pytest.mark.real_model
def test_three_planted_causes_are_all_found_among_other_losses_in_most_runs():
    complete = 0
    for seed in range(5):
        rows, causes = planted(seed, others=40)
        themes = theme_errors.themes_of(rows)
        found = [theme_on(cause, themes) for cause in causes]
        complete += all(found) and [theme.favours for theme in found[:2]] == ["old", "old"]
    assert complete >= 3
    assert judge.explain(rows).themes == themes  # the benchmark's shortcut changes nothing


@pytest.mark.real_model
def test_with_equal_arms_at_most_one_run_in_twenty_has_a_theme_that_favours_one():
    results = [theme_errors.themes_of(theme_errors.equal(seed)) for seed in range(20)]
    assert all(results)
    assert sum(any(theme.favours for theme in themes) for themes in results) <= 1


@pytest.mark.real_model
def test_a_theme_also_fits_the_losses_of_the_arm_that_it_favours():
    result = judge.explain(with_reasons((30, "old", RUDE), (4, "new", RUDE)))
    assert [(theme.favours, len(theme.tasks)) for theme in result.themes] == [("new", 30)]
    assert not any("fit no theme" in note for note in result.notes)


@pytest.mark.slow
def test_length_leads_the_themes_of_alpaca_evals_concise_model(public_data):
    result = judge.explain(public_data / "alpaca_eval/gpt-3.5-turbo-1106_concise_annotations.json")
    length = result.themes[0]
    assert length.name.startswith("Length")
    assert length.favours == "gpt4_1106_preview"
    assert length.rates["gpt-3.5-turbo-1106_concise"].low > 0.9


def test_each_theme_has_its_arm_tasks_examples_and_rates():
    result = judge.explain(with_reasons((12, "new", INVENTS), (8, "old", RUDE)), by_word=True)
    cites, rude = result.themes
    assert (cites.name, cites.favours) == ('Reasons that say "citation"', "old")
    assert (rude.favours, sorted(rude.tasks)) == ("new", sorted(ids(12, 20)))
    assert sorted(cites.tasks) == sorted(ids(0, 12))
    assert {each.reason for each in cites.examples} == {
        "Invents a citation",
        "Has a false citation",
    }
    new, old = cites.rates["new"], cites.rates["old"]
    assert (new.estimate, new.n, old.estimate) == (0.2, 60, 0)
    assert (new.low, new.high) == pytest.approx((0.1078, 0.3233), abs=1e-4)  # Clopper and Pearson
    assert (cites.difference.p, cites.difference.p_holm) == (2 / 2**12, 4 / 2**12)
    assert result.lost == {"old": 8, "new": 12}
    assert judge.Explanation.model_validate_json(result.model_dump_json()).themes == result.themes


def test_swapping_the_arms_changes_no_group():
    rows = theme_errors.equal(seed=3)
    flip = {"old": "new", "new": "old"}
    swapped = [
        row | {"first": flip[row["first"]], "second": flip[row["second"]]}
        if int(row["task"][1:]) % 3 == 1
        else row
        for row in rows
    ]
    one, other = (
        {theme.name: {*theme.tasks} for theme in judge.explain(each, by_word=True).themes}
        for each in (rows, swapped)
    )
    assert len(one) > 5
    assert one == other


def test_repeats_and_tasks_of_one_group_are_no_more_evidence():
    rows = with_reasons((4, "new", INVENTS))
    (theme,) = judge.explain(
        [r | {"repeat": n} for n in (1, 2, 3) for r in rows], by_word=True
    ).themes
    assert (theme.favours, theme.rates["new"].n) == (None, 60)
    rows = with_reasons((12, "new", INVENTS))
    grouped = [row | {"group": f"g{int(row['task'][1:]) // 4}"} for row in rows]
    (theme,) = judge.explain(grouped, by_word=True).themes
    assert (theme.favours, theme.rates["new"].n) == (None, 15)


def test_a_failed_call_is_in_no_rate():
    rows = with_reasons((12, "new", INVENTS))
    rows = [row | {"winner": None} if row["task"] in ids(40, 60) else row for row in rows]
    (theme,) = judge.explain(rows, by_word=True).themes
    assert (theme.rates["new"].estimate, theme.rates["new"].n) == (0.3, 40)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("Length: at least a quarter shorter", "It is."),
        ("Uses a list", "It is a plain answer:\n1. to the question\n2. and that is all there is."),
        ("Includes a block of code", "It is a plain answer to the question.\n```\nprint(1)\n```"),
        ("Refuses to answer", "I'm sorry, but I can\u2019t help with that question of yours."),
        ("Answers in another language", "C'est une r\xe9ponse pour vous, et elle est dans le ton."),
        ("Answers in another language", "\u8fd9\u662f\u4e00\u4e2a\u56de\u7b54\u3002" * 12),
        ("Is cut off", "It is plain. That is all there is to it, except for the matter of the"),
    ],
)
def test_a_trait_is_measured_without_any_reason(name, answer):
    rows = judged([PLAIN] * 40, [answer] * 10 + [PLAIN] * 30, ["first"] * 10 + ["tie"] * 30)
    (theme,) = judge.explain(rows).themes
    assert (theme.name, theme.kind, theme.favours) == (name, "trait", "old")
    assert (sorted(theme.tasks), theme.rates["new"].estimate) == (sorted(ids(0, 10)), 0.25)


def test_a_trait_favours_the_arm_that_has_it_where_the_judge_likes_it():
    rows = judged([PLAIN] * 40, ["It is."] * 10 + [PLAIN] * 30, ["second"] * 10 + ["tie"] * 30)
    (theme,) = judge.explain(rows).themes
    assert (theme.favours, theme.examples[0].arm, theme.examples[0].answer) == (
        "new",
        "new",
        "It is.",
    )


def test_a_trait_is_no_theme_where_the_arm_loses_as_often_without_it():
    winners = ["first", "first", "first", "second"] * 30
    assert (
        judge.explain(judged([PLAIN] * 120, ["It is."] * 40 + [PLAIN] * 80, winners)).themes == []
    )


def test_tool_errors_are_measured_on_a_run():
    def answer(text, result):
        return {"answer": text, "tool_calls": [{"name": "search", "result": result}]}

    old = [answer(f"Found {n}.", "3 hits, no error") for n in range(20)]
    new = [answer(f"Guessed {n}.", "Error: timed out") for n in range(8)] + old[8:]
    check = {"exact": lambda question, answer: answer.startswith("Found")}
    report = judge.compare(old, new, tasks=[f"Question {n}?" for n in range(20)], checks=check)
    themes = judge.explain(report.folder, by_word=True).themes
    assert {(theme.name, theme.favours, len(theme.tasks)) for theme in themes} == {
        ("Fails the check exact", "baseline", 8),
        ("Gets an error from a tool", "baseline", 8),
    }


@pytest.mark.real_model
def test_one_arms_failed_grades_are_grouped_by_their_reasons():
    reasons = ["The code does not run.", "The answer has a syntax error in its script."]
    reasons = [*reasons * 4, *["The date is wrong.", "It gives the wrong year."] * 2, *[""] * 28]
    rows = [{"task": f"t{n}", "passed": not why, "reason": why} for n, why in enumerate(reasons)]
    result = judge.explain(rows)
    assert (result.source, result.lost) == ("grades", {"system": 12})
    assert [sorted(theme.tasks) for theme in result.themes] == [ids(0, 8), sorted(ids(8, 12))]
    assert [(t.favours, t.rates["system"].estimate) for t in result.themes] == [
        (None, 0.2),
        (None, 0.1),
    ]


def test_a_code_checks_failures_are_grouped_by_kind_and_not_by_the_expected_value():
    answers = [*["The sum is {}."] * 5, *["{}1"] * 4, *["{}"] * 11]
    rows = [
        {"question": f"{n} + {n}?", "reference": str(2 * n), "answer": answer.format(2 * n)}
        for n, answer in enumerate(answers, 1)
    ]
    result = judge.explain(judge.grade(rows, checks={"exact": {"equals": "reference"}}))
    assert [(theme.name, len(theme.tasks), theme.ask) for theme in result.themes] == [
        ("exact: It has ... among other words, and so does not equal it", 5, None),
        ("exact: It does not equal ...", 4, None),
    ]


def test_reasons_are_grouped_by_word_with_a_note_where_the_embedder_is_missing(monkeypatch):
    from judge.workflows import meaning

    Path("empty").mkdir()
    missing = meaning.EMBEDDER.model_copy(update={"name": "local/empty"})
    monkeypatch.setattr(meaning, "EMBEDDER", missing)
    result = judge.explain(with_reasons((12, "new", INVENTS)))
    assert result.themes[0].name == 'Reasons that say "citation"'
    assert "by shared words, not by meaning" in result.notes[0]


def write(rows, name="verdicts.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_the_command_prints_the_themes_and_writes_them(cli):
    file = write(with_reasons((12, "new", INVENTS), (3, "old", RUDE)))
    said = " ".join(cli("explain", file, "--by-word", "--out", "why").stdout.split())
    assert said.startswith("new lost 12 and won 3 of 60 tasks against old.")
    assert '1. Reasons that say "citation" (12 tasks, favours old): new 20% [10.8%, 32.3%]' in said
    assert '2. Reasons that say "rude" (3 tasks, may be chance)' in said
    assert {path.suffix for path in Path("why").glob("explanation.*")} == {".json", ".md", ".html"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "One comparison is explained at a time, and 2 fit"),
        (("--candidate", "nobody"), "There is no arm 'nobody'"),
        (("--candidate", "new", "--check", "exact"), "There is no check 'exact'"),
        (("--candidate", "new", "--save", "2"), "There is no theme 2 to save"),
        (("--candidate", "new", "--api-base", "http://127.0.0.1:1"), "the address of a --model"),
    ],
)
def test_bad_options_are_refused(cli, flags, message):
    rows = with_reasons((12, "new", INVENTS))
    third = {"task": "t0", "first": "old", "second": "third", "winner": "tie"}
    assert message in cli("explain", write([*rows, third]), "--by-word", *flags, code=2).stderr


def test_a_table_of_neither_verdicts_nor_grades_is_refused(cli):
    assert "winner" in cli("explain", write([{"id": 1, "answer": "Yes."}]), code=2).stderr


@pytest.mark.parametrize(
    "before",
    [
        None,
        "",
        "# Ours.\nshort: {length: {max_words: 50}}",
        "checks:\r\n    short: Is it short?  # ours\r\n",
    ],
)
def test_a_theme_is_added_to_a_file_of_checks_once(cli, before):
    checks, reasons = Path("checks.yaml"), ["{loser} has a false citation: {{{{ reference }}}}."]
    if before is not None:
        checks.write_bytes(before.encode())
    file = write(with_reasons((12, "new", reasons)))
    for _ in range(2):
        said = cli("explain", file, "--by-word", "--save", 1).stdout
    *kept, (name, check) = read_checks(checks).items()
    assert check.ask == 'Is the answer free of this fault: "Has a false citation"?'
    assert name in said
    assert len(kept) == bool(before)
    assert checks.read_bytes().startswith((before or "").encode())


@pytest.mark.parametrize("before", [b"{short: 'Is it short?'}", "a: Is it?\n".encode("utf-16")])
def test_a_file_of_checks_that_cannot_be_added_to_is_left_alone(cli, before):
    Path("checks.yaml").write_bytes(before)
    file = write(with_reasons((12, "new", INVENTS)))
    assert "Add this yourself" in cli("explain", file, "--by-word", "--save", 1, code=2).stderr
    assert Path("checks.yaml").read_bytes() == before
