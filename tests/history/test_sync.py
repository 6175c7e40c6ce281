import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from flaketui.history import shared_ref, upload
from flaketui.history.shared_ref import REF, SharedRef
from flaketui.store.git.repo import Repo
from tests.history.builds import add, as_json, build, daily, go_to_machine, new_remote, run, stored
from tests.support import FIRST_DAY, TODAY, git, needs_git, records, trials, write

pytestmark = needs_git
on_posix = pytest.mark.skipif(os.name != "posix", reason="the hooks are shell scripts")


@pytest.fixture
def remote(tmp_path):
    remote = new_remote(tmp_path)
    go_to_machine(Path.cwd(), remote)
    return remote


def hook(path, script):
    Path(write(path, f"#!/bin/sh\n{script}\n")).chmod(0o755)


def git_files():
    files = (path for path in Path(".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "objects" not in path.parts}


@on_posix
def test_machines_exchange_builds_and_git_is_otherwise_untouched(remote, tmp_path):
    git("add", write("staged.txt", "staged"))
    hook(".git/hooks/pre-push", "exit 1")
    Path(os.environ["GIT_CONFIG_GLOBAL"]).write_text("[user]\nuseConfigOnly = true\n")
    add(daily(a="PF"))
    first, before = Path.cwd(), git_files()
    assert "sent 2 builds" in run("history", "sync").stdout

    go_to_machine(tmp_path / "second", remote)
    add(build(5, a="P"))
    tip = git("-C", str(remote), "rev-parse", REF)
    assert "Fetched 2 new builds" in run("history", "sync", "--read-only").stdout
    assert git("-C", str(remote), "rev-parse", REF) == tip
    run("history", "sync")
    builds = stored()

    go_to_machine(first, remote)
    assert "Fetched 1 new build from origin, and sent 0" in run("history", "sync").stdout
    assert (stored(), len(builds)) == (builds, 3)
    assert git_files() == before
    assert git("-C", str(remote), "for-each-ref", "--format=%(refname)").split() == [REF]


def test_another_machine_rules_by_what_was_shared(remote, tmp_path):
    def refused(rows, port):
        return [row | {"message": f"ConnectionError: 'db' refused port {port}"} for row in rows]

    def rules(rows, code):
        gate = as_json("gate", records(rows), code=code)["gate"]
        return {finding["rule"] for finding in gate["findings"]}

    add(refused(daily(a="PPPPPFFF"), 5432))
    for day in range(8):
        add(build(day, b="P" * 30 if day < 4 else "PF" * 15))
    run("history", "sync")
    go_to_machine(tmp_path / "second", remote)
    write("quarantine.toml", "[policy]\nexcuse_inherited = true\n")
    change = refused(build(9, "fix", a="F"), 6543)
    assert "inherited" not in rules(change, 1)
    run("history", "sync", "--read-only")
    assert "inherited" in rules(change, 0)
    assert "inherited" not in rules([change[0] | {"message": "KeyError: 'total'"}], 1)

    run("baseline", "accept", records(build(0, b="P" * 30)))
    assert "sustained_drop" in rules(build(9, b="P" * 25 + "F" * 5), 1)


def test_six_jobs_that_sync_at_once_lose_nothing(remote, tmp_path):
    folders = [tmp_path / f"job-{number}" for number in range(6)]
    for folder in folders:
        go_to_machine(folder, remote)
        add(build(1, **{folder.name: "P"}))
    command = [sys.executable, "-P", "-m", "flaketui", "history", "sync"]
    jobs = [subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) for folder in folders]
    assert [job.wait() for job in jobs] == [0] * 6
    go_to_machine(tmp_path / "reader", remote)
    run("history", "sync")
    assert [(each["id"], each["trials"]) for each in stored()] == [("main-1", 6)]


@pytest.mark.parametrize("step", ["fetch", "read", "commit", "push"])
def test_a_sync_that_is_stopped_is_finished_by_the_next(remote, tmp_path, monkeypatch, step):
    add(build(1, a="P"))
    run("history", "sync")
    go_to_machine(tmp_path / "second", remote)
    add(build(2, a="P"))
    real = getattr(SharedRef, step)

    def stopped(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(SharedRef, step, stopped)
        run("history", "sync", code=130)
    assert "interrupted" in run("gate", records(trials(a="P"))).stderr
    run("history", "sync")
    assert len(stored()) == len(git("-C", str(remote), "ls-tree", "-r", REF).splitlines()) == 2


@on_posix
def test_the_gate_says_what_a_sync_lacked_until_one_works(remote, monkeypatch):
    def lacked(*options):
        run("history", "sync", *options, code=2)
        [warning] = as_json("gate", records(trials(a="P")))["warnings"]
        return warning

    add(daily(a="PP"))
    assert 'no remote "upstream"' in lacked("--remote", "upstream")
    git("remote", "add", "gone", str(remote.with_name("gone.git")))
    assert "gone.git" in lacked("--remote", "gone")
    hook(remote / "hooks/pre-receive", "echo no permission; exit 1")
    assert "no permission" in lacked()
    (remote / "hooks/pre-receive").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(shared_ref, "GIT_SECONDS", 0.05)
        git("config", "remote.origin.uploadpack", "cat >/dev/null #")
        assert "took over" in lacked()
        git("config", "--unset", "remote.origin.uploadpack")
    assert "sent 2 builds" in run("history", "sync").stdout
    assert as_json("gate", records(trials(a="P")))["warnings"] == []


def test_damaged_and_hostile_uploads_are_named_and_left_out(remote, tmp_path):
    add(build(1, a="P"))
    run("history", "sync")
    ref = SharedRef(Repo.around(Path.cwd()), "origin")
    tip = ref.tip().commit
    [data] = ref.read(list(ref.entries(tip).values()))
    good = json.loads(gzip.decompress(data))

    def changed(**fields):
        return gzip.compress(json.dumps(good | fields).encode())

    bad = [
        (data[:-9], "damaged"),
        (b"plain text", "damaged"),
        (gzip.compress(b"[" * 100_000), "damaged"),
        (gzip.compress(bytes(upload.MOST_BYTES + 1), 1), "expands"),
        (gzip.compress(b"[" + b"{}," * 600_000 + b"{}]"), "lists and objects"),
        (changed(version=2, runs="new"), "Upgrade flaketui"),
        (changed(cases=[]), "refers to nothing"),
        (changed(runs=[good["runs"][0] | {"outcomes": "PP"}]), "differ in length"),
        (changed(time="0001-01-01T00:00:00+10:00"), "year 1"),
        (changed(build="x" * 1000), "damaged"),
        (changed(details=[{"message": "x" * 200_000}], runs=good["runs"] * 1000), "trial records"),
    ]
    files = {f"2026-06/01/{number:032}.json.gz": data for number, (data, _) in enumerate(bad)}
    ref.push(ref.commit(tip, files | {"README": b"hello"}))

    go_to_machine(tmp_path / "second", remote)
    warnings = run("history", "sync").stderr.splitlines()
    for name, (_, why) in zip(files, bad, strict=True):
        assert [line for line in warnings if name in line and why in line]
    assert len(stored()) == 1
    assert "12 uploads could not be read" in run("gate", records(trials(a="P"))).stderr


def test_pruned_builds_stay_away_and_stay_on_the_remote(remote):
    add(daily(a="PPP"))
    run("history", "sync")
    days = (TODAY - FIRST_DAY).days
    assert "Dropped 2 builds" in run("history", "prune", "--keep-days", str(days - 2)).stdout
    run("history", "sync")
    assert [each["id"] for each in stored()] == ["main-2"]
    run("history", "prune", "--keep-days", str(days))
    run("history", "sync")
    assert len(stored()) == 3
