"""Turning a Python tool's call into JSON, and its recording back into a result or an error."""

import contextlib
import copy
import inspect
import sys
import typing
from collections.abc import Callable, Set
from typing import Any

import msgspec

from flaketui.runner.replay.recordings import RecordedCall, recordable
from flaketui.runner.replay.scope import NotReplayed, Scope
from flaketui.runner.suite.exchange import ToolCall
from flaketui.runner.suite.json_values import as_json_value


class Replay:
    """One call of a decorated Python tool, which is answered from its recording."""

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
        self._seen = ToolCall(tool, arguments, ignored=tuple(ignored))
        scope.calls.append(self._seen)
        for name, value in _arguments_by_name(bound).items():
            try:
                fix = f': write @recorded(ignore=["{name}"])'
                arguments[name] = recordable(value, f"argument {name} of {tool}", fix)
            except NotReplayed as error:
                if name not in ignored:
                    raise scope.record_error(str(error)) from None
        identifying = {name: value for name, value in arguments.items() if name not in ignored}
        self.call = RecordedCall(scope, tool, identifying, changes_state=changes_state)

    def save_result(self, result: object) -> None:
        """Record a live call's result, unless a replay would give back something else."""
        rebuilt = self._rebuilt(recordable(result, f"what {self._tool} returned"))
        if rebuilt != result:
            raise NotReplayed(
                f"{self._tool} returned a {type(result).__name__} that JSON would not give back "
                "as it was: annotate its return type, or return plain data"
            )
        self.call.save_result(result)

    def respond(self) -> Any:
        """Return or raise what is recorded. A live call ends so too, so that both are alike."""
        response = self.call.response()
        if response.calls:
            calls = self._scope.calls
            index = next(index for index, each in enumerate(calls) if each is self._seen)
            calls[index] = msgspec.structs.replace(self._seen, inner=response.inner_calls)
        if response.raises is not None:
            raise self._exception(response.raises)
        return self._rebuilt(copy.deepcopy(response.result))

    def _rebuilt(self, value: Any) -> Any:
        """Convert JSON data to the type that the tool's annotation says it returns."""

        def validated(kind: Any, found: Any) -> Any:
            return kind.model_validate(found) if hasattr(kind, "model_validate") else found

        # Hints are not enforced, so one that does not fit leaves the value as it is.
        with contextlib.suppress(NameError, TypeError, ValueError, msgspec.ValidationError):
            kind = typing.get_type_hints(self._function).get("return", Any)
            rebuilt = msgspec.convert(value, kind, dec_hook=validated, str_keys=True)
            has_lost_keys = typing.is_typeddict(kind) and rebuilt.keys() != value.keys()
            return value if has_lost_keys else rebuilt
        return value

    def _exception(self, raises: str) -> Exception:
        """Rebuild a recorded exception. The file is data, so nothing is imported or run for it."""
        name, _, message = raises.partition(": ")
        module, _, attribute = name.rpartition(".")
        kind = getattr(sys.modules.get(module or "builtins"), "__dict__", {}).get(attribute)
        if isinstance(kind, type) and issubclass(kind, Exception):
            with contextlib.suppress(TypeError):
                error = kind.__new__(kind)
                # A KeyError quotes its message.
                error.args = (message.strip("'") if issubclass(kind, KeyError) else message,)
                return error
        return self._scope.record_error(
            f"{self._tool} is recorded as raising {name}, which is not loaded"
        )


def note_inner_call(
    scope: Scope, tool: str, bound: inspect.BoundArguments, ignored: Set[str]
) -> None:
    """Note a call made by a tool that is being recorded, since a replay will skip it."""
    arguments = {}
    for name, value in _arguments_by_name(bound).items():
        with contextlib.suppress(ValueError):
            if name not in ignored:  # it may be private, and the file is committed
                arguments[name] = as_json_value(value)
    scope.calls.append(ToolCall(tool, arguments))


def _arguments_by_name(bound: inspect.BoundArguments) -> dict[str, Any]:
    """Return a call's arguments with their defaults, but without `self` or `cls`."""
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for index, (name, value) in enumerate(bound.arguments.items()):
        if bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named |= value
        elif index or name not in ("self", "cls"):
            named[name] = value
    return named
