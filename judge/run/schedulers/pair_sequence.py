"""Follows one comparison from look to look, to say whether it can stop."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from judge.analysis.comparison.slices import by_tag
from judge.analysis.observations.damage import DamageFinder
from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.pairs import consistency_of
from judge.analysis.observations.verdicts import StoppingRules, claim_on
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.records.verdicts import DamageKind, VerdictRow
from judge.run.schedulers.base import Records
from judge.stats.decision import MAX_LOST_SHARE, Thresholds
from judge.stats.intervals import RATE, Floats
from judge.stats.race import Pair
from judge.stats.stopping import Goal, Look, Standing, follow, outcomes_at
from judge.study.claim import ClaimSpec
from judge.study.schedule import answer_keys

_FEWEST_TO_SHOW_A_LOSS = 6


@dataclass(frozen=True)
class Caveats:
    """What a run knows beyond its verdicts that could put off a stop.

    The defaults suit recorded verdicts, about which nothing else is known.
    """

    damage: Callable[[Job], DamageKind | None] = lambda job: None
    is_identical: Callable[[Job], bool] = lambda job: False
    """Says whether a job's two answers are the same."""
    tags: Collection[str] = ()
    """The study's tags, judged or not, on which a loss could be shown or a claim is made."""
    left_out: Mapping[str, float] = field(default_factory=dict)
    """By arm, the share of the tasks that were left out because its file lacks them."""
    level: float | None = None
    """Where earlier candidates were tried, the stricter p-value that this one needs."""


def caveats_of(run: RunFolder) -> Caveats:
    """Return the caveats of a run. Their functions read its records anew as those grow."""
    finder, lacking = DamageFinder(run), run.manifest.one_sided

    # Every look asks about the same jobs again, and a successful verdict is never replaced.
    @cache
    def damage_of_success(job: Job) -> DamageKind | None:
        return finder.kind(run.verdicts.latest[job])

    def damage(job: Job) -> DamageKind | None:
        return damage_of_success(job) if run.verdicts.succeeded(job) else None

    def is_identical(job: Job) -> bool:
        one, other = map(run.answers.succeeded, answer_keys(run.study, job))
        return one is not None and other is not None and one.content == other.content

    tasks = len(run.tasks) + len({task for ids in lacking.values() for task in ids})
    claim, sizes = run.study.claim, Counter(tag for task in run.tasks.values() for tag in task.tags)
    tags = {tag for tag, size in sizes.items() if size >= _FEWEST_TO_SHOW_A_LOSS}
    tags |= {tag for tag in sizes if claim and claim.floor_on(tag) is not None}
    left_out, decision = {arm: len(ids) / tasks for arm, ids in lacking.items()}, run.study.decision
    is_a_later_try = run.tries and run.tries.turn > 1 and decision.goal == "compare"
    level = run.tries.level(decision.alpha) if run.tries and is_a_later_try else None
    return Caveats(damage, is_identical, tags, left_out, level)


def goal_of(claim: ClaimSpec | None, limits: Thresholds) -> Goal:
    """Return what a comparison must settle. It never gives up on a claim about the verdicts."""
    if claim is None:
        return Goal(limits)
    # `better` rests on the pairs won, so it sets no floor for the size.
    sized = claim.model_copy(update={"verdict": None}) if claim.verdict == "better" else claim
    floor = max(sized.floors(limits.margin), default=None)
    needs_verdict = floor is None or claim.verdict not in (None, "not_worse")
    return Goal(limits, floor, needs_verdict, not (claim.rests_on_the_judge or claim.fail_on))


