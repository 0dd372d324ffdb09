"""The guide to improving a prompt shows what its commands print on the stored answers."""

import re
import shlex
import shutil

import pytest
from repository import ROOT

from judge.records.tries import Tries

PAGE = (ROOT / "docs/guides/improving.md").read_text("utf-8")


@pytest.mark.slow
def test_the_loop_prints_what_the_guide_shows(cli):
    shutil.copytree(ROOT / "results" / "improving", ".", dirs_exist_ok=True)
    steps = re.findall(r"```console\n\$ judge (.*?)\n(.*?)```", PAGE, re.S)
    assert len(steps) == 4
    for command, shown in steps:
        printed = " ".join(cli(*shlex.split(command)).stdout.split())
        assert [line for line in shown.splitlines() if line not in printed] == []
    assert "This is try" not in printed


def test_the_table_of_levels_is_the_rules():
    levels = (Tries(turn=turn).level(0.05) for turn in (1, 2, 3, 5, 10))
    assert " | ".join(f"{level:.2g}" for level in levels) in PAGE
