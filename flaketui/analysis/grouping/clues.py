"""What a failure has in common with others of the same cause.

Two failures that share any clue are one problem. A wrong merge hides a problem, so a message that
many unrelated bugs would give, such as "assert False", is a clue only together with its place.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

from flaketui.analysis.grouping.frames import Frame, frames_of, own_frame
from flaketui.analysis.grouping.noise import without_noise
from flaketui.analysis.grouping.signatures import mask
from flaketui.model.failure import Failure

_CHARACTERS_READ = 2_000
_FEWEST_TELLING_WORDS = 3
_SHORTEST_TELLING_WORD = 6
_SHORTEST_CHAIN = 3  # its last two parts alone may be stock phrases, such as "read: timeout"

# How test frameworks and runtimes phrase their failures.
_ASSERTION_TYPE = re.compile(r"Assert|Comparison|Expectation|^Failed$|Xunit\.Sdk")
_COMPARISON = re.compile(
    r"\A(?:assert|expect\()|\b(?:expected|want(?:ed)?|not equal)\b|\bgot:? [\d\"'\[{]| [!=]= ",
    re.IGNORECASE,
)
# Jest's matchers may raise any type. Testify's are assertions, unless they pass on an error.
_MATCHER = re.compile(r"\Aexpect\(|^[ \t]*+Error: +\t(?!Received unexpected error)", re.MULTILINE)
_EXPECTED = re.compile(r"\bexpected *:", re.IGNORECASE)
_ACTUAL = re.compile(r"\b(?:but was|actual|received|result|got) *:", re.IGNORECASE)
_NEXT_REMARK = re.compile(r"\n(?:[A-Z]|[ \t]*+Diff:)")
_STOCK_WORDS = re.compile(
    r"\b(?:assert\w*|expect\w*|actual|received|but|was|got|want|to\w*|be|is|not|in|equal\w*|should"
    r"|true|false|none|null|nil|undefined|object|error|fail\w*|where|and|len|did|raise|class"
    r"|at|index|diff|use|get|more)\b"
    r"|\w*\d\w*",
    re.IGNORECASE,
)
# What assertion libraries say of any values, as in "Left contains one more item".
_MATCHER_WORDS = re.compile(
    r"""\b(?:an?|of|or|by|it|no|than|with|within|between|instead|has|have|been|does|didn|cannot|must
    |whose|any|least|one|once|never|zero|left|right|max|greater|less|extra|additional
    |(?:call|contain|differ|resolve|reject|throw|raise|strict|deep)(?:s|e?d|ing|ly|ence)?|missing
    |(?:value|item|element|list|argument|time|place|promise|number)s?|array|string|int|set|empty
    |length|property|instance|constructor|prototype|function|exception|(?:type|value)error|indexof
    |mock|spy|jest|vi|fn|matcher|found|allowed|condition|satisfied|target|message|expression
    |evaluated|falsy|truthy)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMON_MISTAKE = re.compile(
    r"'NoneType' object|(?:of|is not a) (?:undefined|null|function)|nil (?:pointer|map)"
    r"|out of (?:range|bounds)|by zero|^null$"
)
# Go's logs name the line that failed, and Testify names the test too.
_PLACE = re.compile(r"^[ \t]*+(?:\S+\.go:\d+:|(?:Error Trace|Test):[ \t].*)", re.MULTILINE)
# Numbers that name a kind of failure, and so are never masked.
_CODE = re.compile(r"(?:\b(?:HTTP|status|code|errno|error)\W{1,3}|^)(\d{3})\b(?![.,]\d)", re.I)
_FOLDERS = re.compile(
    r"""(?<![^\s'"(=])(?:[A-Za-z]:)?(?:[/\\]++[^\s/\\'"]++){2,}[/\\]+(?=[\w-]+\.\w)"""
)
_DIFF_OF_PYTEST = re.compile(r"\n\s*(?:Use -v|Full diff:)")  # it is shown only in CI, or with -v
_CLASS = re.compile(r"(?:^|[.\\:])[A-Z][\w$]*$")


def clues(case: str, failure: Failure, failed_checks: Sequence[str] = ()) -> list[Hashable]:
    """Return the clues to a failure of the case with this id."""
    said = _said(failure)
    if failed_checks:
        checks = tuple(sorted(failed_checks))
        return [("checks", checks, case), ("checks and message", checks, without_noise(said))]
    if not said and not failure.type:
        return [("case", case)]
    home, name = _home_and_name(case)
    is_assertion = _is_assertion(failure.type, said)
    found: list[Hashable] = []
    is_of_jvm = "." in (failure.type or "") and _CLASS.search(home)
    if is_of_jvm and (is_assertion or _is_vague(said)):
        # There, the tests of one class are about one class, and mostly fail for one bug.
        found.append(("class", home, is_assertion or _short(failure.type)))
    if is_assertion:
        # A test may have several parameters, or be inherited by several classes.
        test = name if is_of_jvm else (home, name)
        return [*found, ("test", test, mask(said)), *_clues_to_assertion(home, failure, said)]
    return [*found, *_clues_to_exception(case, failure, said)]


def same_problem(one: Failure, other: Failure) -> bool:
    """Say whether two failures of one case have the same cause, as far as they show."""
    return not set(clues("", one)).isdisjoint(clues("", other))


def particulars(failure: Failure) -> str:
    """Return what a failure says on any machine. An assertion keeps its numbers."""
    said = _DIFF_OF_PYTEST.split(_said(failure), 1)[0]
    if _is_assertion(failure.type, said):
        return without_noise(_FOLDERS.sub("", said))
    return _gist(said)


