"""False alarms and power of `judge watch`, run every day for a year on simulated grades.

Usage: python benchmarks/watch_errors.py [YEARS]
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from judge.workflows.watch.falls import Series, first_fall, levels_of, recovery

Floats = NDArray[np.float64]
Traffic = Callable[[Floats, np.random.Generator], Series]
"""Grades a day's answers at each of these pass rates."""
DAYS, ANSWERS, RATE = 365, 300, 0.9


def _of_new_units(values: Floats) -> Series:
    return Series(list(np.arange(values.size).reshape(values.shape)), list(values))


def _difficulties(count: int, random: np.random.Generator) -> Floats:
    """Pass rates about `RATE`, such that two answers with one rate have a correlation of 0.5."""
    return random.beta(RATE, 1 - RATE, count)


def _passes(own: Floats, rates: Floats, random: np.random.Generator) -> Floats:
    """Grades of answers with their `own` usual rates. A lower day's rate fails some at random."""
    chances = own * (rates / RATE)[:, None]
    return (random.random(chances.shape) < chances).astype(float)


def requests(rates: Floats, random: np.random.Generator, answers: int = ANSWERS) -> Series:
    return _of_new_units(_passes(np.full(answers, RATE), rates, random))


def sessions(rates: Floats, random: np.random.Generator) -> Series:
    """Sessions of five turns, which tend to fail together."""
    own = _difficulties(len(rates) * ANSWERS // 5, random).repeat(5).reshape(len(rates), -1)
    return _of_new_units(_passes(own, rates, random).reshape(len(rates), -1, 5).mean(axis=2))


def fixed_tasks(rates: Floats, random: np.random.Generator) -> Series:
    values = _passes(_difficulties(ANSWERS, random), rates, random)
    return Series([np.arange(ANSWERS)] * len(rates), list(values))


def cached_tasks(rates: Floats, random: np.random.Generator) -> Series:
    """Fixed tasks whose replies come from a cache, which is emptied every 30 days."""
    fresh = fixed_tasks(rates, random)
    return Series(fresh.units, [fresh.values[day - day % 30] for day in range(len(rates))])


def regulars(rates: Floats, random: np.random.Generator) -> Series:
    """Customers of whom some come most days, and pass more often than those who come rarely."""
    comes = random.random((len(rates), 1500)) < np.geomspace(0.9, 0.01, 1500)
    values = _passes(np.linspace(0.97, 0.7, 1500), rates, random)
    units = [np.flatnonzero(day) for day in comes]
    return Series(units, [day[own] for day, own in zip(values, units, strict=True)])


def days_of_alarms(
    traffic: Traffic, rates: Floats, years: int, checks: int = 1, daily_sd: float = 0.0
) -> Floats:
    """The day of each year's first alarm on any check, counting from 1, or infinity."""
    random, days = np.random.default_rng(len(rates)), []
    # Each check is watched twice: as graded, and with its ungraded answers as failures.
    levels, every_day = levels_of([2 * checks] * len(rates)), np.arange(len(rates))
    for _ in range(years):
        daily = (rates + random.normal(0, daily_sd, len(rates)) for _ in range(checks))
        falls = (first_fall(traffic(each, random), every_day, 0, levels) for each in daily)
        days.append(min((fall.after[-1] + 1 for fall in falls if fall), default=np.inf))
    return np.array(days, float)


def false_alarms(traffic: Traffic, years: int, checks: int = 1, daily_sd: float = 0.0) -> float:
    """The share of years with any alarm, where no rate ever falls."""
    days = days_of_alarms(traffic, np.full(DAYS, RATE), years, checks, daily_sd)
    return float(np.isfinite(days).mean())


def delays(
    traffic: Traffic, rates: Sequence[float], day: int, years: int, daily_sd: float = 0.0
) -> Floats:
    """How many days of these `rates` an alarm took, where they begin on `day`."""
    history = np.array([RATE] * (day - 1) + [*rates])
    days = days_of_alarms(traffic, history, years, daily_sd=daily_sd)
    return np.asarray(days[days >= day] - day + 1)


def ended_wrongly(rate: float, years: int) -> float:
    """The share of alarms that end within 300 days, though the rate stays down."""
    random, days, ended = np.random.default_rng(0), np.arange(DAYS), []
    for _ in range(years):
        series = requests(np.where(days < 30, RATE, rate), random)
        if fall := first_fall(series, days, 30, levels_of([2] * DAYS)):
            ended.append(recovery(series, fall, days[fall.after[-1] + 1 :]) is not None)
    return float(np.mean(ended))


def main(years: int) -> None:
    cases: dict[str, tuple[Traffic, float]] = {
        "New requests": (requests, 0),
        "60 sessions of five turns": (sessions, 0),
        "The same 300 tasks": (fixed_tasks, 0),
        "The same tasks, cached for a month at a time": (cached_tasks, 0),
        "Regular and rare customers": (regulars, 0),
        **{f"New requests, the true rate varying by {n}": (requests, n / 100) for n in (1, 2, 3)},
        "3,000 new requests, varying by 2": (partial(requests, answers=3000), 0.02),
    }
    print("| Traffic | False alarm in a year | With 5 checks | At once: day 2 | Day 365 |")
    for name, (traffic, sd) in cases.items():
        is_cached = traffic is cached_tasks  # it is slow, and a cache would hide a fall
        runs = [(years // 4, 1)] if is_cached else [(years, 1), (years, 5)]
        cells = [f"{false_alarms(traffic, own, checks, sd):.1%}" for own, checks in runs]
        for day in () if is_cached else (2, DAYS):
            cells.append(f"{(delays(traffic, [0.65], day, years, sd) == 1).mean():.1%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(
        "\n| Fall from 90% on day 31 to | Days, for half and for nine in ten: new, fixed, varying |"
    )
    for rate in (0.8, 0.85, 0.87, 0.88):
        cells = []
        for traffic, sd in ((requests, 0), (fixed_tasks, 0), (requests, 0.02)):
            found = delays(traffic, [rate] * 335, 31, years // 2, sd)
            cells.append(
                ", ".join(f"{d:g}" for d in np.percentile(found, [50, 90], method="lower"))
            )
        wrong = ended_wrongly(rate, years // 2)
        print(f"| {rate:.0%} | {' | '.join(cells)} | ended wrongly: {wrong:.1%} |", flush=True)
    print("\n| Fall from 90% to | Found within 40 days, if it begins on day 2, 4 and 8 |")
    for rate in (0.75, 0.8):
        early = (delays(requests, [rate] * 40, day, years) for day in (2, 4, 8))
        print(f"| {rate:.0%} | {', '.join(f'{np.isfinite(d).mean():.0%}' for d in early)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
