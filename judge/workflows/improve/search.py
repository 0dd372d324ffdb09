"""Lets gepa search for a better prompt on the dev part, which is all that this module is given.

gepa (Agrawal et al., 2025) keeps the prompts that are best on some task, has one of them rewritten
in the light of a few failures, and keeps the rewrite if it does better on those tasks. Its scores
only steer the search, and none of them is reported.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import fmean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.core.result import GEPAResult

from judge.analysis.observations.grades import grades_of_run
from judge.analysis.observations.table import Status
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.records.tasks import Task
from judge.results.improvement import Proposal
from judge.results.themes import Theme
from judge.run.gate import AllAlike
from judge.run.reporting import report_on_run
from judge.study.spec import Gate, Study
from judge.workflows.explain.build import Explainer
from judge.workflows.improve.proposing import Failures, Proposer, objection
from judge.workflows.improve.trials import (
    CANDIDATE,
    START,
    Trials,
    arm_calls,
    judge_calls,
    variables_of,
    with_prompt,
)
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for
from synthesis.llm.meter import CapReached

TASKS_A_ROUND = 8
"""How many tasks a proposal is written from, and first tried on."""
_MOST_IDLE_ROUNDS = 10
_TEST_CALLS = 2
# A bad proposal must lose, and not stop the search.
_OPEN_GATE = Gate(max_empty=1, max_cut_off=1)


@dataclass
class Attempt:
    """How one prompt did on one task."""

    answer: str | None = None
    scores: list[float] = field(default_factory=list)
    """Its share of wins over the starting prompt, and of the checks that it passed."""
    reasons: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        """From 0 to 1. A prompt gets no credit for a task on which nothing could be assessed."""
        return fmean(self.scores or [0.0])


def trial_calls(study: Study, tasks: Sequence[Task]) -> int:
    """Return the calls that trying one more prompt on these tasks takes."""
    return arm_calls(study, tasks) + judge_calls(study, tasks) + _TEST_CALLS


class Search:
    """One search. Its public methods, but for `best`, are those that gepa calls."""

    propose_new_texts: ProposalFn | None = None

    def __init__(
        self, start: str, inputs: Inputs, tasks: list[Task], trials: Trials, proposer: Proposer
    ) -> None:
        self._start, self._inputs, self._tasks = start, inputs, tasks
        self._trials, self._proposer = trials, proposer
        self.attempts: dict[str, dict[str, Attempt]] = defaultdict(dict)
        """By prompt, and then by task."""
        self.proposals: list[Proposal] = []
        self._largest_run: dict[str, RunFolder] = {}
        """By prompt, the trial in which its themes are looked for."""
        self._idle_rounds = 0
        self._stopped_by: Exception | None = None

    def best(self) -> str:
        """Search until the budget or the ideas run out, and return the best prompt."""
        self._try(self._start, self._tasks)
        found: GEPAResult[Any, Any] = optimize(
            {"prompt": self._start},
            self._tasks,
            adapter=self,
            custom_candidate_proposer=self._propose,
            reflection_minibatch_size=min(TASKS_A_ROUND, len(self._tasks)),
            stop_callbacks=self._should_stop,
            logger=self,
        )
        if self._stopped_by and not isinstance(self._stopped_by, CapReached):
            raise self._stopped_by
        return found.candidates[found.best_idx]["prompt"]

    def _should_stop(self, gepa_state: object) -> bool:
        """Tell whether to stop. A round begins only if the budget would let its proposal win."""
        self._idle_rounds += 1
        budget = self._trials.budget
        needed = 1 + _TEST_CALLS + trial_calls(self._inputs.study, self._tasks)
        is_spent = budget.calls + needed > (budget.caps.max_calls or 0)
        return is_spent or self._idle_rounds > _MOST_IDLE_ROUNDS or self._stopped_by is not None

    def log(self, message: str) -> None:
        """Drop gepa's log, which it would print, with the scores that it selected on."""

    def evaluate(
        self, batch: list[Task], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Task, None]:
        known = self.attempts[prompt := candidate["prompt"]]
        try:
            self._try(prompt, [*{t.id: t for t in batch if t.id not in known}.values()])
        except CapReached as halt:
            self._stopped_by = halt
        scores = [known.get(task.id, Attempt()).score for task in batch]
        return EvaluationBatch([None] * len(batch), scores, batch)

    def _try(self, prompt: str, tasks: list[Task]) -> None:
        if not tasks:
            return
        study, is_start = with_prompt(self._inputs.study, prompt), prompt == self._start
        if not study.is_pairwise:  # checks need no second arm
            study = study.model_copy(update={"arms": {CANDIDATE: study.arms[CANDIDATE]}})
        if not is_start:
            study = study.model_copy(update={"gate": _OPEN_GATE})
        try:
            run = self._trials.run("searching", replace(self._inputs, study=study), tasks)
        except AllAlike:
            if is_start:
                raise
            self.attempts[prompt] |= {task.id: Attempt() for task in tasks}
        else:
            self.attempts[prompt] |= _attempts_in(run, is_start)
            if len(tasks) >= len(self._largest_run.get(prompt, run).tasks):
                self._largest_run[prompt] = run

    def _themes(self, prompt: str) -> list[Theme]:
        """Return the themes of a prompt's losses, or else of its failed grades."""
        run, arm = self._largest_run.get(prompt), CANDIDATE
        if prompt == self._start and self._inputs.study.is_pairwise:  # it loses only to others
            run, arm = [*self._largest_run.values()][-1], START
        themes = _themes_in(run) if run else []
        return [each for each in themes if each.examples and each.examples[0].arm == arm]

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[Task, None],
        components_to_update: list[str],
    ) -> dict[str, Failures]:
        """Return what the proposer is shown: the tasks on which the prompt fell short."""
        known, tasks = self.attempts[candidate["prompt"]], eval_batch.trajectories or []
        themes = self._themes(candidate["prompt"])
        columns = sorted(variables_of(self._inputs.study.arms[START]))
        failures = {
            task.id: {
                "task": task.id,
                "question": task.question_text(),
                "variables": {name: task.columns[name] for name in columns if name in task.columns},
                "reference": task.reference,
                "answer": attempt.answer,
                "reason": " ".join(attempt.reasons),
                "themes": [theme.name for theme in themes if task.id in theme.tasks],
            }
            for task in tasks
            if (attempt := known.get(task.id)) and attempt.score < 1
        }
        return {"prompt": list(failures.values())}

    def _propose(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        failures = [dict(each) for each in reflective_dataset["prompt"]]
        try:
            proposed = self._proposer.propose(candidate["prompt"], failures, len(self.proposals))
        except Exception as error:  # gepa would only log it, and ask again
            self._stopped_by = error
            return {}
        self._trials.show("searching")
        # A prompt that lost on a few tasks may come again, and is then tried on others.
        is_again = proposed.prompt in self.attempts and proposed.prompt != candidate["prompt"]
        rejected = objection(proposed, self._inputs, list(self.attempts))
        self.proposals.append(Proposal(prompt=proposed.prompt, rejected=rejected))
        if not rejected:
            self._idle_rounds = 0
        return {"prompt": proposed.prompt} if proposed.prompt and (is_again or not rejected) else {}


@lru_cache(maxsize=8)
def _themes_in(run: RunFolder) -> list[Theme]:
    checks = [] if run.study.is_pairwise else list(run.study.checks)
    try:
        # Grouping by shared words needs no download, and gives a resumed search the same themes.
        explainer = Explainer(report_on_run(run), list(run.study.arms), checks, by_word=True)
    except InputError:  # no task has a result
        return []
    return wait_for(explainer.explanation(None)).themes


def _attempts_in(run: RunFolder, is_start: bool) -> dict[str, Attempt]:
    """Return how the candidate did on each task of a trial."""
    answers = {key: run.answers.latest[key, CANDIDATE, 1] for key in run.tasks}
    attempts = {key: Attempt(answer.answer) for key, answer in answers.items()}
    wins, passes = defaultdict(list), defaultdict(list)
    for verdict in run.verdicts.latest.values():
        share, is_first = verdict.as_row().share, verdict.first == CANDIDATE
        if not verdict.failure:
            # The starting prompt meets itself only so that the judge says what its answers lack.
            wins[verdict.task].append(0.5 if is_start else share if is_first else 1 - share)
        if verdict.reasoning and is_first and verdict.repeat == 1:
            said = f"The judge, who calls this answer A and its rival B: {verdict.reasoning}"
            attempts[verdict.task].reasons.append(said)
    found = grades_of_run(run)
    for check, grades in found.grades[CANDIDATE].items():
        for row, key in enumerate(found.ids):
            if grades.passes.status[row] != Status.NOT_APPLICABLE:
                passes[key].append(float(grades.passes.values[row] == 1))
            if reason := grades.reasons.get(row):
                attempts[key].reasons.append(f"It fails the check '{check}': {reason}")
    for key, answer in answers.items():
        if answer.failure or answer.cut_off:
            attempts[key].reasons.append(f"The answer failed: {answer.failure or 'cut off'}.")
        else:
            attempts[key].scores = [fmean(each) for each in (wins[key], passes[key]) if each]
    return attempts
