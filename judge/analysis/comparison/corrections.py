"""The win rate corrected for length, and corrected by human labels."""

import pandas as pd

from judge.analysis.comparison.agreement import accuracy_of, agreement_on_pairs
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import between, facing
from judge.results.figures import Estimate, as_estimate
from judge.results.judging import Labels
from judge.stats import length

Unknown = dict[str, str]
"""Why each figure that is null could not be measured, by its path in the comparison."""


FITTED = "fitted"
"""The column of the calls that is True on the tasks whose labels fitted a judge, if any did."""


def length_controlled(
    matchup: Matchup, win_rate: Estimate | None
) -> tuple[Estimate | None, Unknown]:
    """Return the win rate that answers of equal length would give, or why it is unknown."""
    scored, path = matchup.scored, "length_controlled_win_rate"
    if scored.empty or scored[["chars", "opponent_chars"]].isna().any(axis=None):
        return None, {path: "The answers' lengths (chars_first, chars_second) are not all known."}
    columns = ["win", "chars", "opponent_chars"]
    per_judge = scored.groupby(["unit", "task", "sample", "judge"])[columns].mean()
    answers = per_judge.groupby(level=["unit", "task", "sample"]).mean()
    ratios = length.log_ratio(answers["chars"].to_numpy(), answers["opponent_chars"].to_numpy())
    units = answers.index.get_level_values("unit").to_numpy()
    longer = matchup.candidate if ratios.mean() > 0 else matchup.baseline
    if not ratios.any():
        return win_rate, {}
    if not length.lengths_overlap(ratios, units):
        return None, {
            path: f"Length and arm cannot be told apart: too few tasks have an answer of {longer} "
            "that is not the longer one."
        }
    if length.extrapolates(ratios):
        return None, {
            path: f"It would be an extrapolation: the answers of {longer} are the longer ones on a "
            "large group of tasks, and those tasks have no counterparts near equal length."
        }
    is_narrow = matchup.verdicts.has_narrow_corrections
    at_equal_length = length.fitted_win_rate if is_narrow else length.length_controlled_win_rate
    return as_estimate(at_equal_length(answers["win"].to_numpy(), ratios, units, matchup.alpha)), {}


def _unfitted(matchup: Matchup) -> pd.DataFrame:
    """Return the scored pairs of the tasks whose labels were not used to fit a judge.

    A judge errs less on the tasks that it was fitted to, so those would flatter it.
    """
    calls, scored = matchup.calls, matchup.scored
    if FITTED not in calls:
        return scored
    return scored[~scored["task"].isin(calls.loc[calls[FITTED], "task"].cat.codes)]


def label_corrected(matchup: Matchup) -> tuple[Estimate | None, Labels | None, Unknown]:
    """Return the win rate corrected by human labels, the labels' own figures, and any unknowns."""
    labels, paths = matchup.verdicts.labels, ("labels", "corrected_win_rate")
    if labels is None:
        return None, None, dict.fromkeys(paths, "It needs human labels: --labels FILE.")
    labels = between(labels, matchup.baseline, matchup.candidate)
    given = facing(labels, matchup.candidate)[["task", "sample", "win"]]
    scored = _unfitted(matchup).merge(given.rename(columns={"win": "label"}), how="left")
    # On a labelled task, only the verdicts on the labelled samples are kept, so that the judge and
    # the people are compared on the same answers.
    has_label = scored["label"].notna()
    judged = scored[has_label | ~scored["task"].isin(scored["task"][has_label])]
    labelled = scored.drop_duplicates(["task", "sample"]).assign(judge=0)
    corrected = matchup.observed("win", judged).corrected_by(matchup.observed("label", labelled))
    if corrected is None:
        why = "No scored task of this comparison has a label"
        why += " that did not fit the judge." if len(scored) < len(matchup.scored) else "."
        return None, None, dict.fromkeys(paths, why)
    accuracy = accuracy_of(matchup.calls, labels, matchup.alpha)
    figures = Labels(
        accuracy=accuracy.rate,
        kappa=accuracy.kappa,
        win_rate=corrected.labels_alone,
        saved=round(corrected.labels_saved),
        look_chosen=corrected.labels_look_chosen,
        untied=int(labels["is_untied"].sum()),
        labellers=agreement_on_pairs(matchup.calls, matchup.verdicts.votes, matchup.alpha),
    )
    no_kappa = {"labels.kappa": "The judge and the labels have only one outcome."}
    return corrected.estimate, figures, no_kappa if accuracy.kappa is None else {}
