from flaketui.tui.detail.traces import trace_paragraphs
from tests.history.builds import run
from tests.support import case, entry, history, records
from tests.tui.driver import opened


async def test_this_build_s_failure_comes_before_a_commoner_earlier_one():
    rows = history("test_a", "FPFPFPF", commits="abcdefg", message="TimeoutError: slow")
    rows[-1]["message"] = "KeyError: 'v1'"
    async with opened(rows, size=(120, 36)) as console:
        assert "▶" in console.line_with("×1  KeyError").split("┃")[-1]
        assert "earlier" in console.line_with("×3  TimeoutError")


async def test_a_stored_failure_is_counted_with_the_whole_one_that_equals_it():
    rows = history("test_a", "FFFF", commits="abcd", failure_type="KeyError", message="'vat'")
    rows[0]["message"] = "'price'"
    run("history", "add", str(records(rows[:3], "old.jsonl")), "--branch", "main")
    async with opened(rows[3:], size=(120, 36)) as console:
        assert "×3  KeyError: 'vat'" in console.text()
        assert "earlier" in console.line_with("×1  KeyError: #")


async def test_an_expired_entry_names_its_owner_once_and_the_key_that_renews_it():
    policy = entry("test_a", added="2026-01-01", expires="2026-02-01")
    async with opened(case("test_a", "PF", message="late"), policy, size=(160, 36)) as console:
        assert console.text().count("@team") == 1
        assert "n renews it" in console.line_with("Quarantine: ties")
        assert "flaketui quarantine" not in console.text()


async def test_an_eval_that_never_passes_opens_on_its_commonest_answer():
    rows = case("a", "FFF", output="Call us.") + case("a", "F", output="Open the settings page.")
    async with opened(rows, size=(120, 36)) as console:
        assert "most common failure, in full" in console.text()


def test_a_wrapped_line_of_a_trace_is_indented_further():
    (trace,) = trace_paragraphs("start\n    assert total(cart) == price + tax", "", 26)
    assert [line.rstrip() for line in trace.plain.splitlines()] == [
        "start",
        "    assert total(cart)",
        "       == price + tax",
    ]


def test_rules_and_carets_are_never_wrapped():
    rows = ["f(x)", "^^^^", "_ " * 40, "a_long_call(with, arguments)", "^" * 28]
    (trace,) = trace_paragraphs("\n".join(rows), "", 24)
    assert [line.strip() for line in trace.plain.splitlines()] == [
        "f(x)",
        "^^^^",
        "_ " * 11 + "_",
        "a_long_call(with,",
        "arguments)",
    ]


async def test_two_columns_take_the_screen_and_give_the_verdict_back():
    rows = case("a", "PP", output="Yes.") + case("a", "FF", output="No.")
    async with opened(rows, size=(80, 24)) as console:
        await console.press("v")
        assert "Flaky" not in console.text()
        await console.press("escape")
        assert "Red: not quarantined" in console.text()
