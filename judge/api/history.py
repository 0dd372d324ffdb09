"""Lists a project's runs over time, with no key and no network."""

from pathlib import Path
from typing import Unpack

from judge.options.analysing import HistoryOptions
from judge.options.option import with_options
from judge.readers.tables.text import AnyPath
from judge.results.history import History
from judge.views.files import save
from judge.workflows.history import history_of


@with_options
def history(folder: AnyPath = ".", **options: Unpack[HistoryOptions]) -> History:
    """List the runs under a folder, oldest first, with each one's result, cost and git commit.

    Comparisons, picks and gradings are all listed. Runs with another judge, rubric or set of tasks
    are marked as not comparable.

    Args:
        folder: Where to look for run folders, at any depth.

    Returns:
        The history. Its `runs` have an entry for each comparison of each run.

    Raises:
        InputError: The folder does not exist, or holds no run.
    """
    result = history_of(Path(folder))
    save(result, options["out"])
    return result
