"""The cache of downloaded artifacts, and copying runs from it into the user's folder."""

import contextlib
import os
import re
import shutil
import zipfile
from pathlib import Path

import msgspec
import platformdirs

from flaketui.fileio.files import make_private_folder, write_atomically
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.remote.address import Address
from flaketui.remote.github_objects import Artifact
from flaketui.store import pulled
from flaketui.store.pulled import PulledRun

_KEPT_SECONDS = 30 * 24 * 3600
_SUFFIXES = (".zip", ".xml", ".json", ".jsonl", ".csv", ".tsv", ".eval")


def saved_path(folder: Path, artifact: Artifact) -> Path:
    """Return where the artifact is, or is to be, saved.

    An artifact is a zip, or a bare file that was uploaded with `archive: false`. Only its content
    tells which, so a zip gets its suffix here once it has been downloaded.
    """
    bare = folder / f"{artifact.id}-{_safe(artifact.name)[-80:]}"
    archive = bare.with_name(f"{bare.name}.zip")
    if not bare.name.endswith(_SUFFIXES) and zipfile.is_zipfile(bare):
        os.replace(bare, archive)
    return archive if archive.is_file() else bare


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip(".")


class PullCache:
    """Holds one folder for each pulled run of a repository."""

    def __init__(self, address: Address) -> None:
        self._root = platformdirs.user_cache_path("flaketui") / "pulls"
        self._folder = self._root / _safe(f"{address.host}+{address.slug}".replace("/", "--"))
        make_private_folder(self._root)

    def folder(self, run_id: int) -> Path:
        return self._folder / str(run_id)

    def prune(self, just_pulled: Path) -> None:
        """Delete the runs of any repository that have not been pulled for 30 days."""
        now = just_pulled.stat().st_mtime  # by the file system's clock, which may not be ours
        for folder in self._root.glob("*/*"):
            with contextlib.suppress(OSError):
                if now - folder.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder)


def read_manifest(folder: Path) -> PulledRun | None:
    """Return what `pull` recorded about the run in this folder, if it holds one."""
    path = folder / pulled.FILE_NAME
    try:
        return pulled.parse_pulled(path.read_bytes(), path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise file_error(error, path, "read") from error


def write_manifest(folder: Path, run: PulledRun) -> None:
    write_atomically(folder / pulled.FILE_NAME, run.encoded())


def export(into: Path, build: Path, history: list[Path]) -> None:
    """Copy cached runs to `into`, replacing an earlier pull, which would count as this build."""
    try:
        for folder in (into / "build", *(into / "history").glob("*")):
            _remove_pulled(folder)
        if (into / "build").is_dir():
            fix = "Give --into a new folder."
            raise FlaketuiError("it holds files that were not pulled", fix, file=into / "build")
        _copy(build, into / "build")
        for folder in history:
            _copy(folder, into / "history" / folder.name)
    except OSError as error:
        raise file_error(error, Path(error.filename or into), "write") from error


def _copy(source: Path, target: Path) -> None:
    run = read_manifest(source)
    assert run, "every pulled run has been given a manifest"
    # Until the last file is there, the manifest says that the run is incomplete.
    unfinished = f"{run.name} is incomplete: its pull was interrupted."
    write_manifest(target, msgspec.structs.replace(run, incomplete=unfinished))
    for name in run.artifacts:
        shutil.copyfile(source / name, target / name)
    write_manifest(target, run)


def _remove_pulled(folder: Path) -> None:
    """Delete the folder if it holds nothing but what its manifest lists."""
    if not folder.is_dir():
        return
    run = read_manifest(folder)
    ours = [*run.artifacts, pulled.FILE_NAME] if run else []  # the manifest is deleted last
    if set(os.listdir(folder)) <= {".DS_Store", *ours}:
        for name in (".DS_Store", *ours):
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()
