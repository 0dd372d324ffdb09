"""Lays out what a report's run lost and spent, and what its result rests on."""

from collections.abc import Iterator
from functools import partial

from judge.analysis.doubts.inputs import reuse_line
from judge.analysis.wording import (
    UNKNOWN,
    counted,
    decimal,
    dollars,
    duration,
    percent,
    stage_name,
    tally,
)
from judge.results.report import PossibleSaving, Report
from judge.results.run_summary import RunSummary
from judge.views.document import Block, Paragraph, Prose, Section, Table, bullets, sentence
from judge.views.layouts.shared import short_time, spent_on
from judge.views.layouts.stages import evidence_lines


def sections(report: Report) -> Iterator[Block]:
    """Yield the failures, the cost and time, and the provenance."""
    if report.run and report.unchanged:
        yield Prose([*_spending(report.run, is_part=False)], "closing")
    elif report.has_verdicts or report.run:
        yield Section("Failures", partial(_failures, report), "failures")
    if report.run and not report.unchanged:
        yield Section("Cost and time", partial(_usage, report.run), "cost")
        yield Prose([*_spending(report.run, is_part=report.tag is not None)], "closing")
    if report.possible_saving:
        yield Prose([_saving(report.possible_saving)], "closing")
    yield Section("Provenance", partial(_provenance, report), "provenance")


def conversations(report: Report) -> Prose:
    """Return a line on each arm's conversations with a simulated user, if it had any."""
    lines = []
    for name, arm in report.run.arms.items() if report.run and report.tag is None else ():
        if held := arm.conversations:
            cost = f"cost {UNKNOWN}" if held.mean_cost_usd is None else dollars(held.mean_cost_usd)
            text = (
                f"{name}: {decimal(held.mean_turns, 1)} turns, {cost}, "
                f"{decimal(held.median_latency_s)} s; {held.reached_max_turns:,} of {held.n:,} "
                "reached max_turns"
            )
            text += f"; the user failed in {held.lost_by_user:,} more" * bool(held.lost_by_user)
            lines.append(Paragraph(f"{text}.", "item", 2))
    lead = "Each arm's mean turns and cost, and median time, in a conversation:"
    return Prose(lines, "summary", lead=lead, noun="arm", least=2, is_joined=True)


def feedback(report: Report) -> Prose:
    """Return a line on each kind of feedback that an arm's traces hold."""
    arms = report.run.arms if report.run and report.tag is None else {}
    lines = [
        Paragraph(
            f"{arm} has a mean {name} of {mean.estimate:.2f} [{mean.low:.2f}, {mean.high:.2f}], "
            f"n={mean.n:,}.",
            advice="The answers that were rated may be no random sample.",
        )
        for arm, summary in arms.items()
        for name, mean in summary.feedback.items()
    ]
    return Prose(lines, "summary", noun="rating", least=0, is_joined=True, is_digest=True)


def _failures(report: Report) -> Iterator[Block]:
    if report.has_verdicts:
        rows = []
        for each in report.comparisons:
            pairs, calls = f"{each.pairs.scored:,} of {each.pairs.planned:,}", each.calls
            name = f"{each.candidate} against {each.baseline}"
            rows.append([name, pairs, calls.ok, calls.failed, calls.not_made])
        yield Table(["Comparison", "Pairs scored", "Calls ok", "Failed", "Not made"], rows)
    if run := report.run:
        header = ["Arm", "Answers", "Failed", "Hit max_tokens"]
        header += ["Mean chars", "Names hidden", "Cut for judge"]
        rows = [
            [n, a.answers, tally(a.failures), a.cut_off, decimal(a.mean_chars, 0), a.scrubs, a.cuts]
            for n, a in run.arms.items()
        ]
        yield Table(header, rows)
        yield bullets(_about_answers(run))


def _about_answers(run: RunSummary) -> Iterator[str]:
    for name, arm in run.arms.items():
        if arm.mean_context_chars is not None:
            text = (
                f"{name} had {decimal(arm.mean_context_chars, 0)} characters of context on average"
            )
            if arm.claims is not None:
                text += f", from {counted(arm.claims, 'model-written claim')}"
            if arm.dropped_claims:
                text += f"; {arm.dropped_claims} more were dropped for citing no source"
            yield f"{text}."
    yield from (reuse_line(name, arm) for name, arm in run.arms.items() if arm.reused)
    yield (
        f"The run stops before judging if over {percent(run.gate['max_empty'])} of an arm's "
        f"outputs are empty, or over {percent(run.gate['max_cut_off'])} hit max_tokens."
    )


