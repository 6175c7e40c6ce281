"""One attempt at one case, as readers and the runner hand it over and as record files hold it."""

from typing import Annotated, Any, Literal

import msgspec

from flaketui.model.failure import CheckResult, ErrorKind, Failure

RECORD_FORMAT = 2
MOST_TRIALS_FOR_A_FLOOR = 50

Outcome = Literal["pass", "fail", "skip", "error"]
Origin = Literal["planned", "retry", "adaptive", "manual"]


class Trial(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One attempt at one case. Its fields are the keys of a trial record.

    The order of the groups tells `Results` where to keep each field. A field that is added at the
    end is read, stored and written with no other change.
    """

    case: Annotated[str, msgspec.Meta(min_length=1)]
    outcome: Outcome
    variant: str = ""
    origin: Origin = "planned"
    duration: float | None = None

    # The run that it belongs to, where a header does not say.
    suite: str | None = None
    run: str | None = None
    time: str | None = None
    commit: str | None = None
    branch: str | None = None

    # Facts that seldom change within a case.
    file: str | None = None
    hash: str | None = None
    reused_from: str | None = None  # the run that paid for it

    # What the analysis compares. Equal values are held once, as `Evidence`.
    output: str | None = None
    message: str | None = None  # only what the failure said: no frames, no judge's reasoning
    failure_type: str | None = None  # the exception's type
    error_kind: ErrorKind | None = None
    tools: tuple[str, ...] | None = None
    turns: int | None = None
    model: str | None = None
    judge: str | None = None
    truncated: bool = False  # the answer was cut short by a limit on its length
    not_a_test: bool = False  # a collection, build or hook failure, for which tests never ran
    # Its failure is no reason for a red build: it was expected, or only repeats a subtest's.
    tolerated: bool = False
    fingerprint: str | None = None  # of a stored failure, whose message is masked
    checks: dict[str, bool] | None = None
    reasons: dict[str, str] | None = None  # a grader's explanation, by the name of its check

    # Numbers, which are held in columns.
    score: float | None = None  # short for the score that is named "score"
    scores: dict[str, float | None] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    # Everything from here on may be bulky, and is kept on disk until someone asks for it.
    trace: str | None = None
    input: Any = None
    expected: Any = None
    context: Any = None
    transcript: Any = None
    reused: bool = False  # kept from an earlier run of the same case and settings
    # What it takes to repeat a test's failure, besides the order of the trials.
    worker: str | None = None  # the process that ran it, where there were several
    hash_seed: int | None = None
    random_seed: int | None = None
    # For --reuse: which of that run's trials of the case it was, and what grading it again takes.
    reused_index: int | None = None
    answer: Any = None
    judge_cost: float | None = None  # what this run paid to grade it, which `cost` leaves out

    @property
    def failure(self) -> Failure | None:
        """What went wrong, if the trial failed or errored."""
        if self.outcome not in ("fail", "error"):
            return None
        return Failure(self.failure_type, self.message, self.trace)

    @property
    def check_results(self) -> tuple[CheckResult, ...]:
        """Each check that gave a verdict, with its grader's reason if there is one."""
        checks, reasons = self.checks or {}, self.reasons or {}
        return tuple(
            CheckResult(name, passed, reasons.get(name)) for name, passed in checks.items()
        )


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """The trials that a run set out to make."""

    cases: list[str]
    runs: int
    other_runs: dict[str, int] = {}
    # Quarantined cases that are retried until they pass, or have failed so many times.
    floors: dict[str, int] = {}
    # Every case that exists and that the selection left out, if the runner can list them.
    deselected: list[str] | None = None

    def runs_of(self, case: str) -> int:
        """Return how many planned trials this case is to have."""
        return self.other_runs.get(case, self.runs)


class Design(msgspec.Struct, frozen=True):
    """The stages of an adaptive run: a case whose `first` trials look suspect gets `total`."""

    first: int
    total: int
    threshold: float
    baseline: str  # the digest of the one that it was held against


class Shard(msgspec.Struct, frozen=True):
    """One part of a suite that was split over several machines."""

    index: int  # from 1
    count: int
    of: str  # the same for every shard of one suite and selection; empty for a test runner's


class Prompting(msgspec.Struct, frozen=True, omit_defaults=True):
    """The prompts and parameters that all of a run's cases share."""

    system: str = ""
    prompt: str = ""  # the template
    params: dict[str, Any] = {}

    def __hash__(self) -> int:
        return hash((self.system, self.prompt))


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """The first line of a record file. The plan shows when the file was cut short."""

    flaketui: int
    suite: str | None = None
    run: str | None = None
    time: str | None = None
    commit: str | None = None
    branch: str | None = None
    plan: Plan | None = None
    design: Design | None = None
    shard: Shard | None = None
    prompting: Prompting | None = None
    selection: str | None = None  # such as "--set smoke", when only some cases were chosen
    # Hashes, for --reuse and --resume: of all that shapes an answer or its grade, of what shapes
    # the answer alone, and of the chosen cases.
    setup: str | None = None
    product: str | None = None
    content: str | None = None
    # Hashes of the project's files: of all, of all but the checks', of the sources, and of any
    # uncommitted changes.
    files: str | None = None
    product_files: str | None = None
    sources: str | None = None
    changes: str | None = None
    ci_run: str | None = None  # the id of the CI run, which its jobs and attempts share
    ci_attempt: Annotated[int, msgspec.Meta(ge=0)] = 0  # from 1

    @property
    def is_of_tests(self) -> bool:
        """Whether flaketui recorded a test runner. Then `suite` is only that runner's name."""
        return self.plan is not None and self.plan.runs == 0
