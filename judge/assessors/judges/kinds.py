"""Builds the judge that a study's entry describes. A new kind of judge is added here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from judge.assessors.base import RepeatableJudge
from judge.assessors.judges.fitted import CalibratedJudge, with_additions
from judge.assessors.judges.own_prompt import PromptJudge
from judge.assessors.judges.probability import ProbabilityJudge
from judge.assessors.judges.rubric import RubricJudge
from judge.assessors.judges.user import UserJudge
from judge.readers.study.inputs import load_code
from judge.records.tasks import Task
from judge.study.judges import JudgeEntry
from judge.study.rubric import Rubric
from synthesis.arms.programs.user_object import UserObject
from synthesis.llm.client import Client


@dataclass(frozen=True)
class Brief:
    """What every judge of a run is told, apart from the two answers."""

    rubric: Rubric
    instructions: str
    """The part of the default prompt that every call shares."""
    task_text: Callable[[Task], str]
    """Returns the part of the default prompt that shows a task."""


def build_judge(
    entry: JudgeEntry, brief: Brief, client: Client, code: Mapping[str, UserObject]
) -> RepeatableJudge:
    """Return the judge for one entry, with any fitted changes applied.

    `code` holds the user's own judges, by their `callable`. Others load from the working folder.
    """
    client = with_additions(client, entry.fitted)
    members = [_build_member(member, brief, client, code) for member in entry.members]
    if entry.fitted and entry.fitted.calibration:
        return CalibratedJudge(members, entry.fitted.calibration, brief.rubric)
    return members[0]


def _build_member(
    entry: JudgeEntry, brief: Brief, client: Client, code: Mapping[str, UserObject]
) -> RepeatableJudge:
    if entry.callable:
        own = code.get(entry.callable) or load_code(entry.callable, Path())
        return UserJudge(client, own, entry.version, brief.rubric)
    if entry.reads_probabilities:
        return ProbabilityJudge(client, entry.model, entry.prompt, brief.task_text)
    if entry.prompt:
        return PromptJudge(client, entry.model, entry.prompt, entry.pattern)
    return RubricJudge(client, entry.model, brief.rubric, brief.instructions, brief.task_text)
