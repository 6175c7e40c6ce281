from tests.history.builds import add, build, daily
from tests.support import write
from tests.tui.driver import opened

HISTORY = daily(often="PFPFPPPFPPPPFP", seldom="FPPPPPPPPFPPPP")


async def test_it_plots_the_stored_weeks_and_goes_to_a_test():
    write("CODEOWNERS", "cart.py @shop\n")
    add([row | {"file": "cart.py"} for row in HISTORY])
    async with opened(build(20, "fix", often="F", seldom="F"), size=(80, 24)) as console:
        await console.press("H")
        await console.until("14 builds from")
        assert ["│", "43%", "43%", "│"] in [line.split() for line in console.lines()]
        assert console.order_of("2 of 14", "4 of 14") == ["4 of 14", "2 of 14"]
        assert "@shop" in console.line_with("often")

        await console.press("h")
        await console.until("8 builds from")
        await console.press("l")
        await console.until("14 builds from")
        await console.press("j", "enter")
        assert "Fix these first" not in console.text()
        assert "seldom" in console.line_with("▶")


async def test_without_stored_builds_it_sums_up_the_open_results():
    async with opened(HISTORY) as console:
        await console.press("H")
        await console.until("4 of 14")
