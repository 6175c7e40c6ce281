"""What the providers that post JSON have in common."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from typing import Any

import httpx

from flaketui import __version__
from flaketui.fileio.secret_shapes import sounds_secret
from flaketui.model.errors import FlaketuiError, located
from flaketui.runner.providers.addresses import checked_headers, expand, without_keys
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.http_errors import Refusal, excerpt
from flaketui.runner.providers.json_paths import dig
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, TryAgain
from flaketui.runner.suite.user_code import describe_error

_HEADERS = {"content-type": "application/json", "user-agent": f"flaketui/{__version__}"}
# A run stops when its first calls all fail alike. They are one for each case, within these limits.
_FEWEST_FIRST_CALLS = 5
_MOST_FIRST_CALLS = 12


class _MayBeTheSetup(NoAnswer):
    """An error of one trial, unless the first calls all have the same `status`."""

    def __init__(self, reason: str, status: int, fix: str) -> None:
        super().__init__(reason)
        self.status = status
        self.fix = fix


class HttpProvider(Provider):
    """Posts one JSON document for each request. A subclass writes it, and reads the reply.

    Attributes:
        answer_path: Where in a reply the answer is expected, for the message when it is not.
        key_fix: What to tell the user if the server refuses the key.
    """

    answer_path: str
    key_fix = "Check the key in your environment, and what it may use."

    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], identity: object, context: ProviderContext
    ) -> None:
        """`identity` is whatever decides its answers, besides the URL and the suite's headers."""
        settings = context.suite.settings
        self._params = settings.params
        self._url = url
        with located(context.suite.path, "http.headers"):
            own = {name.lower(): expand(value) for name, value in settings.http.headers.items()}
            self._headers = checked_headers({**_HEADERS, **headers, **own})
        public = {name: value for name, value in own.items() if not sounds_secret(name)}
        self.identity = [without_keys(url), public, identity]
        self._has_answered = False
        cases = len(context.cases) or _MOST_FIRST_CALLS
        self._first_calls = min(max(cases, _FEWEST_FIRST_CALLS), _MOST_FIRST_CALLS)
        self._first_calls_started = 0
        self._first_statuses: Counter[int] = Counter()
        try:
            self._tls = httpx.create_ssl_context()  # shared, since it is most of a client's cost
            self._clients = [self._new_client()]
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            fix = "Check the proxy variables, SSL_CERT_FILE and SSL_CERT_DIR."
            raise FlaketuiError(f"HTTP cannot be set up ({describe_error(error)})", fix) from None

    @abstractmethod
    def body(self, request: Request) -> object:
        """Return the JSON data to post."""

    @abstractmethod
    def reply(self, document: Any, request: Request) -> Reply | None:
        """Read the server's JSON. Return None if it reports an error, or has another shape."""

    def on_refusal(self, refusal: Refusal) -> Exception:
        """Return what to raise when the server reports an error."""
        error = refusal.as_error(self._params, self.key_fix, has_answered=self._has_answered)
        if type(error) is NoAnswer and refusal.status < 500 and not refusal.is_about_the_prompt:
            fix = "Check the suite's params, the model and the account."
            return _MayBeTheSetup(refusal.summary, refusal.status, fix)
        return error

    async def answer(self, request: Request) -> Reply:
        # By the order in which calls start, because refusals come back sooner than answers.
        is_among_first = self._first_calls_started < self._first_calls
        self._first_calls_started += is_among_first
        try:
            return self._read(await self._post(request), request)
        except TryAgain:
            self._first_calls_started -= is_among_first  # it shows nothing about the setup
            raise
        except _MayBeTheSetup as error:
            self._first_statuses[error.status] += is_among_first
            if self._first_statuses[error.status] < self._first_calls:
                raise
            problem = f"the first {self._first_calls} calls all gave the same error ({error})"
            raise FlaketuiError(problem, error.fix) from None

    async def close(self) -> None:
        while self._clients:
            await self._clients.pop().aclose()

    async def _post(self, request: Request) -> httpx.Response:
        content = json.dumps(self.body(request)).encode()
        # Each call in flight has a client to itself: one shared pool collapses under load.
        client = self._clients.pop() if self._clients else self._new_client()
        try:
            return await client.post(self._url, content=content)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            host = self._url.netloc.decode()
            problem = f"the connection to {host} broke"
            if isinstance(error, httpx.ConnectError):
                problem = f"cannot connect to {host}"
            raise TryAgain(excerpt(f"{problem} ({describe_error(error)})")) from None
        finally:
            client.cookies.clear()  # trials must not share a session
            self._clients.append(client)

    def _read(self, response: httpx.Response, request: Request) -> Reply:
        try:
            document, problem = json.loads(response.content), f"has no {self.answer_path}"
        except (ValueError, RecursionError):
            document, problem = None, "is not JSON"
        if not response.is_success:
            raise self.on_refusal(Refusal.parse(response, error_in(document) or document))
        self._has_answered = True
        if document is not None and (reply := self.reply(document, request)):
            return reply
        if error := error_in(document):  # gateways report errors in mid-generation with a 200
            raise self.on_refusal(Refusal.parse(response, error))
        reason = f"the provider's reply {problem}: {excerpt(response.text) or 'it is empty'}"
        fix = "Check its address, and an endpoint's http.answer."
        raise _MayBeTheSetup(reason, response.status_code, fix)

    def _new_client(self) -> httpx.AsyncClient:
        # The caller's deadline covers the whole exchange; httpx's would let a slow drip through.
        return httpx.AsyncClient(headers=self._headers, verify=self._tls, timeout=None)


def error_in(document: Any) -> Any:
    """Return the error that a server's JSON reports, if it reports one."""
    return (
        dig(document, "error") or dig(document, 0, "error") or dig(document, "choices", 0, "error")
    )
