"""OpenAI's chat completions, which many other servers speak too."""

from collections.abc import Iterator
from typing import Any

from flaketui.runner.providers.endings import with_ending
from flaketui.runner.providers.http import error_in
from flaketui.runner.providers.http_errors import Refusal
from flaketui.runner.providers.json_paths import count_at, dig, items_at, text_at
from flaketui.runner.providers.openai_responses import (
    OpenAIResponses,
    function_call,
    function_of,
    result_text,
)
from flaketui.runner.providers.vendor import VendorProvider, require_content
from flaketui.runner.suite.exchange import Reply, Request, ToolTurn


class _NeedsResponses(Exception):
    """The server takes this request only on the Responses API."""


class OpenAI(VendorProvider):
    """A model behind chat completions, or behind the Responses API if its server says so.

    Asking the server needs no list of models, works through proxies, and leaves every suite and
    server that works with chat completions as it is.
    """

    variable_prefix = OpenAIResponses.variable_prefix
    default_url = OpenAIResponses.default_url
    path = "/chat/completions"
    answer_path = "choices.0.message"
    _responses: OpenAIResponses | None = None

    async def answer(self, request: Request) -> Reply:
        if self._responses is None:
            try:
                return await super().answer(request)
            except _NeedsResponses:  # several calls may learn this at once
                self._responses = self._responses or OpenAIResponses(self._model, self._context)
        return await self._responses.answer(request)

    def on_refusal(self, refusal: Refusal) -> Exception:
        has_tools = self._context.suite.settings.tools or "tools" in self._params
        # Tools and reasoning do not go together here, and the newer models reason by default.
        blames_reasoning = has_tools and refusal.param == "reasoning_effort"
        is_redirected = blames_reasoning or "v1/responses" in refusal.summary
        if is_redirected and refusal.status in (400, 404) and not self._has_answered:
            return _NeedsResponses()
        return super().on_refusal(refusal)

    async def close(self) -> None:
        await super().close()
        if self._responses:
            await self._responses.close()

    def body(self, request: Request) -> object:
        system = [{"role": "system", "content": request.system}] if request.system else []
        steps = [message for step in request.steps for message in _messages(step)]
        body = {"model": self._model, "messages": [*system, *request.conversation(), *steps]}
        if request.tools:
            functions = map(function_of, request.tools)
            body["tools"] = [{"type": "function", "function": each} for each in functions]
        return body | self._params

    def reply(self, document: Any, request: Request) -> Reply | None:
        message = dig(document, "choices", 0, "message")
        ending = text_at(document, "choices", 0, "finish_reason")
        if not isinstance(message, dict) or ending == "error" or error_in(document):
            return None
        text = text_at(message, "refusal") or _text(message.get("content"))
        calls = items_at(message, "tool_calls")
        reply = Reply(
            text or "",
            tuple(function_call(dig(call, "function"), text_at(call, "id")) for call in calls)
            or None,
            model=text_at(document, "model"),
            input_tokens=count_at(document, "usage", "prompt_tokens"),
            output_tokens=count_at(document, "usage", "completion_tokens"),
            verbatim=message,
        )
        reply = with_ending(reply, ending, self._params)
        return require_content(reply, request, has_text=text is not None)


def _messages(step: ToolTurn) -> Iterator[object]:
    """Yield one turn of a tool loop, with all that the server sent: some keep reasoning there."""
    sent = {key: value for key, value in step.reply.verbatim.items() if value not in (None, [])}
    yield {"role": "assistant", "content": None} | sent
    for call, result in step.calls_and_results():
        yield {"role": "tool", "tool_call_id": call.id or "", "content": result_text(result)}


def _text(content: object) -> str | None:
    if isinstance(content, list):  # some servers answer in parts
        parts = [text for part in content if (text := text_at(part, "text")) is not None]
        return "".join(parts) if parts else None
    return content if isinstance(content, str) else None
