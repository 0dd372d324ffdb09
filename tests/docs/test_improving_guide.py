"""The guide to improving a prompt gives the levels that the code applies."""

from repository import ROOT

from judge.records.tries import Tries

PAGE = (ROOT / "docs/guides/improving.md").read_text("utf-8")


def test_the_table_of_levels_is_the_rules():
    levels = (Tries(turn=turn).level(0.05) for turn in (1, 2, 3, 5, 10))
    assert " | ".join(f"{level:.2g}" for level in levels) in PAGE
