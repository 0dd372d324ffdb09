"""Reads a repository as of one commit. None of its code is run."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from synthesis.context.evidence.record import Evidence
from synthesis.core.errors import InputError

ID_LENGTH = 10
# These overrule git settings that run programs, or that would make the log depend on the user.
_PLAIN_LOG = ("--no-merges", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color")


class Blob(NamedTuple):
    id: str
    size: int


class Clone:
    """A folder that git may have a repository for."""

    commit = ""

    def __init__(self, path: Path) -> None:
        self.path = path

    def why_unreadable(self) -> str | None:
        """Return git's own reason if it finds no repository here that it may read."""
        return _reason(done) if (done := self._run("rev-parse", "--git-dir")).returncode else None

    def commit_of(self, revision: str) -> str | None:
        """Return the commit that a revision stands for, or None. It is never read as an option."""
        done = self._run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        commit = done.stdout.decode(errors="replace").strip()
        return commit if commit.isalnum() and not done.returncode else None  # ^main gives ^ID

    @cached_property
    def root(self) -> Path:
        return (self.path / self._text("rev-parse", "--show-cdup")).resolve()

    @cached_property
    def cut_at(self) -> set[str]:
        """Return the commits whose parents a shallow clone lacks. They seem to add every file."""
        listing = self.path / self._text("rev-parse", "--git-path", "shallow")
        return set(listing.read_text().split()) if listing.is_file() else set()

    def _text(self, *arguments: str) -> str:
        return self._git(*arguments).decode(errors="replace").rstrip("\n")

    def _git(self, *arguments: str, stdin: str = "") -> bytes:
        if (done := self._run(*arguments, stdin=stdin)).returncode:
            raise InputError(
                f"{self.path}: git cannot read this repository at that ref ({_reason(done)})."
            )
        return done.stdout

    def _run(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        settings = [
            "log.follow=false",
            "diff.relative=false",
            f"mailmap.blob={self.commit}:.mailmap",
        ]
        command = ["git", "-C", str(self.path), *(word for s in settings for word in ("-c", s))]
        given = stdin.encode(errors="surrogateescape")
        try:
            return subprocess.run([*command, *arguments], input=given, capture_output=True)
        except FileNotFoundError:
            raise InputError("Reading a repository needs git, which is not installed.") from None


def _reason(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0]


class Repository(Clone):
    """A git repository as it was at one commit."""

    def __init__(self, path: Path, ref: str = "HEAD") -> None:
        super().__init__(path)
        self.commit = self._text("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    @property
    def has_changes(self) -> bool:
        """Whether a tracked file in the working tree differs from the last commit."""
        status = ("status", "--porcelain", "--untracked-files=no")
        return bool(self._text("--no-optional-locks", "-c", "core.fsmonitor=", *status))

    @cached_property
    def files(self) -> dict[str, Blob]:
        """Return the regular files by path, without submodules or links, which may lead outside."""
        files = {}
        listing = self._text("ls-tree", "-r", "-l", "-z", "--full-tree", self.commit)
        for entry in listing.split("\0"):
            details, _, path = entry.partition("\t")
            if details.startswith("100"):
                files[path] = Blob(details.split()[2], int(details.split()[3]))
        return files

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        blobs = "".join(f"{self.files[path].id}\n" for path in paths)
        contents = BytesIO(self._git("cat-file", "--batch", stdin=blobs))
        for path in paths:
            length = int(contents.readline().split()[2])
            yield path, contents.read(length + 1).decode("utf-8-sig", "replace")

    def content(self, path: str, max_bytes: int) -> bytes | None:
        """Return the file at this path from the root, or None if the commit has none.

        A link is followed as far as it stays inside the commit.
        """
        asked = f"{self.commit}:{path}\n"
        found = self._git("cat-file", "--batch-check", "--follow-symlinks", stdin=asked)
        if not (blob := re.fullmatch(rb"(\w+) blob (\d+)\n", found)):
            return None
        if int(blob[2]) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes // 1_000_000} MB.")
        return self._git("cat-file", "blob", blob[1].decode())

    def log(self, form: str, *options: str, path: str | None = None) -> str:
        only = [f":(top,literal){path}"] if path else []
        options = (*_PLAIN_LOG, "--encoding=UTF-8", f"--format={form}", *options)
        return self._text("log", *options, self.commit, "--", *only)

    def commits(self, limit: int, since: date | None = None) -> Iterator[Evidence]:
        """Yield commits, newest first, with the present names of their authors and files."""
        options = ["--name-status", "-M", "-z", "--root", "--date-order", f"--max-count={limit}"]
        options += [f"--since={since}T00:00:00Z"] if since else []
        now_called: dict[str, str] = {}
        # NUL is the one byte that neither a message nor a path can hold, and no path is "/".
        for entry in self.log("%x00/%x00%H%x00%aN%x00%as%x00%s%x00%b", *options).split("\0/\0")[1:]:
            sha, author, day, subject, body, *rest = entry.split("\0")
            fields, paths, renames = iter([] if sha in self.cut_at else rest), [], []
            for status in filter(None, map(str.strip, fields)):
                path = next(fields)
                if status[0] in "RC":
                    renames.append((path, path := next(fields)))
                paths.append(now_called.get(path, path))
            now_called |= {old: now_called.get(new, new) for old, new in renames}
            yield Evidence(
                id=sha[:ID_LENGTH],
                kind="commit",
                title=subject,
                text=body.strip(),
                paths=tuple(dict.fromkeys(paths)),
                author=author,
                date=day,
                renames=tuple(renames),
            )
