"""Cases in a JSON Lines or CSV file. Each comes with the line that it starts on."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flaketui.fileio.csv_files import find_table
from flaketui.fileio.files import read_text
from flaketui.fileio.json_files import parse_json_lines
from flaketui.model.errors import FlaketuiError, did_you_mean, located
from flaketui.model.text import clip
from flaketui.runner.suite.checks import CHECKS
from flaketui.runner.suite.templates import names_in

_TABLES = (".csv", ".tsv")
SUFFIXES = (".jsonl", ".ndjson", *_TABLES)
_COLUMNS = ("id", "prompt", "sets", *CHECKS)
_NAME = re.compile(r"[^\s,;]+")  # one of several in a cell
_LIST_OF_TEXTS = re.compile(r'\[\s*"[^"]*"(\s*,\s*"[^"]*")+\s*\]')


def read_case_file(path: Path, variables: set[str]) -> Iterator[tuple[int, object]]:
    """Yield each case as JSON would have it. `variables` are those that the templates use."""
    if path.suffix.lower() not in SUFFIXES:
        fix = f"Its name must end in one of: {', '.join(SUFFIXES)}."
        raise FlaketuiError("this is not a file of cases", fix, file=path)
    text = read_text(path).text
    if path.suffix.lower() in _TABLES:
        return _table_cases(text, path, variables)
    return parse_json_lines(text, path)


def _table_cases(text: str, path: Path, variables: set[str]) -> Iterator[tuple[int, object]]:
    table = find_table(text, path, lambda names: "id" in names)
    if table is None:
        fix = "Start the file with a row of column names, such as id,prompt,contains."
        raise FlaketuiError('there is no "id" column', fix, file=path)
    rows = list(table.rows())
    variables = variables | names_in([row.cells for row in rows])
    with located(path, f"line {table.header_line}"):
        columns = _columns(table.header, variables)
    for row in rows:
        with located(path, f"line {row.line}"):
            case = _case(columns, row.cells, variables)
        yield row.line, case


def _columns(header: list[str], variables: set[str]) -> list[str]:
    """Return the name of each column. A variable keeps its spelling, and the rest get ours."""
    names = [cell.strip() for cell in header]
    columns = [name if name in variables else re.sub("[ -]", "_", name.lower()) for name in names]
    known = [*_COLUMNS, *variables]
    for name in columns:
        if not name or name.startswith("#"):
            continue
        if name not in known:  # it may be a mistyped check
            fix = f"Use it in a template as {{{{{name}}}}}, or start its name with # to ignore it."
            problem = f'column "{clip(name, 80)}" is neither a check nor a variable'
            raise FlaketuiError(problem, did_you_mean(name, known, fix))
        if name not in CHECKS and columns.count(name) > 1:
            raise FlaketuiError(f'column "{name}" is given twice', "Keep one.")
    return columns


def _case(columns: list[str], cells: list[str], variables: set[str]) -> dict[str, Any]:
    case: dict[str, Any] = {}
    checks: dict[str, list[object]] = {}
    for name, cell in zip(columns, cells, strict=True):
        if name in variables:
            case.setdefault("vars", {})[name] = cell
        if not cell.strip():
            continue
        if not name:
            fix = 'Put a cell that holds the separator in "quotes", and name every column.'
            raise FlaketuiError("a cell has no column", fix)
        if name in CHECKS:
            checks.setdefault(name, []).extend(_arguments(name, cell.strip()))
        elif name == "sets":
            case[name] = _NAME.findall(cell)
        elif name in ("id", "prompt"):
            case[name] = cell.strip() if name == "id" else cell
    case["checks"] = {name: each[0] if len(each) == 1 else each for name, each in checks.items()}
    return case


def _arguments(check: str, cell: str) -> list[object]:
    """Return what one cell adds to a check's list of arguments."""
    if check in ("calls", "never_calls"):
        return _NAME.findall(cell)
    if check == "calls_before":
        return [_NAME.findall(cell)]
    if check == "is_json" and cell.lower() == "true":
        return [True]
    if check == "not_contains" and _LIST_OF_TEXTS.fullmatch(cell):
        fix = "Give not_contains a column for each."
        raise FlaketuiError("a cell is one text, not a list", fix)
    if check == "tool_args":
        with contextlib.suppress(ValueError, RecursionError):
            return [json.loads(cell)]
    return [cell]
