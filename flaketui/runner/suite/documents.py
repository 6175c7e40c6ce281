"""The JSON and the tables that suites are typed in, checked for mistakes that lose a key."""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from flaketui.model.errors import FlaketuiError, did_you_mean, syntax_fix
from flaketui.model.text import clip
from flaketui.store.toml.toml_file import TEXTS, Kind

_JSON_FIX = "Look there, and just before, for a missing or an extra comma or quote."


class _Object(dict[str, Any]):
    """A JSON object that remembers a repeated key, which would silently drop a check."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated: str | None = None
        if len(self) < len(pairs):
            [(self.repeated, _)] = Counter(key for key, _ in pairs).most_common(1)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        fix = syntax_fix(text, error.lineno, _JSON_FIX)
        raise FlaketuiError(
            f"this is not JSON ({error.msg})", fix, file=path, place=place
        ) from error
    except (ValueError, RecursionError) as error:
        raise FlaketuiError(
            "this JSON is too deep or too large", "Flatten it.", file=path
        ) from error


@contextlib.contextmanager
def located(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except FlaketuiError as error:
        raise FlaketuiError(error.problem, error.fix, file=path, place=place) from error
    except RecursionError as error:
        raise FlaketuiError("this is too deep", "Flatten it.", file=path, place=place) from error


def refuse_unknown(key: str, noun: str, known: Collection[str]) -> None:
    if key not in known:
        fix = did_you_mean(key.lower(), known, f"The {noun}s here are: {', '.join(known)}.")
        raise FlaketuiError(f'unknown {noun} "{clip(key, 80)}"', fix)


def refuse_repeats(table: object) -> None:
    if isinstance(table, _Object) and table.repeated is not None:
        fix = "Keep one. A check that takes text also takes a list."
        raise FlaketuiError(f'"{clip(table.repeated, 80)}" is given twice', fix)


def checked(key: str, value: object, kinds: Mapping[str, Kind]) -> Any:
    refuse_unknown(key, "key", kinds)
    refuse_repeats(value)
    kind = kinds[key]
    try:
        return msgspec.convert(
            [value] if kind is TEXTS and type(value) is str else value, kind.type
        )
    except (msgspec.ValidationError, UnicodeError) as error:
        # A table may hold a header with a key in it.
        shown = "that" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
        problem = f"{key} cannot be {clip(shown, 60)}"
        raise FlaketuiError(problem, f"It must be {kind.wanted}.") from error


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
