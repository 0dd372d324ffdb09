"""How good each judge is, from its verdicts or from the probes of a live audit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from judge.analysis.comparison.agreement import (
    accuracy_of,
    agreement_between_judges,
    agreement_in_words,
    agreement_on_pairs,
    pair_accuracy_of,
)
from judge.analysis.comparison.noise import flip_rate, slot_preference
from judge.analysis.comparison.self_judging import SelfPreferenceFinder
from judge.analysis.observations.pairs import consistency_of, facing, pair_up, settled
from judge.analysis.observations.selection import part_of
from judge.analysis.reports.run_summary import judge_usage
from judge.analysis.wording import rate_range
from judge.assessors.probes import ORIGINAL, PASSING_SHARES, probe_calls
from judge.readers.run_folder import RunFolder
from judge.readers.verdicts.table import VerdictTable, as_frame
from judge.records.verdicts import VerdictRow
from judge.results.audit import Audit, AuditCalls, JudgeAudit
from judge.results.doubts import INPUT, LABELLERS, METHOD, SLOT_BIAS
from judge.results.figures import as_estimate
from judge.results.judging import JudgeAgreement, SelfJudging
from judge.stats.position import per_call_mean

_ONE_ORDER = "No pair was judged in both orders."
_NO_SLOT = "No call that was not a tie has a known order."
_REASONS = {
    "accuracy": "It needs human labels for its pairs: --labels FILE.",
    "kappa": "It needs human labels, with more than one outcome.",
    "consistency": _ONE_ORDER,
    "consistency_by_chance": _ONE_ORDER,
    "first_slot_rate": _NO_SLOT,
    "slot_preference": _NO_SLOT,
    "longer_rate": "No call that was not a tie has two known, different lengths.",
    "tie_rate": "No call succeeded.",
    "flip_rate": "No prompt was judged twice.",
    "cost_usd": "No price is known.",
    "median_latency_s": "No time was recorded.",
}

_WHAT_PROBES_SHOW = (
    "A judge that fails these cannot be trusted. Passing does not show that it can rank two good "
    "answers: that takes human labels."
)


def build_audit(verdicts: VerdictTable, measured: Mapping[str, Mapping[str, object]]) -> Audit:
    """Return the audit of every judge in these verdicts.

    `measured` holds, by judge, the fields that the verdict table alone does not give.
    """
    judges, doubts = audit_judges(verdicts, measured), INPUT.notes(verdicts.notes)
    doubts += SLOT_BIAS.notes(_one_order_notes(judges))
    doubts += METHOD.notes(logprob_notes(verdicts.calls))
    if _shared_calls(verdicts) is not None:
        finding = (
            "The judges did not all answer the same prompts, so compare them on the shared ones."
        )
        doubts.append(METHOD.note(finding))
    if people := agreement_on_pairs(verdicts.calls, verdicts.votes, verdicts.decision.alpha):
        doubts.insert(0, LABELLERS.note(agreement_in_words(people)))
    return Audit(
        name=verdicts.name,
        part=part_of(verdicts),
        judges=judges,
        agreement=judge_agreement(verdicts),
        labellers=people,
        doubts=doubts,
        valid=any(audit.calls.ok for audit in judges.values()),
    )


def audit_judges(
    verdicts: VerdictTable, measured: Mapping[str, Mapping[str, Any]], of_probes: bool = False
) -> dict[str, JudgeAudit]:
    """Return each judge's audit. `of_probes` says that both sides of a pair have one author."""
    self_judging, shared, judges = SelfPreferenceFinder(verdicts), _shared_calls(verdicts), {}
    for name, calls in verdicts.calls.groupby("judge", observed=True):
        met = {*calls["first"].unique(), *calls["second"].unique()}
        own = self_judging.assess([name], [arm for arm in verdicts.arms if arm in met])
        own_shared = None if shared is None else shared[shared["judge"] == name]
        figures = {
            **_figures(verdicts, calls, own_shared),
            "self_preference": own.bias,
            "self_judging": SelfJudging(risk=own.risk, bias=own.bias) if of_probes else own,
            **measured.get(name, {}),
        }
        reasons = _REASONS | {"self_preference": own.why_unmeasured}
        unknown = {key: why for key, why in reasons.items() if figures.get(key) is None}
        for probe in (probe for probe, rate in figures.get("probes", {}).items() if rate is None):
            unknown[f"probes.{probe}"] = (
                "Averaging both orders makes identical answers tie, whatever the judge says."
                if probe == "identical" and calls["from_logprobs"].any()
                else "No answer suited this probe, or every call failed."
            )
        judges[name] = JudgeAudit(**figures, unknown=unknown)
    return judges


def judge_agreement(verdicts: VerdictTable) -> list[JudgeAgreement]:
    """Return how often each two judges agree. With one judge the list is empty."""
    if verdicts.calls["judge"].nunique() < 2:
        return []
    return agreement_between_judges(verdicts.calls, verdicts.decision.alpha)


