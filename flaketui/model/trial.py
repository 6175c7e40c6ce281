"""One attempt at one case, as readers and the runner hand it over and as record files hold it."""

from typing import Annotated, Literal

import msgspec

RECORD_FORMAT = 1
MOST_TRIALS_FOR_A_FLOOR = 50

Outcome = Literal["pass", "fail", "skip", "error"]
Origin = Literal["planned", "retry", "adaptive", "manual"]


class Trial(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    case: Annotated[str, msgspec.Meta(min_length=1)]
    outcome: Outcome
    variant: str = ""
    origin: Origin = "planned"
    run: str | None = None
    time: str | None = None
    commit: str | None = None
    output: str | None = None
    message: str | None = None
    checks: dict[str, bool] | None = None
    tools: tuple[str, ...] | None = None
    turns: int | None = None
    model: str | None = None
    judge: str | None = None
    score: float | None = None
    duration: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    truncated: bool = False  # the answer was cut short by a limit on its length
    reused: bool = False  # kept from an earlier run of the same case and settings
    reused_from: str | None = None  # the run that paid for it
    hash: str | None = None
    file: str | None = None
    # A collection, build or hook failure: it stands for tests that never ran.
    not_a_test: bool = False


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    cases: list[str]
    runs: int
    other_runs: dict[str, int] = {}
    # Quarantined cases that are retried until they pass, or have failed so many times.
    floors: dict[str, int] = {}

    def runs_of(self, case: str) -> int:
        return self.other_runs.get(case, self.runs)


class Design(msgspec.Struct, frozen=True):
    """Of an adaptive run: a case whose first trials look suspect goes on to `total`."""

    first: int
    total: int
    threshold: float
    baseline: str  # the digest of the one that it was held against


class Shard(msgspec.Struct, frozen=True):
    index: int  # from 1
    count: int
    of: str  # the same for every shard of one suite and selection


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """The first line of a record file. The plan shows when the file was cut short."""

    flaketui: int
    suite: str | None = None
    run: str | None = None
    time: str | None = None
    commit: str | None = None
    plan: Plan | None = None
    design: Design | None = None
    shard: Shard | None = None
    selection: str | None = None  # such as "--set smoke", when only some cases were chosen
    # Hashes, for --reuse and --resume: of all that shapes an answer, and of the chosen cases.
    setup: str | None = None
    content: str | None = None
