"""Staged edits, kept in the user's data folder so that they outlive a console that is ended."""

import contextlib
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

import msgspec
import tomli_w
from msgspec import Struct

from flaketui.fileio.files import make_private_folder, read_text, write_atomically
from flaketui.fileio.hashing import path_digest
from flaketui.fileio.redaction import hide_known
from flaketui.fileio.schema import convert
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, KeyPath, require_known_version
from flaketui.model.schema import Table
from flaketui.model.text import encodable
from flaketui.store.baseline_file import parse_baseline, render_baseline
from flaketui.store.runs import RunStore, new_run_name
from flaketui.store.toml.edits import Edit, Rewrite, Swap
from flaketui.store.toml.toml_file import TomlFile
from flaketui.triage.staging import Step
from flaketui.workspace import Workspace

FORMAT = 1


class _Edit(Struct, omit_defaults=True):
    path: KeyPath
    before: Table | None = None
    after: Table | None = None
    swap_with: KeyPath | None = None


class _Step(Struct, omit_defaults=True):
    description: str
    edits: list[_Edit] = []
    accepted: str = ""  # the cases that it accepts, as a baseline file
    forgotten: list[CaseKey] = []


class _File(Struct):
    version: int
    steps: list[_Step]


class Leftover(NamedTuple):
    """The edits that another console staged, and neither wrote nor gave up."""

    path: Path
    steps: list[Step]

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()


class KeptEdits:
    """One console's copy of its staged edits. Each console has a file of its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._private = RunStore(workspace.repo).folder
        files = "-".join(map(path_digest, (workspace.policy_path, workspace.baseline_path)))
        self.folder = self._private / "staged" / files
        self._path = self.folder / f"{new_run_name()}.toml"
        self._kept: list[Step] = []

    def keep(self, steps: list[Step]) -> None:
        """Make the copy hold these steps. A home that is read-only must not stop the triage."""
        if steps == self._kept:
            return
        with contextlib.suppress(FlaketuiError, OSError):
            if steps:
                make_private_folder(self._private)
                write_atomically(self._path, hide_known(encodable(_render(steps))).encode())
            else:
                self._path.unlink(missing_ok=True)
        self._kept = steps

    def leftover(self) -> Leftover | None:
        """Return the newest edits that another console left."""
        newest = max(set(self.folder.glob("*.toml")) - {self._path}, default=None)
        return Leftover(newest, _read(newest)) if newest else None


def _render(steps: list[Step]) -> str:
    stored = []
    for step in steps:
        accepted = {key: each for key, each in step.accepted.items() if each}
        baseline = render_baseline(Baseline(accepted)) if accepted else ""
        forgotten = [key for key in step.accepted if key not in accepted]
        stored.append(_Step(step.description, [*map(_stored, step.edits)], baseline, forgotten))
    times = date, datetime, time
    return tomli_w.dumps(msgspec.to_builtins(_File(FORMAT, stored), builtin_types=times))


def _stored(edit: Edit) -> _Edit:
    if isinstance(edit, Swap):
        return _Edit(edit.first, swap_with=edit.second)
    return _Edit(edit.path, _without_none(edit.before), _without_none(edit.after))


def _without_none(table: Table | None) -> Table | None:
    """TOML has no null, and an edit treats it as it does a key that is absent."""
    return table and {key: value for key, value in table.items() if value is not None}


def _read(path: Path) -> list[Step]:
    file, steps = TomlFile(read_text(path).text, path), []
    with file.locating():
        require_known_version(file.document.get("version"), FORMAT)
        stored = convert(file.document, _File)
    for step in stored.steps:
        accepted: dict[CaseKey, Accepted | None] = dict.fromkeys(step.forgotten)
        if step.accepted:
            accepted.update(parse_baseline(step.accepted, path).cases)
        steps.append(Step(step.description, tuple(map(_restored, step.edits)), accepted))
    return steps


def _restored(edit: _Edit) -> Edit:
    if edit.swap_with:
        return Swap(edit.path, edit.swap_with)
    return Rewrite(edit.path, edit.before, edit.after)
