import pytest

from tests.support import case, records, write


@pytest.mark.parametrize("command", ["why", "verify"])
def test_an_experiment_says_which_files_were_not_read(flaketui, command):
    records(case("a", "P"), "results/trials.jsonl")
    write("results/unit.tap", "TAP version 13\n1..1\nnot ok 1 - b\n")
    result = flaketui(command, "b", "--from", "results")
    [warning] = (line for line in result.stderr.splitlines() if line.startswith("Warning: "))
    assert "unit.tap" in warning
