import json

import pytest
from scipy import stats

from tests.support import case, history, records, scored, write

OLD = {"fell": 10, "rose": 1, "noisy": 8, "same": 10, "gone": 10}
NEW = {"fell": 1, "rose": 10, "noisy": 5, "same": 10}


def version(cases, **fields):
    return [row for name, passes in cases.items() for row in scored(name, passes, **fields)]


@pytest.fixture
def compare(flaketui):
    return lambda *paths: json.loads(flaketui("compare", *paths, "--json", "-").stdout)


def test_flips_stand_apart_from_noise(flaketui, compare):
    paths = records(version(OLD), "old.jsonl"), records(version(NEW), "new.jsonl")
    matrix = compare(*paths)
    assert matrix["versions"] == ["old", "new"]
    assert [
        (each["id"], each["cells"][1] and each["cells"][1]["flip"]) for each in matrix["cases"]
    ] == [
        *[("fell", "worse"), ("rose", "better")],
        *[("noisy", None), ("gone", None), ("same", None)],
    ]
    significant, noise = flaketui("compare", *paths).stdout.split("within noise")
    assert "fell 10/10 1/10 ▼" in " ".join(significant.split())
    assert ("noisy" in noise, "noisy" in significant) == (True, False)


def test_the_paired_difference_has_the_t_interval_over_cases(compare):
    old, new = {f"c{n}": 10 - n % 7 for n in range(30)}, {f"c{n}": 10 - n % 11 for n in range(30)}
    [difference] = compare(records(version(old), "a/r.jsonl"), records(version(new), "b/r.jsonl"))[
        "differences"
    ]
    paired = stats.ttest_rel(
        [each / 10 for each in new.values()], [each / 10 for each in old.values()]
    )
    assert difference["ci95"] == pytest.approx(list(paired.confidence_interval()), abs=1e-6)
    assert difference["difference"] == pytest.approx(sum(difference["ci95"]) / 2, abs=1e-6)


def test_cases_that_moved_alike_still_have_an_interval(compare):
    old, new = (
        records(version({"a": 9, "b": 9}), "1.jsonl"),
        records(version({"a": 8, "b": 8}), "2.jsonl"),
    )
    low, high = compare(f"v1={old}", f"v2={new}")["differences"][0]["ci95"]
    assert low < -0.1 < 0 < high


@pytest.mark.parametrize("names", ["a", "ab"])
def test_single_trials_show_no_difference(compare, names):
    old, new = (records(version(dict.fromkeys(names, n), trials=1), f"{n}.jsonl") for n in (1, 0))
    assert compare(old, new)["differences"][0]["ci95"][1] > 0


def test_in_one_path_the_variants_or_the_commits_are_the_versions(compare):
    assert compare(records(version(OLD, variant="x") + version(NEW, variant="y")))["versions"] == [
        "x",
        "y",
    ]
    assert compare(records(history("a", "PPFF", commits="bbaa")))["versions"] == [
        "bbbbbbbb",
        "aaaaaaaa",
    ]


def test_one_version_is_exit_2(flaketui):
    path = records(version(OLD))
    assert [flaketui("compare", *paths).exit_code for paths in ([path], [path, path])] == [2, 2]


@pytest.mark.parametrize(
    ("outcomes", "verdict"), [("P" * 20, "no_worse"), ("", "unclear"), ("P" + "E" * 19, "unclear")]
)
def test_a_version_that_stopped_answering_a_case_is_not_no_worse(compare, outcomes, verdict):
    write("quarantine.toml", "[policy]\nslack = 0.5")
    rest = version(dict.fromkeys("abcdefgh", 10), duration=1)
    old, new = rest + case("hard", "P" * 20), rest + case("hard", outcomes)
    [found] = compare(records(old, "old.jsonl"), records(new, "new.jsonl"))["differences"]
    assert (found["verdict"], found["metrics"]["duration"]["verdict"]) == (verdict, verdict)
