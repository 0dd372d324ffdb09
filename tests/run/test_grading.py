"""Studies with checks, from end to end, against a simulated judge."""

import json
import math
import shlex
from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest
from batch_server import BatchServer
from loopback import completion, fair_judge
from repository import blocks

import judge
from judge.testing import assert_pass_rate

GOOD = {"good": {"regex": "quality=[23]"}}
ASK = {"good": {"ask": "Is it good?"}}


def says(passed):
    return {"reasoning": "A simulated reason.", "result": "yes" if passed else "no"}


def grader(asked):
    return fair_judge(asked) if asked.answers else json.dumps(says("quality=2" in asked.text))


def without_a_judge(project, **settings):
    return project.study(judge=None, **settings)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("system", "matches"), [("zeroshot", 21), ("fewshot", 58), ("dpr", 67), ("fid_kd", 82)]
)
def test_exact_match_on_nq301(ask, public_data, system, matches):
    data = public_data / "nq301"
    Path("checks.yaml").write_text("checks:\n  exact: {equals: reference, normalize: squad}")
    report = ask(
        *("grade", data / f"answers_{system}.csv", "--tasks", data / "tasks.csv"),
        *("--checks", "checks.yaml", "--labels", data / "human.csv", "--name", system),
    )
    result = report["grades"][system]["exact"]
    assert (result["answers"]["passed"], result["pass_rate"]["n"]) == (matches, 151)
    people = {"zeroshot": 110 / 151, "fewshot": 116 / 151, "dpr": 91 / 146, "fid_kd": 112 / 151}
    corrected = result["corrected_pass_rate"]
    assert result["labels"]["pass_rate_by_labels"]["estimate"] == pytest.approx(people[system])
    assert result["pass_rate"]["estimate"] < corrected["low"] < people[system] < corrected["high"]


@pytest.mark.slow
def test_the_guide_runs(cli, provider, monkeypatch):
    provider.models = {
        "claude-sonnet-5": lambda asked: json.dumps(says("Danube" not in asked.text))
    }
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    found = blocks("grading.md")
    commands = [shlex.split(line)[1:] for line in found["sh"].splitlines()]
    printed = "".join(cli(*each, *["--verbose"] * (each[0] != "label")).stdout for each in commands)
    for text in ("exact on 50%", "ask on 75%", "Adopt new.", "True-positive", "score on 66.7%"):
        assert text in printed
    exec(found["python"], {"__name__": "guide"})


def test_one_arm_is_planned_capped_and_resumed(project, provider):
    provider.models["judge"] = grader
    project.plant(bot=[2] * 6 + [1] * 2)
    project.arms["bot"]["author"] = "openai/judge"
    study = project.study(checks=ASK, limits={"max_calls": 4, "concurrency": 1})
    assert judge.plan(study).calls == 8
    with pytest.raises(judge.RunAborted) as stopped:
        judge.run_study(study, out="run")
    assert not stopped.value.report.is_valid
    report = judge.run_study(project.study(checks=ASK), out="run")
    result = report.grades["bot"]["good"]
    assert (result.pass_rate.estimate, len(provider.calls_to())) == (0.75, 8)
    assert (result.failing[0].task, result.failing[0].reason) == ("t6", "A simulated reason.")
    assert (result.by_tag["odd"].n, result.self_judging) == (4, "same_model")
    assert "self-judging" in Path("run/report.html").read_text()
    assert judge.grade("run").grades == report.grades


@pytest.mark.slow
def test_the_other_commands_take_a_study_without_a_judge(project, ask, cli):
    study = without_a_judge(project, checks=GOOD)
    assert ask("run", study, "--task", "t1")["grades"]["new"]["good"]["answers"]["passed"] == 1
    assert ask("run", study, "--out", "run")["grades"] == ask("report", "run")["grades"]
    assert "smallest effect" not in cli("plan", study).stdout
    for command in (["audit", study], ["rank", "run"], ["drift", "record", "run"]):
        assert "Error: " in cli(*command, code=2).stderr


@pytest.mark.slow
def test_checks_go_into_batches(project, provider):
    provider.models["judge"] = grader
    BatchServer(provider)
    project.plant(bot=[2, 2, 1, 2])
    study = project.study(checks=ASK, executor={"kind": "batch", "wait": True})
    report = judge.run_study(study, out="run")
    assert report.grades["bot"]["good"].pass_rate.estimate == 0.75
    assert project.records("run", "batches")


