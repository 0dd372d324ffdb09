"""Gets each arm's answers, and any context that they need, and holds both to the gate."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from pathlib import Path

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.tasks import Task
from judge.run import gate
from judge.run.contexts import Contexts
from judge.run.playing import simulated_user
from judge.run.work import Workers
from judge.study.spec import Gate
from synthesis.arms import programs
from synthesis.arms.conversations import ConversationArm, SimulatedArm
from synthesis.arms.kinds import Arm, FileArm, ModelArm, SystemArm, ask_program
from synthesis.arms.services.service import Service
from synthesis.arms.simulated_user import SimulatedUser
from synthesis.arms.specs import ArmSpec
from synthesis.core.errors import Halt, InputError
from synthesis.core.models import ModelSpec, Role, is_alias
from synthesis.core.outputs import DECLINE_MARK, DECLINED, Answer, Context
from synthesis.core.prompts import Question, answer_prompt, column_name
from synthesis.core.response import Response
from synthesis.core.secrets import has_marks, redacted, redacted_reply
from synthesis.core.system_errors import ERRORED
from synthesis.llm.client import Client

_COPIED_AT_ONCE_FROM = 1000
"""Files with this many answers or more are copied in one write. A job and a write for each answer
would take most of the run's time."""


class Answering:
    """Makes a run's notes and answers, and halts where the gate finds too many of them bad."""

    def __init__(self, inputs: Inputs, tasks: Sequence[Task], run: RunFolder, limits: Gate) -> None:
        self._inputs = inputs
        self._study = inputs.study
        self._tasks = tasks
        self._run = run
        self._limits = limits
        self._declines = {
            name: set(map(_bare, (DECLINE_MARK, *arm.declines)))
            for name, arm in self._study.arms.items()
        }
        self.contexts = Contexts(inputs, tasks, run, limits)
        self.focus(None)
        asked = dict.fromkeys(arm for _, arm, _ in self.pending if inputs.can_answer)
        self._arms = {name: self._build_arm(name) for name in asked}

    def focus(self, needed: Collection[tuple[str, str, int]] | None) -> None:
        """Limit the work to these answers, by task, arm and sample. None means every answer."""
        self._wanted = [
            (task, arm, sample)
            for task in self._tasks
            for arm in self._study.arms
            for sample in range(1, self._study.samples_of(arm) + 1)
            if needed is None or (task.id, arm, sample) in needed
        ]
        self.pending = [job for job in self._wanted if self._is_pending(*job)]

    def _is_pending(self, task: Task, arm: str, sample: int) -> bool:
        """Return whether an answer is still to be asked for.

        A failure is tried again on resuming, unless the arm declined the task or is a file, which
        would only fail in the same way. An answer that is judged again stays as it was stored.
        """
        if (stored := self._inputs.stored) and (task.id, arm, sample) in stored.answers.latest:
            return False
        record = self._run.answers.latest.get((task.id, arm, sample))
        if record and (record.failure == DECLINED or self._study.arms[arm].answers):
            return False
        return not self._run.answers.is_done((task.id, arm, sample), self._run.began)

    def models(self) -> list[tuple[ModelSpec, Role]]:
        """Return the models that still have something to write."""
        study, embedder = self._study, self._study.context.embedding_model
        models: list[tuple[ModelSpec, Role]] = [
            (model, role) for arm in self._arms for role, model in study.models_of(arm).items()
        ]
        if self._arms and study.user and study.user.model:
            models.append((study.user.model, "answer"))
        retrieves = any(study.arms[arm].context for arm in self._arms)
        return [(embedder, "embedding"), *models] if embedder and retrieves else models

    async def check_before_spending(self, client: Client) -> None:
        study = self._study
        if self._inputs.arms_to_ask_afresh:
            client.trusts_names_from = self._run.first_started
        if kinds := {study.arms[arm].context for arm in self._arms} - {None}:
            self.contexts.check_coverage(self._tasks, "synthesis" in kinds)
            if embedder := study.context.embedding_model:
                await client.endpoint(embedder, "embedding").prepare()
        for arm in self._arms:
            for role, model in study.models_of(arm).items():
                capacity = await client.endpoint(model).capacity()
                if role == "synthesis":
                    available = sum(len(item.text) for item in self._inputs.corpus.records)
                    chars = min(study.synthesis.max_evidence_chars, available)
                    gate.check_budget(model, capacity, chars, "synthesis.max_evidence_chars")
                else:
                    setting = (
                        "context.max_chars" if study.arms[arm].context else "the prompt's size"
                    )
                    gate.check_budget(model, capacity, self._longest_prompt(arm), setting)
                    files = {file for task in self._tasks for file in task.files}
                    await client.endpoint(model).expect_files(model, files)

    def _longest_prompt(self, arm: str) -> int:
        spec = self._study.arms[arm]
        prompts = (
            answer_prompt(task.for_arms(), spec.template, spec.system, spec.context)
            for task in self._tasks
        )
        longest = max(sum(len(message["content"]) for message in prompt) for prompt in prompts)
        available = sum(len(item.text) for item in self._inputs.corpus.records)
        return longest + (min(self._study.context.max_chars, available) if spec.context else 0)

    async def write(self, client: Client, workers: Workers) -> None:
        """Make the pending notes, and then the answers."""
        if self.pending and not self._inputs.can_answer:
            raise Halt(
                "This judge needs more answers than the first run had when it stopped early.",
                "Give --judge with the study's file in the place of its run. That asks for the "
                "missing answers, and reuses the others and these verdicts.",
            )
        await self.write_notes(client, workers)
        await self.write_answers(client, workers)

    async def write_notes(self, client: Client, workers: Workers) -> None:
        kinds = {arm: self._study.arms[arm].context for arm in self._arms}
        if any(kinds.values()):
            await self.contexts.embed(client, workers)
        if arms := [arm for arm, kind in kinds.items() if kind == "synthesis"]:
            tasks = list({task.id: task for task, _, _ in self._wanted}.values())
            await self.contexts.write_notes(client, workers, arms, tasks)

    async def write_answers(self, client: Client, workers: Workers) -> None:
        answers = self._run.answers
        planned = Counter(arm for _, arm, _ in self._wanted)
        gates = {
            arm: gate.OutputGate(
                arm, "answers", count, len(self._tasks) * self._study.samples_of(arm), self._limits
            )
            for arm, count in planned.items()
        }
        for task, arm, sample in self._wanted:
            if not self._is_pending(task, arm, sample):
                gates[arm].see(answers.latest[task.id, arm, sample])

        expected = (column_name(each.column) for each in self._study.checks.values() if each.column)
        columns = {*self._study.columns_used(), *expected}

        async def get(job: tuple[Task, str, int]) -> Answer:
            task, arm, sample = job
            answer = self._given_before((task.id, arm, sample))
            answer = answer or await self._arms[arm].answer(client, task.for_arms(), sample)
            if self._is_declined(answer):
                answer.failure, answer.detail, answer.answer = DECLINED, answer.answer, None
            elif error := task.error_in(answer, columns):
                detail = client.redactor.error(error)
                answer = Answer(task=task.id, arm=arm, sample=sample, call=answer.call)
                answer.failure, answer.detail = ERRORED, detail
            return redacted_reply(answer, task, keep=answer.key)

        async def write(job: tuple[Task, str, int]) -> Answer:
            answers.append(answer := await get(job))
            gates[answer.arm].see(answer)
            return answer

        # Answers in files come first. They cost nothing, and may fail the gate before any call is
        # paid for.
        jobs = sorted(self.pending, key=lambda job: not self._study.arms[job[1]].answers)
        in_files = sum(bool(self._study.arms[job[1]].answers) for job in jobs)
        if in_files >= _COPIED_AT_ONCE_FROM:
            answers.extend(copied := [await get(job) for job in jobs[:in_files]])
            for answer in copied:
                gates[answer.arm].see(answer)
            jobs = jobs[in_files:]
        await workers.run("answers", jobs, write)
        for arm in planned:
            found = (answers.succeeded((task.id, a, n)) for task, a, n in self._wanted if a == arm)
            given = [answer for answer in found if answer]
            # An agent may end every task in the same words, after different actions or files.
            if all((a.tool_calls, a.files) == (given[0].tool_calls, given[0].files) for a in given):
                gate.check_variety(arm, "answers", ((a.task, t) for a in given for t in a.replies))

    def _is_declined(self, answer: Answer) -> bool:
        entry = self._inputs.ledgers.get(answer.arm, {}).get(answer.task)
        said = answer.answer is not None and _bare(answer.answer) in self._declines[answer.arm]
        return said or bool(entry and entry.declined)

    def _build_arm(self, name: str) -> Arm:
        context_for = partial(self.contexts.context, name)
        arm = build_arm(name, self._inputs, context_for)
        if user := self._study.user:
            return SimulatedArm(name, arm, self._user, user.max_turns, self._run.turns.append)
        if self._study.turns == "first" or self._study.arms[name].answers:
            return arm
        return ConversationArm(arm, {task.id: task.later_turns for task in self._tasks})

    @cached_property
    def _user(self) -> SimulatedUser:
        return simulated_user(self._inputs, self._tasks, self._run)

    def _given_before(self, key: tuple[str, str, int]) -> Answer | None:
        """Return the previous run's answer, where asking again could give nothing newer."""
        spec, previous = self._study.arms[key[1]], self._run.previous
        if not previous or not spec.model or spec.context or is_alias(spec.model.name):
            return None
        # A conversation is not copied, since the other arm may get another first message today.
        if key[1] in self._inputs.arms_to_ask_afresh or self._study.user:
            return None
        answer = previous.answers.succeeded(key)
        saw_it_all = "dropped" not in previous.manifest.possible_damage
        # An answer whose secret was replaced is not copied. Asking again gets the whole text, from
        # the reply cache or else from the model.
        return answer.as_reused() if answer and saw_it_all and not has_marks(answer) else None


