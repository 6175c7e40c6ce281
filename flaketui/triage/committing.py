"""Committing the policy and the baseline, and nothing else."""

import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flaketui.fileio.decoding import TextFile
from flaketui.fileio.files import read_if_there
from flaketui.fileio.redaction import hide
from flaketui.gate.loosening import Policies
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.model.words import count
from flaketui.store.git.committed import text_at
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import parse_profiles
from flaketui.store.toml.toml_file import TomlFile
from flaketui.triage.staging import FileChange
from flaketui.triage.trail import PolicyChange, changes_between
from flaketui.workspace import Workspace

_LONGEST_SUBJECT = 60
_LINES_OF_A_REFUSAL = 200
_BODY = textwrap.TextWrapper(72, "  ", "  ", break_long_words=False, break_on_hyphens=False)
_VERBS = {"added": "Quarantine", "removed": "Release", "renewed": "Renew the quarantine of"}
_OTHER_VERB = "Edit the quarantine of"


class CommitRefusedError(FlaketuiError):
    """Git, or one of its hooks, made no commit. `printed` is what they said."""

    def __init__(self, printed: str) -> None:
        super().__init__("Git made no commit", "The files stay as they are.")
        self.printed = "\n".join(hide(printed).strip().splitlines()[-_LINES_OF_A_REFUSAL:])


@dataclass(frozen=True)
class Commit:
    """How our files differ from HEAD, with a message that says so."""

    repo: Repo
    changes: list[FileChange]
    subject: str
    body: str

    def make(self, subject: str) -> str:
        """Commit these files alone, and return the short hash. What else is staged stays so."""
        files = [str(change.path) for change in self.changes]
        new = [file for file in files if not self._git("ls-files", "--", file)]
        try:
            if new:  # Git commits by name only what it knows of.
                self._git("add", "--intent-to-add", "--", *new)
            message = hide(f"{subject}\n\n{self.body}")
            self._git("commit", "--quiet", "--only", "--file=-", "--", *files, given=message)
        except CommitRefusedError:
            if new:
                self._git("rm", "--cached", "--ignore-unmatch", "--", *new)
            raise
        return self._git("rev-parse", "--short", "HEAD").strip()

    def _git(self, *arguments: str, given: str = "") -> str:
        """It has no time limit, since hooks may be slow and signing may ask for a passphrase."""
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments],
            cwd=self.repo.root,
            input=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise CommitRefusedError(done.stdout)
        return done.stdout


def prepare_commit(workspace: Workspace) -> Commit:
    """The message is made from the files, so it also covers what was edited by hand."""
    policy_path = workspace.policy_path.resolve()
    repo = Repo.around(policy_path.parent)  # It may be in a submodule.
    if refusal := repo.git_refusal():
        raise FlaketuiError(f"Nothing can be committed: {refusal}")
    policy = _since_head(repo, policy_path)
    baseline = _since_head(repo, workspace.baseline_path.resolve())
    if not (policy or baseline):
        raise FlaketuiError(f"{short_path(policy_path)} and the baseline have nothing to commit")
    changes = _policy_changes(policy) if policy else []
    clauses = list(_entry_clauses(changes))
    if policy and (not changes or any(each.kind != "entry" for each in changes)):
        clauses.append(["Change the test policy"])
    if baseline:
        clauses.append(["Update the baseline"])
    body = "".join(map(_described, changes))
    return Commit(repo, list(filter(None, (policy, baseline))), _subject(clauses), body)


def _since_head(repo: Repo, path: Path) -> FileChange | None:
    name, now = repo.relative(path), read_if_there(path)
    if name is None or now is None:
        return None
    has_commits = repo.commit_of("HEAD")
    then = text_at(repo, "HEAD", name) if has_commits else None
    change = FileChange(path, None if then is None else TextFile(then), now)
    return change if change.diff else None


def _policy_changes(file: FileChange) -> list[PolicyChange]:
    def policies(text: str) -> Policies:
        return parse_profiles(TomlFile(text, file.path))

    after = policies(file.after.text)  # A file that the gate would refuse is not committed.
    try:
        before = policies(file.before.text if file.before else "")
    except FlaketuiError:
        before = policies("")
    quarantine = after[None].quarantine
    return [
        each._replace(detail=f"{quarantine[each.name].reason}\n{each.detail}")
        if (each.kind, each.action) == ("entry", "added")
        else each
        for each in changes_between(before, after)
    ]


def _described(change: PolicyChange) -> str:
    """Name what changed on one line, so that `git log --grep` finds it, and wrap the rest below."""
    kind = "" if change.kind == "entry" else f"the {change.kind} "
    rows = [one_line(f"- {change.action.capitalize()} {kind}{change.name}", 1000)]
    for line in hide(change.detail).splitlines():
        rows += _BODY.wrap(one_line(line, 1000))
    return "".join(f"{row}\n" for row in rows)


def _entry_clauses(changes: list[PolicyChange]) -> Iterator[list[str]]:
    """Yield the ways to say each thing that was done to entries, the fullest first."""
    verbs: dict[str, str] = {}
    for change in changes:
        if change.kind == "entry":
            verbs.setdefault(change.name, _VERBS.get(change.action, _OTHER_VERB))
    for verb in dict.fromkeys(verbs.values()):
        cases = [case for case in verbs if verbs[case] == verb]
        names = [case.rpartition("::")[2] for case in cases]
        others = f" and {len(cases) - 1:,} more" if cases[1:] else ""
        subjects = ", ".join(cases), ", ".join(names), names[0] + others, count(len(cases), "case")
        yield [f"{verb} {each}" for each in subjects]


def _subject(clauses: list[list[str]]) -> str:
    """Join the clauses in the fullest wording that fits."""
    for level in range(max(map(len, clauses))):
        first, *others = (each[min(level, len(each) - 1)] for each in clauses)
        subject = "; ".join([first, *(each[0].lower() + each[1:] for each in others)])
        if len(subject) <= _LONGEST_SUBJECT:
            break
    return one_line(subject)
