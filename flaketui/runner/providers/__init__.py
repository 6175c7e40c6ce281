"""Whatever answers a prompt."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flaketui.fileio.redaction import Secrets
from flaketui.runner.providers.user_threads import UserThreads
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.exchange import Reply, Request
from flaketui.runner.suite.loading import Suite


@dataclass(frozen=True)
class Surroundings:
    """What a provider is made from. It refuses cases that it cannot serve, before any call."""

    suite: Suite
    cases: Sequence[Case]
    threads: UserThreads
    secrets: Secrets
    is_for_judge: bool = False


class Provider(ABC):
    usual_concurrency: int
    is_safe_to_retry: bool  # after a timeout
    is_only_a_model = False  # none of the user's code or data is behind it
    is_python = False
    takes_system = True
    takes_tools = False  # it is sent the suite's, and asks for them turn by turn
    identity: object  # as JSON and without keys: when it changes, old trials no longer apply
    source: Path | None = None
    advice: Sequence[str] = ()

    @abstractmethod
    async def answer(self, request: Request) -> Reply:
        """One attempt. Raises `NoAnswer` for this trial, or `FlaketuiError` to stop the run."""

    @abstractmethod
    async def close(self) -> None: ...
