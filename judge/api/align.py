"""Fits a judge to human labels."""

from pathlib import Path
from typing import Unpack

from judge.analysis.observations.selection import narrow
from judge.options.analysing import AlignOptions
from judge.options.option import with_options
from judge.readers.study.judge_files import JUDGE_FILE
from judge.records.journal import locked, write_whole
from judge.results.alignment import Alignment
from judge.run.aborted import RunAborted
from judge.run.connection import caps_for
from judge.run.sources import Source, load
from judge.views.files import save
from judge.workflows.align.build import Spending, build_alignment
from synthesis.core.errors import Halt, InputError


@with_options
def align(source: Source, **options: Unpack[AlignOptions]) -> Alignment:
    """Fit a judge to human labels on half of the tasks, and measure the gain on the other half.

    It tries calibrations that need no call. For a run folder with one model judge, it then tries
    examples from the labels, and guidance that the model writes from its mistakes.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.

    Returns:
        The disagreements, the changes that were tried, and the held-out measurement.

    Raises:
        InputError: The input cannot be read, too little of it is labelled, or its judge is
            already fitted.
        RunAborted: A cap or the provider stopped the calls. Their replies are cached.
    """
    run, verdicts = load(source, options["labels"], options["columns"])
    # The search for a prompt says for itself if a cap on cost cannot hold, and is then left out.
    caps, seed = caps_for(options, (), run.study.limits if run else None), options["seed"]
    if verdicts.labels is None:
        raise InputError("Fitting a judge needs human labels: --labels FILE.")
    verdicts, folder = narrow(verdicts, options["judge"], None, None), Path(options["out"])
    path = folder / JUDGE_FILE
    if path.exists() and not (folder / "alignment.json").exists():
        raise InputError(f"{folder} has a {JUDGE_FILE} of another origin. Choose another --out.")
    spending = Spending(options["no_calls"], caps, options["on_cost"], options["on_progress"])
    with locked(folder):
        try:
            result, file = build_alignment(
                run, verdicts, verdicts.seed if seed is None else seed, spending
            )
        except Halt as halt:
            advice = "--no-calls needs no model."
            raise RunAborted(Halt(halt.cause, f"{halt.fix} {advice}"), folder, None) from None
        save(result, folder)
        write_whole(path, file.as_yaml())
    return result.model_copy(update={"judge_file": path})
