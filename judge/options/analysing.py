"""The options of the functions that analyse stored results, and that test and watch judges."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Required, TypedDict

from judge.options.option import Option
from judge.options.parsing import parse_bounds
from judge.options.running import JudgeApiBase
from judge.options.shared import (
    Authors,
    CallingOptions,
    Columns,
    Fresh,
    HumanLabels,
    ReadingOptions,
    ResultOut,
)

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath
    from judge.workflows.align.build import OnCost

OneJudge = Annotated[str | None, Option("Use only this judge's verdicts.", "NAME")]
Tag = Annotated[str | None, Option("Use only the tasks with this tag.", "TAG")]


class HistoryOptions(TypedDict, total=False):
    out: ResultOut


class RankOptions(ReadingOptions, total=False):
    judge: OneJudge
    tag: Tag


class LabelledVerdictOptions(TypedDict, total=False):
    labels: HumanLabels
    tag: Tag
    authors: Authors
    columns: Columns


class AuditOptions(LabelledVerdictOptions, total=False):
    judge: OneJudge
    out: ResultOut


class AnalyzeOptions(AuditOptions, total=False):
    baseline: Annotated[str | None, Option("Make only the comparisons against this arm.", "ARM")]
    candidate: Annotated[str | None, Option("Make only the comparisons of this arm.", "ARM")]
    scale: Annotated[
        tuple[float, float] | None,
        Option(
            "The lowest and highest possible score. Default: the rubric's, or those seen.",
            "LOW HIGH",
        ),
    ]


class AuditStudyOptions(CallingOptions, total=False):
    judges: Annotated[
        Sequence[str],
        Option(
            "Models to test beside a study's own judges.",
            "NAME",
            default=(),
            cli_help="With verdicts: the only judge to use.",
            flag="--judge",
            cli_type=list[str],
        ),
    ]
    rubrics: Annotated[
        Sequence[str],
        Option(
            "Rubrics to test beside a study's own, by name or path.",
            "NAME",
            default=(),
            flag="--rubric",
            cli_type=list[str],
        ),
    ]
    sample: Annotated[
        int,
        Option(
            "How many of a study's tasks to test on, drawn with its seed.", default=20, cli_min=1
        ),
    ]
    out: ResultOut
    fresh: Fresh


class LabelOptions(TypedDict, total=False):
    check: Annotated[
        str | None,
        Option(
            "Label single answers on this check. Default: pairs, where a judge compared arms, and "
            "else single answers on each check that the judge graded, or on the first check.",
            "NAME",
        ),
    ]
    sample: Annotated[
        int,
        Option(
            "How many tasks to draw, counting a group once. A task gives one pair, however many "
            "arms there are.",
            "N",
            default=50,
            cli_min=1,
        ),
    ]
    seed: Annotated[
        int, Option("Decides the sample, and the side on which each answer stands.", default=0)
    ]
    arms: Annotated[
        Sequence[str],
        Option(
            "Draw only these arms' answers, or only the pairs of two of them. Default: all.",
            "ARM",
            default=(),
            flag="--arm",
            cli_type=list[str],
        ),
    ]
    arm_names: Annotated[
        bool,
        Option(
            "Whether the exported labels name the arms. If not, they hold codes that only the run "
            "folder can resolve, and the page holds no arm's name in any form.",
            default=True,
            flag="--arm-names/--no-arm-names",
        ),
    ]
    out: Annotated[
        "AnyPath | None",
        Option(
            "An .html file, or a folder for label.html. Default: the run folder.",
            "FILE",
            cli_type=Path,
        ),
    ]


class AlignOptions(CallingOptions, total=False):
    labels: Required[HumanLabels]
    out: Required[
        Annotated[
            "AnyPath",
            Option(
                "The folder for the result and for judge.yaml, which holds the fitted judge if it "
                "is shown to be better, and otherwise the old one.",
                "DIR",
                cli_type=Path,
            ),
        ]
    ]
    judge: Annotated[
        str | None,
        Option("Fit this judge alone. Default: several judges are fitted as one panel.", "NAME"),
    ]
    no_calls: Annotated[
        bool, Option("Try only the changes that need no model call.", default=False)
    ]
    seed: Annotated[
        int | None, Option("Decides which tasks are held out. Default: the study's, or 0.")
    ]
    columns: Columns
    on_cost: Annotated[
        "OnCost | None",
        Option(
            "Called with the planned calls and their estimated cost, before any is made.",
            python_only=True,
        ),
    ]


def _bounds(flag: str, side: str) -> Option:
    return Option(
        f"A value that each named measure must be shown to be {side}.",
        "NAME=X",
        python_help="It becomes a part of the result's `claim`.",
        cli_help="Exit 1 otherwise.",
        flag=flag,
        cli_type=list[str],
        parse=parse_bounds,
    )


class RetrievalOptions(ReadingOptions, total=False):
    corpus: Annotated[
        "AnyPath | None",
        Option("A repository or evidence file that must hold every relevant item.", cli_type=Path),
    ]
    ref: Annotated[str, Option("The commit to read, if --corpus is a repository.", default="HEAD")]
    depths: Annotated[
        Sequence[int],
        Option(
            "Further values of K for which to score the top K, beside 1, 3 and 5.",
            "K",
            default=(),
            flag="--k",
            cli_type=list[int],
        ),
    ]
    at_least: Annotated[Mapping[str, float] | None, _bounds("--min", "at or above")]
    at_most: Annotated[Mapping[str, float] | None, _bounds("--max", "at or below")]


class _WatchingOptions(TypedDict, total=False):
    """The options that say whose drift to look for."""

    labels: HumanLabels
    judge: OneJudge
    check: Annotated[str | None, Option("Watch the grader of this check.", "NAME")]


class DriftCompareOptions(_WatchingOptions, ReadingOptions):
    pass


class DriftRecordOptions(_WatchingOptions, CallingOptions, total=False):
    anchors: Annotated[int, Option("How many pairs, or single answers, to keep.", "N", default=100)]
    repeats: Annotated[
        int | None,
        Option(
            "How often each anchor is judged. Default: as in the run, or 3 if that was once.", "N"
        ),
    ]
    columns: Columns


class DriftCheckOptions(CallingOptions, total=False):
    judge: Annotated[str | None, Option("Try this model in the recorded judge's place.", "MODEL")]
    api_base: Annotated[str | None, Option("Another name for --judge-api-base.", "URL")]
    judge_api_base: JudgeApiBase


class DriftAcceptOptions(CallingOptions, total=False):
    fresh: Annotated[
        bool, Option("Ask the judge again, rather than reuse the last drift check.", default=False)
    ]
