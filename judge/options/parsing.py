"""Turns the NAME=VALUE texts of a repeated flag into the mapping that Python takes."""

from synthesis.core.errors import InputError


def parse_columns(given: list[str]) -> dict[str, str]:
    """Turn NAME=PATH arguments into a mapping."""
    columns: dict[str, str] = {}
    for each in given:
        name, _, path = each.partition("=")
        if not name or not path:
            raise InputError(f"--column takes NAME=PATH, such as answer=res.text, not '{each}'.")
        if columns.setdefault(name, path) != path:
            raise InputError(f"--column gives '{name}' twice. To try both, write 'A || B'.")
    return columns


def parse_authors(given: list[str]) -> dict[str, str]:
    """Turn ARM=MODEL arguments into a mapping. An arm's several models are joined by commas."""
    authors: dict[str, str] = {}
    for each in given:
        arm, _, model = each.rpartition("=")
        if not arm or not model:
            raise InputError(f"--author takes ARM=MODEL, not '{each}'.")
        authors[arm] = f"{authors[arm]},{model}" if arm in authors else model
    return authors


def parse_rates(given: list[str]) -> dict[str, float | str]:
    """Turn CHECK=RATE and CHECK=all into a mapping. Of two for one check, the higher holds."""
    rates: dict[str, float] = {}
    for each in given:
        check, _, written = (part.strip() for part in each.rpartition("="))
        is_all = written.casefold() == "all"
        try:
            rate = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
        except ValueError:
            rate = 1
        if not check or not (is_all or 0 < rate < 1):
            raise InputError(
                f"--require takes CHECK=RATE, such as ask=0.9 or ask=90%, not '{each}'. "
                "The rate must be below 100%, which no number of tasks can show. To ask that "
                "every one of these tasks passes, write CHECK=all."
            )
        rates[check] = max(rate, rates.get(check, 0))
    return {check: "all" if rate == 1 else rate for check, rate in rates.items()}


def parse_bounds(given: list[str]) -> dict[str, float]:
    """Turn MEASURE=NUMBER arguments into a mapping."""
    try:
        return {name: float(bound) for name, bound in (each.split("=") for each in given)}
    except ValueError:
        raise InputError("A threshold is a measure and a number, such as top3=0.8.") from None
