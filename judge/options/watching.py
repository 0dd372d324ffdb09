"""The options of `watch`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from judge.options.option import Option
from judge.options.shared import CallingOptions, ReadingOptions

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath


class WatchOptions(CallingOptions, ReadingOptions, total=False):
    anchors: Annotated[
        "AnyPath | Sequence[AnyPath]",
        Option(
            "A folder from `judge drift record`, to tell whether the system or the judge changed. "
            "Its anchors are graded again, unless that was done since the latest period.",
            "DIR",
            default=(),
            cli_type=list[Path],
        ),
    ]
    accept: Annotated[
        str | Sequence[str],
        Option(
            "Take the alarms that were open in this period, and the checks that had been changed "
            "or dropped by then, as the new normal. Keep giving it on later days.",
            "PERIOD",
            default=(),
            cli_type=list[str],
        ),
    ]
    checks: Annotated[
        str | Sequence[str],
        Option(
            "Watch only this check, or this column of a table. Default: every one.",
            "NAME",
            default=(),
            flag="--check",
            cli_type=list[str],
        ),
    ]
    name: Annotated[str | None, Option("The system to watch, where a source has several.", "ARM")]
    threshold: Annotated[
        float | None,
        Option("The lowest score that passes, in the column `score` or in each --check's column."),
    ]
