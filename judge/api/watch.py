"""Watches pass rates over time."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from judge.options.option import with_options
from judge.options.watching import WatchOptions
from judge.readers.grade_periods import TableOptions
from judge.readers.labels.files import LabelTable
from judge.readers.tables.columns import ColumnPaths, normalized_name
from judge.readers.tables.in_memory import as_table
from judge.results.watch import Watch
from judge.views.files import save
from judge.workflows.watch.build import watch_over
from judge.workflows.watch.periods import periods_of
from synthesis.core.errors import InputError


@with_options
def watch(*sources: LabelTable | Sequence[LabelTable], **options: Unpack[WatchOptions]) -> Watch:
    """Tell whether a pass rate has fallen, over graded runs or tables of grades.

    It keeps no state, so give it all the periods each time. However often it is run, the chance of
    any false alarm on a steady rate stays under 5%. It calls a model only to grade the `anchors`.

    Args:
        *sources: The periods, oldest first, one by one or in a list. Each is a run folder, or a
            table of grades as a file, a DataFrame or a list of rows. A table with a `date` column
            may hold many periods.

    Returns:
        The alarms, and each period's pass rates. `needs_attention` is true while an alarm is open,
        or where an outage or a changed check could hide a fall.

    Raises:
        InputError: A source cannot be read, is out of order, or is given twice.
        RunAborted: A cap or the provider stopped the grading of the anchors.
    """
    given = [each for source in sources for each in _listed(source)]
    if not given:
        raise InputError("Give graded runs or tables of grades to watch, oldest first.")
    tables = [as_table(each, f"table {n}", index_is_id=False) for n, each in enumerate(given, 1)]
    checks = {*map(normalized_name, _listed(options["checks"]))}
    paths = ColumnPaths(options["columns"])
    periods = periods_of(tables, TableOptions(checks, options["name"], options["threshold"], paths))
    paths.check_all_found()
    accept, anchors = map(str, _listed(options["accept"])), map(Path, _listed(options["anchors"]))
    result = watch_over(periods, [*accept], [*anchors], options)
    save(result, options["out"])
    return result


def _listed(given: Any) -> list[Any]:
    """Return one thing or several as a list. A list of rows is one table."""
    if isinstance(given, str | PathLike) or hasattr(given, "columns"):
        return [given]
    items = list(given or ())
    return [items] if items and isinstance(items[0], Mapping) else items
