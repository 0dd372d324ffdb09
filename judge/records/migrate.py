"""Converts what an earlier release stored into today's terms, as it is read.

No other code knows of a release, and no stored file is rewritten. Where a report needs a fact about
how a run was made, that fact becomes a plain field of the loaded record.
"""

from typing import Any, NamedTuple

# A manifest of format 1 may list the rules of its run under `methods`. These values are the last
# rules of that format. Its rule for stopping early has been retired since.
_METHODS = {
    "scrub_names": "self_reference",
    "strips_thinking": True,
    "checks_input_tokens": True,
    "judge_temperature": "advised",
    "stopping": "horizon",
    "synthesis": "notes_and_evidence",
}
_DAMAGE_PREVENTED_BY = {"strips_thinking": "thinking", "checks_input_tokens": "dropped"}
# Runs of format 1 graded these kinds of check by words alone, and so overlooked signs and symbols.
_REVISED_CHECKS = {"equals", "contains", "number", "json_schema", "tool_calls"}
_KINDS_THAT_EXCUSE = ("ask", "checklist", "callable")


def manifest_of_today(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a manifest.json with the fields of today's `Manifest`."""
    checks = dict(dict(stored["study"]).get("checks", {}))
    if (converted := {name: check_of_today(each) for name, each in checks.items()}) != checks:
        study = stored["study"] | {"checks": converted}
        stored = stored | {"study": study, "let_every_grader_excuse": True}
    # A run that recorded no checkout is also from before errors were told apart from answers.
    unprevented = ["errored"] * ("checkout" not in stored)
    if stored["format"] != 1:
        return stored | {"possible_damage": unprevented}
    methods = dict(stored.get("methods", {}))
    lacked = {name for name, rule in _METHODS.items() if methods.get(name) != rule}
    decision = dict(dict(stored["study"]).get("decision", {}))
    could_stop = bool(decision.get("stop_early")) or decision.get("goal") == "best"
    return stored | {
        "has_retired_rules": bool(lacked) or could_stop,
        "has_outdated_checks": any(map(_REVISED_CHECKS.intersection, checks.values())),
        "scrub_names": methods.get("scrub_names", "everywhere"),
        "stopping": methods.get("stopping", "confidence_sequence"),
        "decided_by_size": True,
        "has_narrow_corrections": True,
        "possible_damage": unprevented
        + [kind for name, kind in _DAMAGE_PREVENTED_BY.items() if name in lacked],
        "unrecorded": [] if methods else ["cut", "answer_details", "repeats"],
    }


def check_of_today(stored: Any) -> Any:
    """Return a stored check. One from before `may_not_apply` let its grader excuse any answer."""
    could_excuse = isinstance(stored, dict) and any(map(stored.get, _KINDS_THAT_EXCUSE))
    return {"may_not_apply": True} | stored if could_excuse else stored


def result_with_doubts(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a result's JSON without its `notes`, which become its doubts if it has none."""
    doubts = [{"code": "input", "status": "note", "finding": n} for n in stored.get("notes", ())]
    return {"doubts": doubts} | {key: value for key, value in stored.items() if key != "notes"}


class Ending(NamedTuple):
    """What a retired stopping rule made of a run, which today's rule cannot replay."""

    pairs: dict[tuple[str, str], int]
    """By baseline and candidate, the number of pairs that counted."""
    answers: int
    """In a study of one arm, the number of its answers that counted."""
    gave_up: bool
    beaten_by: dict[str, str]
    contenders: list[str]
    possible_saving: dict[str, Any] | None


def ending_in(report: dict[str, Any]) -> Ending:
    """Return the ending that a run's own report.json records."""
    best, grades = report.get("best") or {}, report.get("grades", {})
    counts = [each["answers"] for checks in grades.values() for each in checks.values()]
    return Ending(
        {(c["baseline"], c["candidate"]): c["pairs"]["planned"] for c in report["comparisons"]},
        max(map(_all_answers, counts), default=0),
        report.get("early_stop", {}).get("gave_up", False),
        {arm: by for arm, each in best.get("arms", {}).items() if (by := each["beaten_by"])},
        best.get("contenders", []),
        report.get("possible_saving"),
    )


def _all_answers(counts: dict[str, Any]) -> int:
    graded = (counts[kind] for kind in ("passed", "failed", "not_applicable"))
    return int(sum(graded) + sum(counts["ungraded"].values()))
