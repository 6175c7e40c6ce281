"""Results, history, policy and baseline, gathered the same way for every way in."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto
from functools import partial
from pathlib import Path

from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.cache import Cache
from flaketui.gate.commands import Commands
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Baseline
from flaketui.model.errors import FlaketuiError
from flaketui.model.history import MainHistory, StoredCases
from flaketui.model.text import one_line
from flaketui.model.words import some_of
from flaketui.project import OnDisk, Project
from flaketui.readers.paths import Loaded, load
from flaketui.readers.registry import what_we_read
from flaketui.store import policy_file
from flaketui.store.ci import OUTSIDE_CI, CiBuild
from flaketui.store.runs import RunStore
from flaketui.store.toml.toml_file import TomlFile


@dataclass(frozen=True)
class GateOptions:
    """The gate's options, as the user gave them."""

    quarantine: Path | None = None
    profile: str | None = None
    runner_exits: tuple[int, ...] = ()
    baseline: Path | None = None
    history: tuple[str, ...] = ()
    partial: bool = False
    pooled: bool = False  # all the PATHs' trials are the build, whatever their commits and times
    base: str | None = None  # a git ref, to note what is looser than there
    stored: StoredCases = "given"  # which cases get the default branch's builds as history
    is_latest_run: bool = False  # the paths and history are those that are found without a PATH


class Purpose(Enum):
    """What the results are read for, which decides what is an error."""

    GATE = auto()  # every file must be readable; no results at all make the ruling undecided
    EVIDENCE = auto()  # every file must be readable, and the paths must hold some results
    BROWSE = auto()  # the paths must hold some results; an unreadable file is a warning


@dataclass(frozen=True)
class PolicyState:
    """A version of quarantine.toml and of the baseline, and the ruling that they give."""

    file: TomlFile
    ruling: Ruling


