"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from synthesis.core.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", help="Print the whole result, not just a summary.")
]
RunOut = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Keep the run in this folder. Default: under runs/."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="Write the result here as JSON, Markdown and a page."
    ),
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Start again in a new folder, and reuse no cached reply.")
]
Sources = Annotated[
    list[Path],
    typer.Argument(metavar="SOURCE...", help="A run folder, or files of a judge's verdicts."),
]
OneJudge = Annotated[
    str | None, typer.Option("--judge", metavar="NAME", help="Use only this judge's verdicts.")
]
Tag = Annotated[
    str | None, typer.Option("--tag", metavar="TAG", help="Use only the tasks with this tag.")
]
_LABELS = typer.Option(
    "--labels", metavar="FILE", help="Human labels of a random sample. May be repeated."
)
Labels = Annotated[list[Path] | None, _LABELS]
RequiredLabels = Annotated[list[Path], _LABELS]
ApiBase = Annotated[
    str | None,
    typer.Option(
        "--api-base",
        metavar="URL",
        help="Your own server, for the model and a judge of the same provider.",
    ),
]
ModelApiBase = Annotated[
    str | None,
    typer.Option("--model-api-base", metavar="URL", help="Your own server, for --model only."),
]
JudgeApiBase = Annotated[
    str | None,
    typer.Option("--judge-api-base", metavar="URL", help="Your own server, for the judge only."),
]
StudyFile = Annotated[Path, typer.Argument(help="A study file, or its folder.")]
Tasks = Annotated[
    Path | None,
    typer.Option(
        "--tasks", metavar="FILE", help="A table of questions. Default: those in the answer files."
    ),
]
Model = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="The model that runs the prompts.")
]
_JUDGE = typer.Option("--judge", metavar="MODEL", help="The model that judges the answers.")
Judge = Annotated[str | None, _JUDGE]
RequiredJudge = Annotated[str, _JUDGE]
Probability = Annotated[
    bool,
    typer.Option(
        "--probability",
        help="Read the judge's verdict from one token's probabilities. It suits small models.",
    ),
]
Repeats = Annotated[
    int | None,
    typer.Option(
        "--repeats",
        metavar="N",
        help="How often each pair is judged, in both orders. Default: 3, or 1 with pick, "
        "--stop-early or a judge that gives token probabilities.",
    ),
]
Rubric = Annotated[
    str,
    typer.Option(
        "--rubric",
        metavar="NAME",
        help="What the judge scores: a built-in rubric, such as correctness, or a file.",
    ),
]
Checks = Annotated[
    Path | None,
    typer.Option("--checks", metavar="FILE", help="A YAML file of checks on each answer."),
]
MaxTokens = Annotated[
    int | None,
    typer.Option("--max-tokens", metavar="N", help="The most tokens in any model's reply."),
]
Margin = Annotated[
    float | None,
    typer.Option(
        "--margin",
        metavar="X",
        help="A difference too small to matter. Default: 0.3 points on a 0-3 scale, "
        "or 0.05 of win rate.",
    ),
]
RunDir = Annotated[Path, typer.Argument(help="The folder of an earlier run.")]
Authors = Annotated[
    list[str] | None,
    typer.Option(
        "--author",
        metavar="ARM=MODEL",
        help="The model that wrote an arm, to detect self-judging. May be repeated.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=PATH",
        help="Where a table holds a field, as a column or a JMESPath: answer=res.text. "
        "May be repeated.",
    ),
]


def parse_columns(given: list[str] | None) -> dict[str, str]:
    """Turn NAME=PATH arguments into a mapping."""
    columns: dict[str, str] = {}
    for each in given or []:
        name, _, path = each.partition("=")
        if not name or not path:
            raise InputError(f"--column takes NAME=PATH, such as answer=res.text, not '{each}'.")
        if columns.setdefault(name, path) != path:
            raise InputError(f"--column gives '{name}' twice. To try both, write 'A || B'.")
    return columns


def parse_authors(given: list[str] | None) -> dict[str, str]:
    """Turn ARM=MODEL arguments into a mapping. An arm's several models are joined by commas."""
    authors: dict[str, str] = {}
    for each in given or []:
        arm, _, model = each.rpartition("=")
        if not arm or not model:
            raise InputError(f"--author takes ARM=MODEL, not '{each}'.")
        authors[arm] = f"{authors[arm]},{model}" if arm in authors else model
    return authors


def judge_in_mode(judge: str | None, probability: bool) -> Any:
    """Return --judge as the API takes it. Raises InputError if --probability cannot apply."""
    if not probability:
        return judge
    if judge is None or judge.casefold().endswith((".yaml", ".yml")):
        raise InputError("--probability needs a model's name as --judge.")
    return {"name": judge, "mode": "probability"}
