import os
import time
from pathlib import Path

from flaketui.experiments.code_edits import CodeEdits
from flaketui.model.trial import Trial
from tests.support import case, git, needs_git, workspace, write


def save(name, text):
    """As if it were saved well after the results, whatever the clock's resolution."""
    write(name, text)
    os.utime(name, (time.time() + 60,) * 2)


def edited_files(edits, loaded):
    results = loaded.loaded.results
    return next(iter(edits.before_rerun(results.cases.values(), results.runs).values()), ())


def test_each_rerun_is_held_against_the_code_of_the_last_that_gave_trials():
    write("shop.py", "broken")
    loaded = workspace(case("a", "F"))
    edits, results = CodeEdits(loaded.repo), loaded.loaded.results
    save("server.log", "written by a run")
    assert edited_files(edits, loaded) == ()
    save("shop.py", "fixed")
    assert edited_files(edits, loaded) == ("shop.py",)
    assert edited_files(edits, loaded) == ("shop.py",)
    results.add(Trial("a", "pass", origin="manual"), 0)
    save("shop.py", "fixed")
    assert edited_files(edits, loaded) == ()
    Path("shop.py").unlink()
    assert edited_files(edits, loaded) == ("shop.py",)


@needs_git
def test_a_file_that_is_as_in_the_builds_commit_is_not_edited_whatever_its_time():
    git("init", "-q")
    write("shop.py", "broken")
    write("prompt.txt", "Be brief")
    git("add", ".")
    git("commit", "-qm", "Start")
    commit = git("rev-parse", "HEAD").strip()
    loaded = workspace(case("a", "F", commit=commit, time="2020-01-01T00:00:00Z"))
    save("shop.py", "broken")
    save("prompt.txt", "Be kind")
    assert edited_files(CodeEdits(loaded.repo), loaded) == ("prompt.txt",)
