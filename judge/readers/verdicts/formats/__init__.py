"""Reads other tools' verdicts, and this package's own. Each format has a file of its own."""

from judge.readers.verdicts.formats import (  # noqa: F401  (importing a module registers its format)
    alpaca_eval,
    arena_battles,
    arena_hard,
    llm_comparator,
    mt_bench,
    table,
    wildbench,
)
