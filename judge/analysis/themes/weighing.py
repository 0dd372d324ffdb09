"""Weighs possible themes, tests them together, and words those that are kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from judge.analysis.observations.table import Observations, with_p_holm
from judge.analysis.tasks.details import PerTaskDetails
from judge.analysis.themes.outcomes import Fault, Outcomes, outcomes_of
from judge.analysis.themes.reasons import Remark, content_words
from judge.analysis.themes.traits import Trait, traits_of
from judge.analysis.wording import shorten
from judge.results.comparison import Comparison
from judge.results.figures import Estimate
from judge.results.report import Report
from judge.results.themes import Theme, ThemeExample, ThemeKind
from judge.stats.intervals import RATE
from judge.stats.significance import holm

FEWEST_TASKS, MOST_TASKS = 3, 5000
_MOST_WORDS, _STEM = 8, 5
_LONGEST_NAME, _LONGEST_QUOTE = 70, 300
_TIES_ADDED = 2
_A_TASKS_VALUE = re.compile(r"(?<!\w)'.*'(?!\w)|-?\d+(?:[.,/]\d+)*|\b[A-Z]\b", re.DOTALL)


class Group(NamedTuple):
    """Faults that are alike, the most typical first."""

    name: str
    faults: Sequence[Fault]
    typical: Remark
    """One remark that stands for them all."""


@dataclass(frozen=True)
class Weighed:
    """A possible theme, with its weight and its own p-value."""

    trait: Trait
    kind: ThemeKind
    gain: float
    """The number of tasks that the last arm gains by it. A loss is negative."""
    p: float | None
    """None where it is not tested, as when so few tasks have it that nothing could be shown."""
    faults: Sequence[Fault]
    """The answers that have it, where it went with the result. The best examples come first."""
    p_holm: float = 1.0


def with_themes(report: Report) -> Report:
    """Return the report with the themes that each comparison shows, found without any model."""
    details, comparisons = cast(PerTaskDetails, report.details), list[Comparison]()
    for each in report.comparisons:
        if each.tasks.planned > MOST_TASKS:
            why = f"With over {MOST_TASKS:,} tasks, only `judge explain` looks for them."
            each = each.model_copy(update={"unknown": each.unknown | {"themes": why}})
        elif each.verdict != "invalid":
            checks = [] if each.has_verdicts else list(each.by_check)
            outcomes = outcomes_of(details, [each.baseline, each.candidate], checks)
            groups = () if checks else groups_by_word(outcomes.faults)  # `by_check` has those
            found = [weigh_group(outcomes, group) for group in groups]
            alpha = each.rule.alpha / len(report.comparisons)
            tested = corrected([*found, *weighed_traits(outcomes)])
            shown = [theme_of(outcomes, one, True) for one in tested if one.p_holm < alpha]
            each = each.model_copy(update={"themes": shown})
        comparisons.append(each)
    return report.model_copy(update={"comparisons": comparisons})


def groups_by_word(faults: Sequence[Fault], fewest: int = FEWEST_TASKS) -> Iterator[Group]:
    """Group faults by the commonest word that they share, and the rest in the same way."""
    having: dict[tuple[str, str], set[int]] = defaultdict(set)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for place, fault in enumerate(faults):
        # Another wording has other words, so a check's failures are grouped by the check alone.
        words = [""] if fault.check else content_words(" ".join(r.text for r in fault.remarks))
        for word in words:
            having[fault.check, word[:_STEM]].add(place)
            forms[word[:_STEM]][word] += 1
    for _ in range(_MOST_WORDS if having else 0):
        check, stem = max(sorted(having), key=lambda key: len(having[key]))
        if len(places := having[check, stem]) < fewest:
            return
        word = forms[stem].most_common(1)[0][0]
        name = f"Fails the check {check}" if check else f'Reasons that say "{word}"'
        alike = [faults[place] for place in sorted(places)]
        said = Counter(r for each in alike for r in each.remarks if stem in r.text.lower())
        yield Group(name, alike, said.most_common(1)[0][0])
        having = {key: others - places for key, others in having.items()}


def groups_by_sentence(faults: Sequence[Fault], fewest: int) -> Iterator[Group]:
    """Group code checks' faults by their sentence, whatever values a task put into it."""
    alike: dict[str, list[Fault]] = defaultdict(list)
    for fault in faults:
        alike[f"{fault.check}: {_A_TASKS_VALUE.sub('...', fault.in_words)}"].append(fault)
    for name, each in alike.items():
        if len(each) >= fewest:
            yield Group(name, each, each[0].remarks[0])


def weigh_group(outcomes: Outcomes, group: Group) -> Weighed:
    """Test whether a group's faults are one arm's more often than the other's."""
    shares = np.zeros((len(outcomes.arms), len(outcomes.ids)))
    for fault in group.faults:
        shares[fault.side, fault.row] = 1
    said = shorten(group.typical.as_name, _LONGEST_QUOTE)
    # Praise of the winner sets two answers side by side, and a check sees only one. What code
    # found has a check already.
    can_be_asked = not (group.typical.is_praise or group.faults[0].is_by_code)
    ask = f'Is the answer free of this fault: "{said}"?' if can_be_asked else None
    trait = Trait(shorten(group.name, _LONGEST_NAME), [*shares], ask)
    gaps = gaps_of(outcomes, trait)
    p = p_of(gaps) if len(outcomes.arms) == 2 else None
    return Weighed(trait, "reasons", -float(np.nansum(gaps.values)), p, group.faults)


