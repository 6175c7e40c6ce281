import pytest

from flaketui.analysis.grouping.outputs import (
    default_pair,
    distinct_outputs,
    message_groups,
    output_groups,
)
from tests.support import case, workspace


def verdict(rows):
    [only] = workspace(rows).ruling.verdicts
    return only


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Conn at 0x7f3a2c10d5e0> closed", "<Conn at 0x7f99aa01bb20> closed"),
        ("demo.Order@1b6d3586 is stale", "demo.Order@4554617c is stale"),
        ("refused by 127.0.0.1:53211", "refused by 127.0.0.1:40888"),
        ("at 2026-12-25T08:37:51.540+00:00", "at 2026-12-26T09:00:01.001+00:00"),
        ("[08:37:51] gave up after 5.02s", "[09:12:03] gave up after 5003 ms"),
        ("no /tmp/pytest-of-ci/pytest-3/a0/x.db", "no /tmp/pytest-of-ci/pytest-41/a0/x.db"),
        ("no /private/var/folders/zz/T/tmpa1", "no /var/folders/qq/T/tmpb2"),
        (r"no C:\Users\ci\AppData\Local\Temp\tmpa1", r"no C:\Users\ci\AppData\Local\Temp\tmpb2"),
    ],
)
def test_messages_that_differ_only_in_noise_group_together(one, other):
    flaky = verdict(case("a", "F", message=one) + case("a", "F", message=other))
    assert [group.count for group in message_groups(flaky)] == [2]
    assert [group.count for group in output_groups(flaky)] == [2]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("assert 3 == 4", "assert 5 == 4"),
        ("HTTP 500", "HTTP 404"),
        ("src/tmp/a.py", "src/tmp/b.py"),
    ],
)
def test_messages_that_really_differ_stay_apart(one, other):
    assert (
        len(message_groups(verdict(case("a", "F", message=one) + case("a", "F", message=other))))
        == 2
    )


def test_outputs_are_counted_on_their_raw_text():
    said = ["at 10:00:00", "at 11:00:00", "at 11:00:00 "]
    flaky = verdict([row for text in said for row in case("a", "P", output=text)] + case("a", "E"))
    assert distinct_outputs(flaky) == 3


def test_the_default_diff_is_the_most_common_pass_against_the_most_common_failure():
    groups = output_groups(
        verdict(
            case("a", "P", output="rare pass")
            + case("a", "EEEEE", message="timeout")
            + case("a", "F", output="rare failure")
            + case("a", "FFF", output="usual failure")
            + case("a", "PP", output="usual pass")
        )
    )
    assert [groups[index].text for index in default_pair(groups)] == ["usual pass", "usual failure"]


def test_among_equally_common_passes_the_one_most_like_the_failure_is_taken():
    rows = case("a", "P", output="Nothing alike") + case("a", "P", output="It takes 30 days")
    groups = output_groups(verdict(rows + case("a", "F", output="It takes 60 days")))
    assert groups[default_pair(groups)[0]].text == "It takes 30 days"