class Workspace:
    """A project, the results at some paths, and the ruling on them.

    Unusable input raises `FlaketuiError` on construction. Entries in `fixing` are about to be
    renewed or removed, so their dates may be invalid. `stored` stands in for the files on disk.
    """

    def __init__(
        self,
        project: Project,
        paths: Sequence[str],
        options: GateOptions,
        purpose: Purpose,
        today: Callable[[], date],
        ci_attempt: int = 1,
        fixing: Sequence[str] = (),
        read: Callable[[Sequence[str]], Loaded] = load,
        ci: CiBuild = OUTSIDE_CI,
        stored: OnDisk | None = None,
    ) -> None:
        self.project, self.repo = project, project.repo
        self.policy_path, self.baseline_path = project.policy_path, project.baseline_path
        self.paths, self.options = tuple(paths), options
        self._today, self._ci_attempt, self.ci = today, ci_attempt, ci
        self.stored = stored or project.read_files()
        baseline = project.baseline_in(self.stored)
        self._base = None if options.base is None else project.base_at(options.base)
        self.read_at = time.time_ns()
        self.loaded = read([*paths, *options.history])
        self._check_results(purpose)
        names_commits = any(run.commit for run in self.loaded.results.runs)
        self._head = self.repo.commit_of("HEAD") if names_commits else None
        for run in self.loaded.results.runs:
            run.ci_attempt = run.ci_attempt or ci_attempt
        self.title = self._title()
        self._runs_read = len(self.loaded.results.runs)
        self._main = self._load_history()
        self.cache = Cache()
        self._verdicts = Verdicts(self.loaded.results, timeline=self._timeline())
        self.state = self.evaluate(self.stored.policy_text, baseline, fixing)

    @property
    def ruling(self) -> Ruling:
        return self.state.ruling

    @property
    def inputs(self) -> list[Path]:
        """The files that were read, which no report may overwrite."""
        return [*self.loaded.files, self.policy_path, self.baseline_path]

    @property
    def warnings(self) -> list[str]:
        return [one_line(warning, 1000) for warning in (*self.loaded.warnings, *self._main.lacks)]

    def reopened(self, paths: Sequence[str], history: Sequence[str]) -> "Workspace":
        """Read these results as the present ones were read, under the same policy and baseline."""
        return Workspace(
            self.project,
            paths,
            replace(self.options, history=tuple(history)),
            Purpose.BROWSE,
            self._today,
            self._ci_attempt,
            read=partial(load, scoring=self.loaded.scoring),
            ci=self.ci,
            stored=self.stored,
        )

    def pool(self, is_pooled: bool) -> None:
        """Choose whether all runs are one build. It takes effect with the next evaluation."""
        self.options = replace(self.options, pooled=is_pooled)
        self._verdicts = Verdicts(self.loaded.results, timeline=self._timeline())

    def evaluate(
        self, policy_text: str, baseline: Baseline | None, fixing: Sequence[str] = ()
    ) -> PolicyState:
        """Rule on the results by this version of the policy and the baseline."""
        file, circumstances = TomlFile(policy_text, self.policy_path), self._circumstances()
        policy = policy_file.parse_policy(file, circumstances.today, self.options.profile, fixing)
        if self._base:
            policies = policy_file.parse_profiles(file)
            loosened = (
                *self._base.notes_on_policy(policies, baseline, circumstances.today, file.path),
                *self._base.notes_on_baseline(baseline, self.baseline_path),
            )
            circumstances = replace(circumstances, loosened=loosened)
        ruling = evaluate(self._verdicts, policy, circumstances, baseline, self.cache)
        self._verdicts = ruling.verdicts
        return PolicyState(file, ruling)

    def _check_results(self, purpose: Purpose) -> None:
        has_no_results = bool(self.paths) and not self.loaded.files
        if self.loaded.unreadable and (has_no_results or purpose is not Purpose.BROWSE):
            raise self.loaded.unreadable[0]
        if has_no_results and purpose is not Purpose.GATE:
            raise FlaketuiError("there are no results", what_we_read(), file=some_of(self.paths))
        self.loaded.check_scoring()

    def _load_history(self) -> MainHistory:
        """Add the default branch's stored builds to the results, after those that were read."""
        store = RunStore(self.repo)
        has_history = store.history_path.exists() or store.latest_results() is not None
        if self.options.stored == "none" or not has_history:
            return MainHistory()
        from flaketui.history.loading import Present, load_history  # It slows every start.

        policies = policy_file.parse_profiles(TomlFile(self.stored.policy_text, self.policy_path))
        builds = self._timeline().builds
        runs = builds.runs if builds else range(self._first_of_history())
        present = Present(self.repo, self.ci, self.loaded, runs, self.options.base)
        main = load_history(present, policies[None], self.options.stored)
        for run in self.loaded.results.runs[self._runs_read :]:
            run.ci_attempt = self._ci_attempt
        return main

    def _first_of_history(self) -> int:
        return [*self.loaded.first_runs, self._runs_read][len(self.paths)]

    def _timeline(self) -> Timeline:
        first, runs = self._first_of_history(), self.loaded.results.runs
        has_history = self.options.history or any(run.is_stored for run in runs)
        return Timeline.of(
            self.loaded.results,
            self.loaded.first_runs[: len(self.paths)],
            first if has_history else None,
            is_pooled=self.options.pooled,
            is_partial=self.options.partial,
        )

    def _circumstances(self) -> Circumstances:
        return Circumstances(
            today=self._today(),
            # An empty --history path is fine: a first build has no history yet.
            empty_paths=tuple(path for path in self.loaded.empty_paths if path in self.paths),
            unreadable=tuple(map(str, self.loaded.unreadable)),
            unread=tuple(map(str, self.loaded.unread)),
            folders=tuple(each for each in self.loaded.folders if each.argument in self.paths),
            head=self._head,
            main=self._main,
            runner_exits=self.options.runner_exits,
            ci_attempt=self._ci_attempt,
            partial=self.options.partial,
            commands=self._commands(),
        )

    def _commands(self) -> Commands:
        options = self.options
        history = () if options.is_latest_run else options.history
        words = [*_option("--profile", options.profile), *_option("--history", *history)]
        if options.partial:
            words.append("--partial")
        if options.pooled:
            words.append("--pooled")
        scorer, threshold = self.loaded.scoring.scorer, self.loaded.scoring.threshold
        return Commands(
            paths=self.paths,
            console_options=tuple(words),
            baseline_options=_option("--baseline", options.baseline),
            folder=self.repo.here,
            policy_options=_option("--quarantine", options.quarantine),
            reading_options=_option("--scorer", scorer) + _option("--threshold", threshold),
            is_latest_run=options.is_latest_run,
        )

    def _title(self) -> str:
        suites = dict.fromkeys(run.suite or run.runner for run in self.loaded.results.runs)
        if suites and None not in suites:
            return some_of([suite for suite in suites if suite], 2)
        return some_of([Path(path).name or path for path in self.paths], 2) or "flaketui"


def _option(flag: str, *values: object) -> tuple[str, ...]:
    """Return the words that give this option each of the values that is not None."""
    return tuple(word for value in values if value is not None for word in (flag, str(value)))
