"""Writes a study that was built from arguments as a file that repeats its run."""

import os
from pathlib import Path

import yaml

from judge.study.spec import Study
from synthesis.core.models import LOCAL_PREFIX


def as_yaml(study: Study, folder: Path) -> str:
    """Return the study as the text of a file in `folder`, with its paths relative to that."""

    def moved(path: str) -> str:
        if not Path(path).exists():
            return path
        return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()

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
