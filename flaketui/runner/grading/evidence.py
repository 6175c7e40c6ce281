"""What a trial keeps of its exchange besides the answer: the question, documents and transcript."""

from collections.abc import Iterator
from typing import Any

from flaketui.fileio.redaction import hide_in
from flaketui.model.transcript import Call, Message, as_data, as_transcript, messages_in, text_of
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.exchange import Reply, ToolCall


def evidence_of(case: Case, reply: Reply) -> dict[str, Any]:
    """Return those fields, without the secrets that only the product's own process knows."""
    request = case.request
    is_conversation = len(request.messages) > 1
    transcript = reply.transcript
    if transcript is None and (is_conversation or reply.tool_calls):
        system = [Message("system", request.system)] if request.system else []
        asked = [Message(each.role, each.content) for each in request.messages]
        transcript = as_transcript([*system, *asked, *_said_in(reply)])
    fields = {
        "input": request.conversation() if is_conversation else request.prompt,
        "expected": case.expected,
        "context": reply.context,
        "transcript": transcript,
    }
    fields = {name: hide_in(as_data(value)) for name, value in fields.items()}
    # It is abridged last, since a secret that was cut in two would not be found.
    return fields | {"transcript": as_transcript(messages_in(fields["transcript"]))}


def _said_in(reply: Reply) -> Iterator[Message]:
    """Yield each turn of a tool loop, or else the calls that were reported and then the answer."""
    for turn in reply.replies:
        yield Message("assistant", turn.text, tuple(map(_call, turn.tool_calls or ())))
        yield from _results(turn.tool_calls or ())
    if not reply.replies:
        for call in reply.tool_calls or ():
            yield Message("assistant", tool_calls=(_call(call),))
            yield from _results((call,))
        if reply.text:
            yield Message("assistant", reply.text)


def _call(call: ToolCall) -> Call:
    """An argument that recordings ignore may be a credential, so it is left out here too."""
    arguments = call.arguments
    if call.ignored and isinstance(arguments, dict):
        arguments = {name: each for name, each in arguments.items() if name not in call.ignored}
    return Call(call.name, arguments)


def _results(calls: tuple[ToolCall, ...]) -> Iterator[Message]:
    for call in calls:
        if call.result is not None:
            result = call.result if isinstance(call.result, str) else text_of(as_data(call.result))
            yield Message("tool", result, name=call.name)
