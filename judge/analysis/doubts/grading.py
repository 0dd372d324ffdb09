"""Doubts about grades: answers that have none, and what their graders did not see."""

from collections.abc import Iterator, Mapping

from judge.analysis.comparison.agreement import agreement_in_words
from judge.analysis.comparison.pass_rates import gap_by_labels
from judge.analysis.doubts.inputs import CONTEXT, UNUSED_COLUMNS, unsent_to_models, unused_columns
from judge.analysis.doubts.judging import TAG_LOSS
from judge.analysis.doubts.people import OVERRULED, TIE_LABELS, UNTIED_LABELS
from judge.analysis.observations.grades import GradeTable
from judge.analysis.observations.table import Status
from judge.analysis.wording import counted, percent, shorten, some_of, tally
from judge.assessors.prompts import material_of
from judge.assessors.showing import CheckShowing
from judge.readers.run_folder import RunFolder
from judge.results.comparison import Comparison
from judge.results.doubts import FAILURES, INPUT, LABELLERS, LABELS, SELF_JUDGING, Doubt, DoubtKind
from judge.results.grades import CheckResult

_NOT_APPLICABLE = DoubtKind(
    "not_applicable",
    "informs",
    "A task lacks something that a check needs. That depends on the tasks alone, so no system can "
    "use it to evade the check. If over a fifth of the tasks lack the reference, and they have no "
    "tag of their own, a claim on the check stays pending.",
)
_EXCUSED = DoubtKind(
    "excused",
    "informs",
    "The grader said that a check with `may_not_apply` does not apply. The study allows that, up "
    "to a fifth of the answers. On any other check, that reply is a failure.",
)
_DOUBTFUL_GRADES = DoubtKind(
    "doubtful_grades",
    "marks_rows",
    "An answer was graded, but was cut, scrubbed, stale or not shown whole, or another model than "
    "the one asked for wrote or graded it.",
)


def doubts_about_grades(
    found: GradeTable, results: Mapping[str, Mapping[str, CheckResult]], run: RunFolder | None
) -> Iterator[Doubt]:
    """Yield the doubts about these grades. `results` is by arm, and then by check."""
    if run:
        yield from _on_what_was_unseen(run)
    yield from INPUT.notes([*found.notes, *_unused_labels(found)])
    for arm, by_check in results.items():
        # A doubt that several checks share is given once, with all their names.
        checks_with: dict[Doubt, list[str]] = {}
        for check, result in by_check.items():
            for doubt in _on_one_check(arm, result):
                checks_with.setdefault(doubt, []).append(check)
        for doubt, checks in checks_with.items():
            yield doubt.model_copy(update={"finding": f"On {', '.join(checks)}: {doubt.finding}"})


def _on_what_was_unseen(run: RunFolder) -> Iterator[Doubt]:
    """Yield notes on what no model was sent, and on what a check did not read or get."""
    study = run.study
    if not study.is_pairwise:  # each comparison has these warnings itself
        yield from unsent_to_models(run, [*study.arms])
    showings = {
        n: CheckShowing(run, spec) for n, spec in study.checks.items() if spec.needs_a_model
    }
    if not showings:
        return
    wanting = [name for name, showing in showings.items() if showing.shows_context]
    with_one = {each.arm for each in run.answers.latest.values() if each.passages or each.context}
    lacking = some_of([arm for arm in study.arms if arm not in with_one])
    for name in wanting if lacking else ():
        if not any(material_of(task, showings[name].columns) for task in run.tasks.values()):
            yield CONTEXT.note(
                f"On {name}: the grader looks for a context, and {lacking} gave none."
            )
    if study.is_pairwise:  # each comparison has a warning of its own on the columns
        return
    read = {name for spec in study.checks.values() for name in spec.columns_shown}
    read |= {"context"} if wanting else set()
    unused = unused_columns(run, list(study.arms)).items()
    unseen = {place: [name for name in names if name not in read] for place, names in unused}
    if named := "; ".join(f"{some_of(names)} in {at}" for at, names in unseen.items() if names):
        yield UNUSED_COLUMNS.note(
            f"The grader did not see these columns: {named}.",
            "If one matters, name it in the check's `show`, or as {{ column }} in its question.",
        )


