"""Every trial that is known, held compactly.

Each case has a column for each small fact about its trials. Equal evidence is held once, and bulky
fields wait on disk. `CaseTrials.trial` puts a whole trial together again.
"""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import not_
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from flaketui.model.case_key import CaseKey, SharedIdKey
from flaketui.model.failure import CheckResult, ErrorKind, Failure
from flaketui.model.identity import canonical_id, portable_id
from flaketui.model.kinds import Kinds, Numbers, Packed
from flaketui.model.run import Run
from flaketui.model.spool import Spool
from flaketui.model.transcript import calls_in
from flaketui.model.trial import Origin, Outcome, Trial

# One byte a trial, so that counting outcomes is `bytes.count`.
PASS, FAIL, ERROR, SKIP = b"PFES"
PLANNED, RETRY, ADAPTIVE, MANUAL = b"pram"
OUTCOMES: dict[Outcome, int] = {"pass": PASS, "fail": FAIL, "error": ERROR, "skip": SKIP}
ORIGINS: dict[Origin, int] = {
    "planned": PLANNED,
    "retry": RETRY,
    "adaptive": ADAPTIVE,
    "manual": MANUAL,
}
OUTCOME_NAMES = {code: name for name, code in OUTCOMES.items()}
_ORIGIN_NAMES = {code: name for name, code in ORIGINS.items()}
_NOT_SPOOLED = -1
_UNKNOWN = math.nan
_SHAREABLE = (str, tuple)
_Redactor = Callable[[Sequence[Trial]], Sequence[Trial]]


class Evidence(NamedTuple):
    """The fields of a trial that the analysis compares. Trials that are alike share one."""

    output: str | None = None
    message: str | None = None
    failure_type: str | None = None
    error_kind: ErrorKind | None = None
    tools: tuple[str, ...] | None = None
    turns: int | None = None
    model: str | None = None
    judge: str | None = None
    truncated: bool = False
    not_a_test: bool = False
    tolerated: bool = False
    fingerprint: str | None = None
    checks: tuple[CheckResult, ...] = ()

    @property
    def failed_checks(self) -> list[str]:
        return [check.name for check in self.checks if not check.passed]


# Where each group of fields lies in a trial. Slicing a tuple is quicker than reading attributes.
_place_of = Trial.__struct_fields__.index
_PLAIN_EVIDENCE = slice(_place_of("output"), _place_of("checks"))
_BULKY = slice(_place_of("trace"), None)
_NOTHING_BULKY = astuple(Trial("bare", "pass"))[_BULKY]


class _Facts(NamedTuple):
    """The fields of a trial that seldom change within a case."""

    file: str | None
    hash: str | None
    reused_from: str | None


