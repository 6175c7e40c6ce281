"""Keeping secrets out of everything that flaketui writes or shows.

A secret is known by its value, from the environment or through `remember`, or by its shape.
`hide_in_trials` cleans trials as they are read and as they are recorded, before any report can
escape or shorten a secret beyond recognition. `hide_known` cleans every other byte on its way out.
"""

import functools
import json
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from flaketui.fileio.secret_shapes import IN_CONTEXT, VENDORS_KEYS, secrets_in, sounds_secret
from flaketui.model.text import common_start, encodable
from flaketui.model.trial import Prompting, Trial

HIDDEN = "[hidden]"
_T = TypeVar("_T")

# Shorter values are stand-ins such as "none", and would blot out ordinary words.
_SHORTEST_IN_ERRORS = 4
_SHORTEST = 8
_SHORTEST_WORD = 16  # for a value that reads like a word, such as "postgres" or "test-key"
_SHORTEST_END = 6  # of a secret that was shortened with an ellipsis
_ELLIPSES = ("...", "…")

_free_texts = attrgetter(
    "output", "message", "tools", "reasons", "trace", "input", "expected", "context", "transcript"
)
_NO_FREE_TEXTS = _free_texts(Trial("any", "pass"))
_NAMES_OF_A_CASE = ("case", "variant", "suite", "file")


class _Known:
    """The secrets that this process knows by value."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._marks: dict[str, str] = {}
        self._environment: object = None
        self._variables: dict[str, str] = {}

    def marks(self) -> dict[str, str]:
        """Return each secret, longest first, with what stands for it in a case's name."""
        # Users' code may load a .env file at any time. Comparing the raw mapping is far quicker
        # than decoding every variable again.
        environment = getattr(os.environ, "_data", os.environ)
        if environment != self._environment:
            snapshot = dict(environment)
            variables = dict(os.environ)
            variables.pop("PYTEST_CURRENT_TEST", None)  # a test's id is public, whatever its shape
            remember_variables(dict(variables.items() - self._variables.items()))
            self._variables = variables
            self._environment = snapshot
        return self._marks

    def add(self, value: str, mark: str) -> None:
        """Add a value as it is, as a URL or JSON would spell it, and line by line."""
        value = value.strip().encode(errors="replace").decode()
        spellings = {value, quote(value, safe=""), json.dumps(value)[1:-1]}
        lines = (line.strip() for line in value.splitlines())
        spellings.update(line for line in lines if len(line) >= 2 * _SHORTEST_WORD)
        with self._lock:
            marks = dict.fromkeys(spellings, mark) | self._marks
            self._marks = {each: marks[each] for each in sorted(marks, key=len, reverse=True)}


_known = _Known()


def remember(value: str) -> None:
    """Hide this value from now on."""
    _known.add(value, HIDDEN)


def remember_variables(variables: Mapping[str, str]) -> None:
    """Hide the secrets in these environment variables from now on."""
    for name, value in sorted(variables.items()):
        for secret in secrets_in(name, value.strip()):
            is_random = re.search(r"[^\W\d_]", secret) and re.search(r"\d|[^\w .-]", secret)
            if len(secret) >= (_SHORTEST if is_random else _SHORTEST_WORD):
                _known.add(secret, f"[hidden {name}]")


def hide(text: str) -> str:
    """Hide the known secrets, and whatever has the shape of one."""
    return _hide_shapes(hide_known(text))


def redacted(text: str) -> str:
    """Return text that can be stored or sent on. Call it before clipping can cut a secret."""
    return encodable(hide(text))


def hide_in_error(text: str) -> str:
    """Hide even very short secrets: a server that refuses a key often repeats it."""
    return _hide_shapes(_hide_values(text, _SHORTEST_IN_ERRORS))


def hide_known(text: str) -> str:
    """Hide only the known secrets. A whole report needs this, as a test's id may have any shape."""
    return _hide_values(text, _SHORTEST)


