"""One trial's exchange with the product: a single answer, or a loop over the declared tools."""

import asyncio
import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from flaketui.runner.providers.retries import Caller
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.replay.merge_tool_calls import merge_tool_calls
from flaketui.runner.replay.recorded import decorated_tools
from flaketui.runner.replay.recordings import RecordedCall
from flaketui.runner.replay.scope import NotReplayed, Scope
from flaketui.runner.suite.exchange import (
    NoAnswer,
    Reply,
    Request,
    Tool,
    ToolCall,
    ToolResult,
    ToolTurn,
)
from flaketui.runner.suite.settings import Settings
from flaketui.runner.suite.user_code import FunctionName, describe_error


class Agent:
    """The product under test: its provider, with the tools that it may call."""

    def __init__(
        self, caller: Caller, settings: Settings, threads: UserThreads, timeout: float
    ) -> None:
        self._caller = caller
        self._tools = {tool.name: tool for tool in settings.tools}
        self._turn_limit = settings.turn_limit
        self._threads = threads
        self._timeout = timeout
        self._functions: dict[str, Callable[..., Any]] = {}
        self._one_at_a_time = asyncio.Lock()  # the user's tools need not be thread-safe

    async def load_functions(self) -> None:
        """Import the tools, to record them. A replay needs neither their code nor their servers."""
        for name, tool in self._tools.items():
            if tool.function and self._caller.provider.takes_tools:
                function = FunctionName.parse(tool.function)
                self._functions[name] = await self._threads.load(function, "tool")

    async def answer(
        self, request: Request, scope: Scope, on_retry: Callable[[str], None]
    ) -> Reply:
        """Return the product's answer, or raise `NoAnswer` with what it did until then."""
        if self._caller.provider.is_python:
            reply = await self._ask_python(request, scope, on_retry)
        elif self._tools and self._caller.provider.takes_tools:
            reply = await self._run_tool_loop(request, scope, on_retry)
        else:
            reply = await self._caller.ask(request, on_retry)
        return replace(reply, known_tools=reply.known_tools.union(self._tools))

    async def _ask_python(
        self, request: Request, scope: Scope, on_retry: Callable[[str], None]
    ) -> Reply:
        """Ask a provider that runs its own tools, and add the calls that the decorator saw."""
        no_answer = None
        try:
            reply = await self._caller.ask(request, on_retry)
        except NoAnswer as error:
            reply, no_answer = Reply(""), error
        scope.note_calls_in_child_processes()
        if scope.error:
            # What the agent did after a call that we could not answer is not held against it.
            reply = replace(reply, tool_calls=None, turns=None, transcript=None)
            no_answer = NoAnswer(str(scope.error), kind=scope.error.kind)
        if no_answer is None:
            return _with_recorded_calls(reply, scope)
        no_answer.so_far = _with_recorded_calls(reply, scope) if scope.calls else reply
        raise no_answer

    async def _run_tool_loop(
        self, request: Request, scope: Scope, on_retry: Callable[[str], None]
    ) -> Reply:
        """Ask the model and answer its calls, until it calls no more or reaches the turn limit."""
        request = replace(request, tools=tuple(self._tools.values()))
        replies: list[Reply] = []
        try:
            while True:
                reply = await self._caller.ask(request, on_retry)
                if reply.tool_calls and (reply.truncated or reply.why_incomplete):
                    # Its calls are not answered, since their arguments may be half written.
                    reason = reply.why_incomplete or "a tool call was cut short by a token limit"
                    raise NoAnswer(reason, reply, "incomplete")
                calls = [self._validated(call) for call in reply.tool_calls or ()]
                if not calls or len(replies) + 1 == self._turn_limit:
                    replies.append(replace(reply, tool_calls=tuple(calls)))
                    return replace(_combined(replies), is_finished=not calls)
                try:
                    results = await self._answer_calls(calls, scope)
                finally:
                    replies.append(replace(reply, tool_calls=tuple(calls)))
                request = replace(request, steps=(*request.steps, ToolTurn(reply, results)))
        except NotReplayed as error:
            raise NoAnswer(str(error), _combined(replies), error.kind) from None
        except NoAnswer as error:
            if error.so_far:
                replies.append(replace(error.so_far, tool_calls=None))
            error.so_far = _combined(replies) if replies else None
            raise

    def _validated(self, call: ToolCall) -> ToolCall:
        """Mark a call that no tool could take. That is the model's mistake, and it is told so."""
        if call.name not in self._tools:
            return replace(call, rejection=f"There is no tool named {call.name}.")
        if not isinstance(call.arguments, dict):
            return replace(call, rejection="The arguments are not a JSON object.")
        if error := self._tools[call.name].schema_error(call.arguments):
            return replace(call, rejection=f"The arguments do not fit the schema: {error}")
        return call

    async def _answer_calls(self, calls: list[ToolCall], scope: Scope) -> tuple[ToolResult, ...]:
        """Return a result for each call of one turn, and fill in each call's inner calls."""
        results = []
        for index, call in enumerate(calls):
            try:
                result, inner_calls = await self._answer_call(call, scope)
            except NotReplayed:
                # A path ends with the call that stopped it. One turn's calls have no order.
                calls.append(calls.pop(index))
                raise
            results.append(result)
            calls[index] = replace(call, inner=inner_calls, result=result.text)
        return tuple(results)

    async def _answer_call(
        self, made: ToolCall, scope: Scope
    ) -> tuple[ToolResult, tuple[ToolCall, ...]]:
        """Return the call's result, and the calls that the tool made itself."""
        if made.rejection:
            return ToolResult(made.rejection, is_error=True), ()
        tool = self._tools[made.name]
        arguments = {name: each for name, each in made.arguments.items() if name not in tool.ignore}
        call = RecordedCall(scope, tool.name, arguments, changes_state=tool.changes_state)
        if tool.function is None and tool.result is not None:
            call.note_state_change()
            return ToolResult(_as_text(tool.result)), ()
        if tool.function and await call.must_be_made_async():
            with call.live():
                call.save_result(await self._call_live(tool, made.arguments))
        response = call.response(can_be_recorded=tool.function is not None)
        if response.raises is not None:
            return ToolResult(response.raises, is_error=True), response.inner_calls
        return ToolResult(_as_text(response.result)), response.inner_calls

    async def _call_live(self, tool: Tool, arguments: dict[str, Any]) -> object:
        _require_signature_fits(tool, self._functions[tool.name], arguments)
        # The tool gets a copy, because checks look at the arguments afterwards.
        call = partial(self._functions[tool.name], **json.loads(json.dumps(arguments)))
        try:
            async with self._one_at_a_time, asyncio.timeout(self._timeout):
                value, error = await self._threads.call(call)
        except TimeoutError:
            reason = f"tool {tool.name} timed out after {self._timeout:g} s"
            raise NotReplayed(reason, "timeout") from None
        if error is not None:
            raise error if isinstance(error, Exception) else NotReplayed(describe_error(error))
        return value


