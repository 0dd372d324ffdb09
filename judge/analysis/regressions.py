"""The tasks on which the candidate did worse, with the judge's reasons."""

from judge.analysis.matchup import Matchup
from judge.report.comparison import Regression

_MOST_LISTED = 20


def regressions_of(matchup: Matchup) -> tuple[int, list[Regression]]:
    """Return the number of tasks on which the candidate lost, and the worst of them."""
    means = {name: matchup.observed(name).by_task() for name in ("delta", "win")}
    losses = (means[matchup.column] - matchup.thresholds.no_effect).round(9)
    losses = losses[losses < 0].sort_index().sort_values(kind="stable")
    worst, names = losses.index[:_MOST_LISTED], matchup.calls["task"].cat.categories
    calls = matchup.counted_calls[matchup.counted_calls["task"].isin(worst)]
    clearest = calls.sort_values([matchup.column, "win"], kind="stable").drop_duplicates("task")
    rows = dict(zip(clearest["task"], clearest.index, strict=True))
    listed = []
    for task in worst:
        call = matchup.calls.loc[rows[task]]
        listed.append(
            Regression(
                task=names[task],
                question=matchup.verdicts.questions.get(names[task]),
                delta=means["delta"].get(task),
                win_rate=means["win"][task],
                reasoning=call["reasoning"] if isinstance(call["reasoning"], str) else None,
                shown_first=call["first"],
            )
        )
    return len(losses), listed
