"""Lays out the results of the checks on each answer."""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

from judge.analysis.reports.next_steps import after_grading
from judge.analysis.wording import abbreviate, counted, decimal, percent, rate_range, shorten
from judge.results.comparison import Comparison
from judge.results.grades import CheckResult, FailingAnswer
from judge.results.report import Report
from judge.views.document import (
    EXAMPLES_SHOWN,
    Block,
    Chart,
    Charts,
    Paragraph,
    Prose,
    Section,
    Table,
    bullets,
    sentence,
)
from judge.views.layouts.shared import change_range, forest, p_and_n
from judge.views.reasons import failing_line

_Results = Mapping[tuple[str, str], CheckResult]
"""By check and arm."""


def _results(report: Report) -> _Results:
    return {(c, arm): r for arm, checks in report.grades.items() for c, r in checks.items()}


def obstacle(report: Report) -> str:
    """Return the first doubt that stands in the way of a finished run's claim, if there is one."""
    if not report.claim or (report.run and not report.run.complete):
        return ""
    return next((f"Blocked: {r.finding}" for r in report.claim.requirements if r.is_doubt), "")


def opening(report: Report, blocked: str) -> Iterator[Block]:
    """Yield the pass rates of a report that has one arm, and what to do next."""
    lines = [_pass_rate(arm, check, each) for (check, arm), each in _results(report).items()]
    if report.run and not report.run.complete:
        lines = [Paragraph("The run did not finish, so it has no final pass rate.", "headline")]
    elif blocked:
        lines.insert(0, Paragraph(blocked, "headline"))
    tone = "undecided" if report.claim is None else "keep" if report.blocks_release else "adopt"
    yield Prose(lines, "essential", noun="check", least=2, tone=tone)
    repeated = [_all_pass(check, each) for (check, _), each in _results(report).items()]
    yield Prose(list(filter(None, repeated)), "summary", noun="check", is_digest=True)
    if advice := after_grading(report):
        yield sentence(advice)


def _pass_rate(arm: str, check: str, result: CheckResult) -> Paragraph:
    share, accuracy = "at an unknown rate", ""
    if rate := result.corrected_pass_rate or result.pass_rate:
        units = counted(rate.n, "group" if result.counts_groups else "task")
        share = f"on {rate_range(rate)} of {units}"
        share += ", corrected by labels" * bool(result.corrected_pass_rate)
    if own := result.labels:
        accuracy = f"The check agrees with {rate_range(own.agreement)} of {own.answers:,} labels."
    return Paragraph(f"{arm} passes{_named(check)} {share}.", "headline", 3, advice=accuracy)


def _named(check: str) -> str:
    """Return a check's name to follow "passes". Grades from a file may be named only `passed`."""
    return "" if check == "passed" else f" {check}"


def _all_pass(check: str, result: CheckResult) -> Paragraph | None:
    """Return how often several answers to one task all pass, where tasks have several."""
    rates = {k: rate for k, rate in result.pass_all_k.items() if k > 1}
    shares = [f"{percent(rate.estimate)} for k = {k} (n={rate.n:,})" for k, rate in rates.items()]
    text = f"The chance that all of k answers to a task pass{_named(check)} is {', '.join(shares)}."
    return Paragraph(text, most_lines=3) if shares else None


def changes(report: Report) -> Prose:
    """Return a line on each check's change from the baseline, the worst first."""
    found = []
    for result in report.comparisons:
        for name, change in result.by_check.items():
            arms = (result.baseline, result.candidate)
            before, after = (report.grades[arm][name].pass_rate for arm in arms)
            text = f"Check {name}: {arms[1]} has no task that {arms[0]} was also graded on."
            if (delta := change.delta) and before and after:
                # The figures come before the arms' names, which may be long enough to be cut.
                text = (
                    f"Check {abbreviate(name, 32)} changed by {change_range(delta)}, "
                    f"n={delta.n:,}, from {before.estimate:.0%} ({arms[0]}) "
                    f"to {after.estimate:.0%} ({arms[1]})."
                )
            found.append((delta.high if delta else 0, Paragraph(text, "item", 2)))
    lines = [line for _, line in sorted(found, key=lambda each: each[0])]
    return Prose(lines, "summary", noun="check", is_joined=True, is_digest=True)


def worst_answers(report: Report) -> Prose:
    """Return failed answers to a few tasks, taking turns among the checks, the worst first."""
    if report.comparisons:
        lead = "Passed before, and fail now:"
        lists = [
            (-change.worse, f"{name}, {result.candidate}", change.pass_to_fail)
            for result in report.comparisons
            for name, change in result.by_check.items()
        ]
    else:
        lead = "Some answers that failed:"
        lists = [(-r.answers.failed, name, r.failing) for (name, _), r in _results(report).items()]
    by_check = (
        [(name, each) for each in answers[:EXAMPLES_SHOWN]]
        for _, name, answers in sorted(lists, key=lambda each: each[0])
    )
    by_task: dict[str, Paragraph] = {}
    for name, each in filter(None, chain(*zip_longest(*by_check))):
        text = shorten(each.task, 40) + f" ({name})" * bool(_named(name))
        text += f": {each.question}" * bool(each.question)
        answer = f'Answer: "{shorten(each.answer, 100)}"' if each.answer else ""
        quote = f"{answer} {each.reason or ''}"
        by_task.setdefault(each.task, Paragraph(text, "item", 1, quote=quote, spare_lines=1))
    return Prose([*by_task.values()], "example", lead=lead, is_digest=True)


