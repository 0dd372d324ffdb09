"""Writes a new study for the user to edit."""

from os import PathLike
from pathlib import Path

from judge.readers.study.study_files import bundled
from judge.workflows.task_writing.starter import repository_starter
from synthesis.core.errors import InputError


def init_study(
    folder: str | PathLike[str] = ".",
    *,
    repo: str | PathLike[str] | None = None,
    github: str | None = None,
    max_tasks: int = 200,
) -> Path:
    """Write a commented study.yaml and its tasks.jsonl, as a start for a study of your own.

    Args:
        folder: Where to write them. It is made if it does not exist.
        repo: A git repository. The study then compares retrieval with synthesis, on questions that
            are derived from that repository.
        github: The repository's OWNER/NAME on GitHub, to use its issues and pull requests too.
        max_tasks: The most questions to derive from `repo`, rounded up to an even number.

    Returns:
        The path of the study file.

    Raises:
        InputError: One of the files exists, `github` is given without `repo`, or the repository has
            nothing to ask about.
    """
    targets = [Path(folder, name) for name in ("study.yaml", "tasks.jsonl")]
    if taken := [target for target in targets if target.exists()]:
        raise InputError(f"{taken[0]} already exists. Choose another folder.")
    if repo is not None:
        texts = repository_starter(Path(repo), Path(folder), github, max_tasks)
    elif github:
        raise InputError("--github needs --repo, the clone of that repository.")
    else:
        texts = [(bundled("tasks") / "starter" / t.name).read_text("utf-8") for t in targets]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for target, text in zip(targets, texts, strict=True):
        target.write_text(text, "utf-8")
    return targets[0]
