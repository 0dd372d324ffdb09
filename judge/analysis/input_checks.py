"""Checks that say what a run did with what the user gave: reused, dropped or left unused."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from judge.analysis.prompt_checks import prompt_checks
from judge.analysis.wording import counted, some_of
from judge.readers.prompt_files import sends_question
from judge.readers.run_folder import RunFolder
from judge.report.figures import Check
from judge.report.run_summary import ArmSummary, RunSummary
from synthesis.models import Call, ModelSpec
from synthesis.prompts import column_name
from synthesis.specs import ArmSpec


def input_checks(run: RunFolder, summary: RunSummary, arms: Sequence[str]) -> Iterator[Check]:
    """Yield the checks that apply to these arms."""
    specs, summaries = run.study.arms, {arm: summary.arms[arm] for arm in arms}
    if programs := [arm for arm in arms if specs[arm].is_program]:
        is_risky = any(specs[arm].may_change and summaries[arm].reused for arm in programs)
        yield Check(
            name="reused",
            status="warning" if is_risky else "ok",
            finding=" ".join(reuse_line(arm, summaries[arm]) for arm in programs),
            advice="If your system has changed since, run the study again." if is_risky else None,
        )
    if stripped := [
        f"{counted(each.thinking_stripped, 'answer')} of {arm}"
        for arm, each in summaries.items()
        if each.thinking_stripped
    ]:
        finding = f"A thinking block was stripped from {' and '.join(stripped)} before judging."
        yield Check(name="thinking_stripped", status="ok", finding=finding)
    yield from _unfinished_answers(run, summaries)
    yield from unsent_checks(run, arms)
    if scrubbed := [f"{each.scrubs:,} in {arm}" for arm, each in summaries.items() if each.scrubs]:
        finding = f"Names were replaced before judging: {' and '.join(scrubbed)}."
        yield Check(name="scrubs", status="ok", finding=finding)
    if run.rubric.shows_context:
        yield _context_check(run, arms)
    yield from prompt_checks(run.study, run.tasks.values())
    unused = unused_columns(run, arms)
    if named := [f"{some_of(names)} in {place}" for place, names in unused.items() if names]:
        yield Check(
            name="unused_columns",
            status="warning",
            finding=f"The judge did not see these columns: {'; '.join(named)}.",
            advice="If one matters, name a task's column in judge.show, or put it in the answer.",
        )


def _unfinished_answers(run: RunFolder, summaries: Mapping[str, ArmSummary]) -> Iterator[Check]:
    # One that was cut off before any text is a failure, and is not judged.
    cut = Counter(a.arm for a in run.answers.latest.values() if a.cut_off and not a.failure)
    if shares := [
        f"{cut[arm]:,} of {counted(each.answers, 'answer')} of {arm}"
        for arm, each in summaries.items()
        if cut[arm]
    ]:
        yield Check(
            name="cut_off",
            status="warning",
            finding=f"{' and '.join(shares)} ran into max_tokens.",
            advice="An unfinished answer can lose for that alone. Raise max_tokens.",
        )


def unsent_checks(run: RunFolder, arms: Sequence[str]) -> Iterator[Check]:
    """Yield a warning on settings that did not reach a model, and one on unsent questions."""
    specs, answers = {arm: run.study.arms[arm] for arm in arms}, run.answers.latest.values()
    unsent = {
        arm: _unsent(spec.model, (a.call for a in answers if a.arm == arm and not a.failure))
        for arm, spec in specs.items()
        if spec.model
    }
    rests = [_as_sent(spec, unsent.get(arm, {})) for arm, spec in specs.items()]
    are_alike = len(arms) == 2 and any(unsent.values()) and rests[0] == rests[1]
    for label, entry in run.study.judge.by_label().items():
        verdicts = (each for each in run.verdicts.latest.values() if each.judge == label)
        grades = run.grades.latest.values() if entry == run.study.grading_judge else ()
        calls = (each.call for each in chain(verdicts, grades) if not each.failure)
        unsent[f"the judge {label}"] = {} if entry.panel else _unsent(entry, calls)
    if named := [
        f"{name} was {'left out' if value is None else f'sent as {value}'} for {who}"
        for who, changes in unsent.items()
        for name, value in changes.items()
    ]:
        finding = f"A model did not take a setting: {'; '.join(named)}."
        if are_alike and specs[arms[0]] != specs[arms[1]]:
            finding += " The arms differ in nothing else, so this is not the test that you set up."
        advice = "Remove the setting, or choose a model that takes it."
        yield Check(name="unsent_settings", status="warning", finding=finding, advice=advice)
    if unasked := [
        arm
        for arm, spec in specs.items()
        if not (spec.omits_question or all(sends_question(spec, t) for t in run.tasks.values()))
    ]:
        yield Check(
            name="unsent_question",
            status="warning",
            finding=f"The question was not sent to {some_of(unasked)}, only other columns.",
            advice="Add {{ question }}, or give the arm `omits_question: true` if that is meant.",
        )


def _unsent(model: ModelSpec, calls: Iterable[Call | None]) -> dict[str, object]:
    """Return each setting that some call did not send as given: its value there, or None."""
    given = model.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
    changes: dict[str, object] = {}
    if not (given or model.params):
        return changes
    for sent in (call.sent for call in calls if call and call.sent):
        changes |= {name: sent.get(name) for name in given if sent.get(name) != given[name]}
        params = str(sent.get("params"))
        changes |= {name: None for name in model.params or () if f'"{name}"' not in params}
    return changes


def _as_sent(arm: ArmSpec, changes: Mapping[str, object]) -> object:
    """Return an arm's settings as one mapping, with these changes to those of its model."""
    model = arm.model.reply_settings() if arm.model else {}
    params = model.pop("params", {})
    sent = {name: v for name, v in {**model, **params, **changes}.items() if v is not None}
    return arm.model_dump(exclude={"model", "samples"}) | sent