def details(report: Report) -> Iterator[Block]:
    """Yield the pass rates, the differences between arms, and the answers that did not pass."""
    results = _results(report)
    yield Charts(lambda: _charts(report))
    rows = []
    for key, each in results.items():
        rate, own = each.pass_rate, each.answers
        counts = own.passed, own.failed, own.not_applicable, sum(own.ungraded.values())
        rows.append([*key, rate_range(rate), rate.n if rate else 0, *counts])
    header = ["Check", "Arm", "Pass rate", "n", "Passed", "Failed", "Does not apply", "No grade"]
    yield Table(header, rows, title="Pass rates")
    if rows := [[*key, *row] for key, each in results.items() for row in _further_figures(each)]:
        yield Table(["Check", "Arm", "Figure", "Value", "n"], rows)
    yield from map(_differences, report.comparisons)
    by_tag = [(key, *tagged) for key, each in results.items() for tagged in each.by_tag.items()]
    if rows := [[*key, tag, rate_range(rate), rate.n] for key, tag, rate in by_tag]:
        yield Table(["Check", "Arm", "Tag", "Pass rate", "n"], rows, title="Pass rates by tag")
    if any(each.failing or each.ungraded for each in results.values()):
        yield Section("Answers that did not pass", lambda: _failures(report), is_folded=True)


def _further_figures(result: CheckResult) -> Iterator[list[object]]:
    rates = {"Corrected by labels": result.corrected_pass_rate}
    if labels := result.labels:
        rates["By labels alone"] = labels.pass_rate_by_labels
        rates["Agreement with labels"] = labels.agreement
        rates["True-positive rate"] = labels.true_positive_rate
        rates["True-negative rate"] = labels.true_negative_rate
    rates["If no unsure answer passed"] = result.worst_case
    rates |= {f"pass@{k}": rate for k, rate in result.pass_at_k.items() if k > 1}
    rates |= {f"All of {k} pass": rate for k, rate in result.pass_all_k.items() if k > 1}
    yield from ([name, rate_range(rate), rate.n] for name, rate in rates.items() if rate)
    if score := result.mean_score:
        ends = f"[{decimal(score.low)}, {decimal(score.high)}]"
        yield ["Mean score", f"{decimal(score.estimate)} {ends}", score.n]


def _differences(result: Comparison) -> Table:
    change = f"Change [{percent(1 - result.rule.alpha)} interval]"
    rows = [
        [name, change_range(each.delta), *p_and_n(each.delta), each.worse, each.better]
        for name, each in result.by_check.items()
    ]
    header = ["Check", change, "p, corrected", "n", "Pass to fail", "Fail to pass"]
    return Table(header, rows, title=f"Checks: {result.candidate} against {result.baseline}")


def _failures(report: Report) -> Iterator[Block]:
    def listed(title: str, answers: list[FailingAnswer], count: int) -> Prose:
        first = f", the first {len(answers)}" * (len(answers) < count)
        return bullets(map(failing_line, answers), f"{title} ({count:,}{first})")

    for result in report.comparisons:
        for name, change in result.by_check.items():
            title = f"{result.candidate} went from pass to fail on {name}"
            yield listed(title, change.pass_to_fail, change.worse)
    for (check, arm), each in _results(report).items():
        yield listed(f"{arm} did not pass{_named(check)}", each.failing, each.answers.failed)
        count = sum(each.answers.ungraded.values())
        yield listed(f"{arm} has no grade on {check}", each.ungraded, count)


def _charts(report: Report) -> Iterator[Chart]:
    rates = (
        (
            f"{check}{f': {arm}' * (len(report.grades) > 1)}"
            + " (corrected)" * bool(each.corrected_pass_rate),
            each.corrected_pass_rate or each.pass_rate,
        )
        for (check, arm), each in _results(report).items()
    )
    caption = "The true rate very likely lies on the bar."
    yield Chart("Pass rates", caption, forest(rates, "Pass rate", True, span=[0, 1]))
    deltas = (
        (f"{check}: {result.candidate} against {result.baseline}", each.delta)
        for result in report.comparisons
        for check, each in result.by_check.items()
    )
    caption = "A bar that lies left of the line is a regression."
    yield Chart("Changes in pass rate", caption, forest(deltas, "Change", True, line=0))
