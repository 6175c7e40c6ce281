"""A file of outputs with the team's labels: JSON Lines, a JSON list, or a spreadsheet's CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from flaketui.fileio.csv_files import column_name, find_table
from flaketui.fileio.files import read_text
from flaketui.fileio.json_files import parse_json, parse_json_lines
from flaketui.fileio.redaction import hide_in
from flaketui.model.errors import FlaketuiError, file_error, located
from flaketui.model.text import clip, encodable
from flaketui.readers.formats.record_fields import OUTCOME_WORDS
from flaketui.readers.parsing.json_text import as_text

SHAPE = 'A row looks like {"id": "a", "human": true, "judge": false}.'
_SAVE_AS_CSV = 'Save it as CSV, which in Excel is "CSV UTF-8".'
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_JSON_LINES = (".jsonl", ".ndjson", "")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls
# The label is far from the judge's verdict, which would sway whoever gives it.
_COLUMNS = ("id", "human", "output", "prompt", "rubric", "threshold", "case", "judge")
_TEXTS = ("id", "case", "prompt", "rubric", "output")
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class LabelledOutput:
    """One output, with the verdicts of a person and of the judge where they are known."""

    id: str
    case: str | None = None
    prompt: str | None = None
    rubric: str | None = None
    threshold: float | None = None
    output: str | None = None
    human: bool | None = None
    judge: bool | None = None


class Labels(NamedTuple):
    """The content of a file of labels."""

    rows: list[tuple[str, LabelledOutput]]  # each with its place
    not_utf8: FlaketuiError | None  # then its verdicts are sound, but its texts may not be


def read_labels(path: Path) -> Labels:
    """Read a file of labelled outputs. Each row must have an id of its own."""
    file = read_text(path)
    if file.encoded().startswith(_WORKBOOKS):
        raise FlaketuiError("this is a spreadsheet's own format", _SAVE_AS_CSV, file=path)
    rows: dict[str, tuple[str, LabelledOutput]] = {}
    for place, fields in _items(file.text, path):
        with located(path, place):
            row = _row(fields)
            if row.id in rows:
                raise FlaketuiError(f"{rows[row.id][0]} has the same id", "Give each row its own.")
        rows[row.id] = place, row
    if not rows:
        raise FlaketuiError("it has no rows", SHAPE, file=path)
    not_utf8 = None
    if not file.encoding.startswith("utf-"):  # saving it turned other characters into "?"
        problem = "this is not UTF-8, so its outputs cannot be judged as they were"
        not_utf8 = FlaketuiError(problem, _SAVE_AS_CSV, file=path)
    return Labels(list(rows.values()), not_utf8)


def write_labels(path: Path, rows: Sequence[LabelledOutput]) -> None:
    """Write a new file, in the format that its suffix names."""
    items = hide_in([{name: getattr(row, name) for name in _COLUMNS} for row in rows])
    suffix = path.suffix.lower()
    if delimiter := _DELIMITERS.get(suffix):
        table = io.StringIO()
        csv.writer(table, delimiter=delimiter).writerows(
            [items[0], *(map(_cell, item.values()) for item in items)]
        )
        text = "\ufeff" + table.getvalue()  # or Excel would not read it as UTF-8
    elif suffix == ".json":
        text = json.dumps(items, ensure_ascii=False, indent=2) + "\n"
    elif suffix in _JSON_LINES:
        text = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)
    else:
        fix = "Name a .csv, which any spreadsheet opens, or a .tsv, .jsonl or .json."
        raise FlaketuiError(f"labels cannot be written as {suffix}", fix, file=path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            stream.write(encodable(text).encode())
    except FileExistsError as error:
        fix = "It may hold labels: name another file."
        raise FlaketuiError("this already exists", fix, file=path) from error
    except OSError as error:
        raise file_error(error, path, "write") from error


def _cell(value: str | float | None) -> str:
    if isinstance(value, bool):
        return "pass" if value else "fail"
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _items(text: str, path: Path) -> Iterator[tuple[str, object]]:
    """Yield each row's place and fields, whichever format the file has."""
    opening = text.lstrip()[:1]
    if path.suffix.lower() in _DELIMITERS or (opening not in "[{" and ".json" not in path.suffix):
        yield from _table_items(text, path)
    elif opening == "[":
        yield from ((f"item {n}", item) for n, item in enumerate(parse_json(text, path), 1))
    else:
        yield from ((f"line {n}", item) for n, item in parse_json_lines(text, path))


def _table_items(text: str, path: Path) -> Iterator[tuple[str, object]]:
    table = find_table(text, path, lambda names: {"id", "human"} <= set(names))
    if table is None:
        fix = "Start the file with a row of column names, such as id,human,judge."
        raise FlaketuiError('there is no row with the columns "id" and "human"', fix, file=path)
    names = [column_name(cell) for cell in table.header]
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise table.error(f'column "{name}" is given twice', "Keep one.", table.header_line)
    for row in table.rows():
        cells = (cell.removeprefix("'") if _FORMULA.match(cell) else cell for cell in row.cells)
        yield f"line {row.line}", {name: c for name, c in zip(names, cells, strict=True) if c}


def _row(fields: object) -> LabelledOutput:
    if not isinstance(fields, dict):
        raise FlaketuiError("this is not a JSON object", SHAPE)
    given: dict[str, Any] = {key.strip().lower(): value for key, value in fields.items()}
    found = {key: as_text(given.get(key)) for key in _TEXTS}
    texts = {key: encodable(text) for key, text in found.items() if text is not None}
    name = texts.pop("id", "").strip()
    if not name:
        raise FlaketuiError('it needs an "id"', SHAPE)
    human, judge = _verdict(given, "human"), _verdict(given, "judge")
    threshold = _threshold(given.get("threshold"))
    return LabelledOutput(name, **texts, threshold=threshold, human=human, judge=judge)


def _threshold(value: object) -> float | None:
    try:
        return None if value is None else float(str(value).replace(",", "."))
    except ValueError as error:
        problem = f'threshold cannot be "{clip(str(value), 60)}"'
        raise FlaketuiError(problem, "Write a score such as 0.7, or leave it empty.") from error


def _verdict(fields: dict[str, Any], key: str) -> bool | None:
    value = fields.get(key)
    word = "" if value is None else str(value).strip().lower()
    if word and OUTCOME_WORDS.get(word) not in ("pass", "fail"):
        problem = f"{key} cannot be {clip(json.dumps(value, ensure_ascii=False), 60)}"
        raise FlaketuiError(problem, "Write true or false, or pass or fail, or leave it empty.")
    return OUTCOME_WORDS[word] == "pass" if word else None
