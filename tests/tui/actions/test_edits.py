import tomllib
from datetime import date

from scipy import stats

from tests.support import TODAY, baseline, case, entry, rule, scored, trials, write
from tests.tui.driver import opened

CITE = trials(cite="PPFPPFPPFP")


def written(path):
    return tomllib.loads(path.read_text("utf-8"))


async def test_quarantining_the_last_flaky_case_turns_the_build_green(flaketui, policy_path):
    write("CODEOWNERS", "evals/ @search-team")
    async with opened(case("cite", "PPFPPFPPFP", file="evals/cases.json")) as console:
        await console.press("2", "x", *"quits, waits", "enter")
        assert "GREEN" in console.top_line()
        assert "1 edit staged" in console.top_line()
        await console.press("w")
        assert '+reason = "quits, waits"' in console.text()
        assert not policy_path.exists()
        await console.press("enter")
        assert "Written: quarantine.toml" in console.text()
        await console.press("q")
        assert console.has_quit
    assert written(policy_path)["quarantine"]["cite"] == {
        "owner": "@search-team",
        "reason": "quits, waits",
        "added": TODAY,
        "expires": date(2027, 1, 24),
        "passes": 7,
        "trials": 10,
        "floor": 0.39,
    }
    assert flaketui("gate", "results.jsonl").exit_code == 0


async def test_the_form_keeps_what_was_typed_until_it_is_usable():
    async with opened(CITE) as console:
        await console.press("x", "enter")
        assert "The reason is missing" in console.text()
        await console.press(*"ties", "tab", "tab", *"200d", "enter")
        assert "max_quarantine_days is 90" in console.text()
        await console.press("ctrl+u", *"7d", "enter")
        assert "ties · 7 days left" in console.text()


async def test_marked_cases_get_their_own_floors_in_one_undoable_step():
    async with opened(trials(a="PPPF", b="P" * 9 + "F", c="P" * 19 + "F")) as console:
        await console.press("space", "space", "x", *"noise", "enter")
        assert "RED  1 flaky" in console.top_line()
        entries = console.app.session.triage.ruling.policy.quarantine
        assert {name: each.floor for name, each in entries.items()} == {"a": 0.3, "b": 0.59}
        await console.press("u")
        assert "RED  3 flaky" in console.top_line()
        await console.press("a", "x", *"noise", "enter")
        assert "GREEN" in console.top_line()


async def test_a_broken_case_takes_a_deliberate_step_that_a_typed_reason_is_not():
    async with opened(trials(a="FF")) as console:
        await console.press("x")
        assert "Run more trials first" not in console.text()
        await console.press(*"broken for good", "enter")
        assert "did not pass" not in console.text()
        assert "staged" not in console.top_line()
        await console.press("x", "down", "enter", *"known bug", "enter")
        assert "known bug · 30 days left · floor 0 " in console.text()


async def test_a_regression_takes_a_deliberate_step(policy_path):
    baseline(a=(30, 30))
    async with opened(scored("a", 9, 30)) as console:
        await console.press("x")
        assert "fell from 30/30 to 9/30" in console.text()
        await console.press(*"noise", "enter")
        assert "RED" in console.top_line()
        await console.press("x", "j", "enter", *"known", "enter")
        assert "GREEN" in console.top_line()


async def test_a_new_failure_is_red_until_the_entry_is_widened_to_it(policy_path):
    rows = case("a", "PPPF", failure_type="KeyError")
    async with opened(rows, entry("a", more='fails_with = ["OSError"]')) as console:
        assert "RED" in console.top_line()
        await console.press("x")
        assert 'only "OSError", "KeyError"' in console.text()
        await console.press("enter", "w", "enter")
        assert "GREEN" in console.top_line()
    assert written(policy_path)["quarantine"]["a"]["fails_with"] == ["OSError", "KeyError"]


async def test_quarantining_a_case_of_one_suite_leaves_its_namesake_red(policy_path):
    rows = case("a", "PFF", suite="shop") + case("a", "PPF", suite="search")
    async with opened(rows) as console:
        assert console.order_of("search: a", "shop: a") == ["shop: a", "search: a"]
        await console.press("x", *"slow", "enter", "w", "enter")
        assert "RED" in console.top_line()
    assert written(policy_path)["quarantine"]["a"]["suite"] == "shop"


async def test_renewing_many_shows_each_floor_that_moves():
    async with opened(trials(a="P" * 19 + "F", b="PPFF"), entry("a") + entry("b")) as console:
        await console.press("a", "n")
        assert "The floor rises from 0.39 to 0.76" in console.line_with("a  floor")
        assert "The floor" not in console.line_with("b  floor 0.39")


async def test_the_ruling_follows_the_file_on_disk(policy_path):
    async with opened(CITE, entry("cite")) as console:
        write(policy_path, "oops")
        await console.until("file changed on disk")
        await console.press("w")
        assert "not valid TOML" in console.text()
        write(policy_path, "version = 1")
        await console.until("RED")
        assert "file changed" not in console.top_line()


async def test_what_no_quarantine_excuses_is_refused():
    rows = case("import", "F", not_a_test=True) + trials(safe="PF")
    async with opened(rows, rule("safety", ["safe"], "invariant")) as console:
        await console.press("x")
        assert "not a test" in console.text()
        await console.press("2", "x")
        assert "It cannot be quarantined" in console.text()


