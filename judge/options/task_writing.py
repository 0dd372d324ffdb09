"""The options of `tasks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Required

from judge.options.option import Option
from judge.options.shared import CallingOptions, Columns

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath


class TasksOptions(CallingOptions, total=False):
    out: Required[
        Annotated[
            "AnyPath",
            Option(
                "The new file: .jsonl, .json, .csv, .tsv or .xlsx. One that exists is never "
                "replaced.",
                "FILE",
                cli_type=Path,
            ),
        ]
    ]
    count: Annotated[int, Option("The most tasks to write.", "N", default=100, cli_min=1)]
    seed: Annotated[int, Option("Another seed gives another sample.", "N", default=0)]
    topics: Annotated[
        int,
        Option(
            "From traffic: the most topics. Each is a tag, and a gate that tests more tags needs "
            "more tasks.",
            "N",
            default=6,
            cli_min=1,
        ),
    ]
    columns: Columns
