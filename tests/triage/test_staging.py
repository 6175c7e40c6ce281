import tomllib

import pytest
from scipy import stats

from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Rule
from flaketui.triage.quarantining import Quarantining, Terms
from flaketui.triage.rules import reach_of, save_rule
from flaketui.triage.staging import ChangedOnDiskError, Triage
from flaketui.triage.typed import list_text, parse_list, parse_share
from tests.support import entry, rule, trials, workspace, write


@pytest.fixture
def triage():
    return Triage(workspace(trials(a="PPF", b="PF"), entry("b")))


def quarantine_a(triage):
    editor = Quarantining(triage)
    triage.stage(editor.add([editor.target("a")], Terms("me", "ties")))


def test_staging_changes_the_ruling_and_not_the_file_and_undo_takes_it_back(triage, policy_path):
    quarantine_a(triage)
    assert (triage.ruling.colour, policy_path.read_text()) == ("green", entry("b"))
    assert triage.undo().description == "Quarantine a"
    assert (triage.ruling.colour, triage.undo()) == ("red", None)


def test_edits_made_on_disk_meanwhile_survive_beside_ours(triage, policy_path):
    quarantine_a(triage)
    triage.stage(Quarantining(triage).change(["b"], Terms(owner="@us")))
    write(policy_path, "# theirs\n" + entry("b", floor=0.2) + entry("c"))
    pending = triage.prepare_write()
    assert (pending.changed_on_disk, pending.clashes) == (True, [])
    triage.write(pending)
    entries = tomllib.loads(policy_path.read_text())["quarantine"]
    assert (list(entries), entries["b"]["floor"], entries["b"]["owner"]) == (
        ["a", "b", "c"],
        0.2,
        "@us",
    )
    assert "# theirs" in policy_path.read_text()


@pytest.mark.parametrize("theirs", [entry("b").replace("@team", "@them"), "version = 1\n"])
def test_a_change_to_the_same_thing_is_told_and_never_overridden_unattended(
    triage, policy_path, theirs
):
    triage.stage(Quarantining(triage).change(["b"], Terms(owner="@us")))
    write(policy_path, theirs)
    assert triage.prepare_write().clashes == ['quarantine."b"']
    with pytest.raises(FlaketuiError, match="someone else"):
        triage.write_unattended()
    assert policy_path.read_text() == theirs


def test_a_change_after_the_diff_was_shown_stops_the_write(triage, policy_path):
    quarantine_a(triage)
    pending = triage.prepare_write()
    write(policy_path, "# theirs\n")
    with pytest.raises(ChangedOnDiskError):
        triage.write(pending)
    assert (policy_path.read_text(), len(triage.steps)) == ("# theirs\n", 1)


def test_a_renamed_rule_keeps_its_place():
    triage = Triage(workspace(trials(a="P"), rule("x", ["a"], 0.5) + rule("y", ["*"], 0.9)))
    triage.stage(save_rule(triage, Rule("z", ("a",), min_pass_rate=0.5), "x"))
    assert [each.name for each in triage.ruling.policy.rules] == ["z", "y"]


def test_the_reach_of_a_rate_rule():
    policy = rule("first", ["early"], 0.1) + rule("all", ["*"], 0.8) + entry("excused")
    rows = trials(meets="P" * 9 + "F", clean="P" * 10, misses="PF", early="PF", excused="PF")
    ruling = workspace(rows, policy).ruling
    reach = reach_of(ruling.policy.rules[1], ruling)
    assert {each.case.key.id: each.set_aside or each.breaks_rule for each in reach.matches} == {
        "misses": True,
        "meets": False,
        "clean": False,
        "early": "rule first comes first",
        "excused": "quarantined",
    }
    assert reach.chance_at_rates_seen == pytest.approx(stats.binom.cdf(7, 10, 0.9))
    holds = stats.betabinom.sf(7, 10, 9.5, 1.5) * stats.betabinom.sf(7, 10, 10.5, 0.5)
    assert reach.chance_of_false_red == pytest.approx(1 - holds)


@pytest.mark.parametrize(
    ("typed", "share"),
    [("0.8", 0.8), ("0,8", 0.8), ("57 %", 0.57), ("8/10", 0.8), ("2/3", 0.666666)],
)
def test_shares_as_people_type_them(typed, share):
    assert parse_share("It", typed) == share


@pytest.mark.parametrize("typed", ["", "80", "-1", "nan", "1/0", "most"])
def test_what_is_no_share_is_refused(typed):
    with pytest.raises(FlaketuiError, match="from 0 to 1"):
        parse_share("It", typed)


def test_lists_survive_a_form():
    items = ["a/*", "t[1, 2]", 'say "hi"', r"\d{1,3}"]
    assert parse_list(list_text(items)) == items
