"""Doubts about what a run did with what the user gave: reused, dropped or left unused."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from judge.analysis.doubts.case import Case
from judge.analysis.observations.damage import STALE_AFTER_S
from judge.analysis.wording import counted, some_of
from judge.assessors.prompts import TEMPLATE
from judge.readers.run_folder import RunFolder
from judge.readers.study.prompt_files import sends_question
from judge.readers.tables.copies import with_copies_grouped
from judge.records.tasks import Task
from judge.records.units import in_units
from judge.results.doubts import Doubt, DoubtKind, Gravity
from judge.results.run_summary import ArmSummary, RunSummary
from judge.study.judges import JudgeEntry
from judge.study.lineage import WRITTEN_BY
from judge.study.spec import Study
from synthesis.arms.specs import ArmSpec
from synthesis.core.models import Call, ModelSpec, can_move
from synthesis.core.prompts import column_name, variables

_REUSED = DoubtKind(
    "reused",
    "informs",
    "This says how many of a program's answers were reused. Those that may be out of date are "
    "marked by `stale`.",
)
_THINKING_STRIPPED = DoubtKind(
    "thinking_stripped",
    "informs",
    "A thinking block was taken out of an answer. No user would have seen it.",
    Gravity.MILD,
    is_told_if_ok=True,
)
_SCRUBS = DoubtKind(
    "scrubs",
    "informs",
    "Names were hidden from the judge. Where that took content away, `scrubbed` marks the pair.",
    Gravity.MILD,
    is_told_if_ok=True,
)
_UNSENT_SETTINGS = DoubtKind(
    "unsent_settings",
    "blocks",
    "A model did not accept one of its arm's settings, so the run did not test the system that "
    "you meant. This is only a note if the setting is the judge's, or is the same for both arms, "
    "since it then favours neither.",
    Gravity.GRAVE,
)
OLD_ANSWERS = DoubtKind(
    "old_answers",
    "blocks",
    "Answers were reused from a day or more ago, and the provider may have put another model "
    "behind that name since. This blocks any new claim, and is otherwise a note.",
    Gravity.GRAVE,
)
_REPEATED_QUESTIONS = DoubtKind(
    "repeated_questions",
    "blocks",
    "A stored run counted the copies of a task as independent tasks, so its intervals are too "
    "narrow. A new run counts them as one.",
    Gravity.GRAVE,
)
_UNSENT_QUESTION = DoubtKind(
    "unsent_question",
    "blocks",
    "An arm's prompt never sends the task's question, so the run probably did not test the system "
    "that you meant.",
    Gravity.GRAVE,
)
_JUDGE_PROMPT = DoubtKind(
    "judge_prompt",
    "informs",
    "Your prompt for the judge leaves out something that the built-in one shows, such as the "
    "reference. You chose that prompt, and it is the same for both arms.",
)
_ONE_CONTEXT = DoubtKind(
    "one_context",
    "blocks",
    "The rubric checks each answer against the passages that its system retrieved, but only one "
    "arm reported any passages.",
    Gravity.GRAVE,
)
CONTEXT = DoubtKind(
    "context",
    "informs",
    "The judge saw each answer with its retrieved passages, or no arm reported any. Either way "
    "the arms are treated alike. If only one arm has passages, `one_context` blocks.",
    Gravity.MILD,
)
UNUSED_COLUMNS = DoubtKind(
    "unused_columns",
    "informs",
    "Some columns were shown to no judge or check. If two answers differ only in such a column, "
    "`unseen` marks the pair.",
)


def handling_of_inputs(case: Case) -> list[Doubt]:
    """Return what the run reused, stripped, did not send or did not show."""
    arms = case.figures.baseline, case.figures.candidate
    return list(_on_arms(case.run, case.summary, arms)) if case.run and case.summary else []


def _on_arms(run: RunFolder, summary: RunSummary, arms: Sequence[str]) -> Iterator[Doubt]:
    specs, summaries = run.study.arms, {arm: summary.arms[arm] for arm in arms}
    if programs := [arm for arm in arms if specs[arm].is_program]:
        is_risky = any(specs[arm].may_change and summaries[arm].reused for arm in programs)
        finding = " ".join(reuse_line(arm, summaries[arm]) for arm in programs)
        advice = "If your system has changed since, run the study again."
        yield _REUSED.warning_if(is_risky, finding, advice)
    if stripped := [
        f"{counted(each.thinking_stripped, 'answer')} of {arm}"
        for arm, each in summaries.items()
        if each.thinking_stripped
    ]:
        finding = f"A thinking block was stripped from {' and '.join(stripped)} before judging."
        yield _THINKING_STRIPPED.ok(finding)
    yield from unsent_to_models(run, arms)
    if scrubbed := [f"{each.scrubs:,} in {arm}" for arm, each in summaries.items() if each.scrubs]:
        finding = f"Names were replaced before judging: {' and '.join(scrubbed)}."
        yield _SCRUBS.ok(finding)
    if run.rubric.shows_context:
        yield _on_context(run, arms)
    yield from unshown_in_prompts(run.study, run.tasks.values())
    unused = unused_columns(run, arms)
    if named := [f"{some_of(names)} in {place}" for place, names in unused.items() if names]:
        yield UNUSED_COLUMNS.warning(
            f"The judge did not see these columns: {'; '.join(named)}.",
            "If one matters, name a task's column in judge.show, or put it in the answer.",
        )


def old_answers(run: RunFolder) -> Iterator[Doubt]:
    """Yield a note on the answers that are taken on trust from a model's name that can move."""
    models = {arm: spec.model.name for arm, spec in run.study.arms.items() if spec.model}
    # Ollama says when a model changed, and a gated run has asked it.
    arms = {arm for arm, name in models.items() if can_move(name) and not name.startswith("ollama")}
    cutoff = (run.began if run.is_shown_again else run.first_started) - STALE_AFTER_S
    old = Counter(
        each.arm
        for each in (run.answers.latest.values() if arms else ())
        if each.arm in arms and each.call and (each.call.made_at or each.at or cutoff) < cutoff
    )
    for arm, count in old.items():
        yield OLD_ANSWERS.note(
            f"{counted(count, 'answer')} of {arm} came from an earlier day, and another model may "
            f"have taken the name {models[arm]} since.",
            "Run it again with --fresh.",
        )


