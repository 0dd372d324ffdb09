"""Tries a prompt on a few tasks. Each trial is an ordinary run, with its cache, caps and records.

A trial's folder is named after its content. So a search that is started again finds each finished
trial, takes the same steps, and pays only for what is left.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judge.analysis.reports.run_summary import paid_calls
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.study.prompt_files import as_template
from judge.records.folder import MANIFEST
from judge.records.tasks import Task
from judge.run.describing import hashes_of
from judge.run.loop import execute
from judge.run.runner import RunOptions, open_run
from judge.run.schedulers import counted_jobs
from judge.run.work import OnProgress, Progress
from judge.study.schedule import count_judge_calls
from judge.study.spec import Study
from synthesis.arms.specs import ArmSpec
from synthesis.core.event_loop import wait_for
from synthesis.core.hashing import digest
from synthesis.core.models import Call
from synthesis.core.prompts import variables
from synthesis.llm.meter import CapReached, Caps, is_counted

START, CANDIDATE = "start", "candidate"
"""The arms' names."""
TRIALS = ".trials"
"""The folder of the search's records. It is hidden, so that `judge history` does not list them."""
_UPDATES_A_TRIAL = 100


@dataclass
class Budget:
    """What has been spent so far, and how much the current stage may bring that to."""

    caps: Caps
    spent: list[Call] = field(default_factory=list)

    @property
    def calls(self) -> int:
        return sum(call.attempts for call in self.spent)

    @property
    def cost_usd(self) -> float | None:
        is_known = not any(call.is_unpriced for call in self.spent)
        return sum(call.cost_usd or 0.0 for call in self.spent) if is_known else None

    def add(self, calls: Iterable[Call]) -> None:
        """Count those of these calls that the caps count: requests that were sent to a model."""
        self.spent += [call for call in calls if is_counted(call.sent) and not call.cached]

    def left(self) -> dict[str, Any]:
        """Return the caps for the next work, as options. Raises CapReached if nothing is left."""
        calls, usd = (self.caps.max_calls or 0) - self.calls, self.caps.max_cost_usd
        usd = usd and usd - sum(call.cost_usd or 0.0 for call in self.spent)
        if calls <= 0 or (usd is not None and usd <= 0):
            raise CapReached("The caps are used up.", "Raise --max-calls or --max-cost.")
        return {"max_calls": calls, "max_cost": usd}


def variables_of(arm: ArmSpec) -> set[str]:
    """Return the template variables of the text that is being improved."""
    return variables(arm.prompt or arm.system or "")


def with_prompt(study: Study, prompt: str) -> Study:
    """Return the study with this text as the candidate's prompt, or as its system prompt."""
    start = study.arms[START]
    edited = start.model_copy(update={"prompt" if start.prompt else "system": as_template(prompt)})
    return study.model_copy(update={"arms": {START: start, CANDIDATE: edited}})


def judge_calls(study: Study, tasks: Sequence[Task]) -> int:
    """Return the calls to models that judging both orders of these tasks takes."""
    if not study.is_pairwise or all(entry.callable for entry in study.judge.members):
        return 0
    return count_judge_calls(study, tasks)


def arm_calls(study: Study, tasks: Sequence[Task]) -> int:
    """Return the calls that one arm's answers to these tasks take, with their checks."""
    return len(tasks) * (1 + sum(check.needs_a_model for check in study.checks.values()))


@dataclass(frozen=True)
class Trials:
    """Makes the runs of one search, within its budget."""

    folder: Path
    budget: Budget
    on_progress: OnProgress | None

    def run(self, stage: str, inputs: Inputs, tasks: Iterable[Task]) -> RunFolder:
        """Run a study on these tasks, or find that run finished. Raises Halt."""
        inputs = replace(
            inputs, declared=None, tasks=[*tasks], other_part=frozenset(), caps=self.budget.left()
        )
        path = self.folder / digest(hashes_of(inputs))[:16]
        # Its failed calls are not made again, or a resumed search could take other steps.
        if (path / MANIFEST).exists() and (run := RunFolder(path)).is_complete(counted_jobs(run)):
            self.budget.add(paid_calls(run))
            return run

        def show(now: Progress) -> None:
            if now.done % (now.total // _UPDATES_A_TRIAL + 1) == 0:
                self.show(stage, paid_calls(run), now.failed)

        with open_run(inputs, RunOptions(path)) as run:
            try:
                wait_for(execute(inputs, run, show))
            finally:
                self.budget.add(paid_calls(run))
        return run

    def show(self, stage: str, uncounted: Iterable[Call] = (), failed: int = 0) -> None:
        """Report the calls of the whole search as its progress, and not those of one trial."""
        if self.on_progress:
            so_far = Budget(self.budget.caps, [*self.budget.spent])
            so_far.add(uncounted)
            most = so_far.caps.max_calls or 0
            self.on_progress(Progress(stage, so_far.calls, most, failed, so_far.cost_usd))
