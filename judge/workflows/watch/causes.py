"""Says what made a pass rate fall: the system, the judge, or the mix of topics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from judge.analysis.wording import percent, shorten, tally
from judge.readers.tables.columns import normalized_name
from judge.readers.traffic import COMPLAINT, FAILED, TOPIC
from judge.results.drift import Drift
from judge.results.figures import Estimate
from judge.results.watch import Cause, MixChange
from judge.study.schedule import shuffled
from judge.workflows.drift import monitor
from judge.workflows.drift.answers import AnswerFolder, build_grade_drift
from judge.workflows.drift.store import ANSWERS_FORMAT, Entry, read_setup
from judge.workflows.topics import topics_of
from judge.workflows.watch.periods import EXCUSED, Definition, Period, UnitFacts
from synthesis.core.errors import InputError

Finding = tuple[Cause, str]
"""A cause, and the reason for naming it."""

_OF_THE_SYSTEM = ("answer ", "declined", "cut off", "errored", "another author")
_OF_THE_JUDGE = ("check ", "not answered", "another grader", EXCUSED)
_MOST_QUESTIONS = 1000
_FEWEST_IN_A_TOPIC, _FEWEST_COMPARED = 5, 30
_HARDLY_CHANCE = 0.001


def anchors_by_check(folders: Sequence[Path], checks: Sequence[str]) -> dict[str, AnswerFolder]:
    """Open each folder of anchors, under the check whose grader it watches. Raises InputError."""
    names, found = {normalized_name(check): check for check in checks}, {}
    for path in folders:
        if read_setup(path).format != ANSWERS_FORMAT:
            raise InputError(f"{path}: these anchors are pairs. Record them with --check NAME.")
        folder = AnswerFolder(path)
        check = names.get(normalized_name(folder.setup.check))
        if check is None or check in found:
            problem = "has other anchors already" if check else "is not among the watched checks"
            raise InputError(
                f"{path}: these anchors are of '{folder.setup.check}', which {problem}."
            )
        folder.since_baseline()  # refuses a recording that did not finish
        found[check] = folder
    return found


def fits(folder: AnswerFolder, baseline: Entry, definition: Definition) -> bool:
    """Tell whether a baseline of the anchors is of this grader and check, as far as is known."""
    is_same_grader = definition.grader in (None, baseline.judge.name)
    return is_same_grader and definition.spec in (None, folder.setup.spec)


def checked_since(folder: AnswerFolder, time: float, calling: monitor.Calling) -> AnswerFolder:
    """Return the folder with a drift check from this time or later, which is made if need be."""
    if _rounds_since(folder, folder.since_baseline()[0], time):
        return folder
    monitor.check(folder.path, None, None, None, calling)
    return AnswerFolder(folder.path)


def _rounds_since(folder: AnswerFolder, baseline: Entry, time: float) -> list[Entry]:
    """Return the drift checks of a baseline's grader from this time on."""
    checks = (entry for entry in folder.history.records if entry.event == "check")
    return [e for e in checks if e.judge.name == baseline.judge.name and (e.at or 0) >= time]


def of_an_outage(check: str, before: Sequence[Period], after: Sequence[Period]) -> Finding:
    """Return whose failures grew."""
    sides = [[each.checks[check] for each in side] for side in (before, after)]
    was, now = (sum((each.ungraded for each in side), Counter[str]()) for side in sides)
    earlier, later = (sum(each.answers for each in side) for side in sides)
    growth = {why: now[why] / later - was[why] / earlier for why in now}
    # A run stops at its first failures, and leaves the rest "not graded".
    grown = max(
        growth, key=lambda why: (growth[why] > 0, why != "not graded", growth[why]), default=""
    )
    has_judge = grown.startswith(_OF_THE_JUDGE) and sides[1][-1].definition.grader
    cause: Cause = (
        "system" if grown.startswith(_OF_THE_SYSTEM) else "judge" if has_judge else "unknown"
    )
    return (
        cause,
        f"Of {later:,} answers, these have no sure grade: {tally(dict(now.most_common()))}.",
    )


def of_a_fall(
    check: str, periods: Sequence[Period], size: float, anchors: AnswerFolder | None
) -> Finding:
    """Return whether the judge or the system made a pass rate fall by `size`.

    `periods` are the last one before the fall, its first one, and the one that showed it.
    """
    was, _, now = (each.checks[check].definition for each in periods)
    if was.spec and now.spec and (was.spec, was.code) != (now.spec, now.code):
        return "unknown", "The check itself was changed at about that time."
    if was.spec and was.spec.is_built_in_code:
        return "system", "Code grades this check, so there is no judge that could have changed."
    if was.grader and now.grader and was.grader != now.grader:
        return "unknown", f"{now.grader} took over the grading from {was.grader}."
    if anchors is None:
        return (
            "unknown",
            "Telling the system from the judge needs --anchors of this check's grader.",
        )
    drift = _drift_across(anchors, check, periods)
    if isinstance(drift, str):
        return "unknown", drift
    if (shift := drift.shifts.get("pass_rate")) is None:
        return "unknown", "The grader gave no grades to the anchors."
    fell, at_most = -shift.change.estimate, -shift.change.low
    seen = (
        f"On {drift.compared:,} frozen answers, the grader passed {percent(shift.old)} before "
        f"and {percent(shift.new)} after"
    )
    if drift.drifted and fell >= size / 2:
        return "judge", f"{seen}." + " The system may have a part too." * (at_most < size)
    if fell < size / 2 and at_most < size:
        return "system", f"{seen}, which cannot account for the fall."
    return "unknown", f"{seen}. It would take more anchors to rule the grader in or out."


