"""Tells from models' names whether a judge is related to the author of an answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Risk = Literal["same_model", "same_family", "unknown", "none"]
_WORST_FIRST: tuple[Risk, ...] = ("same_model", "same_family", "unknown", "none")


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
    if re.sub(r"[\W_]", "", bare_name(judge)) == re.sub(r"[\W_]", "", bare_name(author)):
        return "same_model"
    if family(judge) is None or family(author) is None:
        return "unknown"
    return "same_family" if family(judge) == family(author) else "none"
