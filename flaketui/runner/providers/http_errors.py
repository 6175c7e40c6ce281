"""What a server's refusal means: try again, give up on this trial, or stop the run."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import httpx

from flaketui.fileio.redaction import hide_in_error
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.remote.retry_after import retry_after
from flaketui.runner.providers.json_paths import dig, text_at
from flaketui.runner.providers.transient import is_transient_status
from flaketui.runner.suite.exchange import NoAnswer, TryAgain

_LONGEST_WAIT = 300
# The statuses that the vendors' names for transient errors stand for, inside an HTTP 200.
_STATUS_OF_CODE = {
    "server_error": 500,
    "api_error": 500,
    "overloaded_error": 529,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
}
_NO_MONEY_CODE = re.compile(r"insufficient_quota|credit|billing|usage|spend")
_NO_MONEY = re.compile(r"credit balance|usage limits", re.IGNORECASE)
_BAD_KEY = re.compile(r"invalid.api.key|api key not valid|incorrect api key", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|not_found_error|(invalid|unknown).model|not a valid model"
    r"|\bmodel \S+ (does not exist|not found)",
    re.IGNORECASE,
)
_ABOUT_THE_PROMPT = re.compile(
    r"moderation|flagged|content.(filter|policy)|invalid_prompt|context.(length|limit|size|window)"
    r"|prompt is too long",
    re.IGNORECASE,
)


class Refusal(NamedTuple):
    """An error that a server reported."""

    status: int  # inside an HTTP 200, the one that the body gives
    summary: str  # the status and the server's message, safe to show
    codes: str  # the server's own names for the error
    param: str | None  # the parameter that it blames
    should_retry: bool
    wait: float | None

    @classmethod
    def parse(cls, response: httpx.Response, error: Any) -> "Refusal":
        """Read a refusal from a response, and from the error in its JSON if it has one."""
        code, kind = str(dig(error, "code") or ""), str(dig(error, "type") or "")
        status = response.status_code
        if response.is_success and re.fullmatch("[45][0-9][0-9]", code):
            status = int(code)
        elif response.is_success:
            status = _STATUS_OF_CODE.get(code) or _STATUS_OF_CODE.get(kind, status)
        message = error if isinstance(error, str) else dig(error, "message") or response.text
        summary = f"HTTP {status}: {excerpt(str(message)) or response.reason_phrase}".rstrip(": ")
        codes = f"{code} {kind} {dig(error, 'details', 'error_code') or ''}"
        told = response.headers.get("x-should-retry")
        should_retry = told == "true" or (told != "false" and is_transient_status(status))
        wait = retry_after(response.headers)
        return cls(status, summary, codes, text_at(error, "param"), should_retry, wait)

    @property
    def is_about_the_prompt(self) -> bool:
        """Whether it says that this one prompt was filtered, or is too long."""
        return self._says(_ABOUT_THE_PROMPT)

    def as_error(
        self, params: Collection[str], key_fix: str, *, has_answered: bool
    ) -> NoAnswer | FlaketuiError:
        """Return what to raise.

        Args:
            params: The names of the suite's parameters, which are in every request.
            key_fix: What to tell the user if the server wants another key.
            has_answered: Whether the server has accepted any request of this run.
        """
        may_be_the_setup = not has_answered and not self.is_about_the_prompt
        cause = self._account_problem(key_fix)
        if cause is None and may_be_the_setup:
            cause = self._setup_problem(params, key_fix)
        if cause:
            return FlaketuiError(f"{cause[0]} ({self.summary})", cause[1])
        if not self.should_retry:
            return NoAnswer(self.summary)
        if self.wait is None or self.wait <= _LONGEST_WAIT:
            return TryAgain(self.summary, self.wait, is_rate_limit=self.status == 429)
        problem = f"the provider asks for a wait of {self.wait / 60:,.0f} minutes ({self.summary})"
        if self.status == 429:
            return FlaketuiError(problem, "Try again then, or raise the account's limits.")
        return NoAnswer(problem)

    def _account_problem(self, key_fix: str) -> tuple[str, str] | None:
        """Return a problem that every later call will have too, and its fix."""
        status = self.status
        if status >= 500:
            return None
        has_no_money = _NO_MONEY_CODE.search(self.codes) or (
            status == 400 and self._says(_NO_MONEY)
        )
        if status == 402 or has_no_money:
            return "the account is out of money", "Add credit, or raise its spending limit."
        if status == 401 or self._says(_BAD_KEY):
            return "the provider refused the key", key_fix
        if status in (400, 403, 404) and self._says(_NO_MODEL):
            return "the provider does not know the model", "Check its name, and the base URL."
        return None

    def _setup_problem(self, params: Collection[str], key_fix: str) -> tuple[str, str] | None:
        """Return a problem that lasts if no call has been answered yet, and its fix."""
        if self.status == 403:
            return "the provider denied access", key_fix
        if self.status in (404, 405) or 300 <= self.status < 400:
            return "nothing answers prompts at that address", "Check the URL, and the model's name."
        if self.status in (400, 422) and self.param in params:
            return f"the provider refuses {self.param}", "Correct it in params."
        return None

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.codes} {self.summary}") is not None


def excerpt(text: str) -> str:
    """Shorten a server's text to one line, without the keys that it may repeat."""
    return clip(" ".join(hide_in_error(text).split()), 300)
