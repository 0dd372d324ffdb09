"""Reads other tools' verdicts, and this package's own. Each format has a file of its own."""

from judge.readers.verdicts.formats import (
    alpaca_eval,  # noqa: F401  (importing a module registers its format)
    arena_battles,  # noqa: F401  (importing a module registers its format)
    arena_hard,  # noqa: F401  (importing a module registers its format)
    llm_comparator,  # noqa: F401  (importing a module registers its format)
    mt_bench,  # noqa: F401  (importing a module registers its format)
    table,  # noqa: F401  (importing a module registers its format)
    wildbench,  # noqa: F401  (importing a module registers its format)
)
