"""Defines `Study`, which is the content of a study file, and its smaller blocks of settings."""

from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializationInfo, field_validator, model_serializer, model_validator

from judge.records.tasks import ROLE_COLUMNS
from judge.study.checks import CheckName, CheckSpec
from judge.study.claim import ClaimSpec
from judge.study.judge_template import columns_of
from judge.study.judges import JudgeEntry, JudgeSpec
from judge.study.parts import PartName
from synthesis.arms.specs import (
    ArmSpec,
    ContextSpec,
    EvidenceSpec,
    SynthesisSpec,
    Texts,
    UserSpec,
    VerifierSpec,
)
from synthesis.core.models import ModelSpec, is_alias
from synthesis.core.prompts import column_name
from synthesis.core.settings import Settings

Metric = Literal["delta", "win_rate"]

# Repeats add no tasks, and only measure the judge's noise. Thirty tasks give 60 repeated prompts,
# which put a flip rate of 10% within about 8 points.
_REPEATED_BY_DEFAULT = 30


class Blind(Settings):
    """What is hidden from the judge, beyond the arms' names."""

    scrub: Texts = ()
    """Terms that would give an arm away."""
    max_chars: int | None = Field(default=None, ge=1)
    """Cut both answers to this length. Unset: the judge sees them whole."""


class TraceSpec(Settings):
    """How files of traces are read."""

    skip_broken: bool = False
    """Leave out, count and name the lines that are broken. Otherwise the file is refused."""
    answer_call: Literal["first", "last"] | None = None
    """Which of several model calls gave the answer, in a trace that does not say."""


class DecisionSpec(Settings):
    """How the judge's scores become a verdict."""

    metric: Metric = "delta"
    """What decides: the difference in score, or the share of wins. Without scores, the wins."""
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The accepted chance of calling a difference where there is none. 0.05 gives 95% intervals."""
    min_effect: float = Field(default=0.0, ge=0)
    """The smallest distance from no effect that counts as better or worse."""
    margin: float | None = Field(default=None, gt=0)
    """The distance from no effect within which arms are equivalent. Unset: 5% of the range,
    which is 0.3 points on a 0-3 scale, or 0.05 of win rate."""
    stop_early: bool = False
    """Take the tasks in a shuffled order, and stop once the verdict, or a lone arm's claimed pass
    rates, are settled. Each task is then judged once in each order, unless
    `judge.repeats` is set."""
    goal: Literal["compare", "best"] = "compare"
    """`best` races the arms to find the best one, and always stops early."""

    @property
    def is_sequential(self) -> bool:
        """Whether the verdicts so far decide which calls are made next."""
        return self.stop_early or self.goal == "best"


class Gate(Settings):
    """How much may go wrong before a run stops rather than judge broken answers."""

    max_empty: float = Field(default=0.1, ge=0, le=1)
    """The share of one arm's answers, or of its notes, that may be empty or have failed."""
    max_cut_off: float = Field(default=0.2, ge=0, le=1)
    """The share that may have run into max_tokens."""
    max_uncovered: float = Field(default=0.2, ge=0, le=1)
    """The share of tasks for which the evidence may hold nothing."""
    max_uncited: float = Field(default=0.5, ge=0, le=1)
    """The share of synthesis claims that may be dropped for citing nothing valid."""


class Limits(Settings):
    """Caps on a run's speed and spending."""

    concurrency: int = Field(default=16, ge=1, le=1024)
    """How many calls are made at once."""
    timeout_s: float | None = Field(default=None, gt=0)
    """The seconds that one attempt may take. Unset: long enough for a model's max_tokens, and
    120 for your own programs."""
    max_cost_usd: float | None = Field(default=None, gt=0)
    """The most that the whole run may spend, counting the calls in flight."""
    max_calls: int | None = Field(default=None, ge=1)
    """The most requests that the whole run may send, with its retries and test calls."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """The most requests that each model is sent in a minute."""
    tokens_per_minute: float | None = Field(default=None, gt=0)
    """The most tokens that each model may use in a minute, in and out together."""


class Executor(Settings):
    """How calls are made. A bare string is the kind."""

    kind: Literal["plain", "batch", "ray"] = "plain"
    """`batch` uses OpenAI's and Anthropic's batch APIs; `ray` the workers of a cluster."""
    wait: bool = False
    """For batch: keep polling, and do not exit while the provider works."""
    address: str | None = None
    """For ray: the cluster. Unset: a local one is started."""
    workers: int | None = Field(default=None, ge=1, le=1000)
    """For ray. Unset: one for each node, and at least two."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"kind": text}