def uncounted_copies(run: RunFolder) -> Iterator[Doubt]:
    """Yield a warning if a stored run has copies of a task that are not in one group."""
    tasks = list(run.tasks.values())
    if (grouped := with_copies_grouped(tasks, run.study)) != tasks:
        copies = counted(len(in_units(tasks)) - len(in_units(grouped)), "task")
        yield _REPEATED_QUESTIONS.warning(
            f"This run counted {copies} as independent, though each only repeats another.",
            "Run the study again, which counts copies as one and reuses the cached replies.",
        )


def unsent_to_models(run: RunFolder, arms: Sequence[str]) -> Iterator[Doubt]:
    """Yield a warning on settings that did not reach a model, and one on unsent questions."""
    specs, answers = {arm: run.study.arms[arm] for arm in arms}, run.answers.latest.values()
    unsent = {
        arm: _unsent(spec.model, (a.call for a in answers if a.arm == arm and not a.failure))
        for arm, spec in specs.items()
        if spec.model
    }
    rests = [_as_sent(spec, unsent.get(arm, {})) for arm, spec in specs.items()]
    are_alike = len(arms) == 2 and any(unsent.values()) and rests[0] == rests[1]
    names = {name for changes in unsent.values() for name in changes}
    # What each arm asked for, and what it got.
    stories = [
        [(_as_sent(spec, {}).get(name), unsent.get(arm, {}).get(name, ...)) for name in names]
        for arm, spec in specs.items()
    ]
    is_unfair = bool(names) and (len(arms) == 1 or any(each != stories[0] for each in stories))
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
        yield (_UNSENT_SETTINGS.warning if is_unfair else _UNSENT_SETTINGS.note)(finding, advice)
    if unasked := [
        arm
        for arm, spec in specs.items()
        if not (spec.omits_question or all(sends_question(spec, t) for t in run.tasks.values()))
    ]:
        yield _UNSENT_QUESTION.warning(
            f"The question was not sent to {some_of(unasked)}, only other columns.",
            "Add {{ question }}, or give the arm `omits_question: true` if that is meant.",
        )


