"""Cases in a JSON Lines or CSV file. Each comes with the line that it starts on."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flaketui.fileio.files import read_text
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import clip
from flaketui.runner.suite.checks import CHECKS
from flaketui.runner.suite.documents import located, parse_json
from flaketui.runner.suite.templates import names_in

_TABLES = (".csv", ".tsv")
SUFFIXES = (".jsonl", ".ndjson", *_TABLES)
_COLUMNS = ("id", "prompt", "sets", *CHECKS)
_LONGEST_CELL = 2**31 - 1

Row = tuple[int, list[str]]


def read_case_file(path: Path, variables: set[str]) -> Iterator[tuple[int, object]]:
    """`variables` are those that the suite's templates use."""
    if path.suffix.lower() not in SUFFIXES:
        fix = f"Its name must end in one of: {', '.join(SUFFIXES)}."
        raise FlaketuiError("this is not a file of cases", fix, file=path)
    text = re.sub(r"\r\n?", "\n", read_text(path).text)
    if path.suffix.lower() in _TABLES:
        yield from _table_cases(table_rows(text, path), path, variables)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, parse_json(line, path, number)


def table_rows(text: str, path: Path) -> list[Row]:
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    heading = next((line for line in text.split("\n") if line.strip(' ,;\t"')), "")
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=max(",;\t", key=heading.count),
        skipinitialspace=True,
        strict=True,
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'Close each quote, and write a quote inside a cell as "".'
        raise FlaketuiError(
            f"this is not CSV ({error})", fix, file=path, place=f"line {line}"
        ) from error
    return rows


def _table_cases(rows: list[Row], path: Path, variables: set[str]) -> Iterator[tuple[int, object]]:
    if not rows:
        return
    (line, heading), *body = rows
    variables = variables | names_in([cells for _, cells in body])
    with located(path, f"line {line}"):
        columns = _columns(heading, variables)
    for line, cells in body:
        with located(path, f"line {line}"):
            case = _case(columns, cells, variables)
        yield line, case


def _columns(heading: list[str], variables: set[str]) -> list[str]:
    names = [cell.strip() for cell in heading]
    columns = [name if name in variables else re.sub("[ -]", "_", name.lower()) for name in names]
    if "id" not in columns:
        fix = "Start the file with a row of column names, such as id,prompt,contains."
        raise FlaketuiError('there is no "id" column', fix)
    known = [*_COLUMNS, *variables]
    for name in filter(None, columns):
        if name.startswith("#"):
            continue
        if name not in known:  # it may be a mistyped check
            fix = f"Use it in a template as {{{{{name}}}}}, or start its name with # to ignore it."
            problem = f'column "{clip(name, 80)}" is neither a check nor a variable'
            raise FlaketuiError(problem, did_you_mean(name, known, fix))
        if name not in CHECKS and columns.count(name) > 1:
            raise FlaketuiError(f'column "{name}" is given twice', "Keep one.")
    return columns


def _argument(check: str, cell: str) -> object:
    if check == "calls_before":
        return re.findall(r"[^\s,;]+", cell)
    if check == "not_contains" and re.fullmatch(r'\[\s*"[^"]*"(\s*,\s*"[^"]*")+\s*\]', cell):
        raise FlaketuiError(
            "a cell is one text, not a list", "Give not_contains a column for each."
        )
    if check == "tool_args":
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return True if check == "is_json" and cell.lower() == "true" else cell


def _case(columns: list[str], cells: list[str], variables: set[str]) -> dict[str, Any]:
    unnamed = [cell for at, cell in enumerate(cells) if at >= len(columns) or not columns[at]]
    if any(cell.strip() for cell in unnamed):
        fix = 'Put a cell that holds the separator in "quotes", and name every column.'
        raise FlaketuiError("a cell has no column", fix)
    case: dict[str, Any] = {}
    checks: dict[str, list[object]] = {}
    for name, cell in zip(columns, cells, strict=False):
        if name in variables:
            case.setdefault("vars", {})[name] = cell
        if not cell.strip():
            continue
        if name in CHECKS:
            is_names = name in ("calls", "never_calls")
            parts = re.findall(r"[^\s,;]+", cell) if is_names else [_argument(name, cell.strip())]
            checks.setdefault(name, []).extend(parts)
        elif name == "sets":
            case[name] = re.findall(r"[^\s,;]+", cell)
        elif name in ("id", "prompt"):
            case[name] = cell.strip() if name == "id" else cell
    case["checks"] = {name: each[0] if len(each) == 1 else each for name, each in checks.items()}
    return case
