"""Anthropic's Messages API."""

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

_VERSION = "2026-10-21"
_OLDER_VERSION = "2023-06-01"
_ONLY_IN_OLDER = ("temperature", "top_p", "top_k")
_USUAL_MAX_TOKENS = 4096  # the API requires a limit
_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(VendorProvider):
    answer_path = "content"

    def __init__(self, name: str, context: ProviderContext) -> None:
        url, key = vendor_access("ANTHROPIC", "https://api.anthropic.com", "/v1/messages", context)
        settings = context.suite.settings
        written = {name.lower(): value for name, value in settings.http.headers.items()}
        needs_older = any(name in settings.params for name in _ONLY_IN_OLDER)
        version = written.get("anthropic-version", _OLDER_VERSION if needs_older else _VERSION)
        headers = {"anthropic-version": version}
        if key:
            is_older = version < _VERSION
            headers |= {"x-api-key": key} if is_older else {"authorization": f"Bearer {key}"}
        super().__init__(url, headers, name, context)

    def body(self, request: Request) -> object:
        steps = [message for step in request.steps for message in _messages(step)]
        return {
            "model": self._model,
            "max_tokens": _USUAL_MAX_TOKENS,
            "messages": [*request.conversation(), *steps],
            **({"tools": list(map(_declared, request.tools))} if request.tools else {}),
            **({"system": request.system} if request.system else {}),
            **self._params,
        }

    def reply(self, document: Any) -> Reply | None:
        if not isinstance(document, dict) or "content" not in document:
            return None
        blocks = document["content"] if isinstance(document["content"], list) else []
        texts = [text_at(each, "text") or "" for each in blocks if dig(each, "type") == "text"]
        calls = tuple(
            ToolCall(text_at(each, "name") or "", dig(each, "input"), text_at(each, "id"))
            for each in blocks
            if dig(each, "type") == "tool_use"
        )
        inputs = [count_at(document, "usage", name) for name in _INPUTS]
        ending = text_at(document, "stop_reason")
        reply = Reply(
            "".join(texts),
            calls or None,
            model=text_at(document, "model"),
            input_tokens=None if inputs[0] is None else sum(filter(None, inputs)),
            output_tokens=count_at(document, "usage", "output_tokens"),
            truncated=ending in ("max_tokens", "model_context_window_exceeded"),
            verbatim=blocks,
        )
        return with_text(reply, has_text=bool(texts), ending=ending)


def _declared(tool: Tool) -> object:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _messages(step: Step) -> list[object]:
    """Thinking blocks must go back as they came."""
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result.text}
        | ({"is_error": True} if result.is_error else {})
        for call, result in step.calls_and_results()
    ]
    return [
        {"role": "assistant", "content": step.reply.verbatim},
        {"role": "user", "content": results},
    ]
