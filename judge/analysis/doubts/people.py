"""Doubts that come from who wrote the answers, and from what people's labels say of them."""

from collections.abc import Iterator

from judge.analysis.comparison.agreement import agreement_in_words
from judge.analysis.comparison.self_judging import LARGE_BIAS
from judge.analysis.doubts.case import Case
from judge.analysis.doubts.judging import labels_show_lead, side_of_half
from judge.analysis.wording import counted, percent, rate_range, signed_range
from judge.results.comparison import ComparisonFigures
from judge.results.doubts import LABELLERS, LABELS, SELF_JUDGING, Doubt, DoubtKind, Gravity
from judge.results.judging import SelfPreference
from judge.study.lineage import outside_model

_OWN_WRITING = DoubtKind(
    "own_writing",
    "blocks",
    "A judge is more closely related to the model that wrote the winning arm than to the other "
    "one, and may simply prefer its own writing. People's labels, or a judge of another family, "
    "can clear this doubt.",
    Gravity.GRAVE,
    scope="the_judge",
)
OVERRULED = DoubtKind(
    "overruled",
    "blocks",
    "People's labels point the other way than the judge, or than a check.",
    Gravity.DECISIVE,
)
UNTIED_LABELS = DoubtKind(
    "untied_labels",
    "informs",
    "Some labels do not show which answers they were made on, by hash or by text. They can stop a "
    "candidate, but a claim must also hold without them, and they clear no doubt.",
)
TIE_LABELS = "Make them with `judge label`, or give each row the text of its answers."


def self_preference_finding(own: SelfPreference) -> str:
    """Say how a judge is related to an arm, and whether it favours that arm."""
    relation = "wrote" if own.risk == "same_model" else "is of the family that wrote"
    opening = f"{own.judge} {relation} {' and '.join(own.arms)}."
    if own.bias is None:
        return f"{opening} {own.note}"
    size = f"{signed_range(own.bias)} of win rate against {own.reference}, n={own.bias.n}"
    if own.accused is None:
        return f"{opening} It differs by {size}. {own.note}"
    verdict = "it favours its own" if own.accused else "no self-preference is shown"
    return f"{opening} Allowing for its noise, {verdict}: {size}."


def self_judging(case: Case) -> Doubt | None:
    """Say whether a judge is related to an arm's author, and whether it favours that arm."""
    result = case.figures
    found = result.self_judging
    if found.risk == "unknown":
        finding = "An arm's author or a model's family is not known, so self-judging is possible."
        advice = "Name each arm's model with `author` in the study, or --author ARM=MODEL."
        return SELF_JUDGING.unknown(finding, advice)
    if found.risk == "none":
        return SELF_JUDGING.ok("No judge is of the family of an arm's author.")
    sentences = ["Self-judging:"]
    for own in found.judges:
        sentences.append(self_preference_finding(own))
        if result.panel:
            without = result.panel.without[own.judge]
            sentences.append(
                f"Without it: {without.verdict}, win rate {rate_range(without.win_rate)}."
            )
    advice = "Rely on the result without that judge, or on human labels."
    if reads_its_user := found.user_risk in ("same_model", "same_family"):
        sentences.append("A judge's family played the user, in both arms' conversations.")
        advice = advice if found.judges else "Give the simulated user a model of another family."
    if any(own.reference is None for own in found.judges):
        authors = [*case.authors[result.baseline], *case.authors[result.candidate]]
        outsider = outside_model([*case.served, *authors])
        line = f"judge: {{models: [{', '.join([*case.served, outsider])}]}}"
        advice = f"Give --labels, or add a judge of another family: {line}"
    cleared = not reads_its_user and all(own.accused is False for own in found.judges)
    return SELF_JUDGING.warning_if(not cleared, " ".join(sentences), advice)


def why_not_impartial(own: SelfPreference, result: ComparisonFigures) -> str | None:
    """Return why a judge that is not accused is not cleared of favouring its own arm either."""
    if own.bias is None:
        return f"The self-judging of {own.judge} is not measured. {own.note}"
    if result.labels and result.labels.look_chosen:
        return "The labels are no random sample, so they cannot clear a judge."
    if result.labels and result.labels.untied:
        return f"The labels could be of other answers, so they cannot clear a judge. {TIE_LABELS}"
    if own.accused is None and own.bias.low > 0:
        return "A judge rates its own arm above the reference, for noise or bias."
    if own.bias.high > LARGE_BIAS:
        finding = f"A self-preference of {percent(own.bias.high)} of win rate is not ruled out."
        return f"{finding} It needs the reference on more tasks."
    return None


