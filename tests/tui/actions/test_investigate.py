from flaketui.experiments.why import search
from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.experiments.why.projects import shell_project
from tests.support import needs_git, trials, write
from tests.tui.actions.test_rerun import SETTINGS, suite
from tests.tui.driver import console_on, opened

pytestmark = needs_git


async def test_the_why_tab_gives_the_answer_and_its_line_and_the_verdict_stays(monkeypatch):
    monkeypatch.setattr(search, "_SEEDS", 1)
    monkeypatch.setattr(search, "FALSE_CLAIM_RATE", 0.2)
    results = shell_project('[ "$TZ" != UTC ]')
    async with console_on(open_workspace([results], GateOptions())) as console:
        await console.press("i")
        await console.until("The experiments have ended")
        assert "Your change did this" in console.text()
        assert "It depends on the time zone" in console.text()
        await console.press("y")
        assert console.app.clipboard.startswith("TZ=UTC sh run.sh")
        assert [each.tally.fraction for each in console.app.session.ruling.verdicts] == ["0/1"]


async def test_the_plan_is_shown_and_the_same_key_stops_it():
    async with console_on(open_workspace([shell_project("sleep 600")], GateOptions())) as console:
        await console.press("i")
        await console.until("Run 1: alone")
        assert "Other tests may run too" in console.text()
        await console.press("i")
        await console.until("It was cancelled")
        assert "investigating" not in console.top_line()


async def test_a_provider_is_called_only_after_asking_and_a_refusal_says_why():
    async with opened(trials(a="F")) as console:
        await console.press("i")
        assert "No known suite" in console.text()
        suite()
        write("flaketui.toml", SETTINGS)
        await console.press("i")
        assert "100 calls" in console.text()
        await console.press("escape")
        assert console.app.session.live_run is None
