"""One trial's exchange with the product: a single answer, or the loop over declared tools."""

import asyncio
import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from flaketui.runner.providers.retries import Caller
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.replay.merge_tool_calls import with_unreported
from flaketui.runner.replay.recorded import decorated_tools
from flaketui.runner.replay.recordings import Call
from flaketui.runner.replay.scope import NotReplayed, Scope
from flaketui.runner.suite.exchange import (
    NoAnswer,
    Reply,
    Request,
    Step,
    Tool,
    ToolCall,
    ToolResult,
)
from flaketui.runner.suite.settings import Settings
from flaketui.runner.suite.user_code import FunctionName, described


class Agent:
    def __init__(
        self, caller: Caller, settings: Settings, threads: UserThreads, timeout: float
    ) -> None:
        self._caller = caller
        self._tools = {tool.name: tool for tool in settings.tools if caller.provider.takes_tools}
        self._turn_limit = settings.turn_limit
        self._threads = threads
        self._timeout = timeout
        self._functions: dict[str, Callable[..., Any]] = {}
        self._one_live_call = asyncio.Lock()  # the user's tools need not be thread-safe

    async def load_functions(self) -> None:
        """Only to record: replaying needs neither the tools' code nor what that connects to."""
        for name, tool in self._tools.items():
            if tool.function:
                function = FunctionName.parse(tool.function)
                self._functions[name] = await self._threads.load(function, "tool")

    async def answer(
        self, request: Request, scope: Scope, on_retry: Callable[[str], None]
    ) -> Reply:
        """Raises `NoAnswer`, with what was done until then."""
        if self._tools:
            return await self._loop(request, scope, on_retry)
        try:
            reply = await self._caller.ask(request, on_retry)
        except NoAnswer as trouble:
            self._note_other_processes(scope)
            if scope.calls:
                trouble.so_far = self._with_calls_seen(Reply(""), scope)
            trouble.args = (scope.trouble or str(trouble),)
            raise
        self._note_other_processes(scope)
        # What it did after that is of our making, and must not be held against it.
        if scope.trouble:
            so_far = replace(reply, tool_calls=None, turns=None)
            raise NoAnswer(scope.trouble, self._with_calls_seen(so_far, scope))
        return self._with_calls_seen(reply, scope)

    def _with_calls_seen(self, reply: Reply, scope: Scope) -> Reply:
        """A function's own report may add to what the decorator saw, but not hide any of it."""
        if not self._caller.provider.is_python or not (marked := decorated_tools()):
            return reply
        seen = tuple(scope.calls[: scope.calls_until_trouble])
        if reply.tool_calls is None:
            return replace(reply, tool_calls=seen, watched=marked, marked=marked)
        return replace(reply, tool_calls=with_unreported(reply.tool_calls, seen), marked=marked)

    def _note_other_processes(self, scope: Scope) -> None:
        if self._caller.provider.is_python:
            scope.note_other_processes()

    async def _loop(self, request: Request, scope: Scope, on_retry: Callable[[str], None]) -> Reply:
        request = replace(request, tools=tuple(self._tools.values()))
        replies: list[Reply] = []
        try:
            while True:
                reply = await self._caller.ask(request, on_retry)
                if reply.tool_calls and reply.truncated:  # its arguments may be half written
                    raise NoAnswer("a tool call was cut short by a token limit", reply)
                calls = [
                    replace(call, rejection=self._rejection(call))
                    for call in reply.tool_calls or ()
                ]
                replies.append(replace(reply, tool_calls=tuple(calls)))
                if not calls or len(replies) == self._turn_limit:
                    return replace(_together(replies), is_finished=not calls)
                results = []
                for at, call in enumerate(calls):
                    result, inner = await self._result(call, scope)
                    results.append(result)
                    calls[at] = replace(call, inner=inner)
                    replies[-1] = replace(reply, tool_calls=tuple(calls))
                request = replace(request, steps=(*request.steps, Step(reply, tuple(results))))
        except NotReplayed as lack:
            raise NoAnswer(str(lack), _together(replies)) from None
        except NoAnswer as trouble:
            replies += [replace(trouble.so_far, tool_calls=None)] if trouble.so_far else []
            trouble.so_far = _together(replies) if replies else None
            raise

    def _rejection(self, made: ToolCall) -> str | None:
        """A call that no tool could take is the model's mistake, and it is told so."""
        tool = self._tools.get(made.name)
        if tool is None:
            return f"There is no tool named {made.name}."
        if not isinstance(made.arguments, dict):
            return "The arguments are not a JSON object."
        fault = tool.fault_in(made.arguments)
        return fault and f"The arguments do not fit the schema: {fault}"

    async def _result(
        self, made: ToolCall, scope: Scope
    ) -> tuple[ToolResult, tuple[ToolCall, ...]]:
        """With the calls that the tool made in its turn."""
        if made.rejection:
            return ToolResult(made.rejection, is_error=True), ()
        tool = self._tools[made.name]
        picking = {name: each for name, each in made.arguments.items() if name not in tool.ignore}
        call = Call(scope, tool.name, picking, changes_state=tool.changes_state)
        if tool.function is None and tool.result is not None:
            call.count_as_made()
            return ToolResult(_as_text(tool.result)), ()
        if tool.function and await call.must_be_made_async():
            with call.live():
                call.keep(await self._call_live(tool, made.arguments))
        response = call.response(can_be_made=tool.function is not None)
        if response.raises is not None:
            return ToolResult(response.raises, is_error=True), response.inner_calls
        return ToolResult(_as_text(response.result)), response.inner_calls

    async def _call_live(self, tool: Tool, arguments: dict[str, Any]) -> object:
        _require_fit(tool, self._functions[tool.name], arguments)
        # A copy, because checks look at the arguments afterwards.
        call = partial(self._functions[tool.name], **json.loads(json.dumps(arguments)))
        try:
            async with self._one_live_call, asyncio.timeout(self._timeout):
                value, error = await self._threads.call(call)
        except TimeoutError:
            raise NotReplayed(f"tool {tool.name} timed out after {self._timeout:g} s") from None
        if error is not None:
            raise error if isinstance(error, Exception) else NotReplayed(described(error))
        return value


def _require_fit(tool: Tool, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Or Python's own TypeError would be recorded as what the tool said."""
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        raise NotReplayed(
            f"{tool.function} cannot take what the schema of {tool.name} allows ({error}): list "
            "its required parameters, and add additionalProperties = false"
        ) from None
    except ValueError:
        return  # some built-in functions have no signature to check


def _as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _together(replies: list[Reply]) -> Reply:
    def total(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    turns = enumerate(replies, 1)
    return replace(
        replies[-1],
        tool_calls=tuple(
            replace(call, turn=n) for n, each in turns for call in each.tool_calls or ()
        ),
        turns=len(replies),
        input_tokens=total([each.input_tokens for each in replies]),
        output_tokens=total([each.output_tokens for each in replies]),
        seconds=round(sum(each.seconds for each in replies), 6),
    )
