from pathlib import Path

import pytest

from flaketui.triage.locating import Location, definition, editor_command, failing_line
from tests.support import case, git, workspace, write


def located(trace):
    opened = workspace(case("a", "FP", message="no", trace=trace))
    found = failing_line(opened.ruling.verdicts.variants_of("a")[0], opened.repo)
    return found and str(found)


def test_the_innermost_frame_of_this_checkout_is_the_failing_line():
    write("tests/test_cart.py", ""), write("shop/cart.py", "")
    trace = (
        '  File "/ci/work/tests/test_cart.py", line 4, in test_total\n'
        '  File "/ci/work/shop/cart.py", line 9, in total\n'
        '  File "/ci/work/generated.py", line 1, in f\n'
        '  File "/ci/site-packages/shop/cart.py", line 2, in get\n'
    )
    assert located(trace) == "shop/cart.py:9"


def test_a_java_frame_is_found_by_the_end_of_its_path():
    git("init", "-q")
    git("add", str(write("src/test/java/com/shop/CartTest.java", "")))
    trace = "\tat com.shop.CartTest.total(CartTest.java:31)"
    assert located(trace) == "src/test/java/com/shop/CartTest.java:31"


def test_a_report_cannot_name_a_file_outside_the_project(tmp_path):
    outside = write(tmp_path / "outside.py", "")
    Path("link.py").symlink_to(outside)
    for name in (outside, "../outside.py", "link.py"):
        assert located(f'  File "{name}", line 1, in f') is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tone", '[{"id": "tone_2", "prompt": "tone"},\n {"id": "tone"}]'),
        ("tone", 'prompt = "tone"\nid = "tone"'),
        ("tone", "id,prompt in a tone\r\ntone,Hello\r\n"),
        ("tests.test_a::test_b[1]", "def test_b_more(): test_b()\ndef test_b(): ..."),
        ("shop::TestCart/empty", "// TestCart adds\nfunc TestCart(t *testing.T) {"),
    ],
)
def test_a_case_is_found_in_its_file(name, text):
    assert definition(name, Path(write("file", text))).line == 2


@pytest.mark.parametrize(
    ("editor", "words"),
    [
        ("vim", ["vim", "+7", "{}"]),
        ("'/my apps/code' --wait", ["/my apps/code", "--wait", "--goto", "{}:7"]),
        ("hx", ["hx", "{}:7"]),
    ],
)
def test_each_editor_is_given_the_line_in_its_own_way(editor, words):
    file = Path("-c {x} $(y).py")
    expected = [word.format(file.absolute()) for word in words]
    assert editor_command(editor, Location(file, 7)) == expected