class _Shared:
    """What all the cases of one `Results` refer to."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.evidence = [Evidence()]
        self.spool = Spool()


class CaseTrials:
    """The trials of one variant of one case, in the order they arrived."""

    __slots__ = (
        "_evidence",
        "_facts",
        "_named_in",
        "_offsets",
        "_shared",
        "durations",
        "file",
        "has_question",
        "hashes",
        "key",
        "not_a_test",
        "origins",
        "outcomes",
        "reused_from",
        "runs",
        "scores",
        "usage",
    )

    def __init__(self, key: CaseKey, shared: _Shared) -> None:
        self.key = key
        self.outcomes = bytearray()
        self.origins = bytearray()
        self.runs = array("I")
        self.durations = array("f")  # NaN where unknown
        # These columns hold NaN where a trial has no value, and end at the last that has one.
        self.scores: dict[str, array[float]] | None = None
        self.usage: dict[str, array[float]] | None = None  # input_tokens, output_tokens and cost
        self.file: str | None = None
        self.hashes: tuple[tuple[int, str], ...] = ()  # each, after the position where it starts
        self.reused_from: dict[int, str] | None = None  # by position: the run that paid for it
        self.not_a_test = False  # whether any of its trials is none
        self.has_question = False  # whether any has an input, documents or a transcript
        self._facts: _Facts | None = None  # those of the latest trial
        self._named_in = 0  # a bit for each run in which the trials themselves named the suite
        self._evidence = array("I")
        self._offsets: array[int] | None = None  # of the bulky fields in the spool
        self._shared = shared

    def __len__(self) -> int:
        return len(self.outcomes)

    def evidence(self) -> Iterator[Evidence]:
        return map(self._shared.evidence.__getitem__, self._evidence)

    def distinct_evidence(self) -> Iterator[Evidence]:
        return map(self._shared.evidence.__getitem__, set(self._evidence))

    def evidence_counts(self) -> Iterator[tuple[int, Evidence, int]]:
        """Yield each outcome and evidence that came together, and how often, earliest first."""
        counts = Counter(zip(self.outcomes, self._evidence, strict=True))
        for (outcome, index), times in counts.items():
            yield outcome, self._shared.evidence[index], times

    def score(self, position: int, name: str = "score") -> float | None:
        return _number_at(self.scores, name, position)

    def usage_at(self, position: int, name: str) -> float | None:
        """Return that trial's input_tokens, output_tokens or cost."""
        return _number_at(self.usage, name, position)

    def hash_at(self, position: int) -> str | None:
        """Return the hash that the case had in that trial."""
        return next((each for start, each in reversed(self.hashes) if start <= position), None)

    def is_stored(self, position: int) -> bool:
        """Say whether that trial came from the history store, which masks failures."""
        return self._shared.runs[self.runs[position]].is_stored

    def failure(self, position: int) -> Failure | None:
        """Return what went wrong in that trial, or None if it passed or was skipped."""
        if self.outcomes[position] not in (FAIL, ERROR):
            return None
        evidence = self._shared.evidence[self._evidence[position]]
        return Failure(evidence.failure_type, evidence.message, self._bulky(position).get("trace"))

    def trial(self, position: int) -> Trial:
        """Return the whole trial. Its time is that of its run."""
        run = self._shared.runs[self.runs[position]]
        duration = self.durations[position]
        return Trial(
            self.key.id,
            OUTCOME_NAMES[self.outcomes[position]],
            self.key.variant,
            _ORIGIN_NAMES[self.origins[position]],
            duration=None if math.isnan(duration) else float(f"{duration:.7g}"),
            suite=self.key.suite or None,
            run=run.name,
            time=run.time.isoformat() if run.time else None,
            commit=run.commit,
            branch=run.branch,
            file=self.file,
            hash=self.hash_at(position),
            reused_from=self.reused_from.get(position) if self.reused_from else None,
            **self._evidence_fields(position),
            **number_fields(_numbers_at(self.scores, position), _numbers_at(self.usage, position)),
            **self._bulky(position),
        )

    def _evidence_fields(self, position: int) -> dict[str, Any]:
        evidence = self._shared.evidence[self._evidence[position]]
        checks = {check.name: check.passed for check in evidence.checks}
        reasons = {check.name: check.reason for check in evidence.checks if check.reason}
        return evidence._asdict() | {"checks": checks or None, "reasons": reasons or None}

    def _bulky(self, position: int) -> dict[str, Any]:
        offsets = self._offsets or ()
        if position >= len(offsets) or offsets[position] == _NOT_SPOOLED:
            return {}
        values = self._shared.spool.get(offsets[position])
        return dict(zip(Trial.__struct_fields__[_BULKY], values, strict=True))

    def _own_suite(self, run: int) -> str | None:
        """Return the suite that its trials in this run came with, if they came with one."""
        return self.key.suite if self._named_in >> run & 1 else self._shared.runs[run].suite

    # The next three keep parts of a trial that is about to be appended.

    def _keep_facts(self, facts: _Facts) -> None:
        self._facts = facts
        if facts.reused_from:
            self.reused_from = self.reused_from or {}
            self.reused_from[len(self)] = facts.reused_from
            self._facts = None  # so that the next trial is noted too
        self.file = facts.file or self.file
        if facts.hash and not (self.hashes and self.hashes[-1][1] == facts.hash):
            self.hashes += ((len(self), facts.hash),)

    def _keep_numbers(self, numbers: Numbers) -> None:
        score, scores, input_tokens, output_tokens, cost = numbers
        position = len(self.outcomes)
        if scores or score is not None:
            columns = self.scores = self.scores or {}
            if score is not None and "score" not in (scores or ()):
                _put(columns, "score", score, position)
            for name, value in scores.items() if scores else ():
                _put(columns, name, _UNKNOWN if value is None else value, position)
        if not (input_tokens is output_tokens is cost is None):
            columns = self.usage = self.usage or {}
            if input_tokens is not None:
                _put(columns, "input_tokens", input_tokens, position)
            if output_tokens is not None:
                _put(columns, "output_tokens", output_tokens, position)
            if cost is not None:
                _put(columns, "cost", cost, position)

    def _keep_offset(self, offset: int) -> None:
        if self._offsets is None:
            self._offsets = array("q")
        self._offsets.extend(repeat(_NOT_SPOOLED, len(self.outcomes) - len(self._offsets)))
        self._offsets.append(offset)

    def _drop_runs_from(self, first: int) -> None:
        kept = len(self)
        while kept and self.runs[kept - 1] >= first:
            kept -= 1
        if kept == len(self):
            return
        columns: list[Any] = [self.outcomes, self.origins, self.runs, self.durations]
        columns += [self._evidence, self._offsets or []]
        for column in (*columns, *(self.scores or {}).values(), *(self.usage or {}).values()):
            del column[kept:]
        if self.reused_from:
            self.reused_from = {at: run for at, run in self.reused_from.items() if at < kept}
        self.hashes = tuple(each for each in self.hashes if each[0] < kept)
        self._facts = None
        self._named_in &= (1 << first) - 1
        self.not_a_test = any(each.not_a_test for each in self.distinct_evidence())


