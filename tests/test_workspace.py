from datetime import timedelta
from pathlib import Path

import pytest

from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.project import Project
from flaketui.workspace import GateOptions, Purpose, Workspace
from tests.support import TODAY, entry, records, trials, write


def test_projects_and_days_are_evaluated_side_by_side(monkeypatch):
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
    write("quarantine.toml", "this folder's policy is not even TOML")
    write("excusing/quarantine.toml", entry("a"))
    write("strict/quarantine.toml", "")
    results = [records(trials(a="PF"))]
    projects = {name: Project(Path(name).absolute()) for name in ("excusing", "strict")}

    def rules(name, day):
        opened = Workspace(projects[name], results, GateOptions(), Purpose.GATE, lambda: day)
        return [finding.rule for finding in opened.ruling.findings]

    assert rules("excusing", TODAY) == ["quarantined"]
    assert rules("strict", TODAY) == ["failure"]
    assert rules("excusing", TODAY + timedelta(100)) == ["failure"]


@pytest.mark.parametrize("kind", ["quarantine", "baseline"])
def test_a_named_file_must_exist_unless_it_may_be_created(kind):
    options = GateOptions(**{kind: Path("mistyped")})
    with pytest.raises(FlaketuiError, match=f"--{kind}"):
        open_workspace([], options)
    assert Path("mistyped").absolute() in open_workspace([], options, may_create=[kind]).inputs


@pytest.mark.parametrize(
    ("paths", "accepted_for"),
    [
        (["good.jsonl"], set(Purpose)),
        (["good.jsonl", "cut.xml"], {Purpose.BROWSE}),
        (["cut.xml"], set()),
        (["empty"], {Purpose.GATE}),
    ],
)
@pytest.mark.parametrize("purpose", Purpose)
def test_the_purpose_decides_which_results_are_an_error(paths, accepted_for, purpose):
    records(trials(a="P"), "good.jsonl")
    write("cut.xml", "<testsuite><testcase")
    Path("empty").mkdir()
    if purpose in accepted_for:
        ruling = open_workspace(paths, GateOptions(), purpose).ruling
        assert ruling.colour == ("green" if paths == ["good.jsonl"] else "undecided")
    else:
        with pytest.raises(FlaketuiError):
            open_workspace(paths, GateOptions(), purpose)
