"""Says what the user gave that the model which graded the answers did not see."""

from collections.abc import Iterator

from judge.analysis.input_checks import unsent_checks, unused_columns
from judge.analysis.wording import some_of
from judge.judges.checks.showing import CheckShowing
from judge.judges.prompt import material_of
from judge.readers.run_folder import RunFolder


def unseen_notes(run: RunFolder) -> Iterator[str]:
    """Yield notes on what no model was sent, and on what a check did not read or get."""
    study = run.study
    if not study.is_pairwise:  # each comparison has these warnings itself
        yield from (f"{each.finding} {each.advice}" for each in unsent_checks(run, [*study.arms]))
    showings = {
        n: CheckShowing(run, spec) for n, spec in study.checks.items() if spec.needs_a_model
    }
    if not showings:
        return
    wanting = [name for name, showing in showings.items() if showing.shows_context]
    with_one = {each.arm for each in run.answers.latest.values() if each.passages or each.context}
    lacking = some_of([arm for arm in study.arms if arm not in with_one])
    for name in wanting if lacking else ():
        if not any(material_of(task, showings[name].columns) for task in run.tasks.values()):
            yield f"On {name}: the grader looks for a context, and {lacking} gave none."
    if study.is_pairwise:  # each comparison has a warning of its own on the columns
        return
    read = {name for spec in study.checks.values() for name in spec.columns_shown}
    read |= {"context"} if wanting else set()
    unused = unused_columns(run, list(study.arms)).items()
    unseen = {place: [name for name in names if name not in read] for place, names in unused}
    if named := "; ".join(f"{some_of(names)} in {at}" for at, names in unseen.items() if names):
        yield (
            f"The grader did not see these columns: {named}. If one matters, name it in "
            "the check's `show`, or as {{ column }} in its question."
        )
