"""CSV and TSV with a case column and an outcome column, as people and spreadsheets save them."""

import contextlib
import io
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, tee
from typing import Any, NamedTuple

from flaketui.model.text import clip, encoding_of
from flaketui.model.trial import RECORD_FORMAT, Header, Trial
from flaketui.model.words import some_of
from flaketui.readers import json_text
from flaketui.readers.formats.record_fields import OUTCOME_WORDS
from flaketui.readers.formats.records import Section, located_record
from flaketui.readers.reader import Batch
from flaketui.readers.source import Source

NAME = "CSV"
JSON_KEYS = ()
SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
HOW_TO_NAME = 'A table needs a header row with "case" and "outcome", and pass or fail in each row.'
_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 50
# For each of the two columns, its names, from the surest to the least sure.
_CASE = (
    ("case",),
    ("caseid", "casename", "test", "testname", "testcase", "testid"),
    ("name", "id"),
)
_OUTCOME = (("outcome",), ("result", "status", "verdict", "passed", "pass", "success", "passfail"))
_GROUPS = ("classname", "class", "suite", "testsuite")
_COUNTS = {"failed", "failures", "fails", "runs", "trials", "total"}
_LEGS = ("os", "platform", "browser", "device", "provider", "env", "environment", "python", "node")
_EVERYDAY_WORDS = {"ok", "true", "false", "yes", "no", "y", "n"}
_TEXTS = ("output", "message")
_WORDS = ("variant", "origin", "run", "time", "commit", "model", "judge", "hash", "file")
_NUMBERS = ("duration", "score")
_AN_OUTCOME_COLUMN = re.compile("|".join(name for tier in _OUTCOME for name in tier), re.IGNORECASE)
_THOUSANDS_MARK = re.compile(r"\s(?=\d{3})|,(?=\d{3}.*\.)|\.(?=\d{3}.*,)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


class _Layout(NamedTuple):
    separator: str
    skipped_lines: int
    names: list[str]


def recognises(source: Source) -> bool:
    if json_text.starts_like_json(source):
        return False
    layout = _layout(source, source.opening)
    if layout is None or (source.suffix not in (*SUFFIXES, ".txt", "") and layout.skipped_lines):
        return False  # a log may quote a table
    if {"case", "outcome"} <= set(layout.names):
        return True
    # "name,status" heads many a table that is not about tests.
    words = _outcome_words(source, layout)
    if source.is_named or not _could_be_anything(layout.names):
        return bool(words)
    return any(word in ("pass", "passed") or OUTCOME_WORDS[word] == "fail" for word in words)


def _could_be_anything(names: list[str]) -> bool:
    return not _candidates(names, (*_CASE[:2], _GROUPS, ("pass", "passed", "passfail")))


def _outcome_words(source: Source, layout: _Layout) -> set[str]:
    """Those at the start of the file, in a column that could be the outcome."""
    import csv

    places, words = _candidates(layout.names, _OUTCOME), set()
    lines = islice(io.StringIO(source.opening, newline=""), layout.skipped_lines + 1, None)
    with contextlib.suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=layout.separator, skipinitialspace=True):
            words |= {cells[at].strip().lower() for at in places if at < len(cells)}
    return words & OUTCOME_WORDS.keys()


def read(source: Source) -> Iterator[Batch]:
    text = _text(source)
    layout = _layout(source, text[: 2 * len(source.head)])
    if layout is None:
        raise source.error("it has no header row", HOW_TO_NAME)
    names = layout.names
    columns = _columns(source, layout)
    group = next((names.index(name) for name in _GROUPS if name in names), None)
    section = Section(source, Header(RECORD_FORMAT), 1)
    legs = {name: names.index(name) for name in _LEGS if name in names and "variant" not in names}
    seen_legs: dict[tuple[str, str], set[str]] = defaultdict(set)  # by column and case
    if not source.is_named and _could_be_anything(names):
        source.notes.append('Read as trials. If it is, name its columns "case" and "outcome".')
    for line, cells in _rows(source, text, layout, columns["outcome"]):
        if "".join(cells).strip() in ("", "```") or _is_header_again(cells, names):
            source.count_blank_line()
            continue
        place = f"line {line}"
        if any(map(str.strip, cells[len(names) :])):
            problem = f"this row has {len(cells)} cells, and the header has {len(names)}"
            raise source.error(problem, "Put quotes around a cell that holds the separator.", place)
        cells += [""] * (len(names) - len(cells))
        fields = _fields(source, {key: cells[at] for key, at in columns.items()}, layout, place)
        if group is not None and "case" not in names and cells[group].strip():
            fields["case"] = f"{cells[group].strip()}::{fields['case']}"
        for name, at in legs.items():
            seen_legs[name, fields["case"]].add(cells[at].strip())
        trial = located_record(source, fields, place, is_first=False)
        if isinstance(trial, Trial):
            yield from section.batches([trial], line)
    for name in dict.fromkeys(name for (name, _), each in seen_legs.items() if len(each) > 1):
        source.notes.append(
            f'Trials of different "{name}" are pooled. To judge each apart, name that column '
            '"variant".'
        )


