from importlib import import_module

import pytest

from flaketui.tui.keys import ACTIONS, CURSOR_ACTIONS
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.screens.matrix import MatrixScreen
from flaketui.tui.screens.policy import PolicyScreen


@pytest.mark.parametrize("screen", [CasesScreen, PolicyScreen, MatrixScreen])
def test_every_key_of_a_screen_has_something_to_call(screen):
    for name, action in ACTIONS.items():
        if action.module:
            assert callable(getattr(import_module(f"flaketui.tui.actions.{action.module}"), name))
        elif action.scope in screen.SCOPES and name not in CURSOR_ACTIONS:
            assert hasattr(screen, f"action_{name}"), name
