import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from flaketui.cli.main import main
from flaketui.store.git.repo import Repo
from flaketui.store.settings import (
    read_repo_recipe,
    read_rerun_command,
    read_user_settings,
    user_settings_path,
)
from flaketui.tui.keys import ACTIONS, Keymap
from tests.support import ROOT, case, in_subprocess, records, run_pytest, support_bot, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        target = (page.parent / file).read_bytes()
        assert not anchor or f"# {anchor.replace('-', ' ')}".encode() in target.lower()


def test_every_key_action_is_in_the_manual():
    manual = (ROOT / "docs" / "console.md").read_text("utf-8")
    assert [
        name
        for name, action in ACTIONS.items()
        if not re.search(rf"\| {re.escape(action.help)} \|.*`{name}`", manual)
    ] == []


def commands_under(command, words=()):
    if not isinstance(command, click.Group):
        yield " ".join(words), command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from commands_under(command.get_command(context, name), (*words, name))


COMMANDS = dict(commands_under(main))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_lists_exactly_each_command_s_options(name):
    own, _, shared = (ROOT / "docs" / "reference.md").read_text("utf-8").partition("| Shared")
    rows = "".join(line for line in own.splitlines() if re.match(rf"\| `{name}\b", line))
    listed, common = (set(re.findall(r"`(--[a-z-]+)`", text)) for text in (rows, shared))
    real = {each.opts[0] for each in COMMANDS[name].params if isinstance(each, click.Option)}
    assert rows
    assert listed <= real <= listed | common


def example_commands():
    for page in PAGES:
        for block in re.findall(r"```(?:sh|yaml)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in re.findall(r"^ *flaketui\b(.*)", block.replace("\\\n", ""), re.MULTILINE):
                yield line.replace('"$status"', "1").partition("||")[0].strip()


@pytest.mark.parametrize("line", sorted(set(example_commands())))
def test_every_example_command_has_arguments_that_flaketui_takes(line):
    words = shlex.split(line, comments=True)
    name = next((each for each in COMMANDS if each.split() == words[: len(each.split())]), "")
    context = COMMANDS[name or "console"].make_context(name, words[len(name.split()) :])
    assert context.args == []


def test_the_python_examples_pass():
    write("test_examples.py", blocks("pytest.md", "python")[0])
    assert "10 passed" in run_pytest("--flaketui").stdout
    subprocess.run([sys.executable, "-c", blocks("python.md", "python")[0]], check=True)


def test_the_pytest_sample_runs_where_it_lies(monkeypatch):
    monkeypatch.chdir(ROOT / "sample_suites" / "flaky_pytest")
    assert "6 cases × 2 trials" in run_pytest("--flaketui-runs=2", "-p", "no:cacheprovider").stdout


def test_the_example_settings_are_read():
    run, settings = blocks("console.md", "toml")
    write("flaketui.toml", run + blocks("test-commands.md", "toml")[0])
    write(user_settings_path(), settings)
    repo = Repo.around(Path.cwd())
    assert read_repo_recipe(repo).provider == "my_bot:answer"
    assert read_rerun_command(repo).timeout == 120
    assert Keymap(read_user_settings()).overrides


def test_the_example_policy_excuses_the_example_records(flaketui):
    write("quarantine.toml", blocks("quarantine.md", "toml")[0])
    flaky, planned = blocks("results.md", "json")
    assert flaketui("gate", write("a.jsonl", flaky + planned * 7)).exit_code == 0


def test_the_quarantine_commands_work_in_order(flaketui):
    records(case("cite_source", "PPF"), "results/1.jsonl")
    commands = blocks("quarantine.md", "sh")[0].splitlines()
    assert [flaketui(*shlex.split(command)[1:]).exit_code for command in commands] == [0] * 4


def test_the_example_run_finds_the_sample_s_broken_cases():
    support_bot()
    result = in_subprocess(*shlex.split(blocks("run.md", "sh")[0])[1:])
    assert (result.returncode, "Broken (2)" in result.stdout) == (1, True)
