"""Builds a run's table of verdicts, with the rules by which it stops and any people's labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from judge.analysis.observations.damage import DamageFinder
from judge.readers.labels.files import LabelFiles
from judge.readers.labels.matching import Answers, match_labels
from judge.readers.labels.votes import notes_on
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable, as_frame, on_codes_of
from judge.records.jobs import Job
from judge.records.labels import Label
from judge.records.verdicts import VerdictRow
from judge.stats.decision import Thresholds, thresholds_for
from judge.stats.horizon import StoppingRule
from judge.stats.intervals import Bounds
from judge.stats.race import Pair, pair_rule
from judge.study.claim import ClaimSpec
from judge.study.schedule import unit_numbers
from judge.study.spec import DecisionSpec, Study


@dataclass(frozen=True)
class SequentialVerdicts(VerdictTable):
    """The verdicts of a study that stops early. A call's `unit` is its place in the order."""

    rules: Mapping[Pair, StoppingRule] = field(default_factory=dict)
    """By baseline and candidate, the rule that the comparison was run under."""
    is_race: bool = False
    with_whole_tags: frozenset[frozenset[str]] = frozenset()
    """The comparisons, each as its two arms, that have a claim on tags and judged every task. No
    stop cut their tags short, so those get the narrower interval of a fixed study."""


class StoppingRules:
    """A study's metric, order of tasks and stopping rules, all fixed before the first call.

    `numbers` gives each task's place in the order, as `unit_numbers` does.
    """

    def __init__(self, study: Study, scale: Bounds, numbers: Mapping[str, int]) -> None:
        self.study, self._scale, self.numbers = study, scale, numbers
        self.horizon = max(numbers.values()) + 1
        self.limits, self._decision = limits_of(study, scale), _with_fixed_metric(study)
        self.metric, self.is_race = self._decision.metric, study.decision.goal == "best"
        self.by_pair = {
            pair: rule_for(study, self.limits, self.horizon, pair) for pair in study.pairs()
        }

    def verdicts(self, rows: Iterable[VerdictRow]) -> SequentialVerdicts:
        """Return these calls as verdicts that are analysed under the rules."""
        study, calls = self.study, as_frame(rows)
        calls["unit"] = calls["task"].map(self.numbers).astype("int64")
        return SequentialVerdicts(
            name=study.name,
            calls=calls,
            arms=list(study.arms),
            authors={},
            scale=self._scale,
            decision=self._decision,
            seed=study.seed,
            sequences=len(self.by_pair),
            rules=self.by_pair,
            is_race=self.is_race,
        )


def limits_of(study: Study, scale: Bounds) -> Thresholds:
    """Return the thresholds of a study that stops early, with the alpha of the whole study."""
    decision = _with_fixed_metric(study)
    bounds = scale if decision.metric == "delta" else None
    return thresholds_for(bounds, decision.alpha, decision.min_effect, decision.margin)


def rule_for(study: Study, limits: Thresholds, horizon: int, pair: Pair) -> StoppingRule:
    """Return one comparison's stopping rule, which tests the claim if one applies to it."""
    if study.decision.goal == "best":
        return pair_rule(len(study.arms), limits, horizon)
    limits = replace(limits, alpha=limits.alpha / len(study.pairs()))
    if (claim := claim_on(study, pair)) is None:
        return StoppingRule.for_comparison(limits, horizon)
    floor = max(claim.floors(limits.margin), default=0.0)
    not_worse = floor < 0 and claim.allows_a_loss
    if not_worse:
        limits = replace(limits, margin=-floor)
    else:
        limits = replace(limits, min_effect=max(limits.min_effect, floor))
    fewest = claim.min_tasks or 1
    return StoppingRule.for_comparison(limits, horizon, not_worse=not_worse, fewest=fewest)


def claim_on(study: Study, pair: Pair) -> ClaimSpec | None:
    """Return the study's claim, if it is about this pair's candidate."""
    return study.claim if study.claim and study.claim.candidate in (None, pair[1]) else None


def _with_fixed_metric(study: Study) -> DecisionSpec:
    """Return the study's settings, with the win rate if a judge is not known to give scores."""
    if all(entry.gives_scores for entry in study.judge.models):
        return study.decision
    return study.decision.model_copy(update={"metric": "win_rate"})


