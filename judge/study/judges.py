"""The `judge` block of a study: who judges, how often, and what they are shown."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from judge.study.code_checks.patterns import valid_pattern
from judge.study.fitted import Fitted
from synthesis.arms.specs import Target, Texts, Version, as_list
from synthesis.core.models import ModelSpec
from synthesis.core.settings import Settings


def _captures_a_verdict(pattern: str) -> str:
    compiled = re.compile(valid_pattern(pattern))
    names = {name.casefold() for name in compiled.groupindex}
    if compiled.groups != 1 and not {"a", "b"} <= names:
        raise ValueError(
            "needs one group around the verdict, such as 'Winner: (A|B|tie)', "
            "or groups named A and B, such as '(?P<A>first)|(?P<B>second)|(?P<tie>equal)'"
        )
    if compiled.search(""):
        raise ValueError("matches an empty reply")
    return pattern


class PanelMember(ModelSpec):
    """A judge with no fitted changes of its own, as it stands in a fitted panel."""

    mode: Literal["reasoned", "probability"] = "reasoned"
    """`reasoned` reads the verdict from the reply's text. `probability` asks for one token, and
    reads how likely the model finds A and B."""
    prompt: str | None = Field(default=None, min_length=1)
    """Your own prompt, as a file or as text: a template over `question`, `answer_a`, `answer_b`,
    `reference`, `key_facts` and the task's columns. Unset: a built-in prompt."""
    pattern: Annotated[str, AfterValidator(_captures_a_verdict)] | None = None
    """A regular expression that finds the verdict in a reply to your `prompt`. Unset: `[[A]]`,
    `[[A>B]]` and the like, or JSON with a `winner`."""
    callable: Target | None = None
    """`module:name` of a function `(question, a, b)` or a `Judge`, in place of a model."""
    version: Version = None
    """For a `callable`, any label. Change it when something outside its code changes."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"name": text}

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_code(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("callable") and not given.get("name"):
            return {**given, "name": given["callable"]}
        return given

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if self.callable and (stray := given - {"name", "callable", "version", "fitted"}):
            raise ValueError(f"'{min(stray)}' does not apply to a judge with 'callable'")
        if self.version is not None and not self.callable:
            raise ValueError("'version' applies only to a judge with 'callable'")
        if self.pattern and not self.prompt:
            raise ValueError("'pattern' applies only to a judge with its own 'prompt'")
        if self.pattern and self.mode == "probability":
            raise ValueError("'pattern' does not apply to 'mode: probability', which reads no text")
        return self


class JudgeEntry(PanelMember):
    """One judge: a model and how to ask it, or your own code. A bare string is a model's name."""

    fitted: Fitted | None = None
    """The changes that `judge align` fitted to your labels. Name its judge.yaml to get them."""
    panel: tuple[PanelMember, ...] | None = Field(default=None, min_length=1)
    """Judges whose replies `fitted` weighs into one verdict, in place of a model."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"name": text}

    @model_validator(mode="after")
    def _fits_its_members(self) -> Self:
        fitted, given = self.fitted or Fitted(), self.model_dump(exclude_defaults=True).keys()
        if self.panel is not None:
            if stray := given - {"name", "panel", "fitted"}:
                raise ValueError(f"'{min(stray)}' belongs to a member of the 'panel'")
            if not fitted.calibration:
                raise ValueError("a 'panel' needs a 'fitted' calibration to weigh its members")
        if fitted.calibration and len(fitted.calibration.weights) != len(self.members):
            raise ValueError("a calibration needs one set of 'weights' for each judge")
        if (fitted.examples or fitted.guidance) and (self.callable or self.panel):
            raise ValueError("fitted 'examples' and 'guidance' apply only to one model")
        return self

    @property
    def members(self) -> tuple["JudgeEntry", ...]:
        """The judges that one call asks: its panel's, or else itself."""
        return tuple(JudgeEntry.model_construct(**dict(m)) for m in self.panel or ()) or (self,)

    @property
    def is_calibrated(self) -> bool:
        """Whether a fitted calibration turns its replies into verdicts."""
        return bool(self.fitted and self.fitted.calibration)

    @property
    def calls_per_verdict(self) -> int:
        """The calls behind one verdict. A calibration takes probabilities from both orders."""
        return sum(2 if self.is_calibrated and m.reads_probabilities else 1 for m in self.members)

    @property
    def model(self) -> ModelSpec:
        """The settings that reach the provider. For a panel, they are its first member's."""
        return ModelSpec(
            **{name: getattr(self.members[0], name) for name in ModelSpec.model_fields}
        )

    def replaced(self, name: str | None, api_base: str | None = None) -> "JudgeEntry":
        """Return another model, asked in the same way. With no arguments it is this judge."""
        if self.callable or self.panel:
            return JudgeEntry(name=name).replaced(None, api_base) if name else self
        return self.model_copy(update=dict(self.model.replaced(name, api_base)))

    @property
    def gives_scores(self) -> bool:
        """Whether it is known to score both answers on the rubric."""
        return not (self.callable or self.prompt or self.reads_probabilities or self.is_calibrated)

    @property
    def reads_probabilities(self) -> bool:
        """Whether its verdicts come from one token's probabilities."""
        return self.mode == "probability"


class JudgeSpec(Settings):
    """The judges, and how they are asked. A bare string is the one judge's name."""

    models: Annotated[
        tuple[JudgeEntry, ...], BeforeValidator(as_list, JudgeEntry | list[JudgeEntry])
    ] = Field(min_length=1)
    """The judges. Choose capable models, from another family than those that wrote the answers."""
    repeats: int = Field(default=3, ge=1, le=1000)
    """How often each pair is judged in both orders. Unset: 3 times on a sample of the tasks and
    once on the others, or once on all where every judge has `mode: probability`."""
    repeated_tasks: int | None = Field(default=None, ge=1)
    """How many tasks are repeated, as a seeded sample. Unset: 30, or all if `repeats` is set.
    `claim.min_repeats` has them all repeated."""
    pairs: Literal["baseline", "all"] = "baseline"
    """With three or more arms: each against the first, or every pair."""
    show: Texts = ()
    """Task columns that the judge sees beside the question, such as the text to summarize."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"models": [text]}

    @model_validator(mode="after")
    def _asks_for_probabilities_once(self) -> Self:
        if self._reads_only_probabilities and "repeats" not in self.model_fields_set:
            object.__setattr__(self, "repeats", 1)  # the block is frozen
        return self

    @property
    def _reads_only_probabilities(self) -> bool:
        return all(entry.reads_probabilities for entry in self.models)

    @property
    def members(self) -> list[JudgeEntry]:
        """Every judge that is asked, with each fitted panel's members in its place."""
        return [member for entry in self.models for member in entry.members]

    @property
    def model_specs(self) -> list[ModelSpec]:
        """The judges that are models, as opposed to the user's own code."""
        return [entry.model for entry in self.members if not entry.callable]

    def by_label(self) -> dict[str, JudgeEntry]:
        """Return the judges by name. A second one with the same name is `name#2`."""
        seen: Counter[str] = Counter()
        labelled = {}
        for entry in self.models:
            seen[entry.name] += 1
            labelled[entry.name + (f"#{seen[entry.name]}" if seen[entry.name] > 1 else "")] = entry
        return labelled
