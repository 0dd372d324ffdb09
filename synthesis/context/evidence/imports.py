"""Parses Python, JavaScript and TypeScript files to find what they import and define."""

import ast
import posixpath
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from synthesis.context.evidence.record import Evidence

_SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
PARSED_SUFFIXES = (".py", *_SCRIPTS)
SOURCE_SUFFIXES = (
    *PARSED_SUFFIXES,
    *(".go", ".rs", ".java", ".kt", ".scala", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".rb"),
    *(".php", ".swift", ".lua", ".ex", ".dart", ".sh", ".vue", ".svelte", ".r", ".jl", ".hs"),
)
_NAMES_SHOWN = 12
# If imports could start anywhere, a test fixture named like a library would pass for that library.
_USUAL_ROOTS = ["", "src", "lib"]
_QUERY = """
(import_statement source: (string (string_fragment) @import))
(export_statement source: (string (string_fragment) @import))
(call_expression function: (import) arguments: (arguments (string (string_fragment) @import)))
(call_expression function: (identifier) @f (#eq? @f "require")
  arguments: (arguments (string (string_fragment) @import)))
(program (export_statement declaration: (_ name: (_) @name)))
(program (export_statement declaration: (_ (variable_declarator name: (identifier) @name))))
(program [(function_declaration name: (_) @name) (class_declaration name: (_) @name)])
"""


@dataclass(frozen=True)
class _Parsed:
    inside: list[str]
    packages: list[str]
    defines: list[str]
    summary: str = ""


class SourceReader:
    """Describes source files, and resolves their imports to the repository's own files."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self._packages = {_up(f, 1) for f in files if posixpath.basename(f) == "__init__.py"}

    def record(self, path: str, text: str | None) -> Evidence:
        """Return the evidence about a source file. `text` is None for a file that was not read."""
        parsed = None
        if text is not None:
            parsed = self._python(path, text) if path.endswith(".py") else self._script(path, text)
        if parsed is None:
            is_known = path.endswith(PARSED_SUFFIXES)
            why = "it could not be parsed" if is_known else "unsupported language"
            text = f"A source file. Its imports are not known ({why})."
            return Evidence(id=path, kind="source", text=text, paths=(path,))
        imports = sorted(set(parsed.inside) - {path})
        parts = {
            "Imports": imports,
            "Uses the packages": sorted(set(parsed.packages))[:_NAMES_SHOWN],
            "Defines": parsed.defines[:_NAMES_SHOWN],
        }
        lines = [f"{verb} {', '.join(names)}." for verb, names in parts.items() if names]
        return Evidence(
            id=path,
            kind="source",
            text=" ".join([parsed.summary[:300], *lines]).strip() or "A source file.",
            paths=(path,),
            imports=tuple(imports),
            defines=tuple(parsed.defines),
        )

    def _python(self, path: str, text: str) -> _Parsed | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        inside, packages = [], []
        for module, name, level in _python_imports(tree):
            parts = module.split(".") if module else []
            roots = [_up(path, level)] if level else self._roots_for(path)
            stems = (posixpath.join(root, *p) for root in roots for p in ([*parts, name], parts))
            if found := self._first(stems, (".py", "/__init__.py")):
                inside.append(found)
            elif not level:
                packages.append(parts[0])
        kinds = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        names = [node.name for node in tree.body if isinstance(node, kinds) and node.name[0] != "_"]
        summary = (ast.get_docstring(tree) or "").partition("\n\n")[0]
        return _Parsed(inside, packages, list(dict.fromkeys(names)), summary)

    def _roots_for(self, path: str) -> list[str]:
        """Return the folders that a file's absolute imports may start from, nearest first."""
        above = [_up(path, level) for level in range(1, path.count("/") + 1)]
        in_package = [place for place, folder in enumerate(above) if folder in self._packages]
        outside = above[in_package[-1] + 1 :] if in_package else above
        return [root for folder in outside for root in (folder, f"{folder}/src")] + _USUAL_ROOTS

    def _script(self, path: str, text: str) -> _Parsed:
        from tree_sitter import Parser, QueryCursor

        language, query = _grammar(path.endswith((".ts", ".mts", ".cts")))
        captures = QueryCursor(query).captures(Parser(language).parse(text.encode()).root_node)

        def texts(name: str) -> list[str]:
            nodes = sorted(captures.get(name, []), key=lambda node: node.start_byte)
            return list(dict.fromkeys((node.text or b"").decode() for node in nodes))

        inside, packages = [], []
        endings = ("", *_SCRIPTS, ".d.ts", *(f"/index{suffix}" for suffix in _SCRIPTS))
        for target in texts("import"):
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            if not target.startswith("."):
                packages.append(target)
            # TypeScript names the file that it will be compiled to.
            elif found := self._first([stem, posixpath.splitext(stem)[0]], endings):
                inside.append(found)
        return _Parsed(inside, packages, texts("name"))

    def _first(self, stems: Iterable[str], endings: tuple[str, ...]) -> str | None:
        paths = (posixpath.normpath((s.rstrip("/") or ".") + e) for s in stems for e in endings)
        return next((path for path in paths if path in self._files), None)


def _python_imports(tree: ast.AST) -> Iterator[tuple[str, str, int]]:
    """Yield each import's module, the name taken from it, and its number of leading dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "", 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module or "", alias.name, node.level) for alias in node.names)


def _up(path: str, levels: int) -> str:
    return "/".join(path.split("/")[:-levels])


@cache
def _grammar(is_typescript: bool) -> tuple[Any, Any]:
    """Return a grammar and its query. TSX reads JavaScript too, but not `<Type>value` casts."""
    import tree_sitter_typescript as grammars
    from tree_sitter import Language, Query

    language = Language(
        grammars.language_typescript() if is_typescript else grammars.language_tsx()
    )
    return language, Query(language, _QUERY)
