"""Telling from a test command and its output that it stopped at a failure.

Most runners' reports simply lack the tests that they never came to.
"""

import re
from collections.abc import Sequence

# What pytest, Playwright, nextest and Maven print. Their limit may be set in any file.
_NOTICES = re.compile(
    r"^!+ .*stopping after \d+ failures !+\s*$"
    r"|^!+ Interrupted: Test failed, continuing from this test next run"
    r"|^\s*Testing stopped early after \d+ maximum allowed failures"
    r"|^\s*warning: \d+/\d+ tests? (was|were) not run due to test failure"
    r"|^\[INFO\] .* \.* ?SKIPPED\s*$",
    re.MULTILINE,
)
# The options of runners that print no notice, such as Jest, Mocha, Go, Gradle and CTest.
_OPTION = re.compile(r"--?(bail|fail-?fast|stop-on-failure)(=(?P<value>.*))?")


def stopped_at_a_failure(words: Sequence[str], output: str, failures: int) -> bool:
    """Say whether a command that reported so many failures left tests unrun because of them."""
    if not failures:
        return False
    if _NOTICES.search(output):
        return True
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option = _OPTION.fullmatch(word)
        if option is None or option["value"] == "false":
            continue
        value = option["value"] or following
        limit = int(value) if re.fullmatch(r"[0-9]{1,9}", value) else 1
        if 0 < limit <= failures:
            return True
    return False
