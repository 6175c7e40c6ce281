import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from tests.support import (
    TODAY,
    baseline,
    case,
    entry,
    git,
    history,
    in_subprocess,
    needs_git,
    records,
    rule,
    scored,
    trials,
    write,
)


@pytest.fixture
def add(flaketui):
    return lambda *more: flaketui(
        "quarantine", "add", "--reason", "ties", "--from", "results.jsonl", *more
    )


@pytest.fixture
def entries(policy_path):
    return lambda: tomllib.loads(policy_path.read_text("utf-8"))["quarantine"]


@needs_git
def test_from_red_to_a_committed_quarantine_that_a_fresh_clone_honours(
    flaketui, add, entries, monkeypatch
):
    git("init")
    name = "it's $(flaky)"
    records(case(name, "PPFPPFPPFP"))
    assert flaketui("gate", "results.jsonl").exit_code == 1
    printed = add(name).stdout
    assert entries()[name] == {
        "owner": "Tester <tester@example.com>",
        "reason": "ties",
        "added": TODAY,
        "expires": date(2027, 1, 24),
        "passes": 7,
        "trials": 10,
        "floor": 0.39,
    }
    subprocess.run(printed.partition("To commit it: ")[2], shell=True, check=True)
    assert git("log", "--format=%s") == f"Quarantine {name}\n"
    git("clone", ".", "../ci")
    monkeypatch.chdir("../ci")
    assert flaketui("gate", "../repo/results.jsonl").exit_code == 0


@pytest.mark.parametrize(
    "row",
    [
        case("a", "PF", file="tests/api/test_a.py"),
        case("a", "PF", file="/home/ci/work/tests/api/test_a.py"),
        case("tests.api.test_a.TestLogin::test_x", "PF"),
    ],
)
def test_the_owner_comes_from_codeowners_where_the_file_is_known(add, entries, row):
    write("tests/api/test_a.py", "")
    write("CODEOWNERS", "/tests/api/ @api-team")
    records(row)
    add(row[0]["case"])
    assert entries()[row[0]["case"]]["owner"] == "@api-team"


@pytest.mark.parametrize("outcomes", ["FFF", "EEE"])
def test_a_case_that_never_passed_takes_a_deliberate_step(add, entries, policy_path, outcomes):
    records(trials(a=outcomes))
    refused = add("a")
    assert (refused.exit_code, policy_path.exists()) == (2, False)
    assert "Run more trials" in refused.stderr
    assert "never tested" in add("a", "--broken").stdout
    assert entries()["a"]["floor"] == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["flakey"], 'Did you mean "flaky"'),
        (["flaky", "import", "--broken"], "not a test"),
        (["safe"], 'invariant "safety"'),
        (["old"], "already quarantined"),
        (["flaky", "--variant", "win"], "has no variant"),
        (["flaky", "--expires", "91d"], "max_quarantine_days is 90"),
        (["flaky", "--expires", "2026-12-24"], "in the past"),
        (["flaky", "--expires", "01/02/2027"], "Give a date such as"),
        (["flaky", "--floor", "39"], "from 0 to 1"),
        (["flaky", "--reason", " "], "reason is missing"),
    ],
)
def test_what_cannot_be_added_says_why_and_changes_nothing(add, policy_path, arguments, said):
    records(trials(flaky="PF", safe="PF", old="PF") + case("import", "F", not_a_test=True))
    before = rule("safety", ["safe"], "invariant") + entry("old")
    write(policy_path, before)
    result = add(*arguments)
    assert result.exit_code == 2
    assert said in result.stderr
    assert policy_path.read_text() == before


def test_without_evidence_a_floor_has_to_be_given(flaketui, entries):
    add = ["quarantine", "add", "a", "--reason", "r", "--owner", "o"]
    assert flaketui(*add).exit_code == 2
    assert flaketui(*add, "--floor", "40%").exit_code == 0
    assert entries()["a"]["floor"] == 0.4


def test_a_variant_joins_an_entry_without_lowering_its_floor(add, entries):
    records(
        case("a", "P" * 9 + "F", variant="mac")
        + case("a", "PPFF", variant="win")
        + case("a", "F", variant="bsd")
    )
    assert add("a").exit_code == 2
    add("a", "--variant", "mac")
    assert (entries()["a"]["variants"], entries()["a"]["floor"]) == (["mac"], 0.59)
    assert "joins the entry for mac" in add("a", "--variant", "win").stdout
    assert (entries()["a"]["variants"], entries()["a"]["floor"]) == (["mac", "win"], 0.59)