def own_writing(case: Case) -> Iterator[Doubt]:
    """Yield a doubt for each judge that may be lifting an arm which its own family wrote."""
    result = case.figures
    for own in (each for each in result.self_judging.judges if len(each.arms) == 1):
        (arm,), without = own.arms, result.panel and result.panel.without[own.judge].verdict
        sign = 1 if arm == result.candidate else -1
        if labels_show_lead(result, sign):
            continue
        others_agree = without == result.verdict != "inconclusive"
        advice = "Use a judge of another family, or give --labels."
        if own.accused:
            finding = f"The judge {own.judge} favours its own writing, and {arm} is that."
            yield _OWN_WRITING.warning(finding, advice).against(arm)
        elif arm in case.contenders and not others_agree and why_not_impartial(own, result):
            finding = f"The judge {own.judge} may favour {arm}, which its own family wrote."
            yield _OWN_WRITING.unknown(finding, advice).against(arm)


def overruled(case: Case) -> Doubt | None:
    """Warn if people's labels point the other way than the judge."""
    result = case.figures
    if not labels_disagree(result):
        return None
    return OVERRULED.warning(
        f"The human labels point the other way than the judge: by them, the win rate of "
        f"{result.candidate} is {rate_range(result.corrected_win_rate)}.",
        "Label more pairs, or use a judge that agrees with people.",
    )


def labels_disagree(result: ComparisonFigures) -> bool:
    """Return whether the human labels point the other way than the judge's verdict."""
    if (human := result.corrected_win_rate) is None:
        return False
    if result.verdict in ("better", "worse"):
        return human.estimate < 0.5 if result.verdict == "better" else human.estimate > 0.5
    return human.high < 0.5 or (result.verdict == "equivalent" and human.low > 0.5)


def labels_fall_short(result: ComparisonFigures, lead: float = 0.0) -> bool:
    """Return whether the labels show that the judge overrates the candidate, and show no lead.

    `lead` is the win rate above 0.5 that the labels must show. Labels whose interval holds the
    judge's own win rate never count against it, however few they are.
    """
    judged, human = result.pairs_won or result.win_rate, result.corrected_win_rate
    return bool(judged and human and human.high < judged.estimate and human.low <= 0.5 + lead)


def labels(case: Case) -> Doubt | None:
    """Say whether the win rate by people's labels differs from the judge's."""
    result = case.figures
    raw, corrected, labels = result.win_rate, result.corrected_win_rate, result.labels
    if raw is None or corrected is None or labels is None:
        return None
    finding = (
        f"Corrected by human labels, the win rate is {rate_range(corrected)}, against "
        f"{percent(raw.estimate)} as judged; the judge saved about "
        f"{counted(labels.saved, 'label')}. "
        "This holds only if the labelled tasks are a random sample."
    )
    if labels.look_chosen:
        finding += " They do not look like one: the judge's win rate on them is unlike the rest."
        return LABELS.warning(finding, "`judge label` draws a random sample.")
    is_outside = not corrected.low <= raw.estimate <= corrected.high
    disagrees = is_outside or side_of_half(raw) != side_of_half(corrected)
    return LABELS.warning_if(disagrees, finding, "Rely on the corrected win rate.")


def untied_labels(case: Case) -> Doubt | None:
    """Say how many of the labels could have been made for other answers."""
    if not (labels := case.figures.labels) or not labels.untied:
        return None
    finding = f"{counted(labels.untied, 'label')} cannot be tied to these answers"
    return UNTIED_LABELS.note(f"{finding}, so the labels can only stop a candidate.", TIE_LABELS)


def labellers(case: Case) -> Doubt | None:
    """Say how far the labellers agree with each other."""
    result = case.figures
    if result.labels is None or (people := result.labels.labellers) is None:
        return None
    may_be_chance = people.alpha is not None and people.alpha.low <= 0
    advice = "Their agreement could be chance. Label more of the same pairs, or clarify the rubric."
    return LABELLERS.warning_if(may_be_chance, agreement_in_words(people), advice)