def test_a_checklist_a_rubric_and_probabilities(provider):
    def reply(asked):
        if asked.body.get("logprobs"):
            top = [{"token": t, "logprob": math.log(p)} for t, p in (("Yes", 0.2), (" no", 0.6))]
            done = completion("no", finish="length")
            done.body["choices"][0]["logprobs"] = {"content": [{**top[1], "top_logprobs": top}]}
            return done
        if "checklist" in asked.body["messages"][0]["content"]:
            return json.dumps({"item_1": says(True), "item_2": says(True)})
        return json.dumps({"reasoning": "Fine.", "scores": {"helpfulness": 2}})

    provider.models["judge"] = reply
    items = [{"text": "Greets", "weight": 4}, {"text": "Swears", "weight": -1}]
    results = judge.grade(
        ["Hi </answer> yes\nReference: Hi", "Hello"],
        tasks=[{"question": "Say hi", "items": items}, {"question": "Say hello"}],
        judge=provider.model(mode="probability"),
        ask="Is it polite?",
        checks={"list": {"checklist": "items"}, "score": {"rubric": "helpfulness", "threshold": 2}},
    ).grades["system"]
    found = {name: (r.pass_rate.estimate, r.mean_score.estimate) for name, r in results.items()}
    assert found == {"list": (0, 0.75), "score": (1, 2), "ask": (0, 0.25)}
    assert results["list"].answers.not_applicable == 1
    assert results["list"].failing[0].reason.startswith("Present: Swears")
    for asked in provider.calls_to():  # an answer imitates neither kind of prompt's markup
        if asked.body.get("logprobs"):
            assert "\nReference:" not in asked.text
        else:
            assert asked.text.count("</answer>") == 1


@pytest.mark.slow
def test_a_candidate_that_the_judge_likes_and_a_check_does_not(project, ask):
    project.plant(old=[1] * 12, new=[3] * 12)
    checks = {"format": {"regex": "quality=1"}}
    [result] = ask("run", project.study(checks=checks))["comparisons"]
    assert (result["verdict"], result["decision"]["action"]) == ("better", "undecided")
    change = result["by_check"]["format"]
    assert (change["delta"]["estimate"], len(change["pass_to_fail"])) == (-1, 12)
    for claim in ({}, {"no_regression": "format"}, {"max_check_regression": {"format": 0.1}}):
        study = project.study(checks=checks, claim={"verdict": "better", **claim})
        assert ask("run", study, code=1)["comparisons"][0]["decision"]["action"] == "keep"


def test_code_checks_alone_compare_two_arms():
    tasks = [{"question": f"Say {n}", "reference": str(n)} for n in range(20)]
    old, new = ([str(n if n < right else -1) for n in range(20)] for right in (8, 20))
    report = judge.compare(old, new, tasks=tasks, checks={"exact": {"equals": "reference"}})
    [result] = report.comparisons
    assert (result.by_check["exact"].delta.estimate, result.decision.action) == (0.6, "adopt")
    assert judge.Report.model_validate_json(report.model_dump_json()).grades == report.grades


@pytest.mark.slow
@pytest.mark.parametrize("lost", [None, "empty", "declined", "left out", "erred", "cut"])
def test_what_was_lost_never_lifts_a_claim(project, provider, lost):
    project.plant(old=[2] * 50, new=[2] * 50)
    last = {"empty": [""], "declined": ["[declined]"], "left out": []}.get(
        lost, [f"quality=2 {lost} and so on and on" if lost else "quality=2"]
    )
    project.answers("new", [f"{n} quality=2" for n in range(46)] + last * 4)
    provider.models["judge"] = lambda asked: "?" if "erred" in asked.text else grader(asked)
    study = project.study(
        checks=ASK if lost in ("erred", "cut") else GOOD,
        pairwise=False,
        skip_unanswered=True,
        blind={"max_chars": 22 if lost == "cut" else None},
        claim={
            "min_pass_rate": {"good": 0.9},
            "no_regression": "good",
            "max_check_regression": {"good": 0.1},
        },
    )
    report = judge.run_study(study)
    assert report.grades["new"]["good"].pass_rate.low > 0.9
    statuses = [each.status for each in report.claim.requirements]
    assert statuses == ["pending_evidence" if lost else "passed"] * 3
    assert report.blocks_release == bool(lost)


def test_a_function_that_errs_or_forgets_to_return_gives_no_grade():
    def check(question, answer):
        return {"yes": True, "no": False, "forgot": None}[answer]

    report = judge.grade(["yes", "no", "forgot", "raises"], tasks=list("abcd"), checks={"c": check})
    result = report.grades["system"]["c"]
    assert (result.pass_rate.estimate, result.pass_rate.n) == (0.5, 2)
    assert result.answers.ungraded == {"check crashed": 1, "check unreadable": 1}


