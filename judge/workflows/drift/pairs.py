"""Watches a judge of pairs: the pairs that are frozen, and the folder that holds them."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from pydantic import Field

from judge.analysis.observations.matchup import Matchup
from judge.analysis.observations.selection import narrow, one_judge
from judge.assessors.judges.asking import Brief
from judge.assessors.judges.kinds import build_judge
from judge.assessors.prompts import instructions
from judge.assessors.showing import Showing, Shown, prompts_shown
from judge.readers.labels.files import Labels
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable, as_frame, on_codes_of
from judge.records.jobs import Job
from judge.records.tasks import Task
from judge.records.verdicts import Verdict, VerdictRow
from judge.results.drift import Drift, StudyResult
from judge.run.assessments import ShownPair, verdict_on
from judge.run.sources import verdicts_of
from judge.study.judges import JudgeEntry
from judge.study.rubric import Rubric
from judge.study.spec import DecisionSpec
from judge.workflows.drift.detection import build_drift
from judge.workflows.drift.permutation import MOST_REPEATS
from judge.workflows.drift.store import (
    DEFAULT_REPEATS,
    Anchor,
    DriftFolder,
    Entry,
    Setup,
    Source,
)
from synthesis.core.errors import InputError
from synthesis.llm.client import Client


class PairAnchor(Anchor):
    """One pair of answers, exactly as the judge saw them."""

    given: Task | None = None
    """The task itself, which other kinds of judge need. An anchor may lack it."""
    answers: dict[str, str] = Field(min_length=2, max_length=2)
    """By arm, the baseline first."""

    @property
    def orders(self) -> list[tuple[str, str]]:
        baseline, candidate = self.answers
        return [(baseline, candidate), (candidate, baseline)]


class PairSetup(Setup):
    """The setup.json of a folder that watches a judge of pairs."""

    rubric: Rubric
    instructions: str
    decision: DecisionSpec
    arms: list[str]
    study: list[StudyResult]
    """What the run that the anchors come from found, with this judge."""


def pairs_of(
    run: RunFolder, judge: str | None, labels: Labels | None, repeats: int | None
) -> Source[Verdict]:
    """Return the pairs that a run compared, with the verdicts of one of its judges.

    `repeats` defaults to the run's, or where it had one to 3, and to 2 in probability mode.
    """
    study, verdicts = run.study, verdicts_of(run.path, run, None, labels)
    label = one_judge(verdicts, judge)
    model, verdicts = study.judge.by_label()[label], narrow(verdicts, label, None, None)
    if repeats is None:
        usual = 2 if model.reads_probabilities else DEFAULT_REPEATS
        repeats = min(study.judge.repeats, MOST_REPEATS) if study.judge.repeats > 1 else usual
    if not (anchors := _anchors(run, verdicts)):
        raise InputError(f"{run.path}: no task has two answers, so there is nothing to anchor.")

    def verdict_of(job: Job) -> Verdict | None:
        verdict = run.verdicts.latest.get(job._replace(judge=label))
        return verdict.model_copy(update={"judge": model.name}) if verdict else None

    return Source(_setup(run, verdicts, repeats), model, anchors, verdict_of)


def _anchors(run: RunFolder, verdicts: VerdictTable) -> list[PairAnchor]:
    """Return each pair of answers that the run compares, with any label."""
    study = run.study
    labels: dict[tuple[str, str, str, int], float] = {}
    if verdicts.labels is not None:
        columns = ["task", "first", "second", "sample", "share"]
        for task, first, second, sample, share in verdicts.labels[columns].itertuples(index=False):
            labels[task, first, second, sample] = share
            labels[task, second, first, sample] = 1 - share
    showing = Showing(run)
    return [
        PairAnchor(
            task=task,
            sample=sample,
            group=run.tasks[task].group,
            task_text=text,
            given=showing.task(task),
            answers={first: one, second: other},
            label=labels.get((task, first, second, sample)),
        )
        for (task, first, second, sample), (text, one, other) in prompts_shown(run).items()
        if (first, second) in study.pairs()
    ]


def _setup(run: RunFolder, verdicts: VerdictTable, repeats: int) -> PairSetup:
    """Return all that a later round needs of the run, apart from the anchors."""
    study, results = run.study, []
    for baseline, candidate in study.pairs():
        matchup = Matchup(verdicts, baseline, candidate)
        verdict, effect = matchup.decide(matchup.pairs)
        lead = matchup.lead_column
        won = None if lead == matchup.column else matchup.estimate(lead)
        arms = {"baseline": baseline, "candidate": candidate}
        results.append(StudyResult(**arms, verdict=verdict, effect=effect, pairs_won=won))
    return PairSetup(
        name=study.name,
        rubric=run.rubric,
        instructions=run.manifest.instructions or instructions(run.rubric, "reasoning"),
        repeats=repeats,
        decision=study.decision,
        concurrency=study.limits.concurrency,
        timeout_s=study.limits.timeout_s,
        arms=list(study.arms),
        study=results,
    )


class PairFolder(DriftFolder[Verdict]):
    """Has each anchor judged in both orders, with the prompt that the folder holds."""

    record_kind = Verdict
    setup: PairSetup
    anchors: list[PairAnchor]

    def __init__(self, path: Path) -> None:
        super().__init__(path, PairSetup, PairAnchor)

    def assessor(self, model: JudgeEntry, client: Client) -> Callable[[Job], Awaitable[Verdict]]:
        anchors: dict[Job, PairAnchor] = self.jobs(model.name)
        texts = {anchor.task: anchor.task_text for anchor in self.anchors}
        brief = Brief(self.setup.rubric, self.setup.instructions, lambda task: texts[task.id])
        judge = build_judge(model, brief, client, {})

        async def compare(job: Job) -> Verdict:
            anchor = anchors[job]
            task = anchor.given or Task(
                id=anchor.task, question=anchor.task_text, group=anchor.group
            )
            first, second = (Shown.plain(anchor.answers[arm]) for arm in (job.first, job.second))
            return await verdict_on(job, judge, ShownPair(task, first, second))

        return compare

    def drift(self, baseline: Entry, later: Entry, changes: list[str], number: int) -> Drift:
        setup = self.setup
        if later.judge.gives_scores and instructions(setup.rubric) != setup.instructions:
            changes.append("Studies now use another judge's prompt; this check used the old one.")
        before, after = self._verdicts(baseline.round), self._verdicts(later.round)
        return build_drift(before, after, changes, number, setup.study)

    def _verdicts(self, number: int) -> VerdictTable:
        calls = as_frame(record.as_row() for record in self.records(number))
        labels = {
            VerdictRow(anchor.task, *anchor.orders[0], anchor.label, sample=anchor.sample)
            for anchor in self.anchors
            if anchor.label is not None
        }
        return VerdictTable(
            name=self.setup.name,
            calls=calls,
            arms=self.setup.arms,
            authors={},
            scale=self.setup.rubric.bounds,
            decision=self.setup.decision,
            labels=on_codes_of(calls, as_frame(labels)) if labels else None,
        )
