"""The history's targets in docs/explanation/speed.md."""

import gzip
from pathlib import Path

from flaketui.history.shared_ref import SharedRef
from flaketui.history.store import open_store
from flaketui.store.git.repo import Repo
from tests.benchmarks.measuring import is_a_benchmark, ours, python, side_by_side
from tests.benchmarks.test_reading_speed import BARE_XML
from tests.benchmarks.workloads import junit_history
from tests.history.builds import add, as_json, build, go_to_machine, new_remote, run, stored
from tests.support import REAL_DATA, git, needs_git, needs_real_data, records, write

pytestmark = is_a_benchmark


@needs_git
@needs_real_data
def test_two_years_of_real_builds_take_under_10_mb_in_git(tmp_path):
    remote = new_remote(tmp_path)
    repo = Repo.around(go_to_machine(Path.cwd(), remote))
    real = gzip.decompress((REAL_DATA / "history/dask-distributed.jsonl.gz").read_bytes())
    run("history", "add", write("real.jsonl", real))
    # As in CI, each build gets a commit of its own.
    ref, tip = SharedRef(repo, "origin"), None
    with open_store(repo) as store:
        for each in store.builds():
            tip = ref.commit(tip, {name: store.data_of(name) for name in each.uploads})
    ref.push(tip)
    size = sum(path.stat().st_size for path in (remote / "objects").rglob("*") if path.is_file())
    print(f"\n{size / 1e6:.1f} MB")

    go_to_machine(tmp_path / "reader", remote)
    run("history", "sync")
    assert (len(stored()), sum(each["trials"] for each in stored())) == (1796, 286_579)
    assert size <= 10e6
    assert not git("-C", str(remote), "branch").strip()


def test_health_on_a_million_stored_results():
    junit_history("runs", 200, 5000)
    run("history", "add", "runs", "--each", "--branch", "main")
    assert as_json("health", "--days", "200")["builds"] == 200
    bare, health = side_by_side(bare=python(BARE_XML), health=ours("health", "--days", "200"))
    assert health.seconds <= 0.7 * bare.seconds


def test_older_builds_do_not_slow_a_gate(tmp_path):
    cases = {f"case_{number}": "P" for number in range(100)}

    def gate_after(builds):
        folder = tmp_path / str(builds)
        go_to_machine(folder, "unused")
        add([row for day in range(-builds, 0) for row in build(day, commit=f"c{day}", **cases)])
        present = records(build(0, **cases))
        assert "250 stored builds" in run("gate", present).stdout
        return "sh", "-c", 'cd "$0" && exec "$@"', str(folder), *ours("gate", present)

    few, many = side_by_side(11, few=gate_after(250), many=gate_after(10_000))
    assert many.seconds <= 1.1 * few.seconds
