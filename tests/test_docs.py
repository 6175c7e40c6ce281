import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from flaketui.store.git.repo import Repo
from flaketui.store.settings import (
    read_repo_recipe,
    read_rerun_command,
    read_user_settings,
    user_settings_path,
)
from flaketui.tui.keys import Keymap
from tests.commands import COMMANDS, parse
from tests.support import ROOT, case, in_subprocess, records, run_pytest, support_bot, write

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    """The page may be in any folder of the manual. Name the folder if two pages share a name."""
    [path] = DOCS.rglob(page)
    return re.findall(rf"```{language}\n(.*?)```", path.read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def example_commands():
    for page in PAGES:
        for block in re.findall(r"```(?:sh|yaml)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in re.findall(r"^ *flaketui\b(.*)", block.replace("\\\n", ""), re.MULTILINE):
                yield line.replace('"$status"', "1").strip()


@pytest.mark.parametrize("line", sorted(set(example_commands())))
def test_every_example_command_has_arguments_that_flaketui_takes(line):
    assert parse(f"flaketui {line}") in COMMANDS


def test_the_python_examples_pass():
    write("test_examples.py", blocks("pytest.md", "python")[0])
    assert "10 passed" in run_pytest("--flaketui").stdout
    subprocess.run([sys.executable, "-c", blocks("python.md", "python")[0]], check=True)


def test_the_pytest_sample_runs_where_it_lies(monkeypatch):
    monkeypatch.chdir(ROOT / "sample_suites" / "flaky_pytest")
    assert "6 cases × 2 trials" in run_pytest("--flaketui-runs=2", "-p", "no:cacheprovider").stdout


def test_the_example_settings_are_read():
    run, settings = blocks("files.md", "toml")
    write("flaketui.toml", run + blocks("test-commands.md", "toml")[0])
    write(user_settings_path(), settings)
    repo = Repo.around(Path.cwd())
    assert read_repo_recipe(repo).provider == "my_bot:answer"
    assert read_rerun_command(repo).timeout == 120
    assert Keymap(read_user_settings()).overrides


def test_the_example_policy_excuses_the_example_records(flaketui):
    write("quarantine.toml", blocks("reference/policy.md", "toml")[0])
    flaky, planned = blocks("records.md", "json")
    assert flaketui("gate", write("a.jsonl", flaky + planned * 7)).exit_code == 0


def test_the_quarantine_commands_work_in_order(flaketui):
    records(case("cite_source", "PPF"), "results/1.jsonl")
    commands = blocks("quarantine.md", "sh")[0].splitlines()
    assert [flaketui(*shlex.split(command)[1:]).exit_code for command in commands] == [0] * 4


def test_the_example_run_finds_the_sample_s_broken_cases():
    support_bot()
    result = in_subprocess(*shlex.split(blocks("guides/evals.md", "sh")[0])[1:])
    assert (result.returncode, "Broken (2)" in result.stdout) == (1, True)
