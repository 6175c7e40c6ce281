import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import in_subprocess, records, trials, write


@pytest.mark.parametrize(
    ("outcomes", "code", "word"), [("PP", 0, "GREEN"), ("PF", 1, "RED"), ("EE", 3, "UNDECIDED")]
)
def test_the_gate_s_exit_text_and_json_agree(flaketui, outcomes, code, word):
    result = flaketui("gate", records(trials(a=outcomes)), "--json", "out/gate.json")
    assert (result.exit_code, result.stdout.split()[0]) == (code, word)
    assert json.loads(Path("out/gate.json").read_text())["gate"]["ruling"] == word.lower()
    assert flaketui("report", "results.jsonl").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["gate", "results.jsonl", "--quarantine", "typo.toml"], "typo.toml: no such file"),
        (["gate", "results.jsonl", "--profile", "pr"], 'no profile "pr"'),
        (["gate", "results.jsonl", "--json", "-", "--out", "-"], "same place"),
        (["report", "results.jsonl", "--json", "results.jsonl"], "would overwrite"),
        (["report", "results.jsonl", "--out", "results.jsonl/x.md"], "cannot write"),
        (["gaet", "results.jsonl"], 'Did you mean "gate"'),
        (["results.jsonl"], "needs a terminal"),
        (["results.jsonl", "--provider", "a:b"], "Add --suite"),
        (["run", "cases.json", "--adaptive"], "Add --gate"),
        (["run", "cases.json", "--gate", "--tui"], "do not go together"),
        (["run", "cases.json"], "cannot read it"),
    ],
)
def test_unusable_arguments_are_exit_2(flaketui, arguments, said):
    before = Path(records(trials(a="P"))).read_bytes()
    result = flaketui(*arguments)
    assert result.exit_code == 2
    assert said in result.stderr
    assert Path("results.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    "arguments", [["--help"], ["gate", "results.jsonl"], ["report", "results.jsonl"]]
)
def test_the_heavy_libraries_stay_unloaded(arguments):
    records(trials(a="P"))
    command = [sys.executable, "-X", "importtime", "-m", "flaketui", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"textual", "httpx", "numpy", "scipy"})


def test_a_log_that_is_not_utf8_still_gets_its_report():
    write("r.jsonl", '{"case": "漢", "outcome": "fail"}')
    result = in_subprocess("gate", "r.jsonl", PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
    assert result.returncode == 1
    assert "broken, passed 0/1" in result.stdout


def test_a_crash_on_the_end_of_a_file_is_not_taken_for_an_interrupt(flaketui, monkeypatch):
    def crash(*_arguments, **_options):
        raise EOFError("marshal data too short")

    monkeypatch.setattr("flaketui.cli.gate.open_workspace", crash)
    result = flaketui("gate", "results.jsonl")
    assert (result.exit_code, "EOFError" in result.stderr) == (2, True)
