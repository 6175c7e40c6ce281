import json

import pytest
from markdown_it import MarkdownIt

from tests.support import REAL_DATA, case, history, needs_real_data, records, write

HOSTILE = "```\n# Title <script>x</script> [a](http://x) ![b](http://x) \x1b[31m\n|a|"


def booking(outcome, seat, **fields):
    call = {"name": "book", "arguments": {"flight": "A1", "seat": seat}}
    return case(
        "book",
        outcome,
        input="Book me a window seat.",
        expected=[{"name": "book", "arguments": {"flight": "A1", "seat": "window"}}],
        context=[{"id": f"{seat}-seats", "text": "A seat map."}],
        transcript=[{"role": "assistant", "content": "", "tool_calls": [call]}],
        output="You're welcome!",
        **fields,
    )


@pytest.fixture
def show(flaketui):
    def shown(*arguments):
        result = flaketui("show", *map(str, arguments))
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return shown


def test_it_says_why_an_agent_failed(show):
    text = show("book", records(booking("P", "window") + booking("F", "aisle")))
    assert "Book me a window seat." in text
    assert 'seat: "aisle", expected "window"' in text
    assert "At step 1, both call book, with different arguments." in text
    assert "Only the pass retrieved:\n\n```text\nwindow-seats" in text
    assert "sampling" not in text
    assert "## Problems" not in text


def test_json_has_whole_trials_and_every_distinct_answer(show):
    rows = booking("P", "window") + booking("FF", "aisle", message="wrong seat")
    shown = json.loads(show("book", records(rows), "--json", "-"))
    assert (shown["id"], shown["input"]) == ("book", "Book me a window seat.")
    assert [each["transcript"] for each in shown["trials"]] == [each["transcript"] for each in rows]
    assert [(each["title"], each["failures"]) for each in shown["problems"]] == [("wrong seat", 2)]
    answers = [(each["outcome"], each["count"], each["outputs"]) for each in shown["answers"]]
    assert answers == [("fail", 2, ["You're welcome!"]), ("pass", 1, ["You're welcome!"])]


def test_the_question_is_the_newest_whatever_order_the_trials_were_read_in(show):
    rows = history("a", "P" * 8 + "F" * 8, input="Be thorough.", output="Two days.", model="m1")
    newer = [row | {"input": "Be brief.", "output": "Sure.", "model": "m2"} for row in rows[8:]]
    text = show("a", records(newer + rows[:8]))
    assert "## Asked\n\n```text\nBe brief." in text
    assert "**pass ×8**, before the change\n\n```text\nTwo days." in text


def test_a_test_is_found_by_its_node_id_in_the_usual_folders(show):
    failure = '<failure message="KeyError: 1">shop/tax.py:12: in rate\nE   KeyError: 1</failure>'
    test = f'<testcase classname="tests.test_tax" name="test_rate">{failure}</testcase>'
    write("reports/junit.xml", f'<testsuite name="pytest">{test}</testsuite>')
    text = show("tests/test_tax.py::test_rate")
    assert "shop/tax.py:12: in rate" in text
    assert "## Answers" not in text


def test_a_test_is_found_by_its_own_name_if_no_other_has_it(flaketui):
    ids = "tax::test_rate[de]", "tax::test_sum", "cart::test_sum"
    results = records([{"case": each, "outcome": "fail"} for each in ids])
    assert "tax::test_rate[de]" in flaketui("show", "test_rate[de]", results).stdout
    assert flaketui("show", "test_sum", results).exit_code == 2
    assert 'mean "tax::test_rate[de]"' in flaketui("show", "test_rate", results).stderr


def test_an_unknown_case_is_refused_with_the_nearest(flaketui):
    result = flaketui("show", "bok", records(booking("F", "aisle")))
    assert (result.exit_code, 'Did you mean "book"?' in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "value",
    [
        5,
        HOSTILE,
        {"role": 5},
        [None, [], {"role": None, "content": {"a": 1}, "tool_calls": 7}],
        [{"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{bad"}}]}],
        [{"role": HOSTILE, "tool_calls": [{"name": HOSTILE, "arguments": {HOSTILE: HOSTILE}}]}],
    ],
    ids=["number", "text", "object", "odd messages", "broken arguments", "hostile names"],
)
def test_malformed_and_hostile_evidence_stays_text(show, value):
    fields = dict.fromkeys(("input", "expected", "context", "transcript"), value)
    fields |= dict.fromkeys(("output", "message", "trace"), HOSTILE)
    text = show(HOSTILE, records(case(HOSTILE, "PF", **fields)))
    html = MarkdownIt().render(text)
    assert "&lt;script&gt;" in html
    assert not any(markup in html for markup in ("<script", "<a ", "<img", "\x1b"))
    assert html.count("<h1>") == 1


def test_huge_evidence_is_abridged(show):
    transcript = [{"role": "user", "content": f"message {number}"} for number in range(5_000)]
    rows = case("a", "F", transcript=transcript, output="word " * 200_000, trace="at x\n" * 200_000)
    text = show("a", records(rows))
    assert len(text) < 100_000
    assert "message 0\n" in text
    assert "message 4999\n" in text


@needs_real_data
def test_it_names_the_wrong_argument_of_a_real_agent(show):
    text = show("airline-00", REAL_DATA / "answers" / "tau_airline_transcripts.jsonl")
    assert text.count("nonfree_baggages: 1, expected 0") == 4


def test_its_json_among_the_results_is_not_taken_for_unread_results(flaketui):
    records([{"case": "a", "outcome": "pass"}], "results/trials.jsonl")
    flaketui("show", "a", "results", "--json", "results/a.json")
    assert flaketui("gate", "results").exit_code == 0


@pytest.mark.parametrize(
    ("one", "other", "heading", "worst"),
    [
        ({"suite": "x"}, {"suite": "y"}, "Suites", "suite: `y`"),
        ({"variant": "x"}, {"variant": "y"}, "Variants", "variant: `y`"),
        ({"suite": "x"}, {"suite": "y", "variant": "z"}, "Suites and variants", "variant: `y, z`"),
    ],
)
def test_cases_that_share_an_id_are_named_by_what_differs(show, one, other, heading, worst):
    text = show("a", records(case("a", "P", **one), "1.jsonl"), records(case("a", "F", **other)))
    assert f"## {heading}\n" in text
    assert worst in text
