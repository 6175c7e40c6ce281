"""A hash of a user's function that ignores layout, comments and the rest of its file."""

import ast
import contextlib
import importlib.util
import symtable
import sys
import tokenize
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from flaketui.fileio.hashing import digest
from flaketui.runner.suite.user_code import FunctionName

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_Name = tuple[str, str]  # a module, and a name at its top


def code_hash(function: FunctionName) -> str | None:
    """Hash a function, and the helpers and constants that it uses in its package or folder."""
    if (home := function.source()) is None:
        return None
    statements: dict[str, list[ast.stmt]] = {}
    waiting = [(function.module, function.attribute.partition(".")[0])]
    seen: set[_Name] = set()
    parts: set[str] = set()
    while waiting:
        module, name = wanted = waiting.pop()
        if wanted in seen or not _is_users_own(module, function.module, home):
            continue
        seen.add(wanted)
        if module not in statements:
            statements[module] = _statements(module)
        for statement in statements[module]:
            waiting += _import_sources(statement, name, module)
            if name in _assigned_names(statement):
                parts.add(digest(_normalised(statement)))
                waiting += _used_names(statement, module)
    return digest(sorted(parts)) if parts else None


def _is_users_own(module: str, first: str, home: Path) -> bool:
    """Tell whether a module is in the function's own package or folder, and so no library."""
    if (file := FunctionName(module, "").source()) is None:
        return False
    is_beside = file.parent == home.parent and not home.parent.name.endswith("-packages")
    return is_beside or module.partition(".")[0] == first.partition(".")[0]


def _statements(module: str) -> list[ast.stmt]:
    """Parse the top-level statements that run when a module is imported."""
    with (
        contextlib.suppress(OSError, SyntaxError, ValueError),  # such as a compiled module
        tokenize.open(str(FunctionName(module, "").source())) as source,
    ):
        return [each for each in ast.parse(source.read()).body if not _is_main_block(each)]
    return []


def _is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _module_level_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and those in it, without entering any that has a scope of its own."""
    yield node
    if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from _module_level_nodes(child)


def _assigned_names(statement: ast.stmt) -> Iterator[str]:
    """Yield the names that a statement defines or changes, as `NAME.update(...)` does."""
    for node in _module_level_nodes(statement):
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield _root_name(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield _root_name(node.value.func) if isinstance(node.value.func, ast.Attribute) else ""


def _root_name(node: ast.AST) -> str:
    """Return "a" for `a.b[c]`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _import_sources(statement: ast.stmt, name: str, module: str) -> Iterator[_Name]:
    """Yield where a name comes from, if this statement imports it."""
    package = sys.modules[module].__package__
    for node in _module_level_nodes(statement):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if (alias.asname or alias.name) in (name, "*"):
                    with contextlib.suppress(ImportError):
                        relative = "." * node.level + (node.module or "")
                        source = importlib.util.resolve_name(relative, package)
                        yield source, name if alias.name == "*" else alias.name


def _used_names(statement: ast.stmt, module: str) -> Iterator[_Name]:
    """Yield the globals that a statement reads, and what it reads from imported modules."""
    tables, names = [symtable.symtable(ast.unparse(statement), module, "exec")], set()
    for table in tables:
        tables += table.get_children()
        symbols = table.get_symbols()
        names |= {each.get_name() for each in symbols if each.is_global() and each.is_referenced()}
    for name in names:
        if not isinstance(vars(sys.modules[module]).get(name), ModuleType):
            yield module, name
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute) and _root_name(node) in names:
            owner: object = sys.modules[module]
            for step in ast.unparse(node.value).split("."):
                owner = vars(owner).get(step) if isinstance(owner, ModuleType) else None
            if isinstance(owner, ModuleType):
                yield owner.__name__, node.attr


def _normalised(node: object) -> object:
    """Return a tree as plain data, without the empty fields that each Python release adds."""
    if isinstance(node, list):
        return [_normalised(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        pieces = [each for each in node.values if getattr(each, "value", None) != ""]
        return ["JoinedStr", _normalised(pieces)]
    if isinstance(node, ast.AST):
        fields = {name: _normalised(value) for name, value in ast.iter_fields(node) if value}
        return [type(node).__name__, fields]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
