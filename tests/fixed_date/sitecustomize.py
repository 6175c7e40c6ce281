"""Gives every Python process that a test starts the tests' own date.

`conftest.py` puts this folder on PYTHONPATH, so Python runs this file at start-up. It waits for
flaketui's clock to be imported, because importing it here would change what the tests observe.
"""

import os
import sys
from datetime import date
from importlib.machinery import PathFinder, SourceFileLoader


class _Loader(SourceFileLoader):
    def exec_module(self, module):
        super().exec_module(module)
        module.today = lambda: date.fromisoformat(os.environ["TESTS_TODAY"])


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "flaketui.invocation":
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder)
