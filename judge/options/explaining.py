"""The options of `explain`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from judge.options.analysing import OneJudge
from judge.options.option import Option
from judge.options.shared import CallingOptions, ReadingOptions

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath


class ExplainOptions(CallingOptions, ReadingOptions, total=False):
    model: Annotated[
        str | Mapping[str, Any] | None,
        Option(
            "A model that names the themes, and checks each on tasks that did not suggest it.",
            "MODEL",
            python_help="Give its name, or a mapping of its settings.",
            cli_type=str,
        ),
    ]
    api_base: Annotated[str | None, Option("Your own server, for --model.", "URL")]
    sample: Annotated[
        int,
        Option(
            "The most tasks on which --model checks each theme, counting a group once.",
            "N",
            default=200,
            cli_min=1,
        ),
    ]
    baseline: Annotated[str | None, Option("The baseline, where there are several arms.", "ARM")]
    candidate: Annotated[str | None, Option("The candidate, where there are several arms.", "ARM")]
    judge: OneJudge
    check: Annotated[
        str | None,
        Option(
            "Explain the failures on this check. Default: the judge's verdicts, or without any, "
            "the failures on every check.",
            "NAME",
        ),
    ]
    threshold: Annotated[float | None, Option("For recorded scores: the lowest that passes.")]
    by_word: Annotated[
        bool,
        Option(
            "Group the reasons by the words they share, which needs no embedder.", default=False
        ),
    ]
    save: Annotated[
        int | None,
        Option("Add the theme with this number to --save-to, as an `ask` check.", "N", cli_min=1),
    ]
    save_to: Annotated[
        "AnyPath",
        Option("The file of checks for --save.", "FILE", default="checks.yaml", cli_type=Path),
    ]
