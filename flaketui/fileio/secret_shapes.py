"""What secrets look like: the names that they go under, and the shapes of their values."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature|^sig$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(
    r"(KEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)|CREDENTIALS?)(?![A-Z])"
    r"|(?<![A-Z])(PASS|PAT|DSN|COOKIE|CREDS|WEBHOOK|AUTHORIZATION)(?![A-Z])|_(PWD?|AUTH)$"
    r"|(API|ACCESS|AUTH|SECRET)_?(KEYS|TOKENS)$"  # but not SORT_KEYS or STOP_TOKENS
)
_ABOUT_A_SECRET = re.compile(
    r"_(FILE|PATH|DIR|NAME|ID|TYPE|HEADER|PREFIX|ENDPOINT|ARN)$|(?<!WEBHOOK)_UR[LI]$|^GIT_CONFIG_KEY"
)
_SETTING = re.compile(r"(?<![^?&;\s])([\w-]+)=([^&;\s=]+)")  # of a URL or a database
_SECRET_SETTINGS = ("pwd", "sig")  # ODBC's password, and the signature of an Azure URL
_URL_TOKEN = re.compile(r"://((?=[\w-]{0,99}\d)[\w-]{20,})@")  # in place of a user's name
_URL_PASSWORD = r"://[^\s/:@]*:(?P<secret>[^\s/'\"]+)@"
# As in ?api_key=VALUE, {'x-api-key': 'VALUE'} and AWS_SECRET_ACCESS_KEY=VALUE.
_AFTER_KEY = (
    r"(?i:(?<=api[_-]key)|(?<=apikey)|(?<=access_key))['\"]? ?[:=] ?['\"]?"
    r"(?P<secret>(?=[\w+/-]{0,99}\d)[\w+/-]{16,}=*)"
)
# Each pattern starts with plain text, which makes searching for it quick.
IN_CONTEXT = (
    _URL_PASSWORD,
    r"Bearer (?P<secret>(?=[^\s\d]{0,99}\d)[\w.~+/-]{20,}=*)",
    r"Basic (?P<secret>(?=[^\s\d=]{0,99}[\d=])[A-Za-z\d+/]{16,}=*)",
    *(key + _AFTER_KEY for key in ("key", "Key", "KEY")),
    r"BEGIN [A-Z ]*PRIVATE KEY-{5}(?P<secret>[\w\s+/=\\]{32,})",
)
VENDORS_KEYS = (
    r"sk(?:-|_live_)(?=[\w-]{0,99}\d)[\w-]{20,}",  # OpenAI, Anthropic, Stripe and others
    r"gh[opsu]_\w{30,}",
    r"github_pat_\w{20,}",
    r"glpat-[\w-]{20,}",
    r"xox[abps]-[\w-]{20,}",  # Slack
    r"AIza[\w-]{35}",  # Google
    r"gsk_\w{30,}",  # Groq
    r"hf_[A-Za-z\d]{30,}",  # Hugging Face
    r"eyJ[\w-]{8,999}\.eyJ[\w-]+\.[\w-]+",  # a JSON Web Token
)


def sounds_secret(name: str) -> bool:
    """Say whether a header or a URL's parameter of this name is likely to hold a secret."""
    return _SECRET_NAME.search(name) is not None


def secrets_in(name: str, value: str) -> Iterator[str]:
    """Yield the value if its name says that it is a secret, and any secret that it has inside."""
    name = name.upper()
    is_secret = _SECRET_VARIABLE.search(name) and not _ABOUT_A_SECRET.search(name)
    if is_secret and not (os.path.isabs(value) and os.path.exists(value)):
        yield value
    for password in re.findall(_URL_PASSWORD, value):
        yield from (password, unquote(password))
    yield from _URL_TOKEN.findall(value)
    for key, setting in _SETTING.findall(value):
        if key.lower() in _SECRET_SETTINGS and not os.path.isabs(setting):
            yield setting
        yield from secrets_in(key.replace("-", "_"), setting)
