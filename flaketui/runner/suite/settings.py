"""What a suite says besides its cases."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from flaketui.fileio.files import read_text
from flaketui.fileio.schema import convert, refuse_unknown
from flaketui.fileio.times import parse_time
from flaketui.model.errors import SchemaError, require_known_version
from flaketui.model.schema import Coerce, Count, Positive, Table, Text, Texts
from flaketui.runner.suite.checks import CHECKS
from flaketui.runner.suite.exchange import Reply, Tool
from flaketui.runner.suite.tools import declared_tools
from flaketui.store.runs import USUAL_RUNS

SUITE_FORMAT = 1
LONGEST_TIMEOUT = 86_400
JUDGE_EXAMPLE = 'provider = "openai/MODEL"'
_RESERVED_PARAMS = ("model", "messages", "system", "stream", "n")

Clock = Annotated[datetime, Meta(tz=True), Coerce(lambda text: parse_time(str(text), "clock"))]
_Price = Annotated[
    float, Meta(ge=0, le=1e12, description="the price of a million tokens, such as 2.5")
]
_Timeout = Annotated[float, Meta(gt=0, le=LONGEST_TIMEOUT, description="seconds, up to a day")]
_Headers = Annotated[dict[str, str], Meta(description="a table of texts")]
_Cases = Annotated[
    list[Any], Meta(description="a list of cases; in TOML, each starts with [[cases]]")
]


class Http(Struct, frozen=True, forbid_unknown_fields=True):
    """[http]: where a provider is, and the shape of its requests and replies."""

    base_url: Text | None = None
    headers: _Headers = {}
    request: Table | None = None
    answer: Text | None = None
    tools: Text | None = None


class Prices(Struct, frozen=True, forbid_unknown_fields=True):
    """[prices]: what a million tokens cost."""

    input: _Price
    output: _Price

    def of(self, input_tokens: int | None, output_tokens: int | None) -> float | None:
        """Return what so many tokens cost, or None if they were not counted."""
        if input_tokens is None or output_tokens is None:
            return None
        return round((input_tokens * self.input + output_tokens * self.output) / 1e6, 12)


class ProviderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How a model is called. The suite has these keys, and [judge] has its own."""

    provider: Text | None = None
    params: Table = {}
    http: Http = Http()
    concurrency: Positive | None = None  # each kind of provider has its own default
    prices: Prices | None = None

    def cost_of(self, reply: Reply) -> float | None:
        """Return the cost that the provider reported, or else that of its tokens."""
        if reply.cost is not None or self.prices is None:
            return reply.cost
        return self.prices.of(reply.input_tokens, reply.output_tokens)

    def __post_init__(self) -> None:
        for key in _RESERVED_PARAMS:
            _refuse_param(key, self.params)


_Judge = Annotated[
    ProviderSettings, Meta(description="a table with provider in it; the rubric goes under checks")
]


class Settings(ProviderSettings, frozen=True):
    """The keys at the top of a suite."""

    version: Positive = SUITE_FORMAT
    runs: Positive = USUAL_RUNS
    timeout: _Timeout = 120.0
    retries: Count = 3
    system: Text | None = None
    system_file: Text | None = None
    prompt: Text | None = None
    vars: Table = {}
    checks: Table = {}
    watch: Texts = ()
    tools: tuple[Tool, ...] = ()
    turn_limit: Positive = 20
    recordings: Text | None = None
    clock: Clock | None = None
    judge: _Judge | None = None
    cases_file: Text | None = None
    cases: _Cases = []  # as they were typed


def read_settings(document: Table, folder: Path) -> Settings:
    """Check a suite's document, and read its system prompt. Raises `SchemaError`."""
    require_known_version(document.get("version"), SUITE_FORMAT)
    others = {key: value for key, value in document.items() if key != "tools"}
    settings = convert(others, Settings, tools=declared_tools(document.get("tools", {})))
    for name in settings.checks:
        refuse_unknown(name, "check", CHECKS, ("checks", name))
    if settings.tools:
        _refuse_param("tools", settings.params)
    if settings.judge and not settings.judge.provider:
        raise SchemaError("the judge has no provider", f"Add {JUDGE_EXAMPLE}.", ("judge",))
    if not settings.system_file:
        return settings
    if settings.system:
        raise SchemaError("system is given too", "Keep one of the two.", ("system_file",))
    system = read_text(folder / settings.system_file).text
    return replace(settings, system=system.replace("\r\n", "\n").strip("\n"))


def _refuse_param(key: str, params: Table) -> None:
    if key in params:
        raise SchemaError(f"flaketui decides {key} itself", "Delete it.", ("params", key))
