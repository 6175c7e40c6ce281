"""Trial records: JSON Lines or one JSON array, after an optional header."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from itertools import chain, groupby
from typing import Any
from zlib import crc32

import msgspec

from flaketui.fileio.redaction import hide_in_prompting
from flaketui.fileio.times import parse_time
from flaketui.model.errors import FlaketuiError
from flaketui.model.retries import needs_retry
from flaketui.model.run import Run
from flaketui.model.trial import RECORD_FORMAT, Header, Plan, Trial
from flaketui.model.words import some_of
from flaketui.readers.files import foreign
from flaketui.readers.formats.record_fields import EXAMPLE, OUTCOME_WORDS, record_from
from flaketui.readers.formats.record_migration import migrated, needs_migration
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.failures import type_named_in
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import COUNTED_ONCE, Source

NAME = "trial records"
JSON_KEYS = ("case", "outcome")
_OUTCOME_KEYS = ("outcome", "status", "result", "verdict", "passed")
_UNDECODED = (ValueError, RecursionError, msgspec.DecodeError)
_OUR_KEYS = re.compile(r'"(?:case|outcome)"\s*:', re.IGNORECASE)
# A header, some trials, or None for a last line that is cut off, after the line where it starts.
_Numbered = tuple[int, list[Trial] | Header | None]


def recognises(source: Source) -> bool:
    value = json_text.peek(source)
    if isinstance(value, dict) and _is_one_line(source) and _starts_records(source, value):
        return True
    items = value if isinstance(value, list) else [value]
    keys = [{key.strip().lower() for key in item} for item in items[:50] if isinstance(item, dict)]
    return any("outcome" in each and ("case" in each or items is value) for each in keys)


def _is_one_line(source: Source) -> bool:
    """Say whether the first JSON value ends on the line where it starts."""
    first_line, line_end, _ = source.opening.partition("\n")
    return not line_end or first_line.rstrip().endswith("}")


def _starts_records(source: Source, first: dict[str, Any]) -> bool:
    """Say whether a file of JSON Lines with this first line is meant as trial records."""
    if "case" in first or "outcome" in first:
        return True
    if "flaketui" in first:
        return "cases" not in first  # which our other files have, and a header has not
    if _OUR_KEYS.search(source.opening.partition("\n")[2].lstrip().partition("\n")[0]):
        return foreign.format_of(source) is None
    # Misnamed keys get a message, but a log or a data set is no report.
    verdicts = (value for key, value in first.items() if key.strip().lower() in _OUTCOME_KEYS)
    return source.suffix in (".jsonl", ".ndjson") and any(
        str(value).strip().lower() in OUTCOME_WORDS for value in verdicts
    )


def read(source: Source) -> Iterator[TrialBatch]:
    value = json_text.peek(source)
    is_array = isinstance(value, list) and recognises(source)
    if is_array or (isinstance(value, dict) and not _is_one_line(source)):
        unit, records = "item", _items(source)
    else:
        unit, records = "line", _records(source)
    section = RecordSection(source, Header(RECORD_FORMAT), 1, unit)
    for number, record in _without_copies(source, records):
        if isinstance(record, list):
            yield from section.batches(record, number)
        elif isinstance(record, Header):  # Joined files have one in the middle.
            yield from section.finish()
            section = RecordSection(source, record, number, unit)
        else:
            yield section.cut_short(f"it stops in the middle of line {number}")
            return
    yield from section.finish()


def _without_copies(source: Source, records: Iterator[_Numbered]) -> Iterator[_Numbered]:
    """Leave out a named run that was read before, with the same header and the same results."""
    header_id, digest = None, 0
    held: list[_Numbered] = []  # A section whose header was seen before waits here until its end.
    for number, record in chain(records, [(0, None)]):
        if isinstance(record, list):
            if header_id:
                digest += sum(map(_checksum, record))
        else:
            if header_id and source.repeats((header_id, digest)):
                source.notes.append(COUNTED_ONCE)
            else:
                yield from held
            header_id = _identity_of(record) if record else None
            digest, held = 0, []
            if header_id and source.repeats(header_id):
                held.append((number, record))
                continue
        if held:
            held.append((number, record))
        elif number:
            yield number, record


def _identity_of(header: Header) -> bytes | None:
    return sha256(msgspec.json.encode(header)).digest() if header.run else None


def _checksum(trial: Trial) -> int:
    """Return a number that is the same in every process, which the hash of a text is not."""
    texts = f"{trial.case} {trial.variant} {trial.outcome}".encode(errors="surrogatepass")
    return hash((crc32(texts), trial.duration or 0))


def _items(source: Source) -> Iterator[_Numbered]:
    """Yield the records of a JSON array, each with its position."""
    document = json_text.document(source)
    for number, fields in enumerate(document if isinstance(document, list) else [document], 1):
        record = located_record(source, fields, f"item {number}", is_first=number == 1)
        yield number, [record] if isinstance(record, Trial) else record


def _records(source: Source) -> Iterator[_Numbered]:
    """Yield the records of JSON Lines."""
    decode = msgspec.json.Decoder(Trial).decode
    first, is_first = 1, True
    for lines in source.batches_of_lines():
        try:
            trials = list(map(decode, lines))  # Nearly every batch is well formed.
        except _UNDECODED:
            for number, line in enumerate(lines, first):
                try:
                    yield number, [decode(line)]
                except _UNDECODED as error:
                    if json_text.is_blank(source, line):
                        continue
                    is_cut = not is_first and not line.endswith(b"\n") and "truncated" in str(error)
                    yield (
                        number,
                        None if is_cut else _lenient_record(source, line, number, is_first),
                    )
                is_first = False
        else:
            yield first, trials
            is_first = False
        first += len(lines)


def _lenient_record(
    source: Source, line: bytes, number: int, is_first: bool
) -> list[Trial] | Header:
    """Read a line that is a header, or a trial as a person might type it."""
    fields = json_text.parse(source, line, f"Write one trial a line. {EXAMPLE}", number)
    record = located_record(source, fields, f"line {number}", is_first)
    return [record] if isinstance(record, Trial) else record


def located_record(source: Source, fields: Any, place: str, is_first: bool) -> Trial | Header:
    """Return the record that the fields make, or raise an error that names the place."""
    try:
        return record_from(fields, is_first)
    except FlaketuiError as error:
        raise source.error(error.problem, error.fix, place) from error


class RecordSection:
    """Sorts the trials that follow one header into runs, and holds them against its plan."""

    def __init__(self, source: Source, header: Header, line: int, unit: str = "line") -> None:
        self._unit = unit
        self._source = source
        self._header = header
        self._time = self._parse_time(header.time, line)
        self._runs: dict[tuple[str | None, str | None], Run] = {}
        self._planned: Counter[tuple[str, str]] = Counter()
        self._floor_outcomes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def batches(self, trials: list[Trial], line: int) -> Iterator[TrialBatch]:
        """Split trials by run. They are from consecutive lines, of which `line` is the first."""
        if needs_migration(self._header):
            trials = [migrated(trial, self._header) for trial in trials]
        elif self._header.setup is None:  # `flaketui run` fills in every type that there is.
            trials = [_with_type(trial) if trial.message else trial for trial in trials]
        for identity, group in groupby(trials, lambda each: (each.run or each.time, each.commit)):
            alike = list(group)
            if identity not in self._runs:
                first = alike[0]
                time = self._parse_time(first.time, line)
                self._runs[identity] = self._new_run(first.run, time, first.commit)
                self._runs[identity].branch = first.branch or self._header.branch
            yield TrialBatch(self._runs[identity], alike)
            line += len(alike)
        if plan := self._header.plan:
            self._planned.update([(t.case, t.variant) for t in trials if t.origin == "planned"])
            for trial in trials if plan.floors else ():
                if trial.case in plan.floors:
                    self._floor_outcomes[trial.case, trial.variant][trial.outcome] += 1

    def finish(self) -> Iterator[TrialBatch]:
        """Mark the last run as incomplete if the trials fall short of the header's plan."""
        plan = self._header.plan
        if plan is None:
            return
        missing = sum(max(0, plan.runs_of(case) - n) for (case, _), n in self._planned.items())
        unseen = set(plan.cases) - {case for case, _ in self._planned}
        missing += sum(map(plan.runs_of, unseen))
        if missing:
            yield self.cut_short(f"it lacks {missing:,} of its planned trials")
        elif unsettled := self._unsettled_floors(plan):
            yield self.cut_short(f"it stops before the floor of {some_of(unsettled)} was settled")

    def _unsettled_floors(self, plan: Plan) -> list[str]:
        """Return the quarantined cases whose retries had not ended. They must not be excused."""
        unsettled = []
        for (case, _), seen in self._floor_outcomes.items():
            counts = seen["pass"], seen["fail"], seen["error"], seen["skip"]
            if needs_retry(*counts, needed=plan.floors[case]):
                unsettled.append(case)
        return unsettled

    def cut_short(self, how: str) -> TrialBatch:
        """Mark the last run as incomplete. It comes as a batch, since it may be a new run."""
        run = next(reversed(self._runs.values())) if self._runs else self._new_run()
        run.incomplete = self._source.incomplete(how)
        return TrialBatch(run, ())

    def _new_run(
        self, name: str | None = None, time: datetime | None = None, commit: str | None = None
    ) -> Run:
        header = self._header
        return Run(
            self._source.path,
            self._source.label,
            suite=None if header.is_of_tests else header.suite,
            runner=header.suite if header.is_of_tests else None,
            ci_run=header.ci_run,
            ci_attempt=header.ci_attempt,
            has_changes=bool(header.changes),
            name=name or header.run,
            time=time or self._time,
            commit=commit or header.commit,
            branch=header.branch,
            design=header.design,
            prompting=header.prompting and hide_in_prompting(header.prompting),
            shard=header.shard,
            selection=header.selection,
            deselected=header.plan.deselected if header.plan else None,
        )

    def _parse_time(self, text: str | None, line: int) -> datetime | None:
        try:
            return parse_time(text) if text else None
        except FlaketuiError as error:
            raise self._source.error(error.problem, error.fix, f"{self._unit} {line}") from error


def _with_type(trial: Trial) -> Trial:
    """Fill in the failure's type where only the message has it, as in "KeyError: 'hat'"."""
    if trial.failure_type or trial.checks or trial.outcome not in ("fail", "error"):
        return trial
    found = type_named_in(trial.message or "")
    return msgspec.structs.replace(trial, failure_type=found) if found else trial
