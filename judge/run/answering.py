"""The stages before judging: context, then answers, each behind the gate."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from judge.readers.inputs import Inputs
from judge.readers.run_folder import RunFolder
from judge.records.tasks import Task
from judge.run import gate
from judge.run.arm_kinds import build_arm
from judge.run.contexts import Contexts
from judge.run.work import Workers
from judge.study.spec import Gate
from synthesis.aliases import is_alias
from synthesis.arms import Arm
from synthesis.conversations import ConversationArm
from synthesis.llm.client import Client
from synthesis.models import ModelSpec, Role
from synthesis.outputs import DECLINE_MARK, DECLINED, Answer
from synthesis.prompts import answer_prompt
from synthesis.secrets import has_marks, redacted_reply

_COPIED_AT_ONCE_FROM = 1000
"""From this many answers in files on, a job and a write for each would be most of a run's time."""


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
        self._arms = {
            name: self._build_arm(name) for name in dict.fromkeys(j[1] for j in self.pending)
        }

    def focus(self, needed: Collection[tuple[str, str, int]] | None) -> None:
        """Limit the work to these answers, by task, arm and sample."""
        self._wanted = [
            (task, arm, sample)
            for task in self._tasks
            for arm in self._study.arms
            for sample in range(1, self._study.samples_of(arm) + 1)
            if needed is None or (task.id, arm, sample) in needed
        ]
        self.pending = [job for job in self._wanted if self._is_pending(*job)]

    def _is_pending(self, task: Task, arm: str, sample: int) -> bool:
        """Return whether an answer is to be asked for. A file's failure would only recur."""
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
        retrieves = any(study.arms[arm].context for arm in self._arms)
        return [(embedder, "embedding"), *models] if embedder and retrieves else models

    async def check_before_spending(self, client: Client) -> None:
        study = self._study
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

        async def get(job: tuple[Task, str, int]) -> Answer:
            task, arm, sample = job
            answer = self._given_before((task.id, arm, sample))
            answer = answer or await self._arms[arm].answer(client, task.for_arms(), sample)
            if self._is_declined(answer):
                answer.failure, answer.detail, answer.answer = DECLINED, answer.answer, None
            return redacted_reply(answer, task, keep=answer.key)

        async def write(job: tuple[Task, str, int]) -> Answer:
            answers.append(answer := await get(job))
            gates[answer.arm].see(answer)
            return answer

        # Files first: they are free, and may be what fails the gate.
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
            # An agent may end every task in the same words, after different actions.
            if all(answer.tool_calls == given[0].tool_calls for answer in given):
                gate.check_variety(arm, "answers", ((a.task, a.answer or "") for a in given))

    def _is_declined(self, answer: Answer) -> bool:
        entry = self._inputs.ledgers.get(answer.arm, {}).get(answer.task)
        said = answer.answer is not None and _bare(answer.answer) in self._declines[answer.arm]
        return said or bool(entry and entry.declined)

    def _build_arm(self, name: str) -> Arm:
        context_for = partial(self.contexts.context, name)
        arm = build_arm(name, self._inputs, context_for)
        if self._study.turns == "first" or self._study.arms[name].answers:
            return arm
        return ConversationArm(arm, {task.id: task.later_turns for task in self._tasks})

    def _given_before(self, key: tuple[str, str, int]) -> Answer | None:
        """Return the previous run's answer, where asking again could give nothing newer."""
        spec, previous = self._study.arms[key[1]], self._run.previous
        if not previous or not spec.model or spec.context or is_alias(spec.model.name):
            return None
        answer = previous.answers.succeeded(key)
        is_checked = previous.manifest.methods.checks_input_tokens
        # The reply cache can put a secret back, or else has the model asked again.
        return answer.as_reused() if answer and is_checked and not has_marks(answer) else None


def _bare(phrase: str) -> str:
    return phrase.casefold().replace("\u2019", "'").strip(" .")
