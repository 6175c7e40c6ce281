import io
import json
import re
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.reports.formats.github_log import defused, guard_the_log
from tests.support import case, entry, in_subprocess, records, write

SLY = "::add-mask::a ##[error]b"


@pytest.fixture(autouse=True)
def in_actions(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")


def commands(log):
    """The lines that the runner would obey, but for the gate's own annotations."""
    return [
        line
        for line in re.split(r"[\r\n]", log)
        if "##[" in line
        or (line.lstrip().startswith("::") and not re.match(r"::\w+ title=flaketui", line))
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["gate", "r.jsonl"],
        ["gate", "r.jsonl", "--out", "-"],
        ["report", "r.jsonl"],
        ["compare", "a=r.jsonl", "b=s.jsonl"],
        ["quarantine", "list"],
        ["quarantine", "audit"],
        ["quarantine", "renew", SLY],
        ["gate", SLY],
        ["run", "cases.json", "--runs", SLY],
    ],
    ids=" ".join,
)
def test_no_command_prints_users_text_as_a_workflow_command(flaketui, arguments):
    records(case(SLY, "PF", output=SLY, message=SLY), "r.jsonl")
    records(case(SLY, "FF"), "s.jsonl")
    write("quarantine.toml", entry(SLY))
    result = flaketui(*arguments)
    assert "## [error]b" in result.output
    assert commands(result.stdout) + commands(result.stderr) == []


def test_json_and_junit_on_standard_output_are_safe_and_mean_the_same(flaketui):
    records(case(SLY, "F", message=f"a\n{SLY}"))
    as_json, as_xml = (
        flaketui("gate", "results.jsonl", flag, "-").stdout for flag in ("--json", "--junit")
    )
    assert commands(as_json) + commands(as_xml) == []
    assert json.loads(as_json)["cases"][0]["id"] == SLY
    flaketui("gate", "results.jsonl", "--junit", "junit.xml")
    assert ElementTree.canonicalize(as_xml) == ElementTree.canonicalize(from_file="junit.xml")


def test_what_a_provider_prints_is_defused_and_the_annotations_are_not():
    write("bot.py", f"def answer(prompt):\n    print({SLY!r}, end='')\n    return 'no'\n")
    write("cases.json", json.dumps([{"id": "漢", "prompt": "p", "checks": {"contains": "yes"}}]))
    result = in_subprocess(
        *("run", "cases.json", "--provider", "bot:answer", "--runs", "1", "--gate"),
        PYTHONIOENCODING="cp1252",
    )
    assert (result.returncode, commands(result.stderr)) == (1, [])
    assert ": :add-mask::a ## [error]b" in result.stderr
    start = "\n::error title=flaketui%3A red (failure),file=cases.json::"
    assert f'{start}Check "contains" failed' in result.stderr
    assert "(1 case). 漢: broken" in result.stderr


def test_elsewhere_nothing_is_changed(flaketui, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert SLY in flaketui("gate", records(case(SLY, "F"))).stdout


@given(st.lists(st.text(":#[ \u2003\r\na", max_size=5), max_size=8))
def test_a_command_cannot_be_put_together_from_several_writes(pieces):
    log = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("stdout", "stderr"):
            patch.setattr(sys, name, io.TextIOWrapper(log, "utf-8"))
        guard_the_log()
        for piece in pieces:
            sys.stdout.buffer.write(piece.encode())
        printed = log.getvalue().decode()
    assert commands(printed) == []
    assert printed == defused("".join(pieces))
