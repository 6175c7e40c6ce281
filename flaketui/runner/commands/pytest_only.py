"""A pytest plugin that keeps only the tests with certain case ids.

An id does not map back to its test, so this maps each test forward. It is copied to where the
user's pytest can load it, so it imports nothing of flaketui's and suits older Pythons.
"""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path

import pytest
from _pytest.junitxml import bin_xml_escape, mangle_test_address

# In the folder that --flaketui-only names.
WANTED, FOUND, RECORDS = "wanted.json", "found.json", "records.jsonl"


def case_id(config: pytest.Config, node_id: str) -> str:
    """Return the id that pytest's JUnit report gives, by pytest's own functions."""
    *classnames, name = mangle_test_address(node_id)
    prefix = config.getoption("junitprefix", None)
    classname = ".".join([prefix, *classnames] if prefix else classnames)
    has_junit = config.pluginmanager.has_plugin("junitxml")
    suite = config.getini("junit_suite_name") if has_junit else "pytest"
    return f"{classname or suite}::{bin_xml_escape(name)}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--flaketui-only")


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, None]:
    if config.pluginmanager.has_plugin("xdist"):
        config.option.numprocesses = 0  # starting workers for a test or two only takes time
    yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    folder = Path(config.getoption("flaketui_only"))
    wanted = set(json.loads((folder / WANTED).read_bytes()))
    items[:] = [item for item in items if case_id(config, item.nodeid) in wanted]
    # These arguments spare the next run from collecting every test.
    files = sorted({str(item.path) for item in items})
    found = [f"--rootdir={config.rootpath}", *files] if files else []
    if files and config.inipath:
        found += ["-c", str(config.inipath)]
    (folder / FOUND).write_bytes(json.dumps(found).encode())
