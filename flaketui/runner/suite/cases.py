"""One case as it was typed, to a request and its checks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from flaketui.fileio.files import read_text
from flaketui.fileio.hashing import digest
from flaketui.fileio.json_files import parse_json
from flaketui.fileio.schema import convert, refuse_unknown
from flaketui.model.errors import FlaketuiError
from flaketui.model.schema import Table, Texts
from flaketui.model.text import encodable
from flaketui.runner.suite.checks import CHECKS, Check
from flaketui.runner.suite.exchange import ChatMessage, Request
from flaketui.runner.suite.rubric import JudgeCheck, judge_table
from flaketui.runner.suite.settings import JUDGE_EXAMPLE, Clock, Settings
from flaketui.runner.suite.templates import fill, fill_text, refuse_single_braces
from flaketui.runner.suite.tool_checks import ToolCheck, chains_in
from flaketui.runner.suite.tools import refuse_undeclared

SHAPE = 'A case looks like {"id": "hello", "prompt": "Say hi", "checks": {"contains": "hi"}}.'

_CHECKS_WITH_LISTS = ("contains", "not_contains", "regex", "python", "calls", "never_calls")
# The suite's template and system prompt are under test, so they are not in a case's hash.
_HASHED_KEYS = ("prompt", "messages", "vars", "clock")
_MESSAGES = 'a list of tables, each with role ("user" or "assistant") and content'
_Messages = Annotated[tuple[ChatMessage, ...], Meta(description=_MESSAGES)]


class _TypedCase(Struct, forbid_unknown_fields=True):
    id: str | int = ""
    prompt: str | None = None
    messages: _Messages | None = None
    vars: Table | None = None
    checks: Table = {}
    sets: Texts = ()
    clock: Clock | None = None


@dataclass(frozen=True)
class Case:
    """What to ask a provider, and the checks that its answer must pass."""

    id: str
    request: Request
    checks: Mapping[str, Check]
    expected: Table  # each check's argument, as the suite has it
    sets: tuple[str, ...]
    hash: str  # of its own input and checks
    file: Path
    clock: datetime | None
    schema_file: Path | None = None  # of its json_schema check

    @property
    def checks_tools(self) -> bool:
        return any(isinstance(check, ToolCheck) for check in self.checks.values())


class CaseBuilder:
    """Makes the cases of one suite, giving each the suite's prompt, variables and checks."""

    def __init__(self, settings: Settings, folder: Path, *, has_templates: bool) -> None:
        """Without `has_templates`, braces are only text, unless a case has `vars`."""
        self._settings = settings
        self._folder = folder
        self._has_templates = has_templates
        self._built: dict[str, Check] = {}  # checking a schema is slow, and cases share them

    def build(self, item: object, file: Path) -> Case:
        if not isinstance(item, dict):
            raise FlaketuiError("this is not a JSON object", SHAPE)
        typed = convert(item, _TypedCase)
        if typed.id == "":
            raise FlaketuiError('it needs an "id" in quotes', SHAPE)
        variables = None
        if self._has_templates or typed.vars is not None:
            variables = self._settings.vars | (typed.vars or {})
        request = self._request(typed, variables)
        arguments = self._arguments(typed.checks, variables)
        schema_file = None
        if isinstance(name := arguments.get("json_schema"), str):
            schema_file = self._folder / name
            arguments["json_schema"] = self._schema(schema_file)
        content = {key: item[key] for key in _HASHED_KEYS if key in item}
        return Case(
            id=encodable(str(typed.id)),
            request=request,
            checks={kind: self._check(kind, argument) for kind, argument in arguments.items()},
            expected=arguments,
            sets=typed.sets,
            hash=digest(content | {"checks": arguments}),
            file=file,
            clock=typed.clock or self._settings.clock,
            schema_file=schema_file,
        )

    def _request(self, typed: _TypedCase, variables: Table | None) -> Request:
        def filled(text: str) -> str:
            if variables is None:
                return text
            refuse_single_braces(text, variables)
            return fill_text(text, variables)

        messages = tuple(
            ChatMessage(each.role, filled(each.content)) for each in self._messages(typed)
        )
        system = self._settings.system
        return Request(messages, filled(system) if system else None, variables or {})

    def _messages(self, typed: _TypedCase) -> tuple[ChatMessage, ...]:
        if typed.messages is None:
            prompt = self._settings.prompt if typed.prompt is None else typed.prompt
            if prompt is None:
                raise FlaketuiError('it needs a "prompt" in quotes', SHAPE)
            return (ChatMessage("user", prompt),)
        if typed.prompt is not None:
            raise FlaketuiError("it has both prompt and messages", "Keep one of the two.")
        if not typed.messages or typed.messages[-1].role != "user":
            fix = "The model's answer to it is what gets checked."
            raise FlaketuiError("its last message must be the user's", fix)
        return typed.messages

    def _arguments(self, own: Table, variables: Table | None) -> Table:
        """Return each check's argument: the suite's and the case's own, with templates filled."""
        arguments = dict(self._settings.checks)
        for kind, argument in own.items():
            refuse_unknown(kind, "check", CHECKS)
            if kind in arguments:
                argument = _merged(kind, arguments[kind], argument)
            arguments[kind] = argument
        if not arguments:
            raise FlaketuiError('it needs an object of "checks", or it could never fail', SHAPE)
        if variables is not None:
            for kind, argument in arguments.items():
                filled = fill(argument, variables, re.escape if kind == "regex" else str)
                if isinstance(argument, list) and kind != "calls_before":
                    filled = [part for each in filled for part in _listed(each)]
                arguments[kind] = filled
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
                self._built[key] = self._checked_against_suite(CHECKS[kind](argument))
            except FlaketuiError as error:
                raise FlaketuiError(f"check {kind}: {error.problem}", error.fix) from error
        return self._built[key]

    def _checked_against_suite(self, check: Check) -> Check:
        if isinstance(check, JudgeCheck) and self._settings.judge is None:
            raise FlaketuiError("the suite names no judge", f"Add [judge] with {JUDGE_EXAMPLE}.")
        if isinstance(check, ToolCheck) and self._settings.tools:
            for name in sorted(check.tools):  # a mistyped name is one that is never called
                refuse_unknown(name, "tool", [tool.name for tool in self._settings.tools])
            for tool in self._settings.tools:
                refuse_undeclared(tool, check.parameters.get(tool.name, ()))
        return check


def _merged(kind: str, shared: object, own: object) -> object:
    """Add a case's argument to the suite's. Replacing it would quietly drop a shared check."""
    if kind in _CHECKS_WITH_LISTS:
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
