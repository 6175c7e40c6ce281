from pathlib import Path

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.experiments.verify.test_verification import as_if_run_here, project
from tests.support import trials, write
from tests.tui.actions.test_rerun import SETTINGS, suite
from tests.tui.driver import console_on, opened


def console_with(check):
    project(check, outcomes="PF" * 10)
    as_if_run_here()
    return console_on(open_workspace(["results.jsonl"], GateOptions()))


async def test_an_entry_is_verified_and_its_release_is_left_to_the_user():
    async with console_with("true") as console:
        await console.press("4", "V")
        await console.until("d releases it")
        assert "9/9 passed" in console.text()
        session = console.app.session
        assert [each.tally.fraction for each in session.ruling.verdicts] == ["10/20"]
        assert session.ruling.policy.quarantine
        await console.press("d")
        assert not session.ruling.policy.quarantine
        assert "s::a" in Path("quarantine.toml").read_text()


async def test_the_same_key_stops_it_and_a_failure_offers_no_release():
    async with console_with("sleep 600") as console:
        await console.press("4", "V")
        await console.until("0 of 9 passed")
        await console.press("V")
        await console.until("It was cancelled")
        write("check.sh", "false")
        await console.press("V")
        await console.until("s::a: It still fails.")
        assert "releases it" not in console.text()


async def test_a_provider_is_called_only_after_asking():
    async with opened(trials(a="PF" * 10)) as console:
        suite()
        write("flaketui.toml", SETTINGS)
        await console.press("V")
        assert "That is at most 10" in console.text()
        assert not console.app.session.proofs