def _text(source: Source) -> str:
    data = source.data()
    encoding = encoding_of(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise source.error("the UTF-16 text is damaged", "Save it again as UTF-8.") from error
    source.notes.append("It is not UTF-8, and was read as Windows-1252. Save it as CSV UTF-8.")
    return data.decode("cp1252", errors="replace")


def _name(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.lower())


def _is_header_again(cells: list[str], names: list[str]) -> bool:
    return _name(cells[0]) == names[0] and list(map(_name, cells)) == names


def _layout(source: Source, text: str) -> _Layout | None:
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _ROWS_SEARCHED)):
        is_markdown = line.startswith("|") and source.suffix not in SUFFIXES
        if is_markdown or not _AN_OUTCOME_COLUMN.search(line) or line.startswith(("{", "[{", "<")):
            continue
        import csv

        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            names = list(map(_name, cells))
            if _candidates(names, _CASE) and _candidates(names, _OUTCOME):
                return _Layout(separator, number, names)
    return None


def _candidates(names: list[str], tiers: tuple[tuple[str, ...], ...]) -> list[int]:
    by_tier = ([at for at, name in enumerate(names) if name in tier] for tier in tiers)
    return next(filter(None, by_tier), [])


def _columns(source: Source, layout: _Layout) -> dict[str, int]:
    names, place = layout.names, f"line {layout.skipped_lines + 1}"
    columns, unnumbered = {}, [name.rstrip(string.digits) for name in names]
    wanted = {key: ((key,),) for key in (*_TEXTS, *_WORDS, *_NUMBERS)}
    for key, tiers in {"case": _CASE, "outcome": _OUTCOME, **wanted}.items():
        found = _candidates(names, tiers)
        if key == "outcome" and len(numbered := _candidates(unnumbered, tiers)) > 1:
            problem = (
                f"several columns could be the outcome: {some_of([names[at] for at in numbered])}"
            )
            fix = 'Write one row for each trial, and name just one column "outcome".'
            raise source.error(problem, fix, place)
        if len(found) > 1:
            problem = f"several columns could be the {key}: {some_of([names[at] for at in found])}"
            raise source.error(problem, f'Name just one of them "{key}".', place)
        if found:
            columns[key] = found[0]
    if names[columns["outcome"]] in ("passed", "pass", "success") and _COUNTS.intersection(names):
        fix = 'Write one row for each trial, with an "outcome" column.'
        raise source.error("its columns look like counts of trials", fix, place)
    return columns


def _rows(
    source: Source, text: str, layout: _Layout, outcome: int
) -> Iterator[tuple[int, list[str]]]:
    import csv

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines, as_written = tee(islice(io.StringIO(text, newline=""), layout.skipped_lines + 1, None))
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    line = first = layout.skipped_lines + 2
    try:
        for cells in reader:
            written = list(islice(as_written, first + reader.line_num - line))
            if len(written) > 1 and _holds_rows(written, layout, outcome):
                problem = f"a quote here runs on to line {line + len(written) - 1}, over other rows"
                fix = (
                    'Put a cell that starts with a quote in quotes, and write its own as "". '
                    "If those lines really are one cell, save the trials as JSON Lines."
                )
                raise source.error(problem, fix, f"line {line}")
            yield line, cells
            line += len(written)
    except csv.Error as error:
        fix = 'Close each quoted cell, and write a quote inside one as "".'
        raise source.error(f"its quotes do not pair up ({error})", fix, f"line {line}") from error


def _holds_rows(lines: list[str], layout: _Layout, outcome: int) -> bool:
    """Whether a row of several lines is rather several rows, joined by two stray quotes."""
    split = [line.split(layout.separator) for line in lines]
    rows = [split[0], *(cells for cells in split[1:] if len(cells) <= len(layout.names))]
    said = (cells[outcome].strip(' "\r\n').lower() for cells in rows if len(cells) > outcome)
    words = [word for word in said if word in OUTCOME_WORDS]
    # Where the outcomes are pass and fail, "Well, yes, it is" is a sentence.
    kinds = [word in _EVERYDAY_WORDS or word[0].isdigit() for word in words]
    return len(kinds) > len(set(kinds))


def _fields(source: Source, cells: dict[str, str], layout: _Layout, place: str) -> dict[str, Any]:
    fields: dict[str, Any] = {
        key: cell.replace("\r\n", "\n") if key in _TEXTS else cell.strip()
        for key, cell in cells.items()
        if cell.strip()
    }
    for key in ("case", "outcome"):
        if key not in fields:
            raise source.error(f"the {key} is empty", "Fill it in, or delete the row.", place)
    if _name(fields["case"]) in ("total", "totals", "sum") and fields["outcome"][0].isdigit():
        raise source.error("this looks like a row of totals", "Delete the row.", place)
    for key in _NUMBERS:
        if key in fields:
            fields[key] = _number(source, key, fields[key], layout, place)
    return fields


def _number(source: Source, key: str, cell: str, layout: _Layout, place: str) -> float | None:
    """Where commas separate the cells, they are seldom the decimal mark."""
    if cell.lower() in ("na", "n/a", "#n/a", "nan", "null", "none", "-"):
        return None
    try:
        if layout.separator == ";" or not _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            return float(_THOUSANDS_MARK.sub("", cell).replace(",", "."))
    except ValueError:
        pass
    fix = "Write a plain number such as 1234.5, with no unit or thousands mark."
    raise source.error(f'{key} cannot be "{clip(cell, 60)}"', fix, place)
