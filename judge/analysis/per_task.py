"""A report's results task by task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from judge.analysis.label_columns import pair_label_columns
from judge.analysis.matchup import Matchup
from judge.analysis.observations.grades import (
    GradeTable,
)
from judge.analysis.reasons import reasons_by_task
from judge.analysis.task_answers import TaskAnswers
from judge.analysis.task_listing import listing_of
from judge.readers.run_folder import RunFolder
from judge.records.tasks import Task
from judge.report.details import AnswerInFull, Listing
from synthesis.outputs import Answer

_LENGTH_BINS = 8
_MEANS = {
    "delta": "delta",
    "win_rate": "win",
    "score_baseline": "opponent_score",
    "score_candidate": "score",
    "win_rate_as_first": "win_as_first",
    "win_rate_as_second": "win_as_second",
    "chars_baseline": "opponent_chars",
    "chars_candidate": "chars",
}


@dataclass(frozen=True, eq=False)
class PerTaskDetails:
    """Computes a report's `Details` from its matchups, when they are first asked for."""

    matchups: Sequence[Matchup]
    tasks: Mapping[str, Task] = field(default_factory=dict)
    answers: Mapping[tuple[str, str, int], Answer] = field(default_factory=dict)
    other_answers: Sequence[Answer] = ()
    """Of a verdict file, those for whose task, arm and sample it gave another text first."""
    run: RunFolder | None = None
    grades: GradeTable | None = None

    def __eq__(self, other: object) -> bool:
        return True  # two reports are equal by their figures

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        """For each comparison, a row for each task."""
        return [self._table(matchup) for matchup in self.matchups]

    @property
    def calls(self) -> list[pd.DataFrame]:
        """For each comparison, a table with a row for each judge call."""
        return [matchup.calls for matchup in self.matchups]

    def listing(self, arms: Sequence[str], most: int) -> Listing:
        """Return up to `most` tasks, for one arm or for a comparison's baseline and candidate."""
        compared = zip(self.matchups, self.tables, strict=False)
        own = ((m, table) for m, table in compared if [m.baseline, m.candidate] == [*arms])
        return listing_of(arms, most, self._by_task, next(own, None), self.run, self.grades)

    def answers_to(self, task: str) -> list[AnswerInFull]:
        """Return every arm's answers to a task."""
        return self._by_task.in_full(task)

    @cached_property
    def _by_task(self) -> TaskAnswers:
        return TaskAnswers([*self.answers.values(), *self.other_answers], self.run, self.grades)

    def _table(self, matchup: Matchup) -> pd.DataFrame:
        calls, scored = matchup.calls, matchup.scored
        by_task = calls.assign(ok=calls["share"].notna()).groupby(calls["task"].cat.codes)
        table = by_task[["task", "group", "tags"]].first().astype({"task": str, "group": "string"})
        table["tags"] = table["tags"].map("; ".join)
        table["baseline"], table["candidate"] = matchup.baseline, matchup.candidate
        for name, column in _MEANS.items():
            table[name] = matchup.observed(column).by_task().round(12)
        by_repeat = matchup.observed(matchup.column).by_task("repeat").groupby(level="task")
        table["lowest_repeat"], table["highest_repeat"] = by_repeat.min(), by_repeat.max()
        sides = np.sign(scored[["win_as_first", "win_as_second"]] - 0.5).diff(axis=1).iloc[:, 1]
        table["order_flips"] = (sides.abs() > 0).groupby(scored["task"]).sum()
        leans = np.sign(scored.groupby(["task", "judge"])["win"].mean().round(9) - 0.5)
        table["judges_disagree"] = (leans.groupby("task").nunique() > 1).astype(int)
        table["calls_ok"] = by_task["ok"].sum()
        table["calls_lost"] = by_task.size() - table["calls_ok"]
        counts = ["order_flips", "judges_disagree"]
        table[counts] = table[counts].fillna(0).astype(int)
        table["judges_disagree"] = table["judges_disagree"].astype(bool)
        table = table.join(pair_label_columns(matchup))
        if self.tasks or self.answers:
            asked = map(self.tasks.get, table["task"])
            table["question"] = [task.question_text() if task else None for task in asked]
            for role, arm in (("baseline", matchup.baseline), ("candidate", matchup.candidate)):
                given = (self.answers.get((task, arm, 1)) for task in table["task"])
                table[f"answer_{role}"] = [answer.answer if answer else None for answer in given]
        if matchup.verdicts.calls["reasoning"].notna().any():  # all tables get the same columns
            reasons = reasons_by_task(calls, matchup.baseline, matchup.metric).astype(object)
            table["reason"] = table["task"].map(reasons["reasoning"])
            table["a_in_reason"] = table["task"].map(reasons["first"])
        return table.reset_index(drop=True)


def length_ratios(table: pd.DataFrame) -> pd.Series:
    """Return each task's ratio of the candidate's answer length to the baseline's."""
    return (table["chars_candidate"] + 1) / (table["chars_baseline"] + 1)


def length_trend(table: pd.DataFrame) -> pd.DataFrame:
    """Return the median `ratio` and mean `win_rate` of each bin of tasks with like length ratio."""
    ratios = length_ratios(table)
    bins = pd.qcut(ratios, max(2, min(_LENGTH_BINS, len(table) // 8)), duplicates="drop")
    by_bin = table.assign(ratio=ratios).groupby(bins, observed=True)
    return by_bin.agg({"ratio": "median", "win_rate": "mean"})
