"""Other tools' logs are compared as they are, and nothing in them unblinds an arm."""

from pathlib import Path

import pytest
from log_files import inspect_log, inspect_sample, promptfoo_file, promptfoo_result, said, write

import judge


@pytest.fixture
def compare(ask, provider):
    judged_by = "--judge", "openai/judge", "--api-base", provider.url, "--repeats", 1
    return lambda *arguments, code=0: ask("compare", *arguments, *judged_by, code=code)


def test_epochs_are_samples_and_an_errored_one_is_a_failure(compare, provider):
    for name, score in (("a", 1), ("b", 3)):
        samples = [
            inspect_sample(key, f"Why {key}?", f"{key} {epoch} quality={score}", epoch)
            for key in range(6)
            for epoch in (1, 2)
        ]
        if name == "b":
            samples[1]["error"] = {"message": "gpt-x is down"}
        inspect_log(Path(f"{name}.eval"), samples, epochs=2)
    report = compare("a.eval", "b.eval")
    (result,) = report["comparisons"]
    assert (result["delta"]["estimate"], result["delta"]["n"]) == (2, 6)
    assert (result["pairs"]["scored"], report["run"]["arms"]["b"]["failures"]) == (
        11,
        {"errored": 1},
    )
    assert report["run"]["arms"]["a"]["authors"] == ["openai/gpt-x"]
    assert not any("gpt" in str(asked.body["messages"]) for asked in provider.requests)


def test_logs_that_give_one_id_different_questions_are_refused():
    for name in "ab":
        inspect_log(Path(f"{name}.eval"), [inspect_sample(1, f"Why {name}?")])
    with pytest.raises(judge.InputError, match=r"b\.eval: the task '1' has another question"):
        judge.compare("a.eval", "b.eval", judge="openai/judge")


@pytest.mark.slow
def test_a_file_with_several_systems_gives_one_arm_for_each(compare, project, cli):
    results = [
        promptfoo_result(test, arm, {"q": f"Why {test}?"}, f"{test} quality={arm}", provider=name)
        for test in range(4)
        for arm, name in enumerate(["first", "second", "third"])
    ]
    write(Path("results.json"), promptfoo_file(results))
    found = compare("results.json", "--out", "run")["comparisons"]
    assert [(c["baseline"], c["candidate"], c["delta"]["estimate"]) for c in found] == [
        ("first", "second", 1),
        ("first", "third", 2),
    ]
    cli("run", "run/study.yaml")
    project.arms = {"all": {"answers": "results.json"}}
    assert list(judge.run_study(project.study(tasks="results.json")).run.arms) == [
        "first",
        "second",
        "third",
    ]
    assert "Give a second arm" in cli("compare", "old.jsonl", "--judge", "x", code=2).stderr


def test_chats_that_end_with_the_user_are_answers_or_else_questions(tmp_path):
    turns = [said("user", "Cancel it"), said("assistant", "Done"), said("user", "Thanks")]
    chats = write(tmp_path / "chats.jsonl", [{"id": 1, "messages": turns, "reference": "Done"}])
    checks = {"same": {"equals": "reference"}}
    report = judge.grade(chats, checks=checks, out=tmp_path / "own")
    assert report.grades["chats"]["same"].pass_rate.estimate == 1
    report = judge.grade(["Welcome"], tasks=chats, checks=checks, out=tmp_path / "asked")
    assert report.grades["system"]["same"].pass_rate.estimate == 0
    assert "Thanks" in (tmp_path / "asked" / "tasks.jsonl").read_text()


def test_a_deepeval_dataset_is_a_plain_table_of_tasks_for_other_answers(tmp_path):
    cases = [{"input": f"{n}+1?", "actual_output": "2", "expected_output": n + 1} for n in (1, 2)]
    path, checks = write(tmp_path / "cases.json", cases), {"same": {"equals": "reference"}}
    own = judge.grade(path, checks=checks, out=tmp_path / "own")
    others = judge.grade({"1": "2", "2": "3"}, tasks=path, checks=checks, out=tmp_path / "others")
    assert own.grades["cases"]["same"].pass_rate.estimate == 0.5
    assert others.grades["system"]["same"].pass_rate.estimate == 1
