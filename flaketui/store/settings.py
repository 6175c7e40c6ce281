"""The user's settings for the console, and the repository's for running its suite."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import platformdirs
from msgspec import Meta, Struct

from flaketui.fileio.decoding import TextFile
from flaketui.fileio.files import read_if_there, write_atomically
from flaketui.fileio.locks import editing
from flaketui.fileio.schema import convert
from flaketui.model.errors import SchemaError, did_you_mean
from flaketui.model.schema import Table, Text, Texts
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe
from flaketui.store.toml.edits import Rewrite, apply_edits
from flaketui.store.toml.toml_file import TomlFile

REPO_SETTINGS = "flaketui.toml"
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${NAME} is a script's own
_PLACEHOLDERS = ("report", "id", "classname", "name", "name_regex", "variant")
_WORDS_EXAMPLE = 'a list of words, such as ["npx", "jest", "-t", "{name_regex}"]'
_Words = Annotated[tuple[str, ...], Meta(min_length=1, description=_WORDS_EXAMPLE)]
_Seconds = Annotated[float, Meta(gt=0, le=1e9, description="a number of seconds above 0")]
# In words that are joined by NUL: a shell that is given a script, or ssh, which gives it one.
_SHELL_SCRIPT = re.compile(
    r"(^|[\0/\\])((ba|z|da|k|fi)?sh|cmd|pwsh|powershell)(\.exe)?\0(.*\0)?(-[a-z]*c|/c|-command)\0"
    r"|(^|[\0/\\])ssh\0",
    re.IGNORECASE | re.DOTALL,
)


class RerunCommand(Struct, frozen=True, forbid_unknown_fields=True, rename={"words": "command"}):
    """[rerun] in flaketui.toml: how to run one test. Its words hold placeholders."""

    words: _Words
    folder: Path
    report: Text | None = None
    timeout: _Seconds | None = None


class _RunTable(Struct, forbid_unknown_fields=True):
    suite: Text
    provider: Text = ""


class _RepoFile(Struct, forbid_unknown_fields=True):
    run: Table | None = None
    rerun: Table | None = None


class _UserFile(Struct, forbid_unknown_fields=True):
    theme: Text | None = None
    keys: Table = {}


@dataclass(frozen=True)
class UserSettings:
    """The user's theme, and the keys that they chose for the console's actions."""

    theme: str | None
    keys: Mapping[str, tuple[str, ...]]
    file: TomlFile  # to locate a theme or a key that the console does not know


def user_settings_path() -> Path:
    return platformdirs.user_config_path("flaketui") / "settings.toml"


def read_user_settings() -> UserSettings:
    _, file = _load(user_settings_path())
    with file.locating():
        stored = convert(file.document, _UserFile)
        keys = {name: convert(each, Texts, ("keys", name)) for name, each in stored.keys.items()}
    return UserSettings(stored.theme, keys, file)


def save_theme(theme: str) -> None:
    path = user_settings_path()
    with editing(path):
        stored, _ = _load(path)
        text, _ = apply_edits(stored.text, [Rewrite((), {}, {"theme": theme})], path)
        write_atomically(path, stored._replace(text=text).encoded())


def read_repo_recipe(repo: Repo) -> Recipe | None:
    """Return how flaketui.toml says to run the repository's suite, if it does."""
    _, file = _load(repo.locate(REPO_SETTINGS))
    with file.locating():
        table = convert(file.document, _RepoFile).run
        if table is None:
            return None
        run = convert(table, _RunTable, ("run",))
    return Recipe(str(file.path.parent / run.suite), run.provider, str(file.path.parent))


def read_rerun_command(repo: Repo) -> RerunCommand | None:
    """Return how flaketui.toml says to run one test again, if it does."""
    _, file = _load(repo.locate(REPO_SETTINGS))
    with file.locating():
        table = convert(file.document, _RepoFile).rerun
        if table is None:
            return None
        command = convert(table, RerunCommand, ("rerun",), folder=file.path.parent)
        _check_placeholders(command.words)
    return command


def _load(path: Path) -> tuple[TextFile, TomlFile]:
    stored = read_if_there(path) or TextFile("")
    return stored, TomlFile(stored.text, path)


def _check_placeholders(words: tuple[str, ...]) -> None:
    """A test's name comes from a report, so it must never be run as code."""

    def placeholders(word: str) -> set[str]:
        return set(PLACEHOLDER.findall(word)) - {"report"}

    at = ("rerun", "command")
    used = {name for word in words for name in placeholders(word)}
    if unknown := sorted(used - set(_PLACEHOLDERS)):
        known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
        fix = did_you_mean(unknown[0], _PLACEHOLDERS, f"There are {known}.")
        raise SchemaError(f"there is no placeholder {{{unknown[0]}}}", fix, at)
    program = next((word for word in words if "=" not in word), "")
    if placeholders(program):
        fix = "Start with the runner's own name."
        raise SchemaError("a test's name would choose the program", fix, at)
    if used and _SHELL_SCRIPT.search("\0".join(words)):
        fix = 'In the script, write "$FLAKETUI_NAME" for {name}, and the others likewise.'
        raise SchemaError("a shell would interpret the test's name", fix, at)
