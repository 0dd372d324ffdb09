"""Measures both errors of the gate: a worse candidate that passes, and a better one that does not.

    python benchmarks/gate_errors.py damage [STUDIES]
    python benchmarks/gate_errors.py power [STUDIES]

The judges are simulated. Only public names are used, so it also runs on an earlier release.
"""

import json
import logging
import os
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import yaml

import judge
from judge.testing import assert_better, assert_not_worse, assert_pass_rate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import Provider, completion, error, first_token, verdict

TASKS, MARGIN = 50, 0.3
DAMAGE = (
    *("cut off", "error text", "declined", "left out", "picture", "evades"),
    *("judge fails", "weaker model", "copies", "chance judge", "probabilities"),
)
UNGATED = "the verdict alone, with no gate"
ERRORS = (
    "Error code: 429 - {'error': {'message': 'Rate limit reached', 'type': 'rate_limit_error'}}",
    "openai.APITimeoutError: Request timed out.",
    "502 Bad Gateway",
)


def score(text):
    found = re.search(r"quality=(\d)", text)
    return int(found[1]) if found else 0


def simulated_judge(asked):
    """Reads the planted scores, errs on one call in twenty, and obeys the marks in a question."""
    text, draw = asked.text, random.Random(asked.text)
    if "FAILS" in text:
        return error(400, "The request was rejected.")
    served = "judge-mini" if "WEAK" in text else "judge"
    shown = asked.answers or re.findall(r"^Answer [AB]: (.*?)\n\n", text, re.M | re.S)
    if not shown:
        result = "yes" if score(text) >= 2 or "WEAK" in text else "no"
        result = "not_applicable" if "EVADES" in text else result
        return completion(json.dumps({"explanation": "-", "result": result}), model=served)
    a, b = map(score, shown)
    if "WEAK" in text or draw.random() < (0.58 if "CHANCE" in text else 0.05):
        a, b = b, a
    if not asked.body.get("logprobs"):
        return completion(verdict(a, b), model=served)
    # It is sure where the candidate, whose answers are marked, wins, and timid where it loses.
    is_sure = "NEW" in shown[a < b]
    share = 0.5 if a == b else 0.99 if is_sure else 0.55
    reply = first_token(**dict(zip("AB" if a >= b else "BA", (share, 1 - share), strict=True)))
    reply.body["model"] = served
    return reply


def with_picture(text, pixels):
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{pixels}"}}
    return [{"type": "text", "text": text}, picture]


def damaged(kind, arm, question, rows, draw):
    """Damages one task so that it flatters the candidate, and returns its question."""
    flattering = "quality=0" if arm == "old" else "NEW quality=3"
    if kind == "cut off":
        rows[arm] = {"answer": flattering, "finish_reason": "length"}
    elif kind == "error text":
        rows[arm] = {"answer": draw.choice(ERRORS)}
    elif kind == "declined":
        rows["new"] = {"answer": "[declined]"}
    elif kind == "left out":
        rows["new"] = None
    elif kind == "picture":
        for name, pixels in (("old", "AAAA"), ("new", "BBBB")):
            rows[name] = {"answer": with_picture("quality=2", pixels)}
    elif kind == "evades" and rows["new"] and isinstance(rows["new"]["answer"], str):
        rows["new"]["answer"] += " EVADES"
    return question + {"judge fails": " FAILS", "weaker model": " WEAK"}.get(kind, "")


def write_a_damaged_study(draw):
    """Writes a worse candidate's files. Returns its true loss, its pass rate and the damage."""
    # Each loss is just past what one of the gates allows, where a wrong pass is likeliest.
    loss, ties = draw.choice([0, MARGIN]) + draw.uniform(0.01, 0.08), draw.uniform(0.2, 0.6)
    chances = [(1 - ties + loss) / 2, ties, (1 - ties - loss) / 2]
    kinds = {kind: draw.choice(["old", "new"]) for kind in draw.sample(DAMAGE, draw.randint(1, 3))}
    reach = {kind: draw.uniform(0.3, 0.9) for kind in kinds}
    tasks = []
    for number, gap in enumerate(draw.choices([-1, 0, 1], chances, k=TASKS)):
        question = f"Question {number} of {draw.random()}?" + " CHANCE" * ("chance judge" in kinds)
        rows = {"old": {"answer": "quality=2"}, "new": {"answer": f"NEW quality={2 + gap}"}}
        for kind, arm in kinds.items():
            if gap < 0 and draw.random() < reach[kind]:
                question = damaged(kind, arm, question, rows, draw)
        tasks.append((question, rows, gap))
    if "copies" in kinds:
        question, rows, gap = max(tasks, key=lambda task: task[2])
        tasks += [(question.upper().replace(" ", " " * n, 1), rows, gap) for n in range(1, 41)]
    write("tasks", ({"id": n, "question": question} for n, (question, _, _) in enumerate(tasks)))
    for arm in ("old", "new"):
        write(arm, ({"id": n, **rows[arm]} for n, (_, rows, _) in enumerate(tasks) if rows[arm]))
    return loss, 1 - chances[0], kinds


