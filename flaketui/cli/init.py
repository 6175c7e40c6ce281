import os
from collections.abc import Iterator
from pathlib import Path

import click

from flaketui.fileio.files import read_if_there
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import one_line, short_path
from flaketui.store import baseline_file, policy_file
from flaketui.store.git.repo import Repo
from flaketui.store.toml.toml_file import TomlFile

_PROFILES = ("pr", "nightly")


@click.command("init")
@click.argument("test_command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--evals", is_flag=True, help="Write a starter suite even if there are tests.")
def command(test_command: tuple[str, ...], evals: bool) -> None:
    """Write a policy and a GitHub workflow; never overwrite.

    The workflow gates the project's tests, or COMMAND, in which {report} stands for the JUnit
    report to write. Without tests, it gates a starter suite of LLM evals.
    """
    # Here, so that `flaketui --help` does not load them.
    from flaketui.cli import init_files, init_project

    if evals and test_command:
        raise FlaketuiError("--evals and a command do not go together", "Give one of them.")
    repo, source = Repo.around(Path.cwd()), init_project.own_source()
    tests: init_project.Tests | None
    if test_command:
        tests = init_project.tests_run_by(test_command, repo.root)
    else:
        tests = None if evals else init_project.tests_in(repo.root)
    if tests:
        files = init_files.files_for_tests(tests, init_project.default_branch(repo), source)
        steps = [f"Check how the workflow installs and runs {tests.name}, from the repo's root."]
    else:
        if not evals:
            click.echo("No tests were found here, so this is a starter suite of LLM evals.")
            click.echo("To gate tests instead, delete these files and give init their command.")
        files = init_files.files_for_evals(source)
        steps = [
            *_missing_profiles(repo.root / policy_file.FILE_NAME),
            f"Put your provider and cases in {init_files.SUITE}, and try them: "
            f"flaketui run {init_files.SUITE} --runs 3",
            "Add the provider's key as a repository secret, such as OPENAI_API_KEY.",
            f"Make a baseline, and commit it: flaketui run {init_files.SUITE} --profile nightly "
            "--results first.jsonl && flaketui baseline accept first.jsonl",
        ]
    if source is None:
        steps.append(
            "Set the repository variable FLAKETUI_SOURCE to where flaketui is installed from: "
            "git+https://HOST/OWNER/flaketui@COMMIT, or a wheel's URL."
        )
    written = [_create(repo.root / name, text) for name, text in files.items()]
    if any(written):
        click.echo("\nNext:")
        click.echo("\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))
        guarded = [policy_file.FILE_NAME, baseline_file.FILE_NAME, init_files.WORKFLOW]
        click.echo("\nSo that a change cannot grade itself unreviewed, add to .github/CODEOWNERS:")
        click.echo("\n".join(f"  {name} @OWNER" for name in guarded))


def _create(path: Path, text: str) -> bool:
    shown = one_line(short_path(path), 1000)
    if os.path.lexists(path):
        click.echo(f"Kept {shown}, which was already there.")
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except FileExistsError as error:
        fix = "Move it away."
        raise FlaketuiError("a folder is needed here", fix, file=Path(error.filename)) from error
    except OSError as error:
        raise file_error(error, path, "write") from error
    click.echo(f"Wrote {shown}")
    return True


def _missing_profiles(path: Path) -> Iterator[str]:
    if stored := read_if_there(path):
        present = policy_file.parse_profiles(TomlFile(stored.text, path))
        for name in _PROFILES:
            if name not in present:
                yield f"Add [policy.profiles.{name}] to {path.name}: the workflow uses it."
