"""Files that no reader took: which of them look like results, and what to do about each."""

import difflib
import re

from flaketui.model.errors import FlaketuiError
from flaketui.readers.files import foreign
from flaketui.readers.formats import tables
from flaketui.readers.parsing import json_text, xml_text
from flaketui.readers.source import Source

_UNKNOWN = "it looks like results, in a form that flaketui does not read"
_CONVERT = "Have its tool write JUnit XML, CTRF or trial records instead"
DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml", *tables.SUFFIXES)
# What a command's output is saved as. Documents and code may quote a report.
_LOGS = ("", ".log", ".txt", ".out", ".stdout", ".json")
_SHEETS = (".xlsx", ".xls", ".ods")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ARCHIVES = (".tar", ".tgz", ".7z", ".rar")
_RESULT_ROOTS = {
    *("robot", "Catch", "Catch2TestRun", "doctest", "TestLog", "TestResult", "testExecutions"),
    *("testcase", "suites"),
}
_OTHER_ROOTS = {
    *("project", "settings", "configuration", "phpunit", "manifest", "resources", "svg", "html"),
    *("coverage", "CoverageSession", "checkstyle", "pmd", "BugCollection", "failsafe-summary"),
}
_OTHER_NAMES = re.compile(
    r"(package(-lock)?|composer|[jt]sconfig.*|coverage.*|\.last-run)\.json|jacoco.*\.(xml|csv)"
)
# What `report` and `show` write as JSON.
_OUR_REPORT = re.compile(r'\{\s*"version": \d+,\s*"(runs_per_case|id": ".*",\s*"input)":')
_VERDICT = r"(?:pass(?:ed)?|fail(?:ed|ure)?)"
# A verdict as a value in JSON or XML, or a key that only a report of tests has.
_RESULT_WORDS = re.compile(
    rf"""(?:status|state|result|outcome|verdict|action|event)"?\s*[:=]\s*["']{_VERDICT}["']
    | "(?:passed|pass)"\s*:\s*(?:true|false)
    | "(?:numTotalTests|forbidOnly|doc_id)"\s*:
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A line that starts a report: JUnit or TRX, trial records, or the JSON of Go, Jest or Playwright.
_REPORT_START = re.compile(
    r"""\n(?:
        (?:<\?xml[^>\n]{0,200}>)?<(?:testsuites?|TestRun)[\s/>]
        | \{\s*+(?:
            "(?:flaketui|numTotalTests|num\w+TestSuites)":\ ?\d
            | "case":.*"outcome":
            | "Time":"[^"\n]*","Action":
            | "config":\s*\{\s*"(?:configFile|rootDir)":
        )
    )""",
    re.VERBOSE,
)
_VERDICT_CELL = re.compile(
    rf'(?:^|[,;\t|])[ "\[]*+{_VERDICT}(?:\]|[ "\r]*+(?:$|[,;\t|]))', re.I | re.M
)


def error_if_results(source: Source) -> FlaketuiError | None:
    """Return what to tell the user if the file looks like results, and else None."""
    if _is_known_to_be_other(source):
        return None
    known = foreign.format_of(source)
    advice = known.advice if known else _advice(source)
    if advice is None:
        return None
    fix = f"{advice}, or leave it out: move it, or give a narrower PATH such as 'results/*.xml'."
    return source.error(known.problem if known else _UNKNOWN, fix)


def has_report_after_log(source: Source) -> bool:
    """Say whether a report follows other lines, as it does after `npm test > file`."""
    return source.suffix in _LOGS and _REPORT_START.search(source.opening) is not None


def _advice(source: Source) -> str | None:
    suffix, inner_suffix = source.suffix, source.path.with_suffix("").suffix.lower()
    if suffix in _SHEETS:
        return "Save the sheet as CSV"
    packs_results = inner_suffix in (*DATA_SUFFIXES, ".trx", ".tap", ".tar", ".zip", ".eval")
    if suffix in _ARCHIVES or (suffix in _COMPRESSED and packs_results):
        return "Unpack it"
    if suffix in tables.SUFFIXES and _looks_like_a_table_of_results(source):
        return 'Give it a row for each trial, with the columns "case" and "outcome"'
    root = xml_text.root_tag(source)
    if root in _RESULT_ROOTS or suffix == ".trx":
        return _CONVERT
    if not root and has_report_after_log(source):
        return "Have the runner write its report to a file of its own, without log lines"
    is_data = suffix in DATA_SUFFIXES or (not suffix and json_text.starts_like_json(source))
    return _CONVERT if is_data and _RESULT_WORDS.search(source.opening) else None


def is_worth_naming(source: Source) -> bool:
    """Say whether a file that shows no sign of results is still of a kind that could hold some."""
    return source.suffix in DATA_SUFFIXES and not _is_known_to_be_other(source)


def _is_known_to_be_other(source: Source) -> bool:
    root = xml_text.root_tag(source)
    if root == "testng-results":  # Surefire writes the same results as JUnit beside it.
        return any(source.path.parent.glob("TEST-*.xml"))
    if summary := foreign.LM_EVAL_SUMMARY.fullmatch(source.name):
        is_archived = source.archived_crc is not None
        return is_archived or any(source.path.parent.glob(f"samples_*_{summary[1]}.*"))
    return (
        root in _OTHER_ROOTS
        or _OTHER_NAMES.fullmatch(source.path.name) is not None
        or _OUR_REPORT.match(source.opening) is not None
    )


def _looks_like_a_table_of_results(source: Source) -> bool:
    """An empty table counts, because a crash leaves one."""
    header = re.findall(r"\w+", source.opening.partition("\n")[0][:1000].lower())
    has_outcome = difflib.get_close_matches("outcome", header, cutoff=0.8)
    is_empty = not source.opening.strip("\0")
    return bool(is_empty or has_outcome or _VERDICT_CELL.search(source.opening))
