import pytest

from tests.support import REAL_DATA, case, needs_real_data, records

EXPECTED = [{"name": "look", "arguments": {}}, {"name": "book", "arguments": {"seat": "window"}}]


def booking(outcomes, seat):
    calls = [{"name": "book", "arguments": {"seat": seat}}] if seat else []
    transcript = [{"role": "assistant", "content": "Done.", "tool_calls": calls}]
    return case("a", outcomes, expected=EXPECTED, transcript=transcript)


@pytest.mark.parametrize("command", ["report", "gate"])
def test_the_commonest_wrong_argument_is_named_and_not_what_a_pass_also_lacks(flaketui, command):
    rows = booking("P", "window") + booking("F", None) + booking("FF", "aisle")
    said = flaketui(command, records(rows)).stdout
    assert 'In 2 of 3 failures, `book` got a wrong seat (last "aisle", expected "window").' in said
    assert "`look`" not in said


def test_a_record_s_transcript_gives_its_path_and_makes_it_an_eval(flaketui):
    said = flaketui("report", records(booking("FFF", "aisle"))).stdout
    assert "✗3  book" in said
    asked = flaketui("report", records(case("a", "FFF", input="Why?", message="no"))).stdout
    assert "3 failures in 1 case" in asked


def test_of_many_failures_only_those_that_were_read_are_counted(flaketui):
    said = flaketui("gate", records(booking("F" * 20, "window"))).stdout
    assert "In 8 of the last 8 failures, an expected call of `look` is missing." in said


@needs_real_data
def test_a_report_on_a_real_agent_says_why_and_all_lists_every_path(flaketui):
    path = str(REAL_DATA / "answers" / "tau_airline_transcripts.jsonl")
    said = flaketui("report", path).stdout
    assert "In 4 of 4 failures, `book_reservation` got a wrong nonfree_baggages" in said
    assert len(said.splitlines()) <= 100
    assert "airline-10: 4 paths" not in said
    assert "airline-10: " in flaketui("report", path, "--all").stdout.partition("\nPaths\n")[2]
