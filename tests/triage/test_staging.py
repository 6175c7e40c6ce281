import tomllib

import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.triage.quarantining import Quarantining, Terms
from flaketui.triage.staging import ChangedOnDiskError, Triage
from tests.support import entry, trials, workspace, write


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
