"""A run's answers exactly as its judges see them."""

from dataclasses import dataclass, replace
from functools import cached_property

from judge.judges.blinding import Blinded, Blinder
from judge.judges.prompt import task_section
from judge.judges.rendering import pair_texts
from judge.readers.run_folder import RunFolder
from judge.records.tasks import Task
from judge.records.verdicts import Slot
from judge.study.schedule import answer_keys
from synthesis.outputs import Answer
from synthesis.prompts import column_name
from synthesis.response import Response


@dataclass(frozen=True)
class Shown(Blinded):
    """A blinded response. Its `text` depends on the pair that it is shown in."""

    response: Response = Response(answer="")  # noqa: RUF009

    @classmethod
    def plain(cls, text: str) -> "Shown":
        """Return a text that is to be shown just as it is."""
        return cls(text, scrubs=0, cut=False, response=Response(answer=text))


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
        return Blinder(blind.scrub, authors, blind.max_chars, run.manifest.methods.scrub_names)

    def task(self, key: str) -> Task:
        """Return a task as a judge may know it."""
        task = self._run.tasks[key]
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
            task_text, parts = self.task_text(self._run.tasks[answer.task]), []

            def blind(text: str) -> str:
                parts.append(self._blinder.blind(text, task_text))
                return parts[-1].text

            response = self.visible(answer).map_text(blind)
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
        history = [(turn["role"], turn["content"]) for turn in asked if turn["role"] != "system"][
            1:
        ]
        if [(turn.role, turn.content) for turn in steps[: len(history)]] == history:
            steps = steps[len(history) :]
        is_bare = len(steps) == 1 and steps[0].content == answer.answer and not steps[0].tool_calls
        return Response(
            answer=answer.answer or "",
            context=passages if self.shows_context else [],
            tool_calls=answer.tool_calls or [],
            messages=[] if is_bare else steps,
        )

    def pair(self, slot: Slot) -> tuple[Shown, Shown] | None:
        """Return a call's first and second answer, or None if either is missing."""
        one, other = map(self._run.answers.succeeded, answer_keys(self._study, slot))
        if one is None or other is None:
            return None
        first, second = self.answer(one), self.answer(other)
        texts = pair_texts(first.response, second.response)
        return replace(first, text=texts[0]), replace(second, text=texts[1])

    def prompt(self, slot: Slot) -> tuple[str, str, str] | None:
        """Return the task and both answers of a call as text, or None if an answer is missing."""
        pair = self.pair(slot)
        return pair and (self.task_text(self._run.tasks[slot.task]), pair[0].text, pair[1].text)


def prompts_shown(run: RunFolder) -> dict[tuple[str, str, str, int], tuple[str, str, str]]:
    """Return every prompt of a run, by task, first arm, second arm and sample."""
    showing = Showing(run)
    return {
        (slot.task, slot.first, slot.second, slot.sample): prompt
        for slot in sorted(run.pair_jobs)
        if slot.repeat == 1 and (prompt := showing.prompt(slot))
    }
