import os
import time

from flaketui.invocation import earlier_runs, latest_run, open_workspace, paths_now
from flaketui.store.runs import Recipe, RunStore
from flaketui.triage.new_results import ResultsWatch
from flaketui.workspace import GateOptions
from tests.support import records, trials, write


def watching(*paths, **options):
    opened = open_workspace(paths, GateOptions(**options))
    # File times come from a coarser clock, so what follows must be told from what was read.
    while os.stat(write("../clock", "")).st_ctime_ns < opened.read_at:
        time.sleep(0.001)
    return ResultsWatch(opened, paths_now)


def ids(watch):
    """The cases after two polls, or None if nothing was read."""
    new = watch.poll() or watch.poll()
    if new:
        watch.follow(new)
    return new and sorted(key.id for key in new.loaded.results.cases)


def test_added_changed_and_removed_reports_are_read_once_they_are_still():
    first = records(trials(a="P"), "out/1.jsonl")
    watch = watching("out")
    records(trials(b="P"), "out/2.jsonl")
    assert watch.poll() is None
    assert (ids(watch), ids(watch)) == (["a", "b"], None)
    records(trials(c="PP"), first)
    assert ids(watch) == ["b", "c"]
    os.remove(first)
    assert ids(watch) == ["b"]


def test_other_files_a_cleared_folder_and_a_reruns_report_change_nothing():
    report = records(trials(a="F"), "out/1.jsonl")
    watch = watching("out")
    assert ids(watch) is None
    log = write("out/run.log", "hello")
    assert ids(watch) is None
    os.remove(report), os.remove(log)
    assert ids(watch) is None
    records(trials(a="P"), report)
    watch.overlook_changes()
    assert ids(watch) is None


def test_without_a_path_it_follows_the_latest_run_of_the_same_suite():
    store = RunStore(open_workspace([], GateOptions()).repo)

    def run(name, suite):
        path = records(trials(**{name: "P"}), store.results_path(name))
        store.remember(name, Recipe(suite, "", ".", str(path)))

    empty = watching()
    run("a", "ours")
    assert ids(empty) == ["a"]
    watch = watching(latest_run(), history=earlier_runs([latest_run()]))
    run("b", "another")
    assert ids(watch) is None
    run("c", "ours")
    assert ids(watch) == ["a", "c"]
