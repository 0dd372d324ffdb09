"""A drift folder that watches a judge on pairs of answers."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from judge.drift.detection import build_drift
from judge.drift.pair_anchors import PairAnchor, PairSetup
from judge.drift.store import ANCHORS, PAIRS_FORMAT, SETUP, DriftFolder, Entry
from judge.judges.kinds import Brief, build_judge
from judge.judges.prompt import instructions
from judge.judges.showing import Shown
from judge.readers.verdict_table import VerdictSet, as_frame, on_codes_of
from judge.records.jobs import Job
from judge.records.journal import read_document, read_lines
from judge.records.tasks import Task
from judge.records.verdicts import Slot, Verdict, VerdictRow
from judge.report.drift import Baseline, Drift
from judge.run.assessments import ShownPair, verdict_on
from judge.study.judges import JudgeEntry
from synthesis.llm.client import Client


class PairFolder(DriftFolder[Verdict]):
    """Has each anchor judged in both orders, with the prompt that the folder holds."""

    record_kind = Verdict
    setup: PairSetup

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.setup = read_document(path / SETUP, PairSetup, PAIRS_FORMAT)
        self.anchors = read_lines(path / ANCHORS, PairAnchor)[0]

    def jobs(self, judge: str) -> list[Slot]:
        return list(self._anchors_by_slot(judge))

    def _anchors_by_slot(self, judge: str) -> dict[Slot, PairAnchor]:
        return {
            Slot(anchor.task, first, second, judge, repeat, anchor.sample): anchor
            for anchor in self.anchors
            for first, second in (list(anchor.answers), list(anchor.answers)[::-1])
            for repeat in range(1, self.setup.repeats + 1)
        }

    def assessor(self, model: JudgeEntry, client: Client) -> Callable[[Job], Awaitable[Verdict]]:
        anchors = self._anchors_by_slot(model.name)
        texts = {anchor.task: anchor.task_text for anchor in self.anchors}
        brief = Brief(self.setup.rubric, self.setup.instructions, lambda task: texts[task.id])
        judge = build_judge(model, brief, client, {})

        async def compare(slot: Slot) -> Verdict:
            anchor = anchors[slot]
            task = anchor.given or Task(
                id=anchor.task, question=anchor.task_text, group=anchor.group
            )
            first, second = (Shown.plain(anchor.answers[arm]) for arm in (slot.first, slot.second))
            return await verdict_on(slot, judge, ShownPair(task, first, second))

        return compare

    def drift(self, baseline: Entry, later: Entry, changes: list[str], check: int) -> Drift:
        setup = self.setup
        if later.judge.gives_scores and instructions(setup.rubric) != setup.instructions:
            changes.append("Studies now use another judge's prompt; this check used the old one.")
        before, after = self._verdicts(baseline.round), self._verdicts(later.round)
        return build_drift(before, after, changes, check, setup.study)

    def _verdicts(self, number: int) -> VerdictSet:
        calls = as_frame(record.as_row() for record in self.records(number))
        labels = {
            VerdictRow(anchor.task, first, second, anchor.label, sample=anchor.sample)
            for anchor in self.anchors
            for first, second in [list(anchor.answers)]
            if anchor.label is not None
        }
        return VerdictSet(
            name=self.setup.name,
            calls=calls,
            arms=self.setup.arms,
            authors={},
            scale=self.setup.rubric.bounds,
            decision=self.setup.decision,
            labels=on_codes_of(calls, as_frame(labels)) if labels else None,
        )

    def describe_baseline(self) -> Baseline:
        judge = self.since_baseline()[0].judge
        return Baseline(
            judge=judge.name,
            anchors=len(self.anchors),
            labelled=sum(anchor.label is not None for anchor in self.anchors),
            repeats=self.setup.repeats,
            calls_per_check=2 * self.setup.repeats * len(self.anchors) * judge.calls_per_verdict,
        )
