"""Turning a conflicted quarantine.toml into one that the gate can read, and writing that."""

from collections.abc import Mapping
from pathlib import Path

from flaketui.fileio.decoding import TextFile
from flaketui.fileio.files import read_if_there, read_text, write_atomically
from flaketui.fileio.locks import editing
from flaketui.model.errors import FlaketuiError, KeyPath
from flaketui.model.text import short_path
from flaketui.model.words import shell_line
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import parse_profiles
from flaketui.store.policy_merge import Side, conflict_in
from flaketui.store.toml.toml_file import TomlFile
from flaketui.triage.staging import ChangedOnDiskError, FileChange


class Resolution:
    """The merge of one file. Its `conflict` is None if there is nothing to merge."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._before = read_if_there(path) or TextFile("")
        self.conflict = conflict_in(self._before.text, path)

    def change(self, choices: Mapping[KeyPath, Side]) -> FileChange:
        """Return the merge, as a change to our side. `choices` settles each dispute."""
        assert self.conflict
        text = self.conflict.merged(choices)
        try:
            parse_profiles(TomlFile(text, self.path))
        except FlaketuiError as error:  # Its line number is in a text that was never written.
            problem = f"the merged file would be unusable: {error.problem}"
            raise FlaketuiError(problem, error.fix, file=self.path) from error
        ours = self._before._replace(text=self.conflict.ours)
        return FileChange(self.path, ours, self._before._replace(text=text))

    def write(self, change: FileChange) -> None:
        with editing(self.path):
            if read_text(self.path) != self._before:
                fix = "Nothing was written. Merge it again."
                raise ChangedOnDiskError("it changed just now", fix, file=self.path)
            write_atomically(self.path, change.after.encoded())

    @property
    def next_step(self) -> str:
        """What is left to do once it is written. Git's index is the user's to change."""
        real = self.path.resolve()
        repo = Repo.around(real.parent)
        if repo.git("--literal-pathspecs", "ls-files", "--unmerged", "--", str(real)):
            return f"To mark it as resolved: {shell_line(['git', 'add', short_path(real)])}"
        return ""
