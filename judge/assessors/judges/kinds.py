"""Builds the judge that a study's entry describes. A new kind of judge is added here."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from judge.assessors.base import RepeatableJudge
from judge.assessors.judges.asking import Brief, ModelJudge
from judge.assessors.judges.fitted import CalibratedJudge
from judge.assessors.user_code import compare_by_user
from judge.readers.study.loading import load_code
from judge.study.judges import JudgeEntry
from synthesis.arms.programs.user_object import UserObject
from synthesis.llm.client import Client


def build_judge(
    entry: JudgeEntry, brief: Brief, client: Client, code: Mapping[str, UserObject]
) -> RepeatableJudge:
    """Return the judge for one entry, with any fitted changes applied.

    `code` holds the user's own judges, by their `callable`. Others load from the working folder.
    """
    members = [_build_member(member, brief, client, code) for member in entry.members]
    if entry.fitted and entry.fitted.calibration:
        return CalibratedJudge(members, entry.fitted.calibration, brief.rubric).compare
    return members[0]


def _build_member(
    entry: JudgeEntry, brief: Brief, client: Client, code: Mapping[str, UserObject]
) -> RepeatableJudge:
    if entry.callable:
        own = code.get(entry.callable) or load_code(entry.callable, Path())
        return partial(compare_by_user, client, own, entry.version, brief.rubric.bounds)
    judge = ModelJudge(client, entry, brief)
    if entry.reads_probabilities:
        return judge.by_probability
    return judge.by_own_prompt if entry.prompt else judge.by_rubric