class Study(Settings):
    """Paths are relative to the study file, or to the working folder where there is no file."""

    name: str = Field(default="study", min_length=1)
    """What reports call the study. Unset: the file's name."""
    tasks: str
    """A table of questions."""
    columns: dict[str, str] | None = None
    """Where that table holds each field, as a column or a JMESPath: `{question: req.text}`."""
    part: PartName | None = None
    """Use only `dev`, a third of the tasks to iterate on, or `sealed`, the rest, to confirm on."""
    task_sample: int | None = Field(default=None, ge=1)
    """Use only this many tasks, drawn at random by `seed`. Each group has the same chance."""
    rubric: str = "helpfulness"
    """What the judge scores: a built-in rubric's name, or a YAML file."""
    arms: dict[Annotated[str, Field(min_length=1)], ArmSpec] = Field(min_length=1)
    """The systems to compare, by name. The first is the baseline. A file that holds several
    systems gives one arm for each."""
    judge: JudgeSpec = Field(default_factory=lambda: JudgeSpec.model_construct(models=()))
    """Who judges, and how often. It may be left out where code grades all the checks."""
    checks: dict[CheckName, CheckSpec] = {}
    """By name, what each answer is graded on alone. With these, one arm is enough."""
    pairwise: bool = True
    """Whether the judge compares the arms' answers. With false, it only grades the checks."""
    samples: int = Field(default=1, ge=1, le=1000)
    """Answers drawn per task and arm."""
    turns: Literal["first", "all"] = "first"
    """For tasks with several user turns: whether each arm holds the whole conversation."""
    user: UserSpec | None = None
    """A simulated user, who holds a conversation with each arm on each task."""
    skip_unanswered: bool = False
    """Leave out, and list, the tasks that an answers file lacks. Otherwise they are failures."""
    traces: TraceSpec = TraceSpec()
    evidence: EvidenceSpec | None = None
    context: ContextSpec = ContextSpec()
    synthesis: SynthesisSpec = SynthesisSpec()
    verifier: VerifierSpec | None = None
    """Verifies each statement of each answer against the evidence."""
    blind: Blind = Blind()
    decision: DecisionSpec = DecisionSpec()
    gate: Gate = Gate()
    limits: Limits = Limits()
    executor: Executor = Executor()
    claim: ClaimSpec | None = None
    seed: int = Field(default=0, ge=0)
    """Fixes the `task_sample`, the order of judging, and the random draws of the statistics."""

    @field_validator("judge", mode="wrap")
    @classmethod
    def _may_have_no_models(cls, given: Any, validate: Any) -> Any:
        """Read back the empty block that a study without a judge stores."""
        if isinstance(given, dict) and given.get("models") in ([], ()):
            return validate(given | {"models": ["none"]}).model_copy(update={"models": ()})
        return validate(given)

    @model_validator(mode="after")
    def _assesses_something(self) -> Self:
        if not self.checks:
            if not self.judge.models:
                raise ValueError("'judge' is missing. Only a study with `checks` can do without")
            if len(self.arms) < 2 and not any(arm.answers for arm in self.arms.values()):
                raise ValueError("a study needs at least 2 arms, or `checks` to grade one")
            if not self.pairwise:
                raise ValueError("with 'pairwise: false', a study needs `checks`")
        asked = [name for name, check in self.checks.items() if check.needs_a_model]
        if asked and not self.grading_judge:
            raise ValueError(
                f"the check '{asked[0]}' needs a judge that is a model, as --judge names one"
            )
        if self.claim and (unknown := self.claim.checks - self.checks.keys()):
            known = ", ".join(self.checks) or "none"
            raise ValueError(f"the claim names the check '{min(unknown)}'. The checks are: {known}")
        return self

    @model_validator(mode="after")
    def _context_arms_are_matched(self) -> Self:
        with_context = {name: arm for name, arm in self.arms.items() if arm.context}
        if with_context and not self.evidence:
            raise ValueError(f"the arm '{min(with_context)}' needs a top-level 'evidence'")
        if self.verifier and not self.evidence:
            raise ValueError("the verifier needs a top-level 'evidence'")
        for (name, arm), (other_name, other) in combinations(with_context.items(), 2):
            same_prompt = (arm.template, arm.system) == (other.template, other.system)
            if arm.context != other.context and not same_prompt:
                raise ValueError(
                    f"the arms '{name}' and '{other_name}' must have the same prompt and system, "
                    "or the study would not measure their context alone"
                )
        return self

    @model_validator(mode="after")
    def _claim_names_a_candidate(self) -> Self:
        candidates = list(dict.fromkeys(candidate for _, candidate in self.pairs()))
        # A lone file may hold several systems, whose names are not known yet.
        if self.claim and candidates and self.claim.candidate not in (None, *candidates):
            raise ValueError(f"claim.candidate must be one of: {', '.join(candidates)}")
        return self

    @model_validator(mode="after")
    def _can_stop_early(self) -> Self:
        is_race = self.decision.goal == "best"
        if self.decision.is_sequential and self.executor.kind == "batch":
            setting = "goal: best" if is_race else "stop_early"
            raise ValueError(f"{setting} needs each verdict at once, so it cannot run in batches")
        if is_race and self.claim:
            raise ValueError(
                "goal: best takes no claim, because a race chooses its comparisons from the "
                "verdicts. Test the claim in a study of the winner against the baseline"
            )
        return self

    @model_validator(mode="after")
    def _can_be_sampled(self) -> Self:
        if self.task_sample and self.part:
            raise ValueError("a sample and a part each choose the tasks. Use only one of them")
        if self.task_sample and self.claim and (self.claim.all_pass or self.claim.no_regression):
            raise ValueError("a sample cannot show that every task passes. Require a rate instead")
        return self

    @model_validator(mode="after")
    def _can_converse(self) -> Self:
        for name, arm in self.arms.items():
            if arm.reply and arm.reply.session and not (self.user and "session" in arm.variables):
                raise ValueError(
                    f"the reply.session of arm '{name}' needs a top-level 'user', and "
                    "{{ session }} in its body"
                )
            if self.user and arm.answers:
                raise ValueError(
                    f"the answers of '{name}' are already written, so it cannot talk to a "
                    "simulated user. Give a model, a prompt, a function, a command or a service"
                )
            if self.user and self.samples_of(name) != max(map(self.samples_of, self.arms)):
                raise ValueError("with a 'user', every arm needs the same number of samples")
        clashes = {
            "'turns: all', which scripts the same turns": self.turns == "all",
            "batches, since each turn waits for the one before": self.executor.kind == "batch",
            "a verifier or an arm's 'context', which serve one question": self.uses_evidence,
        }
        if self.user and (clash := next(filter(clashes.get, clashes), None)):
            raise ValueError(f"a simulated 'user' cannot be combined with {clash}")
        return self

    def cannot_stop(self) -> str | None:
        """Return why `stop_early` or `goal: best` cannot work for this study, or None if it can.

        This is no validator, because the arms are known only once their files have been read.
        """
        if not self.decision.is_sequential or self.is_pairwise or not self.checks:
            return None
        if self.decision.goal == "best":
            return "goal: best needs at least 2 arms, and a judge that compares them"
        if len(self.arms) > 1:
            return "stop_early needs a judge that compares the arms, or else only one arm"
        if self.claim and self.claim.all_pass:
            return "stop_early cannot show that all answers pass, since that takes every one"
        if self.claim and self.claim.min_pass_rate:
            return None
        return "stop_early needs a pass rate to settle: claim.min_pass_rate or --require CHECK=RATE"

    @model_serializer(mode="wrap")
    def _keeps_its_repeats(self, dump: Any, info: SerializationInfo) -> Any:
        """Write the repeats that are really made, since leaving them unset is not the same as 3."""
        settings = dump(self)
        judge = settings.get("judge", {})
        if "repeats" in self.judge.model_fields_set or not info.exclude_defaults:
            judge["repeats"] = self.repeats
            judge |= {"repeated_tasks": self.repeated_tasks} if self.repeated_tasks else {}
        return settings

    @property
    def repeats(self) -> int:
        """How often each pair of a repeated task is judged in both orders."""
        if not self.decision.is_sequential or "repeats" in self.judge.model_fields_set:
            return self.judge.repeats
        return min(self.judge.repeats, (self.claim and self.claim.min_repeats) or 1)

    @property
    def repeated_tasks(self) -> int | None:
        """How many tasks are repeated while the others are judged once, or None if all are."""
        if self.repeats == 1 or (self.claim and (self.claim.min_repeats or 1) > 1):
            return None
        is_asked_for = "repeats" in self.judge.model_fields_set
        return self.judge.repeated_tasks or (None if is_asked_for else _REPEATED_BY_DEFAULT)

    def with_repeats(self, repeats: int) -> Self:
        """Return the study with every pair of every task judged this often."""
        judge = self.judge.model_copy(update={"repeats": repeats, "repeated_tasks": None})
        return self.model_copy(update={"judge": judge})

    @property
    def is_pairwise(self) -> bool:
        """Whether a judge compares the arms' answers with each other."""
        return self.pairwise and bool(self.judge.models) and len(self.arms) > 1

    @property
    def stops_on_pass_rates(self) -> bool:
        """Whether the grades so far decide which tasks are answered and graded next."""
        return self.decision.stop_early and not self.is_pairwise

    @property
    def paid_checks(self) -> list[str]:
        """The names of the checks that take a call for each answer: of a model, or of your code."""
        return [name for name, check in self.checks.items() if not check.is_built_in_code]

    @property
    def grading_judge(self) -> JudgeEntry | None:
        """The first judge that is a model, which grades the checks that need one."""
        return next((entry for entry in self.judge.members if not entry.callable), None)

    @property
    def probability_judges(self) -> list[ModelSpec]:
        """The models whose token probabilities the study reads."""
        asks = any(check.ask for check in self.checks.values())
        grading = [self.grading_judge] if asks and self.grading_judge else []
        judges = self.judge.members if self.is_pairwise else grading
        return [entry.model for entry in judges if entry.reads_probabilities]

    @property
    def uses_evidence(self) -> bool:
        return bool(self.verifier) or any(arm.context for arm in self.arms.values())

    @property
    def has_changeable_arms(self) -> bool:
        """Whether any arm's answers could change with nothing in the study to show it."""
        arms = self.arms.values()
        return any(arm.may_change or (arm.model and is_alias(arm.model.name)) for arm in arms)

    @property
    def tasks_come_from_answers(self) -> bool:
        """Whether the file of tasks is also one arm's file of answers."""
        return any(arm.answers == self.tasks for arm in self.arms.values())

    def answer_columns(self, arm: str) -> dict[str, str]:
        """Return where an arm's file holds each field. The tasks' own file holds theirs too."""
        spec = self.arms[arm]
        of_tasks = self.columns if spec.answers == self.tasks else None
        return (of_tasks or {}) | (spec.columns or {})

    def columns_used(self) -> set[str]:
        """Return the task columns that a template or `judge.show` names, or that a user plays."""
        in_prompts = (name for arm in self.arms.values() for name in arm.variables)
        for_judges = (name for each in self.judge.models for name in columns_of(each.prompt or ""))
        played = ROLE_COLUMNS if self.user else ()
        return {*in_prompts, *for_judges, *map(column_name, self.judge.show), *played}

    def every_model(self) -> list[ModelSpec]:
        """Return each model that the study asks, whatever for."""
        models = [model for arm in self.arms for model in self.models_of(arm).values()]
        embedder = self.context.embedding_model if self.uses_evidence else None
        others = [embedder, self.verifier.model if self.verifier else None]
        others += [self.user.model] if self.user else []
        return [*models, *self.judge.model_specs, *filter(None, others)]

    def pairs(self) -> list[tuple[str, str]]:
        """Return the baseline and the candidate of each comparison."""
        baseline, *others = self.arms
        if self.judge.pairs == "all" or self.decision.goal == "best":
            return list(combinations(self.arms, 2))
        return [(baseline, other) for other in others]

    def samples_of(self, arm: str) -> int:
        """Return how many answers an arm gives to each task."""
        return self.arms[arm].samples or (1 if self.arms[arm].answers else self.samples)

    def models_of(self, arm: str) -> dict[Literal["synthesis", "answer"], ModelSpec]:
        """Return the models that write an arm's context and answers."""
        spec = self.arms[arm]
        if spec.model is None:
            return {}
        if spec.context == "synthesis":
            return {"synthesis": self.synthesis.model_for(spec.model), "answer": spec.model}
        return {"answer": spec.model}

    def authors_of(self, arm: str) -> list[str]:
        models = [model.name for model in self.models_of(arm).values()]
        return list(dict.fromkeys([*self.arms[arm].author, *models]))
