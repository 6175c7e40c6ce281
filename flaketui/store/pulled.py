"""The note that `pull` leaves beside a run's artifacts, so that they keep their run's facts."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from flaketui.model.errors import FlaketuiError

FILE_NAME = "flaketui-pull.json"
_FORMAT = 1


class PulledArtifact(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    variant: str = ""
    retry: bool = False  # from a re-run of its job


class PulledRun(msgspec.Struct, frozen=True):
    name: str
    commit: str
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    # By file name. Files are copied and deleted by it, so it cannot lead out of the folder.
    artifacts: dict[Annotated[str, msgspec.Meta(pattern=r"^\d+-[\w.-]*$")], PulledArtifact]
    incomplete: str | None = None
    version: Annotated[int, msgspec.Meta(le=_FORMAT)] = _FORMAT

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def parse_pulled(data: bytes, path: Path) -> PulledRun:
    try:
        return msgspec.json.decode(data, type=PulledRun)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        problem = f"it is damaged, or from a newer flaketui ({error})"
        raise FlaketuiError(problem, "Delete it, and pull the run again.", file=path) from error
