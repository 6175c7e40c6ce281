"""The file of recorded tool responses: sorted, one call a line, so that it reviews well."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from flaketui.fileio.files import read_if_there, refuse_conflict_markers, write_atomically
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.runner.suite.documents import checked, located, parse_json, refuse_repeats
from flaketui.runner.suite.exchange import ToolCall
from flaketui.runner.suite.json_values import canonical
from flaketui.store.toml.toml_file import POSITIVE, TABLE, TEXT, TEXTS, Kind

FORMAT = 1
_SHAPE = 'A call looks like {"tool": "find", "arguments": {"order": 7}, "result": "shipped"}.'
_DOCUMENT = {"version": POSITIVE, "calls": Kind(list[Any], "a list of calls")}


class InnerCall(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    tool: str
    arguments: dict[str, Any] = {}


_CALL = {
    "case": TEXT,
    "tool": TEXT,
    "arguments": TABLE,
    "after": TEXTS,
    "result": Kind(Any, "JSON"),
    "raises": TEXT,
    "calls": Kind(tuple[InnerCall, ...], 'a list such as [{"tool": "pay", "arguments": {}}]'),
}

Key = tuple[str | None, str, tuple[str, ...]]


class Recording(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    case: str | None = None  # None serves every case
    tool: str
    arguments: dict[str, Any] = {}
    after: tuple[str, ...] = ()  # the trial's earlier calls that changed state
    result: Any = UNSET
    raises: str | None = None  # such as "shop.NoSuchOrder: 7"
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


def read_recordings(path: Path) -> dict[Key, Recording]:
    file = read_if_there(path)
    if file is None:
        return {}
    refuse_conflict_markers(file.text, path)
    document = parse_json(file.text, path)
    with located(path, ""):
        version = document.get("version") if isinstance(document, dict) else None
        if version is None:
            fix = 'It starts with {"version": 1, "calls": [. Or set recordings in the suite.'
            raise FlaketuiError("this is not a file of recordings", fix)
        if checked("version", version, _DOCUMENT) > FORMAT:
            problem = f"this is version {version}, and this flaketui reads up to {FORMAT}"
            raise FlaketuiError(problem, "Upgrade flaketui.")
        refuse_repeats(document)
        fields = {key: checked(key, value, _DOCUMENT) for key, value in document.items()}
    found: dict[Key, Recording] = {}
    for number, item in enumerate(fields.get("calls", ()), 1):
        with located(path, f"call {number}"):
            recording = _recording(item)
            if found.setdefault(recording.key, recording) != recording:
                raise FlaketuiError("this call is there twice, with other responses", "Keep one.")
    return found


def write_recordings(path: Path, recordings: Iterable[Recording]) -> None:
    ordered = sorted(recordings, key=lambda each: (each.case or "", len(each.after), each.key[1:]))
    lines = ",\n".join(
        f"    {json.dumps(msgspec.to_builtins(each), ensure_ascii=False)}" for each in ordered
    )
    text = f'{{\n  "version": {FORMAT},\n  "calls": [\n{lines}\n  ]\n}}\n'
    write_atomically(path, encodable(text).encode())


def _recording(item: object) -> Recording:
    if not isinstance(item, dict):
        raise FlaketuiError("this is not a JSON object", _SHAPE)
    refuse_repeats(item)
    fields = {key: checked(key, value, _CALL) for key, value in item.items()}
    if "tool" not in fields or ("result" in fields) == ("raises" in fields):
        raise FlaketuiError('it needs "tool", and either "result" or "raises"', _SHAPE)
    return Recording(**fields)
