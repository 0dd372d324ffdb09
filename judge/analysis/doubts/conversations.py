"""Doubts about a run's conversations with a simulated user."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from judge.analysis.wording import counted
from judge.readers.run_folder import RunFolder
from judge.records.units import unit_of
from judge.results.doubts import Doubt, DoubtKind, Gravity
from judge.stats.significance import sign_flip_p
from synthesis.core.outputs import USER_FAULT

_UNEVEN_FAULTS = DoubtKind(
    "uneven_user_faults",
    "blocks",
    "The simulated user failed more often with one arm than chance explains, so the conversations "
    "that were lost may be that arm's worst. Other faults of the user count as `failures`.",
    Gravity.GRAVE,
)


def uneven_faults(run: RunFolder) -> Iterator[Doubt]:
    """Yield a warning against each arm with which the user is shown to fail more often."""
    faults = {arm: Counter[object]() for arm in run.study.arms}
    for answer in run.answers.latest.values() if run.study.user else ():
        if answer.failure == USER_FAULT:
            faults[answer.arm][unit_of(answer.task, run.tasks[answer.task].group)] += 1
    for one, other in run.study.pairs():
        units = dict.fromkeys([*faults[one], *faults[other]])
        gaps = np.array([faults[one][unit] - faults[other][unit] for unit in units], float)
        if units and sign_flip_p(gaps) < run.study.decision.alpha:
            arm, rival = (one, other) if gaps.sum() > 0 else (other, one)
            yield _UNEVEN_FAULTS.warning(
                f"The simulated user failed in {counted(faults[arm].total(), 'conversation')} with "
                f"{arm}, and in {faults[rival].total():,} with {rival}. Those may be its worst.",
                "Mend the user, then run the study again.",
            ).against(arm)
