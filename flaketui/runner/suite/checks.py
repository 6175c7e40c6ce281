"""The checks that a case can make of an output. Each says why it failed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import regex

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.runner.suite import tool_checks
from flaketui.runner.suite.exchange import Reply
from flaketui.runner.suite.json_schema import is_found, refuse_mistyped_keywords, schema_validator
from flaketui.runner.suite.rubric import JudgeCheck
from flaketui.runner.suite.tool_checks import ToolCheck
from flaketui.runner.suite.user_code import FunctionName

# Each returns why the answer fails, or None if it passes.
TextCheck = Callable[[str], str | None]
ReplyCheck = Callable[[Reply], str | None]


@dataclass(frozen=True)
class PythonCheck:
    """The user's own checks, by name only: loading a suite never runs the user's code."""

    functions: tuple[FunctionName, ...]


Check = ReplyCheck | PythonCheck | ToolCheck | JudgeCheck


def _quoted(texts: list[str]) -> str:
    return ", ".join(f'"{clip(text, 80)}"' for text in texts)


def _texts(argument: object) -> list[str]:
    """Parse an argument that is one text or a list of them."""
    items = argument if isinstance(argument, list) else [argument]
    if not items or not all(type(item) in (str, int, float) and item != "" for item in items):
        raise FlaketuiError("it needs some text, or a list of texts", 'Write "a" or ["a", "b"].')
    return [str(item) for item in items]


def _contains(argument: object) -> TextCheck:
    terms = _texts(argument)

    def check(output: str) -> str | None:
        missing = [term for term in terms if term.lower() not in output.lower()]
        return f"lacks {_quoted(missing)}" if missing else None

    return check


def _not_contains(argument: object) -> TextCheck:
    terms = _texts(argument)

    def check(output: str) -> str | None:
        present = [term for term in terms if term.lower() in output.lower()]
        return f"has {_quoted(present)}" if present else None

    return check


def _regex(argument: object) -> TextCheck:
    try:
        patterns = [regex.compile(text, regex.DOTALL) for text in _texts(argument)]
    except (regex.error, OverflowError) as error:
        fix = "Put a backslash, doubled in JSON, before ( [ * + and ?."
        raise FlaketuiError(f"this is not a regular expression ({error})", fix) from error

    def check(output: str) -> str | None:
        unmatched = [each.pattern for each in patterns if not is_found(each, output)]
        shown = ", ".join(f"/{clip(pattern, 80)}/" for pattern in unmatched)
        return f"does not match {shown}" if unmatched else None

    return check


def _is_json(argument: object) -> TextCheck:
    is_keys = isinstance(argument, list) and all(isinstance(key, str) for key in argument)
    if argument is not True and not is_keys:
        raise FlaketuiError("it needs true, or a list of keys", 'Write true or ["amount"].')

    def check(output: str) -> str | None:
        try:
            value = json.loads(output)
        except (ValueError, RecursionError) as error:
            if "```" in output:
                return "has a code fence, and the raw output must parse"
            return f"does not parse ({error})"
        if not isinstance(argument, list):
            return None
        if not isinstance(value, dict):
            return "is JSON, but not an object"
        missing = [key for key in argument if key not in value]
        return f"lacks the key {_quoted(missing)}" if missing else None

    return check


def _length(argument: object, *, is_maximum: bool) -> TextCheck:
    if not re.fullmatch(r"[0-9]{1,18}(\.0)?", str(argument)):
        raise FlaketuiError("it needs a whole number, 0 or more", "Write a number such as 200.")
    limit = int(str(argument).removesuffix(".0"))

    def check(output: str) -> str | None:
        if is_maximum and len(output) > limit:
            return f"has {len(output):,} characters, over {limit:,}"
        if not is_maximum and len(output) < limit:
            return f"has {len(output):,} characters, under {limit:,}"
        return None

    return check


def _equals(argument: object) -> TextCheck:
    if type(argument) not in (str, int, float):
        raise FlaketuiError("it needs one text", 'Write the whole answer in quotes: "yes".')
    expected = str(argument).strip()
    return lambda output: None if output.strip() == expected else f"is not {_quoted([expected])}"


def _json_schema(argument: object) -> TextCheck:
    import jsonschema

    if not isinstance(argument, dict) or not argument:
        fix = 'Write one, such as {"type": "object"}, or the name of its file.'
        raise FlaketuiError("it needs a schema that asks for something", fix)
    validator = schema_validator(argument)
    refuse_mistyped_keywords(argument, validator)
    check_is_json = _is_json(True)

    def check(output: str) -> str | None:
        if reason := check_is_json(output):
            return reason
        error = jsonschema.exceptions.best_match(validator.iter_errors(json.loads(output)))
        return None if error is None else f"at {error.json_path}, {error.message}"

    return check


def _max_seconds(argument: object) -> ReplyCheck:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", str(argument)):
        raise FlaketuiError("it needs a number of seconds", "Write a number such as 2.5.")
    limit = float(str(argument))
    return lambda reply: (
        f"took {reply.seconds:.3f} s, over {limit:g} s" if reply.seconds > limit else None
    )


def _python(argument: object) -> PythonCheck:
    return PythonCheck(tuple(FunctionName.parse(text) for text in _texts(argument)))


def _on_text(build: Callable[[object], TextCheck]) -> Callable[[object], ReplyCheck]:
    """Adapt the builder of a check on text, so that its check takes a whole reply."""

    def built(argument: object) -> ReplyCheck:
        check = build(argument)
        return lambda reply: check(reply.text)

    return built


# Each builds a check from its argument in the suite, or raises `FlaketuiError`.
CHECKS: dict[str, Callable[[object], Check]] = {
    "contains": _on_text(_contains),
    "not_contains": _on_text(_not_contains),
    "regex": _on_text(_regex),
    "is_json": _on_text(_is_json),
    "min_chars": _on_text(partial(_length, is_maximum=False)),
    "max_chars": _on_text(partial(_length, is_maximum=True)),
    "equals": _on_text(_equals),
    "json_schema": _on_text(_json_schema),
    "max_seconds": _max_seconds,
    "python": _python,
    "judge": JudgeCheck.parse,
    "calls": tool_checks.calls,
    "never_calls": tool_checks.never_calls,
    "calls_before": tool_checks.calls_before,
    "tool_args": tool_checks.tool_args,
    "max_turns": tool_checks.max_turns,
}
