"""Pass rates from grades that were recorded elsewhere, with no run."""

from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest

import judge
from judge.testing import assert_pass_rate


def test_samples_give_pass_at_k_and_add_nothing_to_n():
    rows = [{"task": t, "passed": int(p)} for t, ps in enumerate(["111", "100", "000"]) for p in ps]
    report = judge.grade(rows)
    result = report.grades["system"]["passed"]
    rates = [result.pass_at_k[k].estimate for k in (1, 2, 3)] + [result.always_passes.estimate]
    assert rates == pytest.approx([4 / 9, 5 / 9, 2 / 3, 1 / 3])
    assert result.pass_rate.n == 3
    with pytest.raises(AssertionError, match=r"about \d+ tasks would settle it"):
        assert_pass_rate(report, "passed", at_least=0.3)


def test_samples_give_the_chance_that_all_of_k_pass(cli):
    tries = ["1111", "1110", "1010", "0000", "11"]
    rows = "".join(f"{task},{each}\n" for task, passes in enumerate(tries) for each in passes)
    Path("bot.csv").write_text("task,passed\n" + rows)
    found = judge.grade("bot.csv").grades["bot"]["passed"].pass_all_k
    for k in (2, 3, 4):  # by listing every choice of k tries, for each task that has so many
        shares = [mean("0" not in c for c in combinations(t, k)) for t in tries if len(t) >= k]
        assert (found[k].estimate, found[k].n) == (pytest.approx(mean(shares)), len(shares))
    assert "all of k answers to a task pass is 53.3% for k = 2" in cli("grade", "bot.csv").stdout


def test_a_check_with_no_name_is_not_called_passed_in_a_sentence(cli):
    Path("bot.csv").write_text("task,passed\nq1,true\nq2,false\n")
    printed = cli("grade", "bot.csv").stdout
    assert "bot passes on 50%" in printed
    assert "- q2\n" in printed


@pytest.mark.parametrize(("arm", "message"), [("", "others do not"), ("Bot.", "also spelt")])
def test_a_slip_makes_no_arm_of_its_own(arm, message):
    with pytest.raises(judge.InputError, match=f"row 2: .*{message}"):
        judge.grade([{"task": 1, "arm": "bot", "passed": 1}, {"task": 2, "arm": arm, "passed": 0}])


def test_mt_bench_single_answer_judgments(project, ask, cli):
    scores = {(81, 1): 9, (81, 2): 5, (82, 1): 8, (82, 2): -1}
    shared = {"model": "gpt-4", "judge": ["gpt-4", "single-v1"], "judgment": "Invented."}
    rows = ({"question_id": q, "turn": t, "score": s, **shared} for (q, t), s in scores.items())
    project.rows("single.jsonl", rows)
    assert "--threshold" in cli("grade", "single.jsonl", code=2).stderr
    result = ask("grade", "single.jsonl", "--threshold", 7)["grades"]["gpt-4"]["score"]
    assert (result["pass_rate"]["estimate"], result["pass_rate"]["n"]) == (0.75, 2)
    assert (result["mean_score"]["estimate"], result["self_judging"]) == (7.5, "same_model")
    assert result["answers"]["ungraded"] == {"no grade": 1}
    cli("grade", "single.jsonl", "--threshold", 7, "--require", "score=90%", code=1)
    cli("grade", "single.jsonl", "--threshold", 7, "--require", "scores=0.9", code=2)


def test_a_threshold_needs_scores():
    with pytest.raises(judge.InputError, match="no 'score' column"):
        judge.grade([{"task": 1, "passed": True}], threshold=7)
