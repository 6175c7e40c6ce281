import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.invocation import open_workspace
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.readers.paths import load
from flaketui.workspace import GateOptions
from tests.support import case, records, trials, write

GOOD = '{"case": "é", "outcome": "pass"}\n'
CLEAN = GOOD + '{"case": "é", "outcome": "fail"}\n'
PLANNED = [{"flaketui": 1, "plan": {"cases": ["a", "b"], "runs": 2}}]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n  \n"),
        CLEAN.rstrip(),
        CLEAN.replace("pass", "Passed").replace("fail", "FAIL"),
        CLEAN.replace("}", ', "variant": null, "run": 3, "duration": "0.5", "mine": [1]}'),
        '{"harness": "ours"}\n' + CLEAN,
    ],
)
def test_records_mean_the_same_however_they_were_saved(report, saved):
    [only] = report(write("trials.txt" if saved == CLEAN.rstrip() else "trials.jsonl", saved))[
        "cases"
    ]
    assert (only["id"], only["passes"], only["failures"]) == ("é", 1, 1)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"case": "a", "outcome": "maybe"}', "Use one of: pass, fail, skip, error"),
        ('{"case": "a"}', '"outcome" is missing'),
        ('{"outcome": "pass"}', '"case" is missing'),
        ('{"case": "", "outcome": "pass"}', '"case" is missing'),
        ('{"case": "a", "outcome": "pass",}', "this is not JSON"),
        ('{"case": "a", "outcome": "pass"', "this is not JSON"),
        ("// exported today", "Delete the // comment"),
        ("[1, 2]", "not a JSON object"),
        ('{"case": "a", "outcome": "pass", "checks": {"x": "perhaps"}}', "$.checks"),
        ('{"case": "a", "outcome": "pass", "origin": "luck"}', "planned, retry"),
        ('{"case": "a", "outcome": "pass", "time": "yesterday"}', "ISO 8601"),
        ('{"case": "a", "outcome": "pass", "run": "1", "time": "01/02/2027"}', "ISO 8601"),
        ('{"flaketui": 99}', "Upgrade flaketui"),
        pytest.param('{"case": "a", "x": ' + "[" * 100_000, "too deep", id="deep"),
    ],
)
def test_a_bad_line_is_located(flaketui, line, said):
    result = flaketui("report", write("trials.jsonl", GOOD + line + "\n" + GOOD))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "trials.jsonl, line 2" in result.stderr
    assert said in result.stderr


@pytest.mark.parametrize(
    "first", ['{"id": "a", "status": "failed"}', '{"Case": "a", "Outcome": "fail"}']
)
def test_a_misnamed_first_trial_is_not_taken_for_a_header(flaketui, first):
    result = flaketui("gate", write("trials.jsonl", first + "\n" + GOOD))
    assert (result.exit_code, "line 1" in result.stderr) == (2, True)


def test_odd_values_are_kept_as_text():
    rows = [{"case": 7, "outcome": "fail", "output": {"a": 1}, "message": "half \ud83d"}]
    [evidence] = load([records(rows)]).results.cases[CaseKey("7")].evidence()
    assert (evidence.output, evidence.message) == ('{"a": 1}', "half \ufffd")


def test_runs_hold_their_time_and_commit_once():
    header = {"flaketui": 1, "commit": "abc", "time": "2026-12-01T10:00:00Z"}
    rows = [header, *case("a", "PP", run="1"), *case("a", "F", run="2", time="2026-12-02T10:00")]
    results = load([records(rows)]).results
    assert [(run.name, run.time.day, run.commit) for run in results.runs] == [
        ("1", 1, "abc"),
        ("2", 2, "abc"),
    ]
    assert list(results.cases[CaseKey("a")].runs) == [0, 0, 1]


def test_retries_do_not_make_up_for_planned_trials(flaketui):
    rows = PLANNED + trials(a="PP", b="P") + case("b", "P", origin="retry")
    result = flaketui("gate", records(rows))
    assert result.exit_code == 3
    assert "lacks 1 of its planned trials" in result.stdout


def test_joined_files_are_each_checked_against_their_own_plan(flaketui):
    whole = PLANNED + trials(a="PP", b="PP")
    assert flaketui("gate", records(whole + whole)).exit_code == 0
    assert flaketui("gate", records(whole[:-1] + whole)).exit_code == 3


def colour_of(data):
    try:
        return open_workspace([write("trials.jsonl", data)], GateOptions()).ruling.colour
    except FlaketuiError:
        return "refused"


WHOLE = "".join(
    json.dumps(row, ensure_ascii=False) + "\n"
    for row in PLANNED + case("a", "PP", output='é "q"\n', duration=0.25) + case("b", "PP")
).encode()


def test_a_planned_file_cut_at_any_byte_is_never_green():
    assert colour_of(WHOLE) == "green"
    assert {colour_of(WHOLE[:end]) for end in range(len(WHOLE) - 1)} == {"undecided", "refused"}


@given(st.integers(0, len(WHOLE) - 1), st.binary(min_size=1, max_size=3))
def test_changed_bytes_give_trials_or_our_own_error(at, junk):
    loaded = load([write("trials.jsonl", WHOLE[:at] + junk + WHOLE[at + 1 :])])
    assert bool(loaded.results.runs) != bool(loaded.unreadable)


@pytest.mark.parametrize("bad", ['"outcome": "maybe"', '"outcome": "pass", "time": "soon"'])
def test_a_long_file_loses_no_line_and_names_the_right_one(flaketui, bad):
    line = json.dumps({"case": "a", "outcome": "fail", "output": "x" * 100}) + "\n"
    text = line * 1000 + '\n{"case": "b", "outcome": "PASS"}\n' + line.replace("x", "x" * 2000)
    text += line * 1000
    cases = load([write("long.jsonl", text)]).results.cases
    assert [len(each) for each in cases.values()] == [2001, 1]
    result = flaketui("gate", write("long.jsonl", f'{text}{{"case": "a", {bad}}}\n{line}'))
    assert "line 2004:" in result.stderr
