"""Formats that flaketui knows and does not read, each with the way to a file that it does."""

import re
from typing import NamedTuple

from flaketui.readers.parsing import xml_text
from flaketui.readers.source import Source

LM_EVAL_SUMMARY = re.compile(r"results_(\d{4}-\d\d-\d\dT[\d.-]+)\.json")


class Foreign(NamedTuple):
    """A format of another tool."""

    name: str
    advice: str  # a sentence without its full stop

    @property
    def problem(self) -> str:
        return f"it is {self.name}, which flaketui does not read"


_TRX = "Write TRX with `dotnet test --logger trx`"
_NUNIT, _XUNIT = Foreign("NUnit XML", _TRX), Foreign("xUnit.net XML", _TRX)
_TAP = Foreign(
    "TAP",
    "Write JUnit XML with `node --test --test-reporter=junit`, `bats --report-formatter junit` "
    "or `prove --formatter TAP::Formatter::JUnit`",
)
_LM_EVAL = Foreign(
    "lm-evaluation-harness's summary", "Add --log_samples, and give the samples_*.jsonl files"
)
_PYTEST = "Write JUnit XML with `pytest --junitxml=junit.xml`"
_BY_ROOT = {
    **dict.fromkeys(("test-run", "test-results"), _NUNIT),
    **dict.fromkeys(("assemblies", "assembly"), _XUNIT),
    "testng-results": Foreign(
        "TestNG XML",
        "Give the JUnit XML in target/surefire-reports after `mvn test`, or in TestNG's own "
        "test-output/junitreports",
    ),
    "robot": Foreign("Robot Framework XML", "Write JUnit XML with `robot --xunit junit.xml`"),
}
# Each pattern is matched at the start of the file.
_BY_START = {
    r"TAP version \d|1\.\.\d+\s+(?:not )?ok\b|(?:not )?ok 1\b": _TAP,
    r'\{[^\n]*"\$report_type"\s*:': Foreign("pytest-reportlog's JSON Lines", _PYTEST),
    r'\{\s*"created":[^{]*"exitcode":': Foreign("pytest-json-report's JSON", _PYTEST),
    r'\{\s*"type":\s*"(?:suite|test)",\s*"event":': Foreign(
        "Rust's libtest JSON",
        'Write JUnit XML with `cargo nextest run`, and junit.path = "junit.xml" under '
        "[profile.default] in .config/nextest.toml",
    ),
    r'\[\s*\{(?=.*?"elements"\s*:).*?"keyword"\s*:': Foreign(
        "Cucumber JSON",
        "Write JUnit XML with `cucumber-js --format junit:junit.xml`, `--plugin junit:junit.xml` "
        "on the JVM, or `cucumber --format junit --out results` in Ruby",
    ),
    r'\{\s*"stats"\s*:\s*\{\s*"suites"': Foreign(
        "Mocha JSON",
        "Write JUnit XML with `mocha --reporter xunit --reporter-option output=junit.xml`",
    ),
    r'\{\s*"version"\s*:[^{]*"examples"\s*:\s*\[\s*\{\s*"id"\s*:\s*"\./': Foreign(
        "RSpec JSON", "Write JUnit XML with `rspec --format RspecJunitFormatter --out junit.xml`"
    ),
}


def format_of(source: Source) -> Foreign | None:
    """Return the file's format, if it is one of these."""
    if root := xml_text.root_tag(source):
        return _BY_ROOT.get(root)
    if source.suffix == ".tap":
        return _TAP
    if LM_EVAL_SUMMARY.fullmatch(source.name) and '"results"' in source.opening:
        return _LM_EVAL
    opening = source.opening
    return next((each for start, each in _BY_START.items() if re.match(start, opening, re.S)), None)
