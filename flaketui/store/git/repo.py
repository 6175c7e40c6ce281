"""The repository around the current folder, and what git knows about it."""

import getpass
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

_GIT_SECONDS = 10


@dataclass(frozen=True)
class Repo:
    """A folder, and the root of the git repository that holds it."""

    here: Path
    root: Path  # the current folder, outside git

    @classmethod
    def around(cls, folder: Path) -> "Repo":
        roots = (each for each in (folder, *folder.parents) if (each / ".git").exists())
        return cls(folder, next(roots, folder))

    @property
    def main_root(self) -> Path:
        """The folder that stands for the repository in all of its worktrees."""
        is_linked = (self.root / ".git").is_file()
        common = self.git("rev-parse", "--git-common-dir") if is_linked else None
        if not common:
            return self.root
        folder = (self.root / common).resolve()
        return folder.parent if folder.name == ".git" else folder

    def locate(self, name: str) -> Path:
        """Return the nearest such file from here up to the root, or where it would be made."""
        return next(filter(os.path.lexists, self.places_for(name)), self.root / name)

    def places_for(self, name: str) -> list[Path]:
        folders = (self.here, *self.here.parents)
        return [each / name for each in folders if each.is_relative_to(self.root)]

    def source_of(self, case: str, file: str | None) -> str | None:
        """Find the file that a case comes from, by what its report says or else by its id."""
        # A path from another machine ends with the path inside the repo.
        parts = (file or "").replace("\\", "/").split("/")
        guesses = ["/".join(parts[start:]) for start in range(min(len(parts), 50))]
        # pytest records no file, but its class names start with the module's path.
        module = case.partition("::")[0][:300]
        names = module.split(".")
        guesses += [module, *("/".join(names[:end]) + ".py" for end in range(len(names), 0, -1))]
        paths = (folder / guess for guess in guesses for folder in (self.here, self.root))
        return next(filter(None, map(self.relative, filter(os.path.isfile, paths))), None)

    def file_of(self, case: str, file: str | None) -> str | None:
        """Like `source_of`, but a relative path from the report needs no file in this checkout."""
        named = (file or "").replace("\\", "/").removeprefix("./")
        is_relative = named and not named.startswith("/") and ":" not in named.partition("/")[0]
        return self.source_of(case, file) or (named if is_relative else None)

    def relative(self, path: Path) -> str | None:
        """Return the path from the root, as git writes it, or None if it is outside."""
        whole, root = (self.here / path).resolve(), self.root.resolve()
        return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else None

    def commit(self) -> str | None:
        """Return HEAD, or None if tracked files have changes: such a tree is not its commit."""
        if self.git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no") != "":
            return None
        return self.git("rev-parse", "HEAD")

    def commit_of(self, ref: str) -> str | None:
        """Return the full id of the commit that a ref names, or None if it names none."""
        return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def user(self) -> str:
        name, email = self.git("config", "user.name"), self.git("config", "user.email")
        if name and email:
            return f"{name} <{email}>"
        try:
            return name or email or getpass.getuser()
        except (OSError, KeyError):
            return ""

    def git_refusal(self) -> str | None:
        """Return why git cannot be used here, in git's own words, or None if it can."""
        try:
            self._run(("rev-parse", "--git-dir"), b"", _GIT_SECONDS)
        except subprocess.CalledProcessError as error:
            return " ".join(error.stderr.decode(errors="replace").split()).removeprefix("fatal: ")
        except FileNotFoundError:
            return "git is not installed"
        except (OSError, subprocess.SubprocessError) as error:
            return str(error)
        return None

    def git(self, *arguments: str) -> str | None:
        """Return what git printed, or None if it failed or is not installed."""
        printed = self.git_bytes(*arguments)
        return None if printed is None else printed.decode(errors="replace").strip()

    def git_bytes(
        self, *arguments: str, given: bytes = b"", seconds: int = _GIT_SECONDS
    ) -> bytes | None:
        try:
            return self._run(arguments, given, seconds)
        except (OSError, ValueError, subprocess.SubprocessError):
            return None

    def _run(self, arguments: tuple[str, ...], given: bytes, seconds: int) -> bytes:
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.root,
            input=given,
            capture_output=True,
            timeout=seconds,
            check=True,
        )
        return done.stdout
