"""People's labels and notes, as columns of the table that has a row for each task."""

import numpy as np
import pandas as pd

from judge.analysis.matchup import Matchup
from judge.analysis.observations.grades import (
    Grades,
)
from judge.analysis.pairs import between, facing
from judge.readers.label_votes import notes_on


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
