"""Reusing work between evaluations, so that an edit in the console is quick on 100,000 cases."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")


class Cache:
    """Remembers the latest result of each function. Arguments need not be hashable."""

    def __init__(self) -> None:
        self._latest: dict[object, tuple[object, Any]] = {}

    def call(self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """Return `function(*arguments)`, calling it only if the arguments differ from last time."""
        latest = self._latest.get(function)  # read once, since another thread may replace it
        if latest is None or latest[0] != arguments:
            latest = self._latest[function] = arguments, function(*arguments)
        result: _Result = latest[1]
        return result

    def clear(self) -> None:
        """Forget everything. Call it after changing an argument in place."""
        self._latest.clear()
