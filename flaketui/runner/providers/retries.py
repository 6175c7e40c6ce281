"""Getting an answer despite infrastructure: timeouts, retries, and one brake for all workers."""

import asyncio
import random
import time
from collections.abc import Callable

import msgspec

from flaketui.runner.providers import Provider
from flaketui.runner.suite.exchange import NoAnswer, Reply, Request, TryAgain

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 8.0
_JITTER = random.Random()  # the user's code may have seeded the shared one


def backoff(retries_so_far: int) -> float:
    full = min(_FIRST_BACKOFF * 2.0 ** min(retries_so_far, 10), _LONGEST_BACKOFF)
    return full * _JITTER.uniform(0.75, 1)


class Brake:
    """A rate limit pauses every worker and halves the calls in flight. Answers win them back."""

    def __init__(self, most: int) -> None:
        self.answers = 0
        self._most = most
        self._allowed = float(most)
        self._in_flight = 0
        self._paused_until = 0.0
        self._freed = asyncio.Event()

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._in_flight >= int(self._allowed):
                self._freed.clear()
                await self._freed.wait()
            else:
                self._in_flight += 1
                return

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._freed.set()

    def answered(self) -> None:
        self.answers += 1
        self._allowed = min(self._most, self._allowed + 1 / self._allowed)

    def limited(self, pause: float) -> None:
        now = time.monotonic()
        if now >= self._paused_until:  # one burst of refusals halves it once
            self._allowed = max(1.0, self._allowed / 2)
        self._paused_until = max(self._paused_until, now + pause)


class Caller:
    def __init__(self, provider: Provider, concurrency: int, timeout: float, retries: int) -> None:
        self.provider = provider
        self._timeout = timeout
        self._retries = retries
        self._brake = Brake(concurrency)

    async def ask(self, request: Request, on_retry: Callable[[str], None]) -> Reply:
        """Raises `NoAnswer` once patience has run out."""
        attempts = spent = 0
        answers = self._brake.answers
        while True:
            attempts += 1
            try:
                async with self._brake:
                    return await self._attempt(request)
            except TryAgain as trouble:
                wait = backoff(spent) if trouble.wait is None else trouble.wait
                if trouble.is_limit:
                    self._brake.limited(wait)
                # While others get answers, a rate limit is a queue and not an outage.
                is_queued = trouble.is_limit and self._brake.answers > answers and self._retries
                answers = self._brake.answers
                spent += not is_queued
                if spent > self._retries:
                    if attempts > 1:
                        trouble.args = (f"{trouble} (after retries)",)
                    raise
                on_retry(
                    f"{trouble}; waiting {wait:.0f} s" if wait > _LONGEST_BACKOFF else str(trouble)
                )
                await asyncio.sleep(wait)

    async def _attempt(self, request: Request) -> Reply:
        started = time.perf_counter()
        try:
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await self.provider.answer(request)
            except TimeoutError:
                kind = TryAgain if self.provider.is_safe_to_retry else NoAnswer
                raise kind(f"provider timed out after {self._timeout:g} s") from None
        except NoAnswer as trouble:
            trouble.seconds = _since(started)
            raise
        self._brake.answered()
        return msgspec.structs.replace(reply, seconds=_since(started))


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 6)