def _context_check(run: RunFolder, arms: Sequence[str]) -> Check:
    with_one = {a.arm for a in run.answers.latest.values() if a.passages or a.context}
    if lacking := [arm for arm in arms if arm not in with_one]:
        return Check(
            name="context",
            status="warning",
            finding=f"The rubric holds answers to their context, but {some_of(lacking)} gave none.",
            advice="Have each arm give its passages as `context`, or use another rubric.",
        )
    return Check(
        name="context",
        status="warning",
        finding="Each answer was shown with its own context, which can give its arm away.",
        advice="Write both arms' passages in one form. This verdict is only as blind as they are.",
    )


def unused_columns(run: RunFolder, arms: Sequence[str]) -> dict[str, list[str]]:
    """Return, by where they stand, the filled columns that no judge saw and no check read."""
    checked = {column_name(spec.column) for spec in run.study.checks.values() if spec.column}
    unused = {"the tasks": _unused_task_columns(run)}
    unused |= {f"the answers of {arm}": _unused_answer_columns(run, arm) for arm in arms}
    return {place: [n for n in names if n not in checked] for place, names in unused.items()}


def _unused_task_columns(run: RunFolder) -> list[str]:
    study = run.study
    names = ["turns (after the first)"] * (
        study.turns == "first" and any(task.later_turns for task in run.tasks.values())
    )
    if study.tasks_come_from_answers:  # its other columns are reported with its answers
        return names
    filled = (
        name
        for task in run.tasks.values()
        for name, cell in task.columns.items()
        # Such a cell is already a part of the question or of the reference.
        if cell not in ("", task.reference) and not (name == "input" and f"{cell}" in task.question)
    )
    return names + sorted(set(filled) - study.columns_used() - {"provenance"})


def _unused_answer_columns(run: RunFolder, arm: str) -> list[str]:
    answers = [answer for answer in run.answers.latest.values() if answer.arm == arm]
    names = {name for answer in answers for name in answer.unused or ()}
    if not run.rubric.shows_context and any(answer.passages for answer in answers):
        names.add("context")
    study = run.study
    shown = {column_name(name) for name in study.judge.show if study.tasks_come_from_answers}
    return sorted(names - shown)


def reuse_line(name: str, arm: ArmSummary) -> str:
    """Say how many of an arm's answers were reused, and from when."""
    since = f"the oldest from {arm.reused_from}" if arm.reused_from else "from an unknown date"
    answers = f"{arm.reused:,} of {counted(arm.answers, 'answer')} of {name}"
    return f"{answers} were reused, {since}." if arm.reused else f"{answers} were reused."
