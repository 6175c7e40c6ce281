import pytest

from flaketui.readers.paths import load
from tests.readers.samples import junit, outcomes, zipped
from tests.support import records, trials, write

STAMP = 'timestamp="2026-12-01T10:00:00"'


def timed(attributes, name, *seconds, inner=""):
    body = "".join(f'<testcase name="a" time="{each}">{inner}</testcase>' for each in seconds)
    return f'<testsuite name="{name}" {attributes}>{body}</testsuite>'


@pytest.mark.parametrize(
    ("stamp", "expected", "said"),
    [
        ("2026-12-01T10:00:00.123", "P", "counted once"),
        ("2026-12-01T10:00:00", "PP", "both count"),
        ("", "PP", ""),
    ],
)
def test_equal_bytes_are_one_report_when_the_timestamp_proves_it(stamp, expected, said):
    for folder in "ab":
        write(f"{folder}/junit.xml", junit(f'timestamp="{stamp}"', a="P"))
    loaded = load(["a", "b"])
    assert outcomes(loaded) == {"s::a": expected}
    assert [said in warning for warning in loaded.warnings] == [True] * bool(said)
    assert len(load(["x=a", "y=b"]).results.cases) == 2


def test_a_zip_and_its_unpacked_files_count_once():
    files = {f"{number}.xml": junit(a="P") for number in range(3)}
    write("out/all.zip", zipped(files))
    for name, xml in files.items():
        write(f"out/all/{name}", xml)
    assert outcomes(load(["out"])) == {"s::a": "PPP"}


@pytest.mark.parametrize(
    ("stamp", "seconds", "copies"),
    [(STAMP, [1.3], 1), (STAMP, [0], 2), ("", [1.3], 2), ("", [0.11, 0.2, 0.31, 0.4, 0.52], 1)],
)
def test_durations_can_prove_a_copy_too(stamp, seconds, copies):
    for folder in "ab":
        write(f"out/{folder}/junit.xml", timed(stamp, "s", *seconds))
    assert load(["out"]).results.trials == copies * len(seconds)


@pytest.mark.parametrize("merged", ["out/0/all.xml", "out/9/all.xml"])
def test_a_merged_report_and_its_parts_count_once(flaketui, merged):
    parts = timed(STAMP, "s", 0.5), timed(STAMP, "t", 0.5)
    for number, part in enumerate(parts, 1):
        write(f"out/{number}/junit.xml", part)
    write(merged, f"<testsuites>{''.join(parts)}</testsuites>")
    assert outcomes(load(["out"])) == {"s::a": "P", "t::a": "P"}
    assert flaketui("gate", "out/*").exit_code == 0


def test_a_suite_with_another_result_is_no_copy():
    write("out/1.xml", timed(STAMP, "s", 0.5))
    write("out/2.xml", timed(STAMP, "s", 0.5, inner="<failure/>"))
    assert outcomes(load(["out"])) == {"s::a": "PF"}


@pytest.mark.parametrize(
    ("header", "second", "expected"),
    [({"run": "7"}, "PP", "PP"), ({"run": "7"}, "PF", "PPPF"), ({}, "PP", "PPPP")],
)
def test_a_named_run_counts_once_in_one_file_or_in_two(header, second, expected):
    sections = [[{"flaketui": 2} | header, *trials(a=each)] for each in ("PP", second)]
    assert outcomes(load([records(sections[0] + sections[1])])) == {"a": expected}
    records(sections[0], "out/1.jsonl")
    records([*sections[1], {"flaketui": 2}, *trials(b="P")], "out/2.jsonl")
    assert outcomes(load(["out"])) == {"a": expected, "b": "P"}


def test_a_run_in_a_damaged_file_does_not_hide_its_whole_copy():
    run = [{"flaketui": 2, "run": "7"}, *trials(a="F")]
    records([*run, {"flaketui": 2}, {"case": "b"}], "out/1.jsonl")
    records(run, "out/2.jsonl")
    assert outcomes(load(["out"])) == {"a": "F"}


@pytest.mark.parametrize("stamp", [STAMP, ""])
@pytest.mark.parametrize("summary", ["out/a.xml", "out/z.xml"])
def test_our_summary_is_left_out_only_beside_its_source(flaketui, stamp, summary):
    write("out/m.xml", junit(stamp, a="PF"))
    flaketui("gate", "out", "--junit", summary)
    assert outcomes(load(["out"])) == {"s::a": "PF"}
    write("out/m.xml", junit(stamp, a="PP"))
    assert sorted(outcomes(load(["out"]))["s::a"]) == list("FPPP")
