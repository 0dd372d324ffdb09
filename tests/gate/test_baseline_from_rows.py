"""A gate never takes the baseline from the order of a file's rows."""

import pytest

import judge
from judge.testing import assert_better, assert_not_worse, assert_pass_rate


@pytest.fixture
def chats(project):
    """A log whose first row is of the new model, which is the worse."""

    def chat(n, model, quality):
        answer = {"role": "assistant", "content": f"Reply {n} quality={quality}"}
        return {"model": model, "messages": [{"role": "user", "content": f"Question {n}?"}, answer]}

    arms = ("new", 1), ("old", 2)
    project.rows("chats.jsonl", (chat(n, *arm) for n in range(12) for arm in arms))
    return "chats.jsonl"


@pytest.mark.slow
def test_the_systems_of_a_log_must_be_named_for_a_gate(project, chats, cli):
    flags = *project.provider.judge_flags(), "--repeats", 1, "--require", "better"
    said = " ".join(cli("compare", chats, *flags, code=2).output.split())
    assert "whether new or old is the baseline" in said
    assert "chats.jsonl#new chats.jsonl#old" in said
    project.arms = {"both": {"answers": chats}}
    with pytest.raises(judge.InputError, match="system_name"):
        judge.run_study(project.study(tasks=chats, claim={"verdict": "better"}))
    assert not project.provider.requests
    with pytest.raises(judge.InputError, match="baseline='old'"):
        assert_better(judge.compare(chats, judge=project.provider.model(), repeats=1))
    cli("compare", f"{chats}#old", f"{chats}#new", *flags, code=1)
    cli("compare", f"{chats}#new", f"{chats}#old", *flags, code=0)


def write_verdicts(project, loser, winner):
    """Writes a file whose first row names the loser first."""
    rows = (
        {"task": n, "first": first, "second": second, "winner": winner}
        for n in range(30)
        for first, second in ((loser, winner), (winner, loser))
    )
    project.rows("verdicts.jsonl", rows)
    return "verdicts.jsonl"


@pytest.mark.parametrize("gate", [assert_better, assert_not_worse])
def test_a_helper_refuses_a_file_of_verdicts_until_the_baseline_is_named(project, gate):
    path = write_verdicts(project, loser="new", winner="old")
    for subject in (path, judge.analyze(path)):
        with pytest.raises(judge.InputError, match="baseline='new' to test old, or baseline='old'"):
            gate(subject)
    with pytest.raises(AssertionError, match="failed"):
        gate(path, baseline="old")
    with pytest.raises(judge.InputError, match="is new, not old"):
        gate(judge.analyze(path), baseline="old")
    gate(path, baseline="new")
    gate(judge.analyze(path, candidate="old"))


def test_an_arm_that_is_called_the_baseline_needs_no_naming(project):
    assert_better(write_verdicts(project, loser="baseline", winner="new"))


def test_a_helper_refuses_a_file_of_several_arms_grades(project):
    rows = ({"task": n, "arm": a, "passed": a == "old"} for n in range(50) for a in ("new", "old"))
    project.rows("grades.jsonl", rows)
    with pytest.raises(judge.InputError, match="name='new'"):
        assert_pass_rate("grades.jsonl", "passed", 0.9)
    assert_pass_rate(judge.grade("grades.jsonl", name="old"), "passed", 0.9)
