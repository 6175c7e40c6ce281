"""What is asked of a provider, and what comes back."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec


class Message(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    role: Literal["user", "assistant"]
    content: str


class Tool(msgspec.Struct, frozen=True):
    name: str
    fault_in: Callable[[dict[str, Any]], str | None]  # why arguments do not fit `parameters`
    parameters: dict[str, Any]
    description: str = ""
    function: str | None = None  # called only to record
    result: Any = None  # the response to every call, in place of recordings
    ignore: tuple[str, ...] = ()
    changes_state: bool = False


class Request(msgspec.Struct, frozen=True):
    messages: tuple[Message, ...]  # the last is the user's
    system: str | None
    vars: Mapping[str, Any]
    tools: tuple[Tool, ...] = ()
    steps: tuple["Step", ...] = ()  # the turns since the user's last message

    @property
    def prompt(self) -> str:
        return self.messages[-1].content

    def conversation(self) -> list[dict[str, str]]:
        return [{"role": each.role, "content": each.content} for each in self.messages]


class ToolCall(msgspec.Struct, frozen=True):
    name: str
    arguments: Any = None
    id: str | None = None
    turn: int | None = None  # calls of one turn were made without each other's results
    rejection: str | None = None  # why no tool could take it
    inner: tuple["ToolCall", ...] = ()  # the recorded tools that this one called in its turn

    @property
    def step(self) -> str:
        """How it stands in a trial's path."""
        return f"{self.name} (rejected)" if self.rejection else self.name


class Reply(msgspec.Struct, frozen=True):
    text: str
    tool_calls: tuple[ToolCall, ...] | None = None
    turns: int | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    truncated: bool = False
    seconds: float = 0.0  # of the attempt that answered, without waits and retries
    verbatim: Any = None  # the provider's own form of it, which the next turn sends back
    is_finished: bool | None = None  # of a tool loop: False if the turn limit ended it
    watched: frozenset[str] | None = None  # if only calls of these tools could be seen
    marked: frozenset[str] = frozenset()  # the tools that have the decorator


class ToolResult(msgspec.Struct, frozen=True):
    text: str
    is_error: bool = False


class Step(msgspec.Struct, frozen=True):
    reply: Reply
    results: tuple[ToolResult, ...]  # one for each of its calls

    def answered(self) -> list[tuple[ToolCall, ToolResult]]:
        return list(zip(self.reply.tool_calls or (), self.results, strict=True))


class NoVerdict(Exception):
    """A check itself broke, which says nothing about the answer."""


class NoAnswer(Exception):
    """Trouble that spoils one trial. What would spoil them all is a `FlaketuiError`."""

    def __init__(self, reason: str, so_far: Reply | None = None) -> None:
        super().__init__(reason)
        self.so_far = so_far  # the model, tokens and tool calls until then
        self.seconds: float | None = None


class TryAgain(NoAnswer):
    def __init__(self, reason: str, wait: float | None = None, *, is_limit: bool = False) -> None:
        super().__init__(reason)
        self.wait = wait  # seconds, if the provider said
        self.is_limit = is_limit  # a rate limit, which concerns every worker