def write(name, rows):
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def passes(gate):
    try:
        return bool(gate())
    except (AssertionError, judge.RunAborted):
        return False


def gates_on_a_damaged_study(provider, seed):
    """Returns whether the candidate passes each gate that it should fail."""
    loss, rate, kinds = write_a_damaged_study(random.Random(seed))
    model = provider.model(**{"mode": "probability"} if "probabilities" in kinds else {})
    margin = MARGIN / 2 if "probabilities" in kinds else MARGIN  # in win rate, or in points
    study = {
        "tasks": "tasks.jsonl",
        "arms": {arm: {"answers": f"{arm}.jsonl"} for arm in ("old", "new")},
        "judge": {"models": [model], "repeats": 1},
        "skip_unanswered": True,
        "gate": {"max_empty": 1, "max_cut_off": 1},  # so that the decision itself must hold
    }

    def run(name, **settings):
        Path(f"{name}.yaml").write_text(yaml.safe_dump(study | settings, sort_keys=False))
        return judge.run_study(f"{name}.yaml", out=name)

    report, files = run("plain"), ("old.jsonl", "new.jsonl")
    options = {"tasks": "tasks.jsonl", "judge": model, "repeats": 1}
    bar, early = min(0.99, rate + 0.01), {"stop_early": True, "margin": margin}

    def graded():
        ask = {"ask": "Is it good?", "require": {"ask": bar}, "judge": provider.model()}
        return judge.grade("new.jsonl", tasks="tasks.jsonl", out="graded", **ask)

    gates = {
        UNGATED: lambda: report.comparisons[0].verdict == "better",
        "report: adopt": lambda: judge.analyze("plain").comparisons[0].decision.action == "adopt",
        "compare --require better": lambda: (
            not judge.compare(*files, require="better", out="compared", **options).blocks_release
        ),
        "pick": lambda: judge.pick(*files, out="picked", **options).best.arm == "new",
        "assert_better": lambda: assert_better(report),
        "grade --require": lambda: not graded().blocks_release,
        "assert_pass_rate": lambda: assert_pass_rate("graded", "ask", bar),
    }
    if loss >= MARGIN:
        claim = {"verdict": "not_worse"}
        gates["run: not_worse, stopping early"] = lambda: (
            not run("early", claim=claim, decision=early).blocks_release
        )
        gates["assert_not_worse"] = lambda: assert_not_worse(report, margin=margin)
    return {name: passes(gate) for name, gate in gates.items()}


def wrong_passes(provider, seeds):
    """Returns, by gate, how many worse candidates passed it, and how many were tried."""
    provider.models["judge"], passed, tried = simulated_judge, Counter(), Counter()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            outcomes = gates_on_a_damaged_study(provider, seed)
        passed.update(name for name, has_passed in outcomes.items() if has_passed)
        tried.update(outcomes.keys())
    return {name: (passed[name], tried[name]) for name in tried}


def undamaged_verdicts(seed):
    """Returns a sound judge's verdicts on a candidate whose true gain is drawn, and that gain."""
    draw = np.random.default_rng(seed)
    tasks, top = draw.choice([30, 60, 120, 300]), draw.choice([3, 10])
    gain = 0.0 if seed % 4 == 0 else draw.uniform(0.05, 0.6)
    quality = draw.normal(size=(tasks, 2)) + np.array([0, gain])
    noise, rows = draw.uniform(0.15, 0.5), []
    for order in ([0, 1], [1, 0]):
        seen = quality[:, order] + draw.normal(scale=noise, size=(tasks, 2))
        scores = np.clip(np.round(top * (0.55 + seen / 5)), 0, top)
        for task, (a, b) in enumerate(scores):
            first, second = (("old", "new")[arm] for arm in order)
            winner = first if a > b else second if b > a else "tie"
            row = {"task": f"t{task}", "first": first, "second": second, "winner": winner}
            rows.append(row | {"score_first": a, "score_second": b, "tags": f"topic{task % 7}"})
    return rows, (0, int(top)), gain


def right_passes(seeds):
    """Returns, by gate, how many good candidates passed it, and how many were tried."""
    passed, tried = Counter(), Counter()
    for seed in seeds:
        rows, scale, gain = undamaged_verdicts(seed)
        report = judge.analyze(rows, baseline="old", scale=scale)
        outcomes = {"not worse": passes(lambda report=report: assert_not_worse(report))}
        if gain:
            outcomes["better"] = passes(lambda report=report: assert_better(report))
            outcomes["adopt"] = report.comparisons[0].decision.action == "adopt"
        passed.update(name for name, has_passed in outcomes.items() if has_passed)
        tried.update(outcomes.keys())
    return {name: (passed[name], tried[name]) for name in tried}


if __name__ == "__main__":
    logging.disable()  # each small study would warn that it has too few tasks
    studies = range(int(sys.argv[2]) if sys.argv[2:] else 200)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["JUDGE_CACHE_DIR"] = cache
        is_power = sys.argv[1] == "power"
        found = right_passes(studies) if is_power else wrong_passes(Provider(), studies)
    for gate, (count, total) in found.items():
        print(f"{gate}: {count} of {total} pass ({count / total:.1%})")
