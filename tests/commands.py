"""flaketui's commands by name, and a way to check an example of one without running it."""

import shlex
from itertools import takewhile

import click

from flaketui.cli.main import main


def _commands_under(command, words=()):
    if not isinstance(command, click.Group):
        yield " ".join(words), command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _commands_under(command.get_command(context, name), (*words, name))


COMMANDS = dict(_commands_under(main))


def parse(line):
    """Return the name of the command that a shell line calls. Raise if it would be refused."""
    program, *words = takewhile(
        lambda word: word not in (">", "|", "||"), shlex.split(line, comments=True)
    )
    assert program == "flaketui"
    name = next((each for each in COMMANDS if each.split() == words[: len(each.split())]), "")
    context = COMMANDS[name or "console"].make_context(name, words[len(name.split()) :])
    assert context.args == []
    return name or "console"
