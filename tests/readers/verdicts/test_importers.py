"""Verdict files of every format, and the choices that narrow them."""

import json

import pytest
from answer_texts import answer_texts

import judge
from judge.readers.tables.tasks import read_tasks

HEADER = "task,first,second,winner"


@pytest.fixture
def write(tmp_path):
    def to_file(name, *rows):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return to_file


def only(path, **options):
    (result,) = judge.analyze(path, **options).comparisons
    return result


def test_a_winner_is_a_slot_or_an_arm_and_empty_is_a_failure(write):
    rows = ["1,a,b,second", "1,b,a,B", "2,a,b,Tie", "2,b,a,FIRST", "3,a,b,", "3,b,a,first"]
    result = only(write("v.csv", HEADER, *rows))
    assert (result.baseline, result.win_rate.estimate, result.win_rate.n) == ("a", 0.875, 2)
    assert (result.calls.ok, result.calls.failed, result.verdict) == (5, 1, "invalid")


def test_alpaca_eval_preferences_are_shares_of_unknown_order(write):
    rows = [
        {"instruction": f"q{i}", "generator_1": "z", "generator_2": "a", "preference": preference}
        for i, preference in enumerate([2, 1.25, 0, 1, 2, 2, 2, 2, 2, None])
    ]
    result = only(write("annotations.json", rows))
    assert (result.baseline, result.win_rate.estimate) == ("z", pytest.approx(6.75 / 9))
    assert (result.calls.failed, result.pairs.one_order, result.position.first) == (1, 9, None)


def test_mt_bench_winners_name_models_and_turns_share_a_group(write):
    row = {"question_id": 81, "model_1": "a", "model_2": "b", "judge": ["gpt-4", "pair-v2"]}
    path = write(
        "pair.jsonl",
        row | {"turn": 1, "g1_winner": "model_2", "g2_winner": "model_2"},
        row | {"turn": 2, "g1_winner": "model_1", "g2_winner": "model_2"},
    )
    result = only(path)
    assert (result.win_rate.estimate, result.win_rate.n, result.tasks.scored) == (0.25, 1, 2)
    assert (result.baseline, result.candidate) == ("b", "a")
    assert (result.position.first, result.position.consistency) == (3, 0.5)


def test_arena_hards_second_game_is_swapped_and_a_strong_verdict_weighs_three(write):
    games = [{"score": "B>>A"}, {"score": "B>A"}]
    result = only(write("j.jsonl", {"question_id": "x", "model": "m", "games": games}))
    assert (result.candidate, result.win_rate.estimate) == ("m", 0.75)
    assert result.position.second == 2


def test_battles_pool_peoples_votes(write):
    row = {"question_id": 1, "model_a": "a", "model_b": "b"}
    winners = ["model_b", "model_b", "model_a", "tie (bothbad)"]
    votes = (row | {"winner": w, "judge": f"arena_user_{i}"} for i, w in enumerate(winners))
    report = judge.analyze(write("battles.jsonl", *votes))
    assert (report.judges, report.comparisons[0].win_rate.estimate) == (["human"], 1)


def test_other_tools_questions_and_answers_are_tasks_and_answers(write):
    tasks = read_tasks(
        write(
            "question.jsonl",
            {"question_id": 81, "category": "writing", "turns": ["One?", "And then?"]},
            {"question_id": "h", "turns": [{"content": "Two?"}]},
        )
    )
    assert [(t.id, t.question, t.tags) for t in tasks] == [
        ("81", "One?", ("writing",)),
        ("h", "Two?", ()),
    ]
    chat = [{"role": "user", "content": "Two?"}, {"role": "assistant", "content": {"answer": "2"}}]
    for row, expected in [
        ({"question_id": 81, "choices": [{"turns": ["1", "later"]}]}, {"81": "1"}),
        ({"question_id": "h", "choices": [{"turns": [{"content": "2"}]}]}, {"h": "2"}),
        ({"uid": "h", "messages": chat}, {"h": "2"}),
        ({"instruction": "Two?", "output": "2", "generator": "m"}, {"h": "2"}),
    ]:
        assert answer_texts(write("answers.jsonl", row), tasks) == expected


@pytest.fixture
def panel(write):
    rows = [
        f"{task},{first},{second},{max(first, second) if name == 'x' else 'tie'},{name},t{task % 2}"
        for task in range(12)
        for first, second in ["ab", "ba", "ac", "ca"]
        for name in "xy"
    ]
    return write("panel.csv", HEADER + ",judge,tags", *rows)


def test_with_no_choice_every_comparison_is_made(panel):
    results = judge.analyze(panel).comparisons
    assert [(each.baseline, each.candidate) for each in results] == [("a", "b"), ("a", "c")]
    assert results[0].win_rate.p_holm == pytest.approx(2 * results[0].win_rate.p)


