import json

import pytest

from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.store.settings import user_settings_path
from flaketui.workspace import GateOptions, Purpose
from tests.support import AWKWARD_TEXTS, case, entry, records, rule, trials, write
from tests.tui.driver import console_on, opened

CITE = (
    case("cite", "PPPPP", output="Returns are free for 30 days [doc-7].")
    + case("cite", "FFF", output="Returns are free for a month.", checks={"contains": False})
    + case("cite", "PP", output="Returns are free for 31 days [doc-7].")
)
MIXED = CITE + trials(worse="PFFF", dead="FFFF", silent="EE", solid="P" * 10, busy="PPPPPE")


async def test_the_panes_list_the_worst_first_with_counts_and_intervals():
    async with opened(MIXED) as console:
        assert "RED  1 broken, 2 flaky not quarantined" in console.top_line()
        rows = [
            "Broken (1) · 1 unmeasured",
            "✗ dead",
            "? silent",
            "Flaky (3)",
            "~ worse",
            "~ cite",
            "! busy",
        ]
        rows += ["Stable (1) · at least 72% each"]
        assert console.order_of(*rows) == rows
        assert console.line_with("~ cite").split()[3:7] == ["7/10", "╌╌╌━━━━●━╌", "40–89%", "3"]
        assert "✓ solid" not in console.text()
        assert "2 errors" in console.line_with("? silent")
        assert "!1   5/5" in console.line_with("! busy")


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_the_detail_follows_the_cursor_and_diffs_a_pass_against_a_failure(size):
    async with opened(MIXED, size=size) as console:
        await console.press("2", "j")
        assert "Flaky: 7/10, true rate 40–89%" in console.text()
        assert console.order_of("✓ ×5", "✗ ×3", "✓ ×2") == ["✓ ×5", "✗ ×3", "✓ ×2"]
        assert "free for [-30 days [doc-7]-]{+a month+}." in console.text()


async def test_any_two_outputs_can_be_diffed_inline_or_side_by_side():
    async with opened(CITE) as console:
        await console.press("enter", "G")
        assert "[-30-]{+31+} days" in console.text()
        await console.press("space", "k")
        assert "[-31 days [doc-7]-]{+a month+}" in console.text()
        await console.press("v")
        assert "│ Returns are free for a month." in console.text()
        assert "[-" not in console.text()


async def test_json_is_diffed_by_structure():
    rows = case("a", "P", output='{"n": 1, "queue": "billing"}') + case(
        "a", "F", output='{"queue":"sales","n":1}'
    )
    async with opened(rows) as console:
        assert '$.queue  [-"billing"-]{+"sales"+}' in console.text()
        assert "$.n" not in console.text()


async def test_the_tabs_show_checks_grouped_messages_and_the_gate():
    rows = case("a", "P", checks={"tone": True})
    for port in (5001, 5002):
        rows += case("a", "F", checks={"tone": False}, message=f"refused by 127.0.0.1:{port}")
    async with opened(rows, entry("gone")) as console:
        await console.press("]", "]")
        assert "1/3" in console.line_with("~ tone")
        assert "✗ ×2  refused by" in console.text()
        await console.press("]")
        assert "gone: its quarantine entry matches no case" in console.text()


async def test_filtering_goes_to_the_matches_and_escape_clears_it():
    async with opened(MIXED) as console:
        await console.press("/", *"SOL", "enter")
        assert "▶ ✓ solid" in console.text()
        assert "Flaky (0 of 3)" in console.text()
        assert "RED" in console.top_line()
        await console.press("escape")
        assert "~ cite" in console.text()


async def test_sorting_keeps_the_cursor_on_its_case():
    async with opened(MIXED) as console:
        await console.press("2", "s")
        assert console.order_of("! busy", "~ cite", "▶ ~ worse") == [
            "! busy",
            "~ cite",
            "▶ ~ worse",
        ]


async def test_copying_ids_and_a_whole_output():
    async with opened(MIXED) as console:
        await console.press("2", "space", "space", "y")
        assert console.app.clipboard == "cite\nworse"
        await console.press("escape", "k", "enter", "y")
        assert console.app.clipboard == "Returns are free for a month."


async def test_zoom_gives_the_screen_to_the_pane_and_then_to_the_detail():
    async with opened(CITE) as console:
        await console.press("+")
        assert ("~ cite" in console.text(), "true rate" in console.text()) == (True, False)
        await console.press("enter")
        assert ("~ cite" in console.text(), "true rate" in console.text()) == (False, True)
        await console.press("escape", "escape")
        assert ("~ cite" in console.text(), "true rate" in console.text()) == (True, True)


async def test_on_a_small_screen_enter_gives_the_detail_all_of_it():
    async with opened(CITE, size=(80, 24)) as console:
        await console.press("enter")
        assert "~ cite" not in console.text()
        assert (console.lines()[1][0], console.lines()[-2][0]) == ("┏", "┗")
        await console.press("escape")
        assert "~ cite" in console.text()


@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
async def test_a_message_covers_nothing(size):
    async with opened(trials(**{f"t{n:02}": "F" for n in range(60)}), size=size) as console:
        await console.press("G", "u")
        assert "nothing to undo" in console.lines()[-2]
        assert console.lines()[-3].endswith("╯")
        assert "▶ ✗ t59" in console.text()
        assert "Quarantine (0)" in console.text()


