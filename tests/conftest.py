import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from flaketui.cli.main import main
from flaketui.fileio import redaction
from tests.support import ROOT, TODAY

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

CI_VARIABLES = "GITHUB_", "GH_", "CI_", "BUILDKITE_", "CIRCLE_", "BUILD_TAG"


@pytest.fixture(autouse=True, scope="session")
def outside_any_workflow():
    """The tests may themselves be running in one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(CI_VARIABLES)]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test has its own repo folder, home, git identity and date, also in subprocesses."""
    home, repo = tmp_path / "home", tmp_path / "repo"
    home.mkdir()
    repo.mkdir()
    (home / "gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    for kind in ("CONFIG", "DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PYTHONUTF8", "1")
    monkeypatch.setenv("SIMULATED_MODEL_SEED", "4")
    for name in ("NO_COLOR", "COLORFGBG", "GIT_DIR", "GIT_INDEX_FILE", "VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("flaketui.invocation.today", lambda: TODAY)
    monkeypatch.setenv("TESTS_TODAY", str(TODAY))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests" / "fixed_date"), prepend=os.pathsep)
    monkeypatch.setattr(redaction, "_known", redaction._Known())
    monkeypatch.chdir(repo)


@pytest.fixture
def flaketui():
    return lambda *arguments: CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def report(flaketui):
    def as_json(*paths):
        result = flaketui("report", *map(str, paths), "--json", "-")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return as_json


@pytest.fixture
def policy_path():
    return Path("quarantine.toml")
