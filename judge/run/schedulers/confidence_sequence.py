"""Finds the jobs that count in a stored run which stopped early by a confidence sequence."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from judge.analysis.observations.matchup import Matchup
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.jobs import Job
from judge.records.verdicts import VerdictRow
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.sequential import first_settled
from judge.study.schedule import unit_numbers

_UNITS_REPEATED = 20
"""Such a run made every repeat on this many units, and on later units only the repeats that its
claim demanded."""


def jobs_until_settled(run: RunFolder) -> Iterator[Job]:
    """Yield each comparison's jobs up to the unit that settled it, or all of them if none did.

    Calls that overran the stop are left out, so that the result does not depend on timing.
    """
    study, units = run.study, unit_numbers(run.study, run.tasks.values())
    claimed = (study.claim and study.claim.min_repeats) or 1
    jobs = [j for j in run.pair_jobs if j.repeat <= claimed or units[j.task] < _UNITS_REPEATED]
    for pair in study.pairs():
        own = [job for job in jobs if set(job.arms) == set(pair)]
        end = min((units[job.task] for job in own if not run.is_settled(job)), default=len(units))
        rows = run.rows(job for job in own if units[job.task] < end)
        last = _settling_unit(run, pair, rows, units) if rows else None
        yield from (job for job in own if last is None or units[job.task] <= last)


def _settling_unit(
    run: RunFolder, pair: tuple[str, str], rows: list[VerdictRow], units: Mapping[str, int]
) -> int | None:
    """Return the number of the unit that settled the verdict, by the report's own estimator."""
    study, calls, sequences = run.study, as_frame(rows), len(run.study.pairs())
    calls["unit"] = calls["task"].map(units).astype("int64")
    verdicts = VerdictTable("", calls, [*pair], {}, run.rubric.bounds, study.decision)
    matchup = Matchup(replace(verdicts, sequences=sequences), *pair)
    claim, values = study.claim, matchup.observed(matchup.column).by_unit()
    limits = replace(matchup.thresholds, alpha=matchup.alpha / sequences)
    if claim and claim.min_effect:
        limits = replace(limits, min_effect=max(limits.min_effect, claim.min_effect))
    # The first few tasks may lose many pairs by chance. A stop there would give an invalid report.
    lost = matchup.pairs.groupby("unit")["lost"].agg(["sum", "size"]).cumsum()
    is_valid = (lost["sum"] / lost["size"] <= MAX_LOST_SHARE)[values.index].to_numpy()
    count = first_settled(values.to_numpy(), limits, (claim and claim.min_tasks) or 1, is_valid)
    return int(values.index[count - 1]) if count else None
