"""A trial's transcript, documents and expectation, in one shape whatever wrote them.

These fields take any JSON, so nothing here raises: what has no known shape is kept as text.
"""

import contextlib
import json
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from flaketui.model.text import abridged, encodable

MOST_MESSAGES = 2_000
_MOST_LISTED = 1_000  # of the documents, and of the expected calls
_ARGUMENTS = ("arguments", "args", "kwargs", "input", "inputParameters", "input_parameters")
_TEXT_OF_A_DOCUMENT = ("text", "content", "page_content")
_CALL_BLOCKS = ("tool_use", "function_call")
_MEDIA = ("image", "audio", "video", "document", "file", "reasoning", "thinking", "redacted")
_LONGEST_TEXT = 100_000


class Call(NamedTuple):
    """A call of a tool."""

    name: str
    arguments: Any = None  # None if they were not recorded

    def __str__(self) -> str:
        return f"{self.name}({text_of(self.arguments)})"


class Message(NamedTuple):
    """One message of a conversation."""

    role: str
    content: str = ""
    tool_calls: tuple[Call, ...] = ()
    name: str = ""  # of the tool that answered


class Document(NamedTuple):
    """One retrieved document."""

    id: str  # its text, if it has no id
    text: str


def text_of(value: Any) -> str:
    """Return any JSON value as text, without the middle of a huge one."""
    if value is None:
        return ""
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "(JSON that is too deep to show)"
    return abridged(text, _LONGEST_TEXT)


def as_data(value: object) -> Any:
    """Return any Python value as JSON data. What JSON cannot hold becomes text."""
    try:
        builtins = msgspec.to_builtins(value, enc_hook=_fields_of)
        return json.loads(encodable(json.dumps(builtins, ensure_ascii=False)))
    except (TypeError, ValueError):
        return encodable(str(value))
    except RecursionError:  # it holds itself, or is too deep for `str` too
        return encodable(reprlib.repr(value))


def _fields_of(value: Any) -> object:
    """The model SDKs answer with pydantic models."""
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def messages_in(transcript: Any) -> list[Message]:
    """Read our messages, OpenAI's, Anthropic's or Inspect's. Of very many, keep both ends."""
    items = _listed(transcript)
    if len(items) > MOST_MESSAGES + 1:  # so that it is abridged only once
        half = MOST_MESSAGES // 2
        gap = {"role": "⋯", "content": f"{len(items) - MOST_MESSAGES:,} messages are left out."}
        items = [*items[:half], gap, *items[-half:]]
    return [message for item in items for message in _messages(item)]


def calls_in(transcript: Any) -> list[Call]:
    """Return every call that a transcript has, however long it is."""
    messages = (item for item in _listed(transcript) if isinstance(item, dict) and "role" in item)
    return [call for message in messages for call in _calls_of(message)]


def as_transcript(messages: Iterable[Message]) -> list[dict[str, Any]] | None:
    """Return the messages as a trial record holds them, or None if there are none."""
    records = []
    for message in messages:
        record: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            record["tool_calls"] = [call._asdict() for call in message.tool_calls]
        if message.name:
            record["name"] = message.name
        records.append(record)
    return records or None


def transcript_of_calls(asked: Any, calls: Iterable[Any], answer: Any) -> Any:
    """Return the transcript of a source that has only a list of calls, or None if it has none."""
    messages = []
    for item in calls:
        call = call_in(item) or Call("?", item)
        messages.append(Message("assistant", tool_calls=(call,)))
        if isinstance(item, dict) and item.get("output") is not None:
            messages.append(Message("tool", text_of(item["output"]), name=call.name))
    if not messages:
        return None
    ending = [Message("assistant", text_of(answer))] if answer else []
    return as_transcript([Message("user", text_of(asked)), *messages, *ending])


def documents_in(context: Any) -> list[Document]:
    """Return the retrieved documents, in order."""
    documents = []
    for item in _listed(context)[:_MOST_LISTED]:
        fields = item if isinstance(item, dict) else {}
        whole = "" if fields.keys() == {"id"} else item
        text = text_of(next((fields[key] for key in _TEXT_OF_A_DOCUMENT if key in fields), whole))
        documents.append(Document(text_of(fields.get("id")) or text, text))
    return documents


def expected_calls(expected: Any) -> list[Call]:
    """Return the expectation as tool calls, if it is a list of them or has one as `tool_calls`."""
    if isinstance(expected, dict) and "tool_calls" in expected:
        return list(filter(None, map(call_in, _listed(expected["tool_calls"]))))
    items = _listed(expected)[:_MOST_LISTED]
    # A list of people has names too, so a call must also say what its arguments are.
    are_calls = all(
        isinstance(item, dict) and not item.keys().isdisjoint((*_ARGUMENTS, "function"))
        for item in items
    )
    return list(filter(None, map(call_in, items))) if are_calls else []


def call_in(item: Any) -> Call | None:
    """Return the call that an object, or a tool's bare name, describes."""
    if isinstance(item, str):
        return Call(item)
    if not isinstance(item, dict):
        return None
    function = item.get("function")
    fields = function if isinstance(function, dict) else item
    name = fields.get("name") or function
    arguments = next((fields[key] for key in _ARGUMENTS if key in fields), None)
    if isinstance(arguments, str):  # as OpenAI sends them
        with contextlib.suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    return Call(name, arguments) if isinstance(name, str) else None


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def _messages(item: Any) -> Iterator[Message]:
    """Yield a message, after any results of tools that it carries as blocks."""
    if not isinstance(item, dict) or "role" not in item:
        yield Message("", text_of(item))
        return
    texts, calls, has_results = [], _calls_of(item), False
    for block in _blocks(item.get("content")):
        if block["type"] == "tool_result":
            has_results = True
            yield Message("tool", "\n".join(map(_text_in, _blocks(block.get("content")))))
        elif block["type"] not in _CALL_BLOCKS:
            texts.append(_text_in(block))
    if texts or calls or not has_results:
        role = text_of(item["role"])
        name = text_of(item.get("name") or item.get("function")) if role == "tool" else ""
        yield Message(role, text_of("\n".join(texts)), tuple(calls), name)


def _calls_of(message: dict[str, Any]) -> list[Call]:
    calls = _listed(message.get("tool_calls"))
    if isinstance(content := message.get("content"), list):
        calls = [*calls, *(block for block in _blocks(content) if block["type"] in _CALL_BLOCKS)]
    return [call_in(each) or Call("?", each) for each in calls]


def _blocks(content: Any) -> list[dict[str, Any]]:
    items = _listed(content)
    are_blocks = all(isinstance(each, dict) and "type" in each for each in items)
    if are_blocks and not isinstance(content, dict):
        return items
    return [{"type": "text", "text": content}]


def _text_in(block: dict[str, Any]) -> str:
    """Images, files and the like are only named, since their data is large and is no text."""
    if "text" in block:
        return text_of(block["text"])
    is_media = text_of(block["type"]).removeprefix("input_").startswith(_MEDIA)
    return f"[{block['type']}]" if is_media else text_of(block)
