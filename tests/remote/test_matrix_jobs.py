import pytest

from flaketui.remote.matrix_jobs import same_matrix, variants


@pytest.mark.parametrize(
    "artifacts",
    [
        {"junit": ("ab", "")},
        {"unit": ("ab", ""), "e2e": ("cd", "")},
        {"results-1": ("sab", ""), "results-2": ("scd", "")},
        {"results-run-1": ("ab", ""), "results-run-2": ("ab", "")},
        {"junit-node-18": ("ab", "node-18"), "junit-node-20": ("ab", "node-20")},
        {"Results (mac, 3.11)": ("ab", "mac-3.11"), "Results (mac, 3.12)": ("abc", "mac-3.12")},
        {
            "mac-1": ("ab", "mac"),
            "mac-2": ("cd", "mac"),
            "pc-1": ("ab", "pc"),
            "pc-2": ("cd", "pc"),
        },
        {
            "mac-1": ("ab", "mac"),
            "mac-2": ("cd", "mac"),
            "pc-1": ("cd", "pc"),
            "pc-2": ("ab", "pc"),
        },
        {
            "mac-ui": ("a", "mac"),
            "mac-db": ("b", "mac"),
            "pc-ui": ("a", "pc"),
            "pc-db": ("b", "pc"),
        },
        {"mac_1_of_2": ("a", "mac"), "mac_2_of_2": ("b", "mac"), "pc_shard1": ("ab", "pc")},
        {"mac": ("ab", "mac"), "bsd": ("ab", "bsd"), "pc": ("!", "pc")},
        {"mac": ("ab", "mac"), "bsd": ("ab", "bsd"), "pc": ("", "pc")},
        {"junit-ubuntu-22.04": ("ab", "ubuntu-22.04"), "junit-macos-14.1": ("", "macos-14.1")},
        {"py-3.11": ("", "py-3.11"), "py-3.12": ("", "py-3.12")},
        {"results-1": ("ab", ""), "results-2": ("", "")},
        {"mac-1": ("a", "mac"), "mac-2": ("b", "mac"), "win-1": ("", "win"), "win-2": ("", "win")},
        {"mac-1": ("a", "mac"), "mac-2": ("b", "mac"), "pc-1": ("a", "pc"), "pc-2": ("", "pc")},
    ],
)
def test_jobs_with_the_same_tests_are_variants_and_shards_are_not(artifacts):
    """Each artifact has its cases, a letter each, and the variant that it should get."""
    found = variants([{name: set(cases) for name, (cases, _) in artifacts.items()}])
    assert found == {name: variant for name, (_, variant) in artifacts.items()}


def test_a_job_keeps_its_variant_in_a_run_where_it_is_alone():
    runs = [{"mac-12345678": {"a"}}, {"mac-12345679": {"a"}, "pc-12345679": {"a"}}]
    assert variants(runs)["mac-12345678"] == "mac"


@pytest.mark.parametrize(
    ("report", "other", "expected"),
    [
        ("junit-red", "junit-blue", True),
        ("linux", "windows", True),
        ("Results (linux, 3.11)", "Results (macos, 3.12)", True),
        ("junit-linux", "coverage-linux", False),
        ("test-results", "test-output", False),
        ("junit-linux", "junit-html", False),
        ("junit", "site", False),
    ],
)
def test_an_artifact_should_hold_a_report_if_it_is_named_like_one(report, other, expected):
    assert same_matrix(other, report) == expected
