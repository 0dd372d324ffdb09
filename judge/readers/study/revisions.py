"""Reads `REV:PATH`, which names a file as git has it at a revision."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path, PurePath

from judge.readers.tables.rows import TABLE_SUFFIXES
from judge.readers.tables.text import MAX_TABLE_BYTES
from synthesis.context.evidence.git import Clone, Repository
from synthesis.core.errors import InputError
from synthesis.core.prompts import PROMPT_SUFFIXES

if sys.platform == "win32":
    from pathlib import WindowsPath as _ConcretePath
else:
    from pathlib import PosixPath as _ConcretePath

ANSWER_SUFFIXES = (*TABLE_SUFFIXES, ".eval")
# A revision holds a colon or a space only between braces, as in main@{2 days ago}.
_REVISION_AND_PATH = re.compile(r"((?:[^:{\s]|\{[^{}]*\})+):(?!//)(\S[^\n\0]*)")
_DRIVE = re.compile(r"[A-Za-z]:" + ("" if sys.platform == "win32" else r"[/\\]"))
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class FileFromGit(_ConcretePath):
    """A temporary copy of a file in git, which lasts as long as this object.

    Every reader takes it as the path that it is, and messages call it what the user did.
    """

    given: str
    repository: Repository
    original: Path
    """Where the file would be in the working tree."""

    def __format__(self, form: str) -> str:
        return format(getattr(self, "given", str(self)), form)

    def neighbour(self, name: str) -> "FileFromGit | None":
        """Return the file at this path from the same folder and commit, or None if git lacks it."""
        revision, path = split(self.given)
        given = f"{revision}:{PurePath(path).parent.joinpath(name).as_posix()}"
        return _copy(self.repository, self.original.parent / name, given)


def split(given: str) -> tuple[str, str]:
    """Return the revision and the path in `REV:PATH`. Both are empty for text of another form."""
    found = None if _DRIVE.match(given) else _REVISION_AND_PATH.fullmatch(given)
    return (found[1], found[2]) if found else ("", "")


def is_in_git(given: object, folder: Path) -> bool:
    """Return whether this is `REV:PATH`, as opposed to a file, a model or a `module:function`."""
    revision, path = split(given) if isinstance(given, str) else ("", "")
    if not revision or os.path.lexists(folder / str(given)):
        return False
    has_suffix = PurePath(path).suffix.lower() in ANSWER_SUFFIXES + PROMPT_SUFFIXES
    if has_suffix or os.path.isfile(folder / path):  # noqa: PTH113 (Path raises for a long text)
        return True
    # Only git can tell main:prompts/system from ollama/llama3:8b or app:answer.
    with suppress(InputError):
        return bool(_readings(str(given), folder)[1])
    return False


def from_git(given: str, folder: Path) -> FileFromGit:
    """Return the file that `REV:PATH` names. Raises InputError, with the fix.

    Git takes the path from the repository's root, and a user may well mean it from `folder`. So
    both are tried, and a path that could name two different files is refused.
    """
    revision, path = split(given)
    repository, found = _readings(given, folder)
    here = _absolute(folder / path)
    if not found:
        fix = "Check the path, and that the file is committed."
        if here.exists():
            fix = (
                "If the file is new, it has no earlier version. Name another baseline, or check "
                "the file alone with `judge grade`."
            )
        raise InputError(f"{given}: git has no file {path} at {revision}. {fix}")
    first, last = found[0], found[-1]
    is_new_here = last.original != here and len(found) == 1 and here.exists()
    if is_new_here or (len(found) == 2 and first.read_bytes() != last.read_bytes()):
        from_here = Path(os.path.relpath(last.original, folder.resolve())).as_posix()
        raise InputError(
            f"{given} could mean two files. Write {revision}:./{path} for the one in this folder, "
            f"or {revision}:{from_here} for the one at the root of {repository.root}."
        )
    return first


def _readings(given: str, folder: Path) -> tuple[Repository, list[FileFromGit]]:
    """Return the repository at the revision, and the files there that the path could mean."""
    revision, path = split(given)
    here = _absolute(folder / path)
    repository = _at_revision(given, next(filter(os.path.isdir, here.parents)), revision)
    is_explicit = re.match(r"\.\.?[/\\]", path) or PurePath(path).is_absolute()
    places = dict.fromkeys([here] if is_explicit else [here, _absolute(repository.root / path)])
    copies = (_copy(repository, place, given) for place in places)
    return repository, [copy for copy in copies if copy]


def _at_revision(given: str, folder: Path, revision: str) -> Repository:
    clone = Clone(folder)
    if reason := clone.why_unreadable():
        raise InputError(
            f"{given} is no file, so it is taken for REV:PATH, and that needs a git repository. "
            f"Git finds none at {folder} ({reason}). Run the command inside one. In CI, check "
            "the repository out first."
        )
    if commit := clone.commit_of(revision):
        return Repository(folder, commit)
    path, name = split(given)[1], re.split(r"[~^@]", revision)[0].removeprefix("origin/")
    fix = "Check its spelling, or get it with `git fetch`."
    if clone.commit_of(f"origin/{revision}"):
        fix = f"It has origin/{revision}, as is usual in CI. Write origin/{revision}:{path}."
    elif clone.cut_at:
        fix = "It is a shallow clone, which lacks older commits and other branches. "
        if clone.commit_of(name or "HEAD"):
            fix += "Run `git fetch --unshallow`"
        elif re.fullmatch(r"\w[\w./-]*", name):
            local = "" if re.fullmatch(r"[0-9a-f]{7,}", name) else f":refs/remotes/origin/{name}"
            fix += f"Run `git fetch origin {name}{local}`"
            fix += f" and write origin/{revision.removeprefix('origin/')}:{path}" * bool(local)
        else:
            fix += "Fetch the revision"
        fix += ", or in GitHub Actions give actions/checkout `fetch-depth: 0`."
    raise InputError(f"{given}: the repository has no revision '{revision}'. {fix}")


def _copy(repository: Repository, original: Path, given: str) -> FileFromGit | None:
    if not (original := _absolute(original)).is_relative_to(repository.root):
        return None
    data = repository.content(original.relative_to(repository.root).as_posix(), MAX_TABLE_BYTES)
    if data is None:
        return None
    if data.startswith(_LFS_POINTER):
        raise InputError(
            f"{given} is kept in Git LFS, so git holds only a pointer to it. "
            "Check that version out, and give its file."
        )
    copy = FileFromGit(folder := tempfile.mkdtemp(prefix="judge-"), original.name)
    weakref.finalize(copy, shutil.rmtree, folder, ignore_errors=True)
    copy.write_bytes(data)
    copy.given, copy.repository, copy.original = given, repository, original
    return copy


def _absolute(path: Path) -> Path:
    """Return a path with its folder resolved. A link at its end is followed in git, not on disk."""
    return Path(os.path.normpath(path.parent.resolve() / path.name))
