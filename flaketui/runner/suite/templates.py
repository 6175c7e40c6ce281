"""{{name}} in prompts, checks and request bodies. A value is never read as a template."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from flaketui.model.errors import FlaketuiError, did_you_mean

_PLACEHOLDER = re.compile(r"(\\?)\{\{ *([^\W\d](?:[\w -]*\w)?) *\}\}")


def names_in(template: object) -> set[str]:
    """Return the variables that a template uses, at any depth."""
    if isinstance(template, str):
        return {name for escaped, name in _PLACEHOLDER.findall(template) if not escaped}
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list):
        return set().union(*map(names_in, template))
    return set()


def fill_text(template: str, values: Mapping[str, Any], quote: Callable[[str], str] = str) -> str:
    """Replace each placeholder with its value, which goes through `quote`."""

    def filled(found: re.Match[str]) -> str:
        backslash, name = found.groups()
        if backslash:
            return found[0].removeprefix(backslash)
        value = _value(name, values)
        return quote(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    return _PLACEHOLDER.sub(filled, template)


def fill(template: Any, values: Mapping[str, Any], quote: Callable[[str], str] = str) -> Any:
    """Fill texts at any depth. One that is only a placeholder becomes the value, of any type."""
    if isinstance(template, dict):
        return {key: fill(each, values, quote) for key, each in template.items()}
    if isinstance(template, list):
        return [fill(each, values, quote) for each in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    if whole and not whole[1]:
        return _value(whole[2], values)
    return fill_text(template, values, quote)


def refuse_single_braces(template: str, values: Mapping[str, Any]) -> None:
    """Refuse {name} for {{name}}, unless the template shows that its author knows both."""
    for name in re.findall(r"(?<![{$])\{(\w+)\}(?!\})", template):
        if name in values and not _PLACEHOLDER.search(template):
            raise FlaketuiError(f"{{{name}}} would be sent as it is", f"Write {{{{{name}}}}}.")


def _value(name: str, values: Mapping[str, Any]) -> Any:
    if name not in values:
        fix = "Add it to vars, or put a backslash before the braces to keep them as text."
        raise FlaketuiError(f"{{{{{name}}}}} has no value", did_you_mean(name, values, fix))
    return values[name]
