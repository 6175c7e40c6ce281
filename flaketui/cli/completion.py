"""`flaketui completion SHELL`, and what click needs besides to complete paths."""

import glob
import os
import re

import click
from click.shell_completion import CompletionItem, get_completion_class

VARIABLE = "_FLAKETUI_COMPLETE"
_NAMES_A_PATH = re.compile(r"\b(PATH|FILE|SUITE|DIR)\b")


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes flaketui in a shell.

    \b
    ~/.bashrc                   eval "$(flaketui completion bash)"
    ~/.zshrc, after compinit    eval "$(flaketui completion zsh)"
    ~/.config/fish/config.fish  flaketui completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    script = completer(context.find_root().command, {}, "flaketui", VARIABLE).source()
    click.echo(script.encode(), nl=False)  # as bytes, so that Windows adds no CR


def complete_paths_in(command: click.Command) -> None:
    """Make the shell offer files for parameters such as PATH.

    A PATH may be a glob or have a label, so it cannot be declared as a `click.Path`.
    """
    for parameter in command.params:
        if parameter.type is click.STRING and _NAMES_A_PATH.search(parameter.metavar or ""):
            parameter.type = _PathText()
    if isinstance(command, click.Group):
        for each in command.commands.values():
            complete_paths_in(each)


def commands_or_paths(commands: list[CompletionItem], incomplete: str) -> list[CompletionItem]:
    """Complete the first word, which is a command or else a path for the console."""
    paths = CompletionItem(incomplete, type="file")
    if os.environ.get(VARIABLE) != "bash_complete":
        return [*commands, paths]  # zsh misreads whatever follows an empty word
    # Bash drops the items before `paths`, and offers files only when no command matches.
    files = sorted(glob.glob(glob.escape(incomplete) + "*")) if commands else []
    return [paths, *commands, *map(CompletionItem, files)]


class _PathText(click.types.StringParamType):
    """Text that the shell completes as a file name."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type="file")]