# A trial's case, outcome, origin and index of its evidence; whether it named its suite; its facts;
# and its offset in the spool.
_Kind = tuple[CaseTrials, int, int, int, bool, _Facts, int | None]
_Columns = dict[str, "array[float]"] | None


def _put(columns: dict[str, "array[float]"], name: str, value: float, position: int) -> None:
    """Append a value to the column of its name. Columns are made only when needed."""
    column = columns.get(name)
    if column is None:
        column = columns[name] = array("d")
    if len(column) < position:
        column.extend(repeat(_UNKNOWN, position - len(column)))
    try:
        column.append(value)
    except OverflowError:  # JSON allows whole numbers of any length
        column.append(_UNKNOWN)


def _number_at(columns: _Columns, name: str, position: int) -> float | None:
    column = columns.get(name, ()) if columns else ()
    if position >= len(column) or math.isnan(column[position]):
        return None
    return column[position]


def _numbers_at(columns: _Columns, position: int) -> dict[str, float]:
    values = {name: _number_at(columns, name, position) for name in columns or ()}
    return {name: value for name, value in values.items() if value is not None}


def number_fields(scores: dict[str, float], usage: dict[str, float]) -> dict[str, Any]:
    """Return a trial's fields for the numbers that were kept of it in columns."""
    named = {name: value for name, value in scores.items() if name != "score"}
    used = {name: value if name == "cost" else int(value) for name, value in usage.items()}
    return {"score": scores.get("score"), "scores": named or None, **used}


