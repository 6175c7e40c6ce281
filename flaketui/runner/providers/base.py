"""The interface that every provider implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.exchange import Reply, Request
from flaketui.runner.suite.loading import Suite


@dataclass(frozen=True)
class ProviderContext:
    """What a provider is opened with."""

    suite: Suite
    cases: Sequence[Case]  # those that it will be asked, or none if it is a judge
    threads: UserThreads  # where the user's code is called
    is_for_judge: bool = False


class Provider(ABC):
    """Answers prompts, for the product under test or for a judge.

    To add one, subclass this in a new module and list it in `registry.PROVIDERS`. For an API that
    takes and returns JSON, start from `http.HttpProvider`. A provider makes one attempt at one
    request: timeouts, retries, rate limits, the tool loop and grading are the runner's. Give each
    key that it sends to `redaction.remember`, so that the key is never shown.

    Attributes:
        identity: Everything that decides its answers, as JSON data without keys. When this
            changes, stored trials no longer apply. It has no default, so `open` must set it.
        default_concurrency: How many calls are made at once, unless the user says.
        is_safe_to_retry: Whether a call that timed out may be made again.
        is_python: Whether it runs the user's Python, which may call recorded tools.
        takes_system: Whether the system prompt reaches it. A judge needs that for its rubric.
        takes_tools: Whether it is sent the suite's tools, and asks for their results in turns.
        takes_vars: Whether a case's variables reach it, other than through its prompts.
        reports_usage: Whether it can say how many tokens it used, or what they cost.
        source: The file of the user's code behind it, if that is known.
        advice: Warnings to show before the run, such as a setting that it cannot use.
    """

    identity: object
    default_concurrency = 8
    is_safe_to_retry = True
    is_python = False
    takes_system = True
    takes_tools = False
    takes_vars = False
    reports_usage = True
    source: Path | None = None
    advice: Sequence[str] = ()

    @classmethod
    @abstractmethod
    async def open(cls, name: str, context: ProviderContext) -> Self:
        """Make the provider that the user named, without calling it.

        Raises:
            FlaketuiError: A setting is wrong, or it cannot serve one of the cases. Finding that
                here costs the user no calls.
        """

    @abstractmethod
    async def answer(self, request: Request) -> Reply:
        """Make one attempt. Several may be in flight, and any may be cancelled.

        Raises:
            TryAgain: The error is transient, and the request may be repeated.
            ProviderFailed: The product has a bug, so this trial is a failure.
            NoAnswer: This trial has no answer, but others may have.
            FlaketuiError: Every call would fail, as with a wrong key, so the run must stop.
        """

    @abstractmethod
    async def close(self) -> None:
        """Release whatever `open` and `answer` acquired."""
