"""The results file of a test runner, whose plan is known only once it has started."""

import os
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from flaketui.fileio.files import write_whole
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import encodable
from flaketui.model.trial import RECORD_FORMAT, Header, Plan, Trial
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore, new_run_name


class LateRecords:
    """Trials wait until the header is written, so that a file cut short never looks whole."""

    def __init__(
        self,
        repo: Repo,
        suite: str,
        path: Path | None,
        selection: str | None = None,
        *,
        floors: Mapping[str, int] | None = None,
        remembered_as: str | None = None,
    ) -> None:
        """Without a path the file goes to the repo's store."""
        self._header = Header(
            RECORD_FORMAT,
            suite=encodable(suite),
            run=new_run_name(),
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            commit=repo.commit(),
            selection=selection,
        )
        self._floors = floors or {}
        self._waiting: list[Trial] | None = []
        store, name = RunStore(repo), str(self._header.run)
        if path:
            self.path, self._stream = path, _created(path)
        else:
            self.path, self._stream = _created_in(store, name)
        if remembered_as:
            results = os.path.realpath(self.path)
            store.remember_tests(
                name, Recipe(remembered_as, "", str(repo.here), results, is_of_tests=True)
            )

    def begin(self, plan: Mapping[str, int]) -> None:
        """How many planned trials each case is to have. Only the first call counts."""
        if self._waiting is not None:
            waiting, self._waiting = self._waiting, None
            runs = {encodable(case): trials for case, trials in plan.items()}
            floors = {
                case: needed for case, needed in self._floors.items() if needed and case in runs
            }
            header = msgspec.structs.replace(self._header, plan=Plan(list(runs), 0, runs, floors))
            self._write([header, *waiting])

    def save(self, trials: list[Trial]) -> None:
        if self._waiting is None:
            self._write([*trials])
        else:
            self._waiting += trials

    def finish(self) -> None:
        self.begin({})

    def close(self) -> None:
        self._stream.close()

    def _write(self, records: list[Header | Trial]) -> None:
        data = msgspec.json.Encoder().encode_lines(records)
        try:
            write_whole(self._stream, data)
        except OSError as error:
            raise file_error(error, self.path, "write") from error


def _created(path: Path) -> BinaryIO:
    if os.path.lexists(path):
        raise FlaketuiError("this already exists", "Delete it, or name another file.", file=path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("xb", buffering=0)
    except OSError as error:
        raise file_error(error, path, "write") from error


def _created_in(store: RunStore, name: str) -> tuple[Path, BinaryIO]:
    path = store.test_results_path(name)
    try:
        return path, _created(path)
    except FlaketuiError:  # CI often has no writable home
        path = Path(tempfile.gettempdir(), f"flaketui-{name}.jsonl")
        return path, _created(path)
