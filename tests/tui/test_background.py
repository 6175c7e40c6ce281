"""On a large project, the keys work while a rule or the matrix is being worked out."""

import threading

import pytest

from flaketui.gate import evaluation
from flaketui.tui.actions import builds
from tests.support import case, rule, trials
from tests.tui.driver import opened


@pytest.fixture
def held_up(monkeypatch):
    """Make any project large, and hold a function up until the test lets it go."""
    monkeypatch.setattr("flaketui.tui.session._MANY_CASES", 0)
    may_end = threading.Event()

    def hold(module, name):
        function = getattr(module, name)

        def held(*given, **options):
            assert may_end.wait(60)
            return function(*given, **options)

        monkeypatch.setattr(module, name, held)
        return may_end

    yield hold
    may_end.set()


async def test_a_rule_is_typed_and_staged_while_the_cursor_moves(held_up, policy_path):
    async with opened(trials(a="PF", b="PF"), rule("most", ["*"], 0.9), size=(80, 24)) as console:
        may_end = held_up(evaluation, "_rule_on_all")
        await console.press("p", "enter", "down", *"0.2")
        assert "Working it out" in console.text()
        await console.press("enter", "escape", "j")
        assert "ruling on the edit" in console.top_line()
        assert "▶ ~ b" in console.text()
        may_end.set()
        await console.press("w", "enter")  # Writing waits for the edit.
        assert "GREEN" in console.top_line()
        await console.press("p")
        await console.until("It matches 2 cases, and turns 0 red")
    assert "min_pass_rate = 0.2" in policy_path.read_text()


async def test_the_wait_for_the_matrix_can_be_given_up(held_up):
    rows = case("a", "P", variant="old") + case("a", "F", variant="new")
    async with opened(rows, size=(80, 24)) as console:
        may_end = held_up(builds, "matrix_of")
        await console.press("m")
        assert "Working it out" in console.text()
        await console.press("escape", "m")
        may_end.set()
        await console.until("▼ worse")
        await console.press("escape")
        assert "Broken (1)" in console.text()