def overruled_on_checks(found: GradeTable, result: Comparison, is_race: bool) -> Iterator[Doubt]:
    """Yield a warning for each check on which people's labels speak against the arm that would win.

    The rules are those for labels of pairs. In a race, either arm could win.
    """
    pair = result.baseline, result.candidate
    for (loser, winner), sign in ((pair, 1), (pair[::-1], -1))[: 1 + is_race]:
        for check, change in result.by_check.items():
            if not (human := gap_by_labels(found, (loser, winner), check)):
                continue
            is_against = human.high < 0
            if change.delta and change.shows(sign, found.alpha):
                overrates = human.high < sign * change.delta.estimate and human.low <= 0
                is_against |= human.estimate < 0 or (overrates and not result.has_verdicts)
            if is_against:
                yield OVERRULED.warning(
                    f"On {check}, people's labels do not bear out the check: by them, the pass "
                    f"rate of {winner} less that of {loser} is {human.estimate:+.0%} "
                    f"({human.low:+.0%} to {human.high:+.0%}).",
                    "Label more answers, or mend the check so that it agrees with people.",
                ).against(winner)


def lost_tags_on_checks(result: Comparison, is_race: bool) -> Iterator[Doubt]:
    """Yield a warning for each tag on which the arm that would win passes a check less often."""
    for check, change in result.by_check.items():
        for tag, gap in change.shown_on_tags.items():
            if gap.estimate < 0 or is_race:
                arm = result.candidate if gap.estimate < 0 else result.baseline
                yield TAG_LOSS.warning(
                    f"{arm} is worse on the tag '{shorten(tag, 60)}', where its pass rate on "
                    f"{check} is lower by {percent(abs(gap.estimate))} (n={gap.n:,}).",
                    "Mend those tasks, or allow that loss with claim.max_check_regression.",
                ).against(arm, tag, check)


def _unused_labels(found: GradeTable) -> Iterator[str]:
    for arm, check, grades in found.each():
        voted = [row for row, each in grades.labels.items() if each.label.share is not None]
        statuses = grades.passes.status[voted].tolist()
        if count := statuses.count(Status.LOST) + statuses.count(Status.NOT_APPLICABLE):
            unused = counted(count, "label")
            yield f"On {check}: {unused} of {arm} left out, where the check gave no result."


def _on_one_check(arm: str, result: CheckResult) -> Iterator[Doubt]:
    counts, left_out = result.answers, f"of {arm}, left out of its rate."
    if counts.ungraded:
        why = next((each.reason for each in result.ungraded if ": " in (each.reason or "")), None)
        example = f" The first: {shorten(why.partition(': ')[2], 120)}" if why else ""
        causes = tally(counts.ungraded)
        yield FAILURES.note(
            f"answers of {arm} have no grade, and are in no rate ({causes}).{example}"
        )
    if counts.excused:
        excused = counted(counts.excused, "answer")
        yield _EXCUSED.note(f"the grader said that it does not apply to {excused} {left_out}")
    if unfilled := counts.not_applicable - counts.excused:
        answers = counted(unfilled, "answer")
        yield _NOT_APPLICABLE.note(f"the task's cell is empty for {answers} {left_out}")
    if counts.doubtful:
        causes = tally(counts.doubtful)
        yield _DOUBTFUL_GRADES.note(
            f"grades of {arm} may not hold for its real answers ({causes})."
        )
    if people := result.labels and result.labels.labellers:
        agreement = agreement_in_words(people)
        yield LABELLERS.note(f"several people labelled the answers of {arm}. {agreement}")
    if untied := result.labels and result.labels.untied:
        finding = f"{counted(untied, 'label')} cannot be tied to these answers of {arm}"
        yield UNTIED_LABELS.note(f"{finding}, so the labels can only stop a claim.", TIE_LABELS)
    if result.labels and not result.corrected_pass_rate:
        why = result.unknown["corrected_pass_rate"]
        yield LABELS.note(f"the rate of {arm} is not corrected. {why}")
    if result.self_judging in ("same_model", "same_family") and not result.corrected_pass_rate:
        whose = "its own" if result.self_judging == "same_model" else "its own family's"
        yield SELF_JUDGING.note(
            f"self-judging. {result.grader} graded {whose} answers in {arm}, and may flatter them.",
            "Use a judge of another family, or give --labels.",
        )
