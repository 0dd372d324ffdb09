"""Writes a study that was built from arguments as a file that repeats its run."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from judge.readers.study.revisions import from_git, is_in_git, split
from judge.readers.study.study_files import bundled
from judge.readers.traces import is_traces
from judge.records.journal import write_whole
from judge.study.spec import Study
from synthesis.core.models import LOCAL_PREFIX

STUDY_FILE = "study.yaml"


def as_yaml(study: Study, folder: Path, replaced: str | None = None) -> str:
    """Return the study as the text of a file in `folder`, with its paths relative to that.

    `replaced` is where the run is kept that the folder held before, which may be one of the arms.
    """

    def moved(path: str) -> str:
        if is_in_git(path, Path()):  # a branch moves on, and its commit does not
            file = from_git(path, Path())
            return f"{file.repository.commit}:./{_relative(file.original, folder)}"
        if not (Path(path).exists() or is_traces(Path(path))):  # traces may be named by a pattern
            return path
        relative = _relative(Path(path).resolve(), folder)
        return replaced if replaced and relative == "." else relative

    settings = study.model_dump(mode="json", exclude_defaults=True)
    if not study.judge.models:
        settings.pop("judge", None)
    return _as_text(_with_paths(settings, moved))


def move_study_file(folder: Path, inner: Path) -> None:
    """Move a run's study file into a folder inside the run, so that its paths still hold.

    A file that the user has edited is moved as it is, since writing it anew would lose comments.
    """

    def moved(path: str) -> str:
        revision, name = split(path) if is_in_git(path, folder) else ("", path)
        if not (revision or (folder / name).exists()):
            return path
        return f"{revision}:./" * bool(revision) + _relative((folder / name).resolve(), inner)

    file = (folder / STUDY_FILE).replace(inner / STUDY_FILE)
    with suppress(yaml.YAMLError, UnicodeError, LookupError, TypeError, AttributeError):
        if _as_text(settings := yaml.safe_load(text := file.read_text("utf-8"))) == text:
            write_whole(file, _as_text(_with_paths(settings, moved)))


def _with_paths(settings: dict[str, Any], moved: Callable[[str], str]) -> dict[str, Any]:
    """Rewrite, in place, each path that a study from arguments can hold."""
    settings["tasks"] = moved(settings["tasks"])
    if "rubric" in settings and not (bundled("rubrics") / f"{settings['rubric']}.yaml").is_file():
        settings["rubric"] = moved(settings["rubric"])
    arms = settings["arms"].values()
    for arm in arms:
        if "answers" in arm:
            arm["answers"] = moved(arm["answers"])
    judges = settings.get("judge", {}).get("models", ())
    for model in [
        *judges,
        settings.get("user", {}).get("model"),
        *(arm.get("model") for arm in arms),
    ]:
        if model and model["name"].startswith(LOCAL_PREFIX):
            model["name"] = LOCAL_PREFIX + moved(model["name"].removeprefix(LOCAL_PREFIX))
    return settings


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder.resolve())).as_posix()


def _as_text(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=100)
