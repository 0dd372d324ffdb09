"""Gathers what the report on a run needs: its counted calls, its stops and its reruns."""

from judge.analysis.build import build_report
from judge.analysis.claims import with_claim_assessed, with_claim_unassessed
from judge.analysis.grades.build import with_grades
from judge.analysis.observations.grades import grades_of_run
from judge.analysis.run_report import report_without_verdicts, run_report
from judge.analysis.run_verdicts import verdict_set
from judge.readers.label_files import LabelFiles
from judge.readers.run_folder import RunFolder
from judge.readers.verdict_table import VerdictSet
from judge.records.folder import runs_in
from judge.report.model import Report
from judge.run.schedulers import counted_slots
from judge.run.schedulers.pass_rates import counted_grades
from judge.run.stopping_report import with_stopping
from judge.study.claim import ClaimSpec


def report_on_run(
    run: RunFolder,
    with_claim: bool = True,
    labels: LabelFiles | None = None,
    claim: ClaimSpec | None = None,
) -> Report:
    """Return the report on a whole run, as `analyze` would give it for the folder.

    `labels` are of single answers, for its checks. A `claim` takes the place of the study's own.
    """
    if not run.study.is_pairwise:
        report = report_without_verdicts(run, counted_slots(run))
        report = _graded(report, run, run.study.pairs(), None, labels)
        report = with_stopping(report, run, with_claim)
        return _claimed(report, run, claim or run.study.claim, with_claim)
    counted = counted_slots(run)
    met = {(slot.first, slot.second) for slot in counted}  # in a race, not all arms meet
    pairs = [pair for pair in run.study.pairs() if pair in met]
    return report_for(run, verdict_set(run, counted), pairs, with_claim, labels, claim)


def report_for(
    run: RunFolder | None,
    verdicts: VerdictSet,
    pairs: list[tuple[str, str]],
    with_claim: bool,
    labels: LabelFiles | None = None,
    claim: ClaimSpec | None = None,
) -> Report:
    """Return the report on these pairs of arms. `with_claim` is False for a part of a run."""
    if run is None:
        return build_report(verdicts, pairs)
    report = run_report(run, verdicts, pairs, counted_slots(run))
    if run.study.checks:
        # The verdicts chose which pairs of a race met, so the checks' p-values allow for all.
        could_meet = run.study.pairs() if run.study.decision.goal == "best" else []
        unmet = [pair for pair in could_meet if pair not in pairs and pair[::-1] not in pairs]
        report = _graded(report, run, [*pairs, *unmet], verdicts.tag, labels)
    report = with_stopping(report, run, with_claim)
    return _claimed(report, run, claim or run.study.claim, with_claim)


def _graded(
    report: Report,
    run: RunFolder,
    pairs: list[tuple[str, str]],
    tag: str | None,
    labels: LabelFiles | None,
) -> Report:
    grades = counted_grades(run) if run.study.stops_on_pass_rates else grades_of_run(run, tag)
    if labels is not None:
        grades.add_labels(labels)
    return with_grades(report, grades, pairs)


def _claimed(report: Report, run: RunFolder, claim: ClaimSpec | None, with_claim: bool) -> Report:
    if claim is None:
        return report
    if not with_claim:
        return with_claim_unassessed(report)
    return with_claim_assessed(report, claim, reruns_of(run) if claim.independent_runs else [])


def reruns_of(run: RunFolder) -> list[Report]:
    """Return reports on the valid, independent runs of the same study beside this one.

    Runs with one salt share their replies, so they count once.
    """
    by_salt: dict[str, Report] = {}
    for path, manifest in runs_in(run.path.resolve().parent):
        is_new = manifest.salt != run.manifest.salt and manifest.salt not in by_salt
        if is_new and not manifest.changes_from(run.manifest):
            report = report_on_run(RunFolder(path), with_claim=False)
            if report.is_valid:
                by_salt[manifest.salt] = report
    return list(by_salt.values())
