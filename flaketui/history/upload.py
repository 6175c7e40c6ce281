"""An upload: some runs of one build, as gzipped JSON. The store and the git ref both hold these.

A build that several jobs added has several uploads. Anyone who can push can write one, so
`decode` trusts nothing.
"""

import gzip
import hashlib
import io
import zlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from flaketui.fileio.limits import MIB
from flaketui.model.errors import FlaketuiError, require_known_version
from flaketui.model.failure import ErrorKind

FORMAT = 1
MOST_BYTES = 32 * MIB  # compressed, and also expanded
MOST_TRIALS = 50_000  # a larger build is split
_MOST_CONTAINERS = 10 * MOST_TRIALS  # an empty object takes 3 bytes as JSON, and 100 in memory
LONGEST_NAME = 300
MOST_WEIGHT = 128 * MIB
# What the fields that have no length take, roughly, in a trial record and in a run's header.
_TRIAL_BYTES, _NUMBER_BYTES, _RUN_BYTES = 100, 20, 1_000

_Name = Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]
_Time = Annotated[datetime, Meta(tz=True)]
_Indexes = list[Annotated[int, Meta(ge=0)]]
_Numbers = list[float | None]
_Shape = TypeVar("_Shape")


class StoredCase(Struct, frozen=True, array_like=True, gc=False):
    """A case, as it was in that build."""

    id: Annotated[str, Meta(min_length=1)]
    variant: str
    suite: str
    file: str | None
    hash: str | None


class TrialDetail(Struct, frozen=True, omit_defaults=True, gc=False):
    """What trials may have in common besides their outcome. The names are those of `Trial`."""

    failure_type: str | None = None
    message: str | None = None  # the masked first line
    error_kind: ErrorKind | None = None
    checks: tuple[tuple[str, bool], ...] = ()
    model: str | None = None
    judge: str | None = None
    not_a_test: bool = False
    tolerated: bool = False
    fingerprint: str | None = None
    reused_from: str | None = None


class StoredRun(Struct, frozen=True, omit_defaults=True):
    """The trials of one run, in columns."""

    key: _Name  # a hash of the run, by which a second copy is known
    cases: _Indexes  # into `Upload.cases`
    outcomes: Annotated[str, Meta(pattern=r"\A[PFES]*\Z")]
    origins: Annotated[str, Meta(pattern=r"\A[pra]*\Z")]
    durations: _Numbers
    details: _Indexes  # into `Upload.details`
    scores: dict[str, _Numbers] = {}
    usage: dict[str, _Numbers] = {}  # input_tokens, output_tokens and cost
    name: str | None = None
    is_partial: bool = False  # it chose some cases, or was cut short
    shard: tuple[int, int] | None = None  # its number, and how many there are


class Upload(Struct, frozen=True, omit_defaults=True):
    """Some or all of the runs of one build."""

    version: Annotated[int, Meta(ge=1)]
    build: _Name
    time: _Time
    cases: list[StoredCase]
    details: list[TrialDetail]
    runs: list[StoredRun]
    branch: _Name | None = None
    commit: _Name | None = None


class _Version(Struct):
    version: object = None


def encode(upload: Upload) -> tuple[str, bytes]:
    """Return the upload's path in the git ref, and its bytes. Paths sort by date."""
    text = msgspec.json.encode(upload)
    try:
        _check_size(text)
        _check(msgspec.json.decode(text, type=Upload))
    except (FlaketuiError, msgspec.ValidationError) as error:
        raise FlaketuiError(f"this build cannot be stored ({error})") from error
    day = upload.time.astimezone(UTC)
    name = f"{day:%Y-%m/%d}/{hashlib.sha256(text).hexdigest()[:32]}.json.gz"
    return name, gzip.compress(text, 6, mtime=0)


def decode(data: bytes) -> Upload:
    """Return the upload, or raise `FlaketuiError` with what is wrong with it."""
    upload = decode_as(data, Upload)
    _check(upload)
    return upload


def decode_as(data: bytes, shape: type[_Shape]) -> _Shape:
    """Decode only the fields that `shape` has, which is quicker."""
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        _check_size(text)
        # The version comes first in what we write, so it seldom needs a pass of its own.
        if not text.startswith(b'{"version":%d,' % FORMAT):
            require_known_version(msgspec.json.decode(text, type=_Version).version, FORMAT)
        return msgspec.json.decode(text, type=shape)
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        RecursionError,
        msgspec.DecodeError,
    ) as error:
        raise FlaketuiError(f"it is damaged ({error})") from error


def is_whole(uploads: Sequence[Upload]) -> bool:
    """Say whether a build ran all of its cases, so that one which it lacks was removed."""
    runs = [run for upload in uploads for run in upload.runs]
    shards = {run.shard for run in runs if run.shard}
    present = Counter(size for _, size in shards)
    has_all_shards = all(found >= size for size, found in present.items())
    return has_all_shards and not any(run.is_partial for run in runs)


def weight_of(upload: Upload) -> int:
    """Return about how many bytes the upload takes as trial records.

    That is what using it costs. Its own size says little, since all its trials can refer to one
    long text.
    """
    cases = list(map(len, map(msgspec.json.encode, upload.cases)))
    details = list(map(len, map(msgspec.json.encode, upload.details)))
    weight = sum(cases) + sum(details)
    for run in upload.runs:
        numbers = sum(len(name) + _NUMBER_BYTES for name in (*run.scores, *run.usage))
        weight += _RUN_BYTES + (_TRIAL_BYTES + numbers) * len(run.cases)
        weight += sum(map(cases.__getitem__, run.cases))
        weight += sum(map(details.__getitem__, run.details))
    return weight


def _check_size(text: bytes) -> None:
    if len(text) > MOST_BYTES:
        raise FlaketuiError(f"it expands to more than {MOST_BYTES // MIB} MiB")
    is_long = len(text) > _MOST_CONTAINERS
    if is_long and text.count(b"{") + text.count(b"[") > _MOST_CONTAINERS:
        raise FlaketuiError(f"it has more than {_MOST_CONTAINERS:,} lists and objects")


def _check(upload: Upload) -> None:
    if not 1970 <= upload.time.year < 9999:
        raise FlaketuiError(f"it is dated in the year {upload.time.year}")
    trials = sum(len(run.outcomes) for run in upload.runs)
    if not 0 < trials <= MOST_TRIALS:
        raise FlaketuiError(f"it has {trials:,} trials, and may have 1 to {MOST_TRIALS:,}")
    for run in upload.runs:
        columns = run.cases, run.origins, run.durations, run.details
        lengths = set(map(len, (*columns, *run.scores.values(), *run.usage.values())))
        if lengths != {len(run.outcomes)} or not run.outcomes:
            raise FlaketuiError("it is damaged (a run's columns are empty or differ in length)")
        if max(run.cases) >= len(upload.cases) or max(run.details) >= len(upload.details):
            raise FlaketuiError("it is damaged (a trial refers to nothing)")
        if run.usage.keys() - {"input_tokens", "output_tokens", "cost"}:
            raise FlaketuiError("it is damaged (a run has an unknown kind of usage)")
    if weight_of(upload) > MOST_WEIGHT:
        raise FlaketuiError(f"as trial records it takes more than {MOST_WEIGHT // MIB} MiB")
