"""Tries are counted, and a decision to adopt allows for them."""

import itertools
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import judge
from judge.records.tries import Tries

QUESTIONS = [f"Question {n}?" for n in range(60)]


def answers(qualities, tasks=QUESTIONS, mark=""):
    return {
        str(n + 1): f"{q}{mark} {x}" for n, (q, x) in enumerate(zip(tasks, qualities, strict=False))
    }


def by_last_digit(question, a, b):
    return "A" if a[-1] > b[-1] else "B" if a[-1] < b[-1] else "tie"


BASELINE = answers([5] * 60)


def winning(wins, mark=""):
    """A candidate that wins this many of the 60 tasks, and loses the rest."""
    qualities = [6] * wins + [4] * (60 - wins)
    random.Random(0).shuffle(qualities)
    return answers(qualities, mark=mark)


def compare(candidate, baseline=BASELINE, **options):
    given = {"tasks": QUESTIONS, "judge": by_last_digit, "repeats": 1}
    return judge.compare(baseline, candidate, **given | options)


def tries(*arms, **options):
    return compare(*arms, **options).comparisons[0].tries


def test_the_first_try_is_tested_as_ever_and_all_together_keep_the_error_rate():
    levels = np.array([Tries(turn=turn).level(0.05) for turn in range(1, 1001)])
    assert levels[0] == 0.05
    assert levels.sum() / 2 < 0.05


@pytest.mark.parametrize("tasks", [20, 60, 200, 1000])
def test_ten_tries_of_equal_prompts_are_adopted_at_most_5_percent_of_the_time(tasks):
    """The decisions of whole runs are simulated in benchmarks/improve_errors.py."""
    wins = np.random.default_rng(0).binomial(tasks, 0.5, (20_000, 10))
    p = 2 * binom.sf(np.arange(tasks + 1) - 1, tasks, 0.5)[wins]
    levels = [Tries(turn=turn).level(0.05) for turn in range(1, 11)]
    assert (p < levels).any(axis=1).mean() <= 0.05 < 0.1 < (p < 0.05).any(axis=1).mean()


@pytest.mark.slow
def test_a_narrow_win_is_adopted_on_a_first_try_and_not_on_a_later_one():
    first = compare(winning(39), out="first")
    assert (first.comparisons[0].tries, first.comparisons[0].decision.action) == (1, "adopt")
    compare(winning(30), out="second")
    (late,) = compare(winning(39, "."), out="deep/down/third").comparisons
    assert (late.tries, late.verdict, late.decision.action) == (3, "better", "undecided")
    assert late.decision.blocked_by == "tries"
    assert "--part dev" in late.decision.why
    assert "--part sealed" in late.decision.why
    assert compare(winning(39, "!"), require="better").blocks_release
    assert compare(winning(50)).comparisons[0].decision.action == "adopt"
    # The count is stored, so a report changes neither later nor elsewhere.
    assert judge.analyze("first").comparisons == first.comparisons
    shutil.move("deep/down/third", ".elsewhere/third")
    assert judge.analyze(".elsewhere/third").comparisons == [late]


@pytest.mark.slow
def test_tries_do_not_stop_a_harmless_change():
    for wins in (10, 20, 30):
        compare(winning(wins))
    narrow = winning(39)
    for claim in ({"require": "not-worse"}, {"fail_on": "worse"}):
        report = compare(narrow, **claim)
        assert report.comparisons[0].tries == 4
        assert not report.blocks_release
    assert report.comparisons[0].decision.action != "adopt"  # only a loss was ruled out


@pytest.mark.slow
def test_only_another_candidate_against_this_baseline_on_these_tasks_is_a_new_try():
    a, b = winning(30), winning(31)
    assert [tries(a, out="ab"), tries(a, out="ab"), tries(b, out="ab")] == [1, 1, 2]
    assert tries(b, names=["old", "new"], fresh=True, repeats=2) == 2
    assert tries(winning(32), b) == 1  # b was adopted
    others = [f"Another {n}?" for n in range(60)]
    assert tries(winning(33), tasks=others) == 1
    compare(BASELINE)  # the noise floor is no try
    more = [*QUESTIONS, "One more?"]
    assert tries(winning(34) | {"61": "6"}, BASELINE | {"61": "5"}, tasks=more) == 3


@pytest.mark.slow
def test_tries_on_dev_leave_the_sealed_part_fresh_and_looks_at_it_are_counted():
    assert [tries(winning(wins), part="dev") for wins in (10, 30, 50)] == [1, 2, 3]
    assert [tries(winning(wins), part="sealed") for wins in (50, 50, 40)] == [1, 1, 2]
    assert tries(winning(20)) == 5  # the file that met both parts is one try


@pytest.mark.slow
def test_prompts_are_known_by_their_text_and_functions_by_their_answers(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    draws = itertools.count()
    provider.models["writer"] = lambda asked: f"Reply {next(draws)}"
    options = {"model": "openai/writer", "api_base": provider.url, "tasks": QUESTIONS[:4]}
    Path("old.txt").write_text("Answer.")
    counts = []
    for text in ("Be brief.", "Be kind.", "Be kind."):
        Path("new.txt").write_text(text)
        counts.append(tries("new.txt", "old.txt", fresh=True, **options))
    assert counts == [1, 2, 2]

    def system(question):
        return question + Path("new.txt").read_text()

    counts = []
    for text in "667":
        Path("new.txt").write_text(text)
        counts.append(tries(system))
    assert counts == [1, 1, 2]


@pytest.mark.slow
def test_the_arms_of_a_race_or_a_study_are_tries(project):
    arms = [winning(wins) for wins in (20, 30, 39)]
    judge.pick(arms[0], BASELINE, *arms[1:], tasks=QUESTIONS, judge=by_last_digit)
    (result,) = compare(arms[2]).comparisons
    assert (result.tries, result.decision.blocked_by) == (3, "tries")
    # Candidates in one study already allow for each other, so they share a turn, also on a rerun.
    project.plant(old=[1] * 8, one=[2] * 8, two=[3] * 8)
    for out in ("once", "again"):
        judge.run_study(project.study(), out=out)
        stored = json.loads(Path(out, "tries.json").read_text())
        assert (stored["count"], stored["turn"]) == (2, 1)


@pytest.mark.slow
def test_a_gain_on_checks_allows_for_tries_too():
    def decided(gains, mark):
        candidate = answers([6] * gains + [5] * (60 - gains), mark=mark)
        report = compare(candidate, judge=None, checks={"six": {"regex": "6$"}})
        return report.comparisons[0].decision.action

    assert [decided(6, "a"), decided(6, "b"), decided(15, "c")] == ["adopt", "undecided", "adopt"]


@pytest.mark.slow
def test_a_late_try_that_stops_early_goes_on_until_it_can_be_adopted():
    for wins in (10, 20, 30):
        compare(winning(wins))
    (result,) = compare(winning(56), stop_early=True).comparisons
    assert (result.tries, result.decision.action) == (4, "adopt")
    assert result.early_stop.stopped


def test_another_programs_file_is_not_read_as_a_try():
    Path("game").mkdir()
    Path("game/tries.json").write_text("[1, 2]")
    assert tries(winning(30), tasks=QUESTIONS) == 1