def _bare(phrase: str) -> str:
    return phrase.casefold().replace("\u2019", "'").strip(" .")


def build_arm(name: str, inputs: Inputs, context_for: Callable[[str], Context | None]) -> Arm:
    """Return one of the study's arms. `context_for` gives a context arm a question's context."""
    spec, folder = inputs.study.arms[name], inputs.folder.resolve()
    if spec.model:
        context = context_for if spec.context else None
        return ModelArm(name, spec.model, spec.template, spec.system, context, spec.tools)
    if spec.answers:
        file = inputs.answer_files[name]
        return FileArm(name, file.samples_of, file.unused)
    watched = inputs.watched[name]
    # A turn from the cache would be missing from the system's session.
    version = None if spec.may_change or inputs.study.user else _version(spec, folder, watched)
    has_files = any(task.files for task in inputs.planned)
    if has_files and spec.command and spec.input != "json":
        raise _would_miss_files(name, "Give it `input: json`, and read the task's `files`")
    if has_files and spec.body is not None and spec.variables.isdisjoint({"files", "messages"}):
        raise _would_miss_files(name, "Add {{ files }} or {{ messages }} to its body")
    if spec.command:
        command = partial(_ask_command, spec, spec.command, folder)
        return SystemArm(name, partial(ask_program, command), version)
    if spec.url:
        remembers = bool(inputs.study.user) and "session" in spec.variables
        service = Service(spec.url, spec.method, spec.headers, spec.body, spec.reply, remembers)
        service.check_environment()
        return SystemArm(name, service.ask, version)
    given = inputs.code.get(target := spec.callable or "")
    files = [folder / path for path in watched]
    function = given.value if given else programs.load_function(target, folder, files)
    if has_files and inspect.signature(function).parameters.keys().isdisjoint({"files", "task"}):
        raise _would_miss_files(name, "Give its function a second parameter, named `files`")
    return SystemArm(name, partial(ask_program, partial(programs.ask_function, function)), version)


def _would_miss_files(arm: str, fix: str) -> InputError:
    return InputError(f"The tasks have pictures or PDFs, which would not reach '{arm}'. {fix}.")


def _version(spec: ArmSpec, folder: Path, watched: dict[str, str]) -> list[object]:
    """Return all that is known to shape a system's answers, for their cache keys."""
    # Stored cache keys must stay valid, so these settings join a key only where they are set.
    optional = spec.model_dump(
        include={"version", "output", "url", "method", "headers", "body", "reply"},
        exclude_defaults=True,
    )
    return [str(folder), spec.command, spec.input, spec.callable, watched, *optional.items()]


async def _ask_command(
    spec: ArmSpec, command: Sequence[str], folder: Path, question: Question
) -> Response:
    printed = await programs.run_command(command, folder, question, spec.input == "json")
    if spec.output == "text":
        return Response(answer=printed)
    try:
        return Response.model_validate_json(printed, context={"folder": folder})
    except ValueError as error:
        problem = " ".join(str(error).split("[type=")[0].splitlines()[1:]).strip()
        raise programs.ProgramError(
            f"its output is no response in JSON ({problem}); it began: {redacted(printed)[:200]}"
        ) from None
