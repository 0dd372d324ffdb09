"""The stages that make context: embedding the evidence, and writing synthesis notes."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property

from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.folder import Event
from judge.records.tasks import Task
from judge.run import gate
from judge.run.work import Workers
from judge.study.spec import Gate
from synthesis.context.embeddings import Embeddings
from synthesis.context.entities import Entities, Facts
from synthesis.context.notes import synthesized_context, write_note
from synthesis.context.retrieval import Index, lines_of, pack
from synthesis.core.outputs import Context, Note
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client


class Contexts:
    """Makes the context of each question, by retrieval or from synthesis notes."""

    def __init__(self, inputs: Inputs, tasks: Sequence[Task], run: RunFolder, limits: Gate) -> None:
        self._evidence = inputs.corpus.records
        self._study = inputs.study
        self._tasks = tasks
        self._run = run
        self._limits = limits
        self._is_embedded = False
        self._by_question: dict[str, list[str]] = {}

    @cached_property
    def _questions(self) -> list[str]:
        return [task.for_arms().text for task in self._tasks]

    @cached_property
    def index(self) -> Index:
        return Index(self._evidence)

    async def embed(self, client: Client, workers: Workers) -> None:
        if self._is_embedded or not (model := self._study.context.embedding_model):
            return
        # This cache has no salt, so that even a --fresh run reuses the vectors.
        with closing(ReplyCache()) as cache:
            embeddings = Embeddings(client, model, cache)

            async def make(texts: Sequence[str]) -> Event:
                event = Event(event="embedding", call=await embeddings.make(texts))
                self._run.events.append(event)
                return event

            batches = embeddings.batches_to_make([*self._questions, *self.index.texts])
            await workers.run("embedding", batches, make)
        self.index.fuse_with(embeddings)
        self._is_embedded = True

    async def write_notes(
        self, client: Client, workers: Workers, arms: Sequence[str], tasks: Sequence[Task]
    ) -> None:
        notes, study, facts = self._run.notes, self._study, Facts(self._evidence)
        entities = sorted({e for task in tasks for e in self._touched(task.for_arms().text)})
        sizes = len(entities), round(len(entities) * len(self._questions) / len(tasks))
        gates = {arm: gate.OutputGate(arm, "notes", *sizes, self._limits) for arm in arms}

        async def write(job: tuple[str, str]) -> Note:
            arm, entity = job
            evidence, model = self._entities.evidence_on(entity), study.models_of(arm)["synthesis"]
            computed = facts.about(entity, evidence)
            note = await write_note(client, model, arm, entity, evidence, computed, study.synthesis)
            notes.append(note)
            gates[arm].see(note)
            return note

        wanted = [(arm, entity) for arm in arms for entity in entities]
        pending = [job for job in wanted if not notes.is_done(job, self._run.began)]
        for job in (job for job in wanted if notes.is_done(job, self._run.began)):
            gates[job[0]].see(notes.latest[job])
        await workers.run("synthesis", pending, write)
        for arm in arms:
            written = [note for entity in entities if (note := notes.succeeded((arm, entity)))]
            gate.check_citations(
                arm, [notes.latest[arm, e] for e in entities], sizes[1], self._limits
            )
            texts = (" ".join(c.text for c in n.claims if not c.computed) for n in written)
            gate.check_variety(
                arm, "synthesis notes", zip((n.entity for n in written), texts, strict=True)
            )

    def context(self, arm: str, question: str) -> Context | None:
        """Return an arm's context for a question, or None if a note that it needs has failed."""
        budget, hits = self._study.context.max_chars, self.index.search(question)
        if self._study.arms[arm].context == "retrieval":
            return pack(lines_of(hits), budget)
        notes = [self._run.notes.succeeded((arm, entity)) for entity in self._touched(question)]
        if not all(notes):
            return None
        return synthesized_context(list(filter(None, notes)), hits, question, budget)

    def check_coverage(self, tasks: Sequence[Task], synthesizes: bool) -> None:
        def is_covered(question: str) -> bool:
            hits = [self._evidence[place] for place in self.index.by_words(question)]
            return bool(self._entities.touched(question, hits, 1) if synthesizes else hits)

        uncovered = [task.id for task in tasks if not is_covered(task.for_arms().text)]
        gate.check_coverage(uncovered, len(tasks), self._limits)

    @cached_property
    def _entities(self) -> Entities:
        return Entities(self._evidence, self._study.synthesis.entities)

    def _touched(self, question: str) -> list[str]:
        if question not in self._by_question:
            hits, most = self.index.search(question), self._study.synthesis.max_entities
            self._by_question[question] = self._entities.touched(question, hits, most)
        return self._by_question[question]
