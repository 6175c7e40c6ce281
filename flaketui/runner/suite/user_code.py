"""Finding the user's own functions, named as module:function."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.model.errors import FlaketuiError, did_you_mean

_FORM = "Name a function of yours, such as my_app.bot:answer."


class FunctionName(NamedTuple):
    """The name of a function of the user's, which need not have been imported."""

    module: str
    attribute: str

    @classmethod
    def parse(cls, text: str) -> "FunctionName":
        """Parse module:function, where the module may also be written as a path."""
        parts = re.fullmatch(r"(?:\.[/\\])?(\w[\w./\\-]*?)(?:\.py)?:(\w[\w.]*)", text)
        if parts is None:
            raise FlaketuiError("this is not module:function", _FORM)
        return cls(re.sub(r"[/\\]", ".", parts[1]), parts[2])

    def __str__(self) -> str:
        return f"{self.module}:{self.attribute}"

    def source(self) -> Path | None:
        """Return its module's file, once that is imported."""
        file = getattr(sys.modules.get(self.module), "__file__", None)
        return Path(file) if file and os.path.isfile(file) else None

    def load(self, role: str) -> Callable[..., Any]:
        """Import the function. `role` says in an error what it was wanted for."""
        place = f"{role} {self}"
        try:
            module = importlib.import_module(self.module)
        except (Exception, SystemExit) as error:
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if missing and f"{self.module}.".startswith(f"{missing}."):
                fix = "Put it in the current folder or beside the suite, or install it."
                problem = f"there is no module {self.module}"
            else:
                problem = f"importing it raised {describe_error(error)}"
                fix = f"Fix {self.module}, or install what it needs where flaketui is installed."
            raise FlaketuiError(problem, fix, place=place) from error
        try:
            function: Callable[..., Any] = reduce(getattr, self.attribute.split("."), module)  # type: ignore[assignment]
        except AttributeError as error:
            fix = did_you_mean(self.attribute, vars(module), _FORM)
            problem = f"{self.module} has no {self.attribute}"
            raise FlaketuiError(problem, fix, place=place) from error
        return function


def describe_error(error: BaseException) -> str:
    """Return an exception's type and message."""
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # noqa: BLE001 - the user's own __str__ may be what is broken
        return type(error).__name__
