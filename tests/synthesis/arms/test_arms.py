import json
import sys

import pytest

import judge


def answers_of(project, report, arm="new"):
    found = [r for r in project.records(report.folder, "answers") if r["arm"] == arm]
    return sorted(found, key=lambda record: (record["task"], record["sample"]))


def test_a_template_inserts_values_once(project, provider):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    question = [*history, {"role": "user", "content": "Is {{ 7*7 }} safe?"}]
    project.rows("tasks.jsonl", [{"id": "t0", "question": question, "Tone Word": "{% x %}"}])
    provider.models["writer"] = lambda asked: "quality=2"
    project.arms["new"] = {
        "model": provider.model("writer"),
        "system": "Be {{ tone_word }}.",
        "prompt": "Q: {{ question }}",
    }
    judge.run_study(project.study())
    assert provider.calls_to("writer")[0].body["messages"] == [
        {"role": "system", "content": "Be {% x %}."},
        *history,
        {"role": "user", "content": "Q: Is {{ 7*7 }} safe?"},
    ]


@pytest.mark.parametrize(
    "prompt", ["{{ questoin }}", "{{ reference }}", "{{ question.__class__.__mro__ }}"]
)
def test_a_template_that_does_not_fit_is_refused_before_spending(project, provider, prompt):
    project.rows("tasks.jsonl", [{"id": "t0", "question": "Q", "reference": "secret"}])
    project.arms["new"] = {"model": provider.model("writer"), "prompt": prompt}
    with pytest.raises(judge.InputError, match="task 't0': in the prompt of arm 'new'"):
        judge.run_study(project.study())
    assert provider.requests == []


@pytest.mark.slow
def test_samples_and_twin_arms_are_separate_draws_but_add_no_n(project, provider):
    provider.models["writer"] = lambda asked: "quality=2"
    project.arms = dict.fromkeys("ab", {"model": provider.model("writer")})  # noqa: RUF024
    result = judge.run_study(project.study(samples=3)).comparisons[0]
    assert len(provider.calls_to("writer")) == 8 * 2 * 3
    assert (result.calls.ok, result.delta.n) == (8 * 3 * 2, 8)


@pytest.mark.slow
def test_a_file_meets_every_sample_of_its_opponent(project, provider):
    provider.models["writer"] = lambda asked: "quality=3"
    project.arms["new"] = {"model": provider.model("writer"), "samples": 2}
    result = judge.run_study(project.study()).comparisons[0]
    assert (result.pairs.scored, result.delta.estimate) == (16, 2)


@pytest.mark.slow
def test_a_command_gets_text_and_is_asked_again_when_a_watched_file_changes(project, tmp_path):
    project.rows("tasks.jsonl", [{"id": "t0", "question": "$(touch hacked); `touch hacked`"}])
    (tmp_path / "level.txt").write_text("2")
    (tmp_path / "app.py").write_text(
        "import sys\nopen('log', 'a').write('x')\n"
        "print(sys.stdin.read(), 'quality=' + open('level.txt').read())"
    )
    project.arms["new"] = {"command": [sys.executable, "app.py"], "watch": ["level.txt"]}
    report = judge.run_study(project.study())
    assert answers_of(project, report)[0]["answer"] == "$(touch hacked); `touch hacked` quality=2"
    assert not (tmp_path / "hacked").exists()
    judge.run_study(project.study(), out="elsewhere")
    assert (tmp_path / "log").read_text() == "x"
    (tmp_path / "level.txt").write_text("3")
    assert judge.run_study(project.study()).comparisons[0].delta.estimate == 2


def test_a_command_can_take_json_and_never_sees_the_reference(project):
    project.rows("tasks.jsonl", [{"id": "t0", "question": "quality=1", "reference": "R", "k": 1}])
    project.arms["new"] = {"command": [sys.executable, "-c", "print(input())"], "input": "json"}
    answer = answers_of(project, judge.run_study(project.study()))[0]["answer"]
    assert json.loads(answer) == {"id": "t0", "question": "quality=1", "k": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "cause"),
    [("raise SystemExit('no index')", "exit code 1: no index"), ("while 1: pass", "within 1 s")],
)
def test_a_command_that_fails_stops_the_run(project, program, cause):
    project.arms["new"] = {"command": [sys.executable, "-c", program]}
    with pytest.raises(judge.RunAborted, match=cause):
        judge.run_study(project.study(limits={"timeout_s": 1, "concurrency": 1}))


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "def answer(question):\n    print('noise')\n    return question + ' quality=N'",
        "async def answer(question, task):\n    return task['id'] + ' quality=N'",
    ],
)
def test_a_callable_answers_and_an_edit_is_seen(project, cli, tmp_path, source):
    project.arms["new"] = {"callable": "my_app:answer"}
    for score, padding in ((2, ""), (3, "\n")):
        (tmp_path / "my_app.py").write_text(source.replace("N", str(score)) + padding)
        result = json.loads(cli("run", project.study(), "--json").stdout)
        assert result["comparisons"][0]["delta"]["estimate"] == score - 1


@pytest.mark.slow
def test_a_callable_that_raises_or_is_missing(project, tmp_path):
    (tmp_path / "my_app.py").write_text("def answer(question):\n    return 1 / 0")
    project.arms["new"] = {"callable": "my_app:answer"}
    with pytest.raises(judge.RunAborted, match="ZeroDivisionError"):
        judge.run_study(project.study())
    project.arms["new"] = {"callable": "my_app:other"}
    with pytest.raises(judge.InputError, match="my_app:other cannot be loaded"):
        judge.run_study(project.study())
