"""Getting an answer despite transient errors: timeouts, retries and a shared rate limiter."""

import asyncio
import random
import time
from collections.abc import Callable

import msgspec

from flaketui.runner.providers.base import Provider
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, TryAgain

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 8.0
_JITTER = random.Random()  # the user's code may have seeded the shared one


def backoff(retries_so_far: int) -> float:
    """Return the seconds to wait before the next retry, which double up to a limit."""
    seconds = min(_FIRST_BACKOFF * 2.0 ** min(retries_so_far, 10), _LONGEST_BACKOFF)
    return seconds * _JITTER.uniform(0.75, 1)


class RateLimiter:
    """Admits calls, each with `async with`.

    A rate limit pauses every worker and halves the number of calls in flight. Each answer raises
    that number again by a little.
    """

    def __init__(self, concurrency: int) -> None:
        self.answers = 0
        self._concurrency = concurrency
        self._allowed = float(concurrency)
        self._in_flight = 0
        self._paused_until = 0.0
        self._call_ended = asyncio.Event()

    async def __aenter__(self) -> None:
        while True:
            pause = self._paused_until - time.monotonic()
            if pause > 0:
                await asyncio.sleep(pause)
            elif self._in_flight >= int(self._allowed):
                self._call_ended.clear()
                await self._call_ended.wait()
            else:
                self._in_flight += 1
                return

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._call_ended.set()

    def on_answer(self) -> None:
        self.answers += 1
        self._allowed = min(self._concurrency, self._allowed + 1 / self._allowed)

    def on_rate_limit(self, pause: float) -> None:
        now = time.monotonic()
        if now >= self._paused_until:  # one burst of refusals halves it once
            self._allowed = max(1.0, self._allowed / 2)
        self._paused_until = max(self._paused_until, now + pause)


class Caller:
    """Asks a provider, with a timeout on each attempt and retries after transient errors."""

    def __init__(self, provider: Provider, concurrency: int, timeout: float, retries: int) -> None:
        self.provider = provider
        self._timeout = timeout
        self._retries = retries
        self._limiter = RateLimiter(concurrency)

    async def ask(self, request: Request, on_retry: Callable[[str], None]) -> Reply:
        """Return the reply, or raise `NoAnswer` once the retries are used up."""
        retries_used = 0
        answers_before = self._limiter.answers
        while True:
            try:
                async with self._limiter:
                    return await self._attempt(request)
            except TryAgain as error:
                wait = backoff(retries_used) if error.wait is None else error.wait
                if error.is_rate_limit:
                    self._limiter.on_rate_limit(wait)
                # While other calls get answers, a rate limit is a queue and not an outage.
                is_queued = error.is_rate_limit and self._limiter.answers > answers_before
                answers_before = self._limiter.answers
                if not self._retries:
                    raise
                if not is_queued:
                    retries_used += 1
                if retries_used > self._retries:
                    error.args = (f"{error} (after retries)",)
                    raise
                long_wait = f"; waiting {wait:.0f} s" if wait > _LONGEST_BACKOFF else ""
                on_retry(f"{error}{long_wait}")
                await asyncio.sleep(wait)

    async def _attempt(self, request: Request) -> Reply:
        """Make one attempt, and put its duration on the reply or the error."""
        started = time.perf_counter()
        try:
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await self.provider.answer(request)
            except TimeoutError:
                error_class = TryAgain if self.provider.is_safe_to_retry else NoAnswer
                reason = f"provider timed out after {self._timeout:g} s"
                raise error_class(reason, kind="timeout") from None
        except NoAnswer as error:
            error.seconds = _seconds_since(started)
            raise
        self._limiter.on_answer()
        return msgspec.structs.replace(reply, seconds=_seconds_since(started))


def _seconds_since(started: float) -> float:
    return round(time.perf_counter() - started, 6)
