"""CSV and TSV with a case column and an outcome column, as people and spreadsheets save them."""

import contextlib
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flaketui.fileio.csv_files import CsvRow, CsvTable, column_name, find_table
from flaketui.fileio.decoding import decode
from flaketui.model.errors import FlaketuiError, located
from flaketui.model.text import clip
from flaketui.model.trial import RECORD_FORMAT, Header, Trial
from flaketui.model.words import some_of
from flaketui.readers import json_text
from flaketui.readers.formats.record_fields import OUTCOME_WORDS, record_from
from flaketui.readers.formats.records import Section
from flaketui.readers.reader import Batch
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
_VARIANTS = (
    "os",
    "platform",
    "browser",
    "device",
    "provider",
    "env",
    "environment",
    "python",
    "node",
)
_EVERYDAY_WORDS = {"ok", "true", "false", "yes", "no", "y", "n"}
_TEXTS = ("output", "message")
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
    words = _outcome_words(table)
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
    section = Section(source, Header(RECORD_FORMAT), 1)
    others = {
        name: names.index(name) for name in _VARIANTS if name in names and "variant" not in names
    }
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)  # by column and case
    if not source.is_named and _could_be_anything(names):
        source.notes.append('Read as trials. If it is, name its columns "case" and "outcome".')
    for row in table.rows():
        try:
            _refuse_joined_rows(row, table, columns["outcome"])
            fields = _fields({key: row.cells[at] for key, at in columns.items()}, table.separator)
            trial = record_from(fields, is_first=False)
        except FlaketuiError as error:
            raise table.error(error.problem, error.fix, row.line) from error
        for name, at in others.items():
            seen[name, fields["case"]].add(row.cells[at].strip())
        if isinstance(trial, Trial):
            yield from section.batches([trial], row.line)
    for name in dict.fromkeys(name for (name, _), each in seen.items() if len(each) > 1):
        source.notes.append(
            f'Trials of different "{name}" are pooled. To judge each apart, name that column '
            '"variant".'
        )


def _names(table: CsvTable) -> list[str]:
    return [column_name(cell) for cell in table.header]


def _is_header(names: list[str]) -> bool:
    return bool(_candidates(names, _CASE) and _candidates(names, _OUTCOME))


def _could_be_anything(names: list[str]) -> bool:
    """Names such as "name" and "status" head many a table that is not about tests."""
    return not _candidates(names, (*_CASE[:2], _GROUPS, ("pass", "passed", "passfail")))


def _outcome_words(table: CsvTable) -> set[str]:
    """Return the words for outcomes that are in a column that could be the outcome."""
    places = _candidates(_names(table), _OUTCOME)
    words: set[str] = set()
    with contextlib.suppress(FlaketuiError):  # this is only the start of the file
        for row in table.raw_rows():
            words |= {row.cells[at].strip().lower() for at in places if at < len(row.cells)}
    return words & OUTCOME_WORDS.keys()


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
    for key in _NUMBERS:
        if key in fields:
            fields[key] = _number(key, fields[key], separator)
    return fields


def _number(key: str, cell: str, separator: str) -> float | None:
    if cell.lower() in ("na", "n/a", "#n/a", "nan", "null", "none", "-"):
        return None
    # Spreadsheets separate cells with semicolons where the comma is the decimal mark.
    if separator == ";" or not _THOUSANDS_OR_DECIMALS.fullmatch(cell):
        with contextlib.suppress(ValueError):
            return float(_THOUSANDS_MARK.sub("", cell).replace(",", "."))
    fix = "Write a plain number such as 1234.5, with no unit or thousands mark."
    raise FlaketuiError(f'{key} cannot be "{clip(cell, 60)}"', fix)
