"""Shares out the budget, has the search choose one prompt, and has that one proved."""

from collections.abc import Callable
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path
from typing import Any

from judge.analysis.reports.run_summary import paid_calls
from judge.analysis.wording import counted
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import DOUBTS
from judge.records.journal import write_whole
from judge.records.tasks import Task
from judge.results.doubts import METHOD
from judge.results.improvement import Improvement
from judge.results.report import Report
from judge.run.reporting import report_on_run
from judge.run.tries import tries_of, write_tries
from judge.run.work import OnProgress
from judge.study.schedule import shuffled
from judge.workflows.improve.proof import aimed_at_judge, gain_from_length
from judge.workflows.improve.proposing import Proposer, ProposerFunction
from judge.workflows.improve.search import TASKS_A_ROUND, Search, trial_calls
from judge.workflows.improve.trials import (
    CANDIDATE,
    START,
    TRIALS,
    Budget,
    Trials,
    arm_calls,
    judge_calls,
    with_prompt,
)
from synthesis.core.errors import InputError
from synthesis.core.models import ModelSpec
from synthesis.llm.meter import Caps

PROMPT_FILE, CANDIDATE_FILE, DIFF_FILE, SEALED = (
    "prompt.txt",
    "candidate.txt",
    "prompt.diff",
    "sealed",
)
_SPARE_SHARE = 0.05
"""The share of the proof's calls that is kept back as well, for retries."""
_FULL_TRIALS = 8
"""The search uses no more dev tasks than let it try about this many prompts on all of them."""

Prove = Callable[[Path, dict[str, Any]], Report]
"""Compares the starting prompt with this file's on the sealed part, within these caps."""


def improvement(
    start: str,
    inputs: Inputs,
    source: ModelSpec | ProposerFunction,
    prove: Prove,
    caps: Caps,
    folder: Path,
    on_progress: OnProgress | None,
) -> tuple[Improvement, Report | None]:
    """Return the result, and the sealed report with the search's doubts. `inputs` is on `dev`."""
    (folder / TRIALS).mkdir(exist_ok=True)
    tasks, search_caps = share_out(inputs, caps)
    budget = Budget(search_caps)
    trials = Trials(folder / TRIALS, budget, on_progress)
    search = Search(start, inputs, tasks, trials, Proposer(source, inputs, trials.folder, budget))
    best = search.best()
    tried = [prompt for prompt, attempts in search.attempts.items() if attempts and prompt != start]
    _note_tries(inputs, tasks, tried, folder)
    budget.caps, report, diff = caps, None, None
    why = "No proposal beat the starting prompt on the dev part. The sealed part is unseen."
    for name in (PROMPT_FILE, CANDIDATE_FILE, DIFF_FILE):  # an earlier search's must not linger
        (folder / name).unlink(missing_ok=True)
    if best != start:
        lines = unified_diff(start.split("\n"), best.split("\n"), START, CANDIDATE, lineterm="")
        write_whole(folder / DIFF_FILE, diff := "\n".join(lines) + "\n")
        write_whole(folder / CANDIDATE_FILE, best + "\n")
        report = _doubted(prove(folder / CANDIDATE_FILE, budget.left()), inputs, trials)
        why = report.comparisons[0].decision.why
    elif not tried:
        why = "No proposal could be tried. The sealed part is unseen."
    sealed = report.comparisons[0] if report else None
    is_improved = sealed is not None and sealed.decision.action == "adopt"
    write_whole(folder / PROMPT_FILE, (prompt := best if is_improved else start) + "\n")
    notes = [*(report.doubts if report else [])]
    if len(tasks) < len(inputs.planned):
        used = f"{len(tasks):,} of the dev part's {counted(len(inputs.planned), 'task')}"
        notes.append(METHOD.note(f"To stay within --max-calls, the search used {used}."))
    result = Improvement(
        name=folder.resolve().name,
        verdict="improved" if is_improved else "not_shown",
        why=why,
        prompt=prompt,
        candidate=best if sealed else None,
        diff=diff,
        tried=len(tried),
        sealed=sealed,
        dev_tasks=len(tasks),
        proposals=search.proposals,
        calls=budget.calls,
        cost_usd=budget.cost_usd,
        doubts=[*(d for d in (sealed.doubts if sealed else []) if d.status == "warning"), *notes],
        folder=folder,
    )
    return result, report


def share_out(inputs: Inputs, caps: Caps) -> tuple[list[Task], Caps]:
    """Return the dev tasks to search on, and the caps that leave enough for the proof."""
    study, most = inputs.study, caps.max_calls or 0
    if not (sealed := [task for task in inputs.tasks if task.id in inputs.other_part]):
        raise InputError(f"{study.tasks}: none of its tasks falls in the sealed part. Add more.")
    # The judge may be asked a second time, at equal length.
    proof = trial_calls(study, sealed) + arm_calls(study, sealed) + judge_calls(study, sealed)
    kept = round(proof * (1 + _SPARE_SHARE))
    dev = shuffled(inputs.planned, study.seed)
    fewest = dev[:TASKS_A_ROUND]
    if most < (least := kept + 3 * trial_calls(study, fewest) + len(fewest)):
        raise InputError(
            f"--max-calls must be at least {least:,}: the proof may take {kept:,} calls on "
            f"{counted(len(sealed), 'sealed task')}, and the search needs the rest."
        )
    affordable = (most - kept) * len(dev) // (_FULL_TRIALS * trial_calls(study, dev))
    usd = caps.max_cost_usd and caps.max_cost_usd * (most - kept) / most
    return dev[: max(affordable, len(fewest))], Caps(usd, most - kept)


def _note_tries(inputs: Inputs, tasks: list[Task], tried: list[str], folder: Path) -> None:
    """Record the prompts as tries on the dev part, for any later comparison that includes it."""
    arms = {f"{n}": with_prompt(inputs.study, p).arms[CANDIDATE] for n, p in enumerate(tried)}
    study = inputs.study.model_copy(update={"arms": {START: inputs.study.arms[START], **arms}})
    write_tries(folder, tries_of(replace(inputs, study=study), tasks, {}))


def _doubted(report: Report, inputs: Inputs, trials: Trials) -> Report:
    """Return the sealed report with the doubts that a search adds, decided again by the gate."""
    run, (result,) = RunFolder(report.folder or Path()), report.comparisons
    trials.budget.add(paid_calls(run))
    if result.decision.action != "adopt":
        return report
    doubts = [aimed_at_judge(run)] if run.study.judge.models else []
    if result.has_verdicts and not result.checks_that_show(1):
        doubts.append(gain_from_length(result, run, inputs, trials))
    write_whole(run.path / DOUBTS, (each.model_dump_json() + "\n" for each in doubts))
    return report_on_run(run)
