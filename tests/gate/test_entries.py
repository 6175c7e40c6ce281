import json

import pytest

from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.workspace import GateOptions
from tests.support import case, entry, history, records, scored, workspace, write


def objections(ruling):
    return [finding.rule for finding in ruling.findings if finding.level != "note"]


def narrow(*failures):
    return entry("a", more=f"fails_with = {json.dumps(failures)}")


@pytest.mark.parametrize(
    ("listed", "failure", "is_excused"),
    [
        (["TimeoutError"], {"failure_type": "TimeoutError", "message": "anything"}, True),
        (["TimeoutError"], {"failure_type": "playwright.TimeoutError"}, True),
        (["playwright.TimeoutError"], {"failure_type": "TimeoutError"}, True),
        (["playwright.TimeoutError"], {"failure_type": "redis.TimeoutError"}, False),
        (["TimeoutError"], {"failure_type": "ReadTimeoutError"}, False),
        (["TimeoutError"], {"failure_type": "KeyError", "message": "TimeoutError"}, False),
        (["cites", "tone"], {"checks": {"cites": False, "safe": True}}, True),
        (["cites"], {"checks": {"cites": False, "safe": False}}, False),
        (["rule1"], {"checks": {"rule2": False}}, False),
        (["No reply in #"], {"message": "No reply in 31s"}, True),
        (["No reply in 30s"], {"message": "No reply in 31s"}, True),
        (["No reply in #"], {"message": "Charged twice"}, False),
        (["TimeoutError"], {}, False),
        (["(no message)"], {}, True),
        ([], {"failure_type": "TimeoutError"}, False),
    ],
)
def test_an_entry_excuses_only_the_failures_that_it_lists(listed, failure, is_excused):
    ruling = workspace(case("a", "PPP") + case("a", "F", **failure), narrow(*listed)).ruling
    assert objections(ruling) == ([] if is_excused else ["new_failure"])
    assert ruling.standing("a").state == ("active" if is_excused else "new failure")


@pytest.mark.parametrize(
    ("listed", "seen", "is_excused"),
    [
        ("src/a.test.ts::adds a::b", "adds a::b::adds a::b", True),
        ("adds::adds", "src/a.test.ts::adds", True),
        ("src/b.test.ts::adds", "src/a.test.ts::adds", False),
        ("adds::adds", "tests.test_a::adds", False),
    ],
)
def test_an_entry_serves_jest_s_json_and_its_default_junit(listed, seen, is_excused):
    ruling = workspace(case(seen, "PPPF"), entry(listed)).ruling
    assert (not objections(ruling)) == is_excused
    assert [each.key.id for each in ruling.standing(listed).cases] == [seen] * is_excused


def test_one_new_failure_among_listed_ones_is_red():
    rows = case("a", "PPPFF", failure_type="TimeoutError") + case("a", "F", failure_type="KeyError")
    assert objections(workspace(rows, narrow("TimeoutError")).ruling) == ["new_failure"]


def test_errors_history_expected_failures_and_manual_reruns_are_no_new_failure():
    records(history("a", "PF", failure_type="KeyError"), "old.jsonl")
    rows = case("a", "PF", failure_type="TimeoutError") + case("a", "E", failure_type="OSError")
    rows += case("a", "F", failure_type="KeyError", tolerated=True)
    rows += case("a", "F", failure_type="KeyError", origin="manual") + case("b", "P" * 20)
    assert objections(workspace(rows, narrow("TimeoutError"), history=("old.jsonl",)).ruling) == []


def ruling_on_nights(passes, floor, last=None):
    """Ten trials a night, with the passes last so that no streak of failures builds up."""
    nights = [
        scored("a", each, run=f"n{day}", commit=f"{day:040x}", time=f"2026-02-{day:02}T02:00:00Z")
        for day, each in enumerate(passes, 1)
    ]
    write("quarantine.toml", entry("a", floor))
    old = records([row for night in nights[:-1] for row in night[::-1]], "old.jsonl")
    build = records(last or nights[-1][::-1])
    return open_workspace([build], GateOptions(history=(old,))).ruling


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        ([8, 7, 8, 7, 8, 7, 8, 7, 2, 1, 2, 1, 2, 2], ["floor"]),
        ([2, 3, 2, 2, 3, 2, 2, 3], ["floor"]),
        ([1, 2, 1, 1, 2, 1, 8, 7, 8, 7, 8, 7], []),
        ([7, 6, 8, 7, 5, 7, 3], []),
    ],
)
def test_the_floor_is_tested_on_all_trials_since_the_rate_last_changed(passes, expected):
    assert objections(ruling_on_nights(passes, 0.49)) == expected


def test_a_history_under_the_floor_does_not_redden_a_build_in_which_the_case_passed():
    ruling = ruling_on_nights([2, 3, 2, 2, 3, 2, 2, 3], 0.49, last=case("a", "P"))
    assert objections(ruling) == []
    assert ruling.standing("a").has_collapsed


@pytest.mark.parametrize(
    ("floor", "outcomes", "expected"),
    [
        (0.02, "F" * 49, []),
        (0.02, "F" * 50, ["untested_floor"]),
        (0.02, "F" * 49 + "P", []),
        (0.02, "F" * 300, ["floor"]),
        (0, "F" * 300, []),
    ],
)
def test_no_pass_within_the_cap_is_undecided_however_low_the_floor(floor, outcomes, expected):
    assert objections(workspace(case("a", outcomes), entry("a", floor)).ruling) == expected


def test_failures_of_many_builds_count_towards_the_cap():
    records(history("a", "F" * 49), "old.jsonl")
    ruling = workspace(case("a", "F"), entry("a", 0.02), history=("old.jsonl",)).ruling
    assert objections(ruling) == ["untested_floor"]


@pytest.mark.parametrize("key", ["fails-with", "failsWith", "fail_with"])
def test_a_slip_in_a_key_that_narrows_an_entry_is_refused(key):
    with pytest.raises(FlaketuiError, match=f'unknown key "{key}"'):
        workspace(case("a", "PF"), entry("a", more=f'{key} = ["x"]'))


def test_a_plain_error_is_known_by_its_first_line(flaketui):
    def failing(message):
        return records(case("a", "PPF", failure_type="Error", message=message))

    seen = failing("connect ECONNRESET 10.0.0.1:443\nCall log: first")
    flaketui("quarantine", "add", "a", "--reason", "network", "--from", seen)
    assert flaketui("gate", failing("connect ECONNRESET 10.0.0.7:443\nOther log")).exit_code == 0
    assert flaketui("gate", failing("expect(received).toBe(expected)")).exit_code == 1
    write("quarantine.toml", entry("a", more='fails_with = ["Error"]'))
    assert flaketui("gate", "results.jsonl").exit_code == 0
