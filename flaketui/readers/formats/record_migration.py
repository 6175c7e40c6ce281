"""Bringing trials that flaketui wrote in format version 1 up to date.

Version 1 had only `message`, for all that is now in `error_kind`, `reasons`, `failure_type` and
`trace`. The words that are looked for here are those of that release, and never change.
"""

import re

from msgspec.structs import replace

from flaketui.model.trial import Header, Trial
from flaketui.readers.parsing.failures import as_fields, parse_failure

_CUT_SHORT = "; the answer was cut short by a token limit"
_JUDGE = re.compile(rf"(?:^|; )judge: (scored .*?)({_CUT_SHORT})?\Z", re.DOTALL)
_NO_VERDICT = re.compile(r"(?:^|; )check (.{1,200}?) gave no verdict: ")
_NO_RECORDING = re.compile(r"(?:^|; )no recording of ")


def needs_migration(header: Header) -> bool:
    """Say whether flaketui itself wrote these trials, in version 1. Others' stay as they are."""
    return header.flaketui == 1 and (header.setup is not None or header.is_of_tests)


def migrated(trial: Trial, header: Header) -> Trial:
    """Return the trial as it would be written today."""
    if not trial.message or trial.trace or trial.failure_type or not needs_migration(header):
        return trial
    if header.setup is None:  # The pytest plugin or `run -- COMMAND` wrote it.
        return replace(trial, **as_fields(parse_failure(trial.message)))
    message = trial.message
    if "judge" in (trial.checks or {}) and (judge := _JUDGE.search(message)):
        message = (message[: judge.start()] + (judge[2] or "")).removeprefix("; ")
        trial = replace(trial, message=message or None, reasons={"judge": judge[1]})
    if trial.outcome != "error":
        return trial
    if check := _NO_VERDICT.search(message):
        return replace(trial, error_kind="judge" if check[1] == "judge" else "check")
    return replace(trial, error_kind="unrecorded") if _NO_RECORDING.search(message) else trial
