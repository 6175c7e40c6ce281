"""A temporary file for values that are too bulky to hold in memory for every trial."""

import hashlib
import os
import pickle
import tempfile
import threading
import weakref
from typing import Any

from flaketui.model.errors import FlaketuiError

_BYTES_IN_MEMORY = 4 << 20  # up to here, no file is made
_MOST_REMEMBERED = 50_000


class Spool:
    """Stores values and gives them back by offset. Equal values mostly share one copy.

    The file has no name and only this process writes it, so unpickling from it is safe.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, prefix="flaketui-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: dict[bytes, int] = {}
        self._last: tuple[int, Any] = -1, None
        self._lock = threading.Lock()  # the console reads while a rerun writes

    def put(self, value: object) -> int:
        """Store the value and return its offset."""
        data = pickle.dumps(value)
        digest = hashlib.sha256(data).digest()
        offset = self._offsets.get(digest)
        if offset is None:
            if len(self._offsets) >= _MOST_REMEMBERED:
                self._offsets.clear()
            offset = self._offsets[digest] = self._append(data)
        return offset

    def get(self, offset: int) -> Any:
        """Return the value, which must not be changed. The console asks for one many times."""
        with self._lock:
            if self._last[0] != offset:
                self._file.seek(offset)
                self._last = offset, pickle.load(self._file)
            return self._last[1]

    def _append(self, data: bytes) -> int:
        with self._lock:
            try:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(data)
            except OSError as error:
                problem = f"cannot keep traces and transcripts in a temporary file ({error})"
                fix = "Make room in the temporary folder, or set TMPDIR to another."
                raise FlaketuiError(problem, fix) from error
        return offset
