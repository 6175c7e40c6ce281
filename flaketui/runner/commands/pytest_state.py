"""A pytest plugin that notes the state of the process as the last test meets it.

Comparing two runs shows what earlier tests left changed. Only digests leave the process, since
values may be secret. Like pytest_only.py it is copied, and imports nothing of flaketui's.
"""

from __future__ import annotations

import collections
import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pytest

_SCALARS = (str, bytes, int, float, bool, type(None))
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque)
_OF_UNITTEST = ("tearDown_exceptions", "_classSetupFailed")  # it sets them on any class that ran
_DEPTH, _ITEMS = 4, 30  # of a value that are looked at


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, None]:
    if nextitem is not None:
        yield
        return
    state = {"": _process_state(), **_module_states(item.session)}
    yield
    # A module that the test itself imports is compared only where an earlier test had done so.
    if len(item.session.items) == 1:
        state = {**_module_states(item.session), **state}
    with contextlib.suppress(Exception):  # a test may have left anything patched
        Path(item.config.getoption("flaketui_only"), "state.json").write_text(json.dumps(state))


def _process_state() -> dict[str, str]:
    state = {name: _digest(value) for name, value in os.environ.items()}
    state.pop("PYTEST_CURRENT_TEST", None)
    state["cwd"] = "deleted"
    with contextlib.suppress(OSError):
        state["cwd"] = _digest(os.getcwd())
    return state


def _module_states(session: pytest.Session) -> dict[str, dict[str, str]]:
    """Return the globals of the project's modules, and then of the libraries that they import."""
    root, tests = str(session.config.rootpath), {str(item.path) for item in session.items}
    files = {
        name: str(vars(module).get("__file__"))
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
    }
    own = [
        name for name, file in files.items() if file.startswith(root) and "-packages" not in file
    ]
    own.sort(key=lambda name: files[name] in tests)  # a test's module often only borrows a name
    states = {name: dict(_globals(sys.modules[name], name)) for name in own}
    for name in own:
        for library in list(vars(sys.modules[name]).values()):
            if type(library) is ModuleType and library.__name__ not in (*states, "sys"):
                states[library.__name__] = dict(_settings(library))
    return states


def _globals(holder: object, module: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in list(vars(holder).items()):
        if str(name).startswith(("__", "@")) or name in _OF_UNITTEST or type(value) is ModuleType:
            continue
        yield f"{prefix}{name}", _digest(value)
        if not prefix and issubclass(type(value), type) and value.__module__ == module:
            yield from _globals(value, module, f"{name}.")


def _settings(library: ModuleType) -> Iterator[tuple[str, str]]:
    """Leave out a library's caches, which every test changes."""
    for name, value in list(vars(library).items()):
        if not name.startswith("_") and (callable(value) or type(value) in _SCALARS):
            yield name, _digest(value, depth=0)


def _digest(value: object, depth: int = _DEPTH) -> str:
    try:
        text = ascii(_outline(value, depth))
    except Exception:  # noqa: BLE001 - the value's own code may raise anything
        text = "unreadable"
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _outline(value: Any, depth: int) -> object:
    """Describe a value without its address. `isinstance` would wake a lazy proxy."""
    kind = type(value)
    if issubclass(kind, _SCALARS):
        return value
    if issubclass(kind, (type, FunctionType)):
        return value.__module__, value.__qualname__
    if depth == 0 or kind is ModuleType:
        return kind.__name__
    if hasattr(kind, "cache_info"):
        return value.cache_info().currsize
    if issubclass(kind, dict):
        parts = list(value.items())
    elif issubclass(kind, _COLLECTIONS):
        parts = list(value)
    else:
        try:
            parts = list(object.__getattribute__(value, "__dict__").items())
        except AttributeError:
            return kind.__name__ if " at 0x" in repr(value) else repr(value)
    if issubclass(kind, tuple):
        depth += 1  # a key with its value is no further level
    return kind.__name__, len(parts), [_outline(part, depth - 1) for part in parts[-_ITEMS:]]
