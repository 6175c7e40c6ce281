"""What came of reading some paths."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import Results
from flaketui.model.run import Folder
from flaketui.model.text import short_path
from flaketui.model.words import count, some_of
from flaketui.readers.source import Scoring


@dataclass
class Loaded:
    """The trials that were read, and an account of each file that gave none."""

    results: Results = field(default_factory=Results)
    first_runs: list[int] = field(default_factory=list)  # where each argument's runs begin
    files: list[Path] = field(default_factory=list)  # on disk: a zip stands for what it holds
    unreadable: list[FlaketuiError] = field(default_factory=list)
    unread: list[FlaketuiError] = field(default_factory=list)  # they only look like results
    empty_paths: list[str] = field(default_factory=list)
    folders: list[Folder] = field(default_factory=list)
    scoring: Scoring = field(default_factory=Scoring)
    is_scored: bool = False  # whether `scoring` applied to any file
    passed_over: list[Path] = field(default_factory=list)
    summaries: set[Path] = field(default_factory=set)  # the reports that --junit wrote
    # The reports that repeat a run which its runner's own format has, with that run's tests.
    twins: dict[Path, Set[str]] = field(default_factory=dict)
    without_trials: list[Path] = field(default_factory=list)
    notes: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))

    def check_scoring(self) -> None:
        """Raise if the user chose a scorer or a threshold that decided nothing."""
        if self.is_scored or not self.results.trials:
            return
        if self.scoring.scorer is not None:
            raise FlaketuiError("--scorer applies to none of these results", "Leave it out.")
        if self.scoring.threshold is not None:
            fix = "Leave it out or, for an eval tool's results, name a scorer with --scorer."
            raise FlaketuiError("--threshold applies to none of these results", fix)

    @property
    def warnings(self) -> list[str]:
        runs = self.results.runs
        said = [f"Not read: {error}" for error in (*self.unreadable, *self.unread)]
        said += [f"{path} holds no report." for path in self.empty_paths]
        for run in runs:
            said += filter(None, (run.incomplete, run.stopped_early, run.replayed))
        if self.passed_over:
            files = count(len(self.passed_over), "file")
            names = _names(self.passed_over)
            said.append(f"Ignored {files} that flaketui cannot read as results: {names}.")
        if self.without_trials:
            said.append(f"Empty, with no trials: {_names(self.without_trials)}.")
        return said + [f"{_names(paths)}: {note}" for note, paths in self.notes.items()]


def _names(paths: list[Path]) -> str:
    """List some paths. A long one keeps its end, which tells it from the others."""
    names = (short_path(path) for path in paths)
    return some_of([name if len(name) <= 80 else "…" + name[-79:] for name in names])