@pytest.mark.parametrize(
    ("keys", "place", "first"),
    [
        (["2"], "In the Flaky pane", "x"),
        (["enter"], "In the detail", "Esc"),
        (["p"], "In the policy editor", "Esc"),
    ],
)
async def test_help_begins_with_the_keys_of_where_you_are(keys, place, first):
    async with opened(CITE) as console:
        await console.press(*keys, "?")
        top = console.lines().index(console.line_with("Keys and signs"))
        assert place in console.lines()[top + 2]
        assert f" {first}  " in console.lines()[top + 3]


async def test_a_long_list_scrolls_to_the_cursor():
    async with opened(
        trials(**{f"t{number:04}": "F" for number in range(3000)}), size=(80, 24)
    ) as console:
        await console.press("G", "k")
        assert "▶ ✗ t2998" in console.text()


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_the_mouse_picks_panes_rows_tabs_and_hints(size):
    async with opened(MIXED, size=size) as console:
        await console.click("Flaky (3)")
        await console.click("cite")
        assert "Flaky: 7/10" in console.text()
        await console.click("Checks")
        assert "[Checks]" in console.text()
        await console.click("x quarantine")
        assert "Quarantine cite" in console.text()
        await console.click("Esc cancel")
        assert "Quarantine cite" not in console.text()


async def test_help_and_the_palette():
    async with opened(MIXED) as console:
        await console.press("?")
        assert "Renew the quarantine" in console.text()
        await console.press("escape", "ctrl+p")
        await console.until("Next tab of the detail")
        await console.press(*"stable cases")
        await console.wait_for(lambda: console.text().count("Key: ") == 1)
        await console.settle()
        await console.press("enter")
        await console.until("▶ ✓ solid")


async def test_a_key_that_cannot_act_says_why():
    refusals = {
        "u": "nothing to undo",
        "w": "nothing to write",
        "d": "not quarantined",
        "r": "No known suite or pytest module has a",
        "v": "no diff here",
        "1x": "This pane is empty",
        "pd": "Only a rule can be removed",
    }
    async with opened(trials(a="PF")) as console:
        for keys, why in refusals.items():
            await console.press(*keys)
            assert why in "".join(console.lines()[-3:-1])


async def test_without_results_it_says_how_to_get_some_and_is_not_green():
    write("quarantine.toml", entry("a"))
    async with console_on(open_workspace([], GateOptions())) as console:
        assert "UNDECIDED" in console.top_line()
        assert "flaketui demo" in console.text()
        assert "matches nothing" not in console.text()


async def test_an_unreadable_file_is_named_and_keeps_the_ruling_from_green():
    paths = [records(trials(a="PP")), write("cut.xml", "<testsuite><testc")]
    async with console_on(open_workspace(paths, GateOptions(), Purpose.BROWSE)) as console:
        assert "UNDECIDED" in console.top_line()
        assert "Not read: cut.xml, line 1" in console.text()


@pytest.mark.parametrize(
    "texts", [AWKWARD_TEXTS, ["[/b] word"] * 100_000], ids=["awkward", "megabyte"]
)
async def test_outside_text_stays_text_on_every_screen(texts):
    text = "\n".join(texts)
    name = text[:3000]
    rows = case(name, "P", output="fine") + case(
        name, "F", output=text, message=text, checks={name: False}
    )
    policy = rule(json.dumps(name), ["other"], 0.5, [name]) + entry(name + "!").replace(
        '"ties"', json.dumps(name)
    )
    async with opened(rows, policy) as console:
        tour = [
            ["2"],
            ["v"],
            ["]"],
            ["]"],
            ["4"],
            ["x"],
            ["e"],
            ["escape", "2", "x"],
            ["r", "enter"],
            ["w"],
        ]
        for keys in [*tour, ["escape", "p"], ["enter"], ["escape", "a"], ["escape", "d"]]:
            await console.press(*keys)
            assert not set(console.text()) & set("\x1b\x07\x9b\r\u202e")
            if keys == ["2"]:
                screen = console.text()
                assert all(each in screen for each in set(texts) if each.isprintable())
        assert "2 edits staged" in console.top_line()


async def test_the_settings_choose_the_theme_and_remap_keys():
    write(
        user_settings_path(),
        '# mine\ntheme = "nord"\n[keys]\nquarantine = ["!", "ctrl+x"]\ndown = "m"\n',
    )
    async with opened(MIXED) as console:
        assert (console.app.theme, "! quarantine" in console.lines()[-1]) == ("nord", True)
        await console.press("2", "x", "j", "m", "!")
        assert "Quarantine cite" in console.text()
        console.app.theme = "flaketui-light"
        await console.settle()
    assert user_settings_path().read_text().startswith('# mine\ntheme = "flaketui-light"\n[keys]')


async def test_a_light_terminal_gets_the_light_theme(monkeypatch):
    monkeypatch.setenv("COLORFGBG", "0;15")
    async with opened(CITE) as console:
        assert console.app.theme == "flaketui-light"
    assert not user_settings_path().exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('theme = "nrod"', 'Did you mean "nord"'),
        ('[keys]\nquarantin = "z"', 'Did you mean "quarantine"'),
        ('[keys]\nquarantine = "z"\nwrite = "z"', "write has the same key"),
        ('[keys]\nwrite = "control-s"', "not a key"),
        ("colour = 1", "unknown key"),
    ],
)
async def test_bad_settings_are_located(settings, said):
    write(user_settings_path(), settings)
    with pytest.raises(FlaketuiError, match=r"settings\.toml, line \d") as raised:
        await opened(CITE).__aenter__()
    assert said in str(raised.value)
