"""Decides whether the column `files` of a table of answers is the task's or the answer's."""

from collections.abc import Mapping
from dataclasses import replace

from judge.readers.tables.answers import AnswerFile
from judge.records.tasks import Task
from synthesis.core.content import files_in
from synthesis.core.errors import InputError

_THE_TASKS = (
    "The column 'files' is read as what came with each question. If the system made those files, "
    "name the column 'answer_files'."
)
_THE_ANSWERS = "The column 'files' is read as what each arm made, and not as a part of the task."


def with_files_assigned(
    tasks: list[Task], given: Mapping[str, AnswerFile], tasks_come_from_answers: bool
) -> tuple[list[Task], dict[str, AnswerFile]]:
    """Return the tasks and each arm's answers, with every file given to one or the other.

    A column that repeats the tasks' files in every row is theirs. Any other holds what an arm made,
    as does one in a table that has no other answers.
    """
    listing = {arm: file for arm, file in given.items() if file.listed}
    if not listing:
        return tasks, dict(given)
    own = {
        arm for arm, file in listing.items() if _is_all_it_made(file) or not _repeats(file, tasks)
    }
    note = []
    if tasks_come_from_answers:
        note = [_THE_ANSWERS if own else _THE_TASKS]
        if own:  # the tasks took their files from one of these tables
            own, tasks = set(listing), list(map(_without_listed_files, tasks))
    answers = dict(given)
    for arm, file in listing.items():
        responses = dict(file.responses)
        if arm in own and any(each.files for each in responses.values()):
            raise InputError(
                f"The answers of '{arm}' hold files, and its column 'files' is not the tasks'. "
                "Put all that the arm made in 'answer_files', and the tasks' files in 'files'."
            )
        for key, files in file.listed.items() if arm in own else ():
            responses[key] = responses[key].model_copy(update={"files": files})
        answers[arm] = replace(file, responses=responses, notes=[*file.notes, *note])
    return tasks, answers


def _is_all_it_made(file: AnswerFile) -> bool:
    return not any(r.answer or r.tool_calls or r.files for r in file.responses.values())


def _repeats(file: AnswerFile, tasks: list[Task]) -> bool:
    answered = (task for task in tasks if task.id in file.responses)
    return all(file.listed.get(task.id, []) == list(task.files) for task in answered)


def _without_listed_files(task: Task) -> Task:
    bare = task.model_copy(update={"files": ()})
    return bare.model_copy(update={"files": tuple(files_in(bare.question_text()))})
