"""Tell broken from flaky. The command line and these names are public; the modules are private."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flaketui.api import Ruling, rule_on
    from flaketui.model.errors import FlaketuiError
    from flaketui.runner.replay.recorded import recorded
    from flaketui.runner.replay.scope import new_id, now

__version__ = "0.2.0"
__all__ = ["FlaketuiError", "Ruling", "__version__", "new_id", "now", "recorded", "rule_on"]

_HOMES = {
    "FlaketuiError": "model.errors",
    "Ruling": "api",
    "new_id": "runner.replay.scope",
    "now": "runner.replay.scope",
    "recorded": "runner.replay.recorded",
    "rule_on": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
