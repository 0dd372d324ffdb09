"""A run's answers exactly as its judges, and the models that grade its checks, see them."""

from dataclasses import dataclass, replace
from functools import cached_property

from judge.assessors.blinding import Blinded, Blinder
from judge.assessors.prompts import task_section
from judge.assessors.rendering import pair_texts
from judge.readers.run_folder import RunFolder
from judge.readers.tables.columns import CONTEXT_COLUMNS
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.study.checks import CheckSpec
from judge.study.schedule import answer_keys
from synthesis.core.content import files_in, including_marked
from synthesis.core.outputs import Answer
from synthesis.core.prompts import column_name
from synthesis.core.response import Response


@dataclass(frozen=True)
class Shown(Blinded):
    """A blinded response. Its `text` depends on the pair that it is shown in."""

    response: Response = Response(answer="")  # noqa: RUF009

    @classmethod
    def plain(cls, text: str) -> "Shown":
        """Return a text that is to be shown just as it is."""
        response = Response(answer=text, files=[file.blinded() for file in files_in(text)])
        return cls(text, scrubs=0, cut=False, response=response)


class Showing:
    """Blinds a run's answers under the rules that the run was made with."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._study = run, run.study
        self.columns = run.study.judge.show
        """The task's columns that are shown beside the question."""
        self.shows_context = run.rubric.shows_context
        self._shown: dict[tuple[str, str, int], Shown] = {}

    @cached_property
    def _blinder(self) -> Blinder:
        run, blind = self._run, self._study.blind
        authors = [name for arm in self._study.arms for name in run.manifest.authors[arm]]
        authors += [name for arm in self._study.arms for name in run.served_authors(arm)]
        return Blinder(blind.scrub, authors, blind.max_chars, run.manifest.scrub_names)

    def task(self, key: str) -> Task:
        """Return a task as a judge may know it."""
        task = self._run.tasks[key]
        if task.files:
            task = task.model_copy(update={"files": tuple(f.blinded() for f in task.files)})
        if not self._study.tasks_come_from_answers:
            return task
        # Its other columns hold one arm's answer and author, which would give that arm away.
        shown = set(map(column_name, self.columns))
        columns = {name: cell for name, cell in task.columns.items() if name in shown}
        return task.model_copy(update={"columns": columns})

    def task_text(self, task: Task) -> str:
        """Return the part of a judge's prompt that shows the task."""
        return task_section(task, self.columns)

    def blind(self, text: str, task: str) -> Blinded:
        """Return one text of an answer to a task, scrubbed and cut."""
        return self._blinder.blind(text, self.task_text(self._run.tasks[task]))

    def answer(self, answer: Answer) -> Shown:
        """Return an answer with every text in it scrubbed and cut."""
        if answer.key not in self._shown:
            task_text, parts, texts = self.task_text(self._run.tasks[answer.task]), [], []

            def blind(text: str) -> str:
                texts.append(text)
                parts.append(self._blinder.blind(text, task_text))
                return parts[-1].text

            response = self.visible(answer).map_text(blind)
            # A cut or a scrub may take a file's mark, so all the files are also listed.
            if files := including_marked(response.files, *texts):
                response = response.model_copy(update={"files": [f.blinded() for f in files]})
            self._shown[answer.key] = Shown(
                text=response.answer,
                scrubs=sum(part.scrubs for part in parts),
                cut=any(part.cut for part in parts),
                erased=sum(part.erased for part in parts),
                response=response,
            )
        return self._shown[answer.key]

    def visible(self, answer: Answer) -> Response:
        """Return the parts of an answer that judges are shown, before any blinding."""
        passages = answer.passages or ([answer.context] if answer.context else [])
        steps, asked = answer.steps, self._run.tasks[answer.task].for_arms().messages
        # A transcript may repeat the conversation that the task itself holds.
        turns = [(turn["role"], turn["content"]) for turn in asked if turn["role"] != "system"]
        history = turns[1:]
        if [(turn.role, turn.content) for turn in steps[: len(history)]] == history:
            steps = steps[len(history) :]
        is_bare = len(steps) == 1 and steps[0].content == answer.answer and not steps[0].tool_calls
        return Response(
            answer=answer.answer or "",
            context=passages if self.shows_context else [],
            tool_calls=answer.tool_calls or [],
            messages=[] if is_bare else steps,
            files=answer.files or [],
        )

    def pair(self, job: Job) -> tuple[Shown, Shown] | None:
        """Return a call's first and second answer, or None if either is missing."""
        one, other = map(self._run.answers.succeeded, answer_keys(self._study, job))
        if one is None or other is None:
            return None
        first, second = self.answer(one), self.answer(other)
        texts = pair_texts(first.response, second.response)
        if texts == (first.text, second.text):  # as with any two plain answers
            return first, second
        return replace(first, text=texts[0]), replace(second, text=texts[1])

    def prompt(self, job: Job) -> tuple[str, str, str] | None:
        """Return the task and both answers of a call as text, or None if an answer is missing."""
        pair = self.pair(job)
        return pair and (self.task_text(self._run.tasks[job.task]), pair[0].text, pair[1].text)


def prompts_shown(run: RunFolder) -> dict[tuple[str, str, str, int], tuple[str, str, str]]:
    """Return every prompt of a run, by task, first arm, second arm and sample."""
    showing = Showing(run)
    return {
        (job.task, job.first, job.second, job.sample): prompt
        for job in sorted(run.pair_jobs)
        if job.repeat == 1 and (prompt := showing.prompt(job))
    }


class CheckShowing(Showing):
    """Adds to what every judge sees the columns and the context that one check asks for."""

    def __init__(self, run: RunFolder, check: CheckSpec) -> None:
        super().__init__(run)
        self._check = check
        self.shows_context |= check.rubric_shows_context or any(
            name in CONTEXT_COLUMNS for name in check.columns_shown
        )
        # In a file of answers, a context is one arm's, and is shown with that arm's answer alone.
        own = CONTEXT_COLUMNS if run.study.tasks_come_from_answers else ()
        known = {*own, *map(column_name, self.columns)}
        self._added = [name for name in check.columns_shown if name not in known]
        self.columns = (*self.columns, *self._added)

    def task_of(self, answer: Answer) -> Task:
        """Return an answer's task. A shown column may also come from the answer's own row."""
        whole, task = self._run.tasks[answer.task], self.task(answer.task)
        beside = {name: cell for name, cell in (answer.unused or {}).items() if name in self._added}
        if self._study.tasks_come_from_answers:
            listed = column_name(self._check.checklist or "")
            items = {name: cell for name, cell in whole.columns.items() if name == listed}
            return task.model_copy(update={"columns": task.columns | items | beside})
        return task.model_copy(update={"columns": beside | task.columns})
