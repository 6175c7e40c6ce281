"""Telling an outage from a bug, for an exception that an eval tool only wrote down."""

import re

from flaketui.model.failure import Failure

# The name of the exception, or of one in its chain of causes.
_TRANSIENT_TYPE = re.compile(
    r"^(?:Caused by: )?[\w.]*(?:Timeout\w*|Connect(?:ion)?\w*Error|Cancell?edError|RetryError"
    r"|(?:RateLimit|Overloaded|InternalServer|RemoteProtocol)Error|ServiceUnavailable\w*"
    r"|ResourceExhausted|ThrottlingException)(?:[:(]|$)",
    re.MULTILINE,
)
# An HTTP status as the common clients word it, and Node's codes for a lost connection.
_TRANSIENT_CODE = re.compile(
    r"\b(?:HTTP(?: ?Error)?|[Ss]tatus(?:[_ ]code)?|[Ee]rror code|(?:API|Server|Client) error)"
    r"\W{1,3}(?:408|409|429|5\d\d)\b"
    r"|\b(?:ECONNRESET|ECONNREFUSED|ETIMEDOUT|EAI_AGAIN|ENOTFOUND)\b"
)


def is_outage(failure: Failure) -> bool:
    """Say whether the exception is a timeout, a lost connection, or HTTP 408, 409, 429 or 5xx."""
    if failure.type == "AssertionError":
        return False
    text = str(failure)
    return bool(_TRANSIENT_TYPE.search(text) or _TRANSIENT_CODE.search(text))
