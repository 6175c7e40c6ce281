"""What a test command and its output show, and its report does not.

Most reports simply lack the tests that the runner never came to, and do not mark cached results.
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
# Go and gotestsum, Bazel, and Gradle.
_CACHED = re.compile(
    r"^(ok|✓)\s+\S+\s+\(cached\)|^//\S+\s+\(cached\) PASSED|^> Task \S*[tT]est FROM-CACHE",
    re.MULTILINE,
)


def used_cached_results(output: str) -> bool:
    """Say whether the runner repeated earlier results, in place of running some tests."""
    return _CACHED.search(output) is not None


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
