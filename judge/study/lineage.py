"""Tells from models' names whether a judge is related to the author of an answer."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from synthesis.core.models import is_alias

Risk = Literal["same_model", "same_family", "unknown", "none"]
_WORST_FIRST: tuple[Risk, ...] = ("same_model", "same_family", "unknown", "none")
WRITTEN_BY = "written_by"
"""The column of a task file that names the model which wrote the question and its reference."""


@dataclass(frozen=True)
class Family:
    """The models of one maker, such as all versions of Claude."""

    pattern: str
    """A regular expression that matches the start of a word in a model's name."""
    names: tuple[str, ...]
    """What its models call themselves and their maker."""


# The first match wins, so fine-tunes stand above the families that their names also mention.
_FAMILIES = (
    Family("deepseek", ("DeepSeek",)),
    Family("nemotron", ("Nemotron", "NVIDIA")),
    Family("vicuna", ("Vicuna", "LMSYS")),
    Family("alpaca(?![-_]eval)", ("Alpaca",)),
    Family("claude|sonnet|opus|haiku", ("Claude", "Anthropic")),
    Family(r"(chat)?gpt(?!-?(j|neo|4all))|o[134]\b|davinci|codex", ("ChatGPT", "GPT", "OpenAI")),
    Family(
        "gemini|gemma|palm(?!yra)|bard|bison", ("Gemini", "Gemma", "Bard", "Google", "DeepMind")
    ),
    Family("(code)?llama", ("Llama", "LLaMA", "Meta")),
    Family("(mis|mix|minis|codes|devs|magis|pix)tral", ("Mistral", "Mixtral")),
    Family("qwen|qwq", ("Qwen", "Alibaba")),
    Family("grok", ("Grok", "xAI")),
    Family("command-[ar]|aya-", ("Cohere",)),
    Family(r"phi-?\d", ("Phi", "Microsoft")),
    Family("kimi|moonshot", ("Kimi", "Moonshot")),
    Family("(chat)?glm", ("ChatGLM", "GLM", "Zhipu")),
    Family("minimax", ("MiniMax",)),
    Family("nova-|titan-", ("Nova", "Amazon")),
    Family("granite", ("Granite", "IBM")),
    Family("falcon", ("Falcon", "TII")),
    Family("jamba", ("Jamba", "AI21")),
    Family("palmyra", ("Palmyra",)),
    Family("smollm", ("SmolLM", "Hugging Face", "HuggingFace")),
)
_CAPABLE = ("anthropic/claude-sonnet-5", "openai/gpt-5.2", "gemini/gemini-3.5-flash")
# Bedrock and Oracle put the maker, and any region, before the name: us.anthropic.claude-sonnet-5.
_HOST_PREFIX = re.compile(r"(?:ft:|(?:(?P<maker>[a-z]+|us-gov|ai21)\.)+(?=[a-z]))?")
_RUBRIC_SUFFIX = re.compile(r" \(.*\)$")
_ALIAS_SUFFIX = re.compile(
    r"([-@_](20\d\d-?\d\d-?\d\d|\d\d-\d\d|\d{4}|00\d|latest|preview)"
    r"|-v\d+:\d+|:(latest|free|nitro|floor|online)|#\d+)+$"
)
_DATE = re.compile(r"20\d\d-?\d\d-?\d\d|(?<=-)\d{4}$")
_VERSION_OR_SIZE = re.compile(r"\d+|(?<![a-z])(?:mini|nano|lite|flash|small|haiku|sonnet|opus)\b")
# Azure's names are a user's deployments, and DeepSeek's stand for its newest model.
_STANDS_FOR_ANOTHER = re.compile(r"^azure|deepseek-(chat|reasoner)$")


def bare_name(model: str) -> str:
    """Return a model's name without prefixes and dates: `azure/GPT-5.2-2025-12-11` is `gpt-5.2`."""
    maker, name = _maker_and_name(model)
    # In `deepseek.r1`, the prefix is a part of the name.
    return f"{maker}-{name}" if _named_family(maker) and not _named_family(name) else name


