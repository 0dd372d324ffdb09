"""What checks say about each arm alone, and about a candidate against a baseline."""

from pydantic import Field

from judge.results.figures import Estimate, Result
from judge.results.judging import LabellerAgreement
from judge.study.lineage import Risk


class AnswerCounts(Result):
    """What became of each planned answer on one check."""

    passed: int
    failed: int
    """The answers that were graded, and did not pass."""
    not_applicable: int
    excused: int
    """Of the answers to which the check does not apply, those for which the grader said so. For the
    rest, the task's cell is empty."""
    ungraded: dict[str, int]
    """By cause, the answers with no grade. They are in no pass rate."""
    doubtful: dict[str, int]
    """By cause, the graded answers that were cut, scrubbed or stale."""


class FailingAnswer(Result):
    """An answer that did not pass a check, or got no grade, with the reason."""

    task: str
    sample: int
    question: str | None
    answer: str | None
    """Its first 500 characters."""
    reason: str | None


class GraderAccuracy(Result):
    """How well a check's grades agree with people's labels of the same answers."""

    answers: int
    agreement: Estimate
    true_positive_rate: Estimate | None
    """Of the answers that people passed, the share that the check passes. Null if there are
    none."""
    true_negative_rate: Estimate | None
    """Of the answers that people failed, the share that the check fails. Null if there are none."""
    pass_rate_by_labels: Estimate
    skipped: int = Field(default=0, exclude_if=lambda each: not each)
    """The graded answers that a labeller skipped on the page, and nobody labelled."""
    untied: int = Field(default=0, exclude_if=lambda each: not each)
    """The labels that may be of other answers. With any, a claim must also hold without labels."""
    labellers: LabellerAgreement | None = Field(default=None, exclude_if=lambda each: each is None)
    """How often the labellers agree. Absent where no answer has two labellers."""


class CheckResult(Result):
    """One arm's result on one check."""

    pass_rate: Estimate | None
    """The mean over tasks of the share of their graded answers that passed."""
    counts_groups: bool = Field(default=False, exclude_if=lambda each: not each)
    """Present where some graded tasks share a group, so that n is less than their number."""
    corrected_pass_rate: Estimate | None = None
    """The pass rate by people's labels, with its interval narrowed by the grades."""
    worst_case: Estimate | None = None
    """The pass rate if no ungraded or doubtful answer passed. Null where there is none."""
    best_case: Estimate | None = None
    """The pass rate if every ungraded or doubtful answer passed."""
    alpha: float
    """The intervals are at 1 - alpha."""
    answers: AnswerCounts
    lacks_references: bool = Field(default=False, exclude_if=lambda each: not each)
    """Present where the check reads the reference, over a fifth of the tasks have none, and no tag
    sets those tasks apart."""
    mean_score: Estimate | None = None
    """For the checks that give scores."""
    pass_at_k: dict[int, Estimate] = {}
    """With several samples, by k, the chance that at least one of k answers passes."""
    pass_all_k: dict[int, Estimate] = {}
    """With several samples, by k, the chance that all of k answers pass."""
    always_passes: Estimate | None = None
    """With several samples, the share of tasks on which all of them pass."""
    by_tag: dict[str, Estimate] = {}
    grader: str | None = None
    """The model that graded it. Null for code."""
    self_judging: Risk = "none"
    """The closest relation between that model and the arm's authors."""
    labels: GraderAccuracy | None = None
    failing: list[FailingAnswer] = []
    """The first twenty answers that did not pass."""
    ungraded: list[FailingAnswer] = []
    """The first twenty answers with no grade."""
    unknown: dict[str, str] = {}
    """Why each of the two pass rates is null, where it is."""


class CheckDifference(Result):
    """A candidate against a baseline on one check, over the tasks on which both were graded."""

    delta: Estimate | None
    """The candidate's pass rate minus the baseline's. Null where no task has both."""
    worst_case: Estimate | None = None
    """The same if every ungraded or doubtful answer went against the candidate. Null where there
    is none."""
    worse: int
    """The number of tasks on which the candidate passed less often."""
    better: int
    at_risk: int
    """The number of other tasks on which ungraded or doubtful answers could hide a loss."""
    pass_to_fail: list[FailingAnswer]
    """The candidate's answers to the first twenty tasks on which it did worse."""
    shown_on_tags: dict[str, Estimate] = Field(default={}, exclude_if=lambda each: not each)
    """The difference on each tag that shows one, allowing for the number of tags and checks."""

    @property
    def may_hide_a_loss(self) -> bool:
        """Whether a loss would be shown if the unsure answers all went against the candidate."""
        return self.worst_case is not None and self.worst_case.high < 0

    def shows(self, sign: int, alpha: float) -> bool:
        """Tell whether a gain (+1) or a loss (-1) is shown, allowing for the other checks."""
        delta = self.delta
        if delta is None or delta.p_holm is None or delta.p_holm >= alpha:
            return False
        return delta.low > 0 if sign > 0 else delta.high < 0
