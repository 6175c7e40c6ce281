"""The parts of an Inspect log's sample that are read."""

from typing import Any

import msgspec

from flaketui.readers.parsing.json_text import Part


class _Message(Part):
    role: str = ""
    content: str | list[dict[str, Any]] = ""
    tool_calls: list[dict[str, Any]] | None = None
    function: Any = None  # the tool that answered
    error: Any = None  # what it raised instead

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(
            str(each.get("text")) for each in self.content if each.get("type") == "text"
        )

    @property
    def record(self) -> dict[str, Any]:
        error = self.error.get("message") if isinstance(self.error, dict) else None
        fields = {"role": self.role, "content": self.text or error, "name": self.function}
        return fields | {"tool_calls": self.tool_calls}


class OutputChoice(Part):
    """One of the model's final answers."""

    message: _Message
    stop_reason: str | None = None


class _Output(Part):
    model: str | None = None
    choices: list[OutputChoice] = msgspec.field(default_factory=list)


class ScorerResult(Part):
    """What one scorer made of a sample."""

    value: Any = None
    explanation: str | None = None
    reason: str | None = None  # a code for an abnormal score


class _Event(Part):
    event: str = ""
    type: Any = None
    model: Any = None
    role: Any = None
    error: Any = None
    cache: Any = None


class _Usage(Part):
    input_tokens: int = 0  # without the cached ones
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    output_tokens: int = 0
    total_cost: float | None = None


class _RetriedError(Part):
    message: Any = None
    traceback: Any = None
    events: list[_Event] | None = None


class Sample(Part):
    """One epoch of one sample, as Inspect writes it."""

    id: int | str
    epoch: int
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    messages: list[_Message] = msgspec.field(default_factory=list)
    output: _Output | None = None
    scores: dict[str, ScorerResult] | None = None
    events: list[_Event] = msgspec.field(default_factory=list)
    model_usage: dict[str, _Usage] = msgspec.field(default_factory=dict)
    total_time: float | None = None
    uuid: str | None = None
    error: dict[str, Any] | None = None
    error_retries: list[_RetriedError] | None = None
    invalidation: Any = None

    @property
    def model_calls(self) -> list[_Event]:
        return [event for event in self.events if event.event == "model"]

    @property
    def question(self) -> list[str]:
        """The input without its system prompt, which is under test and no part of the case."""
        if isinstance(self.input, str):
            return [self.input]
        return [message.text for message in self.input if message.role != "system"]
