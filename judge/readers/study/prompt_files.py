"""Reads the prompts that a study gives as files, and checks that each arm is sent its task."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from judge.readers.study.arm_files import StudyFiles
from judge.readers.study.revisions import FileFromGit, is_in_git
from judge.readers.study.yaml_files import validated
from judge.readers.tables.text import read_text
from judge.records.tasks import ROLE_COLUMNS, Task
from judge.study.spec import Study
from synthesis.arms.services.settings import body_for
from synthesis.arms.specs import ArmSpec
from synthesis.core.errors import InputError
from synthesis.core.prompts import (
    Question,
    answer_prompt,
    column_name,
    looks_like_a_file,
    variables,
)
from synthesis.core.templates import with_includes

_MAX_PROMPT_BYTES = 1_000_000
_VARIABLE = re.compile(r"\{\{-?\s*[^\W\d]\w*\s*(-?\}\}|[|.\[])")
_INCLUDE = re.compile(r"""\{%[-+]?\s*include\s*["']""")
_OTHER_TEXT = "90417706"  # digits, because a filter may change the case of letters


def named_file(given: str, folder: Path, setting: str) -> Path | None:
    """Return the file that a setting names, or None if the setting is the text itself.

    Raises InputError for what looks like the name of a file that does not exist.
    """
    given = given.strip()  # a name in one of YAML's blocks ends in a line break
    if os.path.isfile(path := folder / given):  # noqa: PTH113 (Path raises for a long text)
        return path
    if looks_like_a_file(given):
        raise InputError(
            f"{setting} names {path}: no such file. If '{given}' is the text itself, "
            "end it with a full stop."
        )
    return None


def read_prompt(path: Path) -> str:
    """Return the text of a prompt's file, with the same line ends on every system."""
    return re.sub(r"\r\n?", "\n", read_text(path, _MAX_PROMPT_BYTES))


def text_or_file(given: str, folder: Path, setting: str) -> str:
    """Return the text of a setting that holds either that text or the name of its file."""
    if not (path := named_file(given, folder, setting)):
        return given
    if not (text := read_prompt(path).strip()):
        raise InputError(f"{setting} names {path}, which is empty.")
    return text


def has_include(text: str) -> bool:
    return bool(_INCLUDE.search(text))


def as_template(text: str) -> str:
    """Return a prompt that includes no file as a template. One with no variable stays as it is."""
    return text if _VARIABLE.search(text) else re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)


def read_template(path: Path) -> str:
    """Return an arm's prompt file as one template, with the files that it includes.

    A prompt with no variable and no include is sent unchanged.
    """
    text = read_prompt(path).strip()
    if not (_VARIABLE.search(text) or has_include(text)):
        return as_template(text)
    read: dict[str, str | None] = {}

    def included(name: str) -> str:
        if name not in read:
            read[name] = None
            file = _included_file(name, path)
            read[name] = whole(file, read_prompt(file).removesuffix("\n"))
        if (found := read[name]) is None:
            raise InputError(f"{path}: the file '{name}' includes itself.")
        return found

    def whole(file: Path, source: str) -> str:
        try:
            variables(source)
            joined = with_includes(source, included)
        except ValueError as error:
            raise InputError(f"{file}, {error}.") from None
        return joined if _INCLUDE.search(source) else source

    return whole(path, text)


def _included_file(name: str, prompt: Path) -> Path:
    """Return the file that a prompt includes, from the prompt's own folder and commit.

    Its text goes to a provider, so it may be no hidden file such as .env, nor one from elsewhere.
    """
    home = (prompt.original if isinstance(prompt, FileFromGit) else prompt).parent.resolve()
    file = (home / name).resolve()
    is_near = file.is_relative_to(home) or file.is_relative_to(Path.cwd().resolve())
    if not is_near or file.name.startswith("."):
        raise InputError(
            f"{prompt} includes '{name}'. A prompt may include only files that are not hidden, "
            "under its own folder or the working folder."
        )
    if isinstance(prompt, FileFromGit):
        found: Path | None = prompt.neighbour(name)
    else:
        found = prompt.parent / name if file.is_file() else None
    if found is None:
        raise InputError(
            f"{prompt} includes '{name}', which is not found from its folder. If the tag is meant "
            "as text, put it between {% raw %} and {% endraw %}."
        )
    return found