class PairSequence:
    """The jobs that compare two arms, unit by unit, and where the comparison stands."""

    def __init__(
        self, rules: StoppingRules, pair: Pair, jobs: Mapping[int, list[Job]], caveats: Caveats
    ) -> None:
        self._rules, self._pair, self._jobs, self._caveats = rules, pair, jobs, caveats
        self._claim = claim_on(rules.study, pair)
        self._goal = goal_of(self._claim, rules.limits)
        self._start_on(None)

    def _start_on(self, done: Records | None) -> None:
        self._done, self._standing = done, Standing(self._rules.looks[0].units, None)
        self._lost: list[Job] = []
        self.wins: Floats = np.empty(0)
        """The candidate's share of each unit that has been looked at, or NaN where it was lost."""

    def first(self, units: int) -> list[Job]:
        """Return the jobs of the first `units` units."""
        return [job for unit in range(units) for job in self._jobs[unit]]

    def progress(self, done: Records) -> Standing:
        """Return where the comparison stands. It reads the verdicts only if they have changed."""
        if done is not self._done or not all(np.isnan(row.share) for row in done.rows(self._lost)):
            self._start_on(done)
        waiting = [look for look in self._rules.looks if look.units >= self._standing.units]
        if self._standing.outcome is None:
            finished = len(self.wins)
            while finished < self._rules.horizon and all(
                map(done.is_settled, self._jobs[finished])
            ):
                finished += 1
            if finished >= self._standing.units:
                self._read(done, finished)
                self._standing = follow(waiting, finished, self._outcome_at)
        return self._standing

    def _read(self, done: Records, units: int) -> None:
        rows = {_job_of(row): row for row in done.rows(self.first(units))}
        damage, self._judged = self._caveats.damage, list(rows)
        self._lost = [job for job, row in rows.items() if np.isnan(row.share)]
        marked = (row._replace(damage=damage(job) or row.damage) for job, row in rows.items())
        self._seen = seen = Matchup(self._rules.verdicts(marked, {}), *self._pair)
        self._cases = {
            case: [_in_order(case, column, units) for column in (seen.lead_column, seen.column)]
            for case in dict.fromkeys([seen, *map(seen.with_unsure_calls_won_by, self._pair)])
        }
        self.wins = self._cases[seen][0]

    def _outcome_at(self, look: Look) -> str | None:
        """Return what a look settles, if the report on its units would say the same."""
        if np.isnan(self.wins[: look.units]).all():
            return None
        outcome = self._outcome_of(look, *self._cases[self._seen])
        if outcome and outcome != "gave_up" and not self._holds_in_every_case(look, outcome):
            return None
        return outcome if outcome and (look.is_last or self._may_stop(look, outcome)) else None

    def _outcome_of(self, look: Look, wins: Floats, sizes: Floats) -> str:
        wins, sizes = (each[: look.units][~np.isnan(wins[: look.units])] for each in (wins, sizes))
        return str(outcomes_at(look, self._goal, wins, sizes))

    def _holds_in_every_case(self, look: Look, outcome: str) -> bool:
        """Return whether an outcome stands if all that is unsure or missing goes to either arm."""
        cases, bounds = list(self._cases.values()), self._goal.limits.bounds
        if self._seen.pairs["from_logprobs"].any() and outcome in ("equivalent", "claim_met"):
            # Probabilities that stay near 50% can hide a real gap, so whole wins must agree.
            cases += [[wins, wins] for wins, _ in cases]
        judged = np.count_nonzero(self._seen.calls["unit"] < look.units)
        declined = 1 - judged / len(self.first(look.units))
        for end, arm in enumerate(self._pair[::-1]):  # an arm may skip just what it would lose
            if absent := declined + (1 - declined) * self._caveats.left_out.get(arm, 0):
                cases += [
                    [wins + absent * (end - wins), sizes + absent * (bounds[end] - sizes)]
                    for wins, sizes in self._cases.values()
                ]
        return all(self._outcome_of(look, *case) == outcome for case in cases)

    def _may_stop(self, look: Look, outcome: str) -> bool:
        """Return whether a report on so few units has no doubt that more could remove."""
        claim, numbers = self._claim, self._rules.numbers
        pairs = self._seen.pairs[self._seen.pairs["unit"] < look.units]
        # A claim that allows no lost pair has failed for good at the first one.
        if pairs["lost"].mean() > min(MAX_LOST_SHARE, (claim and claim.max_failure_rate) or 1):
            return False
        # A report calls two arms the same if no answers differ, which only all the tasks can show.
        if all(self._caveats.is_identical(j) for j in self._judged if numbers[j.task] < look.units):
            return False
        scored = np.count_nonzero(~np.isnan(self.wins[: look.units]))
        if claim and (scored < (claim.min_tasks or 1) or claim.min_measures or claim.max_measures):
            return False
        # Keeping the baseline needs no proof, but a race has none.
        is_race = self._rules.study.decision.goal == "best"
        is_a_win = outcome == "better" or (outcome == "worse" and is_race)
        if outcome in ("gave_up", "worse", "claim_failed") and not is_a_win:
            return True
        # A judge that nearly guesses must not get a new chance to pass as skilled at every look.
        strict, usual = (consistency_of(pairs, a) for a in (look.nominal_alpha, self._seen.alpha))
        if not (strict and usual and (strict.beats_chance or usual.shows_a_clear_lead)):
            return False
        side = -1 if outcome == "worse" else 1
        size = np.nanmean(self._cases[self._seen][1][: look.units]) - self._goal.limits.no_effect
        if is_a_win and side * size < 0:
            return False
        if outcome == "better" and self._caveats.level:
            _, p = look.effect(self.wins[: look.units], RATE, False)
            if p * self._seen.alpha / look.alpha >= self._caveats.level:
                return False
        return not ((claim or is_a_win) and self._caveats.tags and self._a_tag_is_open(look, side))

    def _a_tag_is_open(self, look: Look, side: int) -> bool:
        """Return whether a tag could still stop the candidate (1), or a race's other arm (-1).

        A loss on any tag stops a gate, and a few tasks could show none. So a tag's whole interval
        must reach any floor that it has, and every other tag must at least lean that way.
        """
        worst = self._seen.with_unsure_calls_won_by(self._pair[side < 0])
        calls = worst.calls[worst.calls["unit"] < look.units]
        verdicts = replace(self._rules.verdicts([], {self._pair: look}), calls=calls)
        parts, centre = by_tag(Matchup(verdicts, *self._pair)), self._goal.limits.no_effect

        def is_open(tag: str) -> bool:
            if (effect := getattr(parts.get(tag), worst.metric, None)) is None:
                return True
            if self._claim and (floor := self._claim.floor_on(tag)) is not None:
                return bool(effect.low - centre < floor)
            return bool(side * (effect.estimate - centre) < min(self._goal.floor or 0, 0))

        return any(map(is_open, self._caveats.tags))


def sequences_of(
    rules: StoppingRules, jobs: Iterable[Job], caveats: Caveats
) -> dict[Pair, PairSequence]:
    """Return each comparison's sequence, given all the jobs that the study could have."""
    calls = {pair: defaultdict[int, list[Job]](list) for pair in rules.study.pairs()}
    by_order = calls | {(second, first): own for (first, second), own in calls.items()}
    for job in jobs:
        by_order[job.first, job.second][rules.numbers[job.task]].append(job)
    return {pair: PairSequence(rules, pair, own, caveats) for pair, own in calls.items()}


def _in_order(matchup: Matchup, column: str, units: int) -> Floats:
    values = matchup.observed(column).in_order()
    return np.pad(values, (0, units - len(values)), constant_values=np.nan)


def _job_of(row: VerdictRow) -> Job:
    return Job(row.task, row.first, row.second, row.judge, row.repeat, row.sample)
