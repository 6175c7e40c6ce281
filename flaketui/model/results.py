"""Every trial that is known, held compactly: arrays for each case, and each text once."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, cast

from flaketui.model.text import one_line
from flaketui.model.trial import Design, Origin, Shard, Trial

# One byte a trial, so that counting outcomes is `bytes.count`.
PASS, FAIL, ERROR, SKIP = b"PFES"
PLANNED, RETRY, ADAPTIVE, MANUAL = b"pram"
_OUTCOMES = {"pass": PASS, "fail": FAIL, "error": ERROR, "skip": SKIP}
ORIGINS: dict[Origin, int] = {
    "planned": PLANNED,
    "retry": RETRY,
    "adaptive": ADAPTIVE,
    "manual": MANUAL,
}


class CaseKey(NamedTuple):
    id: str
    variant: str = ""

    @property
    def label(self) -> str:
        """For people: on one line, and safe to print."""
        name = one_line(self.id, 300)
        return f"{name} ({one_line(self.variant, 80)})" if self.variant else name


class Evidence(NamedTuple):
    """What a trial left behind. Trials that left the same share one of these."""

    output: str | None = None
    message: str | None = None
    checks: tuple[tuple[str, bool], ...] = ()
    tools: tuple[str, ...] | None = None
    turns: int | None = None
    model: str | None = None
    judge: str | None = None
    score: float | None = None
    input_tokens: int | None = None
    truncated: bool = False

    @property
    def failed_checks(self) -> list[str]:
        return [name for name, passed in self.checks if not passed]


_NO_EVIDENCE = tuple(Evidence())


@dataclass(slots=True)
class Run:
    source: Path | None = None
    label: str = ""  # from LABEL=PATH: the variant that its trials belong to
    suite: str | None = None
    name: str | None = None
    own_name: str | None = None  # the one that its file gave, if a CI run's has replaced that
    time: datetime | None = None
    commit: str | None = None
    shard: Shard | None = None
    selection: str | None = None
    design: Design | None = None
    trials: int = 0
    replayed: str | None = None  # how it is known to come from another tool's cache
    incomplete: str | None = None  # how it is known to be cut short


class CaseTrials:
    """The trials of one variant of one case, in the order they arrived."""

    __slots__ = (
        "_evidence",
        "_hash",
        "_table",
        "durations",
        "file",
        "hashes",
        "key",
        "not_a_test",
        "origins",
        "outcomes",
        "reused_from",
        "runs",
    )

    def __init__(self, key: CaseKey, table: list[Evidence]) -> None:
        self.key = key
        self.outcomes = bytearray()
        self.origins = bytearray()
        self.runs = array("I")
        self.durations = array("f")  # NaN where unknown
        self.file: str | None = None
        self.hashes: tuple[tuple[int, str], ...] = ()  # each, with the position where it starts
        self.reused_from: dict[int, str] | None = None  # by position: the run that paid for it
        self.not_a_test = False
        self._hash: str | None = None  # the latest
        self._evidence = array("I")
        self._table = table

    def __len__(self) -> int:
        return len(self.outcomes)

    def evidence(self) -> Iterator[Evidence]:
        return map(self._table.__getitem__, self._evidence)

    def distinct_evidence(self) -> Iterator[Evidence]:
        return map(self._table.__getitem__, set(self._evidence))

    def evidence_counts(self) -> Iterator[tuple[int, Evidence, int]]:
        """Each outcome and evidence that came together, and how often; the earliest first."""
        counts = Counter(zip(self.outcomes, self._evidence, strict=True))
        return ((outcome, self._table[index], n) for (outcome, index), n in counts.items())

    def _note_facts(self, trial: Trial) -> None:
        """Those that seldom change. Call it before the trial is appended."""
        if trial.reused_from:
            self.reused_from = self.reused_from or {}
            self.reused_from[len(self)] = trial.reused_from
        self.file = trial.file or self.file
        if trial.hash and trial.hash != self._hash:
            self._hash = trial.hash
            self.hashes += ((len(self), trial.hash),)
        self.not_a_test |= trial.not_a_test

    def _drop_runs_from(self, first: int) -> None:
        while self.runs and self.runs[-1] >= first:
            for column in (self.outcomes, self.origins, self.runs, self.durations, self._evidence):
                column.pop()
            if self.reused_from:
                self.reused_from.pop(len(self), None)
        self.hashes = tuple(each for each in self.hashes if each[0] < len(self))
        self._hash = self.hashes[-1][1] if self.hashes else None


class Results:
    """Appendable, from one thread."""

    def __init__(self) -> None:
        self.cases: dict[CaseKey, CaseTrials] = {}
        self.runs: list[Run] = []
        self._evidence = [Evidence()]
        self._evidence_index: dict[tuple[Any, ...], int] = {Evidence(): 0}
        self._shared: dict[Any, Any] = {}  # each text, and each set of checks, once

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.runs)

    @property
    def has_truncated_answers(self) -> bool:
        return any(each.truncated for each in self._evidence)

    def start_run(self, run: Run) -> int:
        self.runs.append(run)
        return len(self.runs) - 1

    def add(self, trial: Trial, run: int) -> None:
        self.add_all((trial,), run)

    def add_all(self, trials: Sequence[Trial], run: int) -> None:
        """Every trial passes through this loop, so it calls nothing that it need not."""
        self.runs[run].trials += len(trials)
        label, nan = self.runs[run].label, math.nan
        # Plain tuples are quicker to make than named ones, and equal to them.
        case_of = cast("dict[tuple[str, str], CaseTrials]", self.cases).get
        index_of = self._evidence_index.get
        for trial in trials:
            variant = trial.variant
            if label:
                variant = f"{label}/{variant}" if variant else label
            own = case_of((trial.case, variant))
            if own is None:
                key = CaseKey(trial.case, variant)
                own = self.cases[key] = CaseTrials(key, self._evidence)
            evidence = (
                trial.output,
                trial.message,
                tuple(trial.checks.items()) if trial.checks else (),
                trial.tools,
                trial.turns,
                trial.model,
                trial.judge,
                trial.score,
                trial.input_tokens,
                trial.truncated,
            )
            index = 0 if evidence == _NO_EVIDENCE else index_of(evidence)
            if index is None:
                index = self._intern(evidence)
            if (
                trial.file != own.file
                or trial.hash != own._hash
                or trial.reused_from
                or trial.not_a_test
            ):
                own._note_facts(trial)
            own.outcomes.append(_OUTCOMES[trial.outcome])
            own.origins.append(ORIGINS[trial.origin])
            own.runs.append(run)
            own.durations.append(nan if trial.duration is None else trial.duration)
            own._evidence.append(index)

    def drop_runs_from(self, first: int) -> None:
        """Forget the newest runs, so that a file that turns out unreadable leaves nothing."""
        del self.runs[first:]
        for key, trials in list(self.cases.items()):
            trials._drop_runs_from(first)
            if not trials:
                del self.cases[key]

    def _intern(self, fields: tuple[Any, ...]) -> int:
        share = self._shared.setdefault
        output, message, checks, tools, turns, model, judge, *numbers = fields
        evidence = Evidence._make(
            (
                share(output, output),
                share(message, message),
                share(checks, checks),
                share(tools, tools),
                turns,
                share(model, model),
                share(judge, judge),
                *numbers,
            )
        )
        self._evidence_index[evidence] = len(self._evidence)
        self._evidence.append(evidence)
        return len(self._evidence) - 1
