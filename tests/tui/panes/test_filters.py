from flaketui.triage.owners import Owners
from flaketui.tui.panes.filters import Filter
from tests.support import case, entry, git, workspace, write

ROWS = [
    *case("tests.test_db::test_get", "F", message="Connection refused", file="tests/test_db.py"),
    *case("tests.test_db::test_put", "P", file="tests/test_db.py"),
    *case("tone", "PF", checks={"Polite": False, "length": True}, variant="small"),
    *case("tone", "PP", variant="large", output="refused"),
    *case("late", "PF", message="Timed out; the connection was not refused"),
]
KEPT = {
    "": "test_get test_put tone tone late",
    "REFUSED": "test_get late",
    '"connection refused"': "test_get",
    "refused is:red": "test_get",
    "is:red": "test_get tone",
    "is:quarantined": "late",
    "is:q": "late",
    "is:nothing": "",
    "@data": "test_get test_put",
    "@team": "late",
    "@tester": "",  # git's user is only proposed as an owner
    "check:polite": "tone",
    "check:length": "",
    "variant:larg": "tone",
    "variant:tone": "",
    "tests/test_db.py::test_put": "test_put",
}


def test_each_term_keeps_its_cases_and_entries():
    git("init")
    write("CODEOWNERS", "tests/test_db.py @database\n")
    loaded = workspace(ROWS, entry("late", floor=0))
    ruling, chosen = loaded.ruling, Filter(Owners(loaded.repo).listed)
    for chosen.typed, kept in KEPT.items():
        keys = chosen.cases(list(ruling.verdicts.results.cases), ruling)
        assert [key.id.rpartition(":")[2] for key in keys] == kept.split(), chosen.typed
        entries = chosen.entries([ruling.standing("late")], ruling)
        assert bool(entries) == ("late" in kept), chosen.typed
