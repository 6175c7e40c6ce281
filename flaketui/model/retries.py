"""When to stop retrying a quarantined case. Whoever runs retries or reads them asks here."""

from flaketui.model.trial import MOST_TRIALS_FOR_A_FLOOR


def needs_retry(passes: int, failures: int, errors: int, skips: int, *, needed: int) -> bool:
    """Return whether a quarantined case's trials in this build leave its floor untested.

    `needed` is the number of straight failures that would show the case to be under its floor.
    The counts are in the order of a `Tally`.
    """
    if passes or skips:
        return False
    return 0 < failures < needed and failures + errors < MOST_TRIALS_FOR_A_FLOOR
