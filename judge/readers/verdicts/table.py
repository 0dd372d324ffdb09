"""Holds verdicts as one DataFrame, which is all that the statistics need."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from judge.records.units import unit_column
from judge.records.verdicts import VerdictRow
from judge.study.spec import DecisionSpec

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class VerdictTable:
    """The verdicts of a run or of any tool's files, with the settings for analysing them."""

    name: str
    calls: "pd.DataFrame"
    """One row for each judge call, as `as_frame` makes them."""
    arms: list[str]
    """The arms' names. The default baseline comes first."""
    authors: dict[str, list[str]]
    """By arm, the models that wrote its answers or their context. Empty where not known."""
    scale: tuple[float, float] | None = None
    decision: DecisionSpec = field(default_factory=DecisionSpec)
    seed: int = 0
    labels: "pd.DataFrame | None" = None
    """Human labels in the form of `calls`, with one row for each task, pair of arms and sample."""
    votes: "pd.DataFrame | None" = None
    """The votes behind `labels`, with the columns `labeller`, `note` and `voter` as in `Label`."""
    other_judges: "pd.DataFrame | None" = None
    """Calls of judges that were not chosen, which can still be a reference for self-preference."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the report on what was left out while reading."""
    sequences: int = 0
    """With stop_early, how many comparisons share alpha. `unit` is then the order of judging."""
    tag: str | None = None
    """The tag that the calls were narrowed to."""
    arms_in_row_order: bool = False
    """Whether only the order of a file's rows says which arm comes first."""
    questions: dict[str, str] = field(default_factory=dict)
    """The text of each task's question, where it is known."""
    decided_by_size: bool = False
    """Whether the metric gives the verdict's direction too, in place of the pairs won."""
    has_narrow_corrections: bool = False
    """Whether the calls are of a stored run that keeps its narrower corrected intervals."""


def as_frame(rows: Iterable[VerdictRow]) -> "pd.DataFrame":
    """Return calls as a DataFrame, with VerdictRow's fields and `unit` as its columns."""
    import pandas as pd

    calls = pd.DataFrame(list(rows), columns=VerdictRow._fields)
    for name in ("share", "score_first", "score_second", "chars_first", "chars_second", "weight"):
        calls[name] = calls[name].astype(float)  # `astype` on the frame would rebuild every column
    return with_codes(calls)


def with_codes(calls: "pd.DataFrame") -> "pd.DataFrame":
    """Make the names categorical, and add `unit`, which numbers each group or ungrouped task."""
    import pandas as pd

    # Sorted categories make every later sum independent of the order of the rows.
    arms = pd.CategoricalDtype(sorted({*calls["first"].unique(), *calls["second"].unique()}))
    calls = calls.astype({"task": "category", "judge": "category", "first": arms, "second": arms})
    calls["unit"] = unit_column(calls["task"], calls["group"])
    return calls


def on_codes_of(calls: "pd.DataFrame", labels: "pd.DataFrame") -> "pd.DataFrame":
    """Return the labels whose task and arms the calls have, with the calls' category codes."""
    names = {column: calls[column].cat.categories for column in ("task", "first", "second")}
    coded = {column: labels[column].cat.set_categories(names[column]) for column in names}
    return labels.assign(**coded).dropna(subset=list(names))