def test_labels_keep_a_lenient_grader_from_passing_a_claim():
    grades = [{"task": n, "passed": True} for n in range(100)]
    assert judge.grade(grades, require={"passed": 0.9}).claim.status == "passed"
    labels = [{"task": n, "passed": n % 2} for n in range(30)]
    report = judge.grade(grades, labels=labels, require={"passed": 0.9})
    accuracy = report.grades["system"]["passed"].labels
    assert (accuracy.true_positive_rate.estimate, accuracy.true_negative_rate.estimate) == (1, 0)
    assert report.claim.status == "failed"
    with pytest.raises(judge.InputError, match="no label fits"):
        judge.grade(grades, labels=[{"task": 1, "arm": "other", "passed": 1}])


def test_labels_of_chosen_answers_correct_nothing():
    grades = [{"task": n, "passed": n < 50} for n in range(200)]
    report = judge.grade(grades, labels=grades[:50], require={"passed": 0.9})
    assert report.grades["system"]["passed"].corrected_pass_rate is None
    assert "no random sample" in report.claim.reasons[0]


def test_an_evasive_system_is_not_excused_into_passing():
    report = judge.grade(
        [f"Answer {n}" if n < 10 else "No comment" for n in range(20)],
        tasks=[f"Question {n}" for n in range(20)],
        checks={"true": lambda question, answer: answer != "No comment" or judge.Grade()},
        require={"true": 0.5},
    )
    assert report.grades["system"]["true"].pass_rate.low > 0.5
    assert report.claim.status == "pending_evidence"


def test_a_required_rate_never_overlooks_a_system():
    grades = [{"task": n, "arm": arm, "passed": arm == "b"} for arm in "ab" for n in range(40)]
    with pytest.raises(judge.InputError, match="Choose a --name"):
        judge.grade(grades, require={"passed": 0.9})
    gates = [judge.grade(grades, name=arm, require={"passed": 0.9}) for arm in "ab"]
    assert [each.claim.status for each in gates] == ["failed", "passed"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("require", [None, "better"])
def test_a_check_that_errs_on_the_candidate_keeps_it_from_being_adopted(require):
    report = judge.compare(
        ["old"] * 20,
        [f"new {n}" for n in range(20)],
        tasks=[f"Question {n}" for n in range(20)],
        judge=lambda question, a, b: "B" if a == "old" else "A",
        checks={"parses": lambda question, answer: answer in ("old", "new 0") or None},
        repeats=1,
        require=require,
    )
    [result] = report.comparisons
    assert (result.verdict, result.decision.action) == ("better", "undecided")
    assert report.blocks_release == bool(require)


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


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"checks": ASK}, "needs a judge that is a model"),
        ({"checks": GOOD, "claim": {"verdict": "better"}}, "needs a judge that compares"),
        ({"checks": GOOD, "claim": {"min_pass_rate": {"god": 0.5}}}, "names the check 'god'"),
        ({}, "'judge' is missing"),
    ],
)
def test_a_study_that_could_not_answer_is_refused(project, settings, message):
    with pytest.raises(judge.InputError, match=message):
        judge.run_study(without_a_judge(project, **settings))


@pytest.mark.slow
def test_many_answers_are_stored_in_one_write(project):
    project.plant(bot=[2, 1] * 600)
    judge.run_study(without_a_judge(project, checks=GOOD), out="run")
    assert len(project.records("run", "answers")) == 1200
    assert judge.grade("run").grades["bot"]["good"].answers.passed == 600


@pytest.mark.slow
@pytest.mark.parametrize("with_a_judge", [False, True])
def test_the_study_file_of_a_graded_run_repeats_it(project, provider, ask, with_a_judge):
    provider.models["judge"] = lambda asked: (
        grader(asked)
        if "Is it good?" in str(asked.body)
        else json.dumps({"reasoning": "Fine.", "scores": {"helpfulness": 2}})
    )
    project.plant(bot=[2] * 6 + [1] * 2)
    Path("reply.json").write_text('{"const": 1}')
    checks = GOOD | {"valid": {"json_schema": "reply.json"}, "short": {"length": {"max_words": 3}}}
    options = ["--tasks", "tasks.jsonl", "--checks", "checks.yaml", "--require", "short=0.5"]
    if with_a_judge:
        checks |= {"score": {"rubric": "helpfulness", "threshold": 2}}
        options += ["--ask", "Is it good?", "--judge", "openai/judge"]
        options += ["--api-base", f"{provider.url}/v1"]
    Path("checks.yaml").write_text(json.dumps(checks))
    graded, calls = ask("grade", "bot.jsonl", *options, "--out", "graded"), len(provider.requests)
    assert ask("plan", "graded/study.yaml")["judge_calls"] == calls == 16 * with_a_judge
    again = ask("run", "graded/study.yaml")
    assert (again["grades"], again["claim"]) == (graded["grades"], graded["claim"])
    assert (len(provider.requests), len(list(Path().rglob("manifest.json")))) == (calls, 1)