def verdict_table(run: RunFolder, counted: Sequence[Job]) -> VerdictTable:
    """Return a row for each `counted` job, so that one that was never done counts as lost."""
    study, damage = run.study, DamageFinder(run)

    def row(job: Job) -> VerdictRow:
        verdict = run.verdicts.succeeded(job)
        kind = damage.kind(verdict) or damage.by_another_model(job) if verdict else None
        return run.row(job, kind)

    jobs = sorted(counted)
    kept = set(run.undeclined(jobs))
    judged = {(job.first, job.second) for job in kept}
    # A comparison whose every task was declined keeps its rows, so that it is reported as invalid.
    rows = (row(job) for job in jobs if job in kept or (job.first, job.second) not in judged)
    authors = {arm: run.served_authors(arm) for arm in study.arms}
    questions = {key: task.for_arms().text for key, task in run.tasks.items()}
    if study.decision.is_sequential and run.manifest.stopping == "horizon":
        found, whole = stopping_rules_of(run).verdicts(rows), _with_whole_tags(run, counted)
        return replace(found, authors=authors, questions=questions, with_whole_tags=whole)
    calls = as_frame(rows)
    if study.decision.stop_early:
        calls["unit"] = calls["task"].map(unit_numbers(study, run.tasks.values())).astype("int64")
    return VerdictTable(
        name=study.name,
        calls=calls,
        sequences=len(study.pairs()) * study.decision.stop_early,
        arms=list(study.arms),
        authors=authors,
        scale=run.rubric.bounds,
        decision=study.decision,
        seed=study.seed,
        questions=questions,
        decided_by_size=run.manifest.decided_by_size,
        has_narrow_corrections=run.manifest.has_narrow_corrections,
    )


def _with_whole_tags(run: RunFolder, counted: Sequence[Job]) -> frozenset[frozenset[str]]:
    """Return the two arms of each comparison that has a claim on tags and judged every task."""
    claims = {frozenset(pair): claim_on(run.study, pair) for pair in run.study.pairs()}
    watched = [
        a for a, c in claims.items() if c and (c.max_regression is not None or c.min_effect_by_tag)
    ]
    return frozenset(
        arms
        for arms in watched
        if len({job.task for job in counted if {job.first, job.second} == arms}) == len(run.tasks)
    )


def stopping_rules_of(run: RunFolder) -> StoppingRules:
    """Return the rules by which a run's comparisons stop, or would have stopped."""
    return StoppingRules(run.study, run.rubric.bounds, unit_numbers(run.study, run.tasks.values()))


def with_labels(
    verdicts: VerdictTable, files: LabelFiles, sources: Sequence[Answers] = ()
) -> VerdictTable:
    """Return the verdicts with people's labels of the same pairs. Raises InputError.

    Where the answers' texts are known from `sources`, a label's hashes must be theirs.
    """
    calls = verdicts.calls[verdicts.calls["task"].isin({row.task for row in files.rows})]
    judged: dict[tuple[str, ...], set[int]] = {}
    keys = calls[["task", "first", "second", "sample"]].drop_duplicates()
    for task, first, second, sample in keys.itertuples(index=False):
        judged.setdefault((task, *sorted([first, second])), set()).add(sample)

    def samples_of(label: Label) -> list[int]:
        return sorted(judged.get((label.task, *sorted(label.arms)), ()))

    found, notes = match_labels(files, verdicts.arms, (), samples_of, sources)
    voted = [each for each in found if each.label.share is not None]
    labels = as_frame(_as_row(each.label) for each in voted)
    labels["is_untied"] = [each.is_untied for each in voted]
    rows = [row for each in found for row in each.votes]
    votes = as_frame(map(_as_row, rows)).assign(
        voter=[row.voter for row in rows],
        labeller=[row.labeller for row in rows],
        note=[notes_on([row]) for row in rows],
    )
    labels, votes = on_codes_of(verdicts.calls, labels), on_codes_of(verdicts.calls, votes)
    return replace(verdicts, labels=labels, votes=votes, notes=[*verdicts.notes, *notes])


def _as_row(label: Label) -> VerdictRow:
    (first, second), sample = label.arms, 1 if label.sample is None else label.sample
    share = math.nan if label.share is None else label.share
    return VerdictRow(
        label.task, first, second, share, sample=sample, order_known=label.order_known
    )
