"""What is asked of a provider, what comes back, and what is raised when nothing does."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec

from flaketui.model.failure import ErrorKind, Failure
from flaketui.model.schema import Table, Text, Texts


class ChatMessage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One turn of a case's conversation."""

    role: Literal["user", "assistant"]
    content: str


class Tool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool that the suite declares, for the model to call."""

    name: str
    schema_error: Callable[[dict[str, Any]], str | None]  # why arguments do not fit `parameters`
    parameters: Table
    description: Text = ""
    function: Text | None = None  # called only to record
    result: Any = None  # the response to every call, in place of recordings
    ignore: Texts = ()
    changes_state: bool = False


class Request(msgspec.Struct, frozen=True):
    """All that a provider needs to give one reply."""

    messages: tuple[ChatMessage, ...]  # the last is the user's
    system: str | None
    vars: Mapping[str, Any]
    tools: tuple[Tool, ...] = ()
    steps: tuple["ToolTurn", ...] = ()  # the turns of a tool loop since the user's last message

    @property
    def prompt(self) -> str:
        """The user's last message."""
        return self.messages[-1].content

    def conversation(self) -> list[dict[str, str]]:
        """Return the messages as plain dicts."""
        return [{"role": each.role, "content": each.content} for each in self.messages]


class ToolCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call that the agent made, or tried to make."""

    name: str
    arguments: Any = None
    id: str | None = None
    turn: int | None = None  # calls of one turn were made without each other's results
    rejection: str | None = None  # why no tool could take it
    inner: tuple["ToolCall", ...] = ()  # the calls of recorded tools that this tool made itself
    result: Any = None  # what the agent was told, where that is known
    ignored: tuple[str, ...] = ()  # the arguments that are never written down

    @property
    def label(self) -> str:
        """How the call is shown in a trial's path."""
        return f"{self.name} (rejected)" if self.rejection else self.name


class Reply(msgspec.Struct, frozen=True):
    """A provider's answer to one request, or a whole tool loop's. None means not reported."""

    text: str
    tool_calls: tuple[ToolCall, ...] | None = None
    turns: int | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    truncated: bool = False  # a limit on tokens cut it short
    why_incomplete: str | None = None  # set if it is not whole, and so cannot pass
    seconds: float = 0.0  # of the attempt that answered, without waits and retries
    verbatim: Any = None  # the provider's own form of it, which the next turn sends back
    is_finished: bool | None = None  # of a tool loop: False if the turn limit ended it
    known_tools: frozenset[str] = frozenset()  # the tools that are known to exist
    watched_tools: frozenset[str] | None = None  # set if only calls of these could be seen
    replies: tuple["Reply", ...] = ()  # of a tool loop: one for each turn
    # What a provider's function reported of its own work.
    context: Any = None
    transcript: Any = None
    scores: Mapping[str, float | None] = {}
    cost: float | None = None


class ToolResult(msgspec.Struct, frozen=True):
    """What the model is told in response to a call."""

    text: str
    is_error: bool = False


class ToolTurn(msgspec.Struct, frozen=True):
    """One turn of a tool loop: the model's reply, and a result for each of its calls."""

    reply: Reply
    results: tuple[ToolResult, ...]

    def calls_and_results(self) -> list[tuple[ToolCall, ToolResult]]:
        return list(zip(self.reply.tool_calls or (), self.results, strict=True))


class NoVerdict(Exception):
    """A check could not be made, which says nothing about the answer."""

    def __init__(self, reason: str, kind: ErrorKind = "check") -> None:
        super().__init__(reason)
        self.kind = kind


class NoAnswer(Exception):
    """One trial got no answer. A problem that every trial would have is a `FlaketuiError`."""

    def __init__(
        self, reason: str, so_far: Reply | None = None, kind: ErrorKind = "provider"
    ) -> None:
        super().__init__(reason)
        self.so_far = so_far  # the model, tokens and tool calls until then
        self.kind = kind
        self.seconds: float | None = None


class ProviderFailed(NoAnswer):
    """The product itself broke, as with a bug in the user's function. Its trial is a failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(str(failure))
        self.failure = failure


class TryAgain(NoAnswer):
    """A transient error, after which it is safe to send the same request again."""

    def __init__(
        self,
        reason: str,
        wait: float | None = None,
        *,
        is_rate_limit: bool = False,
        kind: ErrorKind = "provider",
    ) -> None:
        super().__init__(reason, kind=kind)
        self.wait = wait  # seconds, if the provider said how long
        self.is_rate_limit = is_rate_limit
