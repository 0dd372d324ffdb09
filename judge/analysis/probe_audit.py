"""Scores each judge of a live audit on its probes."""

import numpy as np

from judge.analysis.audit import audit_judges, judge_agreement, logprob_notes
from judge.analysis.pairs import facing, settled
from judge.analysis.run_summary import judge_usage
from judge.judges.probes import ORIGINAL, PASSING_SHARES, probe_calls
from judge.readers.run_folder import RunFolder
from judge.readers.verdict_table import VerdictSet, as_frame
from judge.records.verdicts import VerdictRow
from judge.report.audit import Audit
from judge.report.doubts import (
    METHOD,
)
from judge.report.figures import as_estimate
from judge.stats.position import per_call_mean

_WHAT_PROBES_SHOW = (
    "A judge that fails these cannot be trusted. Passing does not show that it can rank two good "
    "answers: that takes human labels."
)


def probe_audit(run: RunFolder) -> Audit:
    """Return the audit of a live audit's folder, with each judge's pass rate on each probe."""
    study = run.study
    rows = [
        verdict.as_row()
        if (verdict := run.verdicts.latest.get(slot))
        else VerdictRow(**slot._asdict(), called=False)
        for slot, _ in probe_calls(run)
    ]
    if not rows:
        return Audit(name=study.name, judges={}, valid=False, folder=run.path)
    calls, arms = as_frame(rows), [ORIGINAL, *PASSING_SHARES]
    authors = [name for arm in study.arms for name in run.served_authors(arm)]
    measured = judge_usage(run)
    judged = calls.assign(
        probe=calls["first"].where(calls["first"] != ORIGINAL, calls["second"]),
        spoiled_wins=(1 - np.sign(settled(facing(calls, ORIGINAL))["win"] - 0.5)) / 2,
    ).dropna(subset="spoiled_wins")
    # Both orders of identical answers are one prompt, so their log-odds always cancel.
    judged = judged[~(judged["from_logprobs"] & (judged["probe"] == "identical"))]
    for judge, own in judged.groupby("judge", observed=True):
        probe, share = own["probe"], own["spoiled_wins"]
        passed = np.array(
            [s in PASSING_SHARES[p] for p, s in zip(probe, share, strict=True)], float
        )
        units, alpha = own["unit"].to_numpy(), study.decision.alpha
        measured[judge]["accuracy"] = as_estimate(per_call_mean(passed, units, alpha))
        measured[judge]["probes"] = {
            name: as_estimate(per_call_mean(passed[probe == name], units[probe == name], alpha))
            for name in PASSING_SHARES
        }
    verdicts = VerdictSet(
        study.name,
        calls,
        arms,
        dict.fromkeys(arms, authors),
        decision=study.decision,
        seed=study.seed,
    )
    judges = audit_judges(verdicts, measured, of_probes=True)
    return Audit(
        name=study.name,
        judges=judges,
        agreement=judge_agreement(verdicts),
        doubts=METHOD.notes([_WHAT_PROBES_SHOW, *logprob_notes(calls)]),
        valid=any(each.calls.ok for each in judges.values()) and bool(calls["called"].all()),
        folder=run.path,
    )