@pytest.mark.parametrize(
    ("outcomes", "floor"),
    [("P" * 9 + "F", 0.59), ("P", 0.39), ("PPF", 0.39), ("F", 0.39), ("PP" + "F" * 8, 0.39)],
)
def test_renewing_may_raise_the_floor_and_never_lowers_it(
    flaketui, entries, policy_path, outcomes, floor
):
    write(policy_path, entry("a", added="2026-10-01", expires="2026-10-31"))
    flaketui("quarantine", "renew", "a", "--from", records(trials(a=outcomes)))
    renewed = entries()["a"]
    assert (renewed["added"], renewed["renewed"]) == (date(2026, 10, 1), TODAY)
    assert (renewed["expires"], renewed["floor"]) == (date(2027, 1, 24), floor)


def test_only_the_floor_option_lowers_a_floor(flaketui, entries, policy_path):
    write(policy_path, entry("a"))
    flaketui("quarantine", "renew", "a", "--floor", "0.1")
    assert entries()["a"]["floor"] == 0.1


def test_a_case_that_passed_at_all_gets_a_floor_above_0(add, entries):
    records(scored("a", 1, 400))
    assert add("a").exit_code == 0
    assert entries()["a"]["floor"] == 0.0004


@pytest.mark.parametrize(
    ("failures", "expected"),
    [
        ([{"failure_type": "OSError"}, {"failure_type": "KeyError"}], ["KeyError", "OSError"]),
        ([{"checks": {"tone": False, "cites": True}, "message": "rude"}], ["tone"]),
        ([{"message": "No reply in 30s"}, {"message": "No reply in 9s"}], ["No reply in #"]),
        ([{"message": "\x1b\u202e '\" \\ 1-#… /tmp/1 x" * 40}], ...),
        ([{"failure_type": "OSError"}, {}], ["(no message)", "OSError"]),
        (
            [{"message": "OSError: no route"}, {"message": "Error: slow"}],
            ["Error: slow", "OSError"],
        ),
        ([{"message": "subprocess.TimeoutExpired: 3s"}], ["subprocess.TimeoutExpired"]),
        ([{"message": "assert 1 == 2"}], ["AssertionError"]),
        ([{}], None),
    ],
)
def test_a_new_entry_lists_the_failures_seen_and_excuses_its_own_evidence(
    flaketui, add, entries, failures, expected
):
    rows = case("a", "PPP") + [row for each in failures for row in case("a", "F", **each)]
    records(rows)
    add("a")
    assert expected is ... or entries()["a"].get("fails_with") == expected
    assert flaketui("gate", "results.jsonl").exit_code == 0
    records(rows + case("a", "F", failure_type="PermissionError"))
    assert flaketui("gate", "results.jsonl").exit_code == (0 if expected is None else 1)


def test_adding_again_is_how_a_new_failure_is_excused_and_renewing_is_not(flaketui, add, entries):
    records(case("a", "P" * 9 + "F", failure_type="OSError"))
    add("a")
    records(case("a", "PPPFF", failure_type="KeyError"))
    assert flaketui("quarantine", "audit", "--from", "results.jsonl").exit_code == 1
    flaketui("quarantine", "renew", "a", "--from", "results.jsonl")
    assert entries()["a"]["fails_with"] == ["OSError"]
    add("a")
    assert (entries()["a"]["fails_with"], entries()["a"]["floor"]) == (
        ["OSError", "KeyError"],
        0.59,
    )
    assert add("a").exit_code == 2


@pytest.mark.parametrize("top", ["version = 1\n\n", "# Ours\n\n"])
def test_renewing_narrows_an_old_entry_and_raises_the_version(flaketui, policy_path, top):
    write(policy_path, top + entry("a"))
    flaketui("quarantine", "renew", "a", "--expires", "40d")
    assert policy_path.read_text().startswith(top + "[")
    flaketui("quarantine", "renew", "a", "--from", records(case("a", "PF", failure_type="OSError")))
    document = tomllib.loads(policy_path.read_text())
    assert (document["version"], document["quarantine"]["a"]["fails_with"]) == (2, ["OSError"])


