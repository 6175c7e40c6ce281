"""The list of formats, and the choice of a reader for a file."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import cast

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError
from flaketui.readers.files import foreign
from flaketui.readers.formats import records, tables
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.parsing import json_text, xml_text
from flaketui.readers.reader import Reader
from flaketui.readers.source import Source

# Modules in `formats/`. The first that recognises a file reads it, and later ones are not imported.
FORMATS = (
    "junit.reader",
    "records",
    "ctrf",
    "jest",
    "playwright",
    "go",
    "trx",
    "promptfoo.reader",
    "inspect_ai.reader",
    "pydantic_evals",
    "deepeval",
    "lm_eval",
    "flakelens",
    "tables",
)

_FIX_JSON = "Write the report again. If you typed it, look for a stray or missing comma."
_JSON_LINES = (".jsonl", ".ndjson")
_ZIPS = (".zip", ".eval")
# These are zips too, but they hold programs and documents.
_PACKAGES = {".jar", ".war", ".aar", ".apk", ".whl", ".egg", ".nupkg", ".xlsx", ".ods", ".docx"}
_JUNIT_WORDS = re.compile(r"<testcase [^>]*classname=|</testcase>\s*</testsuite>")
_RECORD_START = re.compile(r'\{[^\n]*?"(?:case|outcome)"\s*:|\{ *"flaketui" *: *\d')


class NotResults(FlaketuiError):
    """The user named a file that is in no format that flaketui reads."""


def readers() -> Iterator[Reader]:
    """Yield the reader of each format, importing it only when it is reached."""
    for name in FORMATS:
        yield cast(Reader, import_module(f"flaketui.readers.formats.{name}"))


def what_we_read() -> str:
    """Return a sentence that lists the formats."""
    *most, last = (reader.NAME for reader in readers())
    return f"flaketui reads {', '.join(most)} and {last}."


def is_archive(source: Source) -> bool:
    """Say whether the file is a zip to search, or was meant to be one."""
    if source.is_zip:
        return source.suffix not in _PACKAGES
    return source.suffix in _ZIPS and not source.opening.startswith(("<", "{", "["))


def reader_for(source: Source) -> Reader | None:
    """Return the file's reader, or None if it is not results. Raise if it is a damaged report."""
    reader = next((each for each in readers() if each.recognises(source)), None)
    if reader is None and not source.is_zip and not foreign.format_of(source):
        return _reader_for_damaged(source)
    return reader


def _reader_for_damaged(source: Source) -> Reader | None:
    """A report that is damaged at its very start can be told only by its name and its words."""
    suffix, opening = source.suffix, source.opening
    if not opening and suffix in (".xml", ".json", *_JSON_LINES):
        source.require_size(source.size, limits.DOCUMENT_BYTES)
        raise source.error("the file is empty", "Run the tests again, or delete it.")
    if not json_text.starts_like_json(source):
        if suffix == ".xml" and (not xml_text.root_tag(source) or _JUNIT_WORDS.search(opening)):
            return junit
        if suffix in _JSON_LINES:
            return records
        if suffix != ".json":
            return None
    if json_text.peek(source) is not None:
        return None
    if suffix in _JSON_LINES or _RECORD_START.match(opening):
        return records
    if _is_damaged_json_report(source):
        json_text.parse(source, source.data(), _FIX_JSON)  # It raises, and says where.
    return None


def _is_damaged_json_report(source: Source) -> bool:
    """Tell a report that does not parse from, say, settings with comments in them."""
    if any(f'"{key}"' in source.opening for each in readers() for key in each.JSON_KEYS):
        return True
    is_document = source.suffix == ".json" and source.size <= limits.DOCUMENT_BYTES
    return is_document and json_text.is_cut(source.data())


def not_results(source: Source) -> NotResults:
    """Return the error for a file that the user named, and that no reader took."""
    opening, fix = source.opening, what_we_read()
    if source.suffix in (".json", *_JSON_LINES):
        source.require_size(source.size, limits.DOCUMENT_BYTES)
    if known := foreign.format_of(source):
        return NotResults(known.problem, f"{known.advice}.", file=source.path)
    if source.suffix in (".xlsx", ".xls", ".ods"):
        fix = "Save the sheet as CSV."
    elif re.search(r"\[(PASS|FAIL|ERROR)\]|,\"?Grader Reason", opening) and source.suffix == ".csv":
        fix = "promptfoo's CSV does not say which rows repeat one test: use -o results.json."
    elif source.suffix in tables.SUFFIXES:
        fix = tables.HOW_TO_NAME
    elif source.suffix in _JSON_LINES or opening.startswith("["):
        fix = f'Trial records have the keys "case" and "outcome". {fix}'
    elif '"runs_per_case"' in opening:
        fix = "It is flaketui's own report: give the results that it was made from."
    elif tag := xml_text.root_tag(source):
        fix = f"Its root is <{tag}>, and JUnit's is <testsuites> or <testsuite>. {fix}"
    return NotResults("this is not a results file", fix, file=source.path)
