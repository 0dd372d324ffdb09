"""Builds a run's table of verdicts, with the rules by which it stops and any people's labels."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from judge.stats.intervals import Bounds
from judge.stats.race import Pair, alpha_of_a_pair
from judge.stats.retired_stops import ConfidenceSequence, HorizonBets
from judge.stats.stopping import Look, Stop, looks_of
from judge.study.claim import ClaimSpec
from judge.study.schedule import unit_numbers
from judge.study.spec import DecisionSpec, Study


@dataclass(frozen=True)
class SequentialVerdicts(VerdictTable):
    """The verdicts of a study that stops early. A call's `unit` is its place in the order."""

    stops: Mapping[Pair, Stop] = field(default_factory=dict)
    """By baseline and candidate, how the comparison ended."""
    is_race: bool = False
    with_whole_tags: frozenset[frozenset[str]] = frozenset()
    """The comparisons, each as its two arms, that have a claim on tags and judged every task. No
    stop cut their tags short, so those get the narrower interval of a fixed study."""


class StoppingRules:
    """A study's metric, order of tasks and looks, all fixed before the first call.

    `numbers` gives each task's place in the order, as `unit_numbers` does.
    """

    def __init__(self, study: Study, scale: Bounds, numbers: Mapping[str, int]) -> None:
        self.study, self._scale, self.numbers = study, scale, numbers
        self.horizon = max(numbers.values()) + 1
        self.limits, self._decision = limits_of(study, scale), _with_fixed_metric(study)
        self.looks = looks_of(self.horizon, alpha_of_a_comparison(study))

    def verdicts(
        self, rows: Iterable[VerdictRow], stops: Mapping[Pair, Stop]
    ) -> SequentialVerdicts:
        """Return these calls as verdicts whose intervals allow for these stops."""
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
            sequences=len(study.pairs()),
            stops=stops,
            is_race=study.decision.goal == "best",
        )


def limits_of(study: Study, scale: Bounds) -> Thresholds:
    """Return the thresholds of a study that stops early, with the alpha of the whole study."""
    decision = _with_fixed_metric(study)
    bounds = scale if decision.metric == "delta" else None
    return thresholds_for(bounds, decision.alpha, decision.min_effect, decision.margin)


def alpha_of_a_comparison(study: Study) -> float:
    """Return each comparison's share of alpha, in a study that stops early."""
    if study.decision.goal == "best":
        return alpha_of_a_pair(len(study.arms), study.decision.alpha)
    return study.decision.alpha / len(study.pairs())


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
    questions = {key: task.subject for key, task in run.tasks.items()}
    if study.decision.is_sequential:
        rules = stopping_rules_of(run)
        found = rules.verdicts(rows, dict(_stops(run, rules, counted)))
        if run.manifest.stopping == "confidence_sequence":
            found = replace(found, decision=study.decision)
        else:
            found = replace(found, with_whole_tags=_with_whole_tags(run, counted))
        return replace(
            found,
            authors=authors,
            questions=questions,
            decided_by_size=run.manifest.decided_by_size,
            has_narrow_corrections=run.manifest.has_narrow_corrections,
        )
    return VerdictTable(
        name=study.name,
        calls=as_frame(rows),
        arms=list(study.arms),
        authors=authors,
        scale=run.rubric.bounds,
        decision=study.decision,
        seed=study.seed,
        questions=questions,
        decided_by_size=run.manifest.decided_by_size,
        has_narrow_corrections=run.manifest.has_narrow_corrections,
    )


def _stops(
    run: RunFolder, rules: StoppingRules, counted: Sequence[Job]
) -> Iterator[tuple[Pair, Stop]]:
    """Yield how each comparison ended, as seen from the side of each of its arms."""
    alpha, taken = rules.looks[-1].alpha, Counter[Pair]()
    for job in counted:
        taken[job.first, job.second] = max(
            taken[job.first, job.second], rules.numbers[job.task] + 1
        )
    for pair in run.study.pairs():
        stop: Stop = Look(taken[pair], rules.horizon, alpha)
        turned = stop
        if run.manifest.stopping == "confidence_sequence":
            stop = turned = ConfidenceSequence(alpha)
        elif run.manifest.stopping == "horizon":
            stop = bets = _retired_bets(rules, claim_on(run.study, pair))
            turned = replace(bets, steps_up=bets.steps_down, steps_down=bets.steps_up)
        yield from ((pair, stop), (pair[::-1], turned))


def _retired_bets(rules: StoppingRules, claim: ClaimSpec | None) -> HorizonBets:
    """Return the bets of a stored comparison, which tested the levels that its claim asked for."""
    limits, decision = rules.limits, rules.study.decision
    floor = max(claim.floors(limits.margin), default=0.0) if claim else 0.0
    is_claim = claim is not None and floor < 0 and claim.allows_a_loss
    margin = -floor if is_claim else limits.margin
    ups = tuple(sorted({-margin, 0.0, max(limits.min_effect, floor)}))
    downs = tuple(sorted({*ups, *[margin] * is_claim}))
    alpha, of_others = rules.looks[-1].alpha, decision.alpha / len(rules.study.pairs())
    return HorizonBets(alpha, of_others, rules.horizon, limits.no_effect, ups, downs, is_claim)


def _with_whole_tags(run: RunFolder, counted: Sequence[Job]) -> frozenset[frozenset[str]]:
    """Return the two arms of each comparison that has a claim on tags and judged every task."""
    claims = {frozenset(pair): claim_on(run.study, pair) for pair in run.study.pairs()}
    watched = [
        arms
        for arms, claim in claims.items()
        if claim and (claim.max_regression is not None or claim.min_effect_by_tag or claim.fail_on)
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
