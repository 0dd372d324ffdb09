import json

import pytest
from loopback import completion

import judge


def with_writer(project, provider, write, **settings):
    provider.models["writer"] = write
    project.arms["new"] = {"model": provider.model("writer", **settings)}


def test_empty_answers_abort_before_any_judging(project, provider, cli, tmp_path):
    with_writer(project, provider, lambda a: completion("", "length", reasoning_tokens=500))
    result = cli("run", project.study(limits={"concurrency": 1}), "--out", "run", "--json", code=3)
    assert provider.calls_to("judge") == []
    assert len(provider.calls_to("writer")) == 1  # one of eight is already over the limit
    diagnostic = (tmp_path / "run" / "diagnostic.md").read_text()
    assert "500 reasoning tokens" in diagnostic
    assert "Raise max_tokens for arms.new.model" in diagnostic
    comparison = json.loads(result.stdout)["comparisons"][0]
    assert (comparison["verdict"], comparison["delta"]) == ("invalid", None)
    assert cli("report", "run", "--json", code=3).stdout == result.stdout


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda asked: completion(asked.text, finish="length"), "cut off by max_tokens"),
        (lambda asked: "<think>never finishes", "empty or failed"),
        (lambda asked: "I am sorry, but I cannot help with that.", "identical"),
    ],
)
def test_bad_answers_abort(project, provider, write, cause):
    with_writer(project, provider, write)
    with pytest.raises(judge.RunAborted, match=cause):
        judge.run_study(project.study())
    assert provider.calls_to("judge") == []


def test_unfinished_answers_that_do_not_stop_the_run_still_count_against_it(project, provider, cli):
    replies = iter([completion("", "length"), *[completion("quality=3", "length")] * 3])
    with_writer(project, provider, lambda asked: next(replies, "quality=3"))
    said = cli("run", project.study(gate={"max_cut_off": 1, "max_empty": 0.2})).stdout
    assert said.startswith("Blocked: On 3 of 7 tasks, an answer was cut off by max_tokens.")


@pytest.mark.slow
def test_a_short_label_may_recur(project, provider):
    with_writer(project, provider, lambda asked: "quality=3")
    assert judge.run_study(project.study()).comparisons[0].delta.estimate == 2


@pytest.mark.slow
def test_a_few_missing_answers_are_lost_pairs_and_not_zeros(project):
    project.plant(old=[1] * 20, new=[2] * 20)
    project.answers("new", [" "] + [f"Reply {i} quality=2" for i in range(18)])
    report = judge.run_study(project.study())
    result = report.comparisons[0]
    assert (result.tasks.scored, result.calls.not_made, result.delta.estimate) == (18, 4, 1)
    assert report.run.arms["new"].failures == {"empty": 1, "missing": 1}
    assert report.is_valid


@pytest.mark.slow
def test_a_bad_answer_file_stays_stopped_and_costs_nothing(project, provider):
    with_writer(project, provider, lambda asked: "quality=1")
    project.answers("old", [""] * 8)
    for _ in range(2):
        with pytest.raises(judge.RunAborted, match="arm 'old' are empty"):
            judge.run_study(project.study())
    assert provider.requests == []


@pytest.mark.slow
def test_a_wrong_judge_is_found_before_answers_are_paid_for(project, provider):
    with_writer(project, provider, lambda asked: "quality=1")
    with pytest.raises(judge.RunAborted, match="does not exist"):
        judge.run_study(project.study(judge_settings={"name": "typo"}))
    assert provider.calls_to("writer") == []


@pytest.mark.slow
def test_budgets_must_fit_before_any_call(project, provider):
    with pytest.raises(judge.RunAborted, match="writes at most"):
        judge.run_study(project.study(judge_settings={"name": "gpt-4o", "max_tokens": 900_000}))
    project.answers("new", [f"{i} " + "word " * 200_000 for i in range(8)])
    with pytest.raises(judge.RunAborted, match=r"Lower blind\.max_chars"):
        judge.run_study(project.study(1, {"name": "gpt-4o"}, blind={"max_chars": 10**7}))
    assert provider.requests == []
