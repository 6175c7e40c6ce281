"""Writes the manual's pages of commands, keys and rules: `python -m tests.manual.reference`."""

import inspect
import re
from collections import Counter
from dataclasses import replace

import click

from flaketui.cli.help import EXAMPLES, TASKS
from flaketui.cli.main import main
from flaketui.gate.catalogue import RuleId
from flaketui.store.settings import read_user_settings
from flaketui.tui.keys import ACTIONS, Keymap
from tests.commands import COMMANDS
from tests.support import ROOT

COMMAND = "python -m tests.manual.reference"
FOLDER = ROOT / "docs" / "reference"

_SHARED_FROM = 3  # An option that this many commands take is described once. A group counts as one.
_EXITS = {
    0: "The build is green, or the command is done.",
    1: "The build is red. From `quarantine audit`, an entry needs attention. From `verify`, the "
    "case still fails.",
    2: "The arguments, the input or the policy are unusable. It is also the code for flaketui's "
    "own trouble, such as a closed pipe, a full disk, a lack of memory or a crash.",
    3: "The ruling is undecided.",
    130: "The command was interrupted. `verify` exits 3 instead, and so does `run` once it has "
    "saved its trials.",
}
_KEY_SECTIONS = {
    "Move": "In lists and pages",
    "Cases": "On the main screen",
    "Quarantine": "For the quarantine, on the main screen",
    "Policy editor": "In the policy editor",
    "Anywhere": "On every screen",
}
_RULE_SECTIONS = {
    "red": ("Red", "Any of these makes the build red, and the exit code 1."),
    "undecided": ("Undecided", "Unless the build is red, any of these makes the exit code 3."),
    "note": ("Notes", "Notes never change the ruling."),
}
# The words of a help text that are code: options, placeholders, file names and the like.
_CODE = re.compile(
    r"`[^`]*`|--[a-z-]+|\{[^}]*\}|(?<=Give )-|\b[\w-]*\.(?:toml|json)\b|(?<= )\.[a-z]+"
    r"|\b\w+[/:=][\w/]+|\b(?:PATH|CASE|COMMAND|SUITE|FILE|RUN|N)\b"
)


def pages():
    """Return the text of each page, by its path."""
    notice = f"<!-- Do not edit. `{COMMAND}` writes this page from the code. -->"
    parts = {"commands.md": _commands(), "keys.md": _keys(), "rules.md": _rules()}
    return {FOLDER / name: "\n\n".join([notice, *each]) + "\n" for name, each in parts.items()}


def _table(heads, rows):
    lines = [" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in (heads, *rows)]
    lines.insert(1, " | ".join("---" for _ in heads))
    return "\n".join(f"| {line} |" for line in lines)


def _prose(text):
    return _CODE.sub(lambda found: f"`{found[0].strip('`')}`", " ".join(text.split()))


def _paragraphs(command):
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b"):
            yield f"```text{paragraph[1:]}\n```"
        else:
            yield _prose(paragraph)


def _options(command):
    """Return a row for each option: its flags, what it does, and its default."""
    rows = []
    for option in command.params:
        if isinstance(option, click.Option):
            flags, _ = option.get_help_record(click.Context(command))
            does, _, default = option.help.removesuffix("]").partition("  [default: ")
            if option.show_default:
                default = str(option.default)
            if option.required:
                does += " Required."
            rows.append((f"`{flags}`", _prose(does), _prose(default)))
    return rows


def _option_table(rows):
    columns = 3 if any(default for _, _, default in rows) else 2
    return _table(("Option", "Meaning", "Default")[:columns], [row[:columns] for row in rows])


def _commands():
    context = click.Context(main)
    top = {name: main.get_command(context, name) for name in main.list_commands(context)}
    taken = {(name.split()[0], row) for name, each in COMMANDS.items() for row in _options(each)}
    uses = Counter(row for _, row in taken)
    shared = sorted(row for row, number in uses.items() if number >= _SHARED_FROM)
    yield "# Commands"
    yield from list(_paragraphs(main))[1:-1]
    index = [
        (task if name == names[0] else "", f"[`{name}`](#{name})", top[name].get_short_help_str(99))
        for task, names in TASKS.items()
        for name in names
    ]
    yield _table(("Task", "Command", "What it does"), index)
    for name, command in top.items():
        yield f"## {name}"
        if name in COMMANDS:
            yield from _command(name, shared)
            continue
        yield from _paragraphs(command)
        for word in sorted(command.commands):
            yield f"### {name} {word}"
            yield from _command(f"{name} {word}", shared)
    yield "## Shared options"
    yield _option_table(shared)
    yield "## Exit codes"
    yield _table(("Code", "Meaning"), _EXITS.items())


def _command(name, shared):
    command = COMMANDS[name]
    usage = " ".join(["flaketui", name, *command.collect_usage_pieces(click.Context(command))])
    summary, *rest = _paragraphs(command)
    yield f"`{usage}`"
    yield summary
    examples = [f"# {does}\nflaketui {words}" for words, does in EXAMPLES[name].items()]
    yield "\n".join(["```sh", *examples, "```"])
    yield from rest
    rows = _options(command)
    if own := [row for row in rows if row not in shared]:
        yield _option_table(own)
    if flags := [row[0].strip("`").split()[0] for row in rows if row in shared]:
        yield f"[Shared options](#shared-options): {', '.join(f'`{flag}`' for flag in flags)}."


def _keys():
    keymap = Keymap(replace(read_user_settings(), keys={}))
    yield "# Keys"
    yield (
        "In the console, `?` shows these keys. To change one, put its name under `[keys]` in your "
        '`settings.toml`, as in `quarantine = "X"`.'
    )
    for scope in dict.fromkeys(action.scope for action in ACTIONS.values()):
        rows = [
            (" ".join(f"`{key}`" for key in keymap.every(name).split()), action.help, f"`{name}`")
            for name, action in ACTIONS.items()
            if action.scope == scope
        ]
        yield f"## {_KEY_SECTIONS[scope]}"
        yield _table(("Key", "What it does", "Name"), rows)


def _rules():
    yield "# Rules of the gate"
    yield "Each finding of the gate comes from one of these rules. In JSON, it is the key `rule`."
    for level, (title, effect) in _RULE_SECTIONS.items():
        rows = [(f"`{rule}`", rule.description) for rule in RuleId if rule.level == level]
        yield from (f"## {title}", effect, _table(("Rule", "When it applies"), rows))


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_bytes(text.encode())
