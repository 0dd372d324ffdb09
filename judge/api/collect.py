"""Gathers a study's evidence, with no model call."""

from judge.readers.study.study_files import locate
from judge.readers.tables.text import AnyPath
from judge.results.stages import Collected
from judge.run.connection import load_keys, redactor_for
from judge.study.spec import Study
from judge.workflows.task_writing.starter import collect_into_file


def collect(
    study: AnyPath | Study, *, out: AnyPath | None = None, refresh: bool = False
) -> Collected:
    """Gather a study's evidence into a file, with no model call.

    Args:
        study: A study file, its folder, or a `Study`.
        out: The file to write, or a folder for it. Unset: under `runs` beside the study.
        refresh: Whether to read GitHub again in place of the cache.

    Returns:
        The file's path, and what was collected and left out.

    Raises:
        InputError: The study has no evidence, it cannot be read, or `out` is a file of the study.
    """
    spec, folder, _ = locate(study)
    load_keys(folder)
    return collect_into_file(spec, folder, redactor_for(spec), out, refresh)
