"""Does a run's pending jobs, stores their records, and halts if a judge or check only fails."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence

from judge.analysis.observations.damage import DamageFinder
from judge.assessors.checks.asking import build_grader
from judge.assessors.checks.verifier import Verifier
from judge.assessors.judges.asking import Brief
from judge.assessors.judges.kinds import build_judge
from judge.assessors.prompts import fixed_text
from judge.assessors.showing import CheckShowing, Showing
from judge.assessors.user_code import check_takes_files
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.grades import GradeRecord, Verification
from judge.records.jobs import BY_CODE, VERIFIER, Job
from judge.records.tasks import Task
from judge.records.verdicts import Verdict
from judge.run import gate
from judge.run.assessments import ShownPair, grade_on, shown_answer, shown_pair, verdict_on
from judge.run.code_grades import grade_by_code
from judge.run.contexts import Contexts
from judge.run.work import Workers
from judge.stats.decision import MAX_LOST_SHARE
from judge.study.schedule import answer_keys
from synthesis.core.errors import Halt
from synthesis.core.outputs import Answer
from synthesis.llm.client import Client

Assessment = Verdict | GradeRecord | Verification
Assessor = Callable[[Job], Awaitable[Assessment]]

_FAILURES_BEFORE_GIVING_UP = 50


class Assessing:
    """Has a study's judges, checks and verifier assess its answers."""

    def __init__(self, inputs: Inputs, run: RunFolder, contexts: Contexts) -> None:
        self._inputs, self._study, self._run, self._contexts = inputs, inputs.study, run, contexts
        field, previous = run.manifest.reason_field, run.previous
        self._brief = Brief.of_run(run)
        # Verdicts that were given under another prompt are not reused.
        is_same_prompt = previous and previous.manifest.reason_field == field
        self._previous = DamageFinder(previous) if previous and is_same_prompt else None
        records: list[Assessment] = [*run.verdicts.records, *run.grades.records]
        made = (each.key for each in records if not each.failure)
        self._has_answered = {(_stage(job), job.judge) for job in made}
        self._failures = Counter[tuple[str, str]]()
        self._answers_graded_by_code: int | None = None

    def pending(self, jobs: Iterable[Job]) -> list[Job]:
        """Return the jobs that still need a call, and whose answers exist."""
        run = self._run
        return [
            job
            for job in jobs
            if job.judge != BY_CODE
            and not run.journal_of(job).is_done(job, run.began)
            and all(map(run.answers.succeeded, answer_keys(self._study, job)))
        ]

    async def check_before_spending(self, client: Client, tasks: Sequence[Task]) -> None:
        """Halt if so many pairs are too long for a judge's window that the run would be invalid."""
        if not self._study.is_pairwise:
            return
        most = self._study.blind.max_chars
        known = [file.responses for file in self._inputs.answer_files.values()]
        targets = [entry.callable for entry in self._study.judge.members if entry.callable]
        if targets and any(each.files for arm in known for each in arm.values()):
            for target in targets:
                check_takes_files(self._inputs.code[target])

        def prompt_chars(task: Task) -> int:
            shown = (len(arm[task.id].answer[:most]) for arm in known if task.id in arm)
            return len(self._brief.task_text(task)) + sum(sorted(shown)[-2:])

        sizes = sorted(map(prompt_chars, tasks), reverse=True)
        for entry in (entry for entry in self._study.judge.members if not entry.callable):
            own = fixed_text(entry, self._brief.instructions)
            chars, model = len(own) + sizes[int(MAX_LOST_SHARE * len(sizes))], entry.model
            capacity = await client.endpoint(model).capacity()
            gate.check_budget(model, capacity, chars, "blind.max_chars, the answers' length")

    def grade_by_code(self) -> None:
        """Run the built-in code checks, unless no answer has come since they last ran."""
        if self._answers_graded_by_code != len(self._run.answers.records):
            grade_by_code(self._run, self._study)
            self._answers_graded_by_code = len(self._run.answers.records)

    async def assess(self, client: Client, workers: Workers, jobs: Iterable[Job]) -> None:
        """Do those of these jobs that are pending, one stage after another."""
        self.grade_by_code()
        by_stage: dict[str, list[Job]] = {}
        for job in self.pending(jobs):
            by_stage.setdefault(_stage(job), []).append(job)
        assessors = {"judging": self._judges, "grading": self._graders, "verifying": self._verifier}
        for stage, own in by_stage.items():
            if stage == "verifying":
                await self._contexts.embed(client, workers)
            assessor = assessors[stage](client)
            workers.at_most.setdefault(stage, len(own))
            for wave in self._copies_last(own) if stage == "grading" else [own]:
                await workers.run(stage, wave, assessor, self._keep)

    def _answer(self, job: Job) -> Answer:
        return self._run.answers.latest[job.task, job.first, job.sample]

    def _judges(self, client: Client) -> Assessor:
        showing, entries = Showing(self._run), self._study.judge.by_label()
        judges = {
            label: build_judge(entry, self._brief, client, self._inputs.code)
            for label, entry in entries.items()
        }

        async def compare(job: Job) -> Verdict:
            pair = shown_pair(showing, job)
            return self._judged_before(job, pair) or await verdict_on(job, judges[job.judge], pair)

        return compare

    def _judged_before(self, job: Job, pair: ShownPair) -> Verdict | None:
        """Return the verdict that the previous run got on these very answers, if it has one."""
        run, finder = self._run.previous, self._previous
        if not (run and finder and (verdict := run.verdicts.succeeded(job))):
            return None
        is_same = finder.showing.pair(job) == pair[1:]
        return verdict.as_reused() if is_same and not finder.was_dropped(verdict) else None

    def _graders(self, client: Client) -> Assessor:
        run, judge = self._run, self._study.grading_judge
        # A folder keeps the prompt that it began with, and so what its graders are offered.
        specs = {
            name: spec.model_copy(update={"may_not_apply": run.study.checks[name].may_not_apply})
            for name, spec in self._study.checks.items()
        }
        showings = {name: CheckShowing(run, specs[name]) for name in self._study.paid_checks}
        code, field = self._inputs.code, run.manifest.reason_field
        graders = {
            name: build_grader(specs[name], judge, showing.task_text, client, code, field)
            for name, showing in showings.items()
        }

        async def grade(job: Job) -> GradeRecord:
            shown = shown_answer(specs[job.judge], self._answer(job), run, showings[job.judge])
            return await grade_on(job, graders[job.judge], shown, (job.task,))

        return grade

    def _copies_last(self, jobs: Sequence[Job]) -> list[list[Job]]:
        """Return the jobs in two waves, with each answer that repeats another in the second.

        A repeated answer then gets the first one's grade from the cache. Otherwise the grader's
        noise could pass one and fail the other, which would look like a regression.
        """
        waves: list[list[Job]] = [[], []]
        seen = set()
        for job in jobs:
            answer = self._answer(job)
            content = job.task, answer.answer, *(answer.files or ()), job.judge
            waves[content in seen].append(job)
            seen.add(content)
        return waves

    def _verifier(self, client: Client) -> Assessor:
        assert self._study.verifier is not None
        verifier = Verifier(client, self._study.verifier, self._contexts.index)
        showing = Showing(self._run)

        async def verify(job: Job) -> Verification:
            answer = self._answer(job)
            shown = showing.answer(answer).response
            grade = await verifier.grade(self._run.tasks[job.task], shown, answer.key)
            found = grade.model_dump(include={"claims", "call", "failure", "detail"})
            return Verification(task=job.task, arm=job.first, sample=job.sample, **found)

        return verify

    def _keep(self, record: Assessment) -> None:
        """Store a record. Halt if a judge or check has failed many times and never succeeded."""
        job = record.key
        self._run.journal_of(job).append(record)
        if (assessor := (_stage(job), job.judge)) in self._has_answered or job.judge == VERIFIER:
            return
        if not record.failure:
            self._has_answered.add(assessor)
            return
        self._failures[assessor] += 1
        if (failures := self._failures[assessor]) >= _FAILURES_BEFORE_GIVING_UP:
            whose = f"to the judge {job.judge}" if job.second else f"of the check {job.judge}"
            raise Halt(
                f"The first {failures} calls {whose} all failed "
                f"({record.failure}: {record.detail}).",
                self._how_to_mend(job, record.failure),
            )

    def _how_to_mend(self, job: Job, failure: str) -> str:
        entry = self._study.judge.by_label()[job.judge] if job.second else None
        if failure == "refused":
            return "Change what the judge refuses, or use another model as the judge."
        if (entry or self._study.checks[job.judge]).callable:
            return f"Fix your {'judge' if entry else 'function'}, then run the study again."
        if entry and entry.reads_probabilities:
            return (
                "Use a model that starts its reply with A or B, or leave `mode: probability` out."
            )
        if entry and entry.prompt:
            return "Have its prompt ask for [[A]], [[B]] or [[tie]], or give the judge a `pattern`."
        return "Raise the judge's max_tokens if that ran out, or use a more capable judge."


def _stage(job: Job) -> str:
    """Return the name under which a job's progress and cost are shown."""
    return "judging" if job.second else "verifying" if job.judge == VERIFIER else "grading"
