"""Writes figures and names as text, in ASCII alone so that any console can show them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from os.path import commonprefix

from judge.results.figures import Estimate
from synthesis.core.secrets import redacted

UNKNOWN = "unknown"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}".replace(".0%", "%")


def signed(value: float | None) -> str:
    return UNKNOWN if value is None else f"{round(value, 2) + 0.0:+.2f}"


def decimal(value: float | None, places: int = 2) -> str:
    return UNKNOWN if value is None else f"{value:,.{places}f}"


def dollars(amount: float | None) -> str:
    return UNKNOWN if amount is None else f"${decimal(amount, 4 if 0 < amount < 1 else 2)}"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def rate_range(rate: Estimate | None) -> str:
    if rate is None:
        return UNKNOWN
    return f"{percent(rate.estimate)} [{percent(rate.low)}, {percent(rate.high)}]"


def signed_range(delta: Estimate | None) -> str:
    if delta is None:
        return UNKNOWN
    return f"{signed(delta.estimate)} [{signed(delta.low)}, {signed(delta.high)}]"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def stage_name(stage: str) -> str:
    return {"probes": "test calls", "user": "simulated user"}.get(stage, stage)


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in counts.items()) or "none"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def shorten(text: str, most: int) -> str:
    """Return a text as one short line.

    Secrets are replaced before it is cut, since half of a secret would not be recognised.
    """
    line = " ".join(redacted(text).split())
    return line if len(line) <= most else line[: most - 3] + "..."


def abbreviate(name: str, most: int) -> str:
    """Return a long name without its middle, since similar names often differ at the end."""
    end = (most - 3) // 2
    return name if len(name) <= most else f"{name[: most - 3 - end]}...{name[-end:]}"


def abbreviations(names: Collection[str], most: int) -> dict[str, str]:
    """Return a short form of each name. Names that would look alike show where they differ."""
    short = {name: abbreviate(name, most) for name in names}
    for form in [form for form, uses in Counter(short.values()).items() if uses > 1]:
        alike = [name for name in names if short[name] == form]
        start = max(0, len(commonprefix(alike)) - most // 4)  # noqa: RUF071 (not paths)
        parts = {name: "..." + shorten(name[start:], most - 3) for name in alike}
        short |= parts if len(set(parts.values())) == len(alike) else {name: name for name in alike}
    return short


def some_of(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shorten(name, 60) for name in names[:most]) + more
