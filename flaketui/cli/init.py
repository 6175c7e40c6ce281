"""`flaketui init`."""

from pathlib import Path

import click

from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.store.git.repo import Repo


@click.command("init")
@click.argument("test_command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--evals", is_flag=True, help="Write a starter suite even if there are tests.")
def command(test_command: tuple[str, ...], evals: bool) -> None:
    """Write a policy and a GitHub Actions workflow for this project.

    The workflow gates the project's tests, or COMMAND, in which {report} stands for the file to
    write results to. Without tests, it gates a starter suite of evals. No file is overwritten.
    """
    from flaketui.scaffold import plan  # slow to import, and `flaketui --help` loads this module

    if evals and test_command:
        raise FlaketuiError("--evals and a command do not go together", "Give one of them.")
    scaffold = plan.scaffold_for(Repo.around(Path.cwd()), test_command, evals)
    if scaffold.is_for_evals and not evals:
        click.echo("No tests were found here, so this is a starter suite of LLM evals.")
        click.echo("To gate tests instead, delete these files and give init their command.")
    wrote_any = False
    for path, text in scaffold.files.items():
        name = one_line(short_path(path), 1000)
        if plan.create_if_absent(path, text):
            click.echo(f"Wrote {name}")
            wrote_any = True
        else:
            click.echo(f"Kept {name}, which was already there.")
    if wrote_any:
        click.echo("\nNext:")
        for number, step in enumerate(scaffold.next_steps, 1):
            click.echo(f"  {number}. {step}")
        click.echo("\nSo that changes to the gate itself get a review, add to .github/CODEOWNERS:")
        click.echo("\n".join(f"  {name} @OWNER" for name in plan.FILES_TO_PROTECT))
