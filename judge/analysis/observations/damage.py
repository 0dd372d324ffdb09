"""Finds damaged verdicts: those for which the judge did not see what the arms really gave."""

import re
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from judge.assessors.prompts import judge_prompt
from judge.assessors.showing import Showing, Shown
from judge.readers.run_folder import RunFolder
from judge.records.jobs import Job
from judge.records.verdicts import DamageKind, Verdict
from judge.study.lineage import other_models
from judge.study.schedule import answer_keys
from synthesis.core.outputs import Answer
from synthesis.core.prompts import column_name
from synthesis.core.thinking import split_thinking
from synthesis.core.transcripts import lacks_content
from synthesis.core.truncation import input_was_dropped

STALE_AFTER_S = 24 * 3600
_MOSTLY_ERASED = 1 / 4
_MEDIA_COLUMN = re.compile(
    r"(?:image|picture|photo|screenshot|audio|video|attachment)s?(?:_(?:url|path|file)s?)?"
)


def with_other_judges_marked(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the calls, where each verdict by another model than the judge asked for is damaged."""
    answered = calls[["judge", "served"]][calls["served"].notna() & calls["share"].notna()]
    for judge, served in answered.groupby("judge", observed=True)["served"]:
        if others := other_models(str(judge), set(served)):
            is_marked = calls.index.isin(served.index[served.isin(others)]) & calls["damage"].isna()
            calls = calls.assign(
                damage=calls["damage"].astype(object).mask(is_marked, "served_model")
            )
    return calls


class DamageFinder:
    """Says why a verdict of a run might have been another, had the judge seen everything."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._study, self.showing = run, run.study, Showing(run)
        self._possible = run.manifest.possible_damage
        self._of_answers: dict[tuple[object, ...], DamageKind | None] = {}

    def kind(self, verdict: Verdict) -> DamageKind | None:
        """Return the first kind of damage that a successful verdict has, or None."""
        if verdict.failure:
            return None
        job = verdict.key
        one, other = map(self._run.answers.succeeded, answer_keys(self._study, job))
        if one is None or other is None:
            return None
        if self.is_stale(one) or self.is_stale(other):
            return "stale"
        if own := self.of_answer(one) or self.of_answer(other):
            return own
        if one.content == other.content:  # nothing that the judge missed could set these apart
            return None
        return next(self._kinds(verdict, job, one, other), None)

    def of_answer(self, answer: Answer) -> DamageKind | None:
        """Return why no judge or grader can have seen what this answer really is, or None."""
        if answer.key not in self._of_answers:
            is_error, is_partial = self.is_an_error(answer), self._has_unshown_parts(answer)
            found: DamageKind | None = (
                "errored" if is_error else "not_shown" if is_partial else None
            )
            self._of_answers[answer.key] = found
        return self._of_answers[answer.key]

    def is_an_error(self, answer: Answer) -> bool:
        """Return whether a stored run took an error for an answer. A new run records a failure."""
        if "errored" not in self._possible:
            return False
        expected = (column_name(each.column or "") for each in self._study.checks.values())
        return bool(
            self._run.tasks[answer.task].error_in(answer, {*self._columns_shown, *expected})
        )

    def _has_unshown_parts(self, answer: Answer) -> bool:
        """Return whether an answer or its task has a picture or a file, which was left out."""
        task = self._run.tasks[answer.task]
        texts = [task.question_text(), answer.answer]
        if answer.messages or answer.tool_calls:
            texts += [turn.content for turn in answer.messages or ()]
            texts += [call.result for call in answer.tool_calls or ()]
        if any(map(lacks_content, texts)):
            return True
        # Beside files that are shown, such a column only says where they came from.
        cells = [] if task.files else [*task.columns.items()]
        cells += [] if answer.files else (answer.unused or {}).items()
        names = {name for name, cell in cells if cell and _MEDIA_COLUMN.fullmatch(name)}
        # A column that the study shows to the judge holds words, such as a picture's description.
        return bool(names) and not names <= self._columns_shown

    @cached_property
    def _columns_shown(self) -> set[str]:
        of_checks = (name for each in self._study.checks.values() for name in each.columns_shown)
        return {*self._study.columns_used(), *of_checks}

    def by_another_model(self, job: Job) -> DamageKind | None:
        """Return `served_model` if another model than an arm's own wrote one of a job's answers.

        This looks at all of the run's answers, so a scheduler, which sees only some, cannot use it.
        """
        keys = self.answers_by_other_models
        is_marked = keys and not keys.isdisjoint(answer_keys(self._study, job))
        return "served_model" if is_marked else None

    @cached_property
    def answers_by_other_models(self) -> set[tuple[object, ...]]:
        """The keys of the answers that another model wrote than the one that their arm names."""
        found: set[tuple[object, ...]] = set()
        for arm, spec in self._study.arms.items():
            if spec.model is None:
                continue
            given = (each for each in self._run.answers.latest.values() if each.arm == arm)
            served = {a.key: a.call.served for a in given if a.call and a.call.served}
            others = other_models(spec.model.name, set(served.values()))
            found |= {key for key, name in served.items() if name in others}
        return found

    def is_stale(self, answer: Answer) -> bool:
        """Return whether a run was resumed a day or more after a changeable system answered."""
        is_old = self._run.last_started - (answer.at or 0) > STALE_AFTER_S
        # Batches take a day, and the answers that they judge cannot be any newer.
        return is_old and self._study.arms[answer.arm].may_change and not self._run.batches.records

    def _kinds(
        self, verdict: Verdict, job: Job, one: Answer, other: Answer
    ) -> Iterator[DamageKind]:
        if {"cut_first", "cut_second"}.intersection(verdict.flags):
            yield "cut"
        if one.cut_off or other.cut_off:
            yield "cut_off"
        visible = self.showing.visible
        if one.answer == other.answer and visible(one) == visible(other):
            yield "unseen"
        was_scrubbed = verdict.scrubs_first or verdict.scrubs_second
        if was_scrubbed and (pair := self.showing.pair(job)) and self._lost_content(*pair):
            yield "scrubbed"
        if "thinking" in self._possible and any(
            split_thinking(each.answer or "")[0] for each in (one, other)
        ):
            yield "thinking"
        if self.was_dropped(verdict):
            yield "dropped"

    def _lost_content(self, first: Shown, second: Shown) -> bool:
        if not (first.erased or second.erased):
            return False
        return (
            self._run.manifest.scrub_names == "everywhere"
            or first.text == second.text
            or any(each.erased > _MOSTLY_ERASED * len(each.text) for each in (first, second))
        )

    def was_dropped(self, verdict: Verdict) -> bool:
        """Return whether the judge's server dropped a part of the prompt without saying so.

        Only a stored run can hold such a verdict, since a new run records it as a failure.
        """
        if "dropped" not in self._possible or not verdict.call:
            return False
        if not (texts := self.showing.prompt(verdict.key)):
            return False
        messages = judge_prompt(self._run.manifest.instructions or "", *texts)
        prompt = "\n".join(message["content"] for message in messages)
        return input_was_dropped(prompt, verdict.call.input_tokens, verdict.call.attempts)