def _said(failure: Failure) -> str:
    """Return the message without its type, and without the place that some runners add."""
    message = (failure.message or "")[:_CHARACTERS_READ]
    start, _, rest = message.partition(":")
    if failure.type and _short(start) == _short(failure.type):
        message = rest
    return _PLACE.sub("", message).strip()


def _short(exception_type: str | None) -> str:
    return (exception_type or "").rpartition(".")[2]


@lru_cache(maxsize=1024)
def _is_assertion(exception_type: str | None, said: str) -> bool:
    if _MATCHER.search(said):
        return True
    if exception_type in (None, "Error"):  # as in Go, and in most of JavaScript
        return bool(_COMPARISON.search(said))
    return bool(_ASSERTION_TYPE.search(exception_type or ""))


def _home_and_name(case: str) -> tuple[str, str]:
    """Split an id into the test's class, file or package, and its name without parameters."""
    test = case.partition("[")[0]
    home, _, name = test.rpartition("::" if "::" in test else ".")
    return home, name


@lru_cache(maxsize=1024)
def _is_vague(said: str) -> bool:
    """Say whether an exception has no message, or one that a runtime gives for any slip."""
    return not said or bool(_COMMON_MISTAKE.search(said))


def _clues_to_assertion(home: str, failure: Failure, said: str) -> Iterator[Hashable]:
    """An assertion fails in the test, far from its cause, so its frames tell little."""
    if frame := own_frame(failure.trace):
        yield "line", home, frame
    if difference := _difference(said):
        yield "difference", difference
    is_comparison = _COMPARISON.search(said) or _MATCHER.search(said)
    exact = without_noise(said) if is_comparison else mask(said)
    yield "assertion", exact, None if _is_telling(_own_words(said)) else (home, frame)


@lru_cache(maxsize=1024)
def _own_words(said: str) -> str:
    """Return an assertion's message without the words that its library would say of any bug."""
    return _STOCK_WORDS.sub("", _MATCHER_WORDS.sub("", said))


def _difference(said: str) -> frozenset[str]:
    """Return the words that are in only one of an expected and an actual value, if they tell."""
    _, *after = _EXPECTED.split(said, 1)
    sides = _ACTUAL.split(after[0], 1) if after else []
    if len(sides) < 2:
        return frozenset()
    sides[1] = _NEXT_REMARK.split(sides[1], 1)[0]
    expected, actual = (set(re.findall(r"\w+", side)) for side in sides)
    words = frozenset(re.sub(r"\d+", "#", word) for word in expected ^ actual)
    own = _own_words(" ".join(words)).split()
    return words if any(len(word) >= _SHORTEST_TELLING_WORD for word in own) else frozenset()


def _clues_to_exception(case: str, failure: Failure, said: str) -> Iterator[Hashable]:
    kind, frame = _kind(failure.type, said), own_frame(failure.trace)
    root = _root_cause(failure)
    # One line, or one long message, may wrap exceptions of many causes.
    because = _gist(root.message or "") if root else ""
    place = None
    if _is_vague(said):
        where = frame if said else next(iter(frames_of(failure.trace)), None)
        place = where and _function_of(where)
        # From one commit to the next, a line may move.
        yield "file", case, kind, _gist(said), place and place[0]
    yield "message", kind, _gist(said), because, place
    if frame:
        yield "origin", kind, frame, because
    if root and root.message and _is_telling(root.message, 2) and not _is_vague(root.message):
        # This is the clue that the cause would give if nothing had wrapped it.
        yield "message", _kind(root.type, root.message), because, "", None
    first_line = said.partition("\n")[0]
    if not frame and not first_line.endswith(":") and _is_telling(first_line):
        # What follows is often a log, or a dump of the stacks, which is never the same twice.
        yield "first line", case, kind, _gist(first_line), because
    if not failure.type and len(chain := first_line.split(": ")) >= _SHORTEST_CHAIN:
        # Go wraps an error by putting words and a colon before it.
        yield "end of chain", kind, _gist(": ".join(chain[-_SHORTEST_CHAIN:]))


def _function_of(frame: Frame) -> tuple[str, str | int | None]:
    """Name the function, whichever machine ran it. One without a name is known by its line."""
    has_name = frame.function and "<anonymous>" not in frame.function
    return frame.file.rpartition("/")[2], frame.function if has_name else frame.line


def _kind(exception_type: str | None, said: str) -> tuple[str, ...]:
    return _short(exception_type), *_CODE.findall(said)[:1]


@lru_cache(maxsize=1024)
def _gist(said: str) -> str:
    """Mask a message, and also the folders of its files, which differ from machine to machine."""
    return mask(_FOLDERS.sub("", said))


def _root_cause(failure: Failure) -> Failure | None:
    """Return the last exception in a chain of causes."""
    _, is_chained, last = (failure.message or "").rpartition("\nCaused by: ")
    name, _, message = last[:_CHARACTERS_READ].partition(": ")
    return Failure(name, message or name) if is_chained else None


@lru_cache(maxsize=1024)
def _is_telling(said: str, fewest: int = _FEWEST_TELLING_WORDS) -> bool:
    """Say whether a message has enough words of its own to stand for one cause."""
    return len(set(re.findall(r"[^\W_]{2,}", _STOCK_WORDS.sub("", said)))) >= fewest
