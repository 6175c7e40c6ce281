"""From a red build to a commit without leaving: the editor, new results, the review and merges."""

import tomllib
from pathlib import Path

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import baseline, case, conflicted, entry, git, history, records, trials, write
from tests.tui.driver import console_on, opened
from tests.tui.projects import LONG_NAME

SMALL = (80, 24)


def staged(console):
    return console.app.session.ruling.policy.quarantine


async def test_e_opens_the_failing_line_the_case_or_the_entry(monkeypatch):
    write("shop.py", "")
    write("cases.json", '[\n{"id": "a", "prompt": "Hi"},\n{"id": "b", "prompt": "Hi"}]')
    rows = case("a", "F", message="no", trace='  File "/ci/shop.py", line 7, in total')
    async with opened(rows + case("b", "PF", file="cases.json"), "\n" + entry("c")) as console:
        await console.press("1", "e")
        assert "It is at shop.py:7. Set $VISUAL" in console.text()
        monkeypatch.setenv("EDITOR", "./no-such-editor")
        await console.press("e")
        assert "cannot be started" in console.text()
        monkeypatch.setenv("VISUAL", """sh -c 'echo "$1" "${2##*/}" >> opened' sh""")
        await console.press("e", "2", "e", "4", "e")
    assert Path("opened").read_text() == "+7 shop.py\n+3 cases.json\n+2 quarantine.toml\n"


async def test_new_results_keep_the_cursor_and_the_staged_edits(monkeypatch):
    monkeypatch.setattr("flaketui.tui.following.SECONDS_BETWEEN_POLLS", 0.02)
    async with opened(trials(a="PFF", b="PPF")) as console:
        await console.press("x", *"ties", "enter", "j")
        records(trials(new="PFFFF", a="PFF", b="FFF"))
        await console.until("Loaded new results")
        assert console.app.screen.panes.active.case.id == "b"
        assert console.app.screen.panes.active_name == "broken"
        assert list(staged(console)) == ["a"]
        await console.press("u")
        assert len(console.app.session.ruling.reds) == 3


async def test_the_form_changes_which_jobs_and_failures_a_problem_is_excused_in():
    def failing(name, variant, *types):
        rows = [case(name, "F", variant=variant, failure_type=each, message="no") for each in types]
        return sum(rows, case(name, "PPP", variant=variant))

    rows = failing("a", "linux", "Timeout", "Timeout", "KeyError") + failing("a", "mac", "Timeout")
    rows += failing("b", "linux", "Timeout") + failing("b", "win")
    async with opened(rows, size=SMALL) as console:
        await console.press("a", "x", *"slow", *["tab"] * 5)
        assert "[x] linux" in console.text()
        assert "[ ] win" in console.text()
        await console.press("space", "down", "space", "enter")
        assert "An entry would cover nothing" in console.text()
        await console.press("space", "tab", "down", "space", "enter")
        [(name, only)] = staged(console).items()
        assert (name, only.variants, only.fails_with) == ("a", ("mac",), ("Timeout",))
        assert (only.passes, only.trials) == (3, 4)
        await console.press("4", "x", "e", "shift+tab", "G", "space", "enter")
        assert (staged(console)["a"].variants, staged(console)["a"].fails_with) == (("mac",), None)


async def test_what_was_written_is_committed_on_one_key():
    git("init", "-q")
    async with opened(trials(a="PPF"), size=SMALL) as console:
        await console.press("x", *"ties", "enter", "C")
        assert "not written yet" in console.text()
        await console.press("w", "enter")
        assert "C commit" in console.lines()[-1]
        await console.press("C", *" now", "enter")
        assert "C commit" not in console.lines()[-1]
        assert console.app.exit_messages() == []
    assert git("log", "--format=%s", "--name-only") == "Quarantine a now\n\nquarantine.toml\n"


async def test_the_review_steps_through_what_needs_attention():
    policy = entry("fine") + entry("gone") + entry("soon", expires="2026-12-27")
    policy += entry("late", expires="2026-12-21")
    rows = [row for name in ("fine", "soon", "late") for row in history(name, "PPFP")]
    async with opened(rows, policy, size=SMALL) as console:
        await console.press("R")
        assert all(each in console.text() for each in ("1 of 3", "Expired", "@team", "██▁█"))
        await console.press("d", "u", "n", "enter", "d")
        assert "Reviewed 3 entries, and changed 2" in console.text()
        expiries = {name: str(each.expires) for name, each in staged(console).items()}
        assert expiries == {"fine": "2027-01-19", "soon": "2026-12-27", "late": "2027-01-24"}


async def test_a_conflict_is_offered_at_the_start_and_again_on_w(policy_path):
    conflicted(entry("a"), entry("a", floor=0.5), entry("a", floor=0.6) + entry("b"))
    loaded = open_workspace([records(trials(b="PPF"))], GateOptions(), may_conflict=True)
    async with console_on(loaded, size=SMALL) as console:
        await console.until("floor = 0.6")
        await console.press("escape")
        assert "conflict" in console.top_line()
        await console.press("w", "2", "enter")
        assert "GREEN" in console.top_line()
        assert "conflict" not in console.top_line()
    merged = tomllib.loads(policy_path.read_text())["quarantine"]
    assert {name: each["floor"] for name, each in merged.items()} == {"a": 0.6, "b": 0.39}


async def test_a_message_and_the_help_leave_the_place_in_view():
    async with opened(trials(**{f"case_{n:02}": "PF" for n in range(40)}), size=SMALL) as console:
        await console.press("G", "o")
        assert "Nothing has been rerun" in console.lines()[-2]
        assert "case_39" in console.line_with("▶")
        await console.press("?")
        assert console.order_of("Quarantine, or", "In the Flaky pane")[0] == "In the Flaky pane"


async def test_a_broken_or_regressed_job_that_is_ticked_in_the_form_is_asked_about():
    rows = case("a", "PPPF", variant="linux") + case("a", "F" * 10, variant="mac")
    async with opened(rows, size=SMALL) as console:
        await console.press("2", "x", *"slow", *["tab"] * 5, "down", "space", "enter")
        assert "a (mac) did not pass (0/10)" in console.text()
        await console.press("enter")
        assert "[x] mac" in console.text()
        assert "(no message)" not in console.text()
        assert not staged(console)
        await console.press("down", "space", "enter", "down", "enter")
        assert staged(console)["a"].variants == ()
    baseline(b=(20, 20, {"variant": "mac"}))
    rows = case("b", "PPPF", variant="linux") + case("b", "PFFFFFFF", variant="mac")
    async with opened(rows, entry("b", more='variants = ["linux"]'), size=SMALL) as console:
        await console.press("4", "x", "e", *["tab"] * 5, "down", "space", "enter")
        assert "b (mac) fell from 20/20 to 1/8" in console.text()


async def test_the_dialogs_keep_a_long_name_whole():
    rows = case(f"tests.integration.cluster.test_workers.{LONG_NAME}", "FF", variant="windows-2025")
    async with opened(rows, size=SMALL) as console:
        await console.press("x")
        assert f"┃  {LONG_NAME} (windows-2025)" in console.text()
        await console.press("G", "enter")
        assert f"Quarantine {LONG_NAME} ━" in console.text()


async def test_the_hints_lead_on_to_the_last_red_row_and_to_marking_all():
    async with opened(trials(a="PFF", b="PPF"), size=SMALL) as console:
        await console.press("x", *"ties", "enter")
        assert ". next red" in console.lines()[-1]
        await console.press("space", "space")
        assert "x quarantine  Space mark  a mark all" in console.lines()[-1]
