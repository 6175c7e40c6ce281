from datetime import date

import pytest

from flaketui.model.baseline import Accepted
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.store.toml.edits import Rewrite, Swap
from flaketui.triage.kept_edits import KeptEdits
from flaketui.triage.staging import Step
from tests.support import ROOT, trials, workspace, write

ENTRY = {"owner": "@team", "reason": "ties", "expires": date(2027, 1, 19), "variants": [""]}
STEPS = [
    Step("Quarantine a", (Rewrite(("quarantine", "a"), None, ENTRY),)),
    Step("Release b", (Rewrite(("quarantine", "b"), ENTRY, None), Rewrite((), {}, {"version": 2}))),
    Step("Move the rule", (Swap(("policy", "rules", "x"), ("policy", "rules", "y")),)),
    Step("Accept", (), {CaseKey("a", "linux"): Accepted(7, 10), CaseKey("b"): None}),
]


@pytest.fixture
def opened():
    return workspace(trials(a="PF"))


def test_every_kind_of_edit_is_left_for_the_next_console_and_not_for_its_own(opened):
    first, second = KeptEdits(opened), KeptEdits(opened)
    first.keep(STEPS)
    second.keep([])
    assert (first.leftover(), second.leftover().steps) == (None, STEPS)
    first.keep([])
    assert second.leftover() is None


def test_edits_are_not_offered_for_another_policy_file(opened):
    KeptEdits(opened).keep(STEPS)
    other = workspace(trials(a="PF"), quarantine=write("other.toml", ""))
    assert KeptEdits(other).leftover() is None


def test_version_1_opens_and_a_later_version_is_refused(opened):
    kept, sample = KeptEdits(opened), (ROOT / "tests/formats/staged-1.toml").read_text()
    write(kept.folder / "1.toml", sample)
    assert kept.leftover().steps == STEPS
    write(kept.folder / "2.toml", sample.replace("version = 1", "version = 99"))
    with pytest.raises(FlaketuiError, match="Upgrade flaketui"):
        kept.leftover()
