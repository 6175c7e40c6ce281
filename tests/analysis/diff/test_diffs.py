import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.diff.call_diff import call_diff
from flaketui.analysis.diff.json_diff import json_diff
from flaketui.analysis.diff.route_diff import route_diff
from flaketui.analysis.diff.word_diff import word_diff

texts = st.lists(st.sampled_from(["the", "cat", "cart", " ", "  ", "\n", ".", "é", "漢"])).map(
    "".join
)


def changes(old, new):
    return [tuple(piece) for piece in word_diff(old, new) if not piece.same]


@given(texts, texts)
def test_a_word_diff_loses_and_invents_nothing(old, new):
    pieces = word_diff(old, new)
    assert "".join(piece.old for piece in pieces) == old
    assert "".join(piece.new for piece in pieces) == new


def test_whole_words_change():
    assert changes("Free for 30 days [doc-7].", "Free for a month.") == [
        ("30 days [doc-7]", "a month")
    ]
    assert changes("the cat sat down", "the cart sat down") == [("cat", "cart")]
    assert changes("```json", "Here: ```json") == [("", "Here: ")]
    assert changes("返品は三十日です", "返品は六十日です") == [("三", "六")]


def test_one_word_is_found_in_a_megabyte_of_looping_output():
    loop = "and then again " * 35_000
    assert changes(f"{loop}yes {loop}", f"{loop}no {loop}") == [("yes", "no")]


def test_megabytes_that_differ_throughout_are_still_whole():
    old, new = (" ".join(str(i * step % 977) for i in range(250_000)) for step in (7, 11))
    assert "".join(piece.new for piece in word_diff(old, new)) == new


def test_json_is_compared_by_structure():
    old = {"a": 1, "tags": ["x", "y"], "deep": {"odd key": True}, "gone": None}
    new = {"deep": {"odd key": 1}, "tags": ["new", "x", "y"], "a": 1}
    assert json_diff(json.dumps(old), json.dumps(new, indent=2)) == [
        ("$.tags[0]", None, '"new"'),
        ('$.deep["odd key"]', "true", "1"),
        ("$.gone", "null", None),
    ]


def test_spacing_and_key_order_are_no_change():
    assert json_diff('{"a": 1, "b": 2}', '{"b":2,"a":1}') == []


@pytest.mark.parametrize(
    "other", ["text", "3", "[1]", '```json\n{"a": 1}\n```', pytest.param("[" * 100_000, id="deep")]
)
def test_anything_else_is_left_to_the_word_diff(other):
    assert json_diff('{"a": 1}', other) is None


@given(st.text("abc"), st.text("abc"))
def test_a_route_diff_loses_and_invents_no_call(old, new):
    stretches = route_diff(old, new)
    assert "".join(each.tool * each.old for each in stretches) == old
    assert "".join(each.tool * each.new for each in stretches) == new


def test_a_diff_of_listed_calls_never_cuts_across_them():
    old = 'find({"order": 7})\ncheck({"order": 7})\nrefund({"order": 7})'
    new = 'find({"order": 7})\nrefund({"order": 8})\nmail({"order": 7})'
    assert [tuple(piece) for piece in call_diff(old, new) if not piece.same] == [
        ('check({"order": 7})', ""),
        ("7", "8"),
        ("", 'mail({"order": 7})'),
    ]
    assert call_diff("Plain words.", new) is None


def test_nor_does_a_diff_of_calls_in_json():
    check, refund = ({"name": name, "arguments": {"order": 7}} for name in ("check", "refund"))
    other = refund | {"arguments": {"order": 8}}
    changes = json_diff(json.dumps([check, refund]), json.dumps([other, {**check, "name": "mail"}]))
    assert [change.path for change in changes] == ["$[0]", "$[0].arguments.order", "$[1]"]
