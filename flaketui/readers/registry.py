"""Which reader a file needs, told from its content."""

import re
from collections.abc import Callable
from typing import Any

from flaketui.fileio import limits
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import Results
from flaketui.readers import json_text, xml_text
from flaketui.readers.formats import records, tables
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.source import Source

Reader = Callable[[Source, Results], None]

WHAT_WE_READ = (
    "flaketui reads JUnit XML, CTRF, trial records, CSV, and the results of promptfoo, Inspect, "
    "pydantic-evals, DeepEval and flakelens."
)
NOT_RESULTS = "this is not a results file"
_FIX_JSON = "Write the report again. If you typed it, look for a stray or missing comma."
_JSON_LINES = (".jsonl", ".ndjson")
_ZIPS = (".zip", ".eval")
# Zips by content, but programs and documents by purpose.
_PACKAGES = {".jar", ".war", ".aar", ".apk", ".whl", ".egg", ".nupkg", ".xlsx", ".ods", ".docx"}
# Other tools keep results in such files, unless a name or a root element says what else they are.
_MIGHT_BE_RESULTS = {
    *(".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".xml", ".trx", ".tap"),
    *(".gz", ".tgz", ".tar"),
}
_OTHER_NAMES = re.compile(
    r"(package(-lock)?|composer|[jt]sconfig.*|coverage.*|\.last-run)\.json|jacoco.*\.(xml|csv)"
)
_OTHER_ROOTS = {
    *("project", "settings", "configuration", "phpunit", "manifest", "resources", "svg"),
    *("coverage", "CoverageSession", "checkstyle", "pmd", "BugCollection", "failsafe-summary"),
}
_OUR_REPORT = re.compile(r'\{\s*"version": \d+,\s*"runs_per_case":')
_JUNIT_WORDS = re.compile(r"<testcase [^>]*classname=|</testcase>\s*</testsuite>")
_JSON_START = re.compile(r'\{\s*(?:["“\'/]|$)|\[\s*(?:[{/]|$)')
_RECORD_START = re.compile(r'\{[^\n]*?"(?:case|outcome)"\s*:|\{ *"flaketui" *: *\d')


def _json_formats() -> list[Any]:
    """Each has SIGNS, `recognises` and `read`. They load late, since most runs need none."""
    from flaketui.readers.formats import (
        ctrf,
        deepeval,
        flakelens,
        inspect_ai,
        promptfoo,
        pydantic_evals,
    )

    return [ctrf, promptfoo, inspect_ai, pydantic_evals, deepeval, flakelens, records]


def is_archive(source: Source) -> bool:
    if source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return source.suffix not in _PACKAGES
    return source.suffix in _ZIPS and not source.opening.startswith(("<", "{", "["))


def reader_for(source: Source) -> Reader | None:
    """None for a file of some other kind. Raises for one that may be a damaged report."""
    suffix, opening = source.suffix, source.opening
    if not opening and suffix in (".xml", ".json", *_JSON_LINES):
        source.require_size(source.size, limits.DOCUMENT_BYTES)
        raise source.error("the file is empty", "Run the tests again, or delete it.")
    if junit.recognises(source):
        return junit.read
    if _JSON_START.match(opening):
        return _json_reader(source)
    if tables.recognises(source):
        return tables.read
    # A report that is damaged at its very start has only its name and its words to go by.
    if suffix == ".xml" and (xml_text.root_tag(source) is None or _JUNIT_WORDS.search(opening)):
        return junit.read
    if suffix in _JSON_LINES:
        return records.read_lines
    return _json_reader(source) if suffix == ".json" else None


def may_hold_results(source: Source) -> bool:
    """For a file that no reader took: whether passing it over is worth a word."""
    return (
        source.suffix in _MIGHT_BE_RESULTS
        and not _OTHER_NAMES.fullmatch(source.path.name)
        and xml_text.root_tag(source) not in _OTHER_ROOTS
        and not _OUR_REPORT.match(source.opening)
    )


def _json_reader(source: Source) -> Reader | None:
    first, is_all = _first_line(source)
    if isinstance(first, dict):
        if records.recognises_line(source, first):
            return records.read_lines
        from flaketui.readers.formats import promptfoo

        if promptfoo.recognises_line(first):
            return promptfoo.read_lines
    try:
        document = first if is_all else json_text.parse(source, source.data(), _FIX_JSON)
    except FlaketuiError:
        if first is None and (source.suffix in _JSON_LINES or _RECORD_START.match(source.opening)):
            return records.read_lines
        if _may_be_a_report(source, first):
            raise
        return None
    for each in _json_formats():
        if each.recognises(document):
            return lambda source, results: each.read(source, document, results)
    return None


def _first_line(source: Source) -> tuple[Any, bool]:
    """Its value if it is JSON by itself, and whether the file holds nothing else."""
    if source.size > limits.DOCUMENT_BYTES and "\n" not in source.opening:
        return None, False
    lines = (line for line in source.lines() if not json_text.is_blank(source, line))
    try:
        return json_text.parse(source, next(lines, b""), line=1), next(lines, None) is None
    except FlaketuiError:
        return None, False


def _may_be_a_report(source: Source, first: Any) -> bool:
    """For JSON that does not parse. Settings with comments in them are no damaged report."""
    if first is not None:  # reports that were joined, or that have a log after them
        return any(each.recognises(first) for each in _json_formats())
    if any(f'"{key}"' in source.opening for each in _json_formats() for key in each.SIGNS):
        return True
    is_whole_document = source.suffix == ".json" and source.size <= limits.DOCUMENT_BYTES
    return is_whole_document and json_text.is_cut(source.data())


def why_not(source: Source) -> FlaketuiError:
    """For a file that the user named, and that no reader took."""
    opening, fix = source.opening, WHAT_WE_READ
    if source.suffix in (".json", *_JSON_LINES):
        source.require_size(source.size, limits.DOCUMENT_BYTES)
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
    return source.error(NOT_RESULTS, fix)
