"""The scripts of the GitLab example in the manual, run in a shell against a local remote."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.history.builds import new_remote
from tests.support import ROOT, git, needs_git, write

pytestmark = [needs_git, pytest.mark.skipif(os.name != "posix", reason="the scripts need a shell")]


def example():
    yaml = pytest.importorskip("yaml")
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    blocks = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    [block] = [each for each in blocks if "FLAKETUI_PUSH_URL" in each]
    return yaml.safe_load(block)


def play(job, **variables):
    variables |= {"CI_DEFAULT_BRANCH": "main", "CI_JOB_ID": "1"}
    variables["CI_COMMIT_SHA"] = git("rev-parse", "HEAD").strip()
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "flaketui.pytest_plugin"}
    script = "\n".join(example()[job]["script"])
    done = subprocess.run(["sh", "-ec", script], env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_default_branch_writes_and_leaves_no_token_for_a_merge_request(tmp_path):
    assert [rule["if"] for rule in example()["history"]["rules"]] == [
        "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"
    ]
    remote = new_remote(tmp_path)
    (tmp_path / "token").symlink_to(remote)
    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", str(remote))
    # A job's own token can only read.
    git("config", f"url.{tmp_path / 'refused'}.pushInsteadOf", str(remote))
    git("add", write("test_it.py", "def test_a():\n    pass\n"))
    git("commit", "-q", "-m", "Start")
    on_main = {"CI_PIPELINE_ID": "1", "CI_COMMIT_BRANCH": "main"}
    play("test", **on_main, XDG_DATA_HOME=str(tmp_path / "first"))
    play("history", **on_main, FLAKETUI_PUSH_URL=str(tmp_path / "token"))
    assert "/token" not in Path(".git/config").read_text()

    git("checkout", "-q", "-b", "fix")
    git("clean", "-qfd")
    git("commit", "-q", "--allow-empty", "-m", "Fix")
    request = {"CI_PIPELINE_ID": "2", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "fix"}
    play("test", **request, XDG_DATA_HOME=str(tmp_path / "second"))
    assert "1 stored build of main" in Path("flaketui.md").read_text("utf-8")
