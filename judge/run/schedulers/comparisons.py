"""The schedulers that stop comparisons early: each on its own, or in a race for the best arm."""

from collections.abc import Sequence

from judge.analysis.observations.verdicts import StoppingRules
from judge.records.jobs import Job
from judge.run.schedulers.base import Records
from judge.run.schedulers.pair_sequence import Caveats, sequences_of
from judge.stats.horizon_progress import Standing
from judge.stats.race import Pair, Race, race
from judge.study.schedule import shuffled


class HorizonStop:
    """Judges tasks in a seeded order, a wave at a time, until each comparison can stop.

    The horizon is the number of units that the study has. `judge.stats.horizon` gives the rule.
    """

    def __init__(
        self, rules: StoppingRules, jobs: Sequence[Job], caveats: Caveats | None = None
    ) -> None:
        self._rules = rules
        self._sequences = sequences_of(rules, jobs, caveats or Caveats())

    def next(self, done: Records) -> list[Job]:
        asked = {pair: now.asked for pair, now in self.progress(done).items()}
        return shuffled(self.calls_up_to(asked), self._rules.study.seed)

    def counted(self, done: Records) -> list[Job]:
        # A wave may reach past the stop. Those jobs are left out, so that the result does not
        # depend on the size of the waves.
        every, found = self._rules.horizon, self.progress(done)
        return self.calls_up_to({p: now.units if now.reason else every for p, now in found.items()})

    def progress(self, done: Records) -> dict[Pair, Standing]:
        """Return where each comparison stands."""
        return {pair: sequence.progress(done) for pair, sequence in self._sequences.items()}

    def calls_up_to(self, units: dict[Pair, int]) -> list[Job]:
        """Return the jobs on each comparison's first units, given the number of those units."""
        return [job for pair, end in units.items() for job in self._sequences[pair].first(end)]


class RaceSchedule:
    """Judges the leader against the arms still standing, and drops an arm once it is beaten."""

    def __init__(
        self, rules: StoppingRules, jobs: Sequence[Job], caveats: Caveats | None = None
    ) -> None:
        self._rules = rules
        self._sequences = sequences_of(rules, jobs, caveats or Caveats())

    def next(self, done: Records) -> list[Job]:
        return shuffled(self._calls_up_to(self.state(done).asked), self._rules.study.seed)

    def counted(self, done: Records) -> list[Job]:
        state = self.state(done)
        unfinished = {pair: state.asked[pair] for pair in state.next_pairs}
        return self._calls_up_to(state.counted | unfinished)

    def state(self, done: Records) -> Race:
        """Return where the race stands."""
        rules = self._rules
        known = {pair: sequence.progress(done) for pair, sequence in self._sequences.items()}
        values = {pair: sequence.values for pair, sequence in self._sequences.items()}
        return race(list(rules.study.arms), values, rules.limits, rules.horizon, known)

    def _calls_up_to(self, units: dict[Pair, int]) -> list[Job]:
        return [job for pair, end in units.items() for job in self._sequences[pair].first(end)]
