"""A report's results task by task, as tables with the texts, labels and reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from judge.analysis.observations.grades import Grades, GradeTable
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import between, facing
from judge.analysis.tasks.answers import TaskAnswers
from judge.analysis.tasks.listing import listing_of
from judge.readers.labels.votes import notes_on
from judge.readers.run_folder import RunFolder
from judge.records.tasks import Task
from judge.results.details import AnswerInFull, Listing
from judge.study.spec import Metric
from synthesis.core.outputs import Answer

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
    """Further texts that a verdict file gives for a task, arm and sample in `answers`."""
    run: RunFolder | None = None
    grades: GradeTable | None = None

    def __eq__(self, other: object) -> bool:
        # Two reports are equal if their figures are, so their details never tell them apart.
        return True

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


class FileTexts(NamedTuple):
    """A verdict file's texts, in the form in which a run has them."""

    tasks: dict[str, Task]
    answers: dict[tuple[str, str, int], Answer]
    other_answers: list[Answer]
    """Further texts that the file gives for a task, arm and sample in `answers`."""


def texts_of(calls: pd.DataFrame) -> FileTexts:
    """Return the texts of these calls. Calls that have none give empty ones."""
    found, seen = FileTexts({}, {}, []), set()
    columns = calls.loc[calls["texts"].notna(), ["task", "first", "second", "sample", "texts"]]
    for task, first, second, sample, texts in columns.itertuples(index=False):
        if texts.question and task not in found.tasks:
            found.tasks[task] = Task(id=task, question=texts.question, reference=texts.reference)
        for arm, text in ((first, texts.first), (second, texts.second)):
            if text and (task, arm, sample, text) not in seen:
                seen.add((task, arm, sample, text))
                answer = Answer(task=task, arm=arm, sample=sample, answer=text)
                if found.answers.setdefault(answer.key, answer) is not answer:
                    found.other_answers.append(answer)
    return found


def pair_label_columns(matchup: Matchup) -> pd.DataFrame:
    """Return a comparison's labels by the code of their task. With none given, it has no columns.

    `label` is the arm that people preferred, or `tie`.
    """
    labels, votes = matchup.verdicts.labels, matchup.verdicts.votes
    if labels is None or votes is None:
        return pd.DataFrame()
    labels, votes = (between(each, matchup.baseline, matchup.candidate) for each in (labels, votes))
    by_task = facing(labels, matchup.candidate).sort_values("sample").groupby("task")
    wins, tasks = by_task["win"].mean(), votes["task"].cat.codes
    winners = {1: matchup.candidate, 0: "tie", -1: matchup.baseline}
    notes = votes["note"][votes["note"] != ""]
    columns = {
        "label": np.sign(wins - 0.5).map(winners).astype("string"),
        "label_win_rate": wins,
        "label_sample": by_task["sample"].agg(lambda s: "; ".join(map(str, s))).astype("string"),
        "label_votes": votes["share"].groupby(tasks).count().astype("Int64"),
        "label_notes": notes.groupby(tasks[notes.index]).agg("\n".join).astype("string"),
    }
    return pd.DataFrame(columns)


def answer_label_columns(grades: Grades, name: str) -> dict[str, object]:
    """Return, for each task, the share of its labelled answers that people passed, and notes."""
    shares = grades.passes_by_labels.per_task().values
    notes: list[list[str]] = [[] for _ in shares]
    for row in sorted(grades.labels):
        notes[grades.tasks[row]] += filter(None, [notes_on(grades.labels[row].votes)])
    return {
        f"label_{name}": shares,
        f"label_notes_{name}": pd.array(["\n".join(each) or None for each in notes], "string"),
    }


def reasons_by_task(calls: pd.DataFrame, baseline: str, metric: Metric) -> pd.DataFrame:
    """Return each task's `reasoning`, the arm shown `first` in it, and the candidate's `lead`.

    `first` is null where the order shown is not known.

    A call that showed the baseline first is chosen wherever one has a reason, so that A means the
    same arm on every task. Among those, it is the one that agrees best with the task's result.
    """
    calls = calls[calls["share"].notna()]
    is_swapped = calls["first"] != baseline
    gap = calls["score_first"] - calls["score_second"] if metric == "delta" else np.nan
    lead_of_first = pd.Series(gap, calls.index, float).fillna(calls["share"] - 0.5)
    lead = lead_of_first.where(is_swapped, -lead_of_first)
    overall = lead.groupby(calls["task"], observed=True).transform("mean").round(9)
    misfit = (-lead * np.sign(overall)).where(overall != 0, lead.abs())
    ranked = calls[["task", "reasoning"]].assign(
        first=calls["first"].astype(object).where(calls["order_known"].astype(bool), None),
        lead=lead,
        is_swapped=is_swapped,
        misfit=misfit,
    )
    ranked = ranked[ranked["reasoning"].notna() & (ranked["reasoning"] != "")]
    chosen = ranked.sort_values(["is_swapped", "misfit"], kind="stable").drop_duplicates("task")
    return chosen.astype({"task": str}).set_index("task")[["reasoning", "first", "lead"]]