class Results:
    """The trials of every case, and the runs that they came from. Only one thread may add.

    A trial without a suite joins the case of its id in whichever suite has one. If several suites
    have that id, it could be of any, so such trials are a case of their own. The order in which
    trials are added does not change the cases.
    """

    def __init__(self) -> None:
        self._shared = _Shared()
        self.cases: dict[CaseKey, CaseTrials] = {}
        self.runs = self._shared.runs
        self._by_id: dict[str, list[CaseTrials]] = {}  # by canonical id
        self._suites: dict[str, set[str]] = {}  # of some of those ids
        self._kinds: Kinds[_Kind] = Kinds()
        self._evidence_index: dict[tuple[Any, ...], int] = {Evidence(): 0}
        self._facts: dict[_Facts, _Facts] = {}
        self._values: dict[Any, Any] = {}  # each text, and each set of checks, once

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.runs)

    @property
    def has_truncated_answers(self) -> bool:
        return any(each.truncated for each in self._shared.evidence)

    def start_run(self, run: Run) -> int:
        """Return the number by which trials are added to this run."""
        self.runs.append(run)
        return len(self.runs) - 1

    def keys_of(self, case: str) -> list[CaseKey]:
        """Return the cases with this id, however it is written, in every suite and variant."""
        return [each.key for each in self._by_id.get(canonical_id(case), ())]

    def add(self, trial: Trial, run: int) -> CaseKey:
        """Add one trial, and return the case that it belongs to."""
        self.add_all((trial,), run)
        return self._case_of(trial, self.runs[run]).key

    def add_all(self, trials: Sequence[Trial], run: int, redact: _Redactor | None = None) -> None:
        """Add trials of one run. Every trial passes through this loop, so it is kept lean.

        Most trials differ from an earlier one only in their numbers. So all the rest is redacted
        and stored once for each kind of trial, and found again by its fingerprint.
        """
        kinds = self._kinds.of(self.runs[run].label, self.runs[run].suite)
        packed = Packed.of(trials)
        found = list(map(kinds.get, packed.fingerprints))
        unseen = {at: trials[at] for at in compress(count(), map(not_, found))}
        if unseen and redact and redact(as_read := list(unseen.values())) is not as_read:
            self.add_all(redact(list(trials)), run)
            return
        self.runs[run].trials += len(trials)
        columns = zip(count(), packed.fingerprints, packed.durations, packed.numbers)
        for at, mark, duration, numbers in columns:
            # A new kind can make the others out of date, so they are then looked up again.
            kind = kinds.get(mark) if unseen else found[at]
            if kind is None:
                kind = self._new_kind(unseen.get(at) or trials[at], mark, self.runs[run])
            case, outcome, origin, evidence, names_suite, facts, offset = kind
            if names_suite:
                case._named_in |= 1 << run
            if facts is not case._facts:
                case._keep_facts(facts)
            if offset is not None:
                case._keep_offset(offset)
            if numbers:
                case._keep_numbers(numbers)
            case._evidence.append(evidence)
            case.outcomes.append(outcome)
            case.origins.append(origin)
            case.runs.append(run)
            case.durations.append(_UNKNOWN if duration is None else duration)

    def compact(self) -> None:
        """Free the memory that only serves to add many trials quickly."""
        self._kinds.clear()

    def count_expected_failures(self) -> None:
        """Turn the skips that stand for expected failures into failures, if their case passed too.

        A test that always fails as expected says nothing. One that sometimes passes is flaky.
        """
        for case in self.cases.values():
            if SKIP in case.outcomes and PASS in case.outcomes:
                for position, evidence in enumerate(case.evidence()):
                    if evidence.tolerated and case.outcomes[position] == SKIP:
                        case.outcomes[position] = FAIL

    def drop_runs_from(self, first: int) -> None:
        """Forget the newest runs, so that a file that turns out unreadable leaves nothing."""
        del self.runs[first:]
        self._kinds.clear()
        for case in list(self.cases.values()):
            case._drop_runs_from(first)
            if not case:
                self.remove(case)

    def sort_into_suites(self, case: str, suite_of: Callable[[int], str | None]) -> None:
        """Give each trial of this id that came without a suite the suite of its run's number."""
        trials = []
        for old in [each for each in self._by_id.get(canonical_id(case), ()) if each]:
            self.remove(old)
            for position, run in enumerate(old.runs):
                variant = old.key.variant
                if label := self.runs[run].label:
                    variant = variant.removeprefix(label).removeprefix("/")
                suite = old._own_suite(run) or suite_of(run)
                trials.append((replace(old.trial(position), variant=variant, suite=suite), run))
        # With several suites, those trials that have none come last, so that they join none.
        suites = self._suites_of(case) | {trial.suite for trial, _ in trials if trial.suite}
        trials.sort(key=lambda each: (len(suites) > 1 and not each[0].suite, each[1]))
        for trial, run in trials:
            self.runs[run].trials -= 1
            self.add(trial, run)

    def _suites_of(self, case: str) -> set[str]:
        """It is kept, since an id may have thousands of variants, and each new one asks."""
        name = canonical_id(case)
        if name not in self._suites:
            self._suites[name] = {key.suite for key in self.keys_of(case) if key.suite}
        return self._suites[name]

    def _case_of(self, trial: Trial, run: Run) -> CaseTrials:
        variant, suite = trial.variant, trial.suite or run.suite or ""
        if run.label:
            variant = f"{run.label}/{variant}" if variant else run.label
        case = self.cases.get((trial.case, variant, suite))  # type: ignore[call-overload]
        if case is None:
            case = self._case_for(trial.case, variant, suite, is_rerun=trial.origin == "manual")
        return case  # type: ignore[no-any-return]

    def _case_for(self, case: str, variant: str, suite: str, is_rerun: bool) -> CaseTrials:
        """Find or make the case of a trial that does not name it by its exact key."""
        same_id = self._by_id.setdefault(canonical_id(case), [])
        suites = self._suites_of(case) if same_id else set()
        if not suite and len(suites) == 1:
            [suite] = suites
        elif suite and same_id and not suites:
            if is_rerun:  # The console is showing these cases, so their keys must not change.
                suite = ""
            else:
                for other in same_id:
                    self._rekey(other, other.key._replace(suite=suite))
        spelling = same_id[0].key.id if same_id else portable_id(case)
        if same_id and (known := self.cases.get(CaseKey(spelling, variant, suite))) is not None:
            return known
        is_shared = suite and suites - {suite}
        key = (SharedIdKey if is_shared else CaseKey)(spelling, variant, suite)
        new = self.cases[key] = CaseTrials(key, self._shared)
        same_id.append(new)
        if suite and suite not in suites:
            self._suites.pop(canonical_id(case), None)
        if is_shared and len(suites) == 1:
            self._tell_apart(same_id[:-1])
        return new

    def _tell_apart(self, cases: list[CaseTrials]) -> None:
        """A second suite has these cases' id: name their own, and take out what it never had."""
        if all(case._own_suite(run) for case in cases for run in set(case.runs)):
            for case in cases:
                self._rekey(case, SharedIdKey(*case.key))
        else:
            self.sort_into_suites(cases[0].key.id, lambda _: None)

    def _rekey(self, case: CaseTrials, key: CaseKey) -> None:
        del self.cases[case.key]
        self.cases[key], case.key = case, key
        self._suites.pop(canonical_id(key.id), None)
        self._kinds.clear()

    def remove(self, case: CaseTrials) -> None:
        """Take a case out. Its trials can still be read, and its runs still count them."""
        del self.cases[case.key]
        self._by_id[canonical_id(case.key.id)].remove(case)
        self._suites.pop(canonical_id(case.key.id), None)
        self._kinds.clear()

    def _new_kind(self, trial: Trial, mark: bytes, run: Run) -> _Kind:
        """Store all that a trial has besides its numbers."""
        if trial.transcript and trial.tools is None and (calls := calls_in(trial.transcript)):
            trial = replace(trial, tools=tuple(call.name for call in calls))
        case, fields = self._case_of(trial, run), astuple(trial)
        case.has_question |= bool(trial.input or trial.context or trial.transcript)
        case.not_a_test |= trial.not_a_test
        facts, bulky = _Facts(trial.file, trial.hash, trial.reused_from), fields[_BULKY]
        kind = (
            case,
            OUTCOMES[trial.outcome],
            ORIGINS[trial.origin],
            self._index_of_evidence(trial, fields[_PLAIN_EVIDENCE]),
            bool(trial.suite),
            self._facts.setdefault(facts, facts),
            None if bulky == _NOTHING_BULKY else self._shared.spool.put(bulky),
        )
        self._kinds.remember(run.label, run.suite, mark, kind)
        return kind

    def _index_of_evidence(self, trial: Trial, plain: tuple[Any, ...]) -> int:
        values = (*plain, trial.check_results if trial.checks else ())
        index = self._evidence_index.get(values)
        if index is None:
            once = self._values.setdefault
            # Not numbers, since 1 and True would stand in for each other.
            evidence = Evidence._make([once(v, v) if type(v) in _SHAREABLE else v for v in values])
            index = self._evidence_index[evidence] = len(self._shared.evidence)
            self._shared.evidence.append(evidence)
        return index
