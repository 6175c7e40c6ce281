"""Splitting a test runner's account of a failure into its type, its message and its trace.

The message is what the failure said, followed by what its chained causes said. It never holds
frames or lines of source, since the policy's `infrastructure` patterns are matched against it.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from flaketui.model.failure import Failure
from flaketui.readers.parsing.colours import without_colours

_LONGEST_REMEMBERED = 16_000
_NAME = r"[A-Za-z_][\w.$\\<>]{0,200}+(?:::\w{1,100}){0,10}"
_TYPE_PREFIX = re.compile(rf"({_NAME})(?: \[\w+\]| \(\w+\))?(?: ?:\s+|:?\Z)")
_EXCEPTION_ENDINGS = ("Error", "Exception", "Failure", "Failed", "Timeout", "Exit", "Warning")
_QUALIFIED_TYPE = re.compile(r"((?:[a-z_]\w{0,100}+\.){1,10}[A-Z][a-z]+[A-Z]\w{0,100}+): ")
_NOT_TYPES = ("failure", "error", "FAILURE", "ERROR")
_CAUSE = re.compile(r"^[ \t]*+(?:Caused by:|\[cause\]:|--->) (.+)", re.MULTILINE)

# Where the prose ends, in the traces of Java, .NET, JavaScript, Ruby, PHP, Rust and Go.
_FIRST_FRAME = re.compile(
    r"""\n(?:
        [ \t]++at\ (?=\S+\ ?\(|\S+:\d|(?:async|new)\ )
        | [ \t]*+(?:\u276f\  | >?\ *+\d+\ \|)
        | [ \t]*+(?:\#\ )?\S{1,300}\.[a-z]{1,4}:\d+(?::\d+|:in\ .*)?$
        | stack\ backtrace: | goroutine\ \d+\ \[ | Caused\ by:
    )""",
    re.MULTILINE | re.VERBOSE,
)
# Playwright's title of the test, and the line of source that RSpec quotes.
_HEADING = re.compile(r"\A(?:(?=.* › ).*+\n\n|.*───\n|Failure/Error:(?:.+\n)*?.*\n)")
_PYTEST_EXCEPTION = re.compile(r"(?:^E(?: {3}.*)?(?:\n|\Z))+", re.MULTILINE)
_PYTEST_MARGIN = re.compile(r"^E *", re.MULTILINE)
_PYTEST_PHASE = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)
_GROUP_MEMBER = re.compile(rf"^ *+\| ({_NAME}(?:: .*)?)$", re.MULTILINE)
_PYTHON_EXCEPTION = re.compile(r'^  File ".*\n(?:[ \t].*\n)*+((?:.+(?:\n|\Z))*)', re.MULTILINE)


def parse_failure(text: str | None, summary: str | None = "", type: str | None = "") -> Failure:
    """Return the parts of a failure, from its full text and any summary and type that it has."""
    # A history repeats the same few failures. Long ones would take too much memory to remember.
    is_short = len(text or "") + len(summary or "") <= _LONGEST_REMEMBERED
    return (_remembered_failure if is_short else _failure)(text, summary, type)


def _failure(text: str | None, summary: str | None, type: str | None) -> Failure:
    text, summary = without_colours(text or "").strip(), without_colours(summary or "").strip()
    if phase := _PYTEST_PHASE.fullmatch(summary):
        summary = phase[1]
    if exceptions := _python_exceptions(text):
        *causes, said = exceptions
        causes.reverse()
        if said.startswith("assert "):
            said = f"AssertionError: {said}"
    else:
        causes, said = _CAUSE.findall(text), _prose(text, summary)
    if not type or type in _NOT_TYPES or not re.fullmatch(_NAME, type):
        type = None
    if prefix := _TYPE_PREFIX.match(said):
        name = prefix[1]
        is_known = type is not None and name.rpartition(".")[2] == type.rpartition(".")[2]
        if is_known or (not type and (exceptions or name.endswith(_EXCEPTION_ENDINGS))):
            type, said = type or name, said[prefix.end() :]
    message = "\nCaused by: ".join([said, *causes]).strip()
    return Failure(type, message or None, text if text and text != message else None)


_remembered_failure = lru_cache(maxsize=256)(_failure)


@lru_cache(maxsize=1024)
def type_named_in(message: str) -> str | None:
    """Return the exception type that a message starts with, or that its traceback ends in."""
    if message.startswith("assert "):
        return "AssertionError"
    qualified = _QUALIFIED_TYPE.match(message)
    found = qualified[1] if qualified else parse_failure(message).type
    # A bare "Error" or "Failed" before a message tells no failure from another.
    return None if found in _EXCEPTION_ENDINGS else found


def _python_exceptions(text: str) -> list[str]:
    """Return what each exception in a traceback of Python or pytest said, the first cause first."""
    if text.startswith("E   ") or "\nE   " in text:
        blocks = (_PYTEST_MARGIN.sub("", each) for each in _PYTEST_EXCEPTION.findall(text))
        # A SyntaxError, or a traceback from another process, has frames among these lines.
        return [_without_frames(block).strip() for block in blocks if block.strip()]
    if group := _GROUP_MEMBER.findall(text.partition("+ Exception Group Traceback")[2]):
        return group[::-1]
    if "Traceback (most recent call last):" in text:
        return [each.strip() for each in _PYTHON_EXCEPTION.findall(text) if each]
    return []


def _without_frames(block: str) -> str:
    lines = block.split("\n")
    if not any(line.startswith('File "') for line in lines):
        return block
    return next(line for line in reversed(lines) if line)


def _prose(text: str, summary: str) -> str:
    """Return the summary and the text before its first frame, without saying anything twice."""
    text = _HEADING.sub("", text).strip()
    if text.startswith("at ") and summary:  # .NET writes only frames here.
        text = ""
    frame = _FIRST_FRAME.search(text)
    prose = text[: frame.start()].strip() if frame else text
    if frame := _FIRST_FRAME.search(summary):
        summary = summary[: frame.start()].strip()
    # An XML parser turns the line ends in an attribute into spaces.
    short, long = " ".join(summary.split()), " ".join(prose.split())
    if short in long:
        return prose
    return summary if long in short else f"{summary}\n{prose}"


def joined(failures: Sequence[Failure]) -> Failure:
    """Return several failures of one trial as one, which has the type of the first."""
    first, *others = failures
    if not others:
        return first
    said = [first.message, *(str(each) for each in others if each[:2] != first[:2])]
    message = "\n".join(filter(None, dict.fromkeys(said)))
    trace = "\n\n".join(filter(None, (each.trace for each in failures)))
    return Failure(first.type, message or None, trace or None)


def as_fields(failure: Failure) -> dict[str, Any]:
    """Return the failure under the names that a trial has for its parts."""
    return {"failure_type": failure.type, "message": failure.message, "trace": failure.trace}
