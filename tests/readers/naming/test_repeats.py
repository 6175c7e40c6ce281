import pytest

from flaketui.model.trial import Trial
from flaketui.readers.naming.repeats import without_addresses


def ids(*names):
    return [trial.case for trial in without_addresses([Trial(name, "pass") for name in names])]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eq #<Conn:0x0000563b9f20b7c0 @a=1>", "eq #<Conn:0x... @a=1>"),
        ("t[<function f at 0x7f41aa03d918>]", "t[<function f at 0x...>]"),
        ("Test/(*int)(0xc000012345)", "Test/(*int)(0x...)"),
        ("[1] shop.Cart@1b6d3586", "[1] shop.Cart@..."),
        ("parses 0xdeadbeefdeadbeef", "parses 0xdeadbeefdeadbeef"),
        ("mails Ann@123456.com", "mails Ann@123456.com"),
    ],
)
def test_an_address_is_no_part_of_an_id(name, expected):
    assert ids(name) == [expected]


def test_tests_that_differ_only_by_an_address_stay_apart():
    assert ids("A@1b6d3586", "A@2c7e4697", "A@1b6d3586") == ["A@...", "A@... #2", "A@..."]
