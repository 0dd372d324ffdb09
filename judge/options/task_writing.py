"""The options of `tasks`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Required

from judge.options.option import Option
from judge.options.shared import CallingOptions, Columns, TraceOptions

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath


class TasksOptions(CallingOptions, TraceOptions, total=False):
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
    model: Annotated[
        str | Mapping[str, Any] | None,
        Option(
            "From documents: the model that writes and checks the questions. Choose one from "
            "another family than the systems that you will compare.",
            "MODEL",
            python_help="Give its name, or a mapping of its settings.",
            cli_type=str,
        ),
    ]
    api_base: Annotated[str | None, Option("Your own server, for --model.", "URL")]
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
