import shutil
import subprocess

import pytest

from tests.readers.formats.junit.samples import (
    FAILURE,
    node,
    node_case,
    node_suite,
    outside_any_test,
)
from tests.readers.samples import outcomes, read
from tests.support import write


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_what_node_really_writes():
    write(
        "test/a.test.mjs",
        """import { describe, it } from 'node:test';
        const fail = () => { throw new Error('no') };
        describe('cart', () => { it('works', () => {}); describe('tax', () => it('works', fail)) });
        describe('shop', () => { it('says "hi"', () => {}); it.todo('later', fail) });
        describe('unbuilt', fail);
        it('index.js', fail);""",
    )
    write("test/load.test.mjs", "import './absent.mjs';")
    ran = subprocess.run(["node", "--test", "--test-reporter=junit"], capture_output=True)
    loaded = read(ran.stdout)
    unbuilt, unloaded = outside_any_test(loaded)
    assert (unbuilt, unloaded.endswith("load.test.mjs")) == ("test::unbuilt", True)
    assert outcomes(loaded) == {
        "cart::works": "P",
        "cart.tax::works": "F",
        'shop::says "hi"': "P",
        "shop::later": "S",
        "test::index.js": "F",
        unbuilt: "F",
        unloaded: "F",
    }
    assert loaded.warnings == []


@pytest.mark.parametrize(("classname", "quote"), [("test", "&amp;quot;"), ("a.b", "&quot;")])
def test_old_and_new_node_give_one_id(classname, quote):
    inner = node_suite("b", node_case(f"{quote}t{quote}", classname=classname))
    assert outcomes(read(node(node_suite("a", inner)))) == {'a.b::"t"': "P"}


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("/repo/a.test.mjs", 'type="testCodeFailure" message="test failed"'),
        ("test/a.test.mjs", 'type="testTimeoutFailure" message="test timed out after 10ms"'),
        ("C:\\repo\\a.test.ts", 'type="hookFailed" message="no"'),
    ],
)
def test_node_s_failure_of_a_whole_file_is_no_test(name, failure):
    failed = node_case(name, f"<failure {failure}/>")
    loaded = read(node(node_case("t"), f'<undefined name="root">{failed}</undefined>'))
    assert outside_any_test(loaded) == [f"test::{name}"]


@pytest.mark.parametrize(("inner", "total", "exit_code"), [("", 0, 0), ("", 1, 3), (FAILURE, 2, 1)])
def test_a_node_parent_that_failed_by_itself_is_not_green(flaketui, inner, total, exit_code):
    totals = f"<!-- fail {total} -->\n<!-- cancelled 0 -->"
    write("junit.xml", node(node_suite("parent", node_case("child", inner)), totals))
    result = flaketui("gate", "junit.xml")
    assert (result.exit_code, "incomplete" in result.stderr) == (exit_code, exit_code == 3)
