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
    is_grouped = config.getoption("loadgroup", False) or config.getoption("dist", "") == "loadgroup"
    if is_grouped and node_id.rfind("@") > max(node_id.rfind("]"), node_id.rfind("::")):
        node_id = node_id.rpartition("@")[0]  # pytest-xdist before 3.9 appends the group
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """After the first round, collect only the files in which the tests were found."""
    found = Path(session.config.getoption("flaketui_only"), FOUND)
    if found.exists():
        session.config.args = json.loads(found.read_bytes()) or session.config.args


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    folder = Path(config.getoption("flaketui_only"))
    wanted = set(json.loads((folder / WANTED).read_bytes()))
    items[:] = [item for item in items if case_id(config, item.nodeid) in wanted]
    files = sorted({str(item.path) for item in items})
    (folder / FOUND).write_bytes(json.dumps(files).encode())
