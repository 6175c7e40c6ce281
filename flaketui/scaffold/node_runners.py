"""How to have each of Node's test runners write the report that hides least."""

import re
from typing import NamedTuple

from flaketui.scaffold.node import Command, PackageManager


class NodeRunner(NamedTuple):
    """What to put before and after a runner's command. {report} stands for the report's path."""

    name: str
    variables: str
    options: str
    install: str = ""  # a command of one of its programs


_JEST = NodeRunner("Jest", "", "--json --outputFile={report}.json")
# By the words in a test script. Vitest shows retries only in JSON, and failed hooks only in JUnit.
_RUNNERS = {
    "vitest": NodeRunner(
        "Vitest",
        "",
        "--run --reporter=default --reporter=json --reporter=junit "
        "--outputFile.json={report}.json --outputFile.junit={report}.xml",
    ),
    "jest": _JEST,
    "react-scripts test": _JEST,
    "playwright test": NodeRunner(
        "Playwright",
        "PLAYWRIGHT_JSON_OUTPUT_FILE={report}.json",
        "--reporter=list,json",
        "playwright install --with-deps",
    ),
    "--test": NodeRunner(
        "Node's test runner",
        'NODE_OPTIONS="--test-reporter=spec --test-reporter-destination=stdout '
        '--test-reporter=junit --test-reporter-destination={report}.xml"',
        "",
    ),
}
_START = re.compile(rf"(?:^|[\s/])({'|'.join(_RUNNERS)})(?:\.m?js)?((?:\s.*)?)$", re.DOTALL)
_VARIABLE = re.compile(r"""(?<!\S)[A-Z_][A-Z_\d]*=(?:"[^"]*"|'[^']*'|\S*)""")


def reporting(command: Command, manager: PackageManager) -> tuple[NodeRunner, str] | None:
    """Return the runner that the command starts, and a line of bash that has it write a report."""
    found = _START.search(command.text)
    if found is None or not command.text.isprintable():
        return None
    runner = _RUNNERS[found[1]]
    if command.script:
        start = manager.run.format(command.script)
    elif runner.options:
        variables = _VARIABLE.findall(command.text[: found.start(1)])
        start = " ".join([*variables, manager.execute, found[1] + found[2]])
    else:
        start = command.text
    return runner, " ".join(filter(None, (runner.variables, start, runner.options)))
