from tests.history.builds import add, build, daily
from tests.support import workspace
from tests.tui.driver import console_on


async def test_each_red_row_says_what_main_knows_of_it():
    add(daily(cart="PPPPP", zone="PFPPP", login="PPPFF"))
    present = workspace(build(9, "fix", cart="F", zone="F", login="F"))
    async with console_on(present, size=(80, 24)) as console:
        for row, word in {"✗ cart": "new", "~ zone": "flaky 20%", "✗ login": "on main"}.items():
            assert f"  {word} " in console.line_with(row)
