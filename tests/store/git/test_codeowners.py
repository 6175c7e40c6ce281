from pathlib import Path

import pytest

from flaketui.store.git.codeowners import CodeOwners
from tests.support import write

CODEOWNERS = """\
*                @everyone
*.js             @web  # a comment
/evals/          @ml @qa
docs/*           @writers
/evals/orphans/
my\\ tests/       @spaces
tests/**/*       @tests
/app/[id]/       @app
**/logs          @ops
!a.py            @nobody
"""


@pytest.mark.parametrize(
    ("file", "owner"),
    [
        ("a.py", "@everyone"),
        ("deep/a.js", "@web"),
        ("evals/deep/a.js", "@ml @qa"),
        ("other/evals/a.py", "@everyone"),
        ("docs/a.py", "@writers"),
        ("docs/deep/a.py", "@everyone"),
        ("evals/orphans/a.py", None),
        ("my tests/a.py", "@spaces"),
        ("tests/a.py", "@tests"),
        ("tests/unit/deep/a.py", "@tests"),
        ("app/[id]/page.ts", "@app"),
        ("app/i/page.ts", "@everyone"),
        ("build/logs/a.py", "@ops"),
        ("other/docs/a.py", "@everyone"),
    ],
)
def test_the_last_matching_line_of_codeowners_decides(file, owner):
    write(".github/CODEOWNERS", CODEOWNERS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert CodeOwners(Path.cwd()).of(file) == owner


GITLAB = """\
*                @everyone
!*.lock
[Backend] @backend
api/v1/
/api/v1/pay.py   @billing
!/api/v1/made/
^[Tests][2] @qa
test_*.py
[backend]
/api/v1/made/a.py @too-late
"""


@pytest.mark.parametrize(
    ("file", "owner"),
    [
        ("a.py", "@everyone"),
        ("a.lock", None),
        ("services/api/v1/a.py", "@everyone @backend"),
        ("api/v1/pay.py", "@everyone @billing"),
        ("api/v1/test_a.py", "@everyone @backend @qa"),
        ("api/v1/made/a.py", "@everyone"),
    ],
)
def test_each_section_of_gitlab_s_adds_its_owners(file, owner):
    write("CODEOWNERS", GITLAB)
    assert CodeOwners(Path.cwd()).of(file) == owner