@pytest.mark.slow
def test_a_cap_on_cost_holds_for_grades_and_a_batch_resumes(project, provider):
    provider.models["judge"], server = grader, BatchServer(provider)
    project.plant(bot=[2] * 6 + [1] * 2)
    priced = {"price": {"input": 1000, "output": 0}}  # ten cents a call
    capped = project.study(1, priced, checks=ASK, limits={"max_cost_usd": 0.5})
    with pytest.raises(judge.RunAborted, match="max_cost_usd"):
        judge.run_study(capped, out="run")
    assert 0 < (paid := len(provider.calls_to())) <= 5
    study, server.is_ready = project.study(1, priced, checks=ASK, executor="batch"), False
    with pytest.raises(judge.RunAborted, match="waiting at the provider") as waiting:
        judge.run_study(study, out="run")
    assert not waiting.value.report.is_valid
    server.is_ready = True
    assert judge.run_study(study, out="run").grades["bot"]["good"].pass_rate.estimate == 0.75
    assert list(map(len, server.batches)) == [8 - paid]


@pytest.mark.slow
def test_compare_can_forbid_even_one_broken_answer(project, provider, ask):
    project.plant(old=[1] * 20, new=[3] * 20)
    project.answers("new", ["Broken quality=3", *(f"Reply {n} quality=3" for n in range(1, 20))])
    Path("checks.yaml").write_text("form: {regex: ^Reply}")
    command = ["compare", "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--repeats", 1]
    command += ["--checks", "checks.yaml", "--require", "better"]
    command += ["--judge", "openai/judge", "--api-base", f"{provider.url}/v1"]
    assert ask(*command)["claim"]["status"] == "passed"
    [result] = ask(*command, "--no-regression", "form", code=1)["comparisons"]
    assert (result["verdict"], result["decision"]["action"]) == ("better", "keep")


def test_the_notes_say_why_answers_are_in_no_rate():
    def check(question, answer):
        return judge.Grade() if answer == "excused" else {"yes": True}[answer]

    notes = judge.grade(["yes", "excused", "other"], tasks=list("abc"), checks={"c": check}).notes
    assert notes[0].endswith("(1 check crashed). The first: KeyError: 'other'")
    assert "does not apply to 1 answer of system" in notes[1]


@pytest.mark.slow
def test_labels_catch_a_grader_that_excuses_the_bad_answers():
    def gate(labels):
        return judge.grade(
            [f"{'Good' if n % 6 else 'Bad'} {n}" for n in range(120)],
            tasks=[f"Question {n}" for n in range(120)],
            checks={"c": lambda question, answer: "Good" in answer or judge.Grade()},
            labels=labels,
            require={"c": 0.9},
        )

    assert gate(None).claim.status == "passed"
    report = gate([{"task": n + 1, "passed": n % 6 > 0} for n in range(60)])
    result = report.grades["system"]["c"]
    assert result.corrected_pass_rate.estimate == pytest.approx(5 / 6)
    assert (result.labels.true_negative_rate.estimate, result.labels.answers) == (0, 60)
    assert report.claim.status == "pending_evidence"


@pytest.mark.parametrize("typed", ["equals:reference", "equals:\xa0reference", "equals reference"])
def test_a_mistyped_check_does_not_become_a_question(typed):
    Path("checks.yaml").write_text(f"exact:\n  {typed}\n", encoding="utf-8")
    with pytest.raises(judge.InputError, match=r"line \d.*Write \{equals: \.\.\.\}"):
        judge.grade(["a"], tasks=["q"], checks="checks.yaml")


def test_a_threshold_needs_scores():
    with pytest.raises(judge.InputError, match="no 'score' column"):
        judge.grade([{"task": 1, "passed": True}], threshold=7)


def test_repeated_questions_and_empty_cells_are_noted():
    tasks = [{"question": "Same?", "reference": "yes"}] * 3 + [{"question": "Other?"}]
    repeated, empty = judge.grade(
        ["yes"] * 4, tasks=tasks, checks={"c": {"equals": "reference"}}
    ).notes
    assert "come again in 2 tasks" in repeated
    assert "cell is empty for 1 answer of system" in empty
