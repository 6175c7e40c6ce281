"""Telling an outage from a bug, by an exception's class and status and never by its message."""

import errno
import re

# By name, since each HTTP or database client has classes of its own.
_TRANSIENT_CLASS = re.compile(
    r"Timeout(Error|Exception|Expired)?$|Connect(ion)?Error$|RateLimitError$"
    r"|^(NetworkError|RemoteProtocolError|ChunkedEncodingError|IncompleteRead"
    r"|ClientPayloadError|ConnectionClosed|SSLEOFError|gaierror)$"
)
_UNREACHABLE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_DEEPEST_CAUSE = 20


def is_transient_status(status: int) -> bool:
    """Tell whether an HTTP status says that the same request may succeed later."""
    return status in (408, 409, 429) or status >= 500


def is_transient(error: BaseException, depth: int = 0) -> bool:
    """Tell whether an exception, or its cause, is a timeout, a lost connection or such a status.

    An exception that was merely raised while handling one does not count: the handler has a bug.
    """
    if depth > _DEEPEST_CAUSE:  # causes may form a cycle
        return False
    if isinstance(error, BaseExceptionGroup):
        return all(is_transient(each, depth + 1) for each in error.exceptions)
    if status := _http_status(error):
        return is_transient_status(status)
    if any(_TRANSIENT_CLASS.search(each.__name__) for each in type(error).__mro__):
        return True
    if isinstance(error, OSError) and error.errno in _UNREACHABLE:
        return True
    cause = error.__cause__ or _attribute(error, "reason")  # urllib keeps its cause there
    return isinstance(cause, BaseException) and is_transient(cause, depth + 1)


def _http_status(error: BaseException) -> int | None:
    """Find the status wherever the common clients and SDKs keep it."""
    if not isinstance(error, Exception):
        return None  # the code of a SystemExit is no status
    response = _attribute(error, "response")
    candidates = [_attribute(error, name) for name in ("status_code", "status", "code")]
    candidates += [_attribute(response, name) for name in ("status_code", "status")]
    candidates.append(_attribute(_attribute(response, "ResponseMetadata"), "HTTPStatusCode"))
    return next((each for each in candidates if isinstance(each, int) and 400 <= each < 600), None)


def _attribute(owner: object, name: str) -> object:
    try:
        return owner.get(name) if isinstance(owner, dict) else getattr(owner, name, None)
    except Exception:  # noqa: BLE001 - a property of the user's may raise anything
        return None
