"""CSV and TSV with a case column and an outcome column, as people and spreadsheets save them."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flaketui.fileio.csv_files import CsvRow, CsvTable, column_name, find_table
from flaketui.fileio.decoding import decode
from flaketui.fileio.times import is_day_first, parse_duration, parse_time
from flaketui.model.errors import FlaketuiError, located
from flaketui.model.run import Run
from flaketui.model.text import clip
from flaketui.model.transcript import as_data
from flaketui.model.trial import RECORD_FORMAT, Header, Trial
from flaketui.readers.formats.record_fields import OUTCOME_WORDS, record_from
from flaketui.readers.formats.records import RecordSection
from flaketui.readers.formats.table_columns import (
    TEXT_FIELDS,
    column_names,
    field_columns,
    has_generic_names,
    is_header,
    outcome_cells,
)
from flaketui.readers.overlap.related_logs import LoggedTrial, TaskLog
from flaketui.readers.parsing import json_text
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, scored_batch
from flaketui.readers.source import Source

NAME = "CSV"
JSON_KEYS = ()
SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
HOW_TO_NAME = 'A table needs a header row with "case" and "outcome", and pass or fail in each row.'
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
_THOUSANDS_MARK = re.compile(r"\s(?=\d{3})|,(?=\d{3}.*\.)|\.(?=\d{3}.*,)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def recognises(source: Source) -> bool:
    if json_text.starts_like_json(source) or source.opening.startswith("<"):
        return False
    table = find_table(source.opening, source.path, is_header)
    if table is None:
        return False
    if table.header_line > 1 and source.suffix not in (*SUFFIXES, ".txt", ""):
        return False  # a log may quote a table
    if table.separator == "|" and not table.header[0] and source.suffix not in SUFFIXES:
        return False  # a table in Markdown
    names = column_names(table)
    if {"case", "outcome"} <= set(names):
        return True
    said = outcome_cells(table)
    if "status" in names and said & _CALL_ENDED and any(map(_SCORE_COLUMN.search, names)):
        return True
    words = said & OUTCOME_WORDS.keys()
    if source.is_named or not has_generic_names(names):
        return bool(words)
    return any(word in ("pass", "passed") or OUTCOME_WORDS[word] == "fail" for word in words)


def read(source: Source) -> Iterator[TrialBatch]:
    table = find_table(decode(source.data()).text, source.path, is_header)
    if table is None:
        raise source.error("it has no header row", HOW_TO_NAME)
    names = column_names(table)
    with located(source.path, f"line {table.header_line}"):
        columns = field_columns(names)
    settings = {name: names.index(name) for name in _SETTINGS if name in names}
    if "variant" in names:
        settings = {}
    if not source.is_named and has_generic_names(names):
        source.notes.append(
            'This table was read as trials. If that is right, name its columns "case" and '
            '"outcome".'
        )
    scores = _score_columns(source, table, columns)
    trials = _trials(table, columns, scores)
    if scores:
        trials = _scored(source, list(trials))
    # Each browser or model has runs of its own, as if it had its own file.
    sections: dict[tuple[str, ...], RecordSection] = {}
    logs: dict[int, TaskLog] = {}
    for row, trial in trials:
        values = tuple(row.cells[at].strip() for at in settings.values())
        if values not in sections:
            sections[values] = RecordSection(source, Header(RECORD_FORMAT), 1)
        [batch] = sections[values].batches([trial], row.line)
        if settings:
            if id(batch.run) not in logs:
                logs[id(batch.run)] = _task_log(batch.run, dict(zip(settings, values, strict=True)))
            logs[id(batch.run)].samples.append(
                LoggedTrial(trial.case, None, None, is_spoiled=False)
            )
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
    names, status = column_names(table), columns["outcome"]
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
    rows = [ScoredTrial(trial, trial.outcome == "error", pass_fail) for _, trial in trials]
    scored = scored_batch(source, source.new_run(), rows).trials
    return zip((row for row, _ in trials), scored, strict=True)


def _score(cell: str, separator: str) -> float | None:
    word = cell.strip().lower()
    if OUTCOME_WORDS.get(word) in ("pass", "fail"):
        return float(OUTCOME_WORDS[word] == "pass")
    return _number("score", word, separator) if word else None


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
        key: cell if key in TEXT_FIELDS else cell.strip()
        for key, cell in cells.items()
        if cell.strip()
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
