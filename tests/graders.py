"""Checks and a simulated grader for answers that carry a planted quality."""

import json

from loopback import fair_judge

GOOD = {"good": {"regex": "quality=[23]"}}
ASK = {"good": {"ask": "Is it good?"}}


def says(passed):
    return {"reasoning": "A simulated reason.", "result": "yes" if passed else "no"}


def grader(asked):
    return fair_judge(asked) if asked.answers else json.dumps(says("quality=2" in asked.text))
