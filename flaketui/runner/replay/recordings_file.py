"""The file of recorded tool responses: sorted, one call a line, so that it reviews well."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from flaketui.fileio.files import read_if_there, refuse_conflict_markers, write_atomically
from flaketui.fileio.json_files import parse_json
from flaketui.fileio.schema import convert
from flaketui.model.errors import FlaketuiError, located, require_known_version
from flaketui.model.schema import Positive, Table, Text, Texts
from flaketui.model.text import encodable
from flaketui.runner.suite.exchange import ToolCall
from flaketui.runner.suite.json_values import canonical

FORMAT = 1
_SHAPE = 'A call looks like {"tool": "find", "arguments": {"order": 7}, "result": "shipped"}.'

Key = tuple[str | None, str, tuple[str, ...]]  # the case, the call, and the calls before it


class InnerCall(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A call that one recorded tool made of another."""

    tool: str
    arguments: Table = {}


class Recording(
    msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True, forbid_unknown_fields=True
):
    """One call of a tool, and what it returned or raised."""

    case: Text | None = None  # None serves every case
    tool: Text
    arguments: Table = {}
    after: Texts = ()  # the trial's earlier calls that changed state
    result: Any = UNSET
    raises: Text | None = None  # such as "shop.NoSuchOrder: 7"
    calls: tuple[InnerCall, ...] = ()  # of recorded tools, which it made in its turn

    @property
    def inner_calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(each.tool, each.arguments) for each in self.calls)

    @property
    def call(self) -> str:
        pairs = sorted(self.arguments.items())
        return f"{self.tool}({', '.join(f'{name}={canonical(each)}' for name, each in pairs)})"

    @property
    def key(self) -> Key:
        return self.case, self.call, self.after


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    version: Positive
    calls: list[Any] = []


def read_recordings(path: Path) -> dict[Key, Recording]:
    """Read the recorded calls. A file that is not there has none."""
    file = read_if_there(path)
    if file is None:
        return {}
    refuse_conflict_markers(file.text, path)
    document = parse_json(file.text, path)
    with located(path):
        if not isinstance(document, dict) or "version" not in document:
            fix = 'It starts with {"version": 1, "calls": [. Or set recordings in the suite.'
            raise FlaketuiError("this is not a file of recordings", fix)
        require_known_version(document["version"], FORMAT)
        calls = convert(document, _Document).calls
    found: dict[Key, Recording] = {}
    for number, item in enumerate(calls, 1):
        with located(path, f"call {number}"):
            recording = _recording(item)
            if found.setdefault(recording.key, recording) != recording:
                raise FlaketuiError("this call is there twice, with other responses", "Keep one.")
    return found


def write_recordings(path: Path, recordings: Iterable[Recording]) -> None:
    """Write one call a line, in a fixed order, so that the file diffs and merges well."""
    ordered = sorted(recordings, key=lambda each: (each.case or "", len(each.after), each.key[1:]))
    lines = ",\n".join(
        f"    {json.dumps(msgspec.to_builtins(each), ensure_ascii=False)}" for each in ordered
    )
    text = f'{{\n  "version": {FORMAT},\n  "calls": [\n{lines}\n  ]\n}}\n'
    write_atomically(path, encodable(text).encode())


def _recording(item: object) -> Recording:
    if not isinstance(item, dict):
        raise FlaketuiError("this is not a JSON object", _SHAPE)
    recording = convert(item, Recording)
    if (recording.result is UNSET) == (recording.raises is None):
        raise FlaketuiError('it needs "tool", and either "result" or "raises"', _SHAPE)
    return recording