@lru_cache(maxsize=4096)
def family(model: str) -> Family | None:
    """Return the family that a model's name, or else the maker's prefix on it, belongs to."""
    maker, name = _maker_and_name(model)
    by_maker = (f for f in _FAMILIES if maker in map(str.casefold, f.names))
    return _named_family(name) or next(by_maker, None)


def _maker_and_name(model: str) -> tuple[str, str]:
    name = model.strip().casefold().rstrip("/").rpartition("/")[2]
    prefix = _HOST_PREFIX.match(name)
    maker, start = (prefix["maker"] or "", prefix.end()) if prefix else ("", 0)
    return maker, _ALIAS_SUFFIX.sub("", name[start:])


def _named_family(name: str) -> Family | None:
    return next((f for f in _FAMILIES if re.search(f"(?<![a-z])({f.pattern})", name)), None)


def self_judging_risk(judges: Iterable[str], authors: Iterable[str]) -> Risk:
    """Return the closest relation between any of a judge's names and any author of an arm."""
    authors = list(authors)
    # A judge may be named `model (rubric)`, and the rubric's name says nothing of the model.
    judges = [name if name in authors else _RUBRIC_SUFFIX.sub("", name) for name in judges]
    members = (member for name in judges for member in name.split(" + "))  # of a fitted panel
    return worst(_relation(judge, author) for judge in members for author in authors)


def is_human(name: str) -> bool:
    """Return whether a judge or an author is people, and no model."""
    return bare_name(name) == "human"


def other_models(asked: str, served: Collection[str]) -> set[str]:
    """Return the names, among those that answered for a model, that are another model's.

    A server may answer under a name of its own, such as a deployment's or a file's. So a name that
    gave every reply counts as another model only if both names are of known models.
    """
    asked = _RUBRIC_SUFFIX.sub("", asked)
    served = {name for name in served if " + " not in name}  # those of a fitted panel
    others = {name for name in served if not _is_version_of(asked, name)}
    if others != served or len({bare_name(name) for name in served}) > 1:
        return others
    may_be_renamed = is_alias(asked) or _STANDS_FOR_ANOTHER.search(asked) or not family(asked)
    return {n for n in others if not may_be_renamed and family(n) and _differs(asked, n)}


def _is_version_of(asked: str, served: str) -> bool:
    """Return whether two names are one model's, and have the same date where both have one."""
    if _letters(bare_name(asked)) != _letters(bare_name(served)):
        return False
    dates = {_letters(found[0]) for name in (asked, served) if (found := _DATE.search(name))}
    return len(dates) < 2


def _differs(asked: str, served: str) -> bool:
    """Return whether two known models differ in maker, version or size, and not just in spelling.

    A server often adds words, such as `instruct` or a file's format, but none that means "small".
    """
    ours, theirs = (set(_VERSION_OR_SIZE.findall(bare_name(name))) for name in (asked, served))
    is_smaller = any(word.isalpha() for word in theirs - ours)
    is_another_date = _letters(bare_name(asked)) == _letters(bare_name(served))
    return family(asked) != family(served) or is_smaller or is_another_date or not ours <= theirs


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def outside_model(taken: Iterable[str]) -> str:
    """Return a capable model from none of these models' families."""
    families = set(map(family, taken))
    return next((m for m in _CAPABLE if family(m) not in families), "a-model-of-another-family")


def worst(risks: Iterable[Risk]) -> Risk:
    """Return the closest of these relations between a judge and an author."""
    return min(risks, key=_WORST_FIRST.index, default="unknown")


def _relation(judge: str, author: str) -> Risk:
    if is_human(judge) or is_human(author):
        return "none"
    if _letters(bare_name(judge)) == _letters(bare_name(author)):
        return "same_model"
    if family(judge) is None or family(author) is None:
        return "unknown"
    return "same_family" if family(judge) == family(author) else "none"
