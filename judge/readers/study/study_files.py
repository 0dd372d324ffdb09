"""Finds and reads study and rubric files, among them those that ship with the package."""

from pathlib import Path

from judge.readers.study.prompt_files import text_or_file
from judge.readers.study.yaml_files import read_yaml
from judge.readers.tables.text import AnyPath
from judge.records.folder import MANIFEST
from judge.records.registration import read_frozen
from judge.study.rubric import Rubric
from judge.study.spec import Study
from synthesis.core.errors import InputError


def bundled(name: str) -> Path:
    """Return the folder of bundled `rubrics` or `tasks`.

    It is inside the package in a wheel, and beside it in a checkout.
    """
    package = Path(__file__).parents[2]
    packed = package / "_bundled" / name
    return packed if packed.is_dir() else package.parent / name


def locate(study: AnyPath | Study) -> tuple[Study, Path, Path | None]:
    """Return the study, the folder that its paths are relative to, and its file if it has one."""
    if isinstance(study, Study):
        return study, Path(), None
    path = study_file_of(study)
    return read_study(path), path.parent, path


def is_study(path: Path) -> bool:
    """Tell whether a path is a study file or its folder, as opposed to stored verdicts."""
    is_its_folder = (path / "study.yaml").is_file() and not (path / MANIFEST).exists()
    return is_its_folder or path.suffix.lower() in (".yaml", ".yml")


def study_file_of(study: AnyPath) -> Path:
    """Return the path of a study's file, given that file or the folder that holds study.yaml."""
    return Path(study) / "study.yaml" if Path(study).is_dir() else Path(study)


def read_study(path: Path) -> Study:
    """Read a study file. A study with no name is named after its file.

    A study that was frozen with every task repeated keeps that, even if it leaves `repeats` unset.
    """
    study = read_yaml(path, Study, {"name": path.stem})
    is_default = study.repeated_tasks and not study.judge.repeated_tasks
    if is_default and (frozen := read_frozen(path)) and frozen.repeated_tasks is None:
        return study.with_repeats(study.repeats)
    return study


def load_rubric(name_or_path: str, folder: Path) -> Rubric:
    """Read a built-in rubric by its name, or a rubric file by its path from `folder`."""
    built_in = {path.stem: path for path in sorted(bundled("rubrics").glob("*.yaml"))}
    path = built_in.get(name_or_path.casefold(), folder / name_or_path)
    if not path.is_file():
        raise InputError(
            f"The rubric '{name_or_path}' is neither a file nor one of: {', '.join(built_in)}."
        )
    rubric = read_yaml(path, Rubric, {"name": path.stem})
    if rubric.bounds[1] - rubric.bounds[0] > 100:
        raise InputError(f"{path}: the scale may span at most 100 points.")
    criteria = dict(rubric.criteria)
    for name, part in criteria.items():
        text = text_or_file(part.description, path.parent, f"{path}: the criterion '{name}'")
        criteria[name] = part.model_copy(update={"description": text})
    return rubric.model_copy(update={"criteria": criteria})