def _with_recorded_calls(reply: Reply, scope: Scope) -> Reply:
    """Add the calls that the decorator saw. A function's own list cannot hide any of them."""
    decorated = decorated_tools()
    if not decorated:
        return reply
    seen = tuple(scope.calls[: scope.calls_before_error])
    if reply.tool_calls is None:
        return replace(reply, tool_calls=seen, known_tools=decorated, watched_tools=decorated)
    calls = merge_tool_calls(reply.tool_calls, seen)
    return replace(reply, tool_calls=calls, known_tools=decorated)


def _require_signature_fits(
    tool: Tool, function: Callable[..., Any], arguments: dict[str, Any]
) -> None:
    """Keep Python's own TypeError from being recorded as the tool's response."""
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


def _combined(replies: list[Reply]) -> Reply:
    """Return the last turn's reply, with the calls, tokens and seconds of every turn."""

    def total(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    calls = [
        replace(call, turn=turn)
        for turn, reply in enumerate(replies, 1)
        for call in reply.tool_calls or ()
    ]
    return replace(
        replies[-1],
        tool_calls=tuple(calls),
        turns=len(replies),
        replies=tuple(replies),
        input_tokens=total([reply.input_tokens for reply in replies]),
        output_tokens=total([reply.output_tokens for reply in replies]),
        seconds=round(sum(reply.seconds for reply in replies), 6),
    )