def test_a_verdict_that_needs_one_judge_says_so(panel):
    result = only(panel, candidate="b")
    assert (result.verdict, result.win_rate.estimate) == ("better", 0.75)
    assert (result.panel.alone["x"].verdict, result.panel.without["x"].verdict) == (
        "better",
        "inconclusive",
    )
    assert not result.panel.survives_dropping_any
    assert result.panel.agreement[0].agreement.estimate == 0


def test_choices_narrow_the_verdicts(panel):
    result = only(panel, baseline="C", judge="X", tag="t1")
    assert (result.candidate, result.win_rate.estimate, result.win_rate.n) == ("a", 0, 6)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--judge", "z"], "no judge 'z'. Choose from: x, y"),
        (["--baseline", "z"], "no arm 'z'. Choose from: a, b, c"),
        (["--tag", "z"], "Choose from: t0, t1"),
        (["--baseline", "b", "--candidate", "c"], "No verdict compares those arms"),
        (["--scale", "3", "0"], "the lowest score first"),
        (["--author", "a"], "ARM=MODEL"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(panel, cli, option, message):
    assert message in cli("report", panel, *option, code=2).stderr


def test_the_scale_is_the_range_seen_unless_given(write):
    path = write("v.csv", HEADER + ",score_first,score_second", "1,a,b,b,4,6", "2,a,b,b,5,7")
    assert judge.analyze(path).scale == (4, 7)
    assert only(path, scale=(1, 10)).delta.high > only(path).delta.high
    with pytest.raises(judge.InputError, match="line 3: the score 7 is outside"):
        judge.analyze(path, scale=(1, 6))


@pytest.mark.slow
def test_a_judge_is_never_its_own_reference(panel):
    alone = only(panel, candidate="b", authors={"b": "x", "a": "x"}).self_judging
    assert (alone.risk, alone.bias) == ("same_model", None)
    (own,) = only(panel, candidate="b", authors={"b": "x"}).self_judging.judges
    assert (own.reference, own.bias.estimate, own.accused) == ("y", 0.5, None)
    assert "cannot be told from" in own.note


def test_without_a_reference_the_report_gives_the_line_that_would_measure_it(write):
    result = only(write("v.csv", HEADER + ",judge", "1,claude,gpt-4,first,gpt-4"))
    (advice,) = (check.advice for check in result.checks if check.name == "self_judging")
    assert "judge: {models: [gpt-4, gemini/" in advice


def test_several_files_are_read_as_one(write):
    files = [write(f"{n}.csv", HEADER, f"{n},a,b,b", f"{n},b,a,b") for n in (1, 2)]
    assert only(files).win_rate.n == 2


@pytest.mark.slow
def test_votes_resolve_to_the_sign_of_their_mean(write):
    verdicts = write("v.csv", HEADER, *(f"{task},a,b,b" for task in range(4)))
    votes = ["0,a,b,b", "0,b,a,first", "0,a,b,a", "1,a,b,a", "1,a,b,b", "9,a,b,a"]
    report = judge.analyze(verdicts, labels=write("labels.csv", HEADER, *votes))
    labels = report.comparisons[0].labels
    assert (labels.win_rate.estimate, labels.accuracy.estimate) == (0.75, 0.5)
    assert "left out: 1" in report.notes[0]
    with pytest.raises(judge.InputError, match="no label fits"):
        judge.analyze(verdicts, labels=write("labels.csv", HEADER, "9,a,b,a"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["task,winner", "1,a"], "line 1: expected the columns task, first, second and winner"),
        ([HEADER], "no rows"),
        ([HEADER, "1,a,b,a", "2,a,b,maybe"], "line 3: the winner 'maybe'"),
        ([HEADER, "1,a,A,a"], "line 2: first and second are both"),
        ([HEADER, "1,second,first,first"], "could be a slot or an arm"),
        ([HEADER + ",score_first", "1,a,b,a,high"], "line 2: score_first must be a number"),
    ],
)
def test_bad_verdicts_name_their_line(write, cli, rows, message):
    assert message in cli("report", write("v.csv", *rows), code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["report", "audit", "rank"])
def test_one_call_or_only_failures_give_a_result_and_no_number_from_nothing(write, cli, command):
    assert "nan" not in cli(command, write("v.csv", HEADER, "1,a,b,a")).stdout.lower()
    failed = write("v.csv", HEADER, "1,a,b,", "2,b,a,")
    assert "%" not in cli(command, failed, code=3).stdout.replace("20%", "").replace("95%", "")
    assert '"estimate"' not in cli(command, failed, "--json", code=3).stdout
