"""Builds an Explanation: groups the reasons, measures the traits, and has a model check them."""

from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import cast

import numpy as np

from judge.analysis.tasks.details import PerTaskDetails
from judge.analysis.themes.outcomes import Outcomes, outcomes_of
from judge.analysis.themes.weighing import (
    FEWEST_TASKS,
    MOST_TASKS,
    Weighed,
    corrected,
    groups_by_sentence,
    groups_by_word,
    theme_of,
    weigh_group,
    weighed_traits,
)
from judge.analysis.wording import counted
from judge.assessors.blinding import Blinder
from judge.assessors.showing import Showing
from judge.records.tasks import Task
from judge.results.doubts import INPUT, METHOD, Doubt, Gravity
from judge.results.report import Report
from judge.results.themes import Explanation
from judge.run.work import OnProgress, Workers
from judge.study.judges import JudgeEntry
from judge.study.spec import Limits
from judge.workflows.explain.checking import MOST_CHECKED, Blind, ThemeChecker, split
from judge.workflows.explain.grouping import groups_by_meaning
from synthesis.core.errors import Halt, InputError
from synthesis.core.models import Call
from synthesis.core.outputs import Answer
from synthesis.core.response import Response
from synthesis.core.secrets import Redactor
from synthesis.llm.cache import ReplyCache
from synthesis.llm.client import Client
from synthesis.llm.meter import Caps, Meter

_MOST_LISTED = 8
"""Themes that favour no arm are listed until there are this many."""
_FEWEST_TO_NAME = 2


@dataclass(frozen=True)
class Checking:
    """The model that names and checks the themes, and the limits on its work."""

    model: JudgeEntry
    most_tasks: int
    limits: Limits
    caps: Caps
    on_progress: OnProgress | None


