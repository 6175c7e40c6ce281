"""The commands that findings print, ready to paste."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flaketui.model.results import CaseKey
from flaketui.model.text import one_line

_MOST_PATHS = 3


def _line(*words: str) -> str:
    return one_line(shlex.join(["flaketui", *words]), 1000)


@dataclass(frozen=True)
class Commands:
    """Builds commands that repeat the paths and options with which the gate was run."""

    paths: tuple[str, ...] = ()
    console_options: tuple[str, ...] = ()
    baseline_options: tuple[str, ...] = ()
    folder: Path = Path()  # where they will be typed

    @property
    def _paths(self) -> tuple[str, ...]:
        return self.paths if len(self.paths) <= _MOST_PATHS else ("PATH...",)

    def console(self, case: str | None = None) -> str:
        chosen = () if case is None else ("--case", case)
        return _line(*self._paths, *self.console_options, *self.baseline_options, *chosen)

    def gate(self, build: Path, history: Sequence[Path | str]) -> str:
        if build.is_relative_to(self.folder):
            build = build.relative_to(self.folder)
        earlier = (word for path in history for word in ("--history", str(path)))
        return _line("gate", str(build), *earlier)

    def accept(self, *options: str) -> str:
        return _line("baseline", "accept", *self._paths, *self.baseline_options, *options)

    def compare_judges(self) -> str:
        return _line("judge", "compare", *self._paths, "--judge", "OLD")

    def forget_variant(self, key: CaseKey) -> str:
        return self.baseline("forget", key.id, options=("--variant", key.variant))

    def baseline(self, verb: str, *cases: str, options: tuple[str, ...] = ()) -> str:
        guard = ("--",) if any(case.startswith("-") for case in cases) else ()
        return _line("baseline", verb, *self.baseline_options, *options, *guard, *cases)
