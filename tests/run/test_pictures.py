"""Pictures and PDFs on their way from a table or a program to the models, and into the run."""

import json
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from drawings import MAKER, data_url, files_sent, pdf, png, shade_of
from graders import ASK
from loopback import Http, error, verdict

import judge
from judge.readers.run_folder import RunFolder
from judge.records.labels import answer_hash
from judge.testing import assert_not_worse
from synthesis.core import content

pytestmark = pytest.mark.slow
TASKS = 12


def brighter_wins(asked):
    first, second = map(shade_of, files_sent(asked.body)[-2:])
    return verdict(1 + (first > second), 1 + (second > first))


def table(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def drawn(arm, shade, column="files", answer="Here it is."):
    """Writes an arm's answers, whose words are all alike. Each has a picture that names its arm."""
    for n in range(TASKS):
        Path(f"{arm}-{n}.png").write_bytes(png(shade + n, signed=True))
    rows = (
        {"id": n, "question": f"Draw {n}.", "answer": answer, column: f"{arm}-{n}.png"}
        for n in range(TASKS)
    )
    return table(f"{arm}.jsonl", rows)


@pytest.fixture
def questions():
    """One question about each of several pictures, whose shade is the reference."""
    for n in range(4):
        Path(f"{n}.png").write_bytes(png(n, signed=True))
    rows = ({"question": "Which shade?", "files": f"{n}.png", "reference": n} for n in range(4))
    return table("tasks.jsonl", rows)


@pytest.fixture
def seeing(provider):
    provider.models["judge"] = brighter_wins
    provider.models["reader"] = lambda asked: str(shade_of(files_sent(asked.body)[0]))
    return provider


@pytest.fixture
def new_process(monkeypatch):
    """Returns a function that forgets where files were seen."""

    def forget():
        monkeypatch.setattr(content, "_places", defaultdict(dict))
        monkeypatch.setattr(content, "_described", {})
        content._bare.cache_clear()

    return forget


def run_arm(arm, tasks="tasks.jsonl", **more):
    study = {"tasks": tasks, "arms": {"one": arm}, "checks": {"right": {"equals": "reference"}}}
    Path("study.yaml").write_text(yaml.safe_dump(study | more))
    judge.run_study("study.yaml", out="run")
    return [answer for _, answer in sorted(RunFolder(Path("run")).answers.latest.items())]


def test_the_same_bytes_reach_the_judge_in_both_orders_with_no_name_or_metadata(seeing):
    arms = drawn("baseline", 10), drawn("candidate", 100)
    report = judge.compare(*arms, judge=seeing.model(), repeats=1)
    sent = [tuple(files_sent(asked.body)) for asked in seeing.calls_to()]
    assert len(set(sent)) == 2 * TASKS
    assert {pair[::-1] for pair in sent} == set(sent)
    for asked, pair in zip(seeing.calls_to(), sent, strict=True):
        before, _, between, _, after = asked.body["messages"][-1]["content"]
        assert before["text"].endswith("<answer_a>\nHere it is.\n")
        assert between["text"] == "\n</answer_a>\n<answer_b>\nHere it is.\n"
        assert after["text"] == "\n</answer_b>"
        assert not any(MAKER.encode() in picture for picture in pair)
        assert not any(word in json.dumps(asked.body) for word in ("candidate", "[image:"))
    assert report.comparisons[0].decision.action == "adopt"


def test_worse_pictures_under_the_same_words_do_not_pass_the_gate(seeing):
    arms = drawn("old", 100, "answer_files", ""), drawn("new", 10, "answer_files", "")
    report = judge.compare(*arms, judge=seeing.model(), repeats=1)
    assert report.comparisons[0].decision.action == "keep"
    with pytest.raises(AssertionError):
        assert_not_worse(report, margin=0.5)


def test_a_changed_picture_is_judged_again_and_is_another_answer_to_a_label(seeing):
    def compared():
        judge.compare("old.jsonl", "new.jsonl", judge=seeing.model(), repeats=1, out="run")
        run = RunFolder(Path("run"))
        return {n: answer_hash(run.tasks[n], run.answers.latest[n, "new", 1]) for n in run.tasks}

    drawn("old", 10), drawn("new", 100)
    before = compared()
    Path("new-3.png").write_bytes(png(0))
    after = compared()
    assert len(seeing.calls_to()) == 2 * TASKS + 2
    assert [n for n in before if before[n] != after[n]] == ["3"]
    assert [len(list(Path(f, "stored_files").iterdir())) for f in ("run", "run/earlier/1")] == [
        24,
        24,
    ]


def test_a_moved_run_is_judged_again_from_its_own_copies(seeing, new_process, cli):
    judge.compare(drawn("old", 10), drawn("new", 100), judge=seeing.model(), repeats=1, out="run")
    shutil.move("run", "moved")
    for picture in Path().glob("*.png"):
        picture.unlink()
    new_process()
    seeing.models["other"] = brighter_wins
    report = judge.compare("moved#old", "moved#new", judge=seeing.model("other"), repeats=1)
    assert report.comparisons[0].decision.action == "adopt"
    shutil.rmtree("moved/stored_files")
    new_process()
    assert judge.analyze("moved").comparisons[0].decision.action == "adopt"
    report = judge.compare("moved#old", "moved#new", judge=seeing.model("third"), repeats=1)
    assert report.comparisons[0].decision.action != "adopt"
    assert seeing.calls_to("third") == []


def test_drift_anchors_keep_their_own_copies(seeing, new_process, cli):
    judge.compare(drawn("old", 10), drawn("new", 100), judge=seeing.model(), repeats=2, out="run")
    cli("drift", "record", "run", "--out", "anchors")
    shutil.rmtree("run")
    new_process()
    seeing.requests.clear()
    assert "No drift" in cli("drift", "check", "anchors").stdout
    assert {len(files_sent(asked.body)) for asked in seeing.calls_to()} == {2}


def test_an_audits_known_answer_tests_keep_the_pictures(seeing, cli):
    arms = drawn("old", 10, answer=""), drawn("new", 100)
    judge.compare(*arms, judge=seeing.model(), repeats=1, out="run")
    seeing.requests.clear()
    cli("audit", "run/study.yaml", "--out", "audited")
    assert {len(files_sent(asked.body)) for asked in seeing.calls_to()} == {2}


@pytest.mark.parametrize("column", ["files", "answer_files"])
def test_copies_of_a_question_count_once_whatever_pictures_answer_them(seeing, column):
    arms = drawn("old", 10, column), drawn("new", 100, column)
    for path in map(Path, arms):
        path.write_text(re.sub(r"Draw \d+", "Draw", path.read_text()))
    (result,) = judge.compare(*arms, judge=seeing.model(), repeats=1, out="run").comparisons
    assert (result.tasks.independent, result.decision.action) == (1, "undecided")


def test_an_arm_gets_the_file_whole_and_a_grader_gets_it_blinded(seeing, questions):
    seeing.models["judge"] = lambda asked: '{"explanation": "seen", "answer": "yes"}'
    answers = run_arm(
        {"model": seeing.model("reader")}, checks=ASK, judge={"models": [seeing.model()]}
    )
    assert [answer.answer for answer in answers] == ["0", "1", "2", "3"]
    to_arm, to_grader = (
        {file for asked in seeing.calls_to(name) for file in files_sent(asked.body)}
        for name in ("reader", "judge")
    )
    assert to_arm == {png(n, signed=True) for n in range(4)}
    assert to_grader == {png(n) for n in range(4)}
    assert all(task.group is None for task in RunFolder(Path("run")).tasks.values())  # no copies


@pytest.mark.parametrize("prompt", [None, "{{ answer_a }} or {{ answer_b }}? Say [[A]] or [[B]]."])
def test_a_column_that_every_arm_repeats_is_the_questions(seeing, questions, prompt):
    rows = [{"question": "Which?", "files": f"{n}.png"} for n in range(4)]
    old = table("old.jsonl", (row | {"answer": f"Old {row['files'][0]}"} for row in rows))
    new = table("new.jsonl", (row | {"answer": f"New {row['files'][0]}"} for row in rows[::-1]))
    seeing.models["judge"] = lambda asked: "[[A]]" if prompt else verdict(1, 1)
    judge.compare(old, new, judge=seeing.model(prompt=prompt), repeats=1)
    assert len(seeing.calls_to()) == 8
    for asked in seeing.calls_to():
        (shade,) = map(shade_of, files_sent(asked.body))
        assert f"Old {shade}" in asked.text
        assert f"New {shade}" in asked.text


def test_pictures_in_chats_are_judged(seeing):
    def chats(shade):
        for n in range(TASKS):
            said = [{"type": "image_url", "image_url": {"url": data_url(png(shade + n))}}]
            asked = [
                {"type": "text", "text": f"Edit {n}."},
                {"type": "image", "image": data_url(png(1))},
            ]
            yield {
                "messages": [
                    {"role": "user", "content": asked},
                    {"role": "assistant", "content": said},
                ]
            }

    arms = table("old.jsonl", chats(10)), table("new.jsonl", chats(100))
    (result,) = judge.compare(*arms, judge=seeing.model(), repeats=1).comparisons
    assert {len(files_sent(asked.body)) for asked in seeing.calls_to()} == {3}
    assert (result.decision.action, result.damage) == ("adopt", None)


@pytest.mark.parametrize("blind", ["reader", "judge"])
def test_a_model_that_is_listed_as_blind_is_refused_before_any_call(seeing, questions, blind):
    models = {
        name: seeing.model("gpt-3.5-turbo" if name == blind else name) for name in seeing.models
    }
    with pytest.raises(judge.RunAborted, match="cannot see pictures"):
        run_arm({"model": models["reader"]}, checks=ASK, judge={"models": [models["judge"]]})
    assert seeing.requests == []


def test_an_unlisted_judge_is_tested_with_a_picture_before_an_arm_is_paid(seeing, questions):
    seeing.answers_probes = False
    seeing.models["reader"] = lambda asked: "OK"
    seeing.models["judge"] = lambda asked: (
        error(400, "No images") if files_sent(asked.body) else "OK"
    )
    with pytest.raises(judge.RunAborted, match="check that this model can see"):
        run_arm({"model": seeing.model("reader")}, checks=ASK, judge={"models": [seeing.model()]})
    assert all(asked.is_probe for asked in seeing.requests)


def test_a_function_gets_files_and_returns_them_to_a_function_that_judges(questions):
    def editor(more):
        def edit(question, files):
            Path(out := f"{more}-{files[0].name}").write_bytes(
                png(shade_of(files[0].read_bytes()) + more, signed=True)
            )
            return judge.Response(files=[out])

        return edit

    def by_shade(question, a, b, files_a, files_b):
        first, second = (files[0].read_bytes() for files in (files_a, files_b))
        assert MAKER.encode() not in first + second
        return "A" if shade_of(first) > shade_of(second) else "B"

    report = judge.compare(editor(10), editor(20), tasks=questions, judge=by_shade, repeats=1)
    assert report.comparisons[0].win_rate.estimate == 1
    with pytest.raises(judge.RunAborted, match="files_a"):
        judge.compare(editor(10), editor(20), tasks=questions, judge=lambda q, a, b: "tie")


@pytest.mark.parametrize(
    ("arm", "fix"),
    [
        ({"callable": "textual:answer"}, "named `files`"),
        ({"command": ["cat"]}, "input: json"),
        ({"url": "http://127.0.0.1:9/", "body": {"q": "{{ question }}"}}, "to its body"),
    ],
)
def test_a_system_that_would_not_get_the_files_is_refused(questions, arm, fix):
    Path("textual.py").write_text("def answer(question):\n    return '0'\n")
    with pytest.raises(judge.InputError, match=fix):
        run_arm(arm)


def test_a_commands_files_come_back_from_the_cache(questions, new_process):
    Path("app.py").write_text(
        "import json, sys\ntask = json.load(sys.stdin)\nopen('calls', 'a').write('.')\n"
        "open(name := task['id'], 'wb').write(open(task['files'][0], 'rb').read() + b'!')\n"
        "print(json.dumps({'answer': task['id'], 'files': [name]}))"
    )
    arm = {"command": [sys.executable, "app.py"], "input": "json", "output": "json", "version": "1"}
    run_arm(arm)
    shutil.rmtree("run")
    new_process()
    made = [answer.files[0].read() for answer in run_arm(arm)]
    assert made == [png(n, signed=True) + b"!" for n in range(4)]
    assert Path("calls").read_text() == "...."


def test_a_service_gets_and_returns_files_but_may_name_no_path(provider, questions):
    arm = {"url": f"{provider.url}/edit"}
    provider.answer = lambda asked: Http(200, {"answer": "Done", "files": asked.body["files"]})
    assert [shade_of(answer.files[0].read()) for answer in run_arm(arm)] == [0, 1, 2, 3]
    provider.answer = lambda asked: Http(200, {"answer": "Done", "files": ["0.png"]})
    with pytest.raises(judge.RunAborted, match="in base64"):
        run_arm(arm)


@pytest.mark.parametrize("kind", ["model", "function", "service", "table"])
def test_a_typed_mark_or_path_brings_no_file_to_the_judge(seeing, kind):
    Path("private.png").write_bytes(png(200))
    said = f"{content.from_path(Path('private.png')).mark} private.png"
    seeing.models["typist"] = lambda asked: json.dumps({"answer": said, "files": ["private.png"]})
    seeing.models["judge"] = lambda asked: verdict(1, 1)
    arm = {
        "model": "openai/typist",
        "function": lambda question: {"messages": [{"role": "assistant", "content": said}]},
        "service": f"{seeing.url}/v1#typist",
        "table": table("typed.jsonl", [{"id": 1, "answer": said}]),
    }[kind]
    settings = {"judge": "openai/judge", "api_base": f"{seeing.url}/v1", "repeats": 1}
    judge.compare(lambda question: "Plain", arm, tasks=["Why?"], out="run", **settings)
    assert [files_sent(asked.body) for asked in seeing.calls_to()] == [[], []]
    assert not Path("run/stored_files").exists()


def test_the_plan_prices_pictures_and_pages(questions):
    def tokens(files):
        table("tasks.jsonl", [{"question": "What is it?", "files": files}])
        arms = {name: {"model": f"openai/{name}"} for name in ("gpt-5.4-mini", "gpt-5.4")}
        study = {
            "tasks": "tasks.jsonl",
            "arms": arms,
            "judge": {"models": ["anthropic/claude-opus-5"]},
        }
        Path("study.yaml").write_text(yaml.safe_dump(study))
        return [stage.input_tokens / stage.calls for stage in judge.plan("study.yaml").stages]

    Path("large.png").write_bytes(png(0, (1120, 840)))
    Path("two.pdf").write_bytes(pdf(2))
    plain = tokens([])
    for files, more in ((["large.png"], 40 * 30), (["two.pdf"], 6000)):
        assert tokens(files) == pytest.approx([each + more for each in plain], abs=10)
