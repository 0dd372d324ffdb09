"""A gate never takes the baseline from the order of a file's rows."""

import pytest

import judge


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
    cli("compare", f"{chats}#old", f"{chats}#new", *flags, code=1)
    cli("compare", f"{chats}#new", f"{chats}#old", *flags, code=0)
