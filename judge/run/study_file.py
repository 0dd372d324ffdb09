"""Writes a study that was built from arguments as a file that repeats its run."""

import os
from pathlib import Path

import yaml

from judge.readers.study.revisions import from_git, is_in_git
from judge.study.spec import Study
from synthesis.core.models import LOCAL_PREFIX


def as_yaml(study: Study, folder: Path) -> str:
    """Return the study as the text of a file in `folder`, with its paths relative to that."""

    def moved(path: str) -> str:
        if is_in_git(path, Path()):  # a branch moves on, and its commit does not
            file = from_git(path, Path())
            return f"{file.repository.commit}:./{relative(file.original)}"
        return relative(Path(path).resolve()) if Path(path).exists() else path

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()

    settings = study.model_dump(mode="json", exclude_defaults=True)
    settings["tasks"] = moved(study.tasks)
    if Path(study.rubric).is_file():
        settings["rubric"] = moved(study.rubric)
    arms = settings["arms"].values()
    for arm in arms:
        if "answers" in arm:
            arm["answers"] = moved(arm["answers"])
    if not study.judge.models:
        settings.pop("judge", None)
    judges = settings.get("judge", {}).get("models", ())
    for model in [*judges, *(arm.get("model") for arm in arms)]:
        if model and model["name"].startswith(LOCAL_PREFIX):
            model["name"] = LOCAL_PREFIX + moved(model["name"].removeprefix(LOCAL_PREFIX))
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=100)
