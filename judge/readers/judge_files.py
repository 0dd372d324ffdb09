"""Reads the files that a study's judges name, and checks that each judge can be asked."""

from collections.abc import Sequence
from pathlib import Path

from judge.readers.fitted_files import check_rubric, is_judge_file, read_judge_file
from judge.readers.prompt_files import named_file, read_prompt
from judge.readers.study_files import load_rubric
from judge.records.tasks import Task
from judge.study.judge_template import check_template, columns_of
from judge.study.judges import JudgeEntry, JudgeSpec
from judge.study.spec import Study
from synthesis.errors import InputError
from synthesis.logprobs import why_no_logprobs
from synthesis.prompts import column_name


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
        if not is_judge_file(entry):
            entries.append(entry)
            continue
        file = read_judge_file(folder / entry.name)
        entries += file.judges_with(entry)
        show += tuple(name for name in file.show if name not in show)
    for entry in entries:
        if entry.is_calibrated:
            check_rubric(entry, load_rubric(study.rubric, folder))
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
    try:
        check_template(text, tasks)
    except ValueError as error:
        raise InputError(f"{where}: {str(error).rstrip('.')}.") from None
    return entry.model_copy(update={"prompt": text})
