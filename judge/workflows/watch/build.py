"""Follows each check through the periods, and decides whether anything needs attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from judge.analysis.wording import counted, percent, shorten, some_of, tally
from judge.results.doubts import INPUT, Doubt, DoubtKind, Gravity
from judge.results.figures import as_estimate
from judge.results.watch import Alarm, PeriodCheck, Watch, WatchedPeriod
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.position import Codes
from judge.workflows.drift.answers import AnswerFolder
from judge.workflows.drift.monitor import Calling
from judge.workflows.watch import causes
from judge.workflows.watch.falls import Fall, Series, first_fall, levels_of, recovery
from judge.workflows.watch.periods import EXCUSED, Definition, Period
from synthesis.core.errors import InputError

_UNWATCHED = DoubtKind(
    "unwatched",
    "blocks",
    "In the latest period of a watch, a check is gone, or too few answers are new and graded for "
    "a fall to show.",
    Gravity.DECISIVE,
)
_REDEFINED = DoubtKind(
    "redefined",
    "blocks",
    "A watched check or its grader has changed, and a more lenient one would hide a fall.",
    Gravity.DECISIVE,
)
_COLLAPSE = 0.1
"""A period with less than this share of the usual number of answers has lost most of them."""
_COMPARISONS = 16  # about how many share one period's level


def watch_over(
    periods: Sequence[Period], accept: Sequence[str], folders: Sequence[Path], calling: Calling
) -> Watch:
    """Return the result for these periods, in which `accept` names some. Raises InputError."""
    checks = list(dict.fromkeys(check for period in periods for check in period.checks))
    anchors = causes.anchors_by_check(folders, checks)
    watcher = _Watcher(periods, sorted(_place_of(name, periods) for name in accept))
    doubts = [doubt for check in checks for doubt in watcher.doubts(check)]
    if len(periods) > 1 and periods[-1].is_cached and len(periods) - 1 not in watcher.accepted:
        finding = f"The answers of {periods[-1].name} came from the cache, so they show no change."
        doubts.append(_UNWATCHED.warning(finding, "Grade it again with --fresh."))
    # A grader that grew lenient raises no alarm, so the anchors are graded with or without one.
    for check, folder in anchors.items() if len(periods) > 1 else ():
        graded = periods[-1].checks.get(check)
        if graded and causes.fits(folder, folder.since_baseline()[0], graded.definition):
            anchors[check] = causes.checked_since(folder, periods[-1].saved_at, calling)
            doubts += _on_drift(check, anchors[check])
        elif graded:
            finding = f"The anchors in {folder.path} are of another grader or wording of {check}."
            doubts.append(_REDEFINED.warning(finding, "Record new ones with `judge drift record`."))
    found = [each for check in checks for each in watcher.alarms(check, anchors.get(check))]
    found.sort(key=lambda each: (each[1].state != "open", -each[0]))
    alarms = [alarm for _, alarm in found]
    is_open = any(alarm.state == "open" for alarm in alarms)
    status = "alarm" if is_open else "blocked" if doubts else "steady"
    return Watch(
        status="first_period" if status == "steady" and len(periods) == 1 else status,
        alarms=alarms,
        periods=[*map(_figures, periods)],
        doubts=[*doubts, *INPUT.notes(periods[-1].notes)],
    ).with_report(watcher.report(found[0][0]) if found else None)


def _place_of(given: str, periods: Sequence[Period]) -> int:
    names = [period.name for period in periods]
    for known in (names, [Path(name).stem for name in names]):
        for name in (given, str(Path(given)), Path(given).name):
            if known.count(name) == 1:
                return known.index(name)
    raise InputError(
        f"--accept: there is no period '{given}'. The latest: {some_of(names[::-1], 5)}."
    )


def _figures(period: Period) -> WatchedPeriod:
    checks = {
        name: PeriodCheck(pass_rate=c.pass_rate, answers=c.answers, ungraded=c.ungraded.total())
        for name, c in period.checks.items()
    }
    return WatchedPeriod(name=period.name, checks=checks)


def _on_drift(check: str, folder: AnswerFolder) -> Iterator[Doubt]:
    baseline, *later = folder.since_baseline()
    own = [entry.result for entry in later if entry.judge.name == baseline.judge.name]
    if own and own[-1] and own[-1].drifted:
        yield _REDEFINED.warning(
            f"The grader of {check} has drifted, so its rates cannot be compared over time.",
            f"Go back to the old grader, or take the new one: judge drift accept {folder.path}",
        )


def _difference(was: Definition, now: Definition) -> str | None:
    """Say how a check was changed, where both periods tell."""
    if was.spec and now.spec and was.spec != now.spec:
        return "was redefined"
    if was.code and now.code and was.code != now.code:
        return "may have new code"
    if was.grader and now.grader and was.grader != now.grader:
        return f"went from the grader {was.grader} to {now.grader}"
    return None


@dataclass
class _Watcher:
    periods: Sequence[Period]
    accepted: Sequence[int]

    def __post_init__(self) -> None:
        numbers: dict[str, int] = {}
        self._units = [
            np.array([numbers.setdefault(unit.key, len(numbers)) for unit in period.units], int)
            for period in self.periods
        ]
        # Each check is watched twice: as graded, and with its ungraded answers as failures.
        self._levels = levels_of([2 * len(period.checks) for period in self.periods])
        self.report = cache(lambda place: self.periods[place].report())

    def _places(self, check: str) -> Codes:
        """Return the periods that have the check, from its last accepted change on."""
        places = [place for place, period in enumerate(self.periods) if check in period.checks]
        starts = [
            later
            for earlier, later in pairwise(places)
            if later <= max(self.accepted, default=-1) and self._change(check, earlier, later)
        ]
        return np.array([place for place in places if place >= max(starts, default=0)])

    def _change(self, check: str, earlier: int, later: int) -> str | None:
        return _difference(*(self.periods[p].checks[check].definition for p in (earlier, later)))

    def _series(self, check: str, is_worst_case: bool) -> Series:
        units, values = [], []
        for numbers, period in zip(self._units, self.periods, strict=True):
            graded = period.checks.get(check)
            own = graded and (graded.worst_case if is_worst_case else graded.passes)
            units.append(numbers[:0] if own is None else numbers[own.index])
            values.append(np.empty(0) if own is None else own.to_numpy())
        return Series(units, values)

    def alarms(self, check: str, anchors: AnswerFolder | None) -> Iterator[tuple[int, Alarm]]:
        """Yield each of a check's alarms, after the number of the period that raised it."""
        passes, worst = self._series(check, False), self._series(check, True)
        watched = [passes] if np.array_equal(passes.sums, worst.sums) else [passes, worst]
        places, start = self._places(check), 0
        while falls := [
            (f, s) for s in watched if (f := first_fall(s, places, start, self._levels))
        ]:
            fall, series = min(falls, key=lambda each: each[0].after[-1])
            since, at = fall.after[0], int(fall.after[-1])
            ended = recovery(series, fall, places[places > at])
            accepted = next((place for place in self.accepted if place >= at), None)
            if accepted is not None and (ended is None or accepted < ended):
                state, until, places, start = "accepted", accepted, places[places >= since], at + 1
            elif ended is not None:  # the fallen periods would lower the bar for the next fall
                state, until, start = "ended", ended, ended
                places = places[(places < since) | (places >= ended)]
            else:
                state, until = "open", None
            is_outage = series is worst and _is_an_outage(passes, worst, fall)
            shown = worst if is_outage else passes
            was, now = (as_estimate(shown.rate(side)) for side in (fall.before, fall.after))
            before, after = ([self.periods[p] for p in side] for side in (fall.before, fall.after))
            size, last = was.estimate - now.estimate, after[-1]
            mix = (
                None if is_outage else causes.mix_change(check, {False: before, True: after}, size)
            )
            if is_outage:
                cause, reason = causes.of_an_outage(check, before, after)
            elif mix and mix.explains_the_fall:
                cause, reason = "unknown", "The mix of topics changed, and that explains the fall."
            else:
                around = before[-1], after[0], last
                cause, reason = causes.of_a_fall(check, around, size, anchors)
            result = self.report(at).grades[last.arm][check]
            alarm = Alarm(
                check=check,
                at=last.name,
                since=after[0].name,
                before=was,
                after=now,
                cause=cause,
                reason=reason,
                state=state,
                until=None if until is None else self.periods[until].name,
                counts_ungraded=is_outage,
                p=fall.p,
                mix=mix,
                failing=result.ungraded if is_outage else result.failing,
            )
            yield at, alarm
            if until is None:
                return

    def doubts(self, check: str) -> Iterator[Doubt]:
        """Yield what could hide a fall of this check in the latest period."""
        places, latest, name = self._places(check), self.periods[-1], shorten(check, 60)
        go_on = f"If that is meant, add --accept {latest.name}."
        if (graded := latest.checks.get(check)) is None:
            if places[-1] >= max(self.accepted, default=-1):
                gone = self.periods[places[-1] + 1].name
                yield _UNWATCHED.warning(f"The check {name} is gone since {gone}.", go_on)
            return
        if change := self._change(check, places[0], places[-1]):
            first = next(self.periods[p] for p in places if self._change(check, places[0], p))
            yield _REDEFINED.warning(f"The check {name} {change} in {first.name}.", go_on)
        # A table may grade only some answers on a check, and a study may let its grader excuse any.
        lost = {why: n for why, n in graded.ungraded.items() if why not in ("missing", EXCUSED)}
        usual = np.median([len(self.periods[p].checks[check].passes) for p in places])
        units = int((self._series(check, False).times(places) > 0).sum())
        if graded.pass_rate is None or sum(lost.values()) > MAX_LOST_SHARE * graded.answers:
            share = percent(graded.ungraded.total() / graded.answers if graded.answers else 1)
            yield _UNWATCHED.warning(
                f"In {latest.name}, {share} of the answers have no sure grade on {name} "
                f"({tally(graded.ungraded)}).",
                "Mend what failed, and grade that period again.",
            )
        elif graded.pass_rate.n < _COLLAPSE * usual and len(self.periods) - 1 not in self.accepted:
            few = counted(graded.pass_rate.n, "graded task")
            finding = f"{latest.name} has {few} on {name}, and a period usually has {usual:,.0f}."
            yield _UNWATCHED.warning(finding, go_on)
        elif len(places) > 1 and 0.5**units > self._levels[-1] / _COMPARISONS:
            yield _UNWATCHED.warning(
                f"No fall on {name} could show: it has {counted(units, 'task')} or groups in all.",
                "Grade more tasks. A group, and a task that is graded again, count once.",
            )


def _is_an_outage(passes: Series, worst: Series, fall: Fall) -> bool:
    """Tell whether ungraded answers make up most of a fall in the worst case."""
    graded, all_ = (
        np.array([s.sums[side].sum(axis=0) for side in fall[:2]]) for s in (passes, worst)
    )
    if not graded[:, 0].all():
        return bool(graded[0, 0])
    (was, now), (worst_was, worst_now) = (each[:, 1] / each[:, 0] for each in (graded, all_))
    return bool(was - now < (worst_was - worst_now) / 2)
