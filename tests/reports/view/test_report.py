import json
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flaketui.model.text import one_line
from flaketui.reports.formats.as_markdown import escaped
from tests.support import AWKWARD_TEXTS, case, entry, history, records, trials, write

GITHUB_LIKE = MarkdownIt("gfm-like")
MIXED = (
    case("flaky", "P" * 7, output="yes", checks={"contains": True}, duration=0.01)
    + case("flaky", "FFF", output="no", checks={"contains": False}, duration=0.03)
    + case("flaky", "EE", message="HTTP 503")
    + trials(stable="P" * 10, broken="FFFF", unmeasured="E", skipped="SS")
)


def test_the_json_report(report):
    document = report(records(MIXED))
    assert (document["version"], document["runs_per_case"], document["warnings"]) == (1, None, [])
    assert document["summary"] == {
        "cases": 4,
        "stable": 1,
        "broken": 1,
        "flaky": 1,
        "unmeasured": 1,
        "only_skipped": 1,
        "passed": 17,
        "failed": 7,
        "errored": 3,
        "skipped": 2,
        "pass_rate": 0.5666666667,
        "pass_hat_k": {"1": 0.5666666667, "2": 0.4888888889, "3": 0.4305555556, "4": 0.3888888889},
        "pass_at_k": {"1": 0.5666666667, "2": 0.6444444444, "3": 0.6638888889, "4": 0.6666666667},
    }
    flaky, stable, broken, unmeasured = document["cases"]
    assert flaky == {
        "id": "flaky",
        "variant": None,
        "suite": None,
        "file": None,
        "failure_messages": [],
        "verdict": "flaky",
        "status": "FLAKY",
        "passes": 7,
        "failures": 3,
        "errored": 2,
        "runs": 12,
        "rate": 0.7,
        "ci95": [0.3968, 0.8922],
        "distinct_outputs": 2,
        "failed_checks": {"contains": 3},
        "checks": {"contains": {"passes": 7, "failures": 3}},
        "paths": [],
        "turns": None,
        "errors": ["HTTP 503"],
        "p50_ms": 10,
        "p95_ms": 30,
        "metrics": {
            "duration": {
                "mean": 0.016,
                "ci95": [0.009088996, 0.022911],
                "p50": 0.01,
                "p95": 0.03,
                "trials": 10,
                "left_out": 2,
            }
        },
        "cause": "sampling",
        "explanation": ANY,
        "flip_rate": 0.1111,
        "since": None,
        "on_main": None,
        "baseline": None,
    }
    assert (stable["status"], broken["status"]) == ("PASS", "FAIL")
    assert (unmeasured["status"], unmeasured["rate"], unmeasured["ci95"]) == (None, None, None)


def test_passes_beside_errors_are_not_stable(report):
    assert report(records(trials(a="PPPE")))["cases"][0]["verdict"] == "flaky"


@pytest.mark.parametrize("options", [[], ["--out", "-"]])
def test_text_and_markdown_say_how_sure_they_are(flaketui, options):
    printed = flaketui("report", records(MIXED), *options).stdout
    for said in (
        "1 broken, 1 flaky, 1 unmeasured, 1 stable, 1 only skipped",
        "40–89%",
        "2 errors, contains ×3",
        "pass^k",
        "0.489",
        "10/10 means at least 72%; showing 95% takes 73",
        "0/4 leaves room for a true rate of up to 49%",
    ):
        assert said in printed


def test_tests_get_no_words_about_evals(flaketui):
    rows = history("fell", "P" * 15 + "F" * 15) + trials(broken="FFFF", flaky="PPFE", down="EE")
    for options in ([], ["--out", "-"]):
        printed = flaketui("report", records(rows), *options).stdout
        assert "Causes" in printed
        assert not [word for word in ("prompt", "provider", "model", "pass@k") if word in printed]


def inline_tokens(markdown):
    return [child for token in GITHUB_LIKE.parse(markdown) for child in token.children or ()]


def as_read(tokens):
    return "".join(token.content for token in tokens).replace("\u2060", "")


@pytest.mark.parametrize("text", [*AWKWARD_TEXTS, pytest.param("x|" * 500_000, id="megabyte")])
def test_outside_text_stays_text_in_every_format(flaketui, text):
    rows = case(text, "P", output="fine") + case(text, "F", output=text, checks={text: False})
    rows += case("other", "PE", message=text, variant=text) + case("third", "PF")
    write("quarantine.toml", entry("third").replace('"@team"', json.dumps(text)))
    markdown = flaketui("gate", records(rows), "--out", "-").stdout
    tokens = inline_tokens(markdown)
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert one_line(text)[:100] in as_read(tokens)
    assert "<" not in markdown

    printed = [flaketui(command, "results.jsonl").stdout for command in ("report", "gate")]
    for each in (markdown, *printed, flaketui("quarantine", "list").stdout):
        assert len(each) < 30_000
        assert not set(each) & set("\x1b\x07\x9b\r\u202e")
    assert (
        json.loads(flaketui("report", "results.jsonl", "--json", "-").stdout)["cases"][0]["id"]
        == text
    )


@given(st.text(st.sampled_from(r"ab1 \`*_[]()<>|~$#&@:/.!-w"), min_size=1))
def test_any_text_reads_back_from_a_table_cell(text):
    tokens = inline_tokens(f"| h |\n| - |\n| ({escaped(text)}) |")
    assert {token.type for token in tokens} == {"text"}
    assert as_read(tokens) == f"h({text})"


def test_no_line_of_a_log_starts_with_a_user_s_text(flaketui):
    rows = case("::error::x\n::warning::y", "F", message="\n::set-output z")
    for command in ("report", "gate"):
        lines = flaketui(command, records(rows, "::r.jsonl")).stdout.splitlines()
        assert any("::error" in line for line in lines)
        assert not any(line.lstrip().startswith("::") for line in lines)
