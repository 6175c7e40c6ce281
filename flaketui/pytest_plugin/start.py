"""Turning the plugin on. Under xdist, the workers run tests; the controller saves and rules."""

import pytest

from flaketui.gate.exits import UNUSABLE
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.pytest_plugin.attempts import Attempts
from flaketui.pytest_plugin.failure_count import FailureCount
from flaketui.pytest_plugin.notes import Orders


def start(config: pytest.Config) -> None:
    """Register the parts of the plugin that this process needs."""
    register = config.pluginmanager.register
    if worker_input := getattr(config, "workerinput", None):
        orders = Orders(*worker_input["flaketui"])
        register(FailureCount(orders.quarantined), "flaketui-failures")
    else:
        try:
            orders = _start_recording(config)
        except FlaketuiError as error:
            pytest.exit(f"flaketui: {one_line(str(error), 2000)}", UNUSABLE)
    register(Attempts(config, orders), "flaketui-attempts")


def _start_recording(config: pytest.Config) -> Orders:
    # Imported late, since workers and reruns start sooner without the gate.
    if folder := config.getoption("flaketui_only", None):
        from flaketui.pytest_plugin.recorder import Recorder

        recorder = Recorder.for_rerun(config, folder)
    else:
        from flaketui.pytest_plugin.controller import Controller

        recorder = controller = Controller(config)
        config.pluginmanager.register(controller.failure_count, "flaketui-failures")
    config.pluginmanager.register(recorder, "flaketui-recorder")
    return recorder.orders
