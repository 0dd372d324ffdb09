"""Finds the files that make up a user's program, so that a change to them is noticed."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def module_file(target: str, folder: Path) -> list[Path]:
    """Return the source file of `module:function`, if it lies in `folder`."""
    stem = folder.joinpath(*target.partition(":")[0].split("."))
    return [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]


def script_of(command: Sequence[str], folder: Path) -> list[Path]:
    """Return the script in `./app.sh` or `python -u app.py`. Later arguments may be outputs."""
    words = [word for word in command if not word.startswith("-")][:2]
    if words and Path(words[0]).stem.startswith("python"):
        del words[0]
    # os.path, because Path.is_file raises on an inline program that is too long for a name.
    return [folder / word for word in words if os.path.isfile(folder / word)][:1]  # noqa: PTH113


def files_under(paths: Iterable[Path]) -> list[Path]:
    """List the files under these paths, except hidden files, bytecode and run folders."""
    files = []
    for path in paths:
        if path.is_file():
            files.append(path)
        for parent, folders, names in os.walk(path):
            if "manifest.json" in names and ".lock" in names:
                names, folders[:] = [], []
            folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
            files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted({file for file in files if file.is_file()})


def file_hashes(files: Iterable[Path], folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file, by its path from `folder`."""
    names = {Path(os.path.relpath(file, folder)).as_posix(): file for file in files}
    return {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in names.items()}