def hide_in(value: _T, hide_text: Callable[[str], str] = hide) -> _T:
    """Hide the secrets in every text of a struct or of JSON data, at any depth."""
    hidden: Any = value
    if isinstance(value, str):
        hidden = hide_text(value)
    elif isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value).items()
        changes = {name: hide_in(each, hide_text) for name, each in fields if each}
        hidden = msgspec.structs.replace(value, **changes)
    elif isinstance(value, dict):
        hidden = {hide_in(key, hide_text): hide_in(each, hide_text) for key, each in value.items()}
    elif isinstance(value, list | tuple):
        hidden = type(value)(hide_in(each, hide_text) for each in value)
    return hidden  # type: ignore[no-any-return]


def hide_in_name(name: str) -> str:
    """Hide the known secrets in a case's name, so that cases with different ones stay apart."""
    for secret, mark in _known.marks().items():
        if len(secret) >= _SHORTEST:
            name = name.replace(secret, mark)
    return name


def hide_in_prompting(prompting: Prompting) -> Prompting:
    """Also hide each parameter that is named like a secret, since a baseline is committed."""
    # What JSON cannot hold, such as NaN or a date, becomes text.
    plain = json.loads(json.dumps(prompting.params, default=str), parse_constant=str)
    params = {
        name: HIDDEN if isinstance(value, str) and sounds_secret(name) else value
        for name, value in plain.items()
    }
    return hide_in(msgspec.structs.replace(prompting, params=params))


def hide_in_trials(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Return the trials without their secrets. Trials that have none cost only a quick search."""
    secrets = [each for each in _known.marks() if len(each) >= _SHORTEST]
    starts = [_compiled(re.escape(each[:_SHORTEST_END])) for each in secrets]
    ends = [_compiled(re.escape(each[-_SHORTEST_END:])) for each in secrets]
    shapes = [_compiled(each) for each in (*IN_CONTEXT, *VENDORS_KEYS)]
    # A known secret may be in any field. Only free text has other secrets, or parts of one.
    free_texts = [each for each in map(_free_texts, trials) if each != _NO_FREE_TEXTS]
    signs = _signs_in(trials, starts) + _signs_in(free_texts, ends + shapes)
    if not signs:
        return trials
    return [_hide_in_trial(each) if _signs_in(each, signs) else each for each in trials]


@functools.cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def _signs_in(value: object, signs: list[re.Pattern[bytes]]) -> list[re.Pattern[bytes]]:
    """Return those of the signs that occur anywhere in the value."""
    if not signs:
        return []
    try:
        data = msgspec.msgpack.encode(value)  # unlike JSON, it escapes nothing
    except (UnicodeError, OverflowError):
        return signs
    return [sign for sign in signs if sign.search(data)]


def _hide_in_trial(trial: Trial) -> Trial:
    names = {key: hide_in(getattr(trial, key), hide_in_name) for key in _NAMES_OF_A_CASE}
    return msgspec.structs.replace(hide_in(trial), **names)


def _hide_values(text: str, shortest: int) -> str:
    secrets = [each for each in _known.marks() if len(each) >= shortest]
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    if any(ellipsis in text for ellipsis in _ELLIPSES):
        for secret in secrets:
            text = _hide_start(text, secret)
            if secret[-_SHORTEST_END:] in text:  # backwards, its end is a start
                text = _hide_start(text[::-1], secret[::-1], HIDDEN[::-1])[::-1]
    return text


def _hide_start(text: str, secret: str, mark: str = HIDDEN) -> str:
    """Hide the start of a secret where an ellipsis cuts it, as in pytest's 'sk-4f9...a1c'."""
    start, rest = secret[:_SHORTEST_END], secret[_SHORTEST_END:]
    first, *pieces = text.split(start)
    for piece in pieces:
        matched = len(common_start([piece, rest]))
        is_cut = piece.startswith(_ELLIPSES, matched)
        first += mark + piece[matched:] if is_cut else start + piece
    return first


def _hide_shapes(text: str) -> str:
    for pattern in IN_CONTEXT:
        text = re.sub(pattern, _without_secret, text)
    for pattern in VENDORS_KEYS:
        if re.search(pattern, text):  # far quicker than the pattern below
            text = re.sub(rf"(?<![\w-]){pattern}", HIDDEN, text)
    return text


def _without_secret(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    return found.string[found.start() : start] + HIDDEN + found.string[end : found.end()]