class Explainer:
    """Explains a report on one comparison or on one graded arm.

    With `checks`, it explains their failures, and otherwise the judge's verdicts.
    """

    def __init__(self, report: Report, arms: list[str], checks: list[str], by_word: bool) -> None:
        self._report, self._checks, self._by_word = report, checks, by_word
        self._details = cast(PerTaskDetails, report.details)
        self._doubts: list[Doubt] = []
        self._outcomes = outcomes = outcomes_of(self._details, arms, checks)
        if not len(rows := np.flatnonzero(outcomes.has_result)):
            raise InputError(f"No task of {report.name} has a result, so nothing can be explained.")
        if len(rows) > MOST_TASKS:
            drawn = np.random.default_rng(outcomes.lead.sampling.seed).permutation(rows)
            self._outcomes = outcomes.only(np.isin(range(len(outcomes.ids)), drawn[:MOST_TASKS]))
            self._note(f"The themes are of a random {MOST_TASKS:,} of the {len(rows):,} tasks.")

    async def explanation(self, checking: Checking | None) -> Explanation:
        """Return the themes. Raises Halt if a cap or a provider stops the model's calls."""
        outcomes, calls = self._outcomes, list[Call]()
        if checking and outcomes.faults:
            found = await self._checked(checking, calls)
        else:
            found = await self._grouped(outcomes, FEWEST_TASKS)
        tested = corrected([*found, *weighed_traits(outcomes)])
        alpha = outcomes.lead.sampling.alpha
        shown = [each for each in tested if each.p_holm < alpha]
        rest = [each for each in tested if each.p_holm >= alpha]
        unproved = [each for each in rest if each.kind == "reasons"]
        listed = [*shown, *unproved[: max(_MOST_LISTED - len(shown), FEWEST_TASKS)]]
        if len(outcomes.arms) == 1:  # with no arm to favour, only the weight orders them
            listed.sort(key=lambda each: each.gain)
        themes = [theme_of(outcomes, each, each.p_holm < alpha) for each in listed]
        # A theme lists only the losses of the arm that it counts against, but fits the other's too.
        self._note_what_is_left({outcomes.ids[f.row] for each in listed for f in each.faults})
        paid = [call for call in calls if not call.cached]
        is_priced = not any(call.is_unpriced for call in paid)
        return Explanation(
            name=self._report.name,
            arms=list(outcomes.arms),
            source="grades" if self._checks else "verdicts",
            tasks=outcomes.has_result.sum(),
            lost=dict(zip(outcomes.arms, np.sum(outcomes.lost, axis=1), strict=True)),
            themes=themes,
            dropped=[theme_of(outcomes, each, False) for each in rest if each.kind == "checked"],
            calls=sum(call.attempts for call in paid),
            cost_usd=sum(call.cost_usd or 0.0 for call in paid) if is_priced else None,
            doubts=[*self._doubts, *self._doubts_of_the_report()],
        ).with_report(self._report)

    async def _grouped(self, outcomes: Outcomes, fewest: int) -> list[Weighed]:
        """Return the groups of like reasons on these tasks, the weightiest first."""
        by_code = groups_by_sentence([each for each in outcomes.faults if each.is_by_code], fewest)
        outcomes = replace(outcomes, faults=[f for f in outcomes.faults if not f.is_by_code])
        groups = groups_by_word(outcomes.faults, fewest)
        if len(outcomes.faults) >= fewest and not self._by_word:
            try:
                groups = iter(await groups_by_meaning(outcomes, fewest))
            except Halt as halt:
                self._note(f"The reasons are grouped by shared words, not by meaning. {halt.cause}")
        return corrected(weigh_group(outcomes, group) for group in chain(by_code, groups))

    async def _checked(self, checking: Checking, calls: list[Call]) -> list[Weighed]:
        """Find themes on some tasks, and return them as the model finds them on the others."""
        finding, held_out = split(self._outcomes, checking.most_tasks)
        if not held_out.has_result.any():
            raise InputError(
                f"--model checks themes on the questions and answers, which {self._report.name} "
                "does not hold. Leave it out to group the reasons alone."
            )
        found = [each for each in await self._grouped(finding, _FEWEST_TO_NAME) if each.gain]
        limits, meter = checking.limits, Meter(checking.caps, on_probe=calls.append)
        redactor = Redactor([checking.model.api_key_env, *checking.model.secret_variables])
        async with Client(ReplyCache(), meter, redactor, limits.timeout_s, Path()) as client:
            client.expect([(checking.model.model, "judge")])
            workers = Workers(meter, limits.concurrency, checking.on_progress)
            checker = ThemeChecker(checking.model, self._blind(), client, workers)
            checked = [await checker.checked(each, held_out) for each in found[:MOST_CHECKED]]
        calls += checker.calls
        self._doubts += INPUT.notes(checker.problems)
        self._note(
            f"{counted(len(found[:MOST_CHECKED]), 'theme')} from the reasons on "
            f"{counted(int(finding.has_result.sum()), 'task')} went to {checking.model.name}, to "
            f"be named and then checked on {held_out.has_result.sum():,} others."
        )
        return [each for each in checked if each]

    def _blind(self) -> Blind:
        """Return what hides an answer's author, under its run's own rules if it has a run."""
        tasks, run = self._details.tasks, self._details.run
        showing = Showing(run) if run else None
        blinder = Blinder((), self._outcomes.arms, None, "self_reference")

        def blind(answer: Answer) -> tuple[Task, Response]:
            if showing:
                return showing.task(answer.task), showing.answer(answer).response
            task = tasks[answer.task]
            blinded = blinder.blind(answer.answer or "", task.question_text())
            return task, Response(answer=blinded.text)

        return blind

    def _doubts_of_the_report(self) -> list[Doubt]:
        """Return what was left out of the input, and why the results may not be trusted."""
        report, arms = self._report, self._outcomes.arms
        own = [each for each in report.comparisons if [each.baseline, each.candidate] == arms]
        return [
            doubt
            for doubt in chain(report.doubts, *(each.doubts for each in own))
            if doubt.gravity < Gravity.DETAIL
            if doubt.code == INPUT.code or (doubt.status == "warning" and doubt.effect != "informs")
        ]

    def _note_what_is_left(self, in_a_theme: set[str]) -> None:
        outcomes, noun = self._outcomes, "failed" if self._checks else "decided"
        decided = set(compress(outcomes.ids, np.any(outcomes.lost, axis=0)))
        if decided and not outcomes.faults:
            self._note(
                "The judge gave no reasons to group, so the themes are measured traits only."
            )
        if in_a_theme and (left := len(decided - in_a_theme)):
            self._note(f"{left:,} of the {counted(len(decided), f'{noun} task')} fit no theme.")

    def _note(self, finding: str) -> None:
        self._doubts.append(METHOD.note(finding))
