"""Turns the end of a race into the report's answer: the best arm, or the contenders."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from statistics import fmean

from judge.analysis.claims.gate import obstacle_to
from judge.analysis.reports.trade_off import mean_cost
from judge.analysis.wording import decimal, dollars
from judge.readers.run_folder import RunFolder
from judge.results.comparison import Comparison, Decision
from judge.results.report import ArmStanding, Best, Report
from judge.stats.race import Race


def with_best(report: Report, run: RunFolder, race: Race) -> Report:
    """Return a new report that has the race's result, and decisions that follow from it."""
    by_arms = {frozenset((c.baseline, c.candidate)): c for c in report.comparisons}
    doubts = dict(_doubts(report, race))
    contenders = list(dict.fromkeys([*race.contenders, *doubts]))
    needed = [result for arms, result in by_arms.items() if arms <= set(contenders)]
    is_finished = not race.next_pairs and report.run is not None and report.run.complete
    is_valid = is_finished and all(result.verdict != "invalid" for result in needed)
    arms = {arm: _standing(run, arm, race.beaten_by.get(arm)) for arm in run.study.arms}
    is_cycle = race.is_cycle and not doubts
    if not is_valid:
        opening = "Invalid: the race did not finish, or lost too many pairs. Still in it are"
    elif is_cycle:
        opening = "No arm is the best: in a cycle, each of these is beaten by another of them:"
    elif doubts:
        opening = "No arm is shown to be the best on this evidence. It is one of"
    elif len(contenders) > 1:
        opening = f"These {len(contenders)} of {len(arms)} arms cannot be told apart:"
    else:
        opening = f"The best of {len(arms)} arms is"
    best = Best(
        arm=contenders[0] if is_valid and len(contenders) == 1 else None,
        contenders=contenders,
        summary=f"{opening} {_listed(contenders, arms)}.",
        is_cycle=is_cycle,
        is_valid=is_valid,
        doubts=list(doubts.values()),
        arms=arms,
    )
    decided = [c.model_copy(update={"decision": _decision(c, best)}) for c in report.comparisons]
    return report.model_copy(update={"best": best, "comparisons": decided})


def _doubts(report: Report, race: Race) -> Iterator[tuple[str, str]]:
    """Yield each arm that seems to be beaten and yet is not ruled out, with the reason."""
    for result in report.comparisons:
        arms = {result.baseline, result.candidate}
        for winner, loser in permutations(sorted(arms)):
            is_drop = race.beaten_by.get(loser) == winner
            is_ahead = result.verdict == ("better" if winner == result.candidate else "worse")
            doubt = None
            if is_drop or (winner in race.contenders and loser not in race.contenders):
                doubt = _loss_on_checks(result, winner)
            if is_drop or (is_ahead and arms <= set(race.contenders)):
                doubt = doubt or obstacle_to(winner, result, report)
            if doubt:
                yield loser, f"{winner} seems to beat {loser}, which is not ruled out. {doubt}"


def _loss_on_checks(result: Comparison, winner: str) -> str | None:
    lost = result.checks_that_show(-1 if winner == result.candidate else 1)
    return f"{winner} is worse on the checks: {', '.join(lost)}." if lost else None


def _decision(result: Comparison, best: Best) -> Decision:
    """Return a comparison's own decision, unless it would choose an arm that the race did not."""
    action, arms = result.decision.action, {result.baseline, result.candidate}
    chosen = {"adopt": result.candidate, "keep": result.baseline}.get(action)
    if chosen is not None and chosen == best.arm:
        return result.decision
    if action == "either" and best.is_valid and not best.doubts and arms == set(best.contenders):
        return result.decision
    return Decision(action="undecided", why=f"Do not choose on this pair alone. {best.summary}")


def _standing(run: RunFolder, arm: str, beaten_by: str | None) -> ArmStanding:
    given = [a for a in run.answers.latest.values() if a.arm == arm and a.answer is not None]
    return ArmStanding(
        beaten_by=beaten_by,
        answers=len(given),
        mean_chars=fmean(len(each.answer or "") for each in given) if given else None,
        cost_usd=mean_cost(run, arm),
    )


def _listed(names: Sequence[str], arms: Mapping[str, ArmStanding]) -> str:
    def described(name: str) -> str:
        arm = arms[name]
        if arm.mean_chars is None:
            return name
        cost = (
            "cost unknown" if arm.cost_usd is None else f"{dollars(1000 * arm.cost_usd)} per 1,000"
        )
        return (
            f"{name} ({decimal(arm.mean_chars, 0)} characters an answer, {cost}, n={arm.answers})"
        )

    return ", ".join(map(described, names))
