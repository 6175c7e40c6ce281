import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.stats.intervals import wilson
from flaketui.model.text import one_line, visible
from flaketui.model.words import at_least, interval, percent, quarantine_command


@pytest.mark.parametrize(
    ("passes", "trials", "shown"),
    [
        (0, 10, "0–28%"),
        (7, 10, "40–89%"),
        (10, 10, "72–100%"),
        (72, 72, "94–100%"),
        (73, 73, "95–100%"),
        (5000, 5000, "99–100%"),
        (0, 5000, "0–1%"),
    ],
)
def test_an_interval_never_claims_more_than_it_shows(passes, trials, shown):
    assert interval(*wilson(passes, trials)) == shown


def test_rounding_never_makes_a_certainty():
    assert [percent(share) for share in (0.001, 0.5, 0.999)] == ["<1%", "50%", ">99%"]
    assert at_least(0.9499) == "at least 94%"


@given(st.text(st.characters(max_codepoint=0x200)))
def test_no_control_character_survives(text):
    assert not any(c < " " or "\x7f" <= c <= "\x9f" for c in one_line(text))
    assert visible(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("case", ["a b", "it's", "$(rm x)", "t[1-2]", "--help"])
def test_a_printed_command_passes_the_id_as_one_argument(case):
    words = shlex.split(quarantine_command("renew", case))
    assert words[3:] == (["--", case] if case.startswith("-") else [case])
