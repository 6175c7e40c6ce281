"""The user's own Python function."""

import contextlib
import copy
import inspect
import json
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Self

import msgspec

from flaketui.model.errors import FlaketuiError
from flaketui.model.failure import Failure
from flaketui.model.metrics import LARGEST_VALUE, as_scores
from flaketui.model.transcript import as_data, calls_in
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.endings import with_ending
from flaketui.runner.providers.transient import is_transient
from flaketui.runner.suite.exchange import NoAnswer, ProviderFailed, Reply, Request, ToolCall
from flaketui.runner.suite.json_values import as_json_value
from flaketui.runner.suite.user_code import FunctionName, describe_error

_OPTIONAL_PARAMETERS = ("system", "messages", "params", "vars")
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_Cost = Annotated[float, msgspec.Meta(ge=0, lt=LARGEST_VALUE)]


class _Returned(msgspec.Struct, forbid_unknown_fields=True):
    """The dict that a function may return. Its keys are a trial record's."""

    output: str
    tools: list[str | ToolCall] | None = None
    turns: _Count | None = None
    model: str | None = None
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    truncated: bool = False
    context: Any = None
    transcript: Any = None
    score: Any = msgspec.UNSET
    scores: dict[str, Any] | None = None
    cost: _Cost | None = None


class PythonProvider(Provider):
    """Calls a function that takes the prompt, and returns text or a dict."""

    default_concurrency = 1  # it may share state, and we must not cause flakiness ourselves
    is_python = True
    is_safe_to_retry = False  # the call that timed out may have had effects

    @classmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        function = FunctionName.parse(name)
        return cls(function, await context.threads.load(function, "provider"), context)

    def __init__(
        self, name: FunctionName, function: Callable[..., Any], context: ProviderContext
    ) -> None:
        settings = context.suite.settings
        self.identity = str(name)
        self.source = name.source()
        self._name = name
        self._function = function
        self._threads = context.threads
        self._is_judge = context.is_for_judge
        self._parameters = _optional_parameters(name, function)
        self._params = settings.params if "params" in self._parameters else {}
        self.takes_system = "system" in self._parameters
        self.takes_vars = "vars" in self._parameters
        for case in context.cases:
            if len(case.request.messages) > 1 and "messages" not in self._parameters:
                problem = f'case "{case.id}" is a conversation, and this takes only a prompt'
                fix = f"Write it as def {name.attribute}(prompt, messages)."
                raise FlaketuiError(problem, fix, place=f"provider {name}")
        self.advice = [
            f"{name} has no parameter named {key}, so it does not get the suite's."
            for key, value in (("system", settings.system), ("params", settings.params))
            if value and key not in self._parameters
        ]
        if settings.tools:
            self.advice.append(f"{name} runs its own tools, so it does not get the suite's.")

    async def answer(self, request: Request) -> Reply:
        call = partial(self._function, request.prompt, **self._keyword_arguments(request))
        value, error = await self._threads.call(call)
        if error is None:
            return self._parse(value)
        if is_transient(error):
            raise NoAnswer(describe_error(error))
        raise ProviderFailed(_failure_of(error))

    async def close(self) -> None:
        """Do nothing, since the threads belong to the run."""

    def _keyword_arguments(self, request: Request) -> dict[str, Any]:
        """Return what it asks for. A parameter keeps its default if the suite has no value."""
        values = {
            "system": request.system,
            "messages": request.conversation(),
            "params": self._params,
            "vars": request.vars,
        }
        return {
            name: copy.deepcopy(values[name])  # one trial must not change the next one's
            for name, parameter in self._parameters.items()
            if values[name] or parameter.default is parameter.empty
        }

    def _parse(self, value: object) -> Reply:
        """Turn what the function returned into a reply. Anything else is the function's bug."""
        if isinstance(value, str):
            return Reply(str.__str__(value))  # a subclass of str could not be saved
        if not isinstance(value, Mapping):
            message = f"{self._name} returned {type(value).__name__}, not text or a dict"
            raise ProviderFailed(Failure(message=message))
        if self._is_judge and "score" in value and "output" not in value:
            value = _with_verdict_as_output(value)
        try:
            returned = msgspec.convert(value, _Returned)
        except (msgspec.ValidationError, UnicodeError) as error:
            message = f"{self._name} returned a dict that is not a valid reply: {error}"
            raise ProviderFailed(Failure(message=message)) from None
        transcript = as_data(returned.transcript)
        has_score = returned.score is not msgspec.UNSET and not self._is_judge
        lone_score = {"score": returned.score} if has_score else {}
        reply = Reply(
            returned.output,
            _calls_reported(returned.tools, transcript),
            context=as_data(returned.context),
            transcript=transcript,
            turns=returned.turns,
            model=returned.model,
            input_tokens=returned.input_tokens,
            output_tokens=returned.output_tokens,
            scores=as_scores(lone_score | (returned.scores or {})),
            cost=returned.cost,
        )
        return with_ending(reply, "length" if returned.truncated else None, self._params)


def _calls_reported(
    tools: list[str | ToolCall] | None, transcript: Any
) -> tuple[ToolCall, ...] | None:
    """Return the calls that a function listed, else those in its transcript if that has any."""
    if tools is not None:
        return tuple(map(reported_call, tools))
    return tuple(ToolCall(*call) for call in calls_in(transcript)) or None


def _failure_of(error: BaseException) -> Failure:
    """Describe an exception and its causes, with a trace that starts in the user's code."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    chain = [error]
    while (cause := _cause_of(chain[-1])) is not None and cause not in chain:
        chain.append(cause)
    message = "\nCaused by: ".join(map(describe_error, chain))
    name = type(error).__name__
    return Failure(name, message.removeprefix(name).removeprefix(": ").strip() or None, trace)


def _cause_of(error: BaseException) -> BaseException | None:
    """Return the exception that a traceback would show before this one."""
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _is_ours(module: str) -> bool:
    return module.startswith("flaketui.")


def _with_verdict_as_output(value: Mapping[Any, Any]) -> dict[str, Any]:
    """Turn the dict that a Python judge returns into the reply that a model would give."""
    keys = ("score", "reasoning", "reason")
    verdict = {key: str(value[key]) for key in keys if value.get(key) is not None}
    others = {key: value[key] for key in _Returned.__struct_fields__ if key in value}
    return others | {"output": json.dumps(verdict)}


def reported_call(call: str | ToolCall) -> ToolCall:
    """Return a call that a provider lists, with its arguments as JSON data where possible."""
    if isinstance(call, str):
        return ToolCall(call)
    arguments = call.arguments
    with contextlib.suppress(ValueError, RecursionError):
        is_text = isinstance(arguments, str)  # as OpenAI's client gives them
        arguments = json.loads(arguments) if is_text else as_json_value(arguments)
    return msgspec.structs.replace(call, arguments=arguments)


def _optional_parameters(
    name: FunctionName, function: Callable[..., Any]
) -> dict[str, inspect.Parameter]:
    """Return those that it takes after the prompt, and refuse a function that takes no prompt."""
    try:
        signature = inspect.signature(function)
        after_prompt = list(signature.parameters.values())[1:]
        taken = {each.name: each for each in after_prompt if each.name in _OPTIONAL_PARAMETERS}
        signature.bind("a prompt", **taken)
    except TypeError as error:
        problem = f"it cannot be called with a prompt ({error})"
        fix = "Name a function that takes a prompt and returns text, such as my_app.bot:answer."
        raise FlaketuiError(problem, fix, place=f"provider {name}") from error
    except ValueError:
        return {}  # some built-in functions have no signature to check
    return taken
