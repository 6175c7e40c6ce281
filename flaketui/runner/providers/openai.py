"""OpenAI's chat completions, as many other servers speak them too."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.http import (
    VendorProvider,
    count_at,
    text_at,
    vendor_access,
    with_text,
)
from flaketui.runner.providers.http_errors import dig
from flaketui.runner.suite.exchange import Reply, Request, Step, Tool, ToolCall


class OpenAI(VendorProvider):
    answer_path = "choices.0.message"

    def __init__(self, name: str, context: ProviderContext) -> None:
        url, key = vendor_access(
            "OPENAI", "https://api.openai.com/v1", "/chat/completions", context
        )
        super().__init__(url, {"authorization": f"Bearer {key}"} if key else {}, name, context)

    def body(self, request: Request) -> object:
        system = [{"role": "system", "content": request.system}] if request.system else []
        steps = [message for step in request.steps for message in _messages(step)]
        return {
            "model": self._model,
            "messages": [*system, *request.conversation(), *steps],
            **({"tools": list(map(_declared, request.tools))} if request.tools else {}),
            **self._params,
        }

    def reply(self, document: Any) -> Reply | None:
        message = dig(document, "choices", 0, "message")
        ending = text_at(document, "choices", 0, "finish_reason")
        if not isinstance(message, dict) or ending == "error":
            return None
        text = text_at(message, "refusal") or _text(message.get("content"))
        calls = message.get("tool_calls")
        reply = Reply(
            text or "",
            tuple(map(_tool_call, calls)) if calls and isinstance(calls, list) else None,
            model=text_at(document, "model"),
            input_tokens=count_at(document, "usage", "prompt_tokens"),
            output_tokens=count_at(document, "usage", "completion_tokens"),
            truncated=ending == "length",
            verbatim=message,
        )
        return with_text(reply, has_text=text is not None, ending=ending)


def _declared(tool: Tool) -> object:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _messages(step: Step) -> Iterator[object]:
    """Whatever else the server put in its message goes back too: some keep reasoning there."""
    said = {key: value for key, value in step.reply.verbatim.items() if value not in (None, [])}
    yield {"role": "assistant", "content": None} | said
    for call, result in step.calls_and_results():
        text = f"Error: {result.text}" if result.is_error else result.text
        yield {"role": "tool", "tool_call_id": call.id or "", "content": text}


def _text(content: object) -> str | None:
    if isinstance(content, list):  # some servers answer in parts
        parts = [text for part in content if (text := text_at(part, "text")) is not None]
        return "".join(parts) if parts else None
    return content if isinstance(content, str) else None


def _tool_call(call: object) -> ToolCall:
    name, arguments = text_at(call, "function", "name") or "", dig(call, "function", "arguments")
    # The model wrote them, and they need not be JSON.
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        arguments = json.loads(arguments or "{}")
    return ToolCall(name, arguments, text_at(call, "id"))
