"""The user's own Python function."""

import contextlib
import copy
import inspect
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Self

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, ToolCall
from flaketui.runner.suite.json_values import as_json_value
from flaketui.runner.suite.user_code import FunctionName, describe_error

_FORM = "Name a function that takes a prompt and returns text, such as my_app.bot:answer."
_EXTRAS = ("system", "messages", "params", "vars")
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class _Returned(msgspec.Struct, forbid_unknown_fields=True):
    """The dict that a function may return. Its keys are a trial record's."""

    output: str
    tools: list[str | ToolCall] | None = None
    turns: _Count | None = None
    model: str | None = None
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    truncated: bool = False


class PythonProvider(Provider):
    default_concurrency = 1  # it may share state, and we must not cause flakiness ourselves
    is_python = True
    is_safe_to_retry = False  # the call that timed out may still be running

    def __init__(
        self, name: FunctionName, function: Callable[..., Any], context: ProviderContext
    ) -> None:
        self.identity, self.source = str(name), name.source()
        self._name = name
        self._function = function
        self._threads = context.threads
        self._is_judge = context.is_for_judge
        self._params = context.suite.settings.params
        self._is_required = _extras_taken(name, function)
        for case in context.cases:
            if len(case.request.messages) > 1 and "messages" not in self._is_required:
                problem = f'case "{case.id}" is a conversation, and this takes only a prompt'
                fix = f"Write it as def {name.attribute}(prompt, messages)."
                raise FlaketuiError(problem, fix, place=f"provider {name}")
        self.takes_system = "system" in self._is_required
        given = {"system": context.suite.settings.system, "params": self._params}
        self.advice = [
            f"{name} has no parameter named {extra}, so it does not get the suite's."
            for extra, value in given.items()
            if value and extra not in self._is_required
        ]
        if context.suite.settings.tools:
            self.advice.append(f"{name} runs its own tools, so it does not get the suite's.")

    @classmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        function = FunctionName.parse(name)
        return cls(function, await context.threads.load(function, "provider"), context)

    async def answer(self, request: Request) -> Reply:
        call = partial(self._function, request.prompt, **self._extras(request))
        value, error = await self._threads.call(call)
        if error is not None:
            raise NoAnswer(describe_error(error))
        if isinstance(value, str):
            return Reply(str.__str__(value))  # a subclass of str could not be saved
        if not isinstance(value, Mapping):
            raise NoAnswer(f"{self._name} returned {type(value).__name__}, not text or a dict")
        if self._is_judge and "score" in value and "output" not in value:
            value = _with_verdict_as_output(value)
        try:
            found = msgspec.convert(value, _Returned)
        except (msgspec.ValidationError, UnicodeError) as invalid:
            raise NoAnswer(f"{self._name} returned a dict that is no reply: {invalid}") from None
        fields = msgspec.structs.asdict(found)
        del fields["output"], fields["tools"]
        calls = [reported_call(each) for each in found.tools or ()]
        return Reply(found.output, None if found.tools is None else tuple(calls), **fields)

    async def close(self) -> None:
        """The threads belong to the run."""

    def _extras(self, request: Request) -> dict[str, Any]:
        """A parameter's own default stands while the suite has nothing to say."""
        if not self._is_required:
            return {}
        given = {"system": request.system, "params": self._params, "vars": request.vars}
        values = given | {"messages": request.conversation()}
        return {
            name: copy.deepcopy(values[name])  # one trial must not change the next one's
            for name, is_required in self._is_required.items()
            if is_required or values[name]
        }


def _with_verdict_as_output(value: Mapping[Any, Any]) -> dict[str, Any]:
    verdict = {
        key: str(value[key])
        for key in ("score", "reasoning", "reason")
        if value.get(key) is not None
    }
    others = {key: value[key] for key in _Returned.__struct_fields__ if key in value}
    return others | {"output": json.dumps(verdict)}


def reported_call(call: str | ToolCall) -> ToolCall:
    if isinstance(call, str):
        return ToolCall(call)
    arguments = call.arguments
    with contextlib.suppress(ValueError, RecursionError):
        # OpenAI's client gives them as text.
        is_text = isinstance(arguments, str)
        arguments = json.loads(arguments) if is_text else as_json_value(arguments)
    return msgspec.structs.replace(call, arguments=arguments)


def _extras_taken(name: FunctionName, function: Callable[..., Any]) -> dict[str, bool]:
    try:
        signature = inspect.signature(function)
        later = list(signature.parameters.values())[1:]
        taken = {each.name: each.default is each.empty for each in later if each.name in _EXTRAS}
        signature.bind("a prompt", **taken)
    except TypeError as error:
        problem = f"it cannot be called with a prompt ({error})"
        raise FlaketuiError(problem, _FORM, place=f"provider {name}") from error
    except ValueError:
        return {}  # some built-in functions have no signature to check
    return taken
