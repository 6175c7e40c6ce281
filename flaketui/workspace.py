"""Results, history, policy and baseline, gathered the same way for every way in."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TypeVar

from flaketui.analysis.trends.timeline import Timeline
from flaketui.analysis.verdicts import Verdicts
from flaketui.fileio.files import TextFile, read_if_there
from flaketui.gate.base import Base
from flaketui.gate.commands import Commands
from flaketui.gate.findings import Circumstances, Finding
from flaketui.gate.ruling import Ruling, rule_on
from flaketui.model.baseline import Baseline
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.model.words import some_of
from flaketui.readers.paths import Loaded, load
from flaketui.readers.registry import WHAT_WE_READ
from flaketui.store import baseline_file, policy_file
from flaketui.store.git import committed
from flaketui.store.git.repo import Repo
from flaketui.store.toml.toml_file import TomlFile

_Parsed = TypeVar("_Parsed")


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True)
class GateOptions:
    quarantine: Path | None = None
    profile: str | None = None
    runner_exits: tuple[int, ...] = ()
    baseline: Path | None = None
    history: tuple[str, ...] = ()
    partial: bool = False
    pooled: bool = True  # every PATH is the build; otherwise the latest build is found among them
    base: str | None = None  # a git ref, to note what is looser than there


@dataclass(frozen=True)
class OnDisk:
    policy: TextFile | None
    baseline: TextFile | None

    @property
    def policy_text(self) -> str:
        return self.policy.text if self.policy and self.policy.text else policy_file.NEW_FILE


@dataclass(frozen=True)
class PolicyState:
    """A version of quarantine.toml and of the baseline, and the ruling that they give."""

    file: TomlFile
    ruling: Ruling


class Workspace:
    def __init__(
        self,
        paths: Sequence[str],
        options: GateOptions,
        fixing: Sequence[str] = (),
        read: Callable[[Sequence[str]], Loaded] = load,
    ) -> None:
        """Entries in `fixing` are about to be renewed or removed, so their dates may be bad."""
        self.paths = tuple(paths)
        self.repo = Repo.around(Path.cwd())
        self.options = options
        self.policy_path = (
            options.quarantine or self.repo.locate(policy_file.FILE_NAME)
        ).absolute()
        self.baseline_path = (
            options.baseline or self.repo.locate(baseline_file.FILE_NAME)
        ).absolute()
        self.stored = self.read_disk()
        baseline = self.baseline_in(self.stored)
        self._base = None if options.base is None else self._base_at(options.base)
        self.loaded = read([*paths, *options.history])
        self.title = self._title()
        self._verdicts = Verdicts(self.loaded.results, timeline=self._timeline())
        self.state = self.under(self.stored.policy_text, baseline, fixing=fixing)

    @property
    def ruling(self) -> Ruling:
        return self.state.ruling

    def read_disk(self) -> OnDisk:
        return OnDisk(read_if_there(self.policy_path), read_if_there(self.baseline_path))

    def baseline_in(self, files: OnDisk) -> Baseline | None:
        stored = files.baseline
        return baseline_file.parse_baseline(stored.text, self.baseline_path) if stored else None

    def pool(self, is_pooled: bool) -> None:
        """Takes effect with the next ruling that is made afresh."""
        self.options = replace(self.options, pooled=is_pooled)
        self._verdicts = Verdicts(self.loaded.results, timeline=self._timeline())

    def under(
        self,
        text: str,
        baseline: Baseline | None,
        previous: Ruling | None = None,
        fixing: Sequence[str] = (),
    ) -> PolicyState:
        file, circumstances = TomlFile(text, self.policy_path), self._circumstances()
        policy = policy_file.parse_policy(file, circumstances.today, self.options.profile, fixing)
        ruling = rule_on(
            previous.verdicts if previous else self._verdicts,
            policy,
            replace(circumstances, loosened=self._loosened(file, baseline, circumstances.today)),
            baseline,
            previous,
        )
        self._verdicts = ruling.verdicts
        return PolicyState(file, ruling)

    def _base_at(self, ref: str) -> Base:
        commit, options = committed.commit_named(self.repo, ref), self.options
        policy = self._text_at(commit, options.quarantine, policy_file.FILE_NAME)
        baseline = self._text_at(commit, options.baseline, baseline_file.FILE_NAME)
        return Base(
            ref,
            _or_error(lambda: policy_file.parse_profiles(TomlFile(policy or "", self.policy_path))),
            None
            if baseline is None
            else _or_error(lambda: baseline_file.parse_baseline(baseline, self.baseline_path)),
        )

    def _text_at(self, commit: str, named: Path | None, usual: str) -> str | None:
        """Looked for as it would have been then, so that a nearer file cannot hide the old one."""
        places = []
        for path in [named] if named else self.repo.places_for(usual):
            if (name := committed.name_in_git(self.repo, path)) is None:
                fix = "Name a file inside it, or drop --base."
                raise FlaketuiError("this is outside the git repository", fix, file=path)
            places.append((commit, name))
        texts = committed.texts_at(self.repo, places)
        return next((text for text in texts if text is not None), None)

    def _loosened(
        self, file: TomlFile, baseline: Baseline | None, day: date
    ) -> tuple[Finding, ...]:
        if self._base is None:
            return ()
        policies = policy_file.parse_profiles(file)
        return (
            *self._base.notes_on_policy(policies, baseline, day, self.policy_path),
            *self._base.notes_on_baseline(baseline, self.baseline_path),
        )

    def _timeline(self) -> Timeline:
        runs = self.loaded.results.runs
        if self.options.history:
            return Timeline.given(runs, self.loaded.first_runs[len(self.paths)])
        return Timeline.pooled() if self.options.pooled else Timeline.latest(runs)

    def _circumstances(self) -> Circumstances:
        attempt = os.environ.get("GITHUB_RUN_ATTEMPT", "")
        return Circumstances(
            today(),
            # A first build has no history yet.
            tuple(path for path in self.loaded.empty_paths if path in self.paths),
            tuple(map(str, self.loaded.unreadable)),
            self.options.runner_exits,
            int(attempt) if attempt.isdecimal() else 1,
            self.options.partial,
            self._commands(),
        )

    def _commands(self) -> Commands:
        options = self.options
        named = [("--quarantine", options.quarantine), ("--profile", options.profile)]
        named += [("--history", path) for path in options.history]
        words = [str(word) for flag, value in named if value for word in (flag, value)]
        words += ["--partial"] if options.partial else []
        if (
            options.pooled
            and not options.history
            and len({run.time for run in self.loaded.results.runs}) > 1
        ):
            words.append("--pooled")  # or the console would rule on the latest run alone
        return Commands(
            self.paths,
            tuple(words),
            ("--baseline", str(options.baseline)) if options.baseline else (),
        )

    def require_results(self) -> None:
        """Some file could be read. The rest become warnings."""
        if not self.loaded.files:
            self.require_every_file()
            raise FlaketuiError("no results are there", WHAT_WE_READ, file=some_of(self.paths))

    def require_every_file(self) -> None:
        if self.loaded.unreadable:
            raise self.loaded.unreadable[0]

    def require_named_policy(self) -> None:
        """A mistyped path must not quietly drop the invariants, or the baseline."""
        for flag, named, stored in (
            ("--quarantine", self.options.quarantine, self.stored.policy),
            ("--baseline", self.options.baseline, self.stored.baseline),
        ):
            if named and stored is None:
                raise FlaketuiError("no such file", f"Check the path given to {flag}.", file=named)

    @property
    def inputs(self) -> list[Path]:
        return [*self.loaded.files, self.policy_path, self.baseline_path]

    def _title(self) -> str:
        suites = dict.fromkeys(run.suite for run in self.loaded.results.runs)
        if suites and None not in suites:
            return some_of([suite for suite in suites if suite], 2)
        return some_of([Path(path).name or path for path in self.paths], 2) or "flaketui"

    @property
    def warnings(self) -> list[str]:
        return [one_line(warning, 1000) for warning in self.loaded.warnings]


def _or_error(parse: Callable[[], _Parsed]) -> _Parsed | FlaketuiError:
    try:
        return parse()
    except FlaketuiError as error:
        return error
