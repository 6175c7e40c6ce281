"""What went wrong in a trial, as typed data, so that no rule has to read a message."""

from typing import Literal, NamedTuple

# Why a trial is an error, which says nothing about the product, rather than a failure.
ErrorKind = Literal[
    "provider",  # no answer came: an outage, a rate limit or a lost connection
    "timeout",  # the answer, or the test command, took longer than it may
    "incomplete",  # the answer was filtered, paused or cut short
    "judge",  # an answer came, but its judge was down
    "check",  # an answer came, but a check raised or could not be made
    "unrecorded",  # the agent made a tool call that has no recording
    "crash",  # the process that ran it died, or left no report
    "stopped_early",  # the test command stopped before its last test
]


class Failure(NamedTuple):
    """What a failed or errored trial reported. A source may give any part of it, or none."""

    type: str | None = None  # of the exception, such as "TimeoutError"
    message: str | None = None
    trace: str | None = None

    def __str__(self) -> str:
        """The type and the message, as the last line of a traceback has them."""
        message = self.message or ""
        if not self.type or self.type.rpartition(".")[2] in message.partition(":")[0]:
            return message
        return f"{self.type}: {message}" if message else self.type


class CheckResult(NamedTuple):
    """One check's verdict on one answer."""

    name: str
    passed: bool
    reason: str | None = None  # the grader's explanation, such as a judge's reasoning
