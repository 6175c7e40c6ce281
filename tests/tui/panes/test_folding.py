"""The panes on a project with long names, matrix jobs and a past."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.model.case_key import CaseKey
from flaketui.tui.content import styled
from flaketui.tui.panes.heights import Needs, share
from flaketui.tui.panes.names import distinct_names, split_name, with_notes
from tests.support import entry, workspace
from tests.tui.driver import console_on, opened
from tests.tui.projects import LONG_NAME, shop


def cursor_row(console):
    return next(line for line in console.lines() if line[1] == "▶")


async def test_problems_variants_and_the_past_fold_and_unfold():
    async with console_on(workspace(shop(), pooled=False), size=(80, 24)) as console:
        assert "▸ ConnectionRefusedError: [Errno 111] Connection refused ×6" in cursor_row(console)
        assert f"✗ {LONG_NAME} " in console.text()
        assert "2 of 3 jobs" in console.line_with("▸ test_zone")
        assert "Broken (7)" in console.text()
        assert "test_legacy" not in console.text()

        await console.press("l", "l", "l", "l")
        assert "    ✗ linux-py311" in cursor_row(console)
        await console.press("h", "h")
        assert "▶ ▸ ConnectionRefusedError" in cursor_row(console)

        await console.press("G", "x")
        assert "▸ 3 cases no longer run" in cursor_row(console)
        assert "These no longer run" in console.text()
        await console.press("enter", "j")
        assert "▸ test_legacy" in cursor_row(console)


async def test_one_key_goes_round_the_red_rows_and_a_fold_stands_for_all_its_cases():
    async with console_on(workspace(shop(), pooled=False), size=(80, 24)) as console:
        for name in (LONG_NAME, "test_zone", "ConnectionRefusedError"):
            await console.press(".")
            assert name in cursor_row(console)
        await console.press("y")
        assert console.app.clipboard.split() == [f"tests.test_db::test_{n}" for n in ("get", "put")]
        await console.press("space", "k")
        assert "6 marked" in console.top_line()
        await console.click("▸ Conn")  # which is on its sign
        await console.press("j", "space")
        assert "□▾ ConnectionRefusedError" in console.text()


async def test_it_opens_on_the_case_that_is_asked_for_inside_its_folds():
    loaded = workspace(shop(), pooled=False)
    async with console_on(loaded, size=(80, 24), case="tests/test_db.py::test_put") as console:
        assert console.app.screen.panes.active.chosen[0].id == "tests.test_db::test_put"
        assert "✗ linux-py311" in cursor_row(console)


async def test_a_case_that_an_edit_makes_red_leaves_its_fold():
    rows = [row for row in shop() if row["run"] == "r5" and "test_zone" in row["case"]]
    policy = entry("tests.test_time::test_zone", floor=0, more='variants = ["linux-py311"]')
    async with opened(rows, policy, size=(80, 24)) as console:
        assert "✗ test_zone (windows-py311)" in cursor_row(console)
        await console.press("j", "d")
        assert "2 of 3 jobs" in console.line_with("▾ test_zone")
        assert "✗ linux-py311" in cursor_row(console)


@pytest.mark.parametrize(
    ("label", "own"),
    [
        ("tests.test_cart.TestCart::test_total[a::b.c]", "test_total[a::b.c]"),
        ("distributed.tests.test_worker.test_close[1.5-x/y]", "test_close[1.5-x/y]"),
        ("support/returns", "returns"),
        ("src/cart.test.ts::cart adds 1.5 kg. Twice", "cart adds 1.5 kg. Twice"),
        ("tests/test_cart.py", "test_cart.py"),
        ("gpt-4.1", "gpt-4.1"),
        ("Is 3.5 more than pi? See a/b", "Is 3.5 more than pi? See a/b"),
    ],
)
def test_a_case_s_own_name(label, own):
    assert split_name(CaseKey(label)) == (label.removesuffix(own), own)


def test_equal_names_get_as_much_of_their_modules_as_tells_them_apart():
    ids = ["a.x::one", "a.y::one", "a.x::two", "b.x::two", "a.x::three"]
    names = distinct_names(map(CaseKey, ids))
    assert set(names.values()) == {"x::one", "y::one", "a.x::two", "b.x::two"}


@given(
    name=st.text("ab漢", min_size=1, max_size=40),
    notes=st.lists(st.text("cd字", max_size=30), max_size=3),
    width=st.integers(4, 60),
)
def test_a_name_is_whole_wherever_it_fits(name, notes, width):
    drawn = with_notes(styled(name), notes, width)
    assert drawn.cell_length == width
    assert drawn.plain.startswith(name) == (styled(name).cell_length <= width)


@given(
    rows=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 40)), min_size=4, max_size=4),
    active=st.integers(0, 3),
    room=st.integers(6, 50),
)
def test_red_rows_get_their_room_first(rows, active, room):
    needs = [Needs(urgent, urgent + more) for urgent, more in rows]
    heights = share(needs, active, room, may_leave_rows=False)
    assert (sum(heights), heights[active] >= 3, 2 in heights) == (room, True, False)
    if sum(each.urgent + 2 for each in needs) + room // 3 <= room:
        shown = [max(0, height - 2) for height in heights]
        assert all(rows >= each.urgent for rows, each in zip(shown, needs, strict=True))


async def test_marking_all_takes_the_red_cases_first():
    async with opened(shop()) as console:
        await console.press("2", "a")
        assert "2 marked" in console.top_line()
        await console.press("a")
        assert "3 marked" in console.top_line()
        await console.press("a")
        assert "marked" not in console.top_line()


async def test_a_pane_grows_to_show_what_is_unfolded():
    async with opened(shop(), size=(120, 36)) as console:
        await console.press("l", "2", "l")
        pane = console.app.screen.panes.active
        assert len(pane.items) == 4
        assert pane.size.height >= 4
