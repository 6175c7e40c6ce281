"""The note that `pull` leaves beside a run's artifacts, so that they keep their run's facts."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from flaketui.model.errors import FlaketuiError, located, require_known_version

FILE_NAME = "flaketui-pull.json"
_FORMAT = 1


class PulledArtifact(msgspec.Struct, frozen=True, omit_defaults=True):
    """One artifact of the run, and the job that it stands for."""

    id: int
    name: str
    variant: str = ""
    retry: bool = False  # from a re-run of its job


class PulledRun(msgspec.Struct, frozen=True):
    """The facts of a CI run that its artifacts do not state."""

    name: str
    commit: str
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    # By file name. Files are copied and deleted by it, so it cannot lead out of the folder.
    artifacts: dict[Annotated[str, msgspec.Meta(pattern=r"^\d+-[\w.-]*$")], PulledArtifact]
    incomplete: str | None = None
    version: int = _FORMAT

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def parse_pulled(data: bytes, path: Path) -> PulledRun:
    try:
        fields = msgspec.json.decode(data, type=dict)
        with located(path):
            require_known_version(fields.get("version"), _FORMAT)
        return msgspec.convert(fields, PulledRun)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        fix = "Delete it, and pull the run again."
        raise FlaketuiError(f"it is damaged ({error})", fix, file=path) from error
