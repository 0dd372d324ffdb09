"""Writes a study's synthesis notes, and stops there."""

from judge.api.aborting import aborting
from judge.readers.run_folder import RunFolder
from judge.readers.study.study_files import locate
from judge.readers.tables.text import AnyPath
from judge.results.stages import Synthesized
from judge.run.answering import Answering
from judge.run.connection import connected
from judge.run.runner import RunOptions, open_run, prepare
from judge.run.work import OnProgress
from judge.study.spec import Study
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for


def synthesize(
    study: AnyPath | Study, *, out: AnyPath | None = None, on_progress: OnProgress | None = None
) -> Synthesized:
    """Write the synthesis notes that a study's tasks need into its run folder, and stop there.

    Args:
        study: A study file, the folder that holds its `study.yaml`, or a `Study`.
        out: The run folder. Unset: the one that the full run would use.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The notes, and the folder that holds them.

    Raises:
        InputError: The study is wrong, or has no arm with `context: synthesis`.
        RunAborted: The gate or a provider stopped the work. Calling again resumes it.
    """
    inputs = prepare(*locate(study))
    if not any(arm.context == "synthesis" for arm in inputs.study.arms.values()):
        raise InputError("The study has no arm with 'context: synthesis'.")

    async def write(run: RunFolder) -> None:
        answering = Answering(inputs, inputs.planned, run, inputs.study.gate)
        async with connected(inputs, run, on_progress) as (client, workers):
            await answering.check_before_spending(client)
            await answering.write_notes(client, workers)

    with open_run(inputs, RunOptions(out)) as run, aborting(run):
        wait_for(write(run))
    return Synthesized(
        folder=run.path, notes=sorted(run.notes.latest.values(), key=lambda n: n.key)
    )
