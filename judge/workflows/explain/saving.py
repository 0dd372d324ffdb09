"""Adds a theme to a file of checks, and leaves the rest of that file as it was written."""

import re
import textwrap
from pathlib import Path
from typing import cast

import yaml

from judge.readers.study.check_files import read_checks
from judge.readers.tables.text import read_text
from judge.results.themes import Theme
from judge.study.checks import CheckSpec
from synthesis.core.errors import InputError

_LONGEST_NAME, _MOST_BYTES = 40, 1_000_000


def save_as_check(theme: Theme, path: Path) -> str:
    """Add a theme's question as an `ask` check, and return the check's name. Raises InputError."""
    if theme.ask is None:
        raise InputError(
            f"The theme '{theme.name}' cannot be saved as a check, since it is no fault that one "
            "answer has on its own."
        )
    question = re.sub(r"[{}]", "", theme.ask)  # in a check, braces name a column
    known, text = dict[str, CheckSpec](), "checks:\n"
    if path.exists() and path.stat().st_size:
        known, text = read_checks(path), read_text(path, _MOST_BYTES)
    for name, check in known.items():
        if check.ask == question:
            return name
    stem = "not_" + re.sub(r"\W+", "_", theme.name.lower())[:_LONGEST_NAME].strip("_")
    names = [stem, *(f"{stem}_{number}" for number in range(2, len(known) + 2))]
    name = next(each for each in names if each not in known)
    entry = yaml.safe_dump({name: {"ask": question}}, allow_unicode=True, width=1000)
    opening = "\n" * (not text.endswith("\n")) if known else text
    added = opening + textwrap.indent(entry, " " * _indent(text))
    try:
        found = yaml.safe_load((path.read_bytes() if known else b"") + added.encode())
    except yaml.YAMLError:
        found = {}
    if name not in found.get("checks", found):
        raise InputError(f"Nothing can be added at the end of {path}. Add this yourself: {entry}")
    with path.open("a", encoding="utf-8") as file:
        file.write(added)
    return name


def _indent(text: str) -> int:
    """Return the column at which the file's checks begin, under any key `checks`."""
    key, value = cast(yaml.MappingNode, yaml.compose(text, yaml.SafeLoader)).value[0]
    if key.value != "checks":
        return int(key.start_mark.column)
    return int(value.start_mark.column) if value.value else 2
