import pytest

from flaketui.analysis import infrastructure
from tests.support import case, records, workspace, write


def policy(pattern):
    return f"[policy]\ninfrastructure = ['{pattern}']\n"


@pytest.mark.parametrize(
    ("pattern", "failure", "is_matched"),
    [
        ("^ConnectionError$", {"failure_type": "ConnectionError", "message": "refused"}, True),
        ("^refused", {"failure_type": "ConnectionError", "message": "refused"}, True),
        ("Error: refused", {"failure_type": "ConnectionError", "message": "refused"}, True),
        ("timeout", {"message": "no answer\nCaused by: socket.timeout"}, True),
        ("timeout", {"message": "leaked", "trace": "    ask(timeout=5)"}, False),
        ("timeout", {"checks": {"judge": False}, "reasons": {"judge": "blames a timeout"}}, False),
        ("timeout", {"output": "Sorry, a timeout."}, False),
        (".", {}, False),
    ],
)
def test_a_pattern_sees_only_what_the_failure_said(pattern, failure, is_matched):
    [found] = workspace(case("a", "F", **failure), policy(pattern)).ruling.verdicts
    assert (found.build.errors, found.build.failures) == (is_matched, not is_matched)


def test_a_pattern_that_backtracks_is_refused_by_name(flaketui, monkeypatch):
    monkeypatch.setattr(infrastructure, "_SECONDS_AT_FIRST", 0.01)
    write("quarantine.toml", policy("(a|aa)+$"))
    result = flaketui("gate", records(case("a", "F", message="a" * 80 + "b")))
    assert (result.exit_code, "(a|aa)+$" in result.stderr) == (2, True)
