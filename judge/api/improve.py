"""Searches for a better prompt, and proves it on tasks that the search never saw."""

from pathlib import Path
from typing import Any, Unpack

from judge.api.compare import compare, inputs_to_compare
from judge.options.option import with_options
from judge.options.running import ImproveOptions
from judge.readers.study.prompt_files import has_include, read_prompt, read_template
from judge.readers.tables.text import AnyPath
from judge.records.journal import locked
from judge.results.improvement import Improvement
from judge.results.report import Report
from judge.run.aborted import RunAborted
from judge.run.connection import caps_for
from judge.views.files import save
from judge.workflows.improve.build import (
    CANDIDATE_FILE,
    DIFF_FILE,
    PROMPT_FILE,
    SEALED,
    improvement,
    share_out,
)
from judge.workflows.improve.proposing import proposer_model
from judge.workflows.improve.trials import CANDIDATE, START, TRIALS
from synthesis.core.errors import Halt, InputError
from synthesis.core.secrets import redacted

_NOT_FOR_COMPARE = ("proposer", "out", "max_calls", "max_cost")


@with_options
def improve(prompt: AnyPath, **options: Unpack[ImproveOptions]) -> Improvement:
    """Search for a better prompt on the dev part of the tasks, and prove it on the sealed part.

    The proposer sees only the dev part. The one winner is then compared with the starting prompt
    on the sealed part, by `compare`, and that is the only gain that is reported. The same call
    resumes a search that was stopped. `judge` may be left out where code grades all the `checks`.

    Args:
        prompt: The file of the prompt to start from, which is never changed.

    Returns:
        The result. Its `prompt` is the one to use: the new one only if `verdict` is `improved`.

    Raises:
        InputError: An argument or a file is wrong, or `max_calls` cannot pay for the proof.
        RunAborted: The gate, a cap or a provider stopped the work. Calling again resumes it.
    """
    path, folder = Path(prompt), Path(options["out"])
    start = read_prompt(path).strip()
    start = read_template(path) if has_include(start) else start
    shared: dict[str, Any] = {k: v for k, v in options.items() if k not in _NOT_FOR_COMPARE}
    shared |= {"names": (START, CANDIDATE)}
    inputs = inputs_to_compare(path, path, part="dev", **shared)
    if not (inputs.study.arms[START].model and start):
        raise InputError(f"{path} is no prompt. Give a text file that holds the prompt to improve.")
    if redacted(start) != start:
        raise InputError(f"{path} holds a secret, which the proposer would be sent. Take it out.")
    given = options["proposer"]
    proposer = given if callable(given) else proposer_model(given, inputs.study)
    models = [*inputs.study.every_model(), *([] if callable(proposer) else [proposer])]
    caps = caps_for(options, models, inputs.study.limits)
    share_out(inputs, caps)  # so that too small a cap is refused before a folder is made
    _refuse_overwriting(path, folder)

    def prove(candidate: Path, left: dict[str, Any]) -> Report:
        return compare(path, candidate, part="sealed", out=folder / SEALED, **left, **shared)

    with locked(folder):
        try:
            result, sealed = improvement(
                start, inputs, proposer, prove, caps, folder, options["on_progress"]
            )
        except Halt as halt:
            raise RunAborted(halt, folder, None) from None
        if sealed:
            save(sealed, folder / SEALED)
        save(result, folder)
    return result


def _refuse_overwriting(prompt: Path, folder: Path) -> None:
    names = (PROMPT_FILE, CANDIDATE_FILE, DIFF_FILE, SEALED)
    for file in (folder / name for name in names if (folder / name).exists()):
        if file.samefile(prompt) or not (folder / TRIALS).is_dir():
            raise InputError(f"{file} would be overwritten. Choose another --out.")
