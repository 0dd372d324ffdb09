"""Finds the runs under a folder, and says which of them can be compared."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from judge.readers.run_folder import RunFolder
from judge.records.folder import MANIFEST, TASKS, folders_with
from judge.results.doubts import INPUT
from judge.results.figures import Estimate
from judge.results.history import History, PastRun
from judge.results.report import Report
from judge.run.reporting import report_on_run
from synthesis.core.errors import InputError
from synthesis.core.hashing import digest

_NOT_THE_JUDGE = {"api_base", "api_key_env", "price"}


class _Summary(NamedTuple):
    """All that is kept of a run, so that only one run's records are in memory at a time."""

    began: float
    is_follower: bool
    """A run that kept the records of the one that it follows began at the same moment."""
    folder: Path
    conditions: dict[str, str]
    entries: list[dict[str, Any]]


def history_of(parent: Path) -> History:
    """Return the runs at any depth under a folder, each recomputed from its records."""
    if not parent.is_dir():
        raise InputError(f"{parent}: there is no such folder.")
    summaries, notes = [], []
    for folder in (each for each in folders_with(parent, MANIFEST) if (each / TASKS).exists()):
        try:
            run = RunFolder(folder)
            if run.audited_rubrics or run.ends_with_a_trial:
                notes.append(f"{folder} is left out: it holds an audit, or a trial of one task.")
            else:
                summaries.append(_summarize(run))
        except (InputError, OSError) as error:
            notes.append(f"{folder} is left out: {error}")
    if not summaries:
        raise InputError(" ".join([f"{parent} holds no run.", *notes[:1]]))
    summaries.sort(key=lambda summary: (summary.began, summary.is_follower, summary.folder))
    return History(
        name=parent.resolve().name, runs=list(_in_series(summaries)), doubts=INPUT.notes(notes)
    )


def _summarize(run: RunFolder) -> _Summary:
    report = report_on_run(run)
    began = next((event.at for event in run.events.records if event.at), None)
    judges = [entry.model_dump(exclude=_NOT_THE_JUDGE) for entry in run.study.judge.models]
    served, hashes = report.run and report.run.served, run.manifest.hashes
    checks = hashes.get("checks"), run.manifest.has_outdated_checks
    has_our_prompt = any(not (e.callable or e.reads_probabilities) for e in run.study.judge.models)
    wording = has_our_prompt and run.manifest.reason_field
    # The manifest's own hashes also cover the arms, which are meant to change from run to run.
    conditions = {
        "judge": [judges, served, run.study.judge.show, hashes.get("judge_kinds"), wording],
        "rubric": [hashes.get("rubric"), checks],
        "tasks": [(k, t.subject, t.reference) for k, t in sorted(run.tasks.items())],
    }
    checkout = run.manifest.checkout
    shared = {
        "commit": checkout.commit,
        "has_changes": checkout.has_changes,
        "unknown": {"commit": checkout.why_unknown} if checkout.why_unknown else {},
        "claim": report.claim and report.claim.status,
        "cost_usd": report.run and report.run.spent_usd,
        "pass_rates": _pass_rates(report),
    }
    return _Summary(
        began or (run.path / MANIFEST).stat().st_mtime,
        run.manifest.follows is not None,
        run.path,
        {name: digest(value) for name, value in conditions.items()},
        [shared | result for result in _results(report)],
    )


def _results(report: Report) -> list[dict[str, Any]]:
    if best := report.best:
        verdict = "better" if best.arm else "inconclusive" if best.is_valid else "invalid"
        found = {"candidate": best.arm, "verdict": verdict, "contenders": best.contenders}
        return [{"kind": "pick"} | found]
    if not report.comparisons:
        return [{"kind": "grading", "verdict": None if report.is_valid else "invalid"}]
    names = ("baseline", "candidate", "verdict", "delta", "win_rate")
    figures = ({name: getattr(each, name) for name in names} for each in report.comparisons)
    return [{"kind": "comparison"} | each for each in figures]


def _pass_rates(report: Report) -> dict[str, dict[str, Estimate]]:
    return {
        arm: {check: each.pass_rate for check, each in checks.items() if each.pass_rate}
        for arm, checks in report.grades.items()
    }


def _in_series(summaries: list[_Summary]) -> Iterator[PastRun]:
    seen: list[dict[str, str]] = []
    latest: dict[str, dict[str, str]] = {}
    for began, _, folder, conditions, entries in summaries:
        # A grading between two comparisons does not part them, so each kind follows its own.
        kind = entries[0]["kind"]
        before, latest[kind] = latest.get(kind, conditions), conditions
        comparable = conditions == before or conditions in seen
        if conditions not in seen:
            seen.append(conditions)
        for entry in entries:
            yield PastRun(
                folder=folder.as_posix(),
                time=datetime.fromtimestamp(began, UTC).isoformat(timespec="seconds"),
                series=seen.index(conditions) + 1,
                comparable=comparable,
                changed=[name for name in conditions if conditions[name] != before[name]],
                **entry,
            )
