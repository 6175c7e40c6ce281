"""A Python tool's arguments to JSON, and its recording back to what it returned or raised."""

import contextlib
import copy
import inspect
import sys
import typing
from collections.abc import Callable, Set
from typing import Any

import msgspec

from flaketui.runner.replay.recordings import Call, as_json_value
from flaketui.runner.replay.scope import NotReplayed, Scope
from flaketui.runner.suite.exchange import ToolCall


class Replay:
    def __init__(
        self,
        scope: Scope,
        tool: str,
        function: Callable[..., Any],
        bound: inspect.BoundArguments,
        ignored: Set[str],
        *,
        changes_state: bool,
    ) -> None:
        self._scope, self._tool, self._function = scope, tool, function
        arguments: dict[str, Any] = {}
        self._seen = ToolCall(tool, arguments)
        scope.calls.append(self._seen)
        for name, value in _named(bound).items():
            try:
                fix = f': write @recorded(ignore=["{name}"])'
                arguments[name] = as_json_value(value, f"argument {name} of {tool}", fix)
            except NotReplayed as error:
                if name not in ignored:
                    raise scope.spoil(str(error)) from None
        picking = {name: value for name, value in arguments.items() if name not in ignored}
        self.call = Call(scope, tool, picking, changes_state=changes_state)

    def keep(self, result: object) -> None:
        rebuilt = self._rebuilt(as_json_value(result, f"what {self._tool} returned"))
        if rebuilt != result:
            raise NotReplayed(
                f"{self._tool} returned a {type(result).__name__} that JSON would not give back "
                "as it was: annotate its return type, or return plain data"
            )
        self.call.keep(result)

    def outcome(self) -> Any:
        """Also after a live call, so that a trial that records is like one that replays."""
        response = self.call.response()
        if response.calls:
            calls = self._scope.calls
            at = next(at for at, each in enumerate(calls) if each is self._seen)
            calls[at] = msgspec.structs.replace(self._seen, inner=response.inner_calls)
        if response.raises is not None:
            raise self._exception(response.raises)
        return self._rebuilt(copy.deepcopy(response.result))

    def _rebuilt(self, value: Any) -> Any:
        def validated(kind: Any, found: Any) -> Any:
            return kind.model_validate(found) if hasattr(kind, "model_validate") else found

        # Hints are not enforced, so one that does not fit leaves the value as it is.
        with contextlib.suppress(NameError, TypeError, ValueError, msgspec.ValidationError):
            kind = typing.get_type_hints(self._function).get("return", Any)
            rebuilt = msgspec.convert(value, kind, dec_hook=validated, str_keys=True)
            return (
                value if typing.is_typeddict(kind) and rebuilt.keys() != value.keys() else rebuilt
            )
        return value

    def _exception(self, raises: str) -> Exception:
        """The file is data, so it imports nothing and runs no constructor."""
        name, _, message = raises.partition(": ")
        module, _, attribute = name.rpartition(".")
        kind = getattr(sys.modules.get(module or "builtins"), "__dict__", {}).get(attribute)
        if isinstance(kind, type) and issubclass(kind, Exception):
            with contextlib.suppress(TypeError):
                error = kind.__new__(kind)
                # A KeyError quotes its message.
                error.args = (message.strip("'") if issubclass(kind, KeyError) else message,)
                return error
        return self._scope.spoil(f"{self._tool} is recorded as raising {name}, which is not loaded")


def note_inner_call(
    scope: Scope, tool: str, bound: inspect.BoundArguments, ignored: Set[str]
) -> None:
    """Inside a tool that is being recorded. A replay skips the call, so the recording lists it."""
    arguments = {}
    for name, value in _named(bound).items():
        with contextlib.suppress(NotReplayed):
            if name not in ignored:  # it may be private, and the file is committed
                arguments[name] = as_json_value(value, name)
    scope.calls.append(ToolCall(tool, arguments))


def _named(bound: inspect.BoundArguments) -> dict[str, Any]:
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for index, (name, value) in enumerate(bound.arguments.items()):
        if bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif index or name not in ("self", "cls"):
            named[name] = value
    return named
