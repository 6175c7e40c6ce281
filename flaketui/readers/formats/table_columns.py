"""Which column of a table holds which field of a trial, going by the names in its header."""

import contextlib
import string

from flaketui.fileio.csv_files import CsvTable, column_name
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import some_of

# For each of the two columns, its names, from the surest to the least sure.
_CASE = (
    ("case",),
    ("caseid", "casename", "test", "testname", "testcase", "testid"),
    ("name", "id"),
)
_OUTCOME = (("outcome",), ("result", "status", "verdict", "passed", "pass", "success", "passfail"))
_GROUPS = ("classname", "class", "suite", "testsuite")
_COUNTS = {"failed", "failures", "fails", "runs", "trials", "total"}
TEXT_FIELDS = ("output", "message")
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


def column_names(table: CsvTable) -> list[str]:
    return [column_name(cell) for cell in table.header]


def is_header(names: list[str]) -> bool:
    return bool(_candidates(names, _CASE) and _candidates(names, _OUTCOME))


def has_generic_names(names: list[str]) -> bool:
    """Names such as "name" and "status" head many a table that is not about tests."""
    return not _candidates(names, (*_CASE[:2], _GROUPS, ("pass", "passed", "passfail")))


def outcome_cells(table: CsvTable) -> set[str]:
    """Return the cells of the columns that could be the outcome."""
    places = _candidates(column_names(table), _OUTCOME)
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


def field_columns(names: list[str]) -> dict[str, int]:
    """Return the position of each field that the table has."""
    numbered = _candidates([name.rstrip(string.digits) for name in names], _OUTCOME)
    if len(numbered) > 1:
        problem = f"several columns could be the outcome: {some_of([names[at] for at in numbered])}"
        fix = 'Write one row for each trial, and name just one column "outcome".'
        raise FlaketuiError(problem, fix)
    columns = {}
    optional = {key: ((key,),) for key in (*TEXT_FIELDS, *_WORDS, *_NUMBERS)}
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
    elif "suite" in names:
        columns["suite"] = names.index("suite")
    if names[columns["outcome"]] in ("passed", "pass", "success") and _COUNTS.intersection(names):
        fix = 'Write one row for each trial, with an "outcome" column.'
        raise FlaketuiError("its columns look like counts of trials", fix)
    return columns
