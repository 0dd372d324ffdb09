"""Builds a study from a function's arguments, so that the user need not write a study file."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from judge.readers.logs import Log
from judge.readers.logs.runs import is_run
from judge.readers.study.arm_files import StudyFiles
from judge.readers.study.check_files import read_checks
from judge.readers.study.loading import load_code
from judge.readers.study.prompt_files import read_template, sends_question
from judge.readers.study.yaml_files import validated
from judge.readers.tables.columns import ANSWER_FIELDS, TASK_FIELDS, ColumnPaths, option
from judge.readers.tables.in_memory import InMemory, Table, answers_table, as_table, tasks_table
from judge.readers.tables.rows import paths_found_in
from judge.readers.tables.text import AnyPath
from judge.readers.traces import is_traces
from judge.run.arm_sources import (
    chat_service,
    holds_answers,
    is_address,
    is_model_name,
    names_for_models,
    names_for_pair,
    run_and_arm,
    spellings_of,
    takes_a_model,
)
from judge.study.spec import Study, TraceSpec
from synthesis.arms.specs import as_list
from synthesis.core.errors import InputError
from synthesis.core.models import LOCAL_PREFIX
from synthesis.core.prompts import variables
from synthesis.llm.prices import provider_of

ArmSource = AnyPath | Iterable[Any] | Callable[..., Any]
Models = str | Sequence[str] | None
JudgeSource = Any
"""A model's name or settings, a Judge, a function, or a list of these."""

ChecksSource = AnyPath | Mapping[str, Any]
"""A file of checks, or by name each check's settings, function or Grader."""

UserSource = str | Mapping[str, Any] | Callable[..., str | None]

_FUNCTION = re.compile(r"[\w.]+:\w+")


def trace_settings(options: Mapping[str, Any]) -> TraceSpec:
    """Return how a function's options say that traces are to be read."""
    return validated(TraceSpec, {name: options[name] for name in TraceSpec.model_fields})


