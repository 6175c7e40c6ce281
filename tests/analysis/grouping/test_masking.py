import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.grouping.masking import shareable
from flaketui.model.failure import Failure


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Timed out after 30.5 s\nwhile reading alice", "Timed out after #"),
        ("'NoneType' object has no attribute", "# object has no attribute"),
        ("KeyError: 'alice'", "KeyError: #"),
        ('Can\'t find "alice" in the list', "Can't find # in the list"),
        ("bad name 'o'alice said", "bad name #"),
        ('bad text "it was\nalice"', "bad text #"),
        ("bad bytes b'alice'", "bad bytes #"),
        ("bad name “alice”", "bad name #"),
        ("assert alice == bob", "assert #"),
        ("expected:<alice> but was:<bob>", "expected #"),
        ("alice != bob", "# != #"),
        ("no user with name=alice", "no user with name= #"),
        ("cannot mail alice@example.com from /home/alice", "cannot mail # from #"),
    ],
)
def test_values_are_masked(message, kept):
    assert shareable(Failure("Error", message, "a trace")) == Failure("Error", kept)


@given(st.lists(st.sampled_from([*"'\"([=:/1#. \n", "a", "b", " got ", "!=", "…"])).map("".join))
def test_a_masked_failure_stays_the_same(message):
    once = shareable(Failure(None, message))
    assert shareable(once) == once
