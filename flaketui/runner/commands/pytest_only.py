"""A pytest plugin that runs only the tests with certain case ids, in a given order.

An id does not map back to its test, so this maps each test forward. It is copied to where the
user's pytest can load it, so it imports nothing of flaketui's and suits older Pythons.
"""

from __future__ import annotations

import json
import os
import random
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.junitxml import bin_xml_escape, mangle_test_address

# In the folder that --flaketui-only names.
WANTED, FOUND, RECORDS = "wanted.json", "found.json", "records.jsonl"
# For each option that would shuffle or repeat the tests of a command line, what turns it off.
_AS_GIVEN = {
    "randomly_reorganize": "--randomly-dont-reorganize",
    "random_order_enabled": "--random-order-bucket=none",
    "reruns": "--reruns=0",
}
_HAD_WORKERS = pytest.StashKey[bool]()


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


def _wanted(folder: str) -> Any:
    """Return what the executor asks for: `cases`, `files` to collect, and the `conditions`."""
    return json.loads(Path(folder, WANTED).read_bytes())


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Seed before the user's code is imported, so that a seed of its own still wins."""
    conditions = _wanted(early_config.known_args_namespace.flaketui_only)["conditions"]
    if "random_seed" in conditions:
        random.seed(conditions["random_seed"])


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, None]:
    wanted = _wanted(config.option.flaketui_only)
    conditions = wanted["conditions"]
    config.args = wanted["files"] or config.args
    if hasattr(config.option, "numprocesses") and not hasattr(config, "workerinput"):
        config.stash[_HAD_WORKERS] = bool(config.option.numprocesses)
        # Unless they are the point, starting workers for a test or two only takes time.
        config.option.numprocesses = conditions.get("workers", 0)
    if "random_seed" in conditions and hasattr(config.option, "randomly_seed"):
        config.option.randomly_seed = conditions["random_seed"]
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # to have the last word on the order
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, object, None]:
    as_written = {item: position for position, item in enumerate(items)}
    yield
    items.sort(key=lambda item: as_written.get(item, len(as_written)))
    by_case: dict[str, list[pytest.Item]] = {}
    for item in items:
        by_case.setdefault(case_id(config, item.nodeid), []).append(item)
    _report_found(config, by_case)
    wanted = _wanted(config.option.flaketui_only)
    cases, chosen = set(wanted["cases"]), []
    for case in wanted["conditions"].get("before", ()):
        for item in by_case.get(case, ()):
            chosen.append(_copy_of(item) if case in cases else item)
    items[:] = chosen + [item for case in by_case if case in cases for item in by_case[case]]


def _copy_of(item: Any) -> pytest.Item:
    """Collect a test anew. If one item ran twice in a row, pytest would keep its fixtures."""
    copy: pytest.Item = next(each for each in item.parent.collect() if each.name == item.name)
    return copy


def _report_found(config: pytest.Config, by_case: dict[str, list[pytest.Item]]) -> None:
    """Write down how a command line names each test, and which options keep their order."""
    tests = {}
    for case, (item, *_) in by_case.items():
        file = os.path.relpath(item.path, config.invocation_params.dir)
        tests[case] = file, item.nodeid.partition("::")[2]
    options = [word for name, word in _AS_GIVEN.items() if config.getoption(name, None)]
    has_plugin = hasattr(config.option, "flaketui")
    found = {
        "tests": tests,
        "options": options + ["-n0"] * config.stash.get(_HAD_WORKERS, False),
        "random_seed": config.getoption("randomly_seed", None),
        "has_workers": hasattr(config.option, "numprocesses"),
        "is_gated": has_plugin and bool(config.option.flaketui or config.getini("flaketui")),
    }
    Path(config.option.flaketui_only, FOUND).write_text(json.dumps(found))