def _usage(run: RunSummary) -> Iterator[Block]:
    rows = []
    for stage, used in run.usage.items():
        calls = used.calls, used.cached, tally(used.failures)
        tokens = f"{decimal(used.input_tokens, 0)} / {decimal(used.output_tokens, 0)}"
        seconds = f"{decimal(used.median_latency_s)} s"
        rows.append([stage_name(stage), *calls, tokens, dollars(used.cost_usd), seconds])
    if rows:
        header = ["Stage", "Calls", "Cached", "Failed", "Tokens in / out", "Cost", "Median time"]
        yield Table(header, rows)
    if any(used.failures for used in run.usage.values()):
        yield sentence("The failed calls include those that were later made again and succeeded.")


def _spending(run: RunSummary, is_part: bool) -> Iterator[Paragraph]:
    calls = sum(used.calls - used.cached for used in run.usage.values())
    cached = sum(used.cached for used in run.usage.values())
    cost = f"Cost{' of the whole run' * is_part}: {spent_on(calls, run.spent_usd)}"
    cost += f", in {duration(run.seconds)}." if calls else "."
    cost += f" The cache answered {counted(cached, 'call')}." * bool(cached)
    took = "" if calls else f"The run took {duration(run.seconds)}."
    reused = sum(arm.reused for arm in run.arms.values())
    yield Paragraph(cost if reused else f"{cost} No answer was reused.", detail=took)
    if reused:
        answers = counted(sum(arm.answers for arm in run.arms.values()), "answer")
        times = [arm.reused_from for arm in run.arms.values() if arm.reused_from]
        since = f"the oldest from {short_time(min(times))} UTC" if times else "of unknown date"
        yield Paragraph(f"Reused {reused:,} of {answers}, {since}.")
    if run.replaces:
        yield Paragraph(f"The run that this folder held before is kept in its {run.replaces}.")


def _saving(saving: PossibleSaving) -> Paragraph:
    calls = f"{saving.calls_needed:,} of these {saving.calls_made:,} calls"
    outcomes = ", ".join(outcome.replace("_", " ") for outcome in saving.outcomes)
    how = "To stop early, give --stop-early or set decision.stop_early, and leave repeats unset."
    text = f"Stopping early would have taken {calls} ({outcomes})."
    return Paragraph(text, most_lines=1, detail=how)


def _provenance(report: Report) -> Iterator[Block]:
    if not report.unchanged:
        yield sentence(_conditions(report))
    if (run := report.run) is None:
        yield sentence(f"Read from {report.name}, with {counted(len(report.judges), 'judge')}.")
        return
    yield bullets(evidence_lines(run.evidence) if run.evidence else ())
    rows = [
        [f"Author of {n}", ", ".join(arm.authors) or "not given"] for n, arm in run.arms.items()
    ]
    rows += [[f"Served for {judge}", ", ".join(names)] for judge, names in run.served.items()]
    rows += [[f"Commit of {name}", commit] for name, commit in run.commits.items()]
    rows += [
        ["Platform", run.platform],
        ["Packages", ", ".join(f"{name} {version}" for name, version in run.packages.items())],
        ["SHA-256", ", ".join(f"{part} {value[:8]}" for part, value in run.hashes.items())],
    ]
    yield Table(["What", "Value"], rows)


def _conditions(report: Report) -> str:
    """Return what a report's intervals do and do not cover."""
    judges = ", ".join(report.judges)
    if not report.has_verdicts:
        graders = f" and on the grader ({judges})" * bool(judges)
        return (
            "Intervals show how far a rate could move with another sample of tasks. They rest on "
            f"the checks{graders}, which may be stricter or more lenient than people. --labels "
            "measures that, and corrects for it."
        )
    rubric = f"the rubric {report.run.rubric}" if report.run else "the rubric that was used"
    if report.run and not report.run.rubric_is_used:
        rubric = "its own criteria"
    return (
        "Intervals show how far the result could move with another sample of tasks. They hold "
        f"for this judge ({judges}) and {rubric}; another could find otherwise. "
        "On few tasks they are cautious, and may include no difference even where p is small. "
        "A corrected p allows for the other rows of its table, by Holm's method."
    )
