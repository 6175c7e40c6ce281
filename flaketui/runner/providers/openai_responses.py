"""OpenAI's Responses API, the only one on which its newer models take tools."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from flaketui.runner.providers.endings import interrupted, with_ending
from flaketui.runner.providers.http import error_in
from flaketui.runner.providers.json_paths import count_at, dig, items_at, text_at
from flaketui.runner.providers.vendor import VendorProvider, require_content
from flaketui.runner.suite.exchange import Reply, Request, Tool, ToolCall, ToolResult, ToolTurn

# A suite's params are those of chat completions. These have moved into a table here.
_NESTED_PARAMS = {
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "response_format": ("text", "format"),
}


class OpenAIResponses(VendorProvider):
    """A model behind /v1/responses. Nothing is stored there: each turn sends all before it."""

    variable_prefix = "OPENAI"
    default_url = "https://api.openai.com/v1"
    path = "/responses"
    answer_path = "output"

    def body(self, request: Request) -> object:
        steps = [item for step in request.steps for item in _items(step)]
        body = {
            "model": self._model,
            "input": [*request.conversation(), *steps],
            "store": False,
            "include": ["reasoning.encrypted_content"],  # for the next turn to send back
        }
        if request.tools:
            body["tools"] = list(map(_declaration, request.tools))
        if request.system:
            body["instructions"] = request.system
        return body | _translated(self._params)

    def reply(self, document: Any, request: Request) -> Reply | None:
        items = dig(document, "output")
        if not isinstance(items, list) or error_in(document):
            return None
        messages = [item for item in items if dig(item, "type") == "message"]
        answers = [item for item in messages if dig(item, "phase") != "commentary"] or messages
        parts = [part for item in answers for part in items_at(item, "content")]
        calls = [item for item in items if dig(item, "type") == "function_call"]
        reply = Reply(
            "".join(text_at(part, "text") or text_at(part, "refusal") or "" for part in parts),
            tuple(function_call(call, text_at(call, "call_id")) for call in calls) or None,
            model=text_at(document, "model"),
            input_tokens=count_at(document, "usage", "input_tokens"),
            output_tokens=count_at(document, "usage", "output_tokens"),
            verbatim=items,
        )
        status = text_at(document, "status") or "completed"
        ending = text_at(document, "incomplete_details", "reason")
        reply = with_ending(reply, ending, self._params)
        if status != "completed" and not reply.truncated:
            reply = interrupted(reply, ending or status)
        return require_content(reply, request, has_text=bool(parts))


def function_call(function: object, call_id: str | None) -> ToolCall:
    """Read a function's name and arguments, which both of OpenAI's APIs write alike."""
    arguments = dig(function, "arguments")
    # The model wrote them, and they need not be JSON.
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        arguments = json.loads(arguments or "{}")
    return ToolCall(text_at(function, "name") or "", arguments, call_id)


def function_of(tool: Tool) -> dict[str, object]:
    """Describe a tool as both of OpenAI's APIs do."""
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def result_text(result: ToolResult) -> str:
    """Mark an error in the text, since neither of OpenAI's APIs has a field for it."""
    return f"Error: {result.text}" if result.is_error else result.text


def _declaration(tool: Tool) -> object:
    # Strict mode would make every optional parameter required.
    return {"type": "function", "strict": False, **function_of(tool)}


def _items(step: ToolTurn) -> Iterator[object]:
    """Yield one turn of a tool loop. Its reasoning must go back as it came."""
    yield from step.reply.verbatim
    for call, result in step.calls_and_results():
        yield {"type": "function_call_output", "call_id": call.id, "output": result_text(result)}


def _translated(params: Mapping[str, Any]) -> dict[str, Any]:
    """Give the parameters of chat completions the names and shapes that they have here."""
    translated = dict(params)
    for name, value in params.items():
        if name in ("max_tokens", "max_completion_tokens"):
            translated["max_output_tokens"] = translated.pop(name)
        elif name in _NESTED_PARAMS:
            table, key = _NESTED_PARAMS[name]
            others = translated.get(table) if isinstance(translated.get(table), dict) else None
            translated[table] = {**(others or {}), key: _flattened(translated.pop(name))}
        elif name == "tool_choice":
            translated[name] = _flattened(value)
        elif name == "tools":
            tools = map(_flattened, items_at(value))
            translated[name] = [_not_strict(tool) for tool in tools]
    return translated


def _flattened(value: Any) -> Any:
    """Turn {"type": "function", "function": {"name": …}} into {"type": "function", "name": …}."""
    kind = text_at(value, "type")
    inner = dig(value, kind) if kind else None
    return {"type": kind, **inner} if isinstance(inner, dict) else value


def _not_strict(tool: Any) -> Any:
    return {"strict": False, **tool} if dig(tool, "type") == "function" else tool
