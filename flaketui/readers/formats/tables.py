"""CSV and TSV with a case column and an outcome column, as people and spreadsheets save them."""

import contextlib
import json
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flaketui.fileio.csv_files import CsvRow, CsvTable, column_name, find_table
from flaketui.fileio.decoding import decode
from flaketui.fileio.times import is_day_first, parse_duration, parse_time
from flaketui.model.errors import FlaketuiError, located
from flaketui.model.results import Run
from flaketui.model.text import clip
from flaketui.model.transcript import as_data
from flaketui.model.trial import RECORD_FORMAT, Header, Trial
from flaketui.model.words import some_of
from flaketui.readers.formats.record_fields import OUTCOME_WORDS, record_from
from flaketui.readers.formats.records import Section
from flaketui.readers.overlap.related_logs import Sample, TaskLog
from flaketui.readers.parsing import json_text
from flaketui.readers.reader import Batch
from flaketui.readers.scoring import Row, scored_batch
from flaketui.readers.source import Source

NAME = "CSV"
JSON_KEYS = ()
SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
HOW_TO_NAME = 'A table needs a header row with "case" and "outcome", and pass or fail in each row.'
# For each of the two columns, its names, from the surest to the least sure.
_CASE = (
    ("case",),
    ("caseid", "casename", "test", "testname", "testcase", "testid"),
    ("name", "id"),
)
_OUTCOME = (("outcome",), ("result", "status", "verdict", "passed", "pass", "success", "passfail"))
_GROUPS = ("classname", "class", "suite", "testsuite")
_COUNTS = {"failed", "failures", "fails", "runs", "trials", "total"}
# Columns that make variants where their values differ, within a table or between tables.
_SETTINGS = (
    *("os", "system", "operatingsystem", "platform", "device", "browser", "browsername"),
    *("provider", "model", "modelname", "env", "environment"),
    *("python", "pythonversion", "node", "nodeversion"),
)
# A tracing tool's "status" says only whether the call ended. Its verdict is in a column of scores.
_CALL_ENDED = {"success", "succeeded", "ok", "complete", "completed", "finished", "done", "unset"}
_SCORE_COLUMN = re.compile(r"score|correct|accura|^feedback|^eval")
_EVERYDAY_WORDS = {"ok", "true", "false", "yes", "no", "y", "n"}
_TEXTS = ("output", "message")
# Columns that only explain a trial, each with its names. Of several, the first is taken.
_EVIDENCE = {
    "input": ("input", "question", "prompt"),
    "expected": ("expected", "expectedoutput", "expectedanswer", "expectedresult"),
    "context": ("context",),
    "transcript": ("transcript",),
    "trace": ("trace", "stacktrace", "traceback"),
}
_WORDS = ("variant", "origin", "run", "time", "commit", "model", "judge", "hash", "file")
_NUMBERS = ("duration", "score")
_THOUSANDS_MARK = re.compile(r"\s(?=\d{3})|,(?=\d{3}.*\.)|\.(?=\d{3}.*,)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def recognises(source: Source) -> bool:
    if json_text.starts_like_json(source) or source.opening.startswith("<"):
        return False
    table = find_table(source.opening, source.path, _is_header)
    if table is None:
        return False
    if table.header_line > 1 and source.suffix not in (*SUFFIXES, ".txt", ""):
        return False  # a log may quote a table
    if table.separator == "|" and not table.header[0] and source.suffix not in SUFFIXES:
        return False  # a table in Markdown
    names = _names(table)
    if {"case", "outcome"} <= set(names):
        return True
    said = _words_for_outcomes(table)
    if "status" in names and said & _CALL_ENDED and any(map(_SCORE_COLUMN.search, names)):
        return True
    words = said & OUTCOME_WORDS.keys()
    if source.is_named or not _could_be_anything(names):
        return bool(words)
    return any(word in ("pass", "passed") or OUTCOME_WORDS[word] == "fail" for word in words)


def read(source: Source) -> Iterator[Batch]:
    table = find_table(decode(source.data()).text, source.path, _is_header)
    if table is None:
        raise source.error("it has no header row", HOW_TO_NAME)
    names = _names(table)
    with located(source.path, f"line {table.header_line}"):
        columns = _columns(names)
    settings = {name: names.index(name) for name in _SETTINGS if name in names}
    if "variant" in names:
        settings = {}
    if not source.is_named and _could_be_anything(names):
        source.notes.append('Read as trials. If it is, name its columns "case" and "outcome".')
    scores = _score_columns(source, table, columns)
    trials = _trials(table, columns, scores)
    if scores:
        trials = _scored(source, list(trials))
    # Each browser or model has runs of its own, as if it had its own file.
    sections: dict[tuple[str, ...], Section] = {}
    logs: dict[int, TaskLog] = {}
    for row, trial in trials:
        values = tuple(row.cells[at].strip() for at in settings.values())
        if values not in sections:
            sections[values] = Section(source, Header(RECORD_FORMAT), 1)
        [batch] = sections[values].batches([trial], row.line)
        if settings:
            if id(batch.run) not in logs:
                logs[id(batch.run)] = _task_log(batch.run, dict(zip(settings, values, strict=True)))
            logs[id(batch.run)].samples.append(Sample(trial.case, None, None, is_spoiled=False))
        yield batch
    source.task_logs += logs.values()


def _task_log(run: Run, settings: dict[str, str]) -> TaskLog:
    """Tables with the same columns are taken for the same task."""
    return TaskLog(run, f"table of {', '.join(settings)}", None, settings, settings.keys(), [])


def _trials(
    table: CsvTable, columns: dict[str, int], scores: dict[str, int]
) -> Iterator[tuple[CsvRow, Trial]]:
    day_first = None
    if "time" in columns:
        day_first = is_day_first(row.cells[columns["time"]] for row in table.rows())
    for row in table.rows():
        try:
            _refuse_joined_rows(row, table, columns["outcome"])
            fields = _fields({key: row.cells[at] for key, at in columns.items()}, table.separator)
            if day_first is not None and "time" in fields:
                fields["time"] = parse_time(fields["time"], day_first=day_first).isoformat()
            if scores:
                fields["outcome"] = "pass" if fields["outcome"].lower() in _CALL_ENDED else "error"
                fields["score"] = None
                fields["scores"] = {
                    name: _score(row.cells[at], table.separator) for name, at in scores.items()
                }
            trial = record_from(fields, is_first=False)
        except FlaketuiError as error:
            raise table.error(error.problem, error.fix, row.line) from error
        assert isinstance(trial, Trial)  # it has a case, so it is no header
        yield row, trial


def _score_columns(source: Source, table: CsvTable, columns: dict[str, int]) -> dict[str, int]:
    """Return the columns of scores, if they decide the outcomes and a "status" column does not."""
    names, status = _names(table), columns["outcome"]
    if names[status] != "status":
        return {}
    scores = {
        cell.strip(): at
        for at, cell in enumerate(table.header)
        if _SCORE_COLUMN.search(names[at]) or cell.strip() == source.scoring.scorer
    }
    filled = set()
    for row in table.rows() if scores else ():
        word = row.cells[status].strip().lower()
        for name, at in list(scores.items()):
            try:
                if _score(row.cells[at], table.separator) is not None:
                    filled.add(name)
                    if word not in _CALL_ENDED and OUTCOME_WORDS.get(word) in ("pass", "fail"):
                        return {}  # a call that failed has no score, so this is a verdict
            except FlaketuiError:
                del scores[name]  # it holds a judge's comments, say
    return {name: at for name, at in scores.items() if name in filled}


def _scored(source: Source, trials: list[tuple[CsvRow, Trial]]) -> Iterator[tuple[CsvRow, Trial]]:
    """Decide each trial whose call ended by its scores, as for an eval tool's file."""
    values = defaultdict(set)
    for _, trial in trials:
        for name, score in (trial.scores or {}).items():
            values[name].add(score)
    pass_fail = {name for name, seen in values.items() if seen <= {0, 1, None}}
    if not pass_fail and source.scoring.threshold is None:
        problem = 'its "status" may say only that each call ended, and its scores have no threshold'
        fix = 'Say what passes with --threshold. If "status" is the verdict, name it "outcome".'
        raise source.error(problem, fix)
    rows = [Row(trial, trial.outcome == "error", pass_fail) for _, trial in trials]
    scored = scored_batch(source, source.new_run(), rows).trials
    return zip((row for row, _ in trials), scored, strict=True)


def _score(cell: str, separator: str) -> float | None:
    word = cell.strip().lower()
    if OUTCOME_WORDS.get(word) in ("pass", "fail"):
        return float(OUTCOME_WORDS[word] == "pass")
    return _number("score", word, separator) if word else None


def _names(table: CsvTable) -> list[str]:
    return [column_name(cell) for cell in table.header]


def _is_header(names: list[str]) -> bool:
    return bool(_candidates(names, _CASE) and _candidates(names, _OUTCOME))


def _could_be_anything(names: list[str]) -> bool:
    """Names such as "name" and "status" head many a table that is not about tests."""
    return not _candidates(names, (*_CASE[:2], _GROUPS, ("pass", "passed", "passfail")))


def _words_for_outcomes(table: CsvTable) -> set[str]:
    """Return the cells of the columns that could be the outcome."""
    places = _candidates(_names(table), _OUTCOME)
    words: set[str] = set()
    with contextlib.suppress(FlaketuiError):  # this is only the start of the file
        for row in table.raw_rows():
            words |= {row.cells[at].strip().lower() for at in places if at < len(row.cells)}
    return words


def _candidates(names: list[str], tiers: tuple[tuple[str, ...], ...]) -> list[int]:
    """Return the positions of the columns that are named in the first tier that has any."""
    for tier in tiers:
        if found := [at for at, name in enumerate(names) if name in tier]:
            return found
    return []


def _columns(names: list[str]) -> dict[str, int]:
    """Return the position of each field that the table has."""
    numbered = _candidates([name.rstrip(string.digits) for name in names], _OUTCOME)
    if len(numbered) > 1:
        problem = f"several columns could be the outcome: {some_of([names[at] for at in numbered])}"
        fix = 'Write one row for each trial, and name just one column "outcome".'
        raise FlaketuiError(problem, fix)
    columns = {}
    optional = {key: ((key,),) for key in (*_TEXTS, *_WORDS, *_NUMBERS)}
    for key, tiers in {"case": _CASE, "outcome": _OUTCOME, **optional}.items():
        found = _candidates(names, tiers)
        if len(found) > 1:
            problem = f"several columns could be the {key}: {some_of([names[at] for at in found])}"
            raise FlaketuiError(problem, f'Name just one of them "{key}".')
        if found:
            columns[key] = found[0]
    for key, known in _EVIDENCE.items():
        if found := [names.index(name) for name in known if name in names]:
            columns[key] = found[0]
    groups = [names.index(name) for name in _GROUPS if name in names]
    if groups and "case" not in names:
        columns["group"] = groups[0]
    if names[columns["outcome"]] in ("passed", "pass", "success") and _COUNTS.intersection(names):
        fix = 'Write one row for each trial, with an "outcome" column.'
        raise FlaketuiError("its columns look like counts of trials", fix)
    return columns


def _refuse_joined_rows(row: CsvRow, table: CsvTable, outcome_column: int) -> None:
    """Two stray quotes make one cell of all the rows between them, and hide their outcomes."""
    if len(row.written) == 1:
        return
    first, *others = (line.split(table.separator) for line in row.written)
    rows = [first, *(cells for cells in others if len(cells) <= len(table.header))]
    said = (cells[outcome_column] for cells in rows if len(cells) > outcome_column)
    words = [word for cell in said if (word := cell.strip(' "\n').lower()) in OUTCOME_WORDS]
    # Rows share a vocabulary. Where outcomes are pass and fail, "Well, yes, it is" is a sentence.
    are_everyday = [word in _EVERYDAY_WORDS or word[0].isdigit() for word in words]
    if len(are_everyday) > len(set(are_everyday)):
        problem = f"a quote here runs on to line {row.line + len(row.written) - 1}, over other rows"
        fix = (
            'Put a cell that starts with a quote in quotes, and write its own as "". '
            "If those lines really are one cell, save the trials as JSON Lines."
        )
        raise FlaketuiError(problem, fix)


def _fields(cells: dict[str, str], separator: str) -> dict[str, Any]:
    """Turn a row's cells into the fields of a trial record."""
    fields: dict[str, Any] = {
        key: cell if key in _TEXTS else cell.strip() for key, cell in cells.items() if cell.strip()
    }
    for key in ("case", "outcome"):
        if key not in fields:
            raise FlaketuiError(f"the {key} is empty", "Fill it in, or delete the row.")
    if fields["outcome"][0].isdigit() and column_name(fields["case"]) in ("total", "totals", "sum"):
        raise FlaketuiError("this looks like a row of totals", "Delete the row.")
    if "group" in fields:
        fields["case"] = f"{fields.pop('group')}::{fields['case']}"
    for key in fields.keys() & {"context", "transcript"}:
        with contextlib.suppress(ValueError, RecursionError):
            fields[key] = as_data(json.loads(fields[key]))
    if "duration" in fields:
        fields["duration"] = _number("duration", fields["duration"], separator)
    if "score" in fields:
        fields["score"] = _score(fields["score"], separator)
    return fields


def _number(key: str, cell: str, separator: str) -> float | None:
    if cell.lower() in ("na", "n/a", "#n/a", "nan", "null", "none", "-"):
        return None
    if key == "duration" and (seconds := parse_duration(cell)) is not None:
        return seconds
    if key == "score" and cell.endswith("%"):
        percent = _number(key, cell.rstrip("% "), separator)
        return percent and percent / 100
    # Spreadsheets separate cells with semicolons where the comma is the decimal mark.
    if separator == ";" or not _THOUSANDS_OR_DECIMALS.fullmatch(cell):
        with contextlib.suppress(ValueError):
            return float(_THOUSANDS_MARK.sub("", cell).replace(",", "."))
    fix = "Write a plain number such as 1234.5, with no thousands mark."
    raise FlaketuiError(f'{key} cannot be "{clip(cell, 60)}"', fix)
