"""What pytest loads at every start: the options, the marker and the fixture, and no more."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

RECORDED = pytest.StashKey[dict[str, Any]]()

_OPTIONS: dict[str, dict[str, Any]] = {
    "runs": {"type": int, "metavar": "N", "help": "Run each test N times."},
    "results": {"metavar": "FILE", "help": "Write the trial records here."},
    "quarantine": {"metavar": "FILE", "help": "The policy file, if not the nearest."},
    "baseline": {"metavar": "FILE", "help": "The baseline, if not the nearest."},
    "history": {"action": "append", "metavar": "PATH", "help": "Results of earlier builds."},
    "profile": {"metavar": "NAME", "help": "Apply [policy.profiles.NAME]."},
    "base": {"metavar": "REF", "help": "Note what is looser than at this git ref."},
    "variant": {"metavar": "NAME", "help": "The variant of this run, such as a CI job's name."},
    "partial": {
        "action": "store_true",
        "help": "Allow the build to lack some of the baseline's cases.",
    },
}
# With these, pytest runs no test.
_DRY_RUNS = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
    "markers",
    "help",
)


class _PlainImports:
    """Imports flaketui's modules before pytest can.

    pytest rewrites the assertions in every module of a plugin's package. Where it cannot keep the
    result, as in many CI images, that would cost each of its processes half a second.
    """

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("flaketui.") else None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("flaketui", "flaketui; each of these options turns it on")
    said = "Let flaketui's gate decide the exit status, by quarantine.toml and the baseline."
    group.addoption("--flaketui", action="store_true", default=None, help=said)
    parser.addini("flaketui", said, type="bool", default=False)
    for name, settings in _OPTIONS.items():
        group.addoption(f"--flaketui-{name}", default=None, **settings)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "flaketui(runs): with --flaketui, run this test N times.")
    names = ("flaketui", "flaketui_only", *(f"flaketui_{name}" for name in _OPTIONS))
    is_on = config.getini("flaketui") or any(
        config.getoption(name, None) is not None for name in names
    )
    if is_on and not any(config.getoption(name, False) for name in _DRY_RUNS):
        sys.meta_path.insert(0, _PlainImports)
        from flaketui.pytest_plugin.start import start

        start(config)


@pytest.fixture
def flaketui_record(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Keep what a model answered with this trial, for flaketui's diffs.

    flaketui_record(output, tools=["search", "refund"], turns=3, model="...")
    """
    from flaketui.pytest_plugin.recorded import checked

    recorded = request.node.stash.setdefault(RECORDED, {})

    def record(output: object = None, **fields: object) -> None:
        __tracebackhide__ = True
        new = checked(output, fields)
        for name in new.keys() & recorded.keys() & {"scores", "checks"}:
            new[name] = recorded[name] | new[name]
        recorded.update(new)

    return record
