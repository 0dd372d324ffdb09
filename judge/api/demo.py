"""Runs the study that ships with the package."""

from collections.abc import Callable
from pathlib import Path

from judge.api.run import run_inputs
from judge.readers.study.study_files import bundled, read_study
from judge.readers.tables.text import AnyPath
from judge.results.report import Report
from judge.run.runner import RunOptions, prepare
from judge.run.work import OnProgress
from judge.study.spec import Study
from synthesis.core.event_loop import wait_for
from synthesis.llm.local_files import bytes_to_download


def demo_study(model: str | None, judge: str | None, small: bool = False) -> tuple[Study, Path]:
    """Return the demo and its folder. Another `model` gets the default prompt and limits."""
    folder = bundled("tasks") / "demo"
    file = folder / ("small.yaml" if small else "study.yaml")
    study = read_study(file).model_dump(exclude_defaults=True)
    if model:
        for arm in study["arms"].values():
            arm["model"] = _from_working_folder(model)
            arm.pop("prompt", None)
        for tuned in ("synthesis", "context", "gate"):
            del study[tuned]
    if judge:
        study["judge"] = {"models": _from_working_folder(judge), "repeats": 2}
        study["rubric"] = "correctness"  # the embedded judge reads no rubric, so its study has none
    return Study.model_validate(study), folder


def missing_models(study: Study, folder: Path) -> dict[str, int | None]:
    """Return the bytes that each model has yet to download, or None where the hub cannot say."""
    embedder = study.context.embedding_model
    models = {model.name: model for model in study.every_model()}
    sizes = {
        name: bytes_to_download(model, folder, embeds=model == embedder)
        for name, model in models.items()
    }
    return {name: size for name, size in sizes.items() if size != 0}


def _from_working_folder(model: str) -> str:
    """Return a model's name with its folder made absolute, as the study lies elsewhere."""
    folder = Path(model.removeprefix("local/"))
    return f"local/{folder.resolve()}" if model.startswith("local/") and folder.is_dir() else model


def run_demo(
    *,
    model: str | None = None,
    judge: str | None = None,
    small: bool = False,
    out: AnyPath | None = None,
    fresh: bool = False,
    on_progress: OnProgress | None = None,
    on_download: Callable[[dict[str, int | None]], None] | None = None,
) -> Report:
    """Run the bundled study of retrieval against synthesis, which needs no key.

    Args:
        model: The model that writes the notes and answers. Unset: the embedded one.
        judge: The model that judges them. Unset: the embedded one, of 1.7B parameters.
        small: Ask eight questions, with a 135M-parameter model that both writes and judges. That
            is a far smaller download, but the judge does no better than chance.
        out: The run folder. Unset: one under `runs/` in the working folder.
        fresh: Make an independent rerun, in a new folder, that reuses no cached reply.
        on_progress: Called with a `Progress` after each call.
        on_download: Called first if models must be downloaded, with each one's size in bytes, or
            None where that is not known.

    Returns:
        The report.

    Raises:
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    options = RunOptions(out, fresh, on_progress, runs_beside=Path())
    study, folder = demo_study(model, judge, small)
    if on_download and (missing := missing_models(study, folder)):
        on_download(missing)
    return wait_for(run_inputs(prepare(study, folder), options))
