import errno
import socket
import ssl
import subprocess
import urllib.error

import httpx
import pytest

from flaketui.runner.providers.transient import is_transient


def with_attributes(**attributes):
    return type("SdkError", (Exception,), attributes)()


def status_error(status):
    request = httpx.Request("POST", "http://model.invalid")
    return httpx.HTTPStatusError("", request=request, response=httpx.Response(status))


def chained(error, *, cause=None, context=None):
    error.__cause__, error.__context__ = cause, context
    return error


@pytest.mark.parametrize(
    "error",
    [
        TimeoutError(),
        ConnectionResetError(),
        socket.gaierror(),
        ssl.SSLEOFError(),
        OSError(errno.EHOSTUNREACH, "No route"),
        subprocess.TimeoutExpired("model", 1),
        httpx.ReadTimeout(""),
        httpx.ReadError(""),
        httpx.RemoteProtocolError(""),
        urllib.error.URLError(ConnectionRefusedError()),
        *map(status_error, (408, 409, 429, 500, 529)),
        with_attributes(status_code=503),
        with_attributes(code=429),
        with_attributes(response={"ResponseMetadata": {"HTTPStatusCode": 500}}),
        chained(RuntimeError(), cause=status_error(502)),
        ExceptionGroup("", [TimeoutError(), status_error(429)]),
    ],
    ids=repr,
)
def test_an_outage_is_known_by_its_class_or_its_status(error):
    assert is_transient(error)


@pytest.mark.parametrize(
    "error",
    [
        KeyError("timeout"),
        ValueError("HTTP 503: the connection timed out"),
        FileNotFoundError(errno.ENOENT, "prompt.txt"),
        SystemExit(500),
        httpx.LocalProtocolError(""),
        *map(status_error, (400, 401, 404)),
        with_attributes(status=property(lambda _: 1 / 0)),
        chained(KeyError(), context=TimeoutError()),
        ExceptionGroup("", [TimeoutError(), KeyError()]),
    ],
    ids=repr,
)
def test_anything_else_is_a_bug_whatever_it_says(error):
    assert not is_transient(error)


def test_a_cycle_of_causes_ends():
    error = KeyError()
    assert not is_transient(chained(error, cause=error))
