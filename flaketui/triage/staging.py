"""Edits to quarantine.toml and to the baseline: staged, undone, previewed and written."""

import contextlib
import difflib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.fileio.decoding import TextFile
from flaketui.fileio.files import has_conflict_markers, write_atomically
from flaketui.fileio.locks import editing
from flaketui.gate.ruling import Ruling
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.project import OnDisk
from flaketui.store.baseline_file import render_baseline
from flaketui.store.policy_file import parse_policy
from flaketui.store.toml.edits import Edit, apply_edits
from flaketui.store.toml.splice import Table, render_path, table_at
from flaketui.store.toml.statements import KeyPath
from flaketui.store.toml.toml_file import TomlFile
from flaketui.workspace import PolicyState, Workspace


@dataclass(frozen=True)
class Step:
    """One thing that the user did, and that one undo takes back."""

    description: str
    edits: tuple[Edit, ...] = ()
    accepted: Mapping[CaseKey, Accepted | None] = field(default_factory=dict)  # None forgets


@dataclass(frozen=True)
class FileChange:
    """One file, as it is and as it would be written."""

    path: Path
    before: TextFile | None
    after: TextFile

    @property
    def diff(self) -> list[str]:
        old = _lines(self.before.text if self.before else "")
        return list(difflib.unified_diff(old, _lines(self.after.text), lineterm=""))[2:]


@dataclass(frozen=True)
class PendingWrite:
    """What a write would do, for the user to see before it is made."""

    on_disk: OnDisk
    changes: list[FileChange]
    result: PolicyState
    changed_on_disk: bool
    clashes: list[str]  # where writing overrides someone else's change


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _with_accepted(baseline: Baseline | None, steps: Sequence[Step]) -> Baseline | None:
    """Return the baseline with the cases that these steps accept or forget."""
    changes = {key: each for step in steps for key, each in step.accepted.items()}
    if not changes:
        return baseline
    cases = {**(baseline.cases if baseline else {}), **changes}
    return Baseline({key: each for key, each in cases.items() if each})


class ChangedOnDiskError(FlaketuiError):
    """The files changed between preparing a write and making it."""


