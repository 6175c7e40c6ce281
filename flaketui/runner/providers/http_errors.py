"""What an HTTP refusal means: try again, spoil this trial, or stop the run."""

import json
import re
from collections.abc import Collection
from typing import Any

import httpx

from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.remote.retry_after import retry_after
from flaketui.runner.suite.exchange import NoAnswer, TryAgain

_LONGEST_WAIT = 300
_RETRIED = (408, 409, 429)
_NO_MONEY_CODE = re.compile(r"insufficient_quota|credit|billing|usage|spend")
_NO_MONEY = re.compile(r"credit balance|usage limits", re.IGNORECASE)
_BAD_KEY = re.compile(r"invalid.api.key|api key not valid|incorrect api key", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|not_found_error|(invalid|unknown).model|not a valid model"
    r"|\bmodel \S+ (does not exist|not found)",
    re.IGNORECASE,
)
_ABOUT_THE_PROMPT = re.compile(r"moderation|flagged|content.(filter|policy)", re.IGNORECASE)


def dig(document: Any, *path: str | int) -> Any:
    """None where the path leads nowhere."""
    for step in path:
        if isinstance(document, dict):
            document = document.get(str(step))
        elif isinstance(document, list) and isinstance(step, int) and step < len(document):
            document = document[step]
        else:
            return None
    return document


def excerpt(text: str, secrets: Secrets) -> str:
    return clip(" ".join(secrets.hide_in_error(text).split()), 300)


def refusal(
    response: httpx.Response, secrets: Secrets, params: Collection[str], *, has_answered: bool
) -> NoAnswer | FlaketuiError:
    status, error = response.status_code, _error_in(response)
    message = dig(error, "message") or (error if isinstance(error, str) else response.text)
    said = f"HTTP {status}: {excerpt(str(message), secrets) or response.reason_phrase}".rstrip(": ")
    paths = ("code",), ("type",), ("details", "error_code")
    codes = " ".join(str(dig(error, *path) or "") for path in paths)
    if cause := _lasting_cause(status, codes, said, has_answered=has_answered):
        return FlaketuiError(f"{cause[0]} ({said})", cause[1])
    # The suite's own params are in every call. A limit on tokens may trouble one prompt alone.
    blamed = [name for name in params if dig(error, "param") == name or f": {name}: " in said]
    if status in (400, 422) and blamed and not has_answered and "context" not in codes + said:
        return FlaketuiError(f"the provider refuses {blamed[0]} ({said})", "Correct it in params.")
    told = response.headers.get("x-should-retry")
    if told == "false" or not (told == "true" or status in _RETRIED or status >= 500):
        return NoAnswer(said)
    wait = retry_after(response.headers)
    if wait is None or wait <= _LONGEST_WAIT:
        return TryAgain(said, wait, is_rate_limit=status == 429)
    problem = f"the provider asks for a wait of {wait / 60:,.0f} minutes ({said})"
    if status == 429:
        return FlaketuiError(problem, "Try again then, or raise the account's limits.")
    return NoAnswer(problem)


def _lasting_cause(
    status: int, codes: str, said: str, *, has_answered: bool
) -> tuple[str, str] | None:
    if status >= 500:
        return None
    if status == 402 or _NO_MONEY_CODE.search(codes) or (status == 400 and _NO_MONEY.search(said)):
        return "the account is out of money", "Add credit, or raise its spending limit."
    if status == 401 or _BAD_KEY.search(f"{codes} {said}"):
        return "the provider refused the key", "Check the key in your environment."
    if status in (400, 403, 404) and _NO_MODEL.search(f"{codes} {said}"):
        return "the provider does not know the model", "Check its name, and the base URL."
    if has_answered or _ABOUT_THE_PROMPT.search(f"{codes} {said}"):
        return None  # the address and the key work, so this is about one request
    if status == 403:
        return "the provider denied access", "Check the key, and what it may use."
    if status in (404, 405) or 300 <= status < 400:
        return "nothing answers prompts at that address", "Check the URL, and the model's name."
    return None


def _error_in(response: httpx.Response) -> Any:
    try:
        document = json.loads(response.content)
    except (ValueError, RecursionError):
        return None
    return dig(document, "error") or dig(document, 0, "error") or document
