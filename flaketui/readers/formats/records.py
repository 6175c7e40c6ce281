"""Trial records: JSON Lines or one JSON array, after an optional header."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import compress, groupby
from typing import Any

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import FAIL, PASS, SKIP, Results, Run
from flaketui.model.text import clip
from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR, RECORD_FORMAT, Header, Plan, Trial
from flaketui.model.words import some_of
from flaketui.readers import json_text
from flaketui.readers.formats.record_fields import EXAMPLE, OUTCOME_WORDS, record_from
from flaketui.readers.source import Source, parse_time

SIGNS = ("case", "outcome")
_OUTCOME_KEYS = ("outcome", "status", "result", "verdict", "passed")
_UNDECODED = (ValueError, RecursionError, msgspec.DecodeError)
_SECONDS = re.compile(r"[\d.,]+ ?(m?s|sec)?")
_OUR_KEYS = re.compile(r'"(?:case|outcome)"\s*:', re.IGNORECASE)


def recognises_line(source: Source, first: dict[str, Any]) -> bool:
    if "case" in first or "outcome" in first:
        return True
    if "flaketui" in first:
        return "cases" not in first  # which our other files have, and a header has not
    if _OUR_KEYS.search(source.opening.partition("\n")[2].lstrip().partition("\n")[0]):
        return True
    # Misnamed keys get a message, but a log or a data set is no report.
    verdicts = (value for key, value in first.items() if key.strip().lower() in _OUTCOME_KEYS)
    return source.suffix in (".jsonl", ".ndjson") and any(
        str(value).strip().lower() in OUTCOME_WORDS for value in verdicts
    )


def recognises(document: Any) -> bool:
    items = document if isinstance(document, list) else [document]
    keys = [{key.strip().lower() for key in item} for item in items[:50] if isinstance(item, dict)]
    return any("outcome" in each and ("case" in each or items is document) for each in keys)


def read(source: Source, document: Any, results: Results) -> None:
    section = Section(source, results, Header(RECORD_FORMAT), 1, "item")
    for number, fields in enumerate(document if isinstance(document, list) else [document], 1):
        record = located_record(source, fields, f"item {number}", is_first=number == 1)
        if isinstance(record, Trial):
            section.add(record, number)
        else:
            section.finish()
            section = Section(source, results, record, number, "item")
    section.finish()


def read_lines(source: Source, results: Results) -> None:
    section = Section(source, results, Header(RECORD_FORMAT), 1)
    for number, record in _records(source):
        if isinstance(record, list):
            section.add_all(record, number)
        elif isinstance(record, Header):  # joined files have one in the middle
            section.finish()
            section = Section(source, results, record, number)
        else:
            section.cut_short(f"it stops in the middle of line {number}")
            return
    section.finish()


def _records(source: Source) -> Iterator[tuple[int, list[Trial] | Header | None]]:
    """With the line where each starts. None is a last line that was cut short."""
    decode = msgspec.json.Decoder(Trial).decode
    first, is_first = 1, True
    for lines in source.batches_of_lines():
        try:
            trials = list(map(decode, lines))  # nearly every batch is as `run` writes it
        except _UNDECODED:
            for number, line in enumerate(lines, first):
                try:
                    yield number, [decode(line)]
                except _UNDECODED as error:
                    if json_text.is_blank(source, line):
                        continue
                    is_cut = not is_first and not line.endswith(b"\n") and "truncated" in str(error)
                    yield number, None if is_cut else _as_typed(source, line, number, is_first)
                is_first = False
        else:
            yield first, trials
            is_first = False
        first += len(lines)


def _as_typed(source: Source, line: bytes, number: int, is_first: bool) -> list[Trial] | Header:
    fields = json_text.parse(source, line, f"Write one trial a line. {EXAMPLE}", number)
    record = located_record(source, fields, f"line {number}", is_first)
    return [record] if isinstance(record, Trial) else record


def located_record(source: Source, fields: Any, place: str, is_first: bool) -> Trial | Header:
    try:
        return record_from(fields, is_first)
    except FlaketuiError as error:
        raise source.error(error.problem, error.fix, place) from error


class Section:
    """The trials that follow one header."""

    def __init__(
        self, source: Source, results: Results, header: Header, line: int, unit: str = "line"
    ) -> None:
        self._unit = unit
        self._source = source
        self._results = results
        self._header = header
        self._time = self._parse_time(header.time, line)
        self._runs: dict[tuple[str | None, str | None], int] = {}
        self._planned: Counter[tuple[str, str]] = Counter()

    def add(self, trial: Trial, line: int) -> None:
        self.add_all([trial], line)

    def add_all(self, trials: list[Trial], line: int) -> None:
        """From consecutive lines, of which `line` is the first."""
        for identity, group in groupby(trials, lambda each: (each.run or each.time, each.commit)):
            alike = list(group)
            run = self._runs.get(identity)
            if run is None:
                first = alike[0]
                time = self._parse_time(first.time, line)
                run = self._runs[identity] = self._start_run(first.run, time, first.commit)
            self._results.add_all(alike, run)
            line += len(alike)
        if self._header.plan:
            self._planned.update([(t.case, t.variant) for t in trials if t.origin == "planned"])

    def finish(self) -> None:
        if plan := self._header.plan:
            short = sum(
                max(0, plan.runs_of(case) - done) for (case, _), done in self._planned.items()
            )
            unseen = set(plan.cases) - {case for case, _ in self._planned}
            if missing := short + sum(map(plan.runs_of, unseen)):
                self.cut_short(f"it lacks {missing:,} of its planned trials")
            elif unsettled := self._open_floors(plan):
                self.cut_short(f"it stops before the floor of {some_of(unsettled)} was settled")

    def _open_floors(self, plan: Plan) -> list[str]:
        """Quarantined cases whose retries had not ended, which would else be excused."""
        runs, unsettled = set(self._runs.values()), []
        for key, case in self._results.cases.items() if plan.floors else ():
            if needed := plan.floors.get(key.id):
                own = bytes(compress(case.outcomes, map(runs.__contains__, case.runs)))
                is_over = PASS in own or SKIP in own or len(own) >= MOST_TRIALS_FOR_A_FLOOR
                unsettled += [key.id] if not is_over and 0 < own.count(FAIL) < needed else []
        return unsettled

    def cut_short(self, how: str) -> None:
        run = next(reversed(self._runs.values())) if self._runs else self._start_run()
        self._results.runs[run].incomplete = self._source.incomplete(how)

    def _start_run(
        self, name: str | None = None, time: datetime | None = None, commit: str | None = None
    ) -> int:
        header = self._header
        run = Run(
            self._source.path,
            self._source.label,
            header.suite,
            design=header.design,
            shard=header.shard,
            selection=header.selection,
        )
        run.name, run.time, run.commit = (
            name or header.run,
            time or self._time,
            commit or header.commit,
        )
        return self._results.start_run(run)

    def _parse_time(self, text: str | None, line: int) -> datetime | None:
        try:
            return parse_time(text) if text else None
        except ValueError as error:
            problem = f'time cannot be "{clip(text or "", 60)}"'
            fix = 'Write it as ISO 8601, such as "2027-01-24T09:30:00Z".'
            if _SECONDS.fullmatch(text or ""):
                fix += ' If it is how long the trial took, name it "duration", in seconds.'
            raise self._source.error(problem, fix, f"{self._unit} {line}") from error
