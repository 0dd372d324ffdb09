"""Finds the doubts about a comparison. A new kind of doubt is a function, and a line below."""

from collections.abc import Callable, Iterable

from judge.analysis.doubts import damage, inputs, judging, people
from judge.analysis.doubts.case import Case
from judge.results.doubts import Doubt

FINDERS: list[Callable[[Case], Doubt | Iterable[Doubt] | None]] = [
    people.overruled,
    judging.lost_tags,
    damage.damaged_pairs,
    judging.consistency,
    judging.slot_bias,
    damage.one_order,
    judging.contradictions,
    judging.missing_scores,
    judging.opposed_metrics,
    judging.timid_probabilities,
    judging.noise,
    judging.length,
    judging.loss_at_equal_length,
    people.self_judging,
    people.own_writing,
    judging.panel,
    people.labels,
    people.untied_labels,
    people.labellers,
    damage.lost_pairs,
    judging.served_models,
    damage.declined_tasks,
    inputs.handling_of_inputs,
]


def doubts_about(case: Case) -> list[Doubt]:
    """Return all that the finders say about a comparison, also where they find nothing wrong."""
    found = (find(case) or [] for find in FINDERS)
    return [doubt for each in found for doubt in ([each] if isinstance(each, Doubt) else each)]
