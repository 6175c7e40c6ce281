"""Filling in the templates beside this module."""

import json
import re
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path

from flaketui.remote.address import Address
from flaketui.scaffold.bash import REPORTS
from flaketui.scaffold.runners import WorkflowRunner
from flaketui.store import policy_file
from flaketui.store.settings import REPO_SETTINGS

SUITE = "evals/suite.toml"
WORKFLOW = ".github/workflows/flaketui.yml"

_TEMPLATES = Path(__file__).with_name("templates")
_PLACEHOLDER = re.compile(r"^( *)%%([\w-]+)%%\n|%%([\w-]+)%%", re.MULTILINE)


def files_for_evals(source: str | None, host: Address) -> dict[str, str]:
    """Return the text of each file, by its path. `source` is the URL to install flaketui from."""
    values = _common_values(source, host) | {
        # The folder also holds the earlier trials that --reuse draws on.
        "reports": REPORTS + "/${{ github.run_id }}-${{ github.run_attempt }}.jsonl",
        "profile": " --profile pr",
    }
    return {
        SUITE: _render("suite", {}),
        REPO_SETTINGS: _render("settings", {}),
        policy_file.FILE_NAME: _render("policy-evals", {}),
        WORKFLOW: _render("workflow-evals", values),
    }


def files_for_tests(
    runner: WorkflowRunner, branch: str, source: str | None, host: Address
) -> dict[str, str]:
    """Return the text of each file, by its path. `branch` is the default branch."""
    setup = runner.setup
    if runner.install:
        setup += "- name: Install the project\n  run: |\n"
        setup += "".join(f"    {line}\n" for line in runner.install)
    values = _common_values(source, host) | {
        "reports": REPORTS,
        "profile": "",
        "branch": json.dumps(branch, ensure_ascii=False),
        "setup": setup or "# Install here what the tests need.\n",
        "command": runner.command,
    }
    return {
        policy_file.FILE_NAME: _render("policy-tests", {}),
        WORKFLOW: _render("workflow-tests", values),
    }


def _common_values(source: str | None, host: Address) -> dict[str, str]:
    return {
        "source": json.dumps(source or ""),
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "upload": host.upload_action,
        "fetch": _render("pull" if host.is_cloud else "download", {}),
        "fetched": "~/.cache/flaketui/pulls" if host.is_cloud else "flaketui-pulled/build",
    }


def _render(template: str, values: Mapping[str, str]) -> str:
    """Replace each %%name%% with that value, or else with the template of that name.

    A placeholder that is alone on its line passes its indent on to every line that replaces it.
    """

    def fill(placeholder: re.Match[str]) -> str:
        indent, block, inline = placeholder.groups()
        if inline:
            return values[inline]
        return textwrap.indent(values[block] if block in values else _render(block, values), indent)

    [path] = _TEMPLATES.glob(f"{template}.*ml")
    return _PLACEHOLDER.sub(fill, path.read_text("utf-8"))
