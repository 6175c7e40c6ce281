import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from flaketui.model.text import one_line
from tests.support import AWKWARD_TEXTS, baseline, case, entry, records, scored, workspace, write


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize("name", [*AWKWARD_TEXTS, "it's\ta \\n é\n", "-x\n", "long" * 500])
def test_a_printed_command_gives_the_shell_the_very_id(name):
    [finding] = workspace(case("other", "P"), entry(name)).ruling.findings
    assert finding.detail == one_line(finding.detail, 10_000)
    arguments = finding.detail.partition("flaketui quarantine remove")[2]
    done = subprocess.run(["bash", "-c", f"printf '%s\\0' {arguments}"], capture_output=True)
    assert done.stdout.decode().split("\0")[-2] == name


def test_a_printed_command_edits_the_policy_that_was_named(flaketui):
    write("ci/policy.toml", entry("gone"))
    printed = flaketui("gate", records(case("a", "P")), "--quarantine", "ci/policy.toml").stdout
    assert flaketui(*shlex.split(printed.partition("To release: flaketui")[2])).exit_code == 0
    assert "gone" not in Path("ci/policy.toml").read_text()


def test_a_printed_command_names_every_shard(flaketui):
    baseline(c0=(10, 10))
    shards = [records(scored(f"c{number}", 10), f"{number}.jsonl") for number in range(5)]
    printed = flaketui("gate", *shards).stdout.partition("To accept it: flaketui")[2]
    assert flaketui(*shlex.split(printed.splitlines()[0])).exit_code == 0
