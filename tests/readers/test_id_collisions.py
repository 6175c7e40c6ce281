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


@pytest.mark.parametrize("runner", ["jest tests", "vitest tests"])
def test_a_title_used_twice_in_one_file_is_two_cases(runner):
    loaded = read(report(runner, case("a", "t", FAILURE) + case("a", "t")))
    assert (outcomes(loaded), loaded.warnings) == ({"a::t": "F", "a::t #2": "P"}, [])
