"""Imports the function that a study names, and gives each study its own copy of its modules.

Python keeps one module of each name. So only one study's modules are in `sys.modules` at a time,
and an `import` statement in a study's code first puts that study's modules there.
"""

import builtins
import importlib
import inspect
import sys
import threading
import time
from asyncio import CancelledError
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

from synthesis.arms.programs.calls import WORKING_FOLDER
from synthesis.arms.programs.files import module_file
from synthesis.core.errors import InputError

_OUR_PACKAGES = ("__main__", "__mp_main__", "judge", "synthesis")
_LONGEST_WAIT_S = 30  # for another study's import, which may itself be waiting for this one
_STARTED = time.time()
_loaded_together: set[str] = set()
"""The targets that share the active imports, none of which has been called yet."""


def load_function(target: str, folder: Path, watched: Iterable[Path]) -> Callable[..., Any]:
    """Import `module:function`, looking in `folder` first, or raise InputError.

    The modules under `folder` and in `watched` are imported anew for each run, and are not shared
    with another study. The functions of one run share them. Installed packages are left alone, and
    so are the modules that the caller imported itself, unless one has been edited.
    """
    module_name, _, function_name = target.partition(":")
    folder = WORKING_FOLDER.absolute(folder).resolve()
    study = StudyImports.active
    if not (study and study.folder == folder and _can_share(study, target)):
        study = StudyImports(folder)
        _loaded_together.clear()
    _loaded_together.add(target)
    study.watched |= {WORKING_FOLDER.absolute(path).resolve() for path in watched}
    with study.activated(), WORKING_FOLDER.restored():
        _remove_modules(_outdated(study, module_name))
        importlib.invalidate_caches()
        try:
            module = importlib.import_module(module_name)
            function: Callable[..., Any] = getattr(module, function_name)
            if not hasattr(function, "compare") and not hasattr(function, "grade"):
                inspect.signature(function)  # it raises for what cannot be called
        except (Exception, SystemExit, CancelledError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{target} cannot be loaded: {cause}") from None
    return function


def stop_sharing_imports() -> None:
    """Make the next `load_function` import anew, since it belongs to a later run."""
    _loaded_together.clear()


class StudyImports:
    """The modules that were imported from a study's folder, or from the files that it watches."""

    active: ClassVar["StudyImports | None"] = None
    _turn = threading.Condition()

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.watched: set[Path] = set()
        self.sources: dict[Path, bytes] = {}
        self._set_aside: dict[str, ModuleType] = {}
        self._importing = 0

    def owns(self, name: str, file: Path) -> bool:
        """Say whether a module is the study's own code."""
        is_near = file.is_relative_to(self.folder) or file in self.watched
        return is_near and is_users_code(name, file)

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Make this study's modules the ones that are imported. They stay so afterwards."""
        cls = StudyImports
        with cls._turn:
            cls._turn.wait_for(
                lambda: not cls.active or cls.active is self or not cls.active._importing,
                _LONGEST_WAIT_S,
            )
            if cls.active is not self:
                if cls.active:
                    cls.active._leave()
                self._enter()
            self._importing += 1
        try:
            yield
        finally:
            with cls._turn:
                self._importing -= 1
                cls._turn.notify_all()

    def import_(self, *arguments: Any, **named: Any) -> ModuleType:
        with self.activated():
            return builtins.__import__(*arguments, **named)

    def _enter(self) -> None:
        StudyImports.active = self
        sys.path.insert(0, str(self.folder))
        sys.modules.update(self._set_aside)
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)

    def _leave(self) -> None:
        with suppress(ValueError):
            sys.path.remove(str(self.folder))
        self._set_aside = _remove_modules(
            [name for name, module in list(sys.modules.items()) if _belongs_to_a_study(module)]
        )


def _can_share(study: StudyImports, target: str) -> bool:
    if not _loaded_together or target in _loaded_together:
        return False
    return all(file.is_file() and file.read_bytes() == was for file, was in study.sources.items())


def _outdated(study: StudyImports, target_module: str) -> list[str]:
    """Return the modules, imported by others, that would stand in for the study's present code."""
    own, outdated, any_edited = [], [], False
    for name, module in list(sys.modules.items()):
        facts = _attributes(module)
        if (
            name == "__main__"
            or _belongs_to_a_study(module)
            or not isinstance(facts.get("__file__"), str)
        ):
            continue
        file, is_target = Path(facts["__file__"]), f"{target_module}.".startswith(f"{name}.")
        if not (is_target or is_users_code(name, file)):
            continue
        if study.owns(name, file := file.resolve()):
            own.append(name)
            any_edited |= _may_be_edited(file, facts.get("__cached__"))
            if name == target_module or file in study.watched:
                outdated.append(name)
        elif name != "judge" and module_file(name.partition(".")[0], study.folder):
            outdated.append(name)  # another folder's module of the same name
    # After an edit all of the study's modules go, since any may have imported from the edited one.
    return outdated + own if any_edited else outdated


def _may_be_edited(file: Path, bytecode: str | None) -> bool:
    """Say whether a file was written after its bytecode, or while we have been running."""
    unchanged_before = _STARTED
    with suppress(OSError):
        if bytecode:
            unchanged_before = min(unchanged_before, Path(bytecode).stat().st_mtime)
    return not file.is_file() or file.stat().st_mtime >= unchanged_before


def is_users_code(name: str, file: Path) -> bool:
    """Say whether a module is source that a user edits, and not an installed package."""
    if file.suffix != ".py" or name.partition(".")[0] in _OUR_PACKAGES:
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not (is_installed or file.is_relative_to(Path(threading.__file__).parent))


def _belongs_to_a_study(module: object) -> bool:
    """Say whether a module was imported on a study's behalf."""
    return isinstance(_attributes(module).get("__loader__"), _Loader)


def _attributes(module: object) -> dict[str, Any]:
    """Return a module's attributes, without making a lazily imported module load."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def _remove_modules(names: list[str]) -> dict[str, ModuleType]:
    """Take modules out of `sys.modules`, so that no import finds them, and return them."""
    removed = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    for name in names:
        package, _, child = name.rpartition(".")
        _attributes(sys.modules.get(package)).pop(child, None)
    return removed


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        study, spec = StudyImports.active, PathFinder.find_spec(name, path, target)
        if study is None or spec is None:
            return None
        if spec.origin:
            is_own = study.owns(name, Path(spec.origin))
        else:  # a folder without __init__.py
            places = spec.submodule_search_locations or ()
            is_own = all(study.owns(name, Path(place, "__init__.py")) for place in places)
        if not is_own:
            return None
        spec.loader = _Loader(name, spec.origin or "", study)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, study: StudyImports) -> None:
        super().__init__(name, path)
        self._study = study

    def get_code(self, fullname: str) -> CodeType:
        """Compile the source. Cached bytecode misses an edit of equal size within one second."""
        source = self._study.sources[Path(self.path)] = self.get_data(self.path)
        return compile(source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            vars(module)["__builtins__"] = _Builtins(vars(builtins), __import__=self._study.import_)
            super().exec_module(module)


class _Builtins(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        return vars(builtins)[name]  # added since the copy was made, as gettext's `_` is
