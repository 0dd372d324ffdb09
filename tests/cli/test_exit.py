"""What happens as the `judge` process ends."""

import subprocess
import sys
from pathlib import Path

import pytest

JUDGE = """
log = open("calls.log", "w")

def mine(question, a, b):
    log.write(question + "\\n")
    return "tie"
"""


@pytest.mark.slow
def test_a_file_that_a_users_judge_left_open_is_written(project):
    Path("judges.py").write_text(JUDGE)
    study = project.study(judge={"models": [{"callable": "judges:mine"}], "repeats": 1})
    subprocess.run([sys.executable, "-m", "judge", "run", study], check=True, capture_output=True)
    assert len(Path("calls.log").read_text().splitlines()) == 16
