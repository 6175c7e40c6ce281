"""Telling the files that only grade an answer from those that may also shape it."""

import ast
import contextlib
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

_TESTS = ("test_*.py", "*_test.py", "conftest.py")


def only_for_grading(graders: Collection[Path], code: Iterable[Path]) -> set[Path]:
    """Return the files of checks and judges that none of the other code imports or names."""
    apart = set(graders)
    readers = [path for path in code if path not in apart and not _is_test(path)] if apart else []
    for reader in readers:
        with contextlib.suppress(OSError):
            text = reader.read_bytes()
            shared = {grader for grader in apart if _uses(reader, text, grader)}
            apart -= shared
            readers += shared
    return apart


def _is_test(path: Path) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in _TESTS)


def _uses(reader: Path, text: bytes, grader: Path) -> bool:
    name = grader.parent.name if grader.stem == "__init__" else grader.stem
    if name.encode() not in text:
        return False
    if grader.suffix != ".py" or grader.name.encode() in text:
        return True
    try:
        return reader.suffix == ".py" and name in _module_names(ast.parse(text))
    except (SyntaxError, ValueError):
        return True


def _module_names(tree: ast.AST) -> Iterator[str]:
    """Yield each part of whatever is imported anywhere, also by a call of `import_module`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            yield from node.name.split(".")
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            for argument in node.args:
                yield from ast.unparse(argument).strip("'").split(".")
