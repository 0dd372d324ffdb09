"""The guide to production shows what its commands print."""

import re
import shutil
import subprocess
import sys

import pytest
from repository import DOCS, blocks

# The shell runs its loops and patterns, but only prints each call of `judge`, which is quicker to
# make in this process.
SHELL = (
    f"""python() {{ "{sys.executable}" "$@"; }}; judge() {{ printf '%s\\t' judge "$@"; echo; }}; """
)


@pytest.mark.real_model  # for its embedder
def test_each_command_prints_what_the_guide_shows(cli):
    shutil.copy(DOCS / "examples" / "shop.py", ".")
    steps = re.findall(
        r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks("guides/production.md")["console"], re.M
    )
    assert len(steps) >= 7
    for command, shown in steps:
        printed = subprocess.check_output(["bash", "-ec", SHELL + command], text=True)
        for call in re.findall(r"^judge\t(.*)\t$", printed, re.M):
            is_alarm = call.startswith("watch") and "alarm" in shown.lower()
            printed += cli(
                *call.split("\t"), code=int(is_alarm and "no alarm" not in shown.lower())
            ).stdout
        lines = [" ".join(line.split()) for line in shown.splitlines()]
        assert [line for line in lines if line not in " ".join(printed.split())] == []
