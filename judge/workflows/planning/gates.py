"""Says before anything is spent whether a study has enough tasks to show that no loss is there."""

import logging

from judge.analysis.wording import counted
from judge.readers.study.inputs import Inputs
from judge.records.units import in_units
from judge.stats.decision import thresholds_for
from judge.stats.power import power_to_clear, tasks_to_clear, typical_variance


def too_few_tasks(inputs: Inputs, variance: float | None = None, power: float = 0.8) -> str | None:
    """Return how many tasks a claim that allows a loss needs, if the study has fewer.

    `variance` is that of one task's metric. Unset, a typical one is assumed.
    """
    study, decision = inputs.study, inputs.study.decision
    if not (study.is_pairwise and study.claim and study.claim.allows_a_loss):
        return None
    scale = inputs.rubric.bounds if decision.metric == "delta" else None
    shares = len(study.pairs()) if decision.is_sequential else 1
    limits = thresholds_for(scale, decision.alpha / shares, 0, decision.margin)
    if (loss := -max(study.claim.floors(limits.margin))) <= 0:
        return None
    spread = typical_variance(limits) if variance is None else variance
    tasks, needed = len(in_units(inputs.planned)), tasks_to_clear(spread, loss, limits, power)
    if tasks >= needed:
        return None
    size = f"{loss:g} points" if scale else f"{loss:g} of win rate"
    return (
        f"To rule out a loss of {size}, the gate needs about {needed:,} tasks. An equally good "
        f"candidate would then pass in {power:.0%} of runs, and with {counted(tasks, 'task')} it "
        f"passes in about {power_to_clear(spread, loss, tasks, limits):.0%}."
        + " Answers that differ little need fewer tasks."
        * (variance is None)
    )


def warn_of_too_few_tasks(inputs: Inputs) -> None:
    """Log `too_few_tasks`. It goes to stderr, unless the program has set up logging."""
    if advice := too_few_tasks(inputs):
        logging.getLogger("judge").warning("Warning: %s", advice)
