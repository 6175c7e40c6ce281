import json
import os

import pytest

from flaketui.readers.paths import load
from tests.readers.formats.junit.samples import FAILURE, case, node, node_case, report
from tests.readers.samples import ctrf, junit, outcomes, read
from tests.support import write


@pytest.mark.parametrize(
    "written",
    [
        report("Mocha Tests", case("test", "t", FAILURE) + case("test", "t")),
        node(node_case("t", FAILURE), node_case("t")),
        ctrf(
            *({"suite": "test", "name": "t", "status": s} for s in ("failed", "passed")),
            tool="jest",
        ),
    ],
    ids=["mocha", "node", "ctrf"],
)
def test_a_title_used_twice_is_warned_of_and_is_no_retry(written):
    loaded = read(written)
    [warning], [trials] = loaded.warnings, loaded.results.cases.values()
    assert ("share an id" in warning, "test::t." in warning, trials.origins) == (True, True, b"pp")


def by_suite(*paths):
    loaded = load(paths)
    assert loaded.warnings == []
    cases = loaded.results.cases.items()
    return {
        key.suite: "".join(sorted(own.outcomes.decode())) for key, own in cases if key.id == "s::t"
    }


def jest(*suites):
    return f'<testsuites name="jest tests">{"".join(suites)}</testsuites>'


def test_without_files_the_warning_is_the_same_however_the_suite_is_split():
    suites = junit(t="P", a="P"), junit(t="F", b="P")
    write("whole/1.xml", jest(*suites))
    for number, suite in enumerate(suites):
        write(f"shards/{number}.xml", jest(suite))
    for folder in ("whole", "shards"):
        loaded = load([folder])
        [warning] = loaded.warnings
        assert (outcomes(loaded)["s::t"], "s::t." in warning) == ("PF", True)


@pytest.mark.parametrize("root", ["", "./", "/ci/repo/", "D:\\ci\\"])
def test_the_file_is_the_suite_however_the_tests_are_split(root):
    suites = (
        junit(f'file="{root}a/t.js"', t="P", a="P"),
        junit(f'file="{root}b/t.js"', t="F", b="P"),
    )
    write("whole/1.xml", jest(*suites))
    for number, suite in enumerate(suites):
        write(f"shards/{number}.xml", jest(suite))
    assert by_suite("whole") == by_suite("shards") == {"a/t.js": "P", "b/t.js": "F"}
    for paths in (["whole", "shards/0.xml"], ["shards/0.xml", "whole"]):
        assert by_suite(*paths) == {"a/t.js": "PP", "b/t.js": "F"}


def test_a_history_of_shards_is_split_in_any_order():
    for file, outcome in (("a.js", "P"), ("b.js", "F")):
        for day in (1, 2, 3):
            stamp = f'file="{file}" timestamp="2026-12-0{day}T10:00:00"'
            write(f"out/{file}/{day}.xml", junit(stamp, t=outcome))
    assert by_suite("out") == {"a.js": "PPP", "b.js": "FFF"}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ('file="/repo/b.js" timestamp="2026-12-01T10:01:00"', {"a.js": "P", "b.js": "F"}),
        ('file="D:\\ci\\a.js" timestamp="2026-12-01T10:01:00"', {"": "FP"}),
        ('file="/repo/b.js" timestamp="2026-12-02T10:00:00"', {"": "FP"}),
    ],
    ids=["another file", "another root", "moved since"],
)
def test_one_test_seen_twice_is_one_case(second, expected):
    write("out/1.xml", junit('file="/repo/a.js" timestamp="2026-12-01T10:00:00"', t="P"))
    write("out/2.xml", junit(second, t="F"))
    assert by_suite("out") == expected


def test_ctrf_s_files_are_suites_too():
    tests = [{"suite": "s", "name": "t", "filePath": s, "status": s} for s in ("passed", "failed")]
    assert by_suite(write("ctrf.json", json.dumps(ctrf(*tests)))) == {"passed": "P", "failed": "F"}


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (["package.json"], {"libs/api": "F", "libs/web": "P"}),
        (["pom.xml"], {"libs/api": "F", "libs/web": "P"}),
        (["package.json", ".git"], {"": "FP"}),
        ([], {"": "FP"}),
    ],
)
def test_the_package_is_the_suite(marks, expected):
    os.makedirs(".git", exist_ok=True)
    for package, outcome in (("api", "F"), ("web", "P")):
        write(f"libs/{package}/build/junit.xml", junit(t=outcome))
        for mark in marks:
            write(f"libs/{package}/{mark}", "{}")
    assert by_suite("libs/*/build") == expected


@pytest.mark.parametrize("runner", ["jest tests", "vitest tests"])
def test_a_title_used_twice_in_one_file_is_two_cases(runner):
    loaded = read(report(runner, case("a", "t", FAILURE) + case("a", "t")))
    assert (outcomes(loaded), loaded.warnings) == ({"a::t": "F", "a::t #2": "P"}, [])
