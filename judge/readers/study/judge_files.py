"""Reads the files that a study's judges name, such as the judge.yaml that `judge align` writes."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import Field

from judge.readers.run_folder import RunFolder
from judge.readers.study.prompt_files import named_file, read_prompt
from judge.readers.study.study_files import load_rubric
from judge.readers.study.yaml_files import read_yaml, validated
from judge.readers.tables.reading import Reading
from judge.records.tasks import Task
from judge.study.fitted import remembered
from judge.study.judge_template import check_template, columns_of
from judge.study.judges import JudgeEntry, JudgeSpec
from judge.study.rubric import Rubric
from judge.study.spec import Study
from synthesis.arms.specs import Texts
from synthesis.core.errors import InputError
from synthesis.core.logprobs import why_no_logprobs
from synthesis.core.prompts import column_name
from synthesis.core.settings import Settings

JUDGE_FILE = "judge.yaml"
_HEADER = "# Written by `judge align`. Give this file's path to --judge, or under judge.models.\n"
_MAY_BE_REPLACED = {"api_base", "api_key_env", "max_tokens", "price"}


class JudgeFile(Settings):
    """The content of a judge.yaml."""

    models: tuple[JudgeEntry, ...] = Field(min_length=1)
    show: Texts = ()
    """The task columns that the judges saw when they were fitted."""

    def as_yaml(self) -> str:
        """Return the text of the file."""
        settings = self.model_dump(mode="json", exclude_defaults=True)
        return _HEADER + yaml.safe_dump(settings, sort_keys=False, width=100)

    def judges_with(self, given: JudgeEntry) -> list[JudgeEntry]:
        """Return the file's judges, with the settings that the study gives beside its name."""
        settings = given.model_dump(exclude_defaults=True, exclude={"name"})
        if not settings:
            return list(self.models)
        if stray := settings.keys() - _MAY_BE_REPLACED:
            raise InputError(f"{given.name}: '{min(stray)}' cannot be set beside a judge's file.")
        first, *others = self.models
        if others or first.panel or first.callable:
            raise InputError(
                f"{given.name} holds no single model, so set '{min(settings)}' in that file."
            )
        return [validated(JudgeEntry, first.model_dump(exclude_defaults=True) | settings)]


def _is_judge_file(entry: JudgeEntry) -> bool:
    """Tell whether an entry's name is the path of a judge's file, and not a model's name."""
    is_yaml = entry.name.lower().endswith((".yaml", ".yml"))
    return is_yaml and not (entry.callable or entry.panel)


def _read_judge_file(path: Path) -> JudgeFile:
    """Read a judge.yaml. Raises InputError."""
    file = read_yaml(path, JudgeFile, {})
    if any(_is_judge_file(member) for entry in file.models for member in entry.members):
        raise InputError(f"{path}: a judge's file cannot name another one.")
    return file


def _check_rubric(entry: JudgeEntry, rubric: Rubric) -> None:
    """Raise InputError if a judge's calibration weighs a criterion that the rubric lacks."""
    if not (entry.fitted and entry.fitted.calibration):
        return
    weighed = {name for weights in entry.fitted.calibration.weights for name in weights.criteria}
    if missing := weighed - rubric.criteria.keys():
        raise InputError(
            f"The judge {entry.name} was fitted to weigh '{min(missing)}', which the rubric "
            f"'{rubric.name}' lacks. Use the rubric that it was fitted under"
            + (f", '{entry.fitted.rubric}'." if entry.fitted.rubric else ".")
        )


def fitted_tasks(run: RunFolder) -> list[str]:
    """Return the ids of a run's tasks on whose labels any of its judges was fitted."""
    hashes = " ".join(entry.fitted.tasks for entry in run.study.judge.models if entry.fitted)
    return remembered(hashes, {key: task.subject for key, task in run.tasks.items()})


def resolve_judges(study: Study, folder: Path, tasks: Sequence[Task] = ()) -> Study:
    """Return the study with its judges' prompts and files read in, so its records need no file.

    Raises InputError for a file that cannot be read, a prompt that hides an answer or does not fit
    one of the `tasks`, a calibration that does not fit the rubric, and `mode: probability` on a
    model that gives no probabilities.
    """
    study = _with_judge_files(study, folder)
    for entry in study.judge.members:
        if entry.reads_probabilities and (why := why_no_logprobs(entry)):
            raise InputError(
                f"The judge {entry.name} cannot have 'mode: probability': {why}. "
                "Leave the mode out, or use a local/, Ollama, vLLM or llama.cpp model."
            )
    if not any(entry.prompt for entry in study.judge.members):
        return study
    entries = tuple(_with_text(entry, folder, tasks) for entry in study.judge.models)
    show = study.judge.show
    if study.tasks_come_from_answers:  # judges then get only the columns under `show`
        used = {
            name for entry in entries for m in entry.members for name in columns_of(m.prompt or "")
        }
        show += tuple(sorted(used - set(map(column_name, show))))
    judge = study.judge.model_copy(update={"models": entries, "show": show})
    return study.model_copy(update={"judge": judge})


def _with_judge_files(study: Study, folder: Path) -> Study:
    """Return the study with the judges of each judge.yaml in place of its name."""
    entries: list[JudgeEntry] = []
    show = study.judge.show
    for entry in study.judge.models:
        if not _is_judge_file(entry):
            entries.append(entry)
            continue
        file = _read_judge_file(folder / entry.name)
        entries += file.judges_with(entry)
        show += tuple(name for name in file.show if name not in show)
    for entry in entries:
        if entry.is_calibrated:
            _check_rubric(entry, load_rubric(study.rubric, folder))
    if tuple(entries) == study.judge.models:
        return study
    given = {name: getattr(study.judge, name) for name in study.judge.model_fields_set}
    judge = JudgeSpec(**given | {"models": entries, "show": show})
    return study.model_copy(update={"judge": judge})


def _with_text(entry: JudgeEntry, folder: Path, tasks: Sequence[Task]) -> JudgeEntry:
    if entry.panel:
        panel = tuple(_with_text(member, folder, tasks) for member in entry.members)
        return entry.model_copy(update={"panel": panel})
    if entry.prompt is None:
        return entry
    text, where = entry.prompt, f"The prompt of the judge {entry.name}"
    if path := named_file(text, folder, where):
        text, where = read_prompt(path), str(path)
    with Reading(where):
        check_template(text, tasks)
    return entry.model_copy(update={"prompt": text})
