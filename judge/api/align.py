"""Fits a judge to human labels."""

from collections.abc import Mapping
from pathlib import Path

from judge.analysis.observations.selection import narrow
from judge.readers.study.judge_files import JUDGE_FILE
from judge.readers.tables.text import AnyPath
from judge.records.journal import locked, write_whole
from judge.results.alignment import Alignment
from judge.run.aborted import RunAborted
from judge.run.sources import Labels, Source, load
from judge.run.work import OnProgress
from judge.views.files import save
from judge.workflows.align.build import OnCost, Spending, build_alignment
from synthesis.core.errors import Halt, InputError


def align(
    source: Source,
    *,
    labels: Labels,
    out: AnyPath,
    judge: str | None = None,
    columns: Mapping[str, str] | None = None,
    no_calls: bool = False,
    max_calls: int | None = None,
    max_cost: float | None = None,
    seed: int | None = None,
    on_cost: OnCost | None = None,
    on_progress: OnProgress | None = None,
) -> Alignment:
    """Fit a judge to human labels on half of the tasks, and measure the gain on the other half.

    It tries calibrations that need no call. For a run folder with one model judge, it then tries
    examples from the labels, and guidance that the model writes from its mistakes.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.
        labels: Human labels, as a file, a DataFrame or a list of rows, or a list of these.
        out: The folder for the result and for judge.yaml, which holds the fitted judge if it is
            shown to be better, and otherwise the old one.
        judge: Fit this judge alone. Unset: several judges are fitted as one panel.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"winner": "result.pick"}`.
        no_calls: Try only the changes that need no model call.
        max_calls: The most requests to send. Unset: the study's cap.
        max_cost: The most dollars to spend. Unset: the study's cap.
        seed: For the split of the tasks. Unset: the study's, or 0.
        on_cost: Called with the planned calls and their estimated cost, before any is made.
        on_progress: Called with a `Progress` after each call.

    Returns:
        The disagreements, the changes that were tried, and the held-out measurement.

    Raises:
        InputError: The input cannot be read, too little of it is labelled, or its judge is
            already fitted.
        RunAborted: A cap or the provider stopped the calls. Their replies are cached.
    """
    if not all(cap is None or cap >= 0 for cap in (max_calls, max_cost)):
        raise InputError("A cap on calls or cost is a number from 0 up.")
    run, verdicts = load(source, labels, columns)
    if verdicts.labels is None:
        raise InputError("Fitting a judge needs human labels: --labels FILE.")
    verdicts, folder = narrow(verdicts, judge, None, None), Path(out)
    path = folder / JUDGE_FILE
    if path.exists() and not (folder / "alignment.json").exists():
        raise InputError(f"{folder} has a {JUDGE_FILE} of another origin. Choose another --out.")
    spending = Spending(no_calls, max_calls, max_cost, on_cost, on_progress)
    with locked(folder):
        try:
            result, file = build_alignment(
                run, verdicts, verdicts.seed if seed is None else seed, spending
            )
        except Halt as halt:
            advice = "--max-calls and --max-cost replace the caps, and --no-calls needs no model."
            raise RunAborted(Halt(halt.cause, f"{halt.fix} {advice}"), folder, None) from None
        save(result, folder)
        write_whole(path, file.as_yaml())
    return result.model_copy(update={"judge_file": path})
