import pytest

from flaketui.cli.help import EXAMPLES, TASKS
from tests.commands import COMMANDS, parse

GROUPS = sorted({name.split()[0] for name in COMMANDS if " " in name})


def test_each_command_is_listed_under_its_task(flaketui):
    sections = flaketui("--help").stdout.split("\n\n")
    for task, names in TASKS.items():
        [rows] = [each.splitlines()[1:] for each in sections if each.startswith(f"{task}:")]
        assert tuple(row.split()[0] for row in rows) == names


def test_there_are_examples_of_the_commands_and_of_nothing_else():
    assert set(EXAMPLES) == {"", *COMMANDS}


@pytest.mark.parametrize("name", ["", *COMMANDS, *GROUPS])
def test_each_help_has_examples_of_its_command_that_parse(flaketui, name):
    text, _, examples = flaketui(*name.split(), "--help").stdout.partition("Examples:\n")
    lines = [line.strip() for line in examples.splitlines() if not line.strip().startswith("#")]
    assert lines
    assert all(parse(line).startswith(name) for line in lines)
    assert name in COMMANDS or "...\n" not in text.partition("Commands:")[2]
