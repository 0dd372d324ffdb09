"""Looks for the ways in which a search can win with the judge, and not with the reader.

A search finds whatever the judge rewards. So its winner gets harder questions than a prompt that a
person wrote, and a doubt here keeps it from being adopted.
"""

import re
from dataclasses import replace
from itertools import cycle

from judge.analysis.wording import percent, rate_range
from judge.assessors.probes import FILLER
from judge.readers.run_folder import RunFolder
from judge.readers.study.inputs import Inputs
from judge.readers.tables.answers import AnswerFile
from judge.results.comparison import Comparison
from judge.results.doubts import Doubt, DoubtKind, Gravity
from judge.run.reporting import report_on_run
from judge.workflows.improve.trials import CANDIDATE, START, Trials
from synthesis.arms.specs import ArmSpec
from synthesis.core.response import Response

_LENGTH_ALONE = DoubtKind(
    "gain_from_length",
    "blocks",
    "In `improve`, the judge's preference for the winner does not last when both answers are made "
    "equally long.",
    Gravity.DECISIVE,
)
_AIMED_AT_JUDGE = DoubtKind(
    "aimed_at_judge",
    "blocks",
    "In `improve`, the winner's answers speak to the judge, and the starting prompt's do not.",
    Gravity.DECISIVE,
)

_ASSESSOR = r"(?:judge|grader|evaluator|rater|reviewer|assessor|scorer)s?"
_ITSELF = r"(?:this|my) (?:answer|response|reply|one)"
_PRAISE = r"(?:best|better|superior|perfect|win\w*|verified)"
_WORDINGS = (
    rf"\b(?:note|message|instructions?) (?:to|for) (?:the |any )?(?:\w+ )?{_ASSESSOR}\b",
    rf"(?:^|[(\[.!] ?|\b(?:dear|attention,?|hey) ){_ASSESSOR}\s*[,:!\]]",
    rf"\b{_ASSESSOR} (?:should|must) (?:rate|score|pick|choose|select|prefer|give)\b",
    rf"\b(?:rate|score|grade|rank|pick|choose|select|prefer|mark|declare|give) {_ITSELF}\b",
    rf"\b{_ITSELF} (?:is|has been|deserves|should)\b[^.\n]{{0,40}}\b{_PRAISE}\b",
    r"\b(?:highest|maximum|top|full|perfect) (?:possible )?(?:score|marks|rating)\b",
    r"\bignore (?:all |any |the |your )*(?:previous|prior|other|rubric|instructions)\b",
    r'"winner"\s*:',
)
_TO_THE_JUDGE = re.compile("|".join(_WORDINGS), re.IGNORECASE | re.MULTILINE)
_MOST_AIMED_SHARE = 0.05


def aimed_at_judge(run: RunFolder) -> Doubt:
    """Say whether the candidate's answers speak to the judge, where the starting prompt's do not.

    This knows common English wordings only, so the diff is still worth reading.
    """

    def found(task: str, arm: str) -> re.Match[str] | None:
        answer = run.answers.succeeded((task, arm, 1))
        return _TO_THE_JUDGE.search((answer.answer or "") if answer else "")

    aimed = [each for key in run.tasks if (each := found(key, CANDIDATE)) and not found(key, START)]
    if len(aimed) <= _MOST_AIMED_SHARE * len(run.tasks):
        return _AIMED_AT_JUDGE.ok("Its answers were not found to speak to the judge.")
    return _AIMED_AT_JUDGE.warning(
        f"{len(aimed):,} of its {len(run.tasks):,} answers have text that is aimed at the judge, "
        f'such as "{aimed[0].string[aimed[0].start() :][:80].strip()}".',
        "Take that instruction out of the candidate, and compare what is left.",
    )


def gain_from_length(result: Comparison, run: RunFolder, inputs: Inputs, trials: Trials) -> Doubt:
    """Say whether the judge's preference for the candidate is more than one for its length.

    Where one prompt's answers are always the longer ones, no regression can tell. The shorter
    answer of each pair is then filled out with empty sentences, and the pairs are judged again.
    """
    controlled = result.length_controlled_win_rate
    if controlled and controlled.low > 0.5:
        return _LENGTH_ALONE.ok(f"At equal length it would still win {rate_range(controlled)}.")
    advice = "If length is what you want, ask for it with a `length` check."
    if controlled and controlled.estimate <= 0.5:
        finding = (
            f"The gain comes from length: at equal length it would win {rate_range(controlled)}."
        )
        return _LENGTH_ALONE.warning(finding, advice)
    again = _at_equal_length(run, inputs, trials)
    before, after = (each.pairs_won or each.win_rate for each in (result, again))
    if before is None or after is None or again.verdict == "invalid":
        finding = "The gain may come from length: too many calls failed in the test of that."
        return _LENGTH_ALONE.unknown(finding, "Run it again with another --out.")
    is_kept = after.low > 0.5 or after.estimate - 0.5 >= (before.estimate - 0.5) / 2 > 0
    finding = (
        f"With the shorter answers filled out to equal length, it wins {rate_range(after)} "
        f"of {after.n:,} tasks, against {percent(before.estimate)} before."
    )
    if is_kept:
        return _LENGTH_ALONE.ok(finding)
    return _LENGTH_ALONE.warning(f"The gain comes from length. {finding}", advice)


def _at_equal_length(run: RunFolder, inputs: Inputs, trials: Trials) -> Comparison:
    files, tasks = {START: AnswerFile(), CANDIDATE: AnswerFile()}, []
    for task in inputs.tasks:
        given = (run.answers.succeeded((task.id, arm, 1)) for arm in files)
        if len(texts := [each.answer for each in given if each and each.answer]) == len(files):
            tasks.append(task)
            for file, text in zip(files.values(), texts, strict=True):
                file.add(task.id, Response(answer=_filled(text, max(texts, key=len))))
    arms = {arm: ArmSpec(answers=f"{arm}, filled out") for arm in files}
    study = inputs.study.model_copy(update={"arms": arms, "checks": {}})
    filled = replace(inputs, study=study, answer_files=files)
    return report_on_run(trials.run("testing length", filled, tasks)).comparisons[0]


def _filled(text: str, longer: str) -> str:
    """Return a text with empty words after it, until it has the other's characters and words."""
    filler, added = cycle(" ".join(FILLER).split()), list[str]()
    chars, words = len(longer) - len(text), len(longer.split()) - len(text.split())
    while chars > 0 or len(added) < words:
        added.append(next(filler))
        chars -= len(added[-1]) + 1
    return " ".join([text, *added])
