"""The options that functions of several kinds have."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from judge.options.option import Option
from judge.options.parsing import parse_authors, parse_columns

if TYPE_CHECKING:
    from judge.readers.labels.files import Labels
    from judge.readers.tables.text import AnyPath
    from judge.run.work import OnProgress

Authors = Annotated[
    Mapping[str, str] | None,
    Option(
        "The model that wrote each arm's answers, to detect self-judging.",
        "ARM=MODEL",
        flag="--author",
        cli_type=list[str],
        parse=parse_authors,
    ),
]
Columns = Annotated[
    Mapping[str, str] | None,
    Option(
        "Where a table holds each field, as a column or a JMESPath.",
        "NAME=PATH",
        python_help='For example: `{"answer": "res.text"}`.',
        cli_help="For example: answer=res.text.",
        flag="--column",
        cli_type=list[str],
        parse=parse_columns,
    ),
]
HumanLabels = Annotated[
    "Labels | None",
    Option(
        "Human labels of a random sample.",
        "FILE",
        python_help="A file, a DataFrame or a list of rows, or a list of these.",
        cli_type=list[Path],
    ),
]
Fresh = Annotated[
    bool, Option("Start again in a new folder, and reuse no cached reply.", default=False)
]
RunOut = Annotated[
    "AnyPath | None",
    Option(
        "Keep the run in this folder. Default: one under runs/, beside the study file or else in "
        "the working folder.",
        "DIR",
        cli_type=Path,
    ),
]
ResultOut = Annotated[
    "AnyPath | None",
    Option("Write the result to this folder as JSON, Markdown and a page.", "DIR", cli_type=Path),
]


class CallingOptions(TypedDict, total=False):
    """The options of every function that may call a model."""

    max_cost: Annotated[
        float | None,
        Option(
            "Stop before spending more than this many dollars. It needs every model's price. "
            "Default: the study's cap, if it has one.",
            "USD",
        ),
    ]
    max_calls: Annotated[
        int | None,
        Option(
            "Stop before sending more than this many requests to models, with retries and test "
            "calls. Default: the study's cap, if it has one.",
            "N",
        ),
    ]
    on_progress: Annotated[
        "OnProgress | None", Option("Called with a `Progress` after each call.", python_only=True)
    ]


class TraceOptions(TypedDict, total=False):
    """The options of every function that reads traces."""

    skip_broken: Annotated[
        bool, Option("In traces: leave out the broken lines, and name them.", default=False)
    ]
    answer_call: Annotated[
        Literal["first", "last"] | None,
        Option("In traces that do not say: which of several model calls gave the answer."),
    ]


class ReadingOptions(TypedDict, total=False):
    """The options of every function that reads tables and writes its result where it is told."""

    columns: Columns
    out: ResultOut
