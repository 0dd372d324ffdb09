"""The options of the functions that plan and run studies."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Required, TypedDict

from judge.options.option import Option
from judge.options.parsing import parse_rates
from judge.options.shared import (
    Authors,
    CallingOptions,
    Columns,
    Fresh,
    HumanLabels,
    RunOut,
    TraceOptions,
)

if TYPE_CHECKING:
    from judge.readers.tables.text import AnyPath
    from judge.run.arguments import ChecksSource, JudgeSource, UserSource
    from judge.workflows.improve.proposing import ProposerSource


Part = Annotated[
    Literal["dev", "sealed"] | None,
    Option(
        "Use only a third of the tasks, to iterate on (dev), or only the other two thirds, to "
        "confirm on (sealed). A task keeps its part when others are added."
    ),
]


class SynthesizeOptions(CallingOptions, total=False):
    out: RunOut


class RunningOptions(CallingOptions, total=False):
    """The options of every function that makes a run."""

    out: RunOut
    fresh: Fresh


AnyJudge = Annotated[
    "JudgeSource",
    Option(
        "The model that judges the answers.",
        "MODEL",
        python_help="Give its name, or a mapping of its settings. Pairs may also be judged by a "
        '`Judge`, or by a function `(question, a, b)` that returns `"A"`, `"B"`, `"tie"`, the '
        "probability that A is better, or a `Preference`. A function's parameter named `task` "
        "gets the task as a dict. A list of judges is a panel.",
        cli_type=str,
    ),
]


# Inherited options are listed first, so the judge has a class of its own to head each list.
class _OptionalJudge(TypedDict, total=False):
    judge: AnyJudge


class _ArmOptions(TypedDict, total=False):
    """The options of the functions that take arms in place of a study file."""

    checks: Annotated[
        "ChecksSource | None",
        Option(
            "A YAML file of checks that grade each answer alone.",
            "FILE",
            python_help="It may also be a mapping from each check's name to its settings, to a "
            "function `(question, answer)` or to a `Grader`.",
            cli_type=Path,
        ),
    ]
    tasks: Annotated[
        Any,
        Option(
            "A table of questions. Default: those that stand beside the answers.",
            "FILE",
            python_help="It may be a path, a list of questions or dicts, or a DataFrame.",
            cli_type=Path,
        ),
    ]
    max_tokens: Annotated[int | None, Option("The most tokens in any model's reply.", "N")]
    columns: Columns
    api_base: Annotated[
        str | None, Option("Your own server, for --model and a judge of the same provider.", "URL")
    ]


RubricName = Annotated[
    str,
    Option(
        "What the judge scores: a built-in rubric, such as correctness, or a file.",
        "NAME",
        default="helpfulness",
    ),
]
ModelApiBase = Annotated[str | None, Option("Your own server, for --model only.", "URL")]
JudgeApiBase = Annotated[str | None, Option("Your own server, for the judge only.", "URL")]


class UserOptions(TypedDict, total=False):
    user: Annotated[
        "UserSource | None",
        Option(
            "A model, or `module:function`, that plays each task's goal and persona in a "
            "conversation with each arm.",
            "MODEL",
            python_help="It may also be a mapping of a model's settings, or a function "
            "`(messages, task)` that returns the next message, or None to end the conversation.",
            cli_type=str,
        ),
    ]
    max_turns: Annotated[
        int | None, Option("With --user: the most replies in a conversation. Default: 10.", "N")
    ]


class PairwiseOptions(_ArmOptions, UserOptions, TraceOptions, RunningOptions, total=False):
    """The options that `compare` and `pick` share."""

    part: Part
    model: Annotated[
        str | Sequence[str] | None,
        Option(
            "The model that runs the prompts, or that wrote the answers. With several, every "
            "prompt is tried with each.",
            "MODEL",
            python_help="Several go in a list.",
            cli_type=list[str],
        ),
    ]
    system: Annotated[
        "AnyPath | None",
        Option(
            "A file with the system prompt for every arm that asks a model.", "FILE", cli_type=str
        ),
    ]
    model_api_base: ModelApiBase
    judge_api_base: JudgeApiBase
    rubric: RubricName
    repeats: Annotated[
        int | None,
        Option(
            "How often each pair is judged, in both orders. Default: 3 times on a sample of 30 "
            "tasks and once on the others, or once on all with pick, --stop-early or a judge that "
            "gives token probabilities.",
            "N",
        ),
    ]
    names: Annotated[
        Sequence[str] | None,
        Option(
            "The arms' names. Default: the files' names, or else `baseline` and `candidate`, "
            "or in `pick` `arm-1`, `arm-2` and so on.",
            python_only=True,
        ),
    ]
    authors: Authors
    margin: Annotated[
        float | None,
        Option(
            "A difference too small to matter. Default: 5% of the metric's range, which is "
            "0.3 points on a 0-3 scale, or 0.05 of win rate.",
            "X",
        ),
    ]


class CompareOptions(_OptionalJudge, PairwiseOptions, total=False):
    require: Annotated[
        Literal["better", "not-worse"] | None,
        Option(
            "The candidate must be shown to be better, or not worse by over --margin.",
            python_help="This becomes the report's `claim`.",
            cli_help="Exit 1 otherwise.",
        ),
    ]
    fail_on: Annotated[
        Literal["worse"] | None,
        Option(
            "Fail only if a loss is shown, overall, on a tag or on a check, or if a doubt blocks.",
            python_help="This joins the report's `claim`.",
            cli_help="Exit 1 then.",
        ),
    ]
    no_regression: Annotated[
        str | Sequence[str],
        Option(
            "A check on which no task may go from pass to fail.",
            "CHECK",
            default=(),
            python_help="Several go in a list. They join the report's `claim`.",
            cli_help="Exit 1 if one does.",
            cli_type=list[str],
        ),
    ]
    stop_early: Annotated[
        bool,
        Option(
            "Judge the tasks in a shuffled order, and stop once the verdict is settled or out of "
            "reach.",
            default=False,
        ),
    ]


class PickOptions(PairwiseOptions):
    judge: Required[AnyJudge]


class GradeOptions(
    _OptionalJudge, _ArmOptions, UserOptions, TraceOptions, RunningOptions, total=False
):
    model: Annotated[
        str | None, Option("The model that runs the prompt, or that wrote the answers.", "MODEL")
    ]
    ask: Annotated[
        str | None,
        Option("A yes-or-no question on each answer, as the check `ask`. Yes passes.", "QUESTION"),
    ]
    part: Part
    sample: Annotated[
        int | None,
        Option(
            "Grade only this many answers, drawn at random. Each session has the same chance.",
            "N",
            cli_min=1,
        ),
    ]
    seed: Annotated[int, Option("Another seed gives another --sample.", "N", default=0, cli_min=0)]
    labels: HumanLabels
    require: Annotated[
        Mapping[str, float | Literal["all"]] | None,
        Option(
            "The pass rate that each check's whole interval must reach. With `all` in its place, "
            "every one of these tasks must pass.",
            "CHECK=RATE",
            python_help="This becomes the report's `claim`.",
            cli_help="Exit 1 otherwise.",
            cli_type=list[str],
            parse=parse_rates,
        ),
    ]
    stop_early: Annotated[
        bool,
        Option(
            "Grade the tasks in a shuffled order, and stop once --require is settled.",
            default=False,
        ),
    ]
    name: Annotated[
        str | None,
        Option(
            "A name for the system, or which of a file's systems to grade. "
            "Default: the file's name.",
            "ARM",
        ),
    ]
    threshold: Annotated[float | None, Option("For recorded scores: the lowest that passes.")]


class ImproveOptions(_OptionalJudge, _ArmOptions, CallingOptions, total=False):
    model: Required[Annotated[str, Option("The model that runs the prompt.", "MODEL")]]
    max_calls: Required[  # type: ignore[misc]  # other functions can do without one
        Annotated[
            int,
            Option("The most requests to models, for the search and the proof together.", "N"),
        ]
    ]
    out: Required[
        Annotated[
            "AnyPath",
            Option("The folder for the new prompt, its diff and the pages.", "DIR", cli_type=Path),
        ]
    ]
    proposer: Annotated[
        "ProposerSource | None",
        Option(
            "The model that writes new prompts, to which --max-tokens does not apply. Default: "
            "the judge, or else --model.",
            "MODEL",
            python_help="Give its name, a mapping of its settings, or a function "
            "`(prompt, failures)` that returns the new prompt. Each failure is a dict of `task`, "
            "`question`, `variables`, `reference`, `answer`, `reason` and `themes`.",
            cli_type=str,
        ),
    ]
    model_api_base: ModelApiBase
    judge_api_base: JudgeApiBase
    rubric: RubricName
    repeats: Annotated[
        int, Option("How often each pair is judged, in both orders.", "N", default=1)
    ]


class RunStudyOptions(RunningOptions, total=False):
    part: Part
    judge: Annotated[
        str | Mapping[str, Any] | None,
        Option(
            "Another judge, for the answers that the run or the study's last run has stored. "
            "The earlier verdicts are kept.",
            "MODEL",
            python_help="Give its name, or a mapping of its settings.",
            cli_type=str,
        ),
    ]
    judge_api_base: JudgeApiBase
    executor: Annotated[
        str | None,
        Option(
            "Make the calls directly (plain), as provider batches (batch), or on Ray (ray). "
            "Default: as the study says.",
            cli_type=Literal["plain", "batch", "ray"],
        ),
    ]
    wait: Annotated[bool, Option("With batches: wait until they have ended.", default=False)]


class DemoOptions(RunningOptions, total=False):
    model: Annotated[
        str | None,
        Option("The model that writes the notes and answers. Default: a small local one.", "MODEL"),
    ]
    judge: Annotated[
        str | None,
        Option("The model that judges. Default: a local one of 1.7B parameters.", "MODEL"),
    ]
    small: Annotated[
        bool,
        Option(
            "Ask eight questions, with a 135M-parameter model that both writes and judges. "
            "The download is far smaller, but the judge does no better than chance.",
            default=False,
        ),
    ]
    on_download: Annotated[
        Callable[[dict[str, int | None]], None] | None,
        Option(
            "Called first if models must be downloaded, with each one's size in bytes, or None "
            "where that is not known.",
            python_only=True,
        ),
    ]


class PlanningOptions(TypedDict, total=False):
    pilot: Annotated[
        "AnyPath | None",
        Option(
            "A run folder or verdict file, on which to measure the noise and reply lengths.",
            "RUN",
            cli_type=Path,
        ),
    ]
    effect: Annotated[
        float | None, Option("The smallest lead worth finding, in points or in win rate above 0.5.")
    ]
    budget_usd: Annotated[
        float | None,
        Option("Find the most sensitive design for this many dollars.", "USD", flag="--budget"),
    ]
    budget_calls: Annotated[
        int | None, Option("Find the most sensitive design for this many judge calls.", "N")
    ]
    variance: Annotated[
        float | None,
        Option("The variance of one task's metric. Default: the pilot's, or a typical one."),
    ]
    power: Annotated[
        float, Option("The wanted chance of finding a real effect, from 0.5 up to 1.", default=0.8)
    ]
