"""What a run folder knows about a comparison beyond its verdicts, such as where it stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from judge.analysis.observations.damage import DamageFinder
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.measures import FEEDBACK, ByTask, compare_measures, mean_of
from judge.analysis.observations.table import Sampling
from judge.analysis.observations.verdicts import claim_on
from judge.analysis.wording import percent, signed
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.results.comparison import EarlyStop, Measure
from judge.results.run_summary import RunSummary
from judge.stats.retired_stops import HorizonBets
from judge.study.claim import MEASURES
from judge.study.schedule import count_rounds


@dataclass(frozen=True)
class RunFacts:
    """The inputs of a comparison that come from a run folder. A verdict file has the defaults."""

    run: RunFolder | None = None
    summary: RunSummary | None = None
    measures: dict[str, Measure] = field(default_factory=dict)
    declined: Sequence[Task] = ()
    """The tasks that either arm chose not to answer."""
    identical: int | None = None
    """The number of tasks on which the arms gave the same answer."""
    worst_case_loss: float | None = None
    arms_are_the_same: bool = False
    """Whether the study declares one system twice, to measure the noise floor."""
    early_stop: EarlyStop | None = None
    closing_reasons: Sequence[str] = ()
    """Sentences that end the comparison's reasons."""


def run_facts(
    run: RunFolder,
    summary: RunSummary,
    matchup: Matchup,
    measured: Mapping[str, Mapping[str, ByTask]],
    counted_jobs: Sequence[Job],
) -> RunFacts:
    """Return a run's facts about one comparison. `measured` is by arm, measure and task."""
    verdicts, arms = matchup.verdicts, (matchup.baseline, matchup.candidate)
    tasks = {key: task for key, task in run.tasks.items() if verdicts.tag in (None, *task.tags)}

    def values_of(arm: str, name: str) -> ByTask:
        return {task: v for task, v in measured[arm].get(name, {}).items() if task in tasks}

    rated = sorted({name for arm in arms for name in measured[arm] if name.startswith(FEEDBACK)})
    values = {
        name: (values_of(matchup.baseline, name), values_of(matchup.candidate, name))
        for name in (*MEASURES, *rated)
        if any(name in measured[arm] for arm in arms)
    }
    answered = [each for side in values.get("answered", ()) for each in side.items()]
    if all(share == 1 for _, share in answered):
        values.pop("answered", None)
    sampling = Sampling(matchup.alpha, verdicts.seed)
    identical, worst_case_loss = _identical_answers(run, matchup)
    early_stop, reasons = early_stop_of(run, matchup, counted_jobs)
    return RunFacts(
        run=run,
        summary=summary,
        measures=compare_measures(values, matchup.leads(), tasks, sampling),
        declined=[tasks[key] for key in sorted({task for task, share in answered if not share})],
        identical=identical,
        worst_case_loss=worst_case_loss,
        arms_are_the_same=run.study.arms[matchup.baseline] == run.study.arms[matchup.candidate],
        early_stop=early_stop,
        closing_reasons=reasons,
    )


def _identical_answers(run: RunFolder, matchup: Matchup) -> tuple[int, float | None]:
    """Return how many tasks have identical answers, and the candidate's largest possible loss.

    That loss, in the metric's units, assumes that it lost outright wherever the answers differ. It
    is None if no task has identical answers.
    """
    study, damage = run.study, DamageFinder(run)

    def is_different(task: str) -> bool:
        first, *others = given = [
            run.answers.succeeded((task, arm, sample))
            for arm in (matchup.baseline, matchup.candidate)
            for sample in range(1, study.samples_of(arm) + 1)
        ]
        is_unsure = (a is None or damage.is_stale(a) or damage.of_answer(a) for a in given)
        if first is None or any(is_unsure):
            return True
        return any(each and each.content != first.content for each in others)

    differs = {task: is_different(task) for task in matchup.calls["task"].unique()}
    identical = len(differs) - sum(differs.values())
    share, limits = (
        mean_of("differs", differs, run.tasks, Sampling(matchup.alpha)),
        matchup.thresholds,
    )
    if not (share and identical):
        return identical, None
    return identical, share.high * (limits.no_effect - limits.bounds[0])


def early_stop_of(
    run: RunFolder, matchup: Matchup, counted_jobs: Sequence[Job]
) -> tuple[EarlyStop | None, list[str]]:
    """Return what stopping early saved on a comparison, as figures and in words."""
    study, arms = run.study, {matchup.baseline, matchup.candidate}
    if not study.decision.is_sequential:
        return None, []
    samples, judges = max(map(study.samples_of, arms)), len(study.judge.models)
    every = count_rounds(study, len(run.tasks)) * samples * judges * 2
    made = sum({each.first, each.second} == arms for each in run.verdicts.latest.values())
    own = [job for job in counted_jobs if {job.first, job.second} == arms]
    used, is_final = len({job.task for job in own}), all(map(run.is_settled, own))
    stopped = is_final and used < len(run.tasks)
    figures = EarlyStop(
        stopped=stopped,
        # In a race, a pair also ends when a third arm beats one of its two.
        gave_up=stopped and study.decision.goal == "compare" and _gave_up(run, matchup),
        tasks_available=len(run.tasks),
        calls_made=made,
        calls_saved=every - made if is_final else 0,
    )
    saving = f"{made:,} judge calls" + f" in place of {every:,}" * (made < every)
    where = f"after {used:,} of {len(run.tasks):,} tasks: {saving}."
    if figures.gave_up:
        why = "The remaining tasks were unlikely to settle it."
        return figures, [f"It gave up {where} {why} {_still_possible(matchup)}"]
    if stopped:
        advice = "A stopped estimate runs high, so rely on the interval, which allows for stopping."
        return figures, [f"It stopped early, {where} {advice}"]
    reason = f"It used every task, with {saving}. The interval allows for stopping."
    return figures, [reason] if is_final else []


def _gave_up(run: RunFolder, matchup: Matchup) -> bool:
    """Return whether a comparison that stopped early had settled nothing.

    That cannot be told, and is False, if the report leaves out some calls that the rule saw.
    """
    verdicts, pair = matchup.verdicts, (matchup.baseline, matchup.candidate)
    if verdicts.tag is not None or verdicts.other_judges is not None:
        return False
    if isinstance(matchup.stop, HorizonBets):
        values = matchup.observed(matchup.column)
        return matchup.stop.settled(values.in_order(), values.bounds) is None
    # A claim may be settled while the verdict is not.
    claim = claim_on(run.study, pair) or claim_on(run.study, pair[::-1])
    is_open = not (claim and claim.rests_on_the_judge) and not verdicts.decided_by_size
    return is_open and matchup.decide(matchup.pairs)[0] == "inconclusive"


def _still_possible(matchup: Matchup) -> str:
    effect = matchup.estimate(matchup.column)
    if effect is None:
        return "Any effect is still possible."
    if matchup.metric == "delta":
        return f"An effect from {signed(effect.low)} to {signed(effect.high)} is still possible."
    return f"A win rate from {percent(effect.low)} to {percent(effect.high)} is still possible."
