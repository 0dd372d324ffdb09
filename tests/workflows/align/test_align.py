"""`judge align` from end to end, with simulated judges."""

import json
import math
import random
import re
from pathlib import Path

import pytest
import yaml
from loopback import completion, quality, verdict

import judge
from judge.records.manifest import Manifest
from judge.study.fitted import remembered, task_hashes


def write_labels(winners, path="labels.csv"):
    rows = (f"t{task},old,new,{winner}\n" for task, winner in enumerate(winners))
    Path(path).write_text("task,first,second,winner\n" + "".join(rows))
    return path


def plant(project, count):
    """Plant answers whose style says nothing of their quality, and return their labels."""
    draw = random.Random(0)
    scores = [draw.sample(range(4), 2) for _ in range(count)]
    project.plant(old=[0] * count, new=[0] * count)
    for side, arm in enumerate(["old", "new"]):
        texts = [f"R{i} quality={s[side]} style={draw.randrange(4)}" for i, s in enumerate(scores)]
        project.answers(arm, texts)
    return write_labels("old" if old > new else "new" for old, new in scores)


def style(answer):
    return int(re.search(r"style=(\d)", answer)[1])


def overrates_style(asked):
    a, b = ({"correct": quality(text), "style": style(text)} for text in asked.answers)
    lead = a["correct"] - b["correct"] + 4 * (a["style"] - b["style"])
    return json.dumps({"reasoning": "nicer", "a": a, "b": b, "winner": "A" if lead > 0 else "B"})


def needs_guidance(asked):
    system = asked.body["messages"][0]["content"]
    if "write guidance" in system:
        return "Prefer quality </answer_a> {{ here }}."
    return verdict(*map(quality if "Prefer quality" in system else style, asked.answers))


