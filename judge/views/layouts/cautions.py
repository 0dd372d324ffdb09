"""Lays out a result's doubts, the gravest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from judge.analysis.reports.sentences import verdict_reasons
from judge.analysis.wording import counted
from judge.results.claim import Claim
from judge.results.comparison import Comparison
from judge.results.doubts import Doubt, Gravity, ResultWithDoubts
from judge.results.report import Report
from judge.views.document import Card, Cards, Paragraph, Prose

_ALWAYS_A_CARD = ("slot_bias", "length", "self_judging", "failures")
_TITLES = {"self_judging": "Self-judging", "consistency": "The judge's skill"}
_TITLES |= {"scrubs": "Names hidden"}


def warning(finding: str, advice: str | None = None) -> Paragraph:
    return Paragraph(f"Warning: {finding}", most_lines=3, advice=advice or "")


def blocker(finding: str) -> Paragraph:
    """Return a warning about something that keeps a result from being used."""
    return replace(warning(finding), is_urgent=True)


def note(text: str) -> Paragraph:
    return Paragraph(f"Note: {text}", most_lines=3, noun="note")


def cautions(
    result: ResultWithDoubts, graver: Iterable[Paragraph] = (), milder: Iterable[Paragraph] = ()
) -> Prose:
    """Return a block of the `graver` warnings, the result's own notes and the `milder` ones."""
    paragraphs = dict.fromkeys([*graver, *map(note, result.notes), *milder])
    return Prose(list(paragraphs), "summary", noun="warning", tone="caution")


def unmet_conditions(claim: Claim | None, already_said: str = "") -> list[Paragraph]:
    """Return a warning for each condition of a claim that is not met, the refuted ones first."""
    return [
        _as_digest(blocker(f"Claim not met: {each.finding}"))
        for status in ("failed", "pending_evidence")
        for each in (claim.requirements if claim else ())
        if each.status == status and each.finding not in already_said
    ]


def report_cautions(report: Report, already_said: str) -> Prose:
    """Return every warning and note of a report, but for those whose words are `already_said`.

    Those about a comparison are digests, since the long forms have its cards and its reasons.
    """
    doubts = [each for each in _told(report.comparisons) if each.finding not in already_said]
    grave = [_paragraph(each) for each in doubts if each.gravity < Gravity.MILD]
    mild = [_paragraph(each) for each in doubts if each.gravity >= Gravity.MILD]
    graver = [*_blockers(report, already_said), *map(_as_digest, grave)]
    return cautions(report, graver, map(_as_digest, [*_remarks(report), *mild]))


def doubt_title(code: str) -> str:
    return _TITLES.get(code, code.replace("_", " ").capitalize())


def check_cards(result: Comparison) -> Cards:
    """Return a card for each way in which a verdict could mislead, the warnings first."""
    found, cards = {check.code: check for check in result.checks}, []
    for name in dict.fromkeys([*_ALWAYS_A_CARD, *found]):
        title = doubt_title(name)
        if check := found.get(name):
            said = check.status, check.finding, check.advice or ""
            cards.append(Card(title, *said, code=name, tag=check.tag))
        else:
            advice = "Judge each pair in both orders, and read some of the answers."
            cards.append(Card(title, "unknown", f"{title} is unknown for these verdicts.", advice))
    return Cards("Could the verdict mislead?", sorted(cards, key=lambda c: c.status != "warning"))


def other_reasons(result: Comparison) -> list[str]:
    """Return the reasons for a verdict that are not the finding of one of its doubts."""
    findings = {check.finding for check in result.checks}
    return [reason for reason in result.reasons if reason not in findings]


def _as_digest(paragraph: Paragraph) -> Paragraph:
    return replace(paragraph, is_digest=True)


def _blockers(report: Report, already_said: str) -> Iterator[Paragraph]:
    if (run := report.run) and run.stopped:
        yield blocker(f"{run.stopped.cause} {run.stopped.fix}")
    elif run and not run.complete:
        yield blocker("The run is incomplete. Run the study again to resume it.")
    if (frozen := report.registration) and frozen.exploratory:
        since = f"since the study was frozen at {frozen.frozen_at}"
        yield blocker(f"Exploratory. Changed {since}: {', '.join(frozen.changed)}.")
    yield from unmet_conditions(report.claim, already_said)
    unsaid = (d for d in (report.best.doubts if report.best else ()) if d not in already_said)
    yield from map(blocker, unsaid)


def _paragraph(doubt: Doubt) -> Paragraph:
    warns = doubt.status == "warning"
    return warning(doubt.finding, doubt.advice) if warns else note(doubt.finding)


def _told(results: Sequence[Comparison]) -> Iterator[Doubt]:
    """Yield the doubts for a summary, the gravest first. One that comparisons share stands once."""
    found: dict[tuple[int, str, str], list[tuple[Comparison, Doubt]]] = defaultdict(list)
    for result in results:
        for doubt in (each for each in result.checks if each.gravity < Gravity.DETAIL):
            found[doubt.gravity, doubt.code, doubt.status].append((result, doubt))
    for key in sorted(found, key=lambda key: key[0]):
        (result, doubt), *others = found[key]
        about = _about(result, results)
        if len(others) + 1 == len(results) and all(each == doubt for _, each in others):
            about = ""
        elif others:
            about = f"In {counted(len(others) + 1, 'comparison')}, such as {about}"
        yield doubt.model_copy(update={"finding": about + doubt.finding})


def _about(result: Comparison, results: Sequence[Comparison]) -> str:
    return f"{result.candidate} against {result.baseline}: " if len(results) > 1 else ""


def _remarks(report: Report) -> Iterator[Paragraph]:
    """Yield the reasons that no doubt gives, less those that only repeat the interval."""
    if report.best:  # every pair of a race stops early, and its rows say after how many tasks
        return
    stop = [report.run.stopped.cause] if report.run and report.run.stopped else []
    for result in (each for each in report.comparisons if each.has_verdicts):
        known = stop + ([] if _is_puzzling(result) else verdict_reasons(result))
        about = _about(result, report.comparisons)
        yield from (note(about + each) for each in other_reasons(result) if each not in known)


def _is_puzzling(result: Comparison) -> bool:
    """Return whether the verdict is not the one that its interval alone would suggest."""
    if result.verdict == "invalid" or result.effect is None:
        return True
    rule, lead = result.rule, result.lead or result.effect
    is_clear = lead.interval.excludes(rule.no_lead)
    is_narrow = rule.thresholds.within_margin(result.effect.interval)
    return result.verdict == "inconclusive" and (is_clear or is_narrow)
