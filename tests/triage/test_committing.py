import os

import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.triage.committing import CommitRefusedError, prepare_commit
from tests.support import baseline, entry, git, rule, trials, workspace, write


@pytest.fixture(autouse=True)
def repository(own_folders):
    git("init", "-q")


def prepared(policy):
    return prepare_commit(workspace(trials(a="PF"), policy))


def test_only_our_files_are_committed_and_the_rest_stays_staged():
    git("add", str(write("staged.py", "1")))
    write("staged.py", "2")
    baseline(a=(9, 10))
    commit = prepared(entry("a"))
    assert commit.subject == "Quarantine a; update the baseline"
    commit.make(commit.subject)
    assert git("show", "--name-only", "--format=").split() == [
        change.path.name for change in sorted(commit.changes, key=lambda each: each.path)
    ]
    assert "- Added a\n  ties\n  until " in git("log", "--format=%b")
    assert git("status", "--short", "-uno") == "AM staged.py\n"
    assert git("show", ":staged.py") == "1"
    with pytest.raises(FlaketuiError, match="nothing to commit"):
        prepared(entry("a"))


def test_the_message_names_every_case_and_the_subject_as_many_as_fit():
    prepared(entry("old") + entry("kept")).make("Start")
    names = [f"tests.test_cart::test_total_{number}" for number in range(9)]
    renewed = entry("kept", expires="2027-01-30")
    assert prepared(renewed).subject == "Release old; renew the quarantine of kept"
    commit = prepared(entry("kept") + "".join(map(entry, names)))
    assert commit.subject == "Release old; quarantine test_total_0 and 8 more"
    assert all(name in commit.body for name in names)
    ruled = prepared(rule("all", ["*"], 0.5) + entry("old") + entry("kept"))
    assert ruled.subject == "Change the test policy"


def test_a_hook_that_refuses_is_heard_and_leaves_the_index_as_it_was():
    os.chmod(write(".git/hooks/pre-commit", "#!/bin/sh\necho not today; exit 1\n"), 0o755)
    with pytest.raises(CommitRefusedError) as refusal:
        prepared(entry("a")).make("Quarantine a")
    assert refusal.value.printed == "not today"
    assert git("ls-files") == ""
