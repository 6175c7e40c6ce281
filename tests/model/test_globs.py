from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from flaketui.model.globs import GlobIndex, Globs

IDS = st.text("ab", max_size=8)
PATTERNS = st.text("aab*", max_size=8)


@given(PATTERNS, IDS)
def test_a_star_means_what_it_means_in_a_shell(pattern, case):
    assert Globs([pattern]).matches(case) == fnmatchcase(case, pattern)


@given(st.lists(st.lists(PATTERNS, min_size=1, max_size=2), min_size=7, max_size=20), IDS)
def test_the_index_finds_all_that_match(patterns, case):
    every = list(map(Globs, patterns))
    expected = [position for position, each in enumerate(every) if each.matches(case)]
    assert GlobIndex(every).positions(case) == expected


def test_the_index_knows_every_spelling_of_an_id():
    index = GlobIndex([Globs([f"tests.test_{number}::test_x[?]*"]) for number in range(20)])
    assert index.positions("tests\\test_12.py::test_x[?]") == [12]
    assert index.positions("tests.test_12::test_x[a]") == []
