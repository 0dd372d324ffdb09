"""Tells what kind of arm an argument stands for, and names it."""

import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from judge.readers.logs.runs import is_run
from judge.readers.study.revisions import ANSWER_SUFFIXES, is_in_git, split
from judge.readers.traces import is_traces
from synthesis.core.errors import InputError
from synthesis.core.models import LOCAL_PREFIX, ModelSpec
from synthesis.core.prompts import PROMPT_SUFFIXES
from synthesis.llm.prices import listing

_CHAT_PATH = "/chat/completions"


def is_address(source: object) -> bool:
    """Return whether an arm was given as a URL."""
    return isinstance(source, str) and source.startswith(("http://", "https://"))


def is_model_name(source: object) -> bool:
    """Return whether an arm was given as a model's name, and not as a file that may be missing."""
    if not isinstance(source, str) or is_address(source) or not source or Path(source).exists():
        return False
    if Path(source).suffix.lower() in ANSWER_SUFFIXES + PROMPT_SUFFIXES:
        return False
    if is_in_git(source, Path()) or run_and_arm(source) or is_traces(Path(source)):
        return False
    provider, slash, _ = source.partition("/")
    if not slash:
        return bool(listing(ModelSpec(name=source)))
    return source.startswith(LOCAL_PREFIX) or (
        provider.isidentifier() and not Path(provider).exists()
    )


def run_and_arm(source: object) -> tuple[Path, str | None] | None:
    """Return the folder and the arm's name in `RUN#ARM` or `RUN`, or None for another arm.

    `LOG#SYSTEM` names one system of another tool's log in the same way.
    """
    if not isinstance(source, str | PathLike) or Path(source).is_file():
        return None
    text = str(source)
    # The folder's name and the arm's may both hold a # of their own.
    for end in (len(text), *(mark.start() for mark in re.finditer("#", text))):
        if end and (is_run(path := Path(text[:end])) or _is_an_answer_file(path)):
            return path, text[end + 1 :] or None
    return None


def _is_an_answer_file(path: Path) -> bool:
    return path.suffix.lower() in ANSWER_SUFFIXES and path.is_file()


def takes_a_model(source: object) -> bool:
    """Return whether an arm is asked with --model: a prompt, or a service that names no model."""
    if is_address(source):
        return not urlsplit(str(source)).fragment
    if not isinstance(source, str | PathLike) or is_model_name(source) or run_and_arm(source):
        return False
    return not holds_answers(Path(source))


def holds_answers(path: Path) -> bool:
    """Return whether a path names answers, and not a prompt. Traces may have any name."""
    return path.suffix.lower() in ANSWER_SUFFIXES or is_traces(path)


def chat_service(address: str, model: str | None, max_tokens: int | None) -> dict[str, Any]:
    """Return the arm for an OpenAI-compatible service. A `#name` after its address is its model.

    It is sent no key, since a provider's key is not meant for it.
    """
    parts = urlsplit(address)
    path = (parts.path.rstrip("/") or "/v1").removesuffix(_CHAT_PATH) + _CHAT_PATH
    name = parts.fragment or (model and model.removeprefix("openai/"))
    body = {"model": name, "messages": "{{ messages }}", "max_tokens": max_tokens}
    return {
        "url": parts._replace(path=path, fragment="").geturl(),
        "body": {key: value for key, value in body.items() if value},
        "reply": {"messages": "choices[:1].message"},
        "author": name,
    }


def names_for_pair(sources: Sequence[object]) -> list[str]:
    """Return the shortest names that tell a baseline from a candidate."""
    spellings = list(map(spellings_of, sources, ("baseline", "candidate")))
    return _shortest_distinct(spellings) or [spellings[0][0], f"{spellings[0][0]}-again"]


def names_for(sources: Sequence[object]) -> list[str]:
    """Return the shortest names that tell any number of arms apart, or else numbered ones."""
    spellings = [spellings_of(source, f"arm-{number}") for number, source in enumerate(sources, 1)]
    numbered = [f"{shortest}-{number}" for number, (shortest, *_) in enumerate(spellings, 1)]
    return _shortest_distinct(spellings) or numbered


def names_for_models(models: Sequence[str]) -> list[str]:
    """Return the shortest names that tell models apart. Raises InputError if none do."""
    if not (names := _shortest_distinct([model.rpartition("/")[2], model] for model in models)):
        raise InputError("Give each --model once.")
    return names


def _shortest_distinct(spellings: Iterable[list[str]]) -> list[str] | None:
    for names in zip(*spellings, strict=True):
        if len({name.casefold() for name in names}) == len(names):
            return list(names)
    return None


def spellings_of(source: object, role: str) -> list[str]:
    """Return three names for an arm, from the shortest to the fullest."""
    if not isinstance(source, str | PathLike):
        return [role] * 3
    if is_address(source):
        parts = urlsplit(str(source))
        host = parts.netloc.rpartition("@")[2]
        return [parts.fragment or host, host + parts.path, f"{host}{parts.path}#{parts.fragment}"]
    if is_model_name(source):
        return [str(source).rpartition("/")[2], str(source), str(source)]
    revision = ""
    if stored := run_and_arm(source):
        folder, arm = stored[0].resolve(), f"{stored[1]}@" if stored[1] else ""
        return [arm + folder.name, arm + folder.name, f"{arm}{folder.parent.name}/{folder.name}"]
    if is_in_git(source, Path()):
        revision, source = split(str(source))
        revision = "@" + re.sub(r"^([0-9a-f]{10})[0-9a-f]{30,}", r"\1", revision)
    path = Path(source).absolute()
    if "*" in path.name:  # a pattern for files of traces
        path = path.with_name(path.stem.replace("*", "").strip("-_.") or path.parent.name)
    return [name + revision for name in (path.stem, path.name, f"{path.parent.name}/{path.stem}")]
