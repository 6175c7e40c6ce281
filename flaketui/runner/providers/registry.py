"""The kinds of provider, and the names that select each."""

import pkgutil
import re
from typing import TYPE_CHECKING, NamedTuple

from flaketui.model.errors import FlaketuiError

if TYPE_CHECKING:
    from flaketui.runner.providers.base import Provider, ProviderContext


class ProviderKind(NamedTuple):
    """One line of the registry."""

    form: str  # how its names are written, for help and errors
    pattern: str  # matches the start of those names
    implementation: str  # module:Class in this package, imported only when it is used


# The first that matches is used.
PROVIDERS = (
    ProviderKind("openai/MODEL", r"openai/.", "openai:OpenAI"),
    ProviderKind("anthropic/MODEL", r"anthropic/.", "anthropic:Anthropic"),
    ProviderKind("a URL", r"(?i)https?:/|\$\{", "endpoint:Endpoint"),
    ProviderKind("module:function", r"[\w./\\-]+:\w[\w.]*$", "python:PythonProvider"),
)
FORMS = f"{', '.join(kind.form for kind in PROVIDERS[:-1])} or {PROVIDERS[-1].form}"


def kind_of(name: str) -> ProviderKind | None:
    """Return the kind of provider that this name selects, if any does."""
    return next((kind for kind in PROVIDERS if re.match(kind.pattern, name)), None)


async def open_provider(name: str, context: "ProviderContext") -> "Provider":
    """Open the provider that the user named."""
    kind = kind_of(name)
    if kind is None:
        fix = "Write one of those, such as my_app.bot:answer."
        raise FlaketuiError(f"this is not {FORMS}", fix, place=f"provider {name}")
    provider: type[Provider] = pkgutil.resolve_name(f"{__package__}.{kind.implementation}")
    return await provider.open(name, context)
