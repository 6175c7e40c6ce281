from tests.history.builds import add, build, daily
from tests.support import workspace
from tests.tui.driver import console_on
from tests.tui.projects import LONG_NAME


async def test_each_red_row_says_what_main_knows_of_it():
    add(daily(cart="PPPPP", zone="PFPPP", login="PPPFF"))
    present = workspace(build(9, "fix", cart="F", zone="F", login="F"))
    async with console_on(present, size=(80, 24)) as console:
        for row, word in {"✗ cart": "new", "~ zone": "flaky 20%", "✗ login": "on main"}.items():
            assert f"  {word} " in console.line_with(row)


async def test_a_long_name_and_its_word_both_fit_at_120_columns():
    add(daily(**{LONG_NAME: "PFPPP"}))
    async with console_on(
        workspace(build(9, "fix", **{LONG_NAME: "F"})), size=(120, 36)
    ) as console:
        assert f"~ {LONG_NAME} flaky 20%" in console.text()
