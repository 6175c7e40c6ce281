"""The cache of artifacts, and the folders that runs are laid out in."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import platformdirs

from flaketui.fileio.files import write_atomically
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.remote.address import Address
from flaketui.store import pulled
from flaketui.store.pulled import PulledRun

_KEPT_SECONDS = 30 * 24 * 3600
_SUFFIXES = (".zip", ".xml", ".json", ".jsonl", ".csv", ".tsv", ".eval")


def file_name(artifact_id: int, name: str) -> str:
    """An artifact is a zip unless its name says otherwise; readers go by content anyway."""
    safe = _safe(name)[-80:]
    return f"{artifact_id}-{safe}" if safe.endswith(_SUFFIXES) else f"{artifact_id}-{safe}.zip"


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "_", name).strip(".")


class Cache:
    def __init__(self, address: Address) -> None:
        self._root = platformdirs.user_cache_path("flaketui") / "pulls"
        self._folder = self._root / _safe(f"{address.host}+{address.slug}".replace("/", "--"))

    def folder(self, run_id: int) -> Path:
        return self._folder / str(run_id)

    def prune(self) -> None:
        """Pulling a run writes its note again, which marks its folder as in use."""
        for folder in self._root.glob("*/*"):
            with contextlib.suppress(OSError):
                if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder)


def note_in(folder: Path) -> PulledRun | None:
    path = folder / pulled.FILE_NAME
    try:
        return pulled.parse_pulled(path.read_bytes(), path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise file_error(error, path, "read") from error


def write_note(folder: Path, run: PulledRun) -> None:
    write_atomically(folder / pulled.FILE_NAME, run.encoded())


def lay_out(into: Path, build: Path, history: list[Path]) -> None:
    """Copy runs from the cache. An earlier pull goes, since it would count as this build."""
    try:
        for folder in (into / "build", *(into / "history").glob("*")):
            _remove_pulled(folder)
        if (into / "build").is_dir():
            fix = "Give --into a new folder."
            raise FlaketuiError("it holds files that were not pulled", fix, file=into / "build")
        for source, target in _places(into, build, history):
            if run := note_in(source):
                _copy(run, source, target)
    except OSError as error:
        raise file_error(error, Path(error.filename or into), "write") from error


def _places(into: Path, build: Path, history: list[Path]) -> Iterator[tuple[Path, Path]]:
    yield build, into / "build"
    for folder in history:
        yield folder, into / "history" / folder.name


def _copy(run: PulledRun, source: Path, target: Path) -> None:
    # Until the last file is there, the folder says that it is not whole.
    unfinished = f"{run.name} is incomplete: its pull was interrupted."
    write_note(target, msgspec.structs.replace(run, incomplete=unfinished))
    for name in run.artifacts:
        shutil.copyfile(source / name, target / name)
    write_note(target, run)


def _remove_pulled(folder: Path) -> None:
    """Only what a note lists is ours to delete, and only if nothing else is there."""
    run = note_in(folder)
    ours = {*run.artifacts, pulled.FILE_NAME} if run else set()
    if folder.is_dir() and ours.issuperset(present := set(os.listdir(folder)) - {".DS_Store"}):
        for name in sorted(present):  # the note goes last
            (folder / name).unlink()
        (folder / ".DS_Store").unlink(missing_ok=True)
        folder.rmdir()
