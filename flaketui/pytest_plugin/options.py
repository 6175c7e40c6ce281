"""What pytest's command line says to the plugin, and the mistakes that it can hold."""

import inspect
import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from _pytest.config.findpaths import determine_setup

from flaketui.model.errors import FlaketuiError
from flaketui.workspace import GateOptions

_DESELECTING = {"-k": "keyword", "-m": "markexpr", "--deselect": "deselect"}
_SWITCHES = ("--flaketui", "--flaketui-partial")


def check_options(config: pytest.Config) -> None:
    """Raise for options that cannot work, before any test runs."""
    runs = config.option.flaketui_runs
    if runs is not None and runs < 1:
        raise FlaketuiError(f"--flaketui-runs cannot be {runs}", "Give 1 or more.")
    if set(config.option.flaketui_variant or "") & set("=/\\"):
        raise FlaketuiError("--flaketui-variant cannot hold =, / or \\", "Leave those out.")
    _refuse_moved_rootdir(config)


def gate_options(config: pytest.Config, runner_exits: tuple[int, ...] = ()) -> GateOptions:
    option = config.option
    return GateOptions(
        quarantine=option.flaketui_quarantine and Path(option.flaketui_quarantine),
        baseline=option.flaketui_baseline and Path(option.flaketui_baseline),
        profile=option.flaketui_profile,
        history=tuple(option.flaketui_history or ()),
        partial=bool(option.flaketui_partial),
        runner_exits=runner_exits,
        base=option.flaketui_base,
    )


def selection(config: pytest.Config) -> str | None:
    """Return how tests were chosen, if not all were meant to run."""
    chosen = [flag for flag, name in _DESELECTING.items() if config.getoption(name, None)]
    if not collects_every_test(config):
        chosen.append("--lf" if config.getoption("lf", None) else "named tests")
    return ", ".join(chosen) or None


def collects_every_test(config: pytest.Config) -> bool:
    """A folder counts as every test, since CI often names the one that holds them all."""
    has_arguments = config.args_source == config.ArgsSource.ARGS
    names_files = has_arguments and not all(map(os.path.isdir, config.args))
    return not names_files and not config.getoption("lf", None)


def _refuse_moved_rootdir(config: pytest.Config) -> None:
    """pytest chooses its rootdir before it knows our options, and takes their values for tests.

    Test ids start at the rootdir, so a moved one would match no entry and no baseline case.
    """
    for option, value in pairwise(map(str, config.invocation_params.args)):
        takes_value = option.startswith("--flaketui-") and "=" not in option
        if not takes_value or option in _SWITCHES or not os.path.exists(value):
            continue
        if _rootdir_by_tests(config) != config.rootpath:
            problem = f"pytest took {value} for tests, which moved its rootdir and changed test ids"
            raise FlaketuiError(problem, f"Write it as one word: {option}={value}")


def _rootdir_by_tests(config: pytest.Config) -> Path:
    option = config.option
    known: dict[str, Any] = {
        "inifile": option.inifilename,
        "args": option.file_or_dir,
        "rootdir_cmd_arg": option.rootdir,
        "override_ini": option.override_ini,
        "invocation_dir": config.invocation_params.dir,
        "config": config,
    }
    # Each major version of pytest takes some of these.
    taken = inspect.signature(determine_setup).parameters
    return determine_setup(**{name: known[name] for name in known if name in taken})[0]