def weighed_traits(outcomes: Outcomes) -> list[Weighed]:
    """Weigh each trait that code can measure."""
    return [weigh_trait(outcomes, trait) for trait in traits_of(outcomes)]


def weigh_trait(outcomes: Outcomes, trait: Trait) -> Weighed:
    """Test whether the arms differ in a trait, and whether the results follow it.

    Where an arm loses anyway, it also loses wherever it has some harmless trait. So the results are
    measured from the usual one, on the tasks where the answers do not differ in the trait.
    """
    gaps, lead = gaps_of(outcomes, trait), outcomes.lead.values
    gap = np.nan_to_num(gaps.values)
    is_alike = gaps.values == 0
    usual = lead[is_alike].sum() / (is_alike.sum() + _TIES_ADDED)
    effects = replace(gaps.with_values(gaps.values * (lead - usual)), bounds=(-2, 2))
    slope = float(np.nansum(effects.values)) / (float(gap @ gap) or 1)
    p, is_pair = None, len(outcomes.arms) == 2
    # Whether the judge minds a trait can be told without knowing the arms. So one that it does not
    # mind can be set aside, and need not be corrected for.
    if (p_of(gaps.with_values(gaps.values * lead)) or 1) < gaps.sampling.alpha:
        p = max(p_of(each) or 1 for each in [effects, *[gaps] * is_pair])
    rows = np.flatnonzero(gap * lead * slope > 0)
    rows = rows[np.argsort(-np.abs(lead[rows]), kind="stable")]
    faults = [Fault(int(row), int(is_pair and gap[row] > 0), ()) for row in rows]
    return Weighed(trait, "trait", slope * float(gap.sum()), p, faults)


def gaps_of(outcomes: Outcomes, trait: Trait) -> Observations:
    """Return the last arm's share of a trait on each task, less any other arm's."""
    gaps = trait.shares[-1] - sum(trait.shares[:-1])
    return outcomes.lead.with_values(gaps).where(outcomes.has_result)


def p_of(gaps: Observations) -> float | None:
    """Return the p-value of a mean gap, or None if even a gap all one way would not be significant.

    Leaving such a theme out of the correction for many themes is Tarone's (1990) method.
    """
    if 2 * 0.5 ** np.count_nonzero(gaps.by_unit()) >= gaps.sampling.alpha:
        return None
    return cast(Estimate, gaps.estimate(tested=True)).p


def corrected(found: Iterable[Weighed]) -> list[Weighed]:
    """Return the possible themes with Holm's correction over them all, the weightiest first."""
    ranked = sorted(found, key=lambda each: (-abs(each.gain), -len(each.faults)))
    p_values = iter(holm([each.p for each in ranked if each.p is not None]))
    return [each if each.p is None else replace(each, p_holm=next(p_values)) for each in ranked]


def theme_of(outcomes: Outcomes, found: Weighed, is_shown: bool) -> Theme:
    """Return a theme with its rates and examples. One that `is_shown` favours an arm."""
    arms, trait, gaps = outcomes.arms, found.trait, gaps_of(outcomes, found.trait)
    faults, favours, difference = found.faults, None, None
    if len(arms) == 2:
        difference = cast(Estimate, gaps.estimate())
        if found.p is not None:
            difference = with_p_holm(difference.model_copy(update={"p": found.p}), found.p_holm)
        if is_shown:
            favours = arms[found.gain > 0]
            faults = [each for each in faults if each.side == (difference.estimate > 0)]
    rates = replace(gaps, bounds=RATE, counts_passes=True)
    is_known = ~np.isnan(gaps.values)
    return Theme(
        name=trait.name,
        kind=found.kind,
        favours=favours,
        tasks=list(dict.fromkeys(outcomes.ids[fault.row] for fault in faults)),
        examples=[_example(outcomes, fault) for fault in _two_that_differ(faults)],
        rates={
            arm: cast(Estimate, rates.with_values(shares).where(is_known).estimate())
            for arm, shares in zip(arms, trait.shares, strict=True)
        },
        difference=difference,
        ask=trait.ask,
    )


def _two_that_differ(faults: Sequence[Fault]) -> Sequence[Fault]:
    others = [each for each in faults[1:] if each.remarks != faults[0].remarks]
    return [*faults[:1], *(others or faults[1:])][:2]


def _example(outcomes: Outcomes, fault: Fault) -> ThemeExample:
    task, given = outcomes.ids[fault.row], outcomes.answers_of(fault.row, fault.side)

    def quoted(text: str | None) -> str | None:
        return shorten(text, _LONGEST_QUOTE) if text else None

    return ThemeExample(
        task=task,
        question=quoted(outcomes.questions.get(task)),
        arm=outcomes.arms[fault.side],
        reason=quoted(fault.in_words),
        answer=quoted(given[0].answer if given else None),
    )