class Triage:
    """A workspace and a stack of staged steps, each with the ruling that it leads to."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_stale = False  # whether the files have changes that could not be loaded
        self.is_in_conflict = False  # whether that is because git left the policy in conflict
        self.written_files: list[Path] = []  # and not yet committed from here
        self._last_preview: tuple[PolicyState, Step, PolicyState] | None = None
        self._written_steps: list[Step] = []
        self._staged: list[tuple[Step, PolicyState]] = []

    @property
    def steps(self) -> list[Step]:
        return [step for step, _ in self._staged]

    @property
    def ruling(self) -> Ruling:
        return self._state.ruling

    @property
    def _state(self) -> PolicyState:
        return self._staged[-1][1] if self._staged else self.workspace.state

    def table(self, path: KeyPath) -> Table | None:
        """Return a table of the policy file, with the staged edits."""
        return table_at(self._state.file.document, path)

    def check(self, step: Step) -> None:
        """Raise if the step would leave an unusable policy. It rules on no case."""
        path, today = self.workspace.policy_path, self.ruling.circumstances.today
        text, _ = apply_edits(self._state.file.text, step.edits, path)
        parse_policy(TomlFile(text, path), today, self.workspace.options.profile, ())

    def preview(self, step: Step) -> PolicyState:
        """Rule as if the step were staged. It is cached, since a form checks and then stages."""
        state, last = self._state, self._last_preview
        if last is None or last[0] is not state or last[1] is not step:
            text, _ = apply_edits(state.file.text, step.edits, self.workspace.policy_path)
            after = self.workspace.evaluate(text, _with_accepted(self.ruling.baseline, [step]))
            last = self._last_preview = state, step, after
        return last[2]

    def stage(self, step: Step) -> bool:
        """Stage the step. Return False if it changes nothing."""
        state = self.preview(step)
        is_same_policy = state.file.text == self._state.file.text
        if is_same_policy and state.ruling.baseline == self.ruling.baseline:
            return False
        self._staged.append((step, state))
        return True

    def undo(self) -> Step | None:
        return self._staged.pop()[0] if self._staged else None

    def rule_again(self) -> None:
        """Evaluate every staged state again, after the build itself has changed."""

        def evaluate_again(state: PolicyState) -> PolicyState:
            return self.workspace.evaluate(state.file.text, state.ruling.baseline)

        self.workspace.cache.clear()
        self.workspace.state = evaluate_again(self.workspace.state)
        self._staged = [(step, evaluate_again(state)) for step, state in self._staged]

    def move_to(self, workspace: Workspace) -> None:
        """Stage the same steps on other results. If that raises, nothing has changed."""
        stored = self.workspace.stored
        if workspace.stored != stored:  # The files were written or read again meanwhile.
            baseline = workspace.project.baseline_in(stored)
            workspace.state = workspace.evaluate(stored.policy_text, baseline)
            workspace.stored = stored
        moved = Triage(workspace)
        for step in self.steps:
            moved.stage(step)
        self.workspace, self._staged, self._last_preview = workspace, moved._staged, None

    def follow_disk(self) -> bool:
        """Load the files again if they have changed on disk, and return whether they were.

        With edits staged, or a file that cannot be used, it only sets `is_stale`.
        """
        workspace = self.workspace
        self.is_stale = True
        with contextlib.suppress(FlaketuiError):
            on_disk = workspace.project.read_files()
            self.is_in_conflict = has_conflict_markers(on_disk.policy_text)
            if on_disk == workspace.stored:
                self.is_stale = False
            elif not self._staged:
                baseline = workspace.project.baseline_in(on_disk)
                workspace.state = workspace.evaluate(on_disk.policy_text, baseline)
                workspace.stored, self.is_stale = on_disk, False
                return True
        return False

    def prepare_write(self) -> PendingWrite:
        """Replay the staged edits on the files as they are now, so that other edits survive."""
        workspace = self.workspace
        on_disk = workspace.project.read_files()
        current = TomlFile(on_disk.policy_text, workspace.policy_path)
        edits = [edit for step in self.steps for edit in step.edits]
        text, tables = apply_edits(current.text, edits, workspace.policy_path)
        clashes = [render_path(table) for table in dict.fromkeys(tables)]
        changes = []
        if text != current.text:
            after = (on_disk.policy or TextFile(""))._replace(text=text)
            changes.append(FileChange(workspace.policy_path, on_disk.policy, after))
        on_disk_baseline = workspace.project.baseline_in(on_disk)
        if on_disk_baseline:
            on_disk_baseline = on_disk_baseline.matched_to(workspace.loaded.results.cases)
        baseline = _with_accepted(on_disk_baseline, self.steps)
        if baseline and baseline != on_disk_baseline:
            after = TextFile(render_baseline(baseline))
            changes.append(FileChange(workspace.baseline_path, on_disk.baseline, after))
            clashes += self._baseline_clashes(on_disk_baseline)
        result = workspace.evaluate(text, baseline)
        return PendingWrite(on_disk, changes, result, on_disk != workspace.stored, clashes)

    def _baseline_clashes(self, on_disk_baseline: Baseline | None) -> list[str]:
        baselines = self.workspace.ruling.baseline, on_disk_baseline
        loaded, now = (each.cases if each else {} for each in baselines)
        touched = {key for step in self.steps for key in step.accepted}
        clashing = sorted(key for key in touched if loaded.get(key) != now.get(key))
        return [f"the baseline of {key.label}" for key in clashing]

    def write(self, pending: PendingWrite) -> None:
        """Write the files, unless they have changed since `pending` was prepared."""
        workspace = self.workspace
        with editing(*(change.path for change in pending.changes)):
            if workspace.project.read_files() != pending.on_disk:
                raise ChangedOnDiskError("The files changed just now", "Nothing was written.")
            for change in pending.changes:
                write_atomically(change.path, change.after.encoded())
            workspace.stored, workspace.state = workspace.project.read_files(), pending.result
        paths = {change.path for change in pending.changes}
        self.written_files = sorted(paths.union(self.written_files))
        self._written_steps += self.steps
        self._staged.clear()
        self.is_stale = False

    def write_unattended(self) -> None:
        """Write with no diff to show: merge other people's edits, and never override one."""
        while True:
            pending = self.prepare_write()
            if pending.clashes:
                problem = f"Just now, someone else changed {pending.clashes[0]}"
                fix = "Nothing was written. Look at the file, and try again."
                raise FlaketuiError(problem, fix)
            try:
                return self.write(pending)
            except ChangedOnDiskError:
                continue

    @property
    def can_commit(self) -> bool:
        return bool(self.written_files) and (self.workspace.repo.root / ".git").exists()

    def forget_writes(self) -> None:
        """Take note that what was written has been committed."""
        self.written_files, self._written_steps = [], []

    def commit_command(self) -> str:
        """Return the shell command that commits the files that were written."""
        files = shlex.join(map(short_path, self.written_files))
        steps = self._written_steps
        subject = steps[0].description if len(steps) == 1 else "Triage flaky cases"
        return f"git add {files} && git commit -m {shlex.quote(one_line(subject, 60))} {files}"
