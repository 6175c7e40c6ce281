"""A repository whose one test is a shell script."""

from tests.support import case, git, records, write

# A runner that starts in a few milliseconds. It fails if check.sh does.
RERUN = """
[rerun]
command = ["sh", "run.sh", "{name}", "{report}"]
"""
RUN_SH = """
. ./check.sh || failure='<failure type="Late" message="too late"/>'
echo "<testsuite name='s'><testcase classname='s' name='$1'>$failure</testcase></testsuite>" > "$2"
"""


def commit(message="Change"):
    git("add", ".")
    git("commit", "-qm", message)
    return git("rev-parse", "HEAD").strip()


def shell_project(check):
    git("init", "-q", "-b", "main")
    write("flaketui.toml", RERUN)
    write("run.sh", RUN_SH)
    write("check.sh", "true")
    commit()
    write("check.sh", check)
    return records(case("s::a b; touch ran", "F", failure_type="Late", message="too late"))
