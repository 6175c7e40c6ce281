"""What the providers that post JSON have in common."""

import json
import os
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import httpx
import msgspec

from flaketui import __version__
from flaketui.fileio.redaction import sounds_secret
from flaketui.model.errors import FlaketuiError, located
from flaketui.runner.providers.addresses import checked_headers, expand, parse_url, without_keys
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.http_errors import dig, excerpt, refusal
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, TryAgain
from flaketui.runner.suite.user_code import describe_error

_HEADERS = {"content-type": "application/json", "user-agent": f"flaketui/{__version__}"}
_MISSHAPEN_TO_STOP = 12  # such replies are paid for


class HttpProvider(Provider):
    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], shape: object, context: ProviderContext
    ) -> None:
        """`shape` is whatever else decides its answers."""
        settings = context.suite.settings
        self._secrets = context.secrets
        self._params = settings.params
        self._url = url
        written = {name.lower(): value for name, value in settings.http.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                problem = f"the API key, sent as {name}, holds a character that no header can"
                raise FlaketuiError(problem, "Copy it into its environment variable again.")
        with located(context.suite.path, "http.headers"):
            own = {name: expand(value, self._secrets) for name, value in written.items()}
            self._headers = checked_headers({**_HEADERS, **headers, **own}, self._secrets)
        plain = {name: value for name, value in own.items() if not sounds_secret(name)}
        self.identity = [without_keys(url), plain, shape]
        self._has_answered = self._was_understood = False
        self._misshapen = 0
        try:
            self._tls = httpx.create_ssl_context()  # shared, since it is most of a client's cost
            self._clients = [self._new_client()]
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            fix = "Check the proxy variables, SSL_CERT_FILE and SSL_CERT_DIR."
            raise FlaketuiError(f"HTTP cannot be set up ({describe_error(error)})", fix) from None

    @classmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        return cls(name, context)  # type: ignore[call-arg, arg-type]

    @abstractmethod
    def body(self, request: Request) -> object: ...

    @abstractmethod
    def reply(self, document: Any) -> Reply | None:
        """None if the document is not of the expected shape."""

    async def answer(self, request: Request) -> Reply:
        response = await self._post(json.dumps(self.body(request)).encode())
        if not response.is_success:
            raise refusal(response, self._secrets, self._params, has_answered=self._has_answered)
        self._has_answered = True
        try:
            document = json.loads(response.content)
        except (ValueError, RecursionError):
            raise self._unreadable("is not JSON", response) from None
        if reply := self.reply(document):
            self._was_understood = True
            return reply
        if dig(document, "error"):  # gateways report some failures with a 200
            raise refusal(response, self._secrets, self._params, has_answered=True)
        trouble = self._unreadable(f"has no {self.answer_path}", response)
        self._misshapen += 1
        if self._misshapen >= _MISSHAPEN_TO_STOP and not self._was_understood:
            fix = "None of its replies had: check its address, and an endpoint's http.answer."
            raise FlaketuiError(str(trouble), fix)
        raise trouble

    @property
    @abstractmethod
    def answer_path(self) -> str: ...

    async def close(self) -> None:
        while self._clients:
            await self._clients.pop().aclose()

    async def _post(self, content: bytes) -> httpx.Response:
        # A client to each call in flight: one shared pool collapses under load.
        client = self._clients.pop() if self._clients else self._new_client()
        try:
            return await client.post(self._url, content=content)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            host = self._url.netloc.decode()
            is_unmade = isinstance(error, httpx.ConnectError)
            what = f"cannot connect to {host}" if is_unmade else f"the connection to {host} broke"
            raise TryAgain(excerpt(f"{what} ({describe_error(error)})", self._secrets)) from None
        finally:
            client.cookies.clear()  # trials must not share a session
            self._clients.append(client)

    def _new_client(self) -> httpx.AsyncClient:
        # The caller's deadline covers the whole exchange; httpx's would let a slow drip through.
        return httpx.AsyncClient(headers=self._headers, verify=self._tls, timeout=None)

    def _unreadable(self, lack: str, response: httpx.Response) -> NoAnswer:
        shown = excerpt(response.text, self._secrets) or "it is empty"
        return NoAnswer(f"the provider's reply {lack}: {shown}")


class VendorProvider(HttpProvider):
    """A bare model, whose only tools are those that the suite sends it."""

    is_only_a_model = True
    takes_tools = True

    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], name: str, context: ProviderContext
    ) -> None:
        settings = context.suite.settings
        unfit = next((case for case in context.cases if case.checks_tools), None)
        if unfit and not settings.tools and "tools" not in settings.params:
            raise FlaketuiError(
                "it checks tool calls, and the model has no tools",
                "Declare them, each as [tools.NAME].",
                file=context.suite.path,
                place=f'case "{unfit.id}"',
            )
        self._model = name.partition("/")[2]
        super().__init__(url, headers, self._model, context)

    async def answer(self, request: Request) -> Reply:
        reply = await super().answer(request)
        if "tools" not in self._params:
            return reply
        # Tools in params are never answered, so the first turn is the whole path.
        return msgspec.structs.replace(reply, tool_calls=reply.tool_calls or (), turns=1)


def vendor_access(
    prefix: str, usual_base: str, path: str, context: ProviderContext
) -> tuple[httpx.URL, str]:
    """The URL, and the key: empty if the suite's headers carry one, or the server needs none."""
    http, variable = context.suite.settings.http, f"{prefix}_BASE_URL"
    try:
        base = expand(http.base_url or "", context.secrets) or os.environ.get(variable, "").strip()
        url = parse_url(base or usual_base, context.secrets)
    except FlaketuiError as error:
        file, place = (context.suite.path, "http.base_url") if http.base_url else ("", variable)
        raise FlaketuiError(error.problem, error.fix, file=file, place=place) from None
    url = url.copy_with(path=url.path.rstrip("/") + path)
    if {"authorization", "x-api-key", "api-key"} & {name.lower() for name in http.headers}:
        return url, ""
    key = os.environ.get(f"{prefix}_API_KEY", "").strip()
    if not key and not base:
        fix = f"Set it, or set {variable} to a server that needs no key."
        raise FlaketuiError(f"{prefix}_API_KEY is not set", fix)
    return url, key


def text_at(document: Any, *path: str | int) -> str | None:
    found = dig(document, *path)
    return found if isinstance(found, str) else None


def count_at(document: Any, *path: str | int) -> int | None:
    found = dig(document, *path)
    return found if type(found) is int and 0 <= found < 2**53 else None


def with_text(reply: Reply, *, has_text: bool, ending: str | None) -> Reply:
    """Checks such as not_contains would pass on an answer that was never given."""
    was_stopped = reply.truncated or ending == "content_filter"
    if reply.tool_calls or (has_text and (reply.text or not was_stopped)):
        return reply
    if reply.truncated:
        raise NoAnswer(
            "the answer was cut short by a token limit, before any text", reply, "incomplete"
        )
    raise NoAnswer(f"the provider's reply has no text (it ended with {ending or 'null'})", reply)
