"""The frames of a stack trace, with the project's own told apart from libraries' and tools'."""

import re
from functools import lru_cache
from typing import NamedTuple

# A longer trace is read at both ends, since languages differ in where the innermost frame is.
_CHARACTERS_AT_EACH_END = 30_000
_LONGEST_LINE = 500

_PATH = r"(?P<file>(?:[A-Za-z]:|file:|node:)?[^\s:()]+):(?P<line>\d{1,9})"
_PYTHON = re.compile(r'[ |]*File "(?P<file>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<name>.+))?')
_PYTEST = re.compile(r"(?P<file>\S[^<>]*\.py):(?P<line>\d{1,9}):(?: in (?P<name>\S+)| [\w.]+)?")
_JAVA = re.compile(
    r"\s*at (?:\S*/)?(?P<name>[^\s(/]+)\((?P<file>[\w$ .-]*)(?::(?P<line>\d{1,9}))?\)(?: ~?\[.*)?"
)
_INNERMOST_FIRST = (
    _JAVA,
    # JavaScript, with and without a function, and as Vitest prints it.
    re.compile(r"\s*at (?P<name>[^(]+) \((?P<file>.+?):(?P<line>\d{1,9})(?::\d+)?\)(?: \{)?"),
    re.compile(r"\s*at (?P<name>.+\)) in (?P<file>.+):line (?P<line>\d{1,9})"),  # .NET
    re.compile(rf"\s*(?:at|\u276f) (?:(?P<name>\S+) )?{_PATH}(?::\d+)?"),
    # Go: a frame of a panic, a line of a test's log, and Testify's place.
    re.compile(rf"\s*(?:Error Trace:\s+)?(?=\S+\.go:){_PATH}(?: \+0x\w+|:.*)?"),
    re.compile(rf"\s*(?:# )?(?=\S+\.(?:rb|php):){_PATH}(?::in .(?P<name>.*).)?"),
)
_LIBRARY_FILE = re.compile(
    r"""(?:^|/)(?:site-packages|dist-packages|node_modules|vendor|gems|rustc|_pytest|\.cargo
                 |pkg/mod|lib/(?:python|pypy)[\d.]*t?|Lib|go(?:/|-)?[\d.]*(?:/x64|/libexec)?/src
                  (?!/[\w-]+\.))/
        | ^(?:<|node:|internal/.*\.js$) | ^_testmain\.go$""",
    re.VERBOSE,
)
_LIBRARY_PACKAGE = re.compile(
    r"""(?:javax?|jakarta|jdk|sun|com\.sun|kotlinx?|scala|groovy|android|junit|worker
          |org\.(?:junit|opentest4j|testng|hamcrest|assertj|mockito|spockframework|scalatest
                  |gradle|springframework|hibernate|codehaus\.groovy|apache\.(?:maven|tools))
          |com\.google\.common|System|Microsoft|Xunit|NUnit)\.""",
    re.VERBOSE,
)


class Frame(NamedTuple):
    """One call in a stack trace."""

    file: str  # as the trace has it, with forward slashes; for Java, with its package's folders
    line: int | None
    function: str  # empty if the trace does not name it
    is_own: bool  # in the project's code or tests, rather than a library, runtime or test runner

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def frames_of(trace: str | None) -> tuple[Frame, ...]:
    """Return the frames that a trace names, the innermost first. Other lines are ignored."""
    trace = trace or ""
    if len(trace) > 2 * _CHARACTERS_AT_EACH_END:
        trace = f"{trace[:_CHARACTERS_AT_EACH_END]}\n{trace[-_CHARACTERS_AT_EACH_END:]}"
    return _parse(trace)


def own_frame(trace: str | None) -> Frame | None:
    """Return the innermost frame in the project's own code: where to start looking."""
    return next((frame for frame in frames_of(trace) if frame.is_own), None)


@lru_cache(maxsize=64)
def _parse(trace: str) -> tuple[Frame, ...]:
    python, others = [], []
    for line in trace.splitlines():
        line = line.rstrip()
        if len(line) > _LONGEST_LINE or not ("(" in line or ":" in line or '"' in line):
            continue
        if found := _PYTHON.fullmatch(line) or _PYTEST.fullmatch(line):
            python.append(_frame(found))
        elif found := next(filter(None, (each.fullmatch(line) for each in _INNERMOST_FIRST)), None):
            others.append(_frame(found))
    return (*reversed(python), *others)


def _frame(found: re.Match[str]) -> Frame:
    function = found.groupdict().get("name") or ""
    file = found["file"].removeprefix("file://").replace("\\", "/")
    if found.re is _JAVA:
        file = "/".join([*function.split(".")[:-2], file])
    line = int(found["line"]) if found["line"] else None
    is_library = _LIBRARY_FILE.search(file) or _LIBRARY_PACKAGE.match(function)
    return Frame(file, line, function, not is_library)
