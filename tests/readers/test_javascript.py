"""Node, Jest, Vitest and Mocha: failures outside any test, and tests that share a title."""

import shutil
import subprocess

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import ctrf, evidence, junit, outcomes, read
from tests.support import write

FAILURE = '<failure message="no"/>'


def case(classname, name, inner=""):
    return f'<testcase classname="{classname}" name="{name}">{inner}</testcase>'


def report(runner, *suites):
    body = "".join(f'<testsuite name="s">{each}</testsuite>' for each in suites)
    return f'<testsuites name="{runner}">{body}</testsuites>'


def node_case(name, inner="", classname="test"):
    return f'<testcase name="{name}" time="0.1" classname="{classname}">{inner}</testcase>'


def node_suite(name, inner):
    return f'<testsuite name="{name}" time="0.1" disabled="0">{inner}</testsuite>'


def node(*parts):
    return f"<testsuites>{''.join(parts)}</testsuites>"


def outside_any_test(loaded):
    return [key.id for key, trials in loaded.results.cases.items() if trials.not_a_test]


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


def test_jest_s_load_and_hook_failures_are_no_tests_and_count_once():
    hook = " Test execution failure: could be caused by test hooks like 'afterAll'."
    as_json = '<failure>{"message":"","stack":"Error: no db"}</failure>'
    unloaded = [case("Test suite failed to run", "a.js", each) for each in ("<error/>", as_json)]
    hooked = case(hook, hook, as_json)
    loaded = read(report("jest tests", hooked, hooked, "".join(unloaded)))
    assert (list(outcomes(loaded).values()), loaded.warnings) == (["FF", "F"], [])
    assert outside_any_test(loaded) == [key.id for key in loaded.results.cases]
    assert evidence(loaded)[0][1:3] == ("no db", "Error")


def test_a_jest_test_outside_any_describe_has_no_leading_space():
    assert outcomes(read(report("jest tests", case(" top", " top")))) == {"top::top": "P"}


def test_vitest_s_failed_describes_are_no_tests():
    testcases = [
        case("a.ts", "api", FAILURE),
        case("a.ts", "api > db > never", "<skipped/>"),
        case("a.ts", "last", FAILURE),
        case("a.ts", "db", FAILURE),
        case("a.ts", "empty", '<failure message="No test found in suite empty"/>'),
        case("a.ts", "a.ts", FAILURE),
    ]
    loaded = read(report("vitest tests", "".join(testcases)))
    assert outside_any_test(loaded) == ["a.ts::db", "a.ts::empty", "a.ts::a.ts"]


def test_mocha_s_runs_have_a_time():
    [run] = read(junit('timestamp="Fri, 25 Dec 2026 08:39:18 GMT"', a="P")).results.runs
    assert run.time.isoformat() == "2026-12-25T08:39:18+00:00"


@pytest.mark.parametrize(
    "written",
    [
        *(
            report(runner, case("test", "t", FAILURE) + case("test", "t"))
            for runner in ("jest tests", "vitest tests", "Mocha Tests")
        ),
        node(node_case("t", FAILURE), node_case("t")),
        ctrf(
            *({"suite": "test", "name": "t", "status": s} for s in ("failed", "passed")),
            tool="jest",
        ),
    ],
    ids=["jest", "vitest", "mocha", "node", "ctrf"],
)
def test_a_title_used_twice_is_warned_of_and_is_no_retry(written):
    loaded = read(written)
    [warning], [trials] = loaded.warnings, loaded.results.cases.values()
    assert ("share an id" in warning, "test::t." in warning, trials.origins) == (True, True, b"pp")


@pytest.mark.parametrize("files", [("", ""), ('file="/r/a/t.js"', 'file="/r/b/t.js"')])
def test_an_id_and_its_warning_are_the_same_however_the_suite_is_split(files):
    suites = junit(files[0], same="P", a="P"), junit(files[1], same="F", b="P")
    write("whole/1.xml", f'<testsuites name="jest tests">{"".join(suites)}</testsuites>')
    for number, suite in enumerate(suites):
        write(f"shards/{number}.xml", f'<testsuites name="jest tests">{suite}</testsuites>')
    for folder in ("whole", "shards"):
        loaded = load([folder])
        assert outcomes(loaded) == {"s::same": "PF", "s::a": "P", "s::b": "P"}
        [warning] = loaded.warnings
        assert "s::same. Set JEST_JUNIT_CLASSNAME" in warning


@pytest.mark.parametrize(
    ("second", "is_warned_of"),
    [
        ('file="/repo/b.js" timestamp="2026-12-01T10:01:00"', True),
        ('file="D:\\ci\\a.js" timestamp="2026-12-01T10:01:00"', False),
        ('file="/repo/b.js" timestamp="2026-12-02T10:00:00"', False),
    ],
    ids=["another file", "another root", "moved since"],
)
def test_one_test_seen_twice_is_no_namesake(second, is_warned_of):
    write("out/1.xml", junit('file="/repo/a.js" timestamp="2026-12-01T10:00:00"', t="P"))
    write("out/2.xml", junit(second, t="F"))
    assert bool(load(["out"]).warnings) == is_warned_of