def resolve_prompts(study: Study, files: StudyFiles) -> Study:
    """Return the study with its arms' prompt files read in, so that their text is hashed."""
    arms = dict(study.arms)
    for name, arm in study.arms.items():
        for_arm = {}
        for key, given in (("system", arm.system), ("prompt", arm.prompt)):
            if given and (path := _prompt_file(given, files, f"The {key} of arm '{name}'")):
                for_arm[key] = read_template(path)
                if key == "prompt" and not for_arm[key]:
                    raise InputError(f"The prompt of arm '{name}' names {path}, which is empty.")
        if for_arm:
            try:
                arms[name] = validated(ArmSpec, dict(arm) | for_arm)
            except InputError as error:
                raise InputError(f"In the arm '{name}', {error}") from None
    return study.model_copy(update={"arms": arms})


def _prompt_file(given: str, files: StudyFiles, setting: str) -> Path | None:
    if looks_like_a_file(name := given.strip()) and is_in_git(name, files.folder):
        return files.file(name)
    return named_file(given, files.folder, setting)


def check_prompts(study: Study, tasks: Sequence[Task], table: object) -> None:
    """Raise InputError if an arm's templates do not fit a task, or would not send it."""
    shown = set(map(column_name, study.judge.show))
    for name, arm in study.arms.items():
        if not arm.model and arm.body is None:
            continue
        # An arm need not be sent the question if it is sent a column that the judge is shown.
        needs_question = not (arm.omits_question or (arm.variables & shown and not study.user))
        part = "prompt" if arm.model else "body"
        if study.user and (secret := arm.variables.intersection(ROLE_COLUMNS)):
            raise InputError(
                f"The arm '{name}' uses {{{{ {min(secret)} }}}}, which only the simulated user may "
                "know. Put what the arm may know in another column."
            )
        for task in tasks:
            where = f"{table}, task '{task.id}'"
            try:
                _request(arm, task.for_arms())
            except ValueError as error:
                raise InputError(f"{where}: in the {part} of arm '{name}', {error}.") from None
            if needs_question and not sends_question(arm, task):
                left_out = "the task's question. Add {{ question }} to it"
                left_out += ", or move it to 'system'" * bool(arm.model)
            elif not (arm.omits_question or _sends_every_turn(arm, task, study.turns == "all")):
                variable = "question" if arm.model else "messages"
                left_out = f"all of the conversation. Add {{{{ {variable} }}}} to it"
                left_out += ", or {{ session }}" * bool(task.has_user and not arm.model)
            else:
                continue
            raise InputError(
                f"{where}: the {part} of arm '{name}' does not send {left_out}. "
                "If it is complete as it is, give the arm 'omits_question: true'."
            )


def sends_question(arm: ArmSpec, task: Task) -> bool:
    """Say whether what an arm is sent would change if the task's question did."""
    if arm.prompt is None and arm.body is None:
        return True
    asked = task.for_arms()
    # A column holds the question where it is its other name, or one of the parts that make it up.
    is_built = asked.text.startswith(tuple(f"{name}: " for name in task.columns))
    columns = {
        name: _OTHER_TEXT
        if cell in (asked.text, task.question) or (is_built and f"{name}: " in asked.text)
        else cell
        for name, cell in task.columns.items()
    }
    other = replace(asked, columns=columns, messages=[*asked.messages])
    other.messages[-1] = {"role": "user", "content": _OTHER_TEXT}
    try:
        return _request(arm, asked) != _request(arm, other)
    except ValueError:  # the template reads into a column that was replaced, or does not fit
        return True


def _sends_every_turn(arm: ArmSpec, task: Task, asks_later_turns: bool) -> bool:
    has_later_turns = task.has_user or (asks_later_turns and bool(task.later_turns))
    if arm.model:  # it gets the earlier turns as they are, and each new one through its prompt
        return not has_later_turns or "question" in arm.variables
    if task.has_user and "session" in arm.variables:  # the service keeps the turns that it is sent
        has_later_turns = False
    return not (has_later_turns or task.for_arms().messages[:-1]) or "messages" in arm.variables


def _request(arm: ArmSpec, question: Question) -> object:
    if arm.model:
        return answer_prompt(question, arm.template, arm.system, arm.context)
    return body_for(arm.body, question)