async def test_quarantining_one_variant_leaves_the_other_red():
    async with opened(case("a", "PFF", variant="win") + case("a", "PPF", variant="mac")) as console:
        await console.press("l", "j", "x", *"slow disk", "enter")
        assert "Q win" in console.text()
        assert "RED  1 flaky" in console.top_line()
        await console.press("j", "x")
        assert "It joins the entry for win" in console.text()
        await console.press("enter")
        assert "GREEN" in console.top_line()


async def test_the_list_shows_where_entries_stand_and_edits_renews_and_releases_them(policy_path):
    policy = entry("cite", floor=0.1, expires="2026-12-24", more="passes = 4\ntrials = 10") + entry(
        "gone"
    )
    async with opened(CITE, policy) as console:
        assert "expired" in console.line_with("4/10 → 7/10")
        assert "25 days" in console.line_with("matches nothing")
        await console.press("4", "n", "enter")
        assert "GREEN" in console.top_line()
        await console.press("x", "e", "tab", *"@new", "enter", "g", "d", "w", "enter")
    assert written(policy_path)["quarantine"] == {
        "cite": {
            "owner": "@new",
            "reason": "ties",
            "added": date(2026, 12, 20),
            "renewed": TODAY,
            "expires": date(2027, 1, 24),
            "floor": 0.39,
            "passes": 4,
            "trials": 10,
        }
    }


async def test_editing_many_entries_changes_only_what_was_typed(policy_path):
    async with opened(
        trials(a="PF", b="PF"), entry("a", floor=0.1) + entry("b", floor=0.2)
    ) as console:
        await console.press("4", "a", "x", "e", "tab", *"@new", "enter", "w", "enter")
    assert policy_path.read_text() == (entry("a", floor=0.1) + entry("b", floor=0.2)).replace(
        "@team", "@new"
    )


async def test_a_file_that_changes_under_the_console_is_never_clobbered(policy_path):
    async with opened(CITE, "version = 1\n") as console:
        await console.press("x", *"ties", "enter")
        write(policy_path, "<<<<<<< HEAD\n")
        await console.press("w")
        assert "conflict markers are incomplete" in console.text()
        write(policy_path, "version = 1\n")
        await console.press("w")
        write(policy_path, entry("theirs"))
        await console.press("enter")
        assert "The file changed on disk" in console.text()
        assert policy_path.read_text() == entry("theirs")
        await console.press("enter")
    assert list(written(policy_path)["quarantine"]) == ["cite", "theirs"]


async def test_quitting_asks_when_edits_are_staged(policy_path):
    async with opened(CITE) as console:
        await console.press("x", *"ties", "enter", "q")
        assert "1 staged edit would be lost" in console.text()
        await console.press("escape", "ctrl+c")
        assert not console.has_quit
        await console.press("q")
        assert console.has_quit
    assert not policy_path.exists()


async def test_a_rule_is_previewed_as_it_is_typed(flaketui, policy_path):
    async with opened(
        trials(tone_a="P" * 8 + "FF", tone_b="P" * 6 + "FFFF", other="PP")
    ) as console:
        await console.press("p", "a", *"tone_*")
        assert "It matches 2 cases, and turns 1 red" in console.text()
        assert "Afterwards: RED  1 under min_pass_rate" in console.text()
        by_chance = stats.betabinom.cdf(7, 10, 8.5, 2.5)
        assert f"would miss it in about {by_chance:.0%}" in console.text()
        await console.press("tab", *"6/10")
        assert "Afterwards: GREEN" in console.text()
        await console.press("enter", "escape")
        assert "GREEN" in console.top_line()
        await console.press("w", "enter")
    assert written(policy_path)["policy"]["rules"] == {
        "rule-1": {"cases": ["tone_*"], "min_pass_rate": 0.6}
    }
    assert flaketui("gate", "results.jsonl").exit_code == 0


async def test_rules_are_reordered_made_invariant_and_removed():
    async with opened(CITE, rule("strict", ["*"], 0.9) + rule("lax", ["cite"], 0.5)) as console:
        await console.press("p", "j")
        assert "rule strict comes first" in console.text()
        await console.press("K")
        assert "GREEN" in console.top_line()
        await console.press("j", "enter", "tab", *"invariant", "enter")
        assert "RED  1 against an invariant" in console.top_line()
        await console.press("d")
        assert "GREEN" in console.top_line()


async def test_a_threshold_changes_verdicts_and_the_ruling(policy_path):
    async with opened(case("a", "PPP") + case("a", "F", message="HTTP 503")) as console:
        await console.press("p", "G", "k", "enter", *"HTTP (5")
        assert "not a regular expression" in console.text()
        await console.press(")")
        assert "Afterwards: UNDECIDED" in console.text()
        await console.press("up", "up", "up", *"25%", "enter", "escape")
        assert "GREEN" in console.top_line()
        assert "!1 3/3" in console.text()
        await console.press("w", "enter")
    assert written(policy_path)["policy"] == {
        "max_error_rate": 0.25,
        "infrastructure": ["HTTP (5)"],
    }
