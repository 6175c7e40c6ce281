import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.triage.typed import list_text, parse_list, parse_share


@pytest.mark.parametrize(
    ("typed", "share"),
    [("0.8", 0.8), ("0,8", 0.8), ("57 %", 0.57), ("8/10", 0.8), ("2/3", 0.666666)],
)
def test_shares_as_people_type_them(typed, share):
    assert parse_share("It", typed) == share


@pytest.mark.parametrize("typed", ["", "80", "-1", "nan", "1/0", "most"])
def test_what_is_no_share_is_refused(typed):
    with pytest.raises(FlaketuiError, match="from 0 to 1"):
        parse_share("It", typed)


def test_lists_survive_a_form():
    items = ["a/*", "t[1, 2]", 'say "hi"', r"\d{1,3}"]
    assert parse_list(list_text(items)) == items
