"""A project's policy and baseline files: where they are, and what they hold now and at a commit."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from flaketui.fileio.decoding import TextFile
from flaketui.fileio.files import read_if_there
from flaketui.gate.base import Base
from flaketui.model.baseline import Baseline
from flaketui.model.errors import FlaketuiError
from flaketui.store import baseline_file, policy_file
from flaketui.store.git import committed
from flaketui.store.git.repo import Repo
from flaketui.store.policy_merge import conflict_in
from flaketui.store.toml.toml_file import TomlFile

FileKind = Literal["quarantine", "baseline"]
_Parsed = TypeVar("_Parsed")


@dataclass(frozen=True)
class OnDisk:
    """The policy and baseline files as they were read. A file that does not exist is None."""

    policy: TextFile | None
    baseline: TextFile | None

    @property
    def policy_text(self) -> str:
        return self.policy.text if self.policy and self.policy.text else policy_file.NEW_FILE


class Project:
    """The policy and the baseline that apply in the folder `root`.

    `quarantine` and `baseline` name other files than the nearest ones. A named file must exist,
    so that a mistyped path cannot drop the invariants, unless the caller `may_create` it.
    """

    def __init__(
        self,
        root: Path,
        quarantine: Path | None = None,
        baseline: Path | None = None,
        may_create: Collection[FileKind] = (),
    ) -> None:
        self.repo = Repo.around(root)
        self._named_policy, self._named_baseline = quarantine, baseline
        self.policy_path = root / (quarantine or self.repo.locate(policy_file.FILE_NAME))
        self.baseline_path = root / (baseline or self.repo.locate(baseline_file.FILE_NAME))
        for kind, named in (("quarantine", quarantine), ("baseline", baseline)):
            if named and kind not in may_create and read_if_there(root / named) is None:
                fix = f"Check the path given to --{kind}."
                raise FlaketuiError("no such file", fix, file=named)

    def read_files(self) -> OnDisk:
        return OnDisk(read_if_there(self.policy_path), read_if_there(self.baseline_path))

    def read_our_side(self) -> OnDisk:
        """Read the files, and of a policy that git left in conflict only our side."""
        files = self.read_files()
        if files.policy and (conflict := conflict_in(files.policy.text, self.policy_path)):
            return OnDisk(files.policy._replace(text=conflict.ours), files.baseline)
        return files

    def baseline_in(self, files: OnDisk) -> Baseline | None:
        return self._parse_baseline(files.baseline.text if files.baseline else None)

    def base_at(self, ref: str) -> Base:
        """Return the policy and the baseline as they were at a git ref."""
        commit = committed.commit_named(self.repo, ref)
        policy = self._text_at(commit, self._named_policy, policy_file.FILE_NAME) or ""
        baseline = self._text_at(commit, self._named_baseline, baseline_file.FILE_NAME)
        return Base(
            ref,
            _or_error(lambda: policy_file.parse_profiles(TomlFile(policy, self.policy_path))),
            _or_error(lambda: self._parse_baseline(baseline)),
        )

    def _parse_baseline(self, text: str | None) -> Baseline | None:
        return None if text is None else baseline_file.parse_baseline(text, self.baseline_path)

    def _text_at(self, commit: str, named: Path | None, default_name: str) -> str | None:
        """Search as it would have been then, so that a nearer new file cannot hide the old one."""
        for path in [named] if named else self.repo.places_for(default_name):
            name = committed.name_in_git(self.repo, path)
            if name is None:
                fix = "Name a file inside it, or drop --base."
                raise FlaketuiError("this is outside the git repository", fix, file=path)
            text = committed.text_at(self.repo, commit, name)
            if text is not None:
                return text
        return None


def _or_error(parse: Callable[[], _Parsed]) -> _Parsed | FlaketuiError:
    try:
        return parse()
    except FlaketuiError as error:
        return error