def _drift_across(folder: AnswerFolder, check: str, periods: Sequence[Period]) -> Drift | str:
    """Compare the anchors' grades from before a fall with the first after it, or say why not."""
    definition, began = periods[0].checks[check].definition, periods[1].earliest
    baselines = [entry for entry in folder.history.records if entry.event == "baseline"]
    why_not = "The anchors are of another grader, or of another definition of this check."
    for baseline in (each for each in reversed(baselines) if fits(folder, each, definition)):
        old = [
            grade
            for grade in folder.records(baseline.round)
            if began is None or ((grade.call and grade.call.made_at) or grade.at or 0) < began
        ]
        later = _rounds_since(folder, baseline, periods[2].latest)
        if old and (new := next((e for e in later if e.round > baseline.round), None)):
            return build_grade_drift(folder.setup, folder.anchors, old, folder.records(new.round))
        why_not = "The anchors were first graded after the fall began."
        why_not = "The anchors were not graded again after the fall." if old else why_not
    return why_not


def mix_change(check: str, sides: Mapping[bool, Sequence[Period]], size: float) -> MixChange | None:
    """Return how the mix of topics changed, if it clearly did. `sides` is by "after the fall"."""
    units = {
        is_after: {
            period.units[row].key: (period.units[row], value)
            for period in periods
            for row, value in period.checks[check].passes.items()
        }
        for is_after, periods in sides.items()
    }
    if not (rows := _with_topics({side: [*own.values()] for side, own in units.items()})):
        return None
    by_topic = pd.DataFrame(rows, columns=["topic", "is_after", "value"]).groupby(
        ["topic", "is_after"]
    )
    counts = by_topic.size().unstack(fill_value=0)
    expected = np.outer(counts.sum(axis=1), counts.sum()) / len(rows)
    statistic = ((counts - expected) ** 2 / expected).to_numpy().sum()
    if len(counts) < 2 or chdtrc(len(counts) - 1, statistic) > _HARDLY_CHANCE:
        return None
    shares, within = counts / counts.sum(), None
    known = counts[(counts[False] >= _FEWEST_IN_A_TOPIC) & (counts[True] > 0)]
    if (n := int(known[True].sum())) >= _FEWEST_COMPARED:
        rates, weights = by_topic["value"].mean().unstack().loc[known.index], known[True] / n
        pooled = ((rates * known).sum(axis=1) + 1) / (known.sum(axis=1) + 2)
        se = np.sqrt((weights**2 * pooled * (1 - pooled) * (1 / known).sum(axis=1)).sum())
        change = (weights * (rates[True] - rates[False])).sum()
        low, high = np.clip([change - 1.96 * se, change + 1.96 * se], -1, 1)
        within = Estimate(estimate=change, low=low, high=high, n=n)
    grown = (shares[True] - shares[False]).idxmax()
    return MixChange(
        topic=shorten(grown, 60),
        share_before=shares[False][grown],
        share_after=shares[True][grown],
        within_topics=within,
        explains_the_fall=bool(within and within.estimate > -size / 2 and within.high >= 0),
    )


def _with_topics(
    sides: Mapping[bool, Sequence[tuple[UnitFacts, float]]],
) -> list[tuple[str, bool, float]]:
    """Return each unit's topic, side and value: by the user's tags, or else by its question."""

    def topic(unit: UnitFacts) -> str:
        # `judge tasks` names topics anew for each file, and its other tags are outcomes.
        own = (t for t in unit.tags if not t.startswith(TOPIC) and t not in (FAILED, COMPLAINT))
        return ", ".join(sorted(own))

    every = [unit for units in sides.values() for unit, _ in units]
    is_tagged = all(any(topic(unit) for unit, _ in units) for units in sides.values())
    if is_tagged and not any(unit.tags and not topic(unit) for unit in every):
        return [(topic(u) or "no tag", side, v) for side, units in sides.items() for u, v in units]
    asked = [
        (unit.question, side, value)
        for side, units in sides.items()
        for unit, value in shuffled((each for each in units if each[0].question), 0)[
            :_MOST_QUESTIONS
        ]
    ]
    earlier, later = ({q for q, side, _ in asked if side == is_after} for is_after in (False, True))
    if not earlier or later <= earlier:
        return []
    names = topics_of([question for question, _, _ in asked]).names
    return [(name, side, value) for name, (_, side, value) in zip(names, asked, strict=True)]