def logprob_notes(calls: pd.DataFrame) -> list[str]:
    """Return a note on how to read the figures of each judge that gives token probabilities."""
    return [
        f"{name} gives token probabilities. The winner of a pair comes from both orders together, "
        "and the judge's usual lean to one position is removed before the orders are compared."
        for name in calls.loc[calls["from_logprobs"], "judge"].unique()
    ]


def _one_order_notes(judges: Mapping[str, JudgeAudit]) -> list[str]:
    return [
        f"{name} judged most pairs in one order only, so its first-slot rate may show which arm "
        "stood there, and not a habit."
        for name, each in judges.items()
        if each.slot_preference and 4 * each.swapped_pairs < each.calls.ok
    ]


def _shared_calls(verdicts: VerdictTable) -> pd.DataFrame | None:
    """Return the calls on the prompts that every judge answered.

    Judges are compared on these, so that none looks accurate by failing on the hard pairs. The
    result is None if there are no labels, or if all the judges answered the same prompts.
    """
    if verdicts.labels is None:
        return None
    ok = verdicts.calls.dropna(subset="share")
    answered_by = ok.groupby(["task", "first", "second", "sample"], observed=True)["judge"]
    is_shared = answered_by.transform("nunique") == ok["judge"].nunique()
    return None if is_shared.all() else ok[is_shared]


def _figures(
    verdicts: VerdictTable, calls: pd.DataFrame, shared: pd.DataFrame | None
) -> dict[str, Any]:
    """Return the fields of a `JudgeAudit` that one judge's calls give."""
    alpha, ok = verdicts.decision.alpha, calls.dropna(subset="share")
    pairs = pair_up(facing(calls))[0]
    slot = slot_preference(ok[ok["order_known"]], alpha, verdicts.seed)
    faced = settled(facing(calls)).dropna(subset="win")
    lead = np.sign(faced["win"] - 0.5)
    agrees = (lead * np.sign(faced["chars"] - faced["opponent_chars"])).dropna()
    agrees = agrees[agrees != 0]
    longer = per_call_mean((agrees > 0).to_numpy(float), ok["unit"][agrees.index].to_numpy(), alpha)
    figures: dict[str, Any] = {
        "calls": AuditCalls(ok=len(ok), failed=calls["called"].sum() - len(ok)),
        "first_slot_rate": slot.estimate if slot else None,
        "slot_preference": slot,
        "longer_rate": as_estimate(longer),
        "tie_rate": (lead == 0).mean() if len(lead) else None,
        "flip_rate": flip_rate(faced),
    }
    if consistency := consistency_of(pairs, alpha):
        figures["consistency"] = consistency.rate.estimate
        figures["consistency_by_chance"] = consistency.chance
        figures["swapped_pairs"] = pairs["swapped"].sum()
    if verdicts.labels is not None:
        accuracy = accuracy_of(calls, verdicts.labels, alpha)
        figures["accuracy"], figures["kappa"] = accuracy.rate, accuracy.kappa
        figures["pair_accuracy"] = pair_accuracy_of(calls, verdicts.labels, alpha)
        if shared is not None and not shared.empty:
            figures["shared_accuracy"] = accuracy_of(shared, verdicts.labels, alpha).rate
    return figures


def audit_summary(audit: Audit) -> str:
    """Return the audit's headline, which names the most accurate judge where that is known."""
    if not audit.valid:
        return "This audit is incomplete."
    accuracy = {name: each.accuracy for name, each in audit.judges.items() if each.accuracy}
    if not accuracy:
        return "This shows how each judge behaves. To see how often it is right, give --labels."
    shared = {name: j.shared_accuracy for name, j in audit.judges.items() if j.shared_accuracy}
    accuracy = shared or accuracy
    best = max(accuracy, key=lambda name: accuracy[name].estimate)
    deed = (
        "passed the known-answer tests" if audit.judges[best].probes else "agreed with the labels"
    )
    sentence = f"{best} {deed} in {rate_range(accuracy[best])} of its calls"
    sentence += " on the prompts that every judge answered" * bool(shared)
    if len(accuracy) == 1:
        return f"{sentence}."
    close = [n for n, each in accuracy.items() if n != best and each.high >= accuracy[best].low]
    overlap = f" Its interval overlaps with that of {', '.join(close)}." if close else ""
    return f"{sentence}, the most of {len(accuracy)} judges.{overlap}"


def probe_audit(run: RunFolder) -> Audit:
    """Return the audit of a live audit's folder, with each judge's pass rate on each probe."""
    study = run.study
    rows = [
        verdict.as_row()
        if (verdict := run.verdicts.latest.get(job))
        else VerdictRow(**job._asdict(), called=False)
        for job, _ in probe_calls(run)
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
    verdicts = VerdictTable(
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
