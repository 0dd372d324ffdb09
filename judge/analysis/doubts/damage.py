"""Doubts about pairs that were lost, declined or damaged, and how far they could matter.

A pair is damaged if the judge did not see its answers as they really are.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from judge.analysis.comparison.run_facts import RunFacts
from judge.analysis.comparison.slices import by_tag
from judge.analysis.doubts.case import Case
from judge.analysis.observations.matchup import Matchup
from judge.analysis.wording import counted, shorten
from judge.records.tasks import Task
from judge.records.verdicts import DamageKind
from judge.results.comparison import Damage, Scenario
from judge.results.doubts import FAILURES, Doubt, DoubtKind, Gravity
from judge.study.lineage import is_human

_LONGEST_DETAIL = 200
_DECLINED = DoubtKind(
    "declined",
    "marks_rows",
    "An arm declined some tasks. Those that it declined beyond the other arm count as its losses.",
    Gravity.GRAVE,
)
_ONE_ORDER = DoubtKind(
    "one_order",
    "marks_rows",
    "A model judged a pair in only one order, or the order is not known. Any lean to the first or "
    "second answer is then not cancelled, and the judge's consistency cannot be tested.",
    Gravity.GRAVE,
)
# For each kind: what happened, and what to do about it.
_KINDS: dict[DamageKind, tuple[str, str]] = {
    "cut": (
        "an answer was cut to blind.max_chars",
        "Leave blind.max_chars unset, and run the study again.",
    ),
    "cut_off": (
        "an answer was cut off by max_tokens",
        "Raise max_tokens, and get the answers again.",
    ),
    "scrubbed": (
        "scrubbing names removed a part of an answer's content",
        "Keep blind.scrub to terms that only name an arm, and run the study again.",
    ),
    "unseen": (
        "the answers differ only in a context or column that the judge was not shown",
        "Put what matters into the answer, or remove the columns that do not matter.",
    ),
    "not_shown": (
        "the judge was not shown a picture, a file or a part of a text",
        "Give pictures and PDFs in a column `files` or in base64, and put any other into words.",
    ),
    "errored": (
        "a stored run took a system's error for its answer",
        "Run the study again with --fresh.",
    ),
    "stale": (
        "an answer is a day or more older than the run, and its system may have changed since",
        "Run the study again. Answers that are unchanged cost no judge call.",
    ),
    "served_model": (
        "another model than the one asked for gave a verdict or an answer",
        "Turn off the server's fallback to other models, and run the study again with --fresh.",
    ),
    "thinking": (
        "the judge of a stored run was shown an answer's private thinking",
        "Run the study again.",
    ),
    "dropped": (
        "the judge's server reported far fewer tokens than a stored run sent",
        "Run the study again.",
    ),
}
DAMAGE = {
    kind: DoubtKind(kind, "marks_rows", f"{what[0].upper()}{what[1:]}.")
    for kind, (what, _) in _KINDS.items()
}


def damage_in_words(kind: DamageKind) -> str:
    """Return what happened to a pair with this kind of damage, as a clause."""
    return _KINDS[kind][0]


def damage_of(matchup: Matchup, verdict: str) -> Damage | None:
    """Return the comparison as it would be if every damaged pair had gone to one arm."""
    calls = matchup.calls.loc[matchup.counted_calls.index]
    damaged = calls[calls["damage"].notna()]
    if damaged.empty:
        return None
    arms = matchup.baseline, matchup.candidate
    at_worst, at_best = (_scenario(matchup.with_damaged_calls_won_by(arm)) for arm in arms)
    return Damage(
        tasks=damaged["task"].nunique(),
        kinds=damaged.groupby("damage")["task"].nunique().to_dict(),
        at_worst=at_worst,
        at_best=at_best,
        could_change_verdict=not at_worst.verdict == verdict == at_best.verdict,
    )


def extreme_cases(matchup: Matchup, facts: RunFacts) -> tuple[Scenario | None, Scenario | None]:
    """Return the comparison if every marked pair had gone to the baseline, and to the candidate.

    An arm that refused a task is not made its winner. Both are None where no pair is marked.
    """
    if not matchup.unsure_calls.any():
        return None, None
    answers = facts.run.answers.latest.values() if facts.run else ()
    refused = [each for each in answers if each.failure == "refused"]

    def won_by(arm: str) -> Scenario:
        spared = {each.task for each in refused if each.arm == arm}
        return _scenario(matchup.with_unsure_calls_won_by(arm, spared), facts.declined)

    return won_by(matchup.baseline), won_by(matchup.candidate)


def _scenario(changed: Matchup, declined: Sequence[Task] = ()) -> Scenario:
    return Scenario(**dict(changed.finding(changed.pairs)), by_tag=by_tag(changed, declined))


def damaged_pairs(case: Case) -> list[Doubt]:
    """Return one warning for each kind of damage that a comparison has."""
    result = case.figures
    if (damage := result.damage) is None:
        return []
    scored = counted(result.tasks.scored, "task")
    gravity = Gravity.DECISIVE if damage.could_change_verdict else Gravity.USUAL
    return [
        replace(DAMAGE[kind], gravity=gravity).warning(
            f"On {tasks:,} of {scored}, {_KINDS[kind][0]}.", _KINDS[kind][1]
        )
        for kind, tasks in Counter(damage.kinds).most_common()
    ]


def one_order(case: Case) -> Doubt | None:
    """Say how many pairs a model judged in one order only."""
    pairs = case.figures.pairs
    if not pairs.one_order or all(map(is_human, case.served)):
        return None
    finding = f"{pairs.one_order:,} of {counted(pairs.scored, 'pair')} lack the other order."
    return _ONE_ORDER.unknown(finding, "Judge every pair in both orders.")


def lost_pairs(case: Case) -> Doubt | None:
    """Say how many pairs gave no verdict, and whether they could change the result."""
    result = case.figures
    pairs = result.pairs
    lost = pairs.planned - pairs.scored
    if not lost:
        return FAILURES.ok(f"No pair was lost, of {pairs.planned:,}.")
    finding = f"{lost:,} of {counted(pairs.planned, 'pair')} were lost, and are left out."
    finding += _commonest_refusal(case)
    if result.survives_missing:
        finding += " The verdict would stand if they had all gone one way."
    advice = "Fix the cause, then run the study again: only what failed is asked again."
    return FAILURES.warning(finding, advice)


def _commonest_refusal(case: Case) -> str:
    """Return a sentence on why the judge refused, if it did. Asking again would not help."""
    arms = {case.figures.baseline, case.figures.candidate}
    verdicts = case.run.verdicts.latest.values() if case.run else ()
    refused = (v for v in verdicts if v.failure == "refused" and {v.first, v.second} == arms)
    if not (details := Counter(each.detail or "" for each in refused)):
        return ""
    detail = shorten(details.most_common(1)[0][0], _LONGEST_DETAIL).rstrip(".")
    return f" The judge refused {counted(details.total(), 'call')}: {detail}."


def declined_tasks(case: Case) -> Doubt | None:
    """Warn if the verdict leaves out tasks that an arm declined."""
    result = case.figures
    if not (result.tasks.declined and result.pairs.scored):
        return None
    finding = (
        f"An arm declined {result.tasks.declined:,} of {counted(result.tasks.planned, 'task')}"
        ". The verdict is about the others alone."
    )
    advice = "An arm can win by skipping hard tasks, so have it answer them, or add tasks."
    return _DECLINED.warning(finding, advice)