class StudyBuilder:
    """Collects arms and judges, and keeps those that exist only in memory in `supplied`."""

    def __init__(
        self,
        tasks: Any,
        model: Models,
        max_tokens: int | None,
        paths: ColumnPaths,
        traces: TraceSpec,
    ) -> None:
        self.supplied: dict[str, Any] = {}
        """Tables, functions and judges, by the name that the study has for them."""
        self._tasks = None if tasks is None else self._named(tasks_table(tasks), "tasks")
        self._models: list[str] = as_list(model or [])
        if not all(isinstance(each, str) for each in self._models):
            raise InputError("model takes a model's name, or a list of names.")
        self._model = self._models[0] if len(self._models) == 1 else None
        self._max_tokens = max_tokens
        self._system: str | None = None
        self._arms: dict[str, dict[str, Any]] = {}
        self._judges: list[dict[str, Any]] = []
        self._checks: dict[str, Any] = {}
        self._user: dict[str, Any] = {}
        self._tables: dict[str, dict[str, str]] = {}
        """The tables of answers, each with the `--column` paths that match something in it."""
        self.files = StudyFiles(Path(), self.supplied, traces)
        """Reads the study's tables, and keeps them so that none is read twice."""
        self._paths = paths
        self._task_columns: dict[str, str] = {}
        if self._tasks:
            self._task_columns = paths_found_in(self.files.table(self._tasks), paths, TASK_FIELDS)

    def set_user(self, given: UserSource | None, max_turns: int | None) -> None:
        """Give the study a simulated user. This comes first, since it changes what a task is."""
        if given is None:
            if max_turns is not None:
                raise InputError("--max-turns needs --user.")
            return
        self.files.has_user, self._user = True, {"max_turns": max_turns}
        if callable(given):
            self._user["callable"] = self._supply("user", given)
        elif isinstance(given, str) and _FUNCTION.fullmatch(given) and not is_model_name(given):
            self._user["callable"] = given
        elif isinstance(given, str | Mapping):
            settings = {"name": given} if isinstance(given, str) else dict(given)
            self._user["model"] = {"max_tokens": self._max_tokens} | settings
        else:
            raise InputError(
                f"user takes a model's name or a function, not {type(given).__name__}."
            )

    def add_arms(
        self, sources: Sequence[ArmSource], names: Sequence[str] | None, authors: Mapping[str, str]
    ) -> None:
        """Add the arms, the baseline first.

        A prompt gives one for each model, and a log that holds several systems one for each.
        """
        is_named_by_model = names is None and len(sources) == 1
        names = names_for_pair(sources) if names is None else names
        if isinstance(names, str) or len({str(n).casefold() for n in names}) != len(sources):
            raise InputError(f"names takes {len(sources)} different names, the baseline's first.")
        for name, source in zip(names, sources, strict=True):
            if len(self._models) > 1 and takes_a_model(source):
                for short, model in zip(names_for_models(self._models), self._models, strict=True):
                    own = short if is_named_by_model else f"{name}/{short}"
                    self._add_arm(own, self._arm(own, source, model))
                continue
            self._add_arm(name, arm := self._arm(name, source, self._model))
            if len(sources) > 1:
                self._refuse_several_stored(arm)
        if len(self._models) > 1 and len(self._arms) == len(sources):
            raise InputError(
                "Several --model need a prompt or a URL to be tried with. To say who wrote "
                "a file's answers, use --author ARM=MODEL."
            )
        self._arms = {
            system or name: arm | ({"system_name": system} if system else {})
            for name, arm in self._arms.items()
            for system in self._systems_in(arm, is_alone=len(self._arms) == 1)
        }
        written_elsewhere = [name for name, arm in self._arms.items() if "model" not in arm]
        if unknown := set(authors) - set(written_elsewhere):
            known = ", ".join(written_elsewhere)
            raise InputError(f"--author names '{min(unknown)}', not one of: {known}.")
        for name in written_elsewhere:
            arm = self._arms[name]
            author = authors.get(name) or arm.get("author") or self._author_of(arm)
            arm["author"] = author and author.split(",")

    def _add_arm(self, name: str, arm: dict[str, Any]) -> None:
        if self._arms.setdefault(name, arm) is not arm:
            raise InputError(f"Two arms would be named '{name}'. Rename one's file.")

    def set_system(self, file: AnyPath | None) -> None:
        """Give each arm that asks a model this file's text as its system prompt."""
        if file is None:
            return
        for name, arm in self._arms.items():
            if "url" in arm or "callable" in arm:
                raise InputError(f"--system cannot reach {name}, which is your own system.")
        if not any("model" in arm for arm in self._arms.values()):
            raise InputError("--system has no use: every arm's answers are already written.")
        if not (text := read_template(self.files.file(str(file)))):
            raise InputError(f"--system names {file}, which is empty.")
        self._system = text

    def add_graded_arm(self, source: ArmSource, name: str | None) -> None:
        """Add the one arm of a study that only grades. In a log, `name` chooses a system."""
        label = name or spellings_of(source, "system")[0]
        self._arms[label] = arm = self._arm(label, source, self._model)
        log = self._log_of(arm) if name else None
        if log and len(log.systems) > 1:
            arm.setdefault("system_name", name)
        if "model" not in arm and (author := self._author_of(arm)):
            arm["author"] = author.split(",")

    def _author_of(self, arm: dict[str, Any]) -> str | None:
        """Return --model as the author of an arm's answers, unless a run has recorded theirs."""
        return None if self._is_stored(arm) else self._model

    def _is_stored(self, arm: dict[str, Any]) -> bool:
        return "answers" in arm and is_run(Path(arm["answers"]))

    def _refuse_several_stored(self, arm: dict[str, Any]) -> None:
        log = self._log_of(arm) if self._is_stored(arm) and not arm.get("system_name") else None
        if log and len(log.systems) > 1:
            choices = " or ".join(f"{log.path}#{name}" for name in log.systems)
            raise InputError(f"The run in {log.path} has several arms. Name one: {choices}.")

    def add_checks(self, given: ChecksSource, ask: str | None = None) -> None:
        """Add the checks of a file or a mapping, and the check `ask` for a question."""
        if isinstance(given, str | PathLike):
            self._checks = dict(checks := read_checks(Path(given)))
            for target in filter(None, (spec.callable for spec in checks.values())):
                self.supplied[target] = load_code(target, Path(given).parent).value
        elif isinstance(given, Mapping):
            self._checks = {name: self._check(name, check) for name, check in given.items()}
        else:
            raise InputError("checks takes a file, or a mapping from each check's name to it.")
        if ask is not None:
            if "ask" in self._checks:
                raise InputError("--ask makes the check 'ask', which the checks already have.")
            self._checks["ask"] = {"ask": ask}
        if not self._checks:
            raise InputError("There are no checks. Give one such as 'exact: {equals: reference}'.")

    def _check(self, name: str, check: Any) -> Any:
        if not isinstance(check, Mapping):
            is_code = callable(check) or hasattr(check, "grade")
            return {"callable": self._supply(name, check)} if is_code else check
        settings = dict(check)
        if isinstance(settings.get("json_schema"), Mapping):
            settings["json_schema"] = json.dumps(dict(settings["json_schema"]))
        if not isinstance(settings.get("callable", ""), str):
            settings["callable"] = self._supply(name, settings["callable"])
        return settings

    def add_judges(self, given: JudgeSource) -> None:
        """Add one judge, or each of a list. None adds no judge."""
        if given is None:
            return
        for judge in given if isinstance(given, list | tuple) else [given]:
            if isinstance(judge, str):
                self._judges.append({"name": judge, "max_tokens": self._max_tokens})
            elif isinstance(judge, Mapping):
                budget = {} if "callable" in judge else {"max_tokens": self._max_tokens}
                self._judges.append(budget | dict(judge))
            elif callable(judge) or hasattr(judge, "compare"):
                name = _name_of(judge)
                self._judges.append({"name": name, "callable": self._supply(name, judge)})
            else:
                kind = type(judge).__name__
                raise InputError(f"judge takes a model's name, a function or a Judge, not {kind}.")

    def set_addresses(self, shared: str | None, of_model: str | None, of_judge: str | None) -> None:
        """Give the models their addresses, such that no key goes to another provider's server.

        An address is for the provider of the first model that it could be meant for. So a `shared`
        one reaches the judge only if no model of another provider answers there.
        """
        answering = [arm["model"] for arm in self._arms.values() if "model" in arm]
        judging = [judge for judge in self._judges if "callable" not in judge]
        playing = [self._user["model"]] if "model" in self._user else []
        for flag, address, models in (
            ("--model-api-base", of_model, answering),
            ("--judge-api-base", of_judge, judging),
            ("--api-base", shared, answering + judging + playing),
        ):
            remote = [m for m in models if not str(m.get("name")).startswith(LOCAL_PREFIX)]
            remote = [model for model in remote if "api_base" not in model]
            if address and not remote and flag != "--api-base":
                raise InputError(f"{flag} has no use: no such model is asked at an address.")
            providers = [provider_of(str(model.get("name"))) for model in remote]
            for model, provider in zip(remote, providers, strict=True):
                if address and provider == providers[0]:
                    model["api_base"] = address

    def study(self, repeats: int | None, **settings: Any) -> Study:
        """Return the study, with these further top-level settings."""
        self._paths.check_all_found()
        tasks = self._tasks or self._table_with_questions()
        study = validated(
            Study,
            {
                "name": "-vs-".join(self._arms),
                "tasks": tasks,
                "columns": self._columns_of_tasks(tasks) or None,
                "arms": self._arms,
                "skip_unanswered": bool(self._tables),
                "judge": {"models": self._judges, "repeats": repeats if self._judges else None},
                "checks": self._checks,
                "traces": self.files.traces,
                "user": self._user or None,
                **settings,
            },
        )
        return self._with_system_prompts(study)

    def _arm(self, name: str, source: ArmSource, model: str | None) -> dict[str, Any]:
        if callable(source):
            return {"callable": self._supply(name, source)}
        if is_address(source):
            return chat_service(str(source), model, self._max_tokens)
        if is_model_name(source):
            return {"model": {"name": source, "max_tokens": self._max_tokens}}
        if stored := run_and_arm(source):
            self._tables[folder := str(stored[0])] = {}
            named = {"system_name": stored[1]} if stored[1] else {}
            return {"answers": folder, "columns": None, **named}
        table: Table
        if isinstance(source, str | PathLike):
            if not holds_answers(table := self.files.file(str(source))):
                return self._prompt_arm(table, model)
        elif self._tasks:
            tasks = self.files.tasks(self._tasks, columns=self._task_columns)
            table = answers_table(source, name, tasks, self._paths)
        else:
            try:
                table = as_table(source, name)
            except InputError as error:
                raise InputError(f"{error} Answers without their questions need tasks=.") from None
        file = self._named(table, f"answers of {name}")
        self._tables[file] = self._columns_of_answers(file)
        return {"answers": file, "columns": self._tables[file] or None}

    def _columns_of_tasks(self, table: str) -> dict[str, str]:
        found = self._task_columns if self._tasks else self._tables[table]
        return {name: path for name, path in found.items() if name in TASK_FIELDS}

    def _columns_of_answers(self, name: str) -> dict[str, str]:
        """Return the paths that apply to a table of answers, which may hold the tasks too."""
        fields = ANSWER_FIELDS if self._tasks else ANSWER_FIELDS + TASK_FIELDS
        found = paths_found_in(table := self.files.table(name), self._paths, fields)
        path = self._paths.given.get("answer")
        # The table's own `answer` column may hold the reference answers, so it is no fallback.
        if path and "answer" not in found and not self.files.log(name, found):
            raise InputError(
                f"{option('answer', path)} matches nothing in {table}. Where the files differ, "
                f"give a path for each: {option('answer', f'{path} || OTHER')}."
            )
        return found

    def _log_of(self, arm: dict[str, Any]) -> Log | None:
        return self.files.log(arm["answers"], arm["columns"]) if "answers" in arm else None

    def _systems_in(self, arm: dict[str, Any], is_alone: bool) -> Sequence[str | None]:
        """Return the names of the systems in a log that is the only arm, or else `[None]`."""
        if not is_alone:
            return [None]
        log = self._log_of(arm)
        if log is None or len(log.systems) < 2 or "system_name" in arm:
            raise InputError("Give a second arm. It may be left out only for a log with several.")
        self.files.baseline_from_rows = log.has_systems_in_row_order
        return list(log.systems)

    def _prompt_arm(self, path: Path, model: str | None) -> dict[str, Any]:
        """Return the arm for a prompt file, which is a system prompt if it has no variable."""
        if not path.exists() and _FUNCTION.fullmatch(str(path)):
            raise InputError(
                f"{path} is no file, here or in git. If it names a function, give it as an arm's "
                "`callable` in a study file, or pass the function itself in Python."
            )
        if path.is_dir() or (not path.exists() and "#" in path.name):
            raise InputError(f"{path} is neither a file nor a run's folder, and holds no traces.")
        if not model:
            raise InputError(
                f"{path} is not a file of answers, so it is taken for a prompt. "
                "A prompt needs --model, to answer with, and --tasks."
            )
        arm = {"model": {"name": model, "max_tokens": self._max_tokens}}
        text = read_template(path)
        return {**arm, "prompt" if variables(text) else "system": text}

    def _with_system_prompts(self, study: Study) -> Study:
        """Return the study with each file that never shows the question as a system prompt."""
        arms, used = dict(study.arms), study.columns_used()
        is_answers = study.tasks_come_from_answers
        for name, arm in arms.items():
            tasks = (
                self.files.tasks(study.tasks, used, study.columns, is_answers) if arm.prompt else []
            )
            if tasks and not any(sends_question(arm, task) for task in tasks):
                arms[name] = arm.model_copy(update={"system": arm.prompt, "prompt": None})
            if self._system and arms[name].system:
                raise InputError(
                    f"{name} would have two system prompts: --system, and its own file, which "
                    "does not show the question. Add {{ question }} to that file to send it as the "
                    "user's message, or have it {% include %} the shared text."
                )
            if self._system and arm.model:
                arms[name] = arm.model_copy(update={"system": self._system})
        return study.model_copy(update={"arms": arms})

    def _table_with_questions(self) -> str:
        readable, problems = [], []
        for table in self._tables:
            try:
                self.files.tasks(table, columns=self._columns_of_tasks(table), gives_answers=True)
                readable.append(table)
            except InputError as error:
                problems.append(error)
        if problems and not readable:
            raise InputError(f"{problems[0]} The questions may also come from --tasks.")
        if not readable:
            raise InputError("There are no questions to ask. Give them with --tasks.")
        # Traces are paired with any tasks by question, but a table finds its tasks by id.
        return min(readable, key=lambda table: is_traces(Path(table)))

    def _named(self, table: Table, role: str) -> str:
        """Return what the study calls a table: a file's path, or a name for one in memory."""
        if not isinstance(table, InMemory):
            return f"{table}"  # REV:PATH for a file from git, where str() would give its copy
        self.supplied[f"<{role}>"] = table
        return f"<{role}>"

    def _supply(self, name: str, code: Any) -> str:
        """Keep the code, and return a `module:name` for it: its real one if it can be imported."""
        module, own_name = getattr(code, "__module__", ""), getattr(code, "__name__", "")
        target = f"{module}:{own_name}"
        if getattr(sys.modules.get(module), own_name, None) is not code:
            target = f"in_memory:{re.sub(r'[^0-9A-Za-z]+', '_', name)}_{len(self.supplied)}"
        self.supplied[target] = code
        return target


def _name_of(code: Any) -> str:
    name: str = getattr(code, "__name__", type(code).__name__)
    return name if name.isidentifier() else "function"
