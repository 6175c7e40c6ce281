import pytest

from tests.support import case, records, rule, trials, workspace


def found(rows, patterns, demand="invariant", **options):
    ruling = workspace(rows, rule("r", patterns, demand), **options).ruling
    return ruling.colour, [finding.rule for finding in ruling.findings]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("safty/*", "safety/pii"),
        ("saffety/*", "safety/pii"),
        ("saefty/*", "safety/pii"),
        ("sefety/*", "safety/pii"),
        ("Safety/*", "safety/pii"),
        ("safety.*", "safety/pii"),
        ("safety", "safety/pii"),
        (" safety/*", "safety/pii"),
        ("safety/pi", "safety/pii"),
        ("*locksAftr*", "shop.LoginTest::locksAfterFiveTries"),
        ("test_safety::*", "tests.test_safety::test_pii"),
    ],
)
def test_a_typing_mistake_does_not_switch_an_invariant_off(pattern, name):
    assert found(case(name, "P"), [pattern]) == ("undecided", ["unknown_case"])


def test_each_pattern_of_a_rule_is_checked():
    rows = case("safety/a", "P") + case("privacy/a", "P")
    assert found(rows, ["safty/*", "privacy/*"]) == ("undecided", ["unknown_case"])


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("safety/*", "tests.test_cart::test_total"), ("format/*", "forms/a"), ("*pii*", "api/list")],
)
def test_another_suite_s_invariant_is_only_a_note(pattern, name):
    assert found(case(name, "P"), [pattern]) == ("green", ["unmatched_rule"])


def test_a_near_match_is_only_a_note_in_a_partial_run_or_for_a_rate():
    rows = case("test_b::one", "P")
    assert found(rows, ["test_a::*"], partial=True) == ("green", ["unmatched_rule"])
    assert found(rows, ["test_a::*"], 0.5) == ("green", ["unmatched_rule"])


def test_an_invariant_whose_cases_only_the_history_has_was_not_checked():
    earlier = (records(case("safety/a", "P") + case("other", "P"), "earlier.jsonl"),)
    colour, rules = found(trials(other="P"), ["safety/*"], history=earlier)
    assert (colour, rules[0]) == ("undecided", "unknown_case")
    assert found(trials(other="P"), ["safety/*"], history=earlier, partial=True)[0] == "green"


@pytest.mark.parametrize(
    ("pattern", "colour"),
    [
        ("tests.test_safety::*", "undecided"),
        ("tests.test_safety::test_pii", "undecided"),
        ("tests.test_safety.TestPii::*", "undecided"),
        ("tests.*", "undecided"),
        ("*::test_pii", "undecided"),
        ("*::test_ok", "green"),
        ("tests.test_a::*", "green"),
    ],
)
def test_a_module_that_was_skipped_whole(pattern, colour):
    rows = case("pytest::tests.test_safety", "S") + case("tests.test_a::test_ok", "P")
    assert found(rows, [pattern], partial=True)[0] == colour
