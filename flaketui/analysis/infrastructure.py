"""The policy's `infrastructure` patterns, which turn the failures that they match into errors."""

import time
from collections.abc import Sequence

from flaketui.model.errors import FlaketuiError
from flaketui.model.failure import Failure
from flaketui.model.results import Evidence
from flaketui.model.text import one_line

# All the searches share one allowance, which each adds to. So a pattern that is slow on each of
# many messages is stopped as soon as one that hangs on a single message.
_SECONDS_AT_FIRST = 2.0
_SECONDS_A_SEARCH = 0.001
_SECONDS_A_CHARACTER = 1e-6


class InfrastructurePatterns:
    """Matches what a failure said: its type, its message and its causes, but never its trace."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._seconds_left = _SECONDS_AT_FIRST
        self._known: dict[tuple[str | None, str | None], bool] = {}

    def match(self, evidence: Evidence) -> bool:
        """Raise `FlaketuiError` if a pattern is too slow, since a guess could change the ruling."""
        failure = evidence.failure_type, evidence.message
        if failure not in self._known:
            # A pattern may be anchored to the start of either.
            texts = {str(Failure(*failure)), evidence.message, evidence.failure_type}
            self._known[failure] = any(
                self._search(pattern, text) for pattern in self._patterns for text in texts if text
            )
        return self._known[failure]

    def _search(self, pattern: str, text: str) -> bool:
        import regex  # It is slow to import, and most policies have no pattern.

        self._seconds_left += _SECONDS_A_SEARCH + _SECONDS_A_CHARACTER * len(text)
        started = time.process_time()
        try:
            found = regex.search(pattern, text, timeout=self._seconds_left)
        except TimeoutError:
            problem = f'The infrastructure pattern "{one_line(pattern)}" takes too long to match'
            fix = "Simplify it in the policy. A repeat in a repeat, as in (a+)+, is a common cause."
            raise FlaketuiError(problem, fix) from None
        self._seconds_left = max(0, self._seconds_left - (time.process_time() - started))
        return found is not None
