import pytest

from tests.history.builds import add, as_json, build, commit_of, daily, run
from tests.support import AWKWARD_TEXTS, entry, records, write


def reddened(rows):
    tests = as_json("health", records(rows), "--days", "99")["tests"]
    return sum(test["builds_reddened"] for test in tests)


@pytest.mark.parametrize(
    ("outcomes", "builds"),
    [
        ("PPFPPPFPPPPFPP", 3),
        ("PFFPFPPFFFPFPF", 8),
        ("PPPPPFPPPPPPPP", 0),  # One commit may have broken it.
        ("PPPPFFFFFFPPPP", 0),
        ("PPPPPPPPPPFFFF", 0),
        ("FFFFFFFFFFFFFF", 0),
        ("PPFFFFFPPPPPPPPPPPFFFFPPPP", 0),
        ("PFPPPPPFPPPPFFFFFFFPPPPFPP", 3),
    ],
)
def test_only_failures_while_flaky_count(outcomes, builds):
    assert reddened(daily(a=outcomes)) == builds


def test_one_commit_that_passed_and_failed_shows_flakiness_on_any_branch():
    main = daily(a="PPPP")
    broken = build(1, "x", "b" * 40, a="F") + build(2, "x", "c" * 40, a="P")
    assert reddened(main + broken + build(3, "x", "d" * 40, a="F")) == 0
    assert reddened(main + broken + build(3, "x", "b" * 40, a="P")) == 1
    assert reddened(main + build(5, a="FP")) == 1
    # Nightly builds of one commit, until something outside broke it.
    assert reddened([row | {"commit": commit_of(0)} for row in daily(a="PPPPFFFFF")]) == 0


def test_a_breakage_in_every_variant_is_one_breakage():
    def in_variants(linux, mac):
        pairs = ("linux", linux), ("mac", mac)
        return [row | {"variant": name} for name, each in pairs for row in daily(a=each)]

    assert reddened(in_variants("PPFPPP", "PPFPPP")) == 0
    assert reddened(in_variants("PFPPPP", "PPPPFP")) == 2


def test_the_store_and_files_give_the_same_weeks_tests_and_owners():
    write("CODEOWNERS", "cart.py @shop\n")
    write("quarantine.toml", entry("seldom") + entry("often"))
    rows = daily(often="PFPFPPPFPP", seldom="FPPPPPPPPF", broken="PPPPPPPFFF")
    rows = [row | {"file": "cart.py"} if row["case"] == "often" else row for row in rows]
    add(rows)
    health = as_json("health")
    assert health == as_json("health", "added.jsonl")
    assert [health[key] for key in ("builds", "red_builds", "flaky_red_builds")] == [10, 6, 3]
    assert [tuple(week.values()) for week in health["weeks"]] == [
        ("2026-06-01", 7, 3, 3),
        ("2026-06-08", 3, 3, 0),
    ]
    assert [(test["id"], test["owner"], test["builds_reddened"]) for test in health["tests"]] == [
        ("often", "@shop", 3),
        ("seldom", "@team", 2),
    ]
    assert as_json("health", "--days", "2")["builds"] == 3
    assert "3 of 10" in run("health").stdout


def test_a_test_s_trend_covers_the_whole_span():
    add(daily(a="PFPPFPPF" + "P" * 132))
    [row] = [
        line for line in run("health", "--days", "200").stdout.splitlines() if " of 140" in line
    ]
    assert " █········· " in row


@pytest.mark.parametrize("command", ["health --out", "health --json", "history list --json"])
def test_the_policy_is_never_overwritten(command):
    policy = write("quarantine.toml", entry("a"))
    assert "would overwrite" in run(*command.split(), policy, code=2).stderr


def test_names_stay_text_and_no_history_is_said():
    assert "No builds are stored" in run("health").stdout
    add(daily(**dict.fromkeys(AWKWARD_TEXTS, "PFPPF")))
    assert "\x1b" not in run("health").stdout
    assert "<script>" not in run("health", "--out", "-").stdout


def test_trials_that_each_have_their_own_time_are_not_each_a_build():
    rows = [
        {"case": f"c{minute}", "outcome": "pass", "time": f"2026-06-01T{hour}:{minute:02}:00Z"}
        for hour in (10, 11)
        for minute in range(15)
    ]
    assert as_json("health", records(rows))["builds"] == 2
