"""A comparison in parts: by criterion, by tag, and on the tasks where the candidate did worst."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.table import Observations, correct_together
from judge.records.tasks import Task
from judge.results.comparison import Regression, Slice

_MOST_LISTED = 20


def by_criterion(matchup: Matchup, exploratory: bool) -> dict[str, Slice]:
    """Return the delta on each criterion of the rubric."""
    deltas = {name: matchup.estimate(column) for name, column in matchup.criteria.items()}
    return {
        name: Slice(delta=delta, exploratory=exploratory)
        for name, delta in correct_together(deltas).items()
    }


def by_tag(
    matchup: Matchup, declined: Sequence[Task] = (), exploratory: bool = False
) -> dict[str, Slice]:
    """Return the result on each judged tag. `declined` tasks count toward its missing share."""
    tagged, calls = defaultdict(set), matchup.calls
    for task, tags in set(zip(calls["task"].cat.codes, calls["tags"], strict=True)):
        for tag in tags:
            tagged[tag].add(task)
    if not tagged:
        return {}
    lost, in_order = matchup.pairs.groupby("task")["lost"].mean(), sorted(tagged)

    def on_each_tag(column: str) -> dict[str, Observations]:
        whole = matchup.observed(column)
        # Every task was judged, so the tags' intervals need not allow for stopping.
        if matchup.has_whole_tags:
            whole = replace(whole, sampling=replace(whole.sampling, stop=None))
        return whole.by_tag({tag: sorted(tagged[tag]) for tag in in_order})

    def missing(tag: str) -> float:
        share, judged = float(lost[lost.index.isin(tagged[tag])].mean()), len(tagged[tag])
        return (share * judged + absent[tag]) / (judged + absent[tag]) if absent[tag] else share

    absent, baselines = _declined_by_tag(matchup, declined), on_each_tag("opponent_score")
    deltas, win_rates = (
        correct_together(
            {tag: each.estimate(tested=True) for tag, each in on_each_tag(column).items()}
        )
        for column in ("delta", "win")
    )
    return {
        tag: Slice(
            delta=delta,
            win_rate=win_rates[tag],
            relative_delta=delta
            and matchup.relative(delta.estimate, baselines[tag].by_unit().mean()),
            missing=missing(tag),
            exploratory=exploratory,
        )
        for tag, delta in deltas.items()
    }


def wholly_declined_tags(
    matchup: Matchup, declined: Sequence[Task], exploratory: bool
) -> dict[str, Slice]:
    """Return an empty slice for each tag whose every task was declined, so that it is seen."""
    judged = {tag for tags in set(matchup.calls["tags"]) for tag in tags} if declined else set()
    emptied = sorted(_declined_by_tag(matchup, declined).keys() - judged)
    return {tag: Slice(missing=1.0, exploratory=exploratory) for tag in emptied}


def _declined_by_tag(matchup: Matchup, declined: Sequence[Task]) -> Counter[str]:
    """Count, by tag, the declined tasks that have no row among the verdicts."""
    judged = set(matchup.calls["task"].unique())
    return Counter(tag for task in declined if task.id not in judged for tag in task.tags)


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
