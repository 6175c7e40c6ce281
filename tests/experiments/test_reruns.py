"""`r` on a test: through pytest, or through the repo's command."""

import contextlib
import json
import sys
from pathlib import Path

import pytest

from flaketui.experiments.reruns import Reruns
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.store.runs import Recipe
from tests.support import SCRIPTED, case, git, needs_git, run_pytest, workspace, write
from tests.tui.driver import opened

AWKWARD = "it's $(touch owned); `touch owned` {report} (1+1)"
RUNNER = """
import sys
from xml.sax.saxutils import quoteattr
report, name, pattern = sys.argv[1:]
open("pattern", "w").write(pattern)
open(report, "w").write(
    f'<testsuite><testcase classname="js" name={quoteattr(name)}/>'
    '<testcase classname="js" name="other"><failure/></testcase></testsuite>'
)
"""


@pytest.fixture(autouse=True)
def only_our_plugin(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def template(*words):
    write("flaketui.toml", f"[rerun]\ncommand = {json.dumps(words)}\n")


async def trials_of(name, runs=1, **fields):
    key = CaseKey(name, fields.get("variant", ""))
    (rerun,) = Reruns(workspace(case(name, "F", **fields))).plan([key], runs)
    return [trial async for trial in rerun.trials()]


async def test_pytest_needs_no_settings_and_runs_only_the_chosen_test():
    write("tests/scripted.py", SCRIPTED)
    write("tests/test_broken.py", "import not_there\n")
    write(
        "tests/test_it.py",
        "import pytest\nfrom scripted import passes\n"
        "class TestA:\n"
        "    @pytest.mark.parametrize('text', ['a::b c', 'other'])\n"
        "    def test_x(self, text): assert passes(text[0], 'PF')\n",
    )
    async with opened(case("tests.test_it.TestA::test_x[a::b c]", "PF"), runs=2) as console:
        await console.press("r")
        await console.until("The reruns passed 1/2. They never change the ruling.")
        await console.until("2/4")
    assert [path.name for path in Path("tests").glob("*.turns")] == ["a.turns"]


async def test_where_the_plugin_is_installed_reruns_keep_their_outputs_and_are_not_repeated():
    write("pytest.ini", "[pytest]\naddopts = -p flaketui --flaketui-runs=4\n")
    write("test_it.py", "def test_a(flaketui_record): flaketui_record('hello')\n")
    trials = await trials_of("test_it::test_a")
    assert [(each.output, each.origin) for each in trials] == [("hello", "manual")]


async def test_another_package_s_test_of_the_same_id_is_not_run():
    Path(".git").mkdir()
    write("b/test_it.py", "def test_a(): pass\n")
    with contextlib.chdir("b"):
        run_pytest("--flaketui")
    with pytest.raises(FlaketuiError, match="in its rootdir"):
        await trials_of("test_it::test_a")


@needs_git
def test_a_rootdir_elsewhere_in_the_repository_is_used_if_only_one_has_the_module():
    git("init", "-q")
    for name in ("tests/pytest.ini", "tests/test_it.py", "other/pyproject.toml"):
        write(name, "")
    git("add", ".")
    key, reruns = CaseKey("test_it::test_a"), Reruns(workspace(case("test_it::test_a", "F")))
    assert reruns.sources([key]) == {key: Path.cwd() / "tests"}
    write("other/test_it.py", "")
    with pytest.raises(FlaketuiError, match="rootdir"):
        reruns.sources([key])


async def test_a_module_that_a_result_names_is_not_imported():
    write("deploy.py", "open('deployed', 'w')\ndef test_a(): pass\n")
    with pytest.raises(FlaketuiError, match="pytest did not run deploy::test_a"):
        await trials_of("deploy::test_a")
    assert not Path("deployed").exists()


async def test_passing_here_does_not_make_another_system_s_failure_flaky():
    write("test_it.py", "def test_a(): pass\n")
    async with opened(case("test_it::test_a", "F" * 5, variant="windows"), runs=1) as console:
        await console.press("r")
        await console.until("passed 1/1. This machine may differ from that variant")
        assert "0/5" in console.line_with("▶ ✗")


async def test_a_test_s_name_reaches_the_command_as_it_is():
    write("runner.py", RUNNER)
    template(sys.executable, "runner.py", "{report}", "{name}", "^{name_regex}$")
    trials = await trials_of(f"js::{AWKWARD}", runs=2)
    assert [(each.case, each.outcome) for each in trials] == [(f"js::{AWKWARD}", "pass")] * 2
    assert Path("pattern").read_text().endswith(r"\{report\} \(1\+1\)$")
    assert not Path("owned").exists()


async def test_a_command_that_runs_nothing_is_no_pass():
    template(sys.executable, "-c", "print('no such test')", "{report}")
    with pytest.raises(FlaketuiError, match=r"left no fresh report.*It said: no such test"):
        await trials_of("js::a")


@pytest.mark.parametrize(
    ("words", "name", "said"),
    [
        (["sh", "-c", "jest -t {name}"], "a", "line 2.*a shell would interpret"),
        (["docker", "exec", "box", "/bin/bash", "-lc", "t {id}"], "a", "a shell would interpret"),
        (["cmd.exe", "/C", "t", "{name}"], "a", "a shell would interpret"),
        (["CI=1", "./{classname}"], "a", "would choose the program"),
        (["jest", "{nmae}"], "a", 'Did you mean "name"'),
        ([], "a", "a list of words"),
        (["not-installed-anywhere"], "a", "no such program"),
        ([sys.executable, "{name}"], "--require=evil", "for an option"),
        ([sys.executable, "{variant}{name}"], "@arguments", "for an option"),
    ],
)
async def test_what_could_run_something_else_is_refused(words, name, said):
    template(*words)
    with pytest.raises(FlaketuiError, match=said):
        await trials_of(f"js::{name}")


def test_a_suite_that_is_given_gets_the_project_s_provider():
    write("cases.json", '[{"id": "a", "prompt": "hi", "checks": {"contains": "yes"}}]')
    write("flaketui.toml", '[run]\nsuite = "cases.json"\nprovider = "bot:answer"')
    given = Recipe(str(Path("cases.json").absolute()), "", str(Path.cwd()))
    [source] = Reruns(workspace(case("a", "F")), given).sources([CaseKey("a")]).values()
    assert source.recipe.provider == "bot:answer"
