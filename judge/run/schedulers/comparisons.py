"""The schedulers that stop comparisons early: each on its own, or in a race for the best arm."""

from collections.abc import Mapping, Sequence

from judge.analysis.observations.verdicts import StoppingRules
from judge.records.jobs import Job
from judge.run.schedulers.base import Records
from judge.run.schedulers.pair_sequence import Caveats, sequences_of
from judge.stats.race import Pair, Race, race
from judge.stats.stopping import Standing
from judge.study.schedule import shuffled


class ComparisonStop:
    """Judges tasks in a seeded order, from look to look, until each comparison can stop."""

    def __init__(
        self, rules: StoppingRules, jobs: Sequence[Job], caveats: Caveats | None = None
    ) -> None:
        self._rules = rules
        self._sequences = sequences_of(rules, jobs, caveats or Caveats())

    def next(self, done: Records) -> list[Job]:
        return shuffled(self.calls_up_to(self.asked(done)), self._rules.study.seed)

    def counted(self, done: Records) -> list[Job]:
        every, found = self._rules.horizon, self.progress(done)
        return self.calls_up_to({p: s.units if s.outcome else every for p, s in found.items()})

    def asked(self, done: Records) -> Mapping[Pair, int]:
        """Return, for each comparison that has begun, the number of units wanted so far."""
        return {pair: now.units for pair, now in self.progress(done).items()}

    def progress(self, done: Records) -> dict[Pair, Standing]:
        """Return where each comparison stands."""
        return {pair: sequence.progress(done) for pair, sequence in self._sequences.items()}

    def calls_up_to(self, units: Mapping[Pair, int]) -> list[Job]:
        """Return the jobs on each comparison's first units, given the number of those units."""
        return [job for pair, end in units.items() for job in self._sequences[pair].first(end)]


class RaceSchedule(ComparisonStop):
    """Judges the leader against the arms still standing, and drops an arm once it is beaten."""

    def counted(self, done: Records) -> list[Job]:
        return self.calls_up_to(self.asked(done))

    def asked(self, done: Records) -> Mapping[Pair, int]:
        return self.state(done).asked

    def state(self, done: Records) -> Race:
        """Return where the race stands."""
        standings = self.progress(done)
        wins = {pair: sequence.wins for pair, sequence in self._sequences.items()}
        return race(list(self._rules.study.arms), self._rules.looks, standings, wins)
