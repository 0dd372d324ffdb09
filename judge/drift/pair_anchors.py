"""Freezes a run's pairs of answers, as its judge saw them."""

from pydantic import Field

from judge.analysis.matchup import Matchup
from judge.drift.sampling import Anchor
from judge.drift.store import Setup
from judge.judges.prompt import instructions
from judge.judges.showing import Showing, prompts_shown
from judge.readers.run_folder import RunFolder
from judge.readers.verdict_table import VerdictSet
from judge.records.tasks import Task
from judge.report.drift import StudyResult
from judge.study.rubric import Rubric
from judge.study.spec import Decision


class PairAnchor(Anchor):
    """One pair of answers, exactly as the judge saw them."""

    given: Task | None = None
    """The task itself, for other kinds of judge. The first release did not keep it."""
    answers: dict[str, str] = Field(min_length=2, max_length=2)
    """By arm, the baseline first."""


class PairSetup(Setup):
    """The setup.json of a folder that watches a judge of pairs."""

    rubric: Rubric
    instructions: str
    decision: Decision
    arms: list[str]
    study: list[StudyResult]
    """What the run that the anchors come from found, with this judge."""


def judged_pairs_of(run: RunFolder, verdicts: VerdictSet) -> list[PairAnchor]:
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


def pair_setup(run: RunFolder, verdicts: VerdictSet, repeats: int) -> PairSetup:
    """Return all that a later round needs of the run, apart from the anchors."""
    study, results = run.study, []
    for baseline, candidate in study.pairs():
        matchup = Matchup(verdicts, baseline, candidate)
        verdict, effect = matchup.decide(matchup.pairs)
        results.append(
            StudyResult(baseline=baseline, candidate=candidate, verdict=verdict, effect=effect)
        )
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