def test_a_team_s_own_keys_in_version_1_stay_their_own(flaketui, add, entries, policy_path):
    write(
        policy_path, "version = 1\n" + entry("old", more='suite = "smoke"\nfails_with = "ask Kim"')
    )
    records(case("old", "PPF", suite="shop") + case("a", "PF", failure_type="OSError"))
    add("a")
    assert flaketui("gate", "results.jsonl").exit_code == 0
    assert (entries()["old"]["own_suite"], entries()["old"]["own_fails_with"]) == (
        "smoke",
        "ask Kim",
    )


@pytest.mark.parametrize("failing", ["win", ""])
def test_a_new_entry_covers_only_the_variants_that_failed(flaketui, add, entries, failing):
    rows = case("a", "PPF", variant=failing) + case("a", "P" * 20 + "E", variant="mac")
    records(rows)
    add("a")
    assert entries()["a"]["variants"] == [failing]
    assert flaketui("gate", "results.jsonl").exit_code == 0
    assert flaketui("gate", records(rows + case("a", "F", variant="mac"))).exit_code == 1


def test_a_new_entry_covers_only_the_suite_that_failed_until_another_joins(flaketui, add, entries):
    rows = case("a", "PPF", suite="shop") + case("a", "PPP", suite="search")
    records(rows)
    add("a")
    assert entries()["a"]["suite"] == "shop"
    assert flaketui("gate", "results.jsonl").exit_code == 0
    assert flaketui("gate", records(rows + case("a", "F", suite="search"))).exit_code == 1
    add("a")
    assert entries()["a"]["suite"] == ["search", "shop"]
    assert flaketui("gate", "results.jsonl").exit_code == 0


@pytest.mark.parametrize("evidence", ["baseline", "history"])
def test_a_regression_takes_a_deliberate_step(add, entries, policy_path, evidence):
    if evidence == "baseline":
        baseline(a=(30, 30))
        records(scored("a", 9, 30))
    else:
        records(history("a", "P" * 40 + "FFPFFFPFFFPFFF"))
    assert (add("a").exit_code, add("a", "--broken").exit_code) == (2, 2)
    assert not policy_path.exists()
    assert add("a", "--allow-regression").exit_code == 0
    assert list(entries()) == ["a"]


def test_a_fall_within_noise_is_no_regression(add):
    baseline(a=(9, 10))
    records(scored("a", 7))
    assert add("a").exit_code == 0


@pytest.mark.parametrize("verb", ["renew", "remove"])
def test_an_overlong_entry_can_be_fixed(flaketui, policy_path, verb):
    write(policy_path, entry("a", expires="2030-01-01"))
    assert flaketui("quarantine", "list").exit_code == 2
    assert flaketui("quarantine", verb, "a").exit_code == 0
    assert flaketui("quarantine", "list").exit_code == 0


def test_removing_takes_all_of_the_ids_or_none(flaketui, entries, policy_path):
    write(policy_path, entry("one") + entry("two") + entry("three"))
    assert 'Did you mean "three"' in flaketui("quarantine", "remove", "one", "thre").stderr
    assert len(entries()) == 3
    flaketui("quarantine", "remove", "one", "three")
    assert list(entries()) == ["two"]


def test_the_list_shows_time_left_then_and_now_and_what_matches_nothing(flaketui, policy_path):
    write(policy_path, entry("a", more="passes = 7\ntrials = 10") + entry("gone"))
    _, _, a, gone = flaketui(
        "quarantine", "list", "--from", records(trials(a="PPPF"))
    ).stdout.splitlines()
    assert "25 days left" in a
    assert "7/10 → 3/4" in a
    assert "matches nothing" in gone
    assert "matches nothing" not in flaketui("quarantine", "list").stdout


def test_an_edit_keeps_the_file_s_encoding(add, policy_path):
    records(trials(a="PF"))
    before = "# café\r\nversion = 1\r\n".encode("utf-16")
    write(policy_path, before)
    add("a")
    assert policy_path.read_bytes().startswith(before)
    assert '[quarantine."a"]\r\n' in policy_path.read_bytes().decode("utf-16")


def test_commands_that_run_at_once_lose_no_entry(entries):
    def add(name):
        return in_subprocess(
            "quarantine", "add", name, "--reason", "r", "--owner", "o", "--floor", "0.5"
        )

    with ThreadPoolExecutor(6) as pool:
        assert [result.returncode for result in pool.map(add, "abcdef")] == [0] * 6
    assert list(entries()) == list("abcdef")
