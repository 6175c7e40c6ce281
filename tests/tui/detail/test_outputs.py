from tests.support import case
from tests.tui.driver import opened

TRACE = 'File "shop/cart.py", line 7, in total\n    return prices[/item]'


async def test_a_failure_shows_its_type_message_and_trace_and_is_copied_whole():
    failure = case("cart", "FF", failure_type="KeyError", message="'hat'", trace=TRACE)
    async with opened(case("cart", "PPP") + failure) as console:
        assert "KeyError: 'hat'" in console.text()
        assert "return prices[/item]" in console.text()
        await console.press("enter", "y")
        assert console.app.clipboard == f"KeyError: 'hat'\n{TRACE}"


async def test_a_judge_s_reasoning_is_shown_with_the_output_that_it_is_about():
    rude = {"output": "Go away.", "checks": {"tone": False}, "reasons": {"tone": "It is rude."}}
    rows = case("greet", "PP", output="Hello!", checks={"tone": True}) + case("greet", "F", **rude)
    async with opened(rows) as console:
        assert "tone: It is rude." in console.text()
        await console.press("enter", "k")
        assert "It is rude." not in console.text()


async def test_the_pinned_output_survives_a_visit_to_another_tab():
    rows = case("a", "PPP", output="one") + case("a", "FF", output="two")
    rows += case("a", "F", output="six")
    async with opened(rows) as console:
        await console.press("enter", "space", "j", "]", "[")
        assert "[-two-]{+six+}" in console.text()
