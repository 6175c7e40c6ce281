import json
import re
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from flaketui.reports.formats.github import SUMMARY_BYTES
from tests.support import AWKWARD_TEXTS, case, entry, records, trials, write


@pytest.fixture
def summary(tmp_path, monkeypatch):
    path = tmp_path / "summary.md"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    return path


def annotations(log):
    """As the runner reads them: the kind, the properties and the message."""
    return [
        (kind, dict(map(unquote, each.split("=", 1)) for each in said.split(",")), unquote(message))
        for kind, said, message in re.findall(r"^::(\w+) (.*?)::(.*)$", log, re.MULTILINE)
    ]


def test_the_gate_writes_a_summary_and_an_annotation_for_each_finding(flaketui, summary):
    write("quarantine.toml", entry("noisy"))
    result = flaketui("gate", records(trials(broken="FF", noisy="PF", down="EE")))
    assert result.exit_code == 1
    assert "## RED: 1 broken not quarantined" in summary.read_text("utf-8")
    assert [(kind, said["title"]) for kind, said, _ in annotations(result.stderr)] == [
        ("error", "flaketui: red (failure)"),
        ("warning", "flaketui: undecided (max_error_rate)"),
        ("warning", "flaketui: undecided (mostly_errored)"),
        ("notice", "flaketui: note (quarantined)"),
    ]


def test_each_problem_is_one_annotation_at_the_line_that_failed(flaketui, summary):
    write("shop/cart.py", "")
    rows = [case(f"a{n}", "F", message="OSError: no database")[0] for n in range(150)]
    trace = '  File "/ci/shop/cart.py", line 7, in total'
    rows += case("total", "F", message="assert 3 == 4", trace=trace)
    [(_, _, outage), (_, said, bug)] = annotations(flaketui("gate", records(rows)).stderr)
    assert outage.startswith("OSError: no database (150 tests)")
    assert ("assert 3 == 4" in bug, said["file"], said["line"]) == (True, "shop/cart.py", "7")


def test_json_on_standard_output_is_alone_there(flaketui, summary):
    result = flaketui("gate", records(trials(a="F")), "--json", "-")
    assert json.loads(result.stdout)["gate"]["ruling"] == "red"
    assert len(annotations(result.stderr)) == 1


@pytest.mark.parametrize("name", ["GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"])
def test_elsewhere_or_when_turned_off_it_writes_neither(flaketui, summary, monkeypatch, name):
    monkeypatch.setenv(name, "")
    result = flaketui("gate", records(trials(a="F")))
    assert (result.exit_code, result.stderr, summary.exists()) == (1, "", False)


@pytest.mark.parametrize(
    ("name", "file", "found"),
    [
        ("a", "/builds/shop/tests/a,b.py", "tests/a,b.py"),
        ("a", "C:\\shop\\tests\\a,b.py", "tests/a,b.py"),
        ("tests.test_cart.TestSum::test_empty", None, "tests/test_cart.py"),
        ("a", "../home/gitconfig", None),
        ("a", "no\0such", None),
    ],
)
def test_an_annotation_names_the_case_s_file_in_the_repo(flaketui, summary, name, file, found):
    write("tests/a,b.py", "")
    write("tests/test_cart.py", "")
    [(_, said, _)] = annotations(flaketui("gate", records(case(name, "F", file=file))).stderr)
    assert said.get("file") == found


@pytest.mark.parametrize(("cases", "last"), [(10, "c9: broken"), (25, "And 16 more findings")])
def test_there_are_ten_annotations_of_a_kind_at_most(flaketui, summary, cases, last):
    result = flaketui("gate", records(trials(**{f"c{n}": "F" for n in range(cases)})))
    messages = [message for _, _, message in annotations(result.stderr)]
    assert (len(messages), messages[-1].startswith(last)) == (10, True)


def test_a_summary_is_cut_to_the_room_that_the_step_has_left(flaketui, summary):
    summary.write_bytes(b"x" * (SUMMARY_BYTES - 3000))
    records(trials(**{f"漢字{n}": "F" for n in range(200)}))
    for _ in range(3):
        assert flaketui("gate", "results.jsonl").exit_code == 1
    assert summary.stat().st_size <= SUMMARY_BYTES
    added = summary.read_text("utf-8").lstrip("x")
    assert "## RED: 200 broken" in added
    assert " |\n\n**The rest does not fit" in added


def test_a_summary_that_cannot_be_written_leaves_the_ruling_alone(flaketui, summary):
    summary.mkdir()
    result = flaketui("gate", records(trials(a="P")))
    [(kind, _, message)] = annotations(result.stderr)
    assert (result.exit_code, kind, str(summary) in message) == (0, "warning", True)


@pytest.mark.parametrize("text", [*AWKWARD_TEXTS, "a\n::add-mask::b", "100%0A::error::b"])
def test_users_text_stays_text(flaketui, summary, text):
    result = flaketui("gate", records(case(text, "PF", output=text, variant=text)))
    [(_, _, message)] = annotations(result.stderr)
    assert "\n" not in message
    tokens = MarkdownIt("gfm-like").parse(summary.read_text("utf-8"))
    assert {child.type for token in tokens for child in token.children or ()} <= {
        "text",
        "code_inline",
    }
