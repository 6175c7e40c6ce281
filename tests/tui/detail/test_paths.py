from tests.support import AWKWARD_TEXTS, case, trials
from tests.tui.driver import opened

REFUND = [
    *case("refund", "PPPP", output="Done", tools=["find", "check", "pay"], turns=4),
    *case("refund", "PPP", output="Done", tools=["check", "find", "find", "pay"], turns=5),
    *case("refund", "FFFF", output="Done", tools=["find", "pay"], turns=3),
    *case("look", "PP", tools=AWKWARD_TEXTS[:3]),
    *case("look", "P", tools=[]),
]


async def test_the_paths_tab_names_the_skipped_step_on_a_small_screen():
    async with opened(REFUND, size=(80, 24)) as console:
        assert "find › [-check-] › pay" in console.text()
        await console.click("Paths")
        assert "Every failure skipped `check`, and no pass did." in console.text()
        assert "Turns: p50 4, p95 5." in console.text()
        assert "✓3  check › find ×2 › pay" in console.text()
        await console.press("3")
        assert "2 paths, and all of them passed." in console.text()
        assert ("[/bold] and [doc-7]" in console.text(), "\x1b" in console.text()) == (True, False)


async def test_any_two_routes_can_be_diffed_and_the_outputs_come_back():
    async with opened(REFUND) as console:
        await console.press("[", "[")
        assert "│ ◆ check" in console.text()
        await console.press("enter", "space", "j")
        assert ("┃ ▶ check" in console.text(), "~ find ×1 → ×2" in console.text()) == (True, True)
        await console.press("v")
        assert "[Paths]" in console.text()
        assert "◆ failing path │ ▶ passing path" in console.text()
        assert "find           │ find ×2" in console.text()
        await console.press("]", "]")
        assert "✓ ×7  Done" in console.text()


LOOK_UPS = [f"look_up_the_booking_{n}" for n in range(14)]
LONG = [
    *case("book", "PPP", tools=LOOK_UPS),
    *case("book", "FFF", tools=[*LOOK_UPS[::2], "cancel"]),
    *case("book", "F", tools=[*LOOK_UPS[1::2], "cancel"]),
]


async def test_the_named_step_of_a_long_route_is_in_view_on_a_small_screen():
    async with opened(LONG, size=(80, 24)) as console:
        await console.click("Paths")
        assert console.text().count("› cancel") == 2
        assert "▶ cancel" in console.text()


async def test_long_routes_are_given_in_full_where_there_is_room():
    async with opened(LONG, size=(160, 48)) as console:
        await console.click("Paths")
        in_full = console.text().partition("Every path, in full")[2]
        assert all(in_full.count(f"{tool} ") == 2 for tool in LOOK_UPS)


async def test_results_without_tools_have_no_paths_tab():
    async with opened(trials(a="PF")) as console:
        assert "[Failure] · History · Gate ─" in console.text()


async def test_the_judge_s_scores_reasons_and_noise_are_in_the_detail():
    def judged(outcomes, score, why):
        said = {"message": f"judge: scored {score}: {why}", "checks": {"judge": score > 0.5}}
        return case("tone", outcomes, output="Hi", judge="j-1", score=score, **said)

    async with opened(judged("PPP", 0.9, "Warm.") + judged("FF", 0.2, "Curt.")) as console:
        assert ("0.9: Warm." in console.text(), "0.2: Curt." in console.text()) == (True, True)
        await console.press("]", "]")
        assert ("Judge: j-1" in console.text(), "✗0.2×2  ✓0.9×3" in console.text()) == (True, True)
        assert "Nearly all of the flakiness" in console.text()