def _unsent(model: ModelSpec, calls: Iterable[Call | None]) -> dict[str, object]:
    """Return each setting that some call did not send as given, with the value that it sent.

    The value is None where the setting was left out.
    """
    given = model.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
    changes: dict[str, object] = {}
    if not (given or model.params):
        return changes
    for sent in (call.sent for call in calls if call and call.sent):
        changes |= {name: sent.get(name) for name in given if sent.get(name) != given[name]}
        params = str(sent.get("params"))
        changes |= {name: None for name in model.params or () if f'"{name}"' not in params}
    return changes


def _as_sent(arm: ArmSpec, changes: Mapping[str, object]) -> dict[str, object]:
    """Return an arm's settings as one mapping, with these changes to those of its model."""
    model = arm.model.reply_settings() if arm.model else {}
    params = model.pop("params", {})
    sent = {name: v for name, v in {**model, **params, **changes}.items() if v is not None}
    return arm.model_dump(exclude={"model", "samples"}) | sent


def _on_context(run: RunFolder, arms: Sequence[str]) -> Doubt:
    with_one = {a.arm for a in run.answers.latest.values() if a.passages or a.context}
    if lacking := [arm for arm in arms if arm not in with_one]:
        return (_ONE_CONTEXT if len(lacking) == 1 else CONTEXT).warning(
            f"The rubric holds answers to their context, but {some_of(lacking)} gave none.",
            "Have each arm give its passages as `context`, or use another rubric.",
        )
    return CONTEXT.warning(
        "Each answer was shown with its own context, which can give its arm away.",
        "Write both arms' passages in one form. This verdict is only as blind as they are.",
    )


def unused_columns(run: RunFolder, arms: Sequence[str]) -> dict[str, list[str]]:
    """Return, by table, the filled columns that no judge saw and no check read."""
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
    origins = {"provenance", WRITTEN_BY}
    if any(WRITTEN_BY in task.columns for task in run.tasks.values()):
        origins.add("quote")  # the passage behind a model's reference
    return names + sorted(set(filled) - study.columns_used() - origins)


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


def unshown_in_prompts(study: Study, tasks: Collection[Task]) -> Iterator[Doubt]:
    """Yield one warning if any judge's prompt leaves out what the default prompt would show."""
    findings = [
        f"The prompt of the judge {label} never shows {', '.join(unshown)}."
        for label, entry in study.judge.by_label().items()
        if (entry.prompt or entry.reads_probabilities)
        and (unshown := _unshown(entry, study, tasks))
    ]
    if findings:
        advice = "If that matters, put it in the judge's own `prompt`, such as {{ reference }}."
        yield _JUDGE_PROMPT.warning(" ".join(findings), advice)


def _unshown(entry: JudgeEntry, study: Study, tasks: Collection[Task]) -> list[str]:
    given = {
        "question": "the question",
        "reference": "the reference" * any(task.reference for task in tasks),
        "key_facts": "the key facts" * any(task.key_facts for task in tasks),
    }
    if entry.prompt:  # the built-in prompt shows these columns
        given |= {column_name(name): f"the column '{name}'" for name in study.judge.show}
    shown = variables(entry.prompt or TEMPLATE)
    unshown = [words for name, words in given.items() if words and name not in shown]
    has_chosen_a_rubric = study.rubric != Study.model_fields["rubric"].default
    return unshown + [f"the criteria of the rubric '{study.rubric}'"] * has_chosen_a_rubric
