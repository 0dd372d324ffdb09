"""The gate, which halts a run whose evidence, prompts or answers are too broken to judge."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from scipy.special import bdtrc

from judge.analysis.wording import percent, tally
from judge.study.spec import Gate
from synthesis.core.errors import Halt
from synthesis.core.models import Capacity, ModelSpec
from synthesis.core.outputs import DECLINED, SESSION_LOST, USER_FAULT, Note, Outcome

# This is more than real text has, so the count of tokens errs low and no prompt that fits is
# refused.
_CHARS_PER_TOKEN = 5
_LONGEST_LABEL = 40
_HARDLY_CHANCE = 0.001
_FEWEST_TO_CALL_ALIKE = 3

_MORE_TOKENS = "Raise max_tokens for {model}, or lower its reasoning_effort."
_FIXES = {
    "missing": "Add the missing ids to the answers file.",
    "errored": (
        "The system gave an error in the place of these answers, so get them again. If such a text "
        "is a right answer, make it the task's `reference`."
    ),
    "unreadable": "Check the arm's `reply` against what its service sent.",
    "crashed": "Fix the command or function, then run the study again.",
    "timeout": "Raise limits.timeout_s.",
    "too_long": "Shorten the prompt or its context, or use a model with a larger window.",
    "no_context": "See notes.jsonl for why synthesis failed.",
    SESSION_LOST: "Mend the service, or send it {{ messages }} in the place of {{ session }}.",
}


class AllAlike(Halt):
    """Every output of an arm that was looked at is the same text."""


def is_too_many(bad: int, seen: int, total: int, allowed_share: float) -> bool:
    """Return whether `bad` outputs among the first `seen` of `total` show too large a share.

    A study that stops early sees only its first tasks, whose share may be high by chance. So it is
    halted only if the whole study would be, or if chance can hardly explain what was seen.
    """
    if bad / total > allowed_share:
        return True
    return seen < total and bad > 0 and bdtrc(bad - 1, seen, allowed_share) < _HARDLY_CHANCE


def check_coverage(uncovered: Sequence[str], tasks: int, gate: Gate) -> None:
    if len(uncovered) > gate.max_uncovered * tasks:
        raise Halt(
            f"The evidence does not cover {len(uncovered)} of {tasks} tasks: it shares no "
            f"word with {', '.join(uncovered[:5])} "
            f"(the gate allows {percent(gate.max_uncovered)}).",
            "Point `evidence` and synthesis.entities at what they are about, or remove them.",
        )


def check_citations(arm: str, notes: Sequence[Note], total: int, gate: Gate) -> None:
    """Halt if too many claims cite nothing. The whole study would have `total` notes."""
    dropped = sum(note.dropped_claims for note in notes)
    written = dropped + sum(not claim.computed for note in notes for claim in note.claims)
    if dropped and is_too_many(dropped, written, written * total // len(notes), gate.max_uncited):
        raise Halt(
            f"{dropped} of {written} synthesis claims of the arm '{arm}' cite nothing in the "
            f"evidence (the gate allows {percent(gate.max_uncited)}).",
            "Use a more capable synthesis.model.",
        )


def check_budget(model: ModelSpec, capacity: Capacity, prompt_chars: int, shorten: str) -> None:
    """Halt if a model's known limits cannot hold. `shorten` says what makes prompts shorter."""
    if model.max_tokens and capacity.output and model.max_tokens > capacity.output:
        raise Halt(
            f"max_tokens is {model.max_tokens:,}, but {model.name} writes at most "
            f"{capacity.output:,} tokens.",
            "Lower max_tokens, or leave it out.",
        )
    room = capacity.input or (capacity.total and capacity.total - (model.max_tokens or 0))
    if room is not None and prompt_chars // _CHARS_PER_TOKEN > room:
        raise Halt(
            f"A prompt of {prompt_chars:,} characters does not fit {model.name}, which has room "
            f"for {max(room, 0):,} tokens beside its reply.",
            f"Lower {shorten} or max_tokens, or use a model with a larger context window.",
        )


class OutputGate:
    """Watches one arm's notes or answers, and halts as soon as too many are certain to be bad."""

    def __init__(
        self, arm: str, what: Literal["notes", "answers"], planned: int, total: int, gate: Gate
    ) -> None:
        """`planned` is the number of outputs wanted so far, and `total` that of the whole study."""
        self._subject = f"of {planned} {'synthesis ' * (what == 'notes')}{what} of the arm '{arm}'"
        self._model = "synthesis.model" if what == "notes" else f"arms.{arm}.model"
        self._sizes = planned, total
        self._gate = gate
        self._failed: list[Outcome] = []
        self._cut_off = 0

    def see(self, output: Outcome) -> None:
        if output.failure and output.failure not in ("cut_off", DECLINED):
            self._failed.append(output)
            if is_too_many(len(self._failed), *self._sizes, self._gate.max_empty):
                raise self._too_many_empty()
        elif output.call and output.call.finish_reason == "length":  # only a model has max_tokens
            self._cut_off += 1
            if is_too_many(self._cut_off, *self._sizes, self._gate.max_cut_off):
                raise Halt(
                    f"{self._cut_off} {self._subject} were cut off by max_tokens (the gate allows "
                    f"{percent(self._gate.max_cut_off)}). The judge would score the budget, "
                    "not the arm.",
                    _MORE_TOKENS.format(model=self._model),
                )

    def _too_many_empty(self) -> Halt:
        kinds = Counter(output.failure or "" for output in self._failed)
        example = next(o for o in self._failed if o.failure == kinds.most_common(1)[0][0])
        if example.failure == USER_FAULT:
            return Halt(
                f"{kinds[USER_FAULT]} {self._subject} are lost through no fault of the arm (the "
                f"gate allows {percent(self._gate.max_empty)}): {example.detail}.",
                "Mend the simulated user, or give it a more capable model, and run it again.",
            )
        cause = (
            f"{len(self._failed)} {self._subject} are empty or failed ({tally(kinds)}; the gate "
            f"allows {percent(self._gate.max_empty)}): {(example.detail or '').rstrip('.')}."
        )
        if example.cut_off and example.call:
            spent = example.call.reasoning_tokens
            cause += " A reasoning model can spend its whole budget on thinking" + (
                f"; this one used {spent:,} reasoning tokens." if spent else "."
            )
            return Halt(cause, _MORE_TOKENS.format(model=self._model))
        fallback = "Check this arm's prompt and model, or its file, then run the study again."
        return Halt(cause, _FIXES.get(example.failure or "", fallback))


def check_variety(arm: str, what: str, texts_by_prompt: Iterable[tuple[str, str]]) -> None:
    """Halt if an arm gives one long text, such as an error page, for every prompt."""
    pairs = [(prompt, " ".join(text.casefold().split())) for prompt, text in texts_by_prompt]
    prompts, texts = {prompt for prompt, _ in pairs}, {text for _, text in pairs}
    if len(prompts) >= _FEWEST_TO_CALL_ALIKE and len(texts) == 1:
        (text,) = texts
        if len(text) > _LONGEST_LABEL or len(text.split()) > 4:
            raise AllAlike(
                f"All {len(pairs)} {what} of the arm '{arm}' are identical: \"{text[:150]}\".",
                "Check that the arm is really given each question, and is not returning an error.",
            )
