"""What the model vendors' APIs have in common: an address, a key, tools and empty answers."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple, Self

import httpx
from msgspec.structs import replace

from flaketui.model.errors import FlaketuiError, located
from flaketui.runner.providers.addresses import expand, parse_url
from flaketui.runner.providers.base import ProviderContext
from flaketui.runner.providers.http import HttpProvider
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request
from flaketui.runner.suite.loading import Suite

_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}
_HOST_FROM_A_VARIABLE = re.compile(r"\$\{\w+\}(/[\w/-]*)?")


class Access(NamedTuple):
    """Where a vendor's API is served, and with which key."""

    base_url: httpx.URL
    key: str  # empty if none is to be sent
    key_fix: str = HttpProvider.key_fix


def find_access(prefix: str, default_url: str, suite: Suite) -> Access:
    """Read the suite's [http] table, and the variables PREFIX_BASE_URL and PREFIX_API_KEY.

    The key goes only to the vendor, or to an address in the user's environment. A suite may come
    from anyone, and the server that it names may have nothing to do with that vendor.
    """
    http, url_variable, key_variable = (
        suite.settings.http,
        f"{prefix}_BASE_URL",
        f"{prefix}_API_KEY",
    )
    users_url = os.environ.get(url_variable, "").strip()
    if http.base_url:
        with located(suite.path, "http.base_url"):
            url = parse_url(expand(http.base_url))
    else:
        try:
            url = parse_url(users_url or default_url)
        except FlaketuiError as error:
            raise FlaketuiError(error.problem, error.fix, place=url_variable) from None
    if _KEY_HEADERS & {name.lower() for name in http.headers}:
        return Access(url, "")
    is_vendor = _is_vendors(url, httpx.URL(default_url))
    if http.base_url and not is_vendor and not _is_from_environment(http.base_url, users_url):
        fix = (
            f"{key_variable} is not sent to a server that only the suite names. Set {url_variable} "
            "to that address, or give its key under http.headers."
        )
        return Access(url, "", fix)
    key = os.environ.get(key_variable, "").strip()
    if not key and is_vendor:
        fix = f"Set it, or set {url_variable} to a server that needs no key."
        raise FlaketuiError(f"{key_variable} is not set", fix)
    if not (key.isascii() and key.isprintable()):
        problem = f"the API key in {key_variable} holds a character that cannot be sent in a header"
        raise FlaketuiError(problem, "Copy it into that variable again.")
    return Access(url, key)


def _is_vendors(url: httpx.URL, default: httpx.URL) -> bool:
    """Tell whether this is the vendor's server, or a regional one such as eu.api.openai.com."""
    is_same_service = (url.scheme, url.port) == (default.scheme, default.port)
    return is_same_service and f".{url.host}".endswith(f".{default.host}")


def _is_from_environment(written: str, users_url: str) -> bool:
    """Compare whole addresses, since one gateway's paths may lead to different owners."""
    is_same = written.rstrip("/") == users_url.rstrip("/")
    return is_same or _HOST_FROM_A_VARIABLE.fullmatch(written) is not None


class VendorProvider(HttpProvider):
    """A bare model, whose only tools are those that the suite sends it.

    Attributes:
        variable_prefix: How the names of its environment variables start.
        default_url: The vendor's own base URL.
        path: What is added to the base URL.
    """

    takes_tools = True
    variable_prefix: str
    default_url: str
    path: str

    @classmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        settings = context.suite.settings
        has_tools = settings.tools or "tools" in settings.params
        for case in context.cases:
            if case.checks_tools and not has_tools:
                problem = "it checks tool calls, and the model has no tools"
                fix = "Declare them, each as [tools.NAME]."
                place = f'case "{case.id}"'
                raise FlaketuiError(problem, fix, file=context.suite.path, place=place)
        return cls(name.partition("/")[2], context)

    def __init__(self, model: str, context: ProviderContext) -> None:
        self._model = model
        self._context = context
        base, key, self.key_fix = find_access(self.variable_prefix, self.default_url, context.suite)
        url = base.copy_with(path=base.path.rstrip("/") + self.path)
        super().__init__(url, self.headers(key), model, context)

    def headers(self, key: str) -> Mapping[str, str]:
        """Return the vendor's own headers, with the key unless that is empty."""
        return {"authorization": f"Bearer {key}"} if key else {}

    async def answer(self, request: Request) -> Reply:
        reply = await super().answer(request)
        if "tools" not in self._params:
            return reply
        # Tools in params are never answered, so the first turn is the whole path.
        return replace(reply, tool_calls=reply.tool_calls or (), turns=1)


def require_content(reply: Reply, request: Request, *, has_text: bool) -> Reply:
    """Refuse a reply that holds nothing, since checks such as not_contains would pass on it.

    A model may end its turn in silence after a tool's result, and that is an answer.
    """
    if reply.text or reply.tool_calls:
        return reply
    if reply.truncated:
        reason = "the answer was cut short by a token limit, before any text"
        raise NoAnswer(reason, reply, "incomplete")
    if reply.why_incomplete:
        raise NoAnswer(reply.why_incomplete, reply, "incomplete")
    if not has_text and not request.steps:
        raise NoAnswer("the provider's reply has no text", reply, "incomplete")
    return reply
