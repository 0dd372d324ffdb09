"""actionlint's verdict on the action. `make lint-action` installs it."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from github_runner import ACTION
from repository import ROOT, blocks

pytestmark = pytest.mark.skipif(not shutil.which("actionlint"), reason="run: make lint-action")


def complaints(workflow):
    subprocess.run(
        ["git", "init", "--quiet"], check=True
    )  # actionlint looks for the project's root
    shutil.copy(ROOT / "action.yml", ".")
    Path(".github/workflows").mkdir(parents=True, exist_ok=True)
    Path(".github/workflows/prompt.yml").write_text(workflow)
    done = subprocess.run(["actionlint", "-oneline"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (int(bool(done.stdout)), "")
    return done.stdout


def test_the_guides_workflow_uses_the_action_rightly():
    blocks("guides/pull-requests.md")
    workflow = Path(".github/workflows/prompt.yml").read_text()
    workflow = workflow.replace("OWNER/blind-judge@COMMIT", "./")
    assert complaints(workflow) == ""
    assert 'input "arg" is not defined' in complaints(workflow.replace("args:", "arg:"))


def test_the_actions_own_steps_are_sound():
    # actionlint does not read a composite action's steps, so they become those of a workflow.
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    workflow = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"job": job}})
    assert complaints(workflow) == ""
    assert "artifact-link" in complaints(workflow.replace("artifact-url", "artifact-link"))
