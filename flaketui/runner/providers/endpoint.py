"""The user's own JSON endpoint: a request template, and a path to the answer."""

import json
import re
from typing import Any, Self

import httpx
import msgspec

from flaketui.model.errors import FlaketuiError, located
from flaketui.runner.providers.addresses import expand, parse_url, refuse_written_keys
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.endings import with_ending
from flaketui.runner.providers.http import HttpProvider
from flaketui.runner.providers.json_paths import dig, text_at
from flaketui.runner.providers.python import reported_call
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, ToolCall
from flaketui.runner.suite.templates import fill, names_in


class Endpoint(HttpProvider):
    """Posts the suite's `http.request` to a URL, and reads the answer at `http.answer`."""

    reports_usage = False

    @classmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        try:
            refuse_written_keys(name)
            url = parse_url(expand(name))
        except FlaketuiError as error:
            raise FlaketuiError(error.problem, error.fix, place="provider") from None
        return cls(url, context)

    def __init__(self, url: httpx.URL, context: ProviderContext) -> None:
        settings = context.suite.settings
        self.answer_path = settings.http.answer or "output"
        self._template = settings.http.request or {"prompt": "{{prompt}}"}
        self._answer_at = _parse_path(self.answer_path)
        self._tools_at = _parse_path(settings.http.tools or "")
        super().__init__(url, {}, [self._template, self.answer_path, *self._tools_at], context)
        self._refuse_unsent_cases(context)
        self.takes_system = "system" in names_in(self._template)
        self.takes_vars = bool(names_in(self._template) - {"prompt", "system", "messages"})
        self.advice = []
        if settings.system and not self.takes_system:
            self.advice.append("http.request has no {{system}}, so the system prompt is not sent.")
        if settings.tools:
            self.advice.append("An endpoint runs its own tools, so it does not get the suite's.")

    def body(self, request: Request) -> object:
        ours = {
            "prompt": request.prompt,
            "system": request.system or "",
            "messages": request.conversation(),
        }
        return {**self._params, **fill(self._template, {**request.vars, **ours})}

    def reply(self, document: Any, request: Request) -> Reply | None:
        found = dig(document, *self._answer_at)
        if found is None:
            return None
        text = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)
        listed = dig(document, *self._tools_at) if self._tools_at else None
        try:
            calls = msgspec.convert(listed, list[str | ToolCall] | None)
        except msgspec.ValidationError as error:
            raise NoAnswer(f"http.tools leads to no list of tool calls ({error})") from None
        reply = Reply(text, None if calls is None else tuple(map(reported_call, calls)))
        return with_ending(reply, _ending_in(document), {**self._params, **self._template})

    def _refuse_unsent_cases(self, context: ProviderContext) -> None:
        """Refuse a case that the template would not send whole, or that could not be checked."""
        names = names_in(self._template)
        for case in context.cases:
            with located(context.suite.path, f'http.request, for case "{case.id}"'):
                self.body(case.request)
                if len(case.request.messages) > 1 and "messages" not in names:
                    raise FlaketuiError("the conversation would not be sent", "Add {{messages}}.")
                if not names - {"system"}:
                    raise FlaketuiError("the prompt would not be sent", "Add {{prompt}}.")
                if "max_turns" in case.checks:
                    raise FlaketuiError("an endpoint's turns are unknown", "Delete max_turns.")
                if case.checks_tools and not self._tools_at:
                    fix = "Set http.tools to the path of their list in its reply."
                    raise FlaketuiError("the endpoint's tool calls would be unknown", fix)


def _ending_in(document: Any) -> str | None:
    """Return why the answer ended, if the endpoint passes that on as the vendors write it."""
    paths = (("finish_reason",), ("stop_reason",), ("choices", 0, "finish_reason"))
    return next(filter(None, (text_at(document, *path) for path in paths)), None)


def _parse_path(path: str) -> list[str | int]:
    """Parse a path such as replies.0.text or $.replies[0].text."""
    steps = re.findall(r"[^.\[\]]+", path.removeprefix("$"))
    return [int(step) if re.fullmatch("[0-9]{1,9}", step) else step for step in steps]
