"""Makes Python import a temporary checkout wherever it would import the user's working tree.

An editable install or PYTHONPATH would otherwise run today's code under an older commit's name.
This file is copied to the path as `sitecustomize`, so it imports nothing of flaketui's and suits
older Pythons. What it cannot redirect, it notes in doubts.txt.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


class CheckoutFinder:
    """Asks the other finders for a module, and swaps a file of the tree for the checkout's."""

    def __init__(self, tree: str, root: str, own: list[str]) -> None:
        self._tree, self._root, self._own = tree, root, own
        # An environment is often inside the tree, and a tree now and then inside an environment.
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self._environments = [each for each in prefixes if not _is_inside(tree, each)]

    def moved(self, path: str) -> str:
        """Return the checkout's path for one in the tree, and any other path unchanged."""
        real = os.path.realpath(path)
        is_elsewhere = any(_is_inside(real, each) for each in (self._root, *self._environments))
        if is_elsewhere or _is_installed(real) or not _is_inside(real, self._tree):
            return path
        return self._root + real[len(self._tree) :]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith("flaketui.") and "flaketui" in sys.modules:
            return None  # it stays with its package, wherever that came from
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        finders = (each for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        if spec is None or spec.origin is None or not spec.has_location:
            return spec
        if name in self._own and _is_installed(spec.origin):
            _doubt(f"{name} is imported from an installed copy; install it with pip install -e")
        moved = self.moved(spec.origin)
        if moved == spec.origin:
            return spec
        if not os.path.exists(moved):
            _doubt(f"{name} is in the working tree, but not in that commit")
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return importlib.util.spec_from_file_location(name, moved)


def _is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def _doubt(reason: str) -> None:
    with open(os.path.join(_HERE, "doubts.txt"), "a", encoding="utf-8") as doubts:
        doubts.write(reason + "\n")


def _install() -> None:
    if "flaketui.runner.worker.child" in getattr(sys, "orig_argv", ()):
        importlib.import_module("flaketui")  # a worker must match its parent, even in our own tree
    with open(os.path.join(_HERE, "checkout.json"), encoding="utf-8") as places:
        finder = CheckoutFinder(**json.load(places))
    sys.path[:] = [finder.moved(entry) for entry in sys.path if os.path.abspath(entry) != _HERE]
    sys.meta_path.insert(0, finder)
    # This file hides any `sitecustomize` of the user's, so run that too.
    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    _install()
