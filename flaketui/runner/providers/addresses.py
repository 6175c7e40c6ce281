"""Where a request goes and with which headers: from the suite and the environment."""

import base64
import os
import re
from collections.abc import Mapping

import httpx

from flaketui.fileio.redaction import remember
from flaketui.fileio.secret_shapes import sounds_secret
from flaketui.model.errors import FlaketuiError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LAST_PORT = 65_535


def expand(template: str) -> str:
    """Replace each ${NAME} by that environment variable, whose value is hidden from then on."""

    def value(found: re.Match[str]) -> str:
        text = os.environ.get(found[1], "").strip()
        if not text:
            raise FlaketuiError(f"{found[1]} is not set", "Set that environment variable.")
        remember(text)
        return text

    for name in re.findall(r"\$([A-Z][A-Z0-9_]+)", template):
        if name in os.environ:
            raise FlaketuiError(f"${name} would be sent as it is", f"Write ${{{name}}}.")
    return _VARIABLE.sub(value, template)


def refuse_written_keys(url: str) -> None:
    """Refuse a URL with a key in it, because a provider's name is shown and stored."""
    written = [
        value for name, value in re.findall(r"[?&]([^=&]*)=([^&]*)", url) if sounds_secret(name)
    ]
    written += re.findall(r"^[^/]*//(?:[^/:]*:)?([^/]*)@", url)
    if any(not _VARIABLE.fullmatch(value) for value in written):
        fix = "Put it in an environment variable, and write ${NAME} in its place."
        raise FlaketuiError("the URL seems to hold a key", fix)


def parse_url(text: str) -> httpx.URL:
    """Parse an HTTP address, and hide any key in it from then on."""
    fix = "Write it like https://example.com/v1."
    try:
        url = httpx.URL(text)
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > _LAST_PORT:
            raise httpx.InvalidURL("not HTTP")
    except (httpx.InvalidURL, ValueError):
        raise FlaketuiError("this is not an HTTP address", fix) from None
    if url.userinfo:
        remember(url.password or url.username)
        remember(base64.b64encode(f"{url.username}:{url.password}".encode()).decode())
    for name, value in url.params.multi_items():
        if sounds_secret(name):
            remember(value)
    return url


def without_keys(url: httpx.URL) -> str:
    params = [pair for pair in url.params.multi_items() if not sounds_secret(pair[0])]
    return str(url.copy_with(username="", password="", params=tuple(params)))


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Refuse headers that cannot be sent, and hide the keys in the others from then on."""
    for name, value in headers.items():
        if sounds_secret(name):
            remember(value.rpartition(" ")[2])  # without the "Bearer"
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise FlaketuiError(f'"{name}" cannot be the name of a header', "Correct it.")
        if not (value.isascii() and value.isprintable()):
            problem = f"header {name} has a line break, or a character outside ASCII"
            raise FlaketuiError(problem, "Check its value, and the variable that it comes from.")
    return {name: value.strip() for name, value in headers.items()}
