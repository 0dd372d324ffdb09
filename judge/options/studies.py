"""The options of the functions that start a study, collect its evidence and freeze it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

from judge.options.option import Option

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath


class InitOptions(TypedDict, total=False):
    example: Annotated[
        bool,
        Option(
            "Write the tutorial's two files of made-up answers, and a study that compares them.",
            default=False,
        ),
    ]
    repo: Annotated[
        "AnyPath | None",
        Option(
            "Compare retrieval with synthesis, on questions derived from this git repository.",
            "PATH",
            cli_type=Path,
        ),
    ]
    docs: Annotated[
        "AnyPath | None",
        Option(
            "Compare retrieval with synthesis, on questions derived from the Markdown, text, HTML, "
            "PDF and Word files in this folder.",
            "FOLDER",
            cli_type=Path,
        ),
    ]
    github: Annotated[
        str | None,
        Option("With --repo: also use its issues and pull requests on GitHub.", "OWNER/NAME"),
    ]
    max_tasks: Annotated[
        int,
        Option(
            "With --repo or --docs: the most tasks to write. --repo rounds it up to be even.",
            "N",
            default=200,
            cli_min=2,
        ),
    ]


class CollectOptions(TypedDict, total=False):
    out: Annotated[
        "AnyPath | None",
        Option(
            "The file to write, or a folder for it. Default: under runs/, beside the study.",
            "FILE",
            cli_type=Path,
        ),
    ]
    refresh: Annotated[bool, Option("Read GitHub again, rather than the cache.", default=False)]


class FreezeOptions(TypedDict, total=False):
    replace: Annotated[bool, Option("Replace an earlier registration.", default=False)]
