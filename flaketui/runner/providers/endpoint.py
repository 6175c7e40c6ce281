"""The user's own JSON endpoint: a request template, and a path to the answer."""

import json
import re
from typing import Any

import msgspec

from flaketui.model.errors import FlaketuiError, located
from flaketui.runner.providers.addresses import expand, parse_url, refuse_written_keys
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.http import HttpProvider
from flaketui.runner.providers.http_errors import dig
from flaketui.runner.providers.python import reported_call
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, ToolCall
from flaketui.runner.suite.templates import fill, names_in


class Endpoint(HttpProvider):
    def __init__(self, address: str, context: ProviderContext) -> None:
        try:
            refuse_written_keys(address)
            url = parse_url(expand(address, context.secrets), context.secrets)
        except FlaketuiError as error:
            raise FlaketuiError(error.problem, error.fix, place="provider") from None
        settings = context.suite.settings
        self._template = settings.http.request or {"prompt": "{{prompt}}"}
        self._path = settings.http.answer or "output"
        self._steps = _steps(self._path)
        self._steps_to_tools = _steps(settings.http.tools) if settings.http.tools else None
        super().__init__(
            url, {}, [self._template, self._path, *(self._steps_to_tools or ())], context
        )
        self._refuse_unsent_cases(context)
        self.takes_system = "system" in names_in(self._template)
        self.advice = []
        if settings.system and not self.takes_system:
            self.advice.append("http.request has no {{system}}, so the system prompt is not sent.")
        if settings.tools:
            self.advice.append("An endpoint runs its own tools, so it does not get the suite's.")

    @property
    def answer_path(self) -> str:
        return self._path

    def body(self, request: Request) -> object:
        ours = {
            "prompt": request.prompt,
            "system": request.system or "",
            "messages": request.conversation(),
        }
        return {**self._params, **fill(self._template, {**request.vars, **ours})}

    def reply(self, document: Any) -> Reply | None:
        found = dig(document, *self._steps)
        if found is None:
            return None
        text = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)
        listed = dig(document, *self._steps_to_tools) if self._steps_to_tools else None
        try:
            calls = msgspec.convert(listed, list[str | ToolCall] | None)
        except msgspec.ValidationError as error:
            raise NoAnswer(f"http.tools leads to no list of tool calls ({error})") from None
        return Reply(text, None if calls is None else tuple(map(reported_call, calls)))

    def _refuse_unsent_cases(self, context: ProviderContext) -> None:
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
                if case.checks_tools and not self._steps_to_tools:
                    fix = "Set http.tools to the path of their list in its reply."
                    raise FlaketuiError("the endpoint's tool calls would be unknown", fix)


def _steps(path: str) -> list[str | int]:
    steps = re.findall(r"[^.\[\]]+", path.removeprefix("$"))
    return [int(step) if re.fullmatch("[0-9]{1,9}", step) else step for step in steps]