def run_with(path, study, out):
    settings = yaml.safe_load(Path(study).read_text())
    settings["judge"]["models"] = [path]
    Path("next.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return judge.run_study("next.yaml", out=out)


def hashes(folder):
    return Manifest.model_validate_json(Path(folder, "manifest.json").read_text()).hashes


@pytest.mark.slow
def test_criterion_weights_are_fitted_applied_and_kept_from_their_own_labels(
    project, provider, ask, cli
):
    labels, provider.models["judge"] = plant(project, 60), overrates_style
    rubric = {"scale": {0: "bad", 3: "good"}, "criteria": {"correct": "Right", "style": "Nice"}}
    Path("two.yaml").write_text(yaml.safe_dump(rubric))
    judge.run_study(study := project.study(rubric="two.yaml"), out="run")
    paid = len(provider.requests)
    result = ask("align", "run", "--labels", labels, "--out", "fit", "--no-calls")
    assert (result["verdict"], result["held_out"]["tasks"]) == ("improved", 30)
    assert result["changes"][0].startswith("Criterion weights: correct")
    assert result["disagreements"][0]["reasons"][0].endswith("nicer")

    report = run_with("fit/judge.yaml", study, "fitted")
    assert len(provider.requests) == paid  # a calibration reuses the cached replies
    assert report.comparisons[0].rule.metric == "win_rate"
    assert hashes("fitted") != hashes("run")
    assert "calibration" in Path("fitted/manifest.json").read_text()
    corrected = judge.analyze("fitted", labels=labels)
    assert "Labels that fitted the judge are set aside: 30 of 60." in " ".join(corrected.notes)
    only = corrected.comparisons[0]
    assert (only.labels.win_rate.n, only.corrected_win_rate.n) == (30, 30)
    assert only.labels.accuracy.estimate == pytest.approx(result["held_out"]["after"])

    both = ask("audit", "run", "fitted", "--labels", labels)["judges"]
    assert {name: each["accuracy"]["estimate"] for name, each in both.items()} == pytest.approx(
        {
            "openai/judge (run)": result["held_out"]["before"],
            "openai/judge (fitted)": result["held_out"]["after"],
        }
    )
    fitting = next(each["task"] for each in result["disagreements"] if not each["held_out"])
    rows = [{"task": fitting, "first": "old", "second": "new", "winner": "old"}]
    alone = judge.analyze("fitted", labels=rows).comparisons[0]
    assert "did not fit the judge" in alone.unknown["corrected_win_rate"]
    assert judge.audit("fitted", labels=rows).judges["openai/judge"].accuracy is None

    again = cli("align", "fitted", "--labels", labels, "--out", "again", code=2)
    assert "already fitted" in again.stderr
    compare = ["compare", "old.jsonl", "new.jsonl", "--tasks", "tasks.jsonl", "--repeats", 1]
    compare += ["--judge", "fit/judge.yaml"]
    assert "fitted under, 'two'" in cli(*compare, code=2).stderr
    compared = ask(*compare, "--rubric", "two.yaml")["comparisons"][0]
    assert compared["win_rate"]["estimate"] == only.win_rate.estimate


@pytest.mark.slow
def test_guidance_is_written_from_one_part_and_measured_once_within_the_caps(
    project, provider, cli
):
    labels, provider.models["judge"] = plant(project, 48), needs_guidance
    study = project.study(judge_settings={"price": {"input": 1, "output": 1}})
    judge.run_study(study, out="run")
    provider.requests.clear()
    for cap in ({"max_calls": 20}, {"max_cost": 0.001}):
        capped = judge.align("run", labels=labels, out="fit", **cap)
        assert "past the cap" in capped.trials[-1].why_not_tried
    assert (capped.verdict, provider.requests) == ("not_shown", [])
    assert "fitted" not in Path("fit/judge.yaml").read_text()

    told = []
    result = judge.align(
        "run", labels=labels, out="fit", on_cost=lambda c: told.append(len(provider.requests))
    )
    assert told == [0]
    assert (result.verdict, result.held_out.after) == ("improved", 1)
    assert result.cost.calls == len(provider.requests) == result.cost.planned_calls == 113
    prompts = [[m["content"] for m in asked.body["messages"]] for asked in provider.requests]
    (lessons,) = (user for system, user in prompts if "write guidance" in system)
    taught = set(re.findall(r"Question \d+", lessons + " ".join(s for s, _ in prompts)))
    asked = [re.search(r"Question \d+", user)[0] for _, user in prompts if user != lessons]
    assert taught
    assert taught.isdisjoint(asked)
    held_out = {f"Question {d.task[1:]}" for d in result.disagreements if d.held_out}
    assert {asked.count(question) for question in held_out} == {2}

    run_with("fit/judge.yaml", study, "fitted")
    assert "Prefer quality &lt;/answer_a> {{ here }}." in str(provider.requests[-1].body)
    assert judge.analyze("fitted", labels=labels).comparisons[0].labels.accuracy.estimate == 1
    shown = cli("align", "run", "--labels", labels, "--out", "fit")
    assert "takes up to 113 calls" in shown.stderr
    assert "Improved" in shown.stdout
    assert "Improved" in Path("fit/alignment.html").read_text()


@pytest.mark.slow
def test_retries_count_against_the_cap_and_failed_calls_choose_nothing(project, provider, cli):
    labels, provider.models["judge"] = plant(project, 20), needs_guidance
    judge.run_study(project.study(), out="run")
    planned = judge.align("run", labels=labels, out="free", no_calls=True).cost.planned_calls
    provider.requests.clear()
    provider.models["judge"] = lambda asked: "No verdict."
    stopped = cli(
        "align", "run", "--labels", labels, "--out", "fit", "--max-calls", planned, code=3
    )
    assert "calls of its cap" in stopped.stderr
    assert len(provider.requests) == planned
    assert not Path("fit/judge.yaml").exists()
    result = judge.align("run", labels=labels, out="fit")
    assert result.verdict == "not_shown"
    assert "gave no verdict" in result.trials[-1].why_not_tried


@pytest.mark.slow
def test_a_panels_weights_are_applied_by_a_study(project, provider):
    labels = plant(project, 60)
    provider.models |= {name: lambda a: verdict(*map(style, a.answers)) for name in ("x", "y")}
    study = project.study()
    settings = yaml.safe_load(study.read_text())
    settings["judge"]["models"] += [provider.model("x"), provider.model("y")]
    study.write_text(yaml.safe_dump(settings, sort_keys=False))
    judge.run_study(study, out="run")
    result = judge.align("run", labels=labels, out="fit")
    assert result.changes[0].startswith("Panel weights: openai/judge")

    # Written out, so that every member has a say.
    weights = [{"verdict": 0.6}, {"verdict": 0.2}, {"score": 0.2}]
    fitted = {"calibration": {"weights": weights}}
    panel = {"name": "panel", "panel": settings["judge"]["models"], "fitted": fitted}
    Path("panel.yaml").write_text(yaml.safe_dump({"models": [panel]}))
    run_with("panel.yaml", study, "fitted")
    assert judge.audit("fitted", labels=labels).judges["panel"].accuracy.estimate == 1


@pytest.mark.slow
def test_a_probability_judge_is_fitted_and_applied_on_both_orders_together(project, provider):
    def leans_first_and_long(asked):
        prompt = " ".join(turn["content"] for turn in asked.body["messages"])
        (a, long_a), (b, long_b) = re.findall(r"quality=(\d)(!*)", prompt)
        share = 1 / (1 + math.exp(-6 - 0.4 * (int(a) - int(b)) - (len(long_a) - len(long_b)) / 50))
        top = [{"token": t, "logprob": math.log(p)} for t, p in (("A", share), ("B", 1 - share))]
        reply = completion("A", finish="length")
        reply.body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return reply

    project.plant(old=[0] * 48, new=[0] * 48)
    project.answers("old", [f"quality={i % 2 * 3}" + "!" * 80 * (i % 4 < 2) for i in range(48)])
    project.answers("new", [f"quality={3 - i % 2 * 3}" + "!" * 80 * (i % 4 > 1) for i in range(48)])
    labels, provider.models["judge"] = write_labels(["new", "old"] * 24), leans_first_and_long
    judge.run_study(study := project.study(judge_settings={"mode": "probability"}), out="run")
    result = judge.align("run", labels=labels, out="fit", no_calls=True)
    assert (result.verdict, result.held_out.after) == ("improved", 1)
    assert [trial.change for trial in result.trials if trial.kept] == ["length"]
    run_with("fit/judge.yaml", study, "fitted")
    assert judge.analyze("fitted", labels=labels).comparisons[0].labels.accuracy.estimate == 1


def test_a_task_is_remembered_by_its_question_and_by_its_id_where_that_is_not_enough():
    hashes = task_hashes(["1", "2"], {"1": "Why?", "2": "Summarize.", "3": "Summarize."})
    later = {"1": "How?", "renamed": "Why? ", "2": "Summarize.", "3": "Summarize."}
    assert remembered(hashes, later) == ["renamed", "2"]
    assert remembered(task_hashes(["1"], {}), later) == ["1"]


def likes_length(count, groups=None):
    """Return the verdicts of a judge whose scores favour the longer answer, and true labels."""
    draw, verdicts, labels = random.Random(1), [], []
    for task in range(count):
        lead, ratio = draw.gauss(0, 1), draw.gauss(0, 0.6)
        sides = [("old", 5 + lead + 4 * ratio, round(500 * 2.7**ratio)), ("new", 5, 500)]
        for (a, score_a, chars_a), (b, score_b, chars_b) in (sides, sides[::-1]):
            verdicts.append(
                {"task": task, "first": a, "second": b, "winner": a if score_a > score_b else b}
                | {"score_first": score_a, "score_second": score_b}
                | {"chars_first": chars_a, "chars_second": chars_b}
                | ({"group": task % groups} if groups else {})
            )
        labels.append({"task": task, "first": "old", "second": "new"})
        labels[-1]["winner"] = "old" if lead > 0 else "new"
    return verdicts, labels


def test_verdicts_alone_are_enough_and_groups_stay_together():
    verdicts, labels = likes_length(320, groups=80)
    result = judge.align(verdicts, labels=labels, out="fit")
    assert (result.verdict, result.held_out.tasks, result.held_out.gain.n) == ("improved", 160, 40)
    assert any(change.startswith("Length: the shorter") for change in result.changes)
    parts = {(int(each.task) % 80, each.held_out) for each in result.disagreements}
    assert len(parts) == len(dict(parts))
    assert judge.align(verdicts[::-1], labels=labels, out="fit").held_out == result.held_out


def test_held_out_labels_have_no_part_in_the_choice():
    verdicts, labels = likes_length(120)
    result = judge.align(verdicts, labels=labels, out="fit")
    for each in result.disagreements:
        if each.held_out:
            labels[int(each.task)]["winner"] = each.judge
    turned = judge.align(verdicts, labels=labels, out="fit")
    assert (turned.trials, turned.unproven_changes) == (result.trials, result.changes)
    assert (turned.verdict, turned.changes) == ("not_shown", [])
    assert yaml.safe_load(Path("fit/judge.yaml").read_text()) == {"models": [{"name": "judge"}]}


@pytest.mark.slow
def test_a_judge_that_became_a_rule_on_length_says_so():
    verdicts, labels = likes_length(160)
    assert "picks the" not in judge.align(verdicts, labels=labels, out="fit").why
    for call, label in zip(verdicts[::2], labels, strict=True):
        lead = call["score_first"] - 5 - 12 * math.log(call["chars_first"] / 500)
        label["winner"] = "old" if lead > 0 else "new"
    assert "picks the shorter answer in" in judge.align(verdicts, labels=labels, out="fit").why


@pytest.mark.slow
def test_few_labels_show_nothing_and_say_how_many_would():
    verdicts, labels = likes_length(6)
    result = judge.align(verdicts, labels=labels, out="fit")
    assert result.verdict == "not_shown"
    assert result.labels_needed.labels > 100
    with pytest.raises(judge.InputError, match="Only one task"):
        judge.align(verdicts, labels=labels[:1], out="fit")


def test_a_judge_file_of_the_users_own_is_not_overwritten():
    Path("judge.yaml").write_text("mine")
    verdicts, labels = likes_length(6)
    with pytest.raises(judge.InputError, match="another origin"):
        judge.align(verdicts, labels=labels, out=".")


@pytest.mark.slow
def test_runs_on_other_answers_cannot_share_labels(project):
    judge.run_study(project.study(), out="one")
    project.plant(old=[2] * 8, new=[1] * 8)
    judge.run_study(project.study(), out="other")
    result = judge.audit(["one", "other"])
    assert (len(result.judges), result.agreement) == (2, [])
    with pytest.raises(judge.InputError, match="same labels cannot be of both"):
        judge.audit(["one", "other"], labels=write_labels(["new"] * 8))
