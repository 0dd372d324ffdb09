"""Chooses changes to a judge on one part of the labelled tasks, and measures them on the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge.analysis.comparison.agreement import agreement_in_words, agreement_on_pairs
from judge.analysis.wording import counted, percent
from judge.readers.run_folder import RunFolder
from judge.readers.study.judge_files import JudgeFile
from judge.readers.verdicts.table import VerdictTable
from judge.results.alignment import Alignment, AlignmentCost, HeldOut, LabelsNeeded, Trial
from judge.results.doubts import INPUT, LABELLERS
from judge.results.figures import as_estimate
from judge.run.work import OnProgress
from judge.stats.decision import MAX_LOST_SHARE
from judge.stats.intervals import Floats
from judge.study.fitted import Calibration, Fitted, Weights, task_hashes
from judge.study.judges import JudgeEntry
from judge.workflows.align.calibrating import LabelledCalls, choose_calibration
from judge.workflows.align.gain import Gain, gain_of, units_needed
from judge.workflows.align.labelled import Labelled, disagreements, join_labels
from judge.workflows.align.prompting import PROMPT_CHANGES, Candidate, PromptSearch
from synthesis.core.errors import InputError
from synthesis.core.event_loop import wait_for
from synthesis.llm.meter import Caps

OnCost = Callable[[AlignmentCost], None]
_MOSTLY = 0.8


@dataclass(frozen=True)
class Spending:
    """What may be spent on the changes that need calls, and who is told of it."""

    no_calls: bool = False
    caps: Caps = Caps()  # noqa: RUF009 (it is frozen)
    on_cost: OnCost | None = None
    on_progress: OnProgress | None = None


@dataclass(frozen=True)
class _Chosen:
    fitted: Fitted
    trials: list[Trial]
    held_out: LabelledCalls
    """The replies that the chosen prompt gets on the held-out tasks."""
    cost: AlignmentCost | None = None


def build_alignment(
    run: RunFolder | None, verdicts: VerdictTable, seed: int, spending: Spending
) -> tuple[Alignment, JudgeFile]:
    """Return the result, and the judge to use: the fitted one if it is better, else the old one."""
    entries = _entries(run, verdicts)
    labelled, alpha = join_labels(verdicts, list(entries), seed), verdicts.decision.alpha
    chosen = _choose(run, list(entries.values()), labelled, spending)
    held_out, notes = ~labelled.is_fitting, [*verdicts.notes, *labelled.notes]
    old, after = labelled.calls[held_out], chosen.held_out.verdicts(chosen.fitted.calibration)
    changes = describe(chosen.fitted, labelled.judges)
    if failed := int(np.isnan(after).sum()):
        notes.append(f"Held-out calls that failed with the changes are left out: {failed:,}.")
    is_measured = failed <= MAX_LOST_SHARE * len(after)
    before = old.verdicts()
    gain = gain_of(before, after if is_measured else before, old.labels, old.units, alpha)
    tasks, judges = labelled.tasks(labelled.is_fitting), list(entries.values())
    if gain.is_shown:
        hashes = task_hashes(tasks, verdicts.questions)
        known = {"tasks": hashes, "rubric": run.rubric.name if run else None}
        judges = [fitted_entry(judges, chosen.fitted.model_copy(update=known))]
    why = _why(gain, bool(changes), is_measured)
    if gain.is_shown:
        why += _length_warning(chosen.fitted, old, after)
    if run is None:
        notes.append(
            "A verdict file does not say how its judge was asked. Before you use judge.yaml, give "
            "it the model's full name and the prompt that made these verdicts."
        )
    doubts = INPUT.notes(notes)
    if people := agreement_on_pairs(verdicts.calls, verdicts.votes, alpha):
        doubts.insert(0, LABELLERS.note(agreement_in_words(people)))
    result = Alignment(
        name=verdicts.name,
        judges=labelled.judges,
        verdict="improved" if gain.is_shown else "not_shown",
        why=why,
        held_out=HeldOut(
            tasks=len(labelled.tasks(held_out)),
            before=gain.before,
            after=gain.after,
            gain=as_estimate(gain.plain),
            gain_beyond_chance=as_estimate(gain.beyond_chance),
            changed=gain.changed,
        ),
        changes=changes if gain.is_shown else [],
        unproven_changes=[] if gain.is_shown else changes,
        labels=labelled.pairs,
        labellers=people,
        fitting_tasks=len(tasks),
        labels_needed=None if gain.is_shown else _labels_needed(gain, labelled.pairs, alpha),
        trials=chosen.trials,
        disagreements=disagreements(labelled, verdicts.questions),
        cost=chosen.cost,
        seed=seed,
        doubts=doubts,
    )
    return result, JudgeFile(models=tuple(judges), show=run.study.judge.show if run else ())


def _entries(run: RunFolder | None, verdicts: VerdictTable) -> dict[str, JudgeEntry]:
    """Return the judges of these verdicts, by name."""
    names = sorted(verdicts.calls["judge"].unique())
    if run is None:
        return {name: JudgeEntry(name=name) for name in names}
    entries = {name: each for name, each in run.study.judge.by_label().items() if name in names}
    if fitted := [name for name, entry in entries.items() if entry.fitted]:
        raise InputError(
            f"{run.path}: the judge {fitted[0]} is already fitted. To fit it to more labels, "
            "give a run of the judge that it was fitted from."
        )
    return entries


def _choose(
    run: RunFolder | None, entries: list[JudgeEntry], labelled: Labelled, spending: Spending
) -> _Chosen:
    """Choose a calibration, and then changes to the prompt where the source and caps allow."""
    is_fitting = labelled.is_fitting
    choice = choose_calibration(labelled.calls[is_fitting])
    free = _Chosen(
        Fitted(calibration=choice.calibration), choice.trials, labelled.calls[~is_fitting]
    )

    def without_calls(why: str, cost: AlignmentCost | None = None) -> _Chosen:
        skipped = [Trial(change=change, why_not_tried=why) for change in PROMPT_CHANGES]
        return replace(free, trials=free.trials + skipped, cost=cost)

    if run is None:
        return without_calls("It needs the answers' text, which a run folder has.")
    if len(entries) > 1:
        return without_calls("It needs one judge. Choose one with --judge.")
    if entries[0].callable:
        return without_calls("The judge is your own code, and has no prompt to add to.")
    search, caps = PromptSearch(run, entries[0], labelled), spending.caps
    if why := "--no-calls was given." if spending.no_calls else search.obstacle(caps):
        return without_calls(why, search.estimate())
    if spending.on_cost:
        spending.on_cost(search.estimate())
    so_far = Candidate(free.fitted, choice.verdicts[search.scoring[is_fitting]], choice.trials)
    best, trials, held_out = wait_for(search.run(so_far, caps, spending.on_progress))
    return _Chosen(best.fitted, best.trials + trials, held_out, search.cost())


def _why(gain: Gain, has_changes: bool, is_measured: bool) -> str:
    moved = (
        f"agreement with the labels went from {percent(gain.before)} to {percent(gain.after)} on "
        f"held-out tasks (n = {gain.plain.n:,})"
    )
    if gain.is_shown:
        return f"{moved}."
    if not has_changes:
        why = "none of the changes that were tried was worth keeping"
    elif not is_measured:
        why = "too many held-out calls failed with the changes"
    elif gain.plain.low > 0:
        why = f"{moved}, but calling ties or a slot at another rate could give that by luck"
    elif gain.plain.high < 0:
        why = f"{moved}, which is worse"
    else:
        why = f"{moved}, and the interval of that gain includes 0"
    return f"{why}. The old judge is kept."


def _length_warning(fitted: Fitted, calls: LabelledCalls, verdicts: Floats) -> str:
    """Return a sentence to add where the fitted judge does little but compare lengths."""
    if not (fitted.calibration and fitted.calibration.length) or calls.length is None:
        return ""
    same = float(np.mean(verdicts == np.sign(fitted.calibration.length * calls.length)))
    if same < _MOSTLY:
        return ""
    which = "longer" if fitted.calibration.length > 0 else "shorter"
    return (
        f" But the fitted judge picks the {which} answer in {percent(same)} of its calls, so any "
        f"change that makes answers {which} will win with it. Use it only if you want that."
    )


def _labels_needed(gain: Gain, labels: int, alpha: float) -> LabelsNeeded:
    units, size = units_needed(gain, alpha)
    return LabelsNeeded(labels=math.ceil(labels * units / gain.plain.n), gain=size)


def fitted_entry(entries: Sequence[JudgeEntry], fitted: Fitted) -> JudgeEntry:
    """Return the one judge that applies these changes. Members with no weight are not asked."""
    if calibration := fitted.calibration:
        pairs = [p for p in zip(entries, calibration.weights, strict=True) if _total(p[1])]
        entries, weights = zip(*pairs, strict=True)
        calibration = calibration.model_copy(update={"weights": weights})
        fitted = fitted.model_copy(update={"calibration": calibration})
    if len(entries) == 1:
        return entries[0].model_copy(update={"fitted": fitted})
    name = "panel of " + " + ".join(entry.name for entry in entries)
    return JudgeEntry(name=name, panel=tuple(entries), fitted=fitted)


def describe(fitted: Fitted, judges: Sequence[str]) -> list[str]:
    """Return a sentence for each change."""
    changes = [*_calibration(fitted.calibration, judges)] if fitted.calibration else []
    if fitted.examples:
        changes.append(
            f"Examples: the prompt shows {counted(len(fitted.examples), 'labelled pair')}."
        )
    if fitted.guidance:
        changes.append(f"Guidance, which the model wrote from its mistakes: {fitted.guidance}")
    return changes


def _total(weights: Weights) -> float:
    return weights.verdict + weights.score + sum(weights.criteria.values())


def _calibration(calibration: Calibration, judges: Sequence[str]) -> Iterator[str]:
    each = calibration.weights
    if len({*map(_total, each)}) > 1:
        shares = (f"{j} {percent(_total(w))}" for j, w in zip(judges, each, strict=True))
        yield f"Panel weights: {', '.join(shares)}."
    named = f"the winner that the judge names {percent(sum(w.verdict for w in each))}"
    if criteria := dict.fromkeys(name for weights in each for name in weights.criteria):
        shares = (f"{c} {percent(sum(w.criteria.get(c, 0) for w in each))}" for c in criteria)
        yield f"Criterion weights: {', '.join(shares)}, and {named}."
    elif score := sum(weights.score for weights in each):
        yield f"Scores: the gap between the scores counts {percent(score)}, and {named}."
    full = "on a scale where a clear win by the judge is 1"
    if slot := calibration.slot:
        place = "first" if slot > 0 else "second"
        yield f"Slot: the answer shown {place} gets a bonus of {abs(slot):.2f}, {full}."
    if length := calibration.length:
        which = "longer" if length > 0 else "shorter"
        yield f"Length: the {which} answer gets a bonus of up to {abs(length):.2f}, {full}."
    if calibration.tie_within:
        yield f"Ties: a lead of up to {calibration.tie_within:.2f} is a tie, {full}."
