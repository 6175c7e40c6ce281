"""One case as it was typed, to a request and its checks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from flaketui.fileio.files import read_text
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import encodable
from flaketui.runner.suite.checks import CHECKS, Check
from flaketui.runner.suite.documents import (
    checked,
    digest,
    parse_json,
    refuse_repeats,
    refuse_unknown,
)
from flaketui.runner.suite.exchange import Message, Request
from flaketui.runner.suite.rubric import JudgeCheck, judge_table
from flaketui.runner.suite.settings import CLOCK, JUDGE_EXAMPLE, Settings, parse_clock
from flaketui.runner.suite.templates import fill, fill_text, refuse_single_braces
from flaketui.runner.suite.tool_checks import ToolCheck, chains_in
from flaketui.runner.suite.tools import refuse_undeclared
from flaketui.store.toml.toml_file import TABLE, TEXTS, Kind

SHAPE = 'A case looks like {"id": "hello", "prompt": "Say hi", "checks": {"contains": "hi"}}.'

_KINDS = {
    "id": Kind(str | int, "some text in quotes"),
    "prompt": Kind(str, "some text in quotes"),
    "messages": Kind(
        tuple[Message, ...], 'a list of tables, each with role ("user" or "assistant") and content'
    ),
    "vars": TABLE,
    "checks": TABLE,
    "sets": TEXTS,
    "clock": CLOCK,
}
_LISTS = ("contains", "not_contains", "regex", "python", "calls", "never_calls")


@dataclass(frozen=True)
class Case:
    id: str
    request: Request
    checks: Mapping[str, Check]
    sets: tuple[str, ...]
    hash: str  # of its own input and checks
    file: Path
    clock: datetime | None

    @property
    def checks_tools(self) -> bool:
        return any(isinstance(check, ToolCheck) for check in self.checks.values())


class CaseBuilder:
    def __init__(self, settings: Settings, folder: Path, *, has_templates: bool) -> None:
        """In a flakelens case file, braces are only text."""
        self._settings = settings
        self._folder = folder
        self._has_templates = has_templates
        self._built: dict[str, Check] = {}  # checking a schema is slow, and cases share them

    def build(self, item: object, file: Path) -> Case:
        if not isinstance(item, dict):
            raise FlaketuiError("this is not a JSON object", SHAPE)
        refuse_repeats(item)
        own = {key: checked(key, value, _KINDS) for key, value in item.items()}
        if own.get("id", "") == "":
            raise FlaketuiError('it needs an "id" in quotes', SHAPE)
        has_templates = self._has_templates or "vars" in own
        values = self._settings.vars | own.get("vars", {}) if has_templates else None
        request = self._request(own, values)
        arguments = self._arguments(own.get("checks", {}), values)
        # The suite's template and system prompt are under test, so they are not in the hash.
        content = {key: item[key] for key in ("prompt", "messages", "vars", "clock") if key in item}
        return Case(
            encodable(str(own["id"])),
            request,
            {kind: self._check(kind, argument) for kind, argument in arguments.items()},
            own.get("sets", ()),
            digest(content | {"checks": arguments}),
            file,
            parse_clock(own["clock"]) if "clock" in own else self._settings.clock,
        )

    def _request(self, own: dict[str, Any], values: dict[str, Any] | None) -> Request:
        def filled(text: str) -> str:
            refuse_single_braces(text, values or {})
            return text if values is None else fill_text(text, values)

        prompt, system = own.get("prompt", self._settings.prompt), self._settings.system
        if "messages" in own:
            messages = own["messages"]
            if "prompt" in own:
                raise FlaketuiError("it has both prompt and messages", "Keep one of the two.")
            if not messages or messages[-1].role != "user":
                fix = "The model's answer to it is what gets checked."
                raise FlaketuiError("its last message must be the user's", fix)
        elif prompt is None:
            raise FlaketuiError('it needs a "prompt" in quotes', SHAPE)
        else:
            messages = (Message("user", prompt),)
        return Request(
            tuple(Message(each.role, filled(each.content)) for each in messages),
            filled(system) if system else None,
            values or {},
        )

    def _arguments(self, own: dict[str, Any], values: dict[str, Any] | None) -> dict[str, Any]:
        arguments = dict(self._settings.checks)
        for kind, argument in own.items():
            refuse_unknown(kind, "check", CHECKS)
            arguments[kind] = (
                _merged(kind, arguments[kind], argument) if kind in arguments else argument
            )
        if not arguments:
            raise FlaketuiError('it needs an object of "checks", or it could never fail', SHAPE)
        if values is not None:
            for kind, argument in arguments.items():
                filled = fill(argument, values, re.escape if kind == "regex" else str)
                if isinstance(argument, list) and kind != "calls_before":
                    filled = [part for each in filled for part in _listed(each)]
                arguments[kind] = filled
        if isinstance(name := arguments.get("json_schema"), str):
            arguments["json_schema"] = self._schema(self._folder / name)
        return arguments

    def _schema(self, path: Path) -> object:
        try:
            return parse_json(read_text(path).text, path)
        except FlaketuiError as error:
            raise FlaketuiError(f"check json_schema: {error}") from error

    def _check(self, kind: str, argument: object) -> Check:
        key = f"{kind} {argument!r}"
        if key not in self._built:
            try:
                self._built[key] = self._supported(CHECKS[kind](argument))
            except FlaketuiError as error:
                raise FlaketuiError(f"check {kind}: {error.problem}", error.fix) from error
        return self._built[key]

    def _supported(self, check: Check) -> Check:
        if isinstance(check, JudgeCheck) and self._settings.judge is None:
            raise FlaketuiError("the suite names no judge", f"Add [judge] with {JUDGE_EXAMPLE}.")
        if isinstance(check, ToolCheck) and self._settings.tools:
            for name in sorted(check.tools):  # a mistyped name is one that is never called
                refuse_unknown(name, "tool", [tool.name for tool in self._settings.tools])
            for tool in self._settings.tools:
                refuse_undeclared(tool, check.parameters.get(tool.name, ()))
        return check


def _merged(kind: str, shared: object, own: object) -> object:
    """Replacing the suite's would quietly drop a check that every case is to have."""
    if kind in _LISTS:
        return [*_listed(shared), *_listed(own)]
    if kind == "calls_before":
        return [*chains_in(shared), *chains_in(own)]
    if kind == "judge":
        return judge_table(shared) | judge_table(own)
    if kind == "tool_args" and isinstance(shared, dict) and isinstance(own, dict):
        return shared | own
    return own


def _listed(argument: object) -> list[object]:
    return argument if isinstance(argument, list) else [argument]
