"""Turning the plugin on. Under xdist, workers run and rerun; the controller writes and rules."""

import pytest

from flaketui.gate.exits import UNUSABLE
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.pytest_plugin.attempts import Attempts, Orders
from flaketui.pytest_plugin.failures import FailureCount


def start(config: pytest.Config) -> None:
    register = config.pluginmanager.register
    if worker_input := getattr(config, "workerinput", None):
        orders = Orders(*worker_input["flaketui"])
        failures = FailureCount(orders.floor_trials)
    else:
        from flaketui.pytest_plugin.controller import Controller

        try:
            controller = Controller(config)
        except FlaketuiError as error:
            pytest.exit(f"flaketui: {one_line(str(error), 2000)}", UNUSABLE)
        orders, failures = controller.orders, controller.failures
        register(controller, "flaketui-controller")
    register(failures, "flaketui-failures")
    register(Attempts(config, orders), "flaketui-attempts")
