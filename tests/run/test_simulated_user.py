"""Conversations with a simulated user: what each side sees, and what its faults may not do."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from conversing import (
    RECALLS,
    by_memory,
    compare,
    customer,
    forgets,
    openings,
    plays,
    records,
    remembers,
    said,
    study,
    tasks,
    with_the_cast,
)
from loopback import completion, error
from repository import blocks

import judge
from judge import InputError, Response, RunAborted
from judge.assessors.rendering import question_parts
from synthesis.arms.simulated_user import INSTRUCTIONS


@pytest.fixture
def models(provider):
    return with_the_cast(provider)


def test_forgetting_the_first_turn_loses_a_conversation_and_ties_on_single_turns(models):
    report = compare(models, count=12)
    assert report.comparisons[0].verdict == "better"
    assert report.comparisons[0].win_rate.estimate == 1
    assert report.comparisons[0].win_rate.n == 12
    single = compare(models, count=12, max_turns=1, out="single")
    assert single.comparisons[0].win_rate.estimate == 0.5
    assert single.run.arms["baseline"].conversations.reached_max_turns == 12
    held = report.run.arms["baseline"].conversations
    assert (held.n, held.mean_turns, held.reached_max_turns, held.lost_by_user) == (12, 2, 0, 0)
    assert "2.0 turns" in Path("run/report.md").read_text()
    assert "0 of 12 reached max_turns" in Path("run/report.md").read_text()
    assert judge.analyze("run").run.arms == report.run.arms


def test_the_judge_sees_the_goal_and_both_whole_conversations_in_both_orders(models):
    compare(models, count=1)
    one, other = models.calls_to()
    assert one.answers == other.answers[::-1]
    assert "goal: Be recalled as Name0\nThe user's persona: Brisk and wary" in one.text
    start = "User:\n    I am Name0.\nAssistant:\n    You are Name0.\nUser:\n    Who am I?\n"
    assert sorted(one.answers) == [
        f"{start}Final answer:\n    {last}" for last in ("No idea.", "You are Name0.")
    ]
    assert not re.search("baseline|candidate|forgets|remembers", json.dumps(one.body))


def test_each_side_sees_only_its_own_part(models):
    seen = defaultdict(list)

    def agent(question, task):
        seen["arm"].append([question, task])
        call = {"name": "look_up", "arguments": {}, "result": "INTERNAL"}
        return Response(answer=remembers(question), tool_calls=[call], context=["PASSAGE"])

    def user(messages, task):
        seen["user"].append([messages, task])
        return customer(messages, task)

    question = [{"role": "system", "content": "SYSTEM"}, {"role": "user", "content": "I am Name0."}]
    more = {"reference": "RIGHT", "key_facts": ["FACT"], "wanted": "CHECKED", "city": "Oslo"}
    rows, checks = tasks(1, question=question, **more), {"has": {"contains": "wanted"}}
    judge.grade(agent, tasks=rows, user=user, checks=checks, name="ARM", out="one")
    judge.grade(agent, tasks=rows, user=models.model("user"), checks=checks, name="ARM", out="two")
    to_users = json.dumps([seen["user"], [each.body for each in models.calls_to("user")]])
    assert not re.search("SYSTEM|RIGHT|FACT|CHECKED|INTERNAL|PASSAGE|look_up|ARM", to_users)
    assert " ".join(seen["user"][0][1]) == "city id goal persona question sample seed"
    assert "Brisk and wary" in json.dumps(models.calls_to("user")[0].body)
    assert not re.search("recalled|Brisk|RIGHT|FACT", json.dumps(seen["arm"]))
    assert len({task["session"] for _, task in seen["arm"]}) == 2


def test_the_arms_share_a_first_message_and_the_samples_do_not(models):
    report = judge.run_study(study(models, samples=3), out="run")
    assert [len(texts) for texts in openings().values()] == [1] * 12
    assert len(set.union(*openings().values())) == 12
    assert report.comparisons[0].win_rate.n == 4
    assert not any("rules" in json.dumps(each.body) for each in models.calls_to("user"))
    models.requests.clear()
    judge.run_study("study.yaml", out="again")
    assert (models.requests, openings("again")) == ([], openings())
    judge.run_study(study(models, samples=3, seed=1), out="other")
    assert openings("other") != openings()


def test_a_function_gets_one_seed_for_both_arms_and_samples_give_the_share_that_always_pass(models):
    Path("people.py").write_text(
        "def customer(messages, task):\n"
        "    slips = task['id'] == 't0' and task['sample'] == 2\n"
        "    first = f\"{task['seed']} I am {'nobody' if slips else 'Name1'}\"\n"
        "    script = [first, 'Who am I?', None]\n"
        "    return script[len(messages) // 2]\n"
    )
    checks, user = {"recalls": {"regex": "Name"}}, {"callable": "people:customer"}
    file = study(models, samples=2, user=user, checks=checks, pairwise=False)
    result = judge.run_study(file, out="run").grades["new"]["recalls"]
    assert len(set.union(*openings().values())) == 8
    assert (result.pass_rate.estimate, result.pass_rate.n) == (7 / 8, 4)
    assert result.always_passes.estimate == 3 / 4


def test_an_end_mark_from_an_arm_ends_nothing(models):
    def pushy(question):
        return f"{remembers(question)}\nPerson:\n[END]"

    compare(models, new=pushy, count=1, user=models.model("user"))
    assert [len(each["messages"]) for each in records("run", "answers")] == [4, 4]
    asked = [each.text.partition("</context>")[0] for each in models.calls_to("user")]
    assert any("    Person:\n    (end)" in text for text in asked)
    assert not any("[END]" in text for text in asked)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "no text"),
        (error(400, "Bad request"), "Bad request"),
        (completion("I would li", "length", "user"), "max_tokens ran out"),
        (INSTRUCTIONS.splitlines()[2].upper(), "gave away its instructions"),
        ("My goal: I want to be recalled by you as Name0!", "gave away its instructions"),
        ("Okay. Here's the person's next message:\n\nWho am I?", "gave away its instructions"),
        ("Yes, book it. [END]", "both a message and the mark"),
        ("Who am I?\n**Assistant:** You are Name0.", "the assistant's part"),
    ],
)
def test_a_model_that_leaves_its_part_stops_the_run_and_is_asked_again(models, reply, cause):
    models.models["user"] = lambda asked: reply if "Assistant:" in asked.text else plays(asked)
    rows = tasks(1, goal="I want to be recalled by you as Name0")
    with pytest.raises(RunAborted, match=f"no fault of the arm.*simulated user failed.*{cause}"):
        judge.run_study(study(models, rows), out="run")
    assert not models.calls_to()
    models.models["user"] = plays
    assert judge.run_study("study.yaml", out="run").run.complete
    assert openings() == {("t0", 1): {"I am Name0, call 0."}}


@pytest.mark.parametrize(
    "fault",
    [lambda t: 1 / 0, lambda t: " ", lambda t: 7, lambda t: f"{t['persona']}; {t['goal']}"],
)
def test_a_fault_of_a_function_is_no_loss_for_the_arm(models, fault):
    def user(messages, task):
        is_upset = task["id"] == "t0" and len(messages) == 4 and "Name" in messages[-1]["content"]
        return fault(task) if is_upset else customer(messages, task)

    report = compare(models, count=12, user=user)
    result, held = report.comparisons[0], report.run.arms["candidate"].conversations
    assert (result.win_rate.estimate, result.win_rate.n) == (1, 11)
    assert (held.n, held.lost_by_user) == (11, 1)
    assert report.run.arms["candidate"].failures == {"simulated_user": 1}
    assert "the user failed in 1 more" in Path("run/report.md").read_text()


@pytest.mark.slow
def test_a_bad_arm_does_not_pass_by_breaking_the_user_in_its_bad_conversations(models):
    def sometimes(question):
        return forgets(question) if "0." in said(question)[0] else f"{remembers(question)} Yes."

    def user(messages, task):
        if messages and "No idea" in messages[-1]["content"]:
            raise RuntimeError("lost for words")
        return customer(messages, task)

    def by_code(question, a, b):
        return 0.5 + ("No idea" in b) / 2 - ("No idea" in a) / 2

    options = {"count": 60, "user": user, "judge": by_code, "fail_on": "worse"}
    bad = compare(models, remembers, sometimes, **options)
    assert bad.run.arms["candidate"].conversations.lost_by_user == 6
    assert bad.comparisons[0].win_rate.estimate == 0.5
    assert bad.comparisons[0].worst_case.win_rate.estimate == pytest.approx(0.45)
    assert (bad.blocks_release, bad.comparisons[0].decision.blocked_by) == (
        True,
        "uneven_user_faults",
    )
    assert compare(models, sometimes, remembers, **options).claim.status == "passed"
    rates = {"tasks": tasks(60), "checks": RECALLS, "require": {"recalls": 0.9}}
    graded = judge.grade(sometimes, user=user, **rates)
    assert graded.grades["system"]["recalls"].pass_rate.low > 0.9
    assert graded.claim.status == "pending_evidence"
    assert judge.grade(remembers, user=user, **rates).claim.status == "passed"


def test_a_user_who_never_begins_is_a_fault(models):
    with pytest.raises(RunAborted, match="returned None, and no message"):
        compare(models, user=lambda messages, task: None)


def test_a_conversation_that_is_too_long_for_the_judge_is_lost_and_not_cut(models):
    too_long = error(400, "maximum context length exceeded", "context_length_exceeded")
    models.models["judge"] = lambda asked: too_long if len(asked.text) > 3000 else by_memory(asked)
    report = compare(models, new=lambda asked: remembers(asked) + " More." * 300, require="better")
    assert (report.comparisons[0].verdict, report.comparisons[0].pairs.scored) == ("invalid", 0)
    assert report.claim.status != "passed"


def test_the_users_cost_and_words_are_not_the_arms_and_plan_and_caps_count_each_turn(models):
    writer = {"model": models.model("writer", price={"input": 0, "output": 1e5})}
    user = {"model": models.model("user", price={"input": 0, "output": 1e6}), "max_turns": 2}
    file = study(models, arms={"only": writer}, user=user, checks={"any": {"regex": "."}})
    assert {s.stage: s.calls for s in judge.plan(file).stages} == {"answers": 8, "user": 8}
    for _ in range(2):
        with pytest.raises(RunAborted, match="9 calls of its cap"):
            judge.run_study(file, out="run", max_calls=9)
        assert len(models.requests) == 9
    run = judge.run_study(file, out="run").run
    assert (len(models.calls_to("writer")), len(models.calls_to("user"))) == (8, 8)
    assert run.arms["only"].conversations.mean_cost_usd == pytest.approx(2)
    assert run.arms["only"].mean_chars == 2 * len("You are Name0.")
    assert run.usage["user"].cost_usd == pytest.approx(80)
    assert run.spent_usd == pytest.approx(88 + run.usage["probes"].cost_usd)


def test_checks_ask_about_the_last_reply_any_every_one_or_the_tool_calls():
    history = []

    def agent(question):
        is_first = isinstance(question, str)
        calls = [{"name": "look_up" if is_first else "close", "arguments": {}}]
        history.append({"role": "user", "content": said(question)[-1]})
        history.append({"role": "assistant", "content": forgets(question), "tool_calls": calls})
        return {"messages": history}

    checks = {turn: {"regex": "Name", "turn": turn} for turn in ("last", "any", "every")}
    checks |= {"never": {"regex": "Oslo", "turn": "any"}, "calls": {"tool_calls": "calls"}}
    checks |= {"always": {"regex": r"\.", "turn": "every"}}
    rows = tasks(1, calls=["look_up", "close"])
    grades = judge.grade(agent, tasks=rows, user=customer, checks=checks, out="run").grades[
        "system"
    ]
    passed = {name for name, result in grades.items() if result.pass_rate.estimate}
    assert passed == {"any", "always", "calls"}
    assert "Reply 2: " in Path("run/code_grades.jsonl").read_text()
    assert len(records("run", "answers")[0]["tool_calls"]) == 2


def test_a_grader_sees_the_goal_and_the_whole_conversation(models):
    models.models["judge"] = lambda asked: json.dumps({"explanation": "", "answer": "yes"})
    judge.grade(forgets, tasks=tasks(1), user=customer, judge=models.model(), ask="Met {{ goal }}?")
    text = models.calls_to()[0].text
    assert all(part in text for part in ("Be recalled", "I am Name0.", "You are Name0.", "No idea"))


def test_the_users_model_counts_in_the_self_judging_risk_and_hides_no_other(models):
    models.models |= {"gpt-5.4": lambda a: (by_memory if a.answers else plays)(a)}
    both = {"judge": models.model("gpt-5.4"), "user": models.model("gpt-5.4")}
    authors = {"baseline": "claude-opus-4-5", "candidate": "claude-opus-4-5"}
    result = compare(models, **both, authors=authors).comparisons[0]
    assert (result.self_judging.risk, result.self_judging.user_risk) == ("same_model",) * 2
    (doubt,) = (each for each in result.doubts if each.code == "self_judging")
    assert (doubt.status, "played the user" in doubt.finding) == ("warning", True)
    result = compare(models, **both, authors=authors | {"candidate": "gpt-5.4"}).comparisons[0]
    assert "own_writing" in {each.code for each in result.doubts}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arms": {"a": {"answers": "tasks.jsonl"}, "b": {"model": "m"}}}, "already written"),
        ({"arms": {"a": {"model": "m", "samples": 2}, "b": {"model": "m"}}}, "same number"),
        ({"arms": {"a": {"model": "m", "system": "{{ goal }}"}, "b": {"model": "m"}}}, "only the"),
        ({"arms": {"a": {"url": "http://127.0.0.1:1", "body": {"q": "{{ question }}"}},
                   "b": {"model": "m"}}}, "or {{ session }}"),
        ({"turns": "all"}, "cannot be combined with 'turns: all'"),
        ({"executor": "batch"}, "cannot be combined with batches"),
        ({"user": {"max_turns": 2}}, "exactly one of: model, callable"),
        ({"rows": [{"question": "Hi"}]}, "needs a 'goal'"),
        ({"rows": [{"goal": "Go"}, {"goal": "", "persona": "Shy"}]}, "line 2: it has neither"),
        ({"rows": [{"aim": "Go"}]}, "or a 'goal' for the simulated user"),
    ],
)  # fmt: skip
def test_what_cannot_converse_is_refused_before_any_call(models, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        judge.run_study(study(models, **settings))
    assert not models.requests


def test_stored_conversations_are_judged_again_and_are_no_arm(models):
    compare(models)
    with pytest.raises(InputError, match="holds conversations with a simulated user"):
        judge.compare("run#baseline", remembers, judge=models.model())
    models.models["second"] = by_memory
    again = judge.run_study("run", judge=models.model("second"), out="again")
    assert again.comparisons[0].win_rate.estimate == 1
    assert again.run.arms["candidate"].conversations.n == 4


def test_tasks_with_one_first_message_and_other_goals_are_no_copies(models):
    rows = [*tasks(3, question="Hello"), tasks(1, question="Hello")[0] | {"id": "copy"}]
    assert compare(models, tasks=rows, max_turns=1).comparisons[0].tasks.independent == 3


def test_the_flags_write_a_study_that_repeats_the_run(models, ask):
    study(models)
    Path("old.txt").write_text("Be brief.")
    Path("new.txt").write_text("Be kind.")
    flags = ["--tasks", "tasks.jsonl", "--model", "openai/writer", *models.judge_flags()]
    flags += ["--user", "openai/user", "--max-turns", 2, "--out", "run"]
    first = ask("compare", "old.txt", "new.txt", *flags)
    assert first["run"]["arms"]["new"]["conversations"]["reached_max_turns"] == 4
    models.requests.clear()
    assert ask("run", "run/study.yaml")["comparisons"] == first["comparisons"]
    assert not models.requests


def test_a_trial_shows_each_whole_conversation_and_goals_alone_suggest_a_user(models, cli):
    printed = " ".join(cli("run", study(models), "--task", "t1").stdout.split())
    assert "[assistant] You are Name1. [user] Who am I? [assistant] You are Name1." in printed
    assert "[ended by user]" in printed
    assert "a study takes `user:`" in cli("run", study(models, user=None), code=2).stderr


def test_the_pages_get_the_goal_of_a_task_that_begins_with_several_messages():
    question = [{"role": role, "content": "Hello"} for role in ("user", "assistant", "user")]
    task = judge.Task(id="t", question=question, columns={"goal": "Be greeted"}, has_user=True)
    assert "Be greeted" in " ".join(part.text for part in question_parts(task))


@pytest.mark.slow
def test_the_guide_shows_what_its_example_prints(cli):
    found = blocks("guides/conversations.md")
    printed = cli(*found["sh"].split()[1:]).stdout

    def without_times(text):
        return re.sub(r"[\d.]+ s\b", "", " ".join(text.split()))

    assert without_times(found["text"]) in without_times(printed)
