"""The commands that findings print, ready to paste."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flaketui.model.words import shell_line

_MOST_CHARACTERS_OF_PATHS = 300


@dataclass(frozen=True)
class Commands:
    """Builds commands that repeat the paths and options with which the gate was run."""

    paths: tuple[str, ...] = ()
    console_options: tuple[str, ...] = ()
    baseline_options: tuple[str, ...] = ()
    folder: Path = Path()  # where they will be typed
    policy_options: tuple[str, ...] = ()
    reading_options: tuple[str, ...] = ()
    is_latest_run: bool = False  # then most commands find the results without their long path

    @property
    def _results(self) -> tuple[str, ...]:
        """The paths, unless a shell's glob made very many, and the options that read them."""
        is_short = len(self.paths) <= 3 or sum(map(len, self.paths)) <= _MOST_CHARACTERS_OF_PATHS
        return *(self.paths if is_short else ["PATH..."]), *self.reading_options

    @property
    def _results_if_needed(self) -> tuple[str, ...]:
        return self.reading_options if self.is_latest_run else self._results

    def console(self, case: str | None = None) -> str:
        chosen = () if case is None else ("--case", case)
        options = *self.policy_options, *self.console_options, *self.baseline_options
        return _line(*self._results_if_needed, *options, *chosen)

    def report_all(self) -> str:
        pooled = [word for word in self.console_options if word == "--pooled"]
        files = *self.policy_options, *self.baseline_options
        return _line("report", *self._results_if_needed, *files, *pooled, "--all")

    def show(self) -> str:
        files = *self.policy_options, *self.baseline_options
        return _line("show", "CASE", *self._results_if_needed, *files)

    def gate_all(self) -> str:
        if self.is_latest_run:  # `gate` would need the long path
            return self.report_all()
        options = *self.policy_options, *self.console_options, *self.baseline_options
        return _line("gate", *self._results, *options, "--all")

    def accept(self, *options: str) -> str:
        files = *self.policy_options, *self.baseline_options
        return _line("baseline", "accept", *self._results_if_needed, *files, *options)

    def compare_judges(self) -> str:
        return _line("judge", "compare", *self._results, "--judge", "OLD")

    def baseline(self, verb: str, *cases: str, options: tuple[str, ...] = ()) -> str:
        return _line("baseline", verb, *self.baseline_options, *options, *_as_arguments(cases))

    def quarantine(self, verb: str, case: str) -> str:
        return _line("quarantine", verb, *self.policy_options, *_as_arguments([case]))


def _as_arguments(cases: Sequence[str]) -> list[str]:
    """Keep an id that starts with a dash from being taken for an option."""
    return ["--", *cases] if any(case.startswith("-") for case in cases) else list(cases)


def _line(*words: str) -> str:
    return shell_line(["flaketui", *words])
