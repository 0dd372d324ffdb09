"""The judging stage of a study: which calls are still to be made, and when to give up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

from judge.analysis.damaged_pairs import DamageFinder
from judge.judges.kinds import Brief, build_judge
from judge.judges.prompt import fixed_text, instructions
from judge.judges.showing import Showing, Shown
from judge.readers.inputs import Inputs
from judge.readers.run_folder import RunFolder
from judge.records.tasks import Task
from judge.records.verdicts import Slot, Verdict
from judge.run import gate
from judge.run.judging_loop import ShownPair, judge_pairs
from judge.run.work import Workers
from judge.stats.decision import MAX_LOST_SHARE
from judge.study.judges import JudgeEntry
from judge.study.schedule import answer_keys
from synthesis.errors import Halt
from synthesis.llm.client import Client
from synthesis.response import Response

_FAILURES_BEFORE_GIVING_UP = 50


class Judging:
    """Has a study's judges compare its answers."""

    def __init__(self, inputs: Inputs, tasks: Sequence[Task], run: RunFolder) -> None:
        self._study, self._code, self._tasks, self._run = inputs.study, inputs.code, tasks, run
        field, previous = run.manifest.reason_field, run.previous
        self._brief = Brief(run.rubric, instructions(run.rubric, field), Showing(run).task_text)
        # Verdicts that were given under another prompt are not reused.
        is_same_prompt = previous and previous.manifest.reason_field == field
        self._previous = DamageFinder(previous) if previous and is_same_prompt else None
        self._has_answered = {v.judge for v in run.verdicts.latest.values() if v.winner}
        self._failures = Counter[str]()

    def pending(self, slots: Sequence[Slot]) -> list[Slot]:
        """Return the calls that are still to be made, and whose two answers exist."""
        return [
            slot
            for slot in slots
            if not self._run.verdicts.is_done(slot, self._run.began)
            and all(map(self._run.answers.succeeded, answer_keys(self._study, slot)))
        ]

    async def check_budget(self, client: Client, known: Sequence[Mapping[str, Response]]) -> None:
        """Halt if so many prompts cannot fit a judge that the run would be invalid.

        `known` holds, for each arm whose answers are known by now, its responses by task.
        """
        most = self._study.blind.max_chars

        def prompt_chars(task: Task) -> int:
            shown = (len(arm[task.id].answer[:most]) for arm in known if task.id in arm)
            return len(self._brief.task_text(task)) + sum(sorted(shown)[-2:])

        sizes = sorted(map(prompt_chars, self._tasks), reverse=True)
        for entry in (entry for entry in self._study.judge.members if not entry.callable):
            own = fixed_text(entry, self._brief.instructions)
            chars, model = len(own) + sizes[int(MAX_LOST_SHARE * len(sizes))], entry.model
            capacity = await client.endpoint(model).capacity()
            gate.check_budget(model, capacity, chars, "blind.max_chars, the answers' length")

    async def judge(self, client: Client, workers: Workers, slots: Sequence[Slot]) -> None:
        """Make those of these calls that are pending."""
        if not (slots := self.pending(slots)):
            return
        showing = Showing(self._run)
        judges = {
            label: build_judge(entry, self._brief, client, self._code)
            for label, entry in self._study.judge.by_label().items()
        }

        def show(slot: Slot) -> ShownPair:
            return ShownPair(
                showing.task(slot.task), *cast(tuple[Shown, Shown], showing.pair(slot))
            )

        await judge_pairs(
            "judging",
            slots,
            workers,
            judges=judges,
            show=show,
            record=self._record,
            known=self._judged_before,
        )

    def _record(self, verdict: Verdict) -> None:
        """Store a verdict. A judge that has never given a readable one is not paid to the end."""
        self._run.verdicts.append(verdict)
        if verdict.winner:
            self._has_answered.add(verdict.judge)
        elif verdict.judge not in self._has_answered:
            self._failures[verdict.judge] += 1
            if (failures := self._failures[verdict.judge]) >= _FAILURES_BEFORE_GIVING_UP:
                raise Halt(
                    f"The first {failures} calls to the judge {verdict.judge} all failed "
                    f"({verdict.failure}: {verdict.detail}).",
                    _how_to_mend(self._study.judge.by_label()[verdict.judge], verdict.failure),
                )

    def _judged_before(self, slot: Slot, pair: ShownPair) -> Verdict | None:
        """Return the verdict that the previous run got on these very answers, if it has one."""
        run, finder = self._run.previous, self._previous
        if not (run and finder and (verdict := run.verdicts.succeeded(slot))):
            return None
        is_same = finder.showing.pair(slot) == pair[1:]
        return verdict.as_reused() if is_same and not finder.was_dropped(verdict) else None


def _how_to_mend(entry: JudgeEntry, failure: str | None) -> str:
    if failure == "refused":
        return "Change what the judge refuses, or use another model as the judge."
    if entry.callable:
        return "Fix your judge, then run the study again."
    if entry.reads_probabilities:
        return "Use a model that starts its reply with A or B, or leave `mode: probability` out."
    if entry.prompt:
        return "Have its prompt ask for [[A]], [[B]] or [[tie]], or give the judge a `pattern`."
    return "Raise its max_tokens if that ran out, or use a more capable judge."
