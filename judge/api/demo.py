"""Runs the study that ships with the package."""

from pathlib import Path
from typing import Unpack

from judge.api.run import run_inputs, run_options
from judge.options.option import with_options
from judge.options.running import DemoOptions
from judge.readers.study.study_files import bundled, read_study
from judge.results.report import Report
from judge.run.runner import prepare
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
        for tuned in ("synthesis", "context"):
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


@with_options
def run_demo(**options: Unpack[DemoOptions]) -> Report:
    """Run the bundled study of retrieval against synthesis, which needs no key.

    Returns:
        The report.

    Raises:
        RunAborted: The gate or a provider stopped the run. Calling again resumes it.
    """
    study, folder = demo_study(options["model"], options["judge"], options["small"])
    if options["on_download"] and (missing := missing_models(study, folder)):
        options["on_download"](missing)
    return wait_for(run_inputs(prepare(study, folder), run_options(options, runs_beside=Path())))
