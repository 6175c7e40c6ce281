"""Gives every Python process that a test starts the tests' own date.

`conftest.py` puts this folder on PYTHONPATH, so Python runs this file at start-up. It waits for
flaketui's clock to be imported, because importing it here would change what the tests observe.
An import hook would not do: pytest puts its own first, and loads its plugins' modules itself.
"""

import builtins
import os
import sys
from datetime import date

_import = builtins.__import__


def _import_and_set_the_date(*arguments, **options):
    module = _import(*arguments, **options)
    clock = sys.modules.get("flaketui.invocation")
    if hasattr(clock, "today"):
        clock.today = lambda: date.fromisoformat(os.environ["TESTS_TODAY"])
        builtins.__import__ = _import
    return module


builtins.__import__ = _import_and_set_the_date
