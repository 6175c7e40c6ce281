"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

from flaketui.runner.providers.endings import with_ending
from flaketui.runner.providers.http import error_in
from flaketui.runner.providers.json_paths import count_at, dig, items_at, text_at
from flaketui.runner.providers.vendor import VendorProvider, require_content
from flaketui.runner.suite.exchange import Reply, Request, Tool, ToolCall, ToolTurn

_VERSION = "2026-10-21"
_OLDER_VERSION = "2023-06-01"
_ONLY_IN_OLDER_VERSION = ("temperature", "top_p", "top_k")
_DEFAULT_MAX_TOKENS = 4096  # the API requires a limit
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(VendorProvider):
    """A model behind the Messages API."""

    variable_prefix = "ANTHROPIC"
    default_url = "https://api.anthropic.com"
    path = "/v1/messages"
    answer_path = "content"

    def headers(self, key: str) -> Mapping[str, str]:
        """Choose the version that the suite needs. Older ones take the key in another header."""
        settings = self._context.suite.settings
        written = {name.lower(): value for name, value in settings.http.headers.items()}
        needs_older = any(name in settings.params for name in _ONLY_IN_OLDER_VERSION)
        version = written.get("anthropic-version", _OLDER_VERSION if needs_older else _VERSION)
        if key and version < _VERSION:
            return {"anthropic-version": version, "x-api-key": key}
        return {"anthropic-version": version, **super().headers(key)}

    def body(self, request: Request) -> object:
        steps = [message for step in request.steps for message in _messages(step)]
        body = {
            "model": self._model,
            "max_tokens": _DEFAULT_MAX_TOKENS,
            "messages": [*request.conversation(), *steps],
        }
        if request.tools:
            body["tools"] = list(map(_declaration, request.tools))
        if request.system:
            body["system"] = request.system
        return body | self._params

    def reply(self, document: Any, request: Request) -> Reply | None:
        if not isinstance(document, dict) or "content" not in document or error_in(document):
            return None
        blocks = items_at(document, "content")
        texts = [text_at(each, "text") or "" for each in blocks if dig(each, "type") == "text"]
        calls = tuple(
            ToolCall(text_at(each, "name") or "", dig(each, "input"), text_at(each, "id"))
            for each in blocks
            if dig(each, "type") == "tool_use"
        )
        inputs = [count_at(document, "usage", name) for name in _INPUT_COUNTS]
        reply = Reply(
            "".join(texts),
            calls or None,
            model=text_at(document, "model"),
            input_tokens=None if inputs[0] is None else sum(filter(None, inputs)),
            output_tokens=count_at(document, "usage", "output_tokens"),
            verbatim=blocks,
        )
        reply = with_ending(reply, text_at(document, "stop_reason"), self._params)
        return require_content(reply, request, has_text=bool(texts))


def _declaration(tool: Tool) -> object:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _messages(step: ToolTurn) -> list[object]:
    """Return one turn of a tool loop. Its thinking blocks must go back as they came."""
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result.text}
        | ({"is_error": True} if result.is_error else {})
        for call, result in step.calls_and_results()
    ]
    return [
        {"role": "assistant", "content": step.reply.verbatim},
        {"role": "user", "content": results},
    ]
