"""What a suite says besides its cases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from flaketui.fileio.files import read_text
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.runner.suite.checks import CHECKS
from flaketui.runner.suite.documents import checked, located, refuse_repeats, refuse_unknown
from flaketui.runner.suite.exchange import Tool
from flaketui.runner.suite.tools import TOOL_KINDS, declared_tool
from flaketui.store.runs import USUAL_RUNS
from flaketui.store.toml.statements import KeyPath
from flaketui.store.toml.toml_file import POSITIVE, TABLE, TEXT, TEXTS, Kind

SUITE_FORMAT = 1
LONGEST_TIMEOUT = 86_400
JUDGE_EXAMPLE = 'provider = "openai/MODEL"'

_PRICE = Kind(Annotated[float, msgspec.Meta(ge=0)], "the price of a million tokens, such as 2.5")
CLOCK = Kind(str, "a time such as 2026-03-01T09:00:00Z")
_KINDS = {
    "version": POSITIVE,
    "provider": TEXT,
    "runs": POSITIVE,
    "concurrency": POSITIVE,
    "timeout": Kind(
        Annotated[float, msgspec.Meta(gt=0, le=LONGEST_TIMEOUT)], "seconds, up to a day"
    ),
    "retries": Kind(Annotated[int, msgspec.Meta(ge=0)], "a whole number, 0 or more"),
    "system": TEXT,
    "system_file": TEXT,
    "prompt": TEXT,
    "vars": TABLE,
    "checks": TABLE,
    "params": TABLE,
    "http": TABLE,
    "prices": TABLE,
    "watch": TEXTS,
    "tools": Kind(
        dict[str, dict[str, Any]], "a table of tools; in TOML, each starts with [tools.NAME]"
    ),
    "turn_limit": POSITIVE,
    "recordings": TEXT,
    "clock": CLOCK,
    "judge": Kind(dict[str, Any], "a table with provider in it; the rubric goes under checks"),
    "cases_file": TEXT,
    "cases": Kind(list[Any], "a list of cases; in TOML, each starts with [[cases]]"),
}
_HTTP_KINDS = {
    "base_url": TEXT,
    "headers": Kind(dict[str, str], "a table of texts"),
    "request": TABLE,
    "answer": TEXT,
    "tools": TEXT,
}
_JUDGE_KINDS = {key: _KINDS[key] for key in ("provider", "params", "http", "concurrency")}
_NOT_PARAMS = ("model", "messages", "system", "stream", "n")


@dataclass(frozen=True)
class Http:
    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    request: dict[str, Any] | None = None
    answer: str | None = None
    tools: str | None = None


@dataclass(frozen=True)
class Prices:
    input: float  # for a million tokens
    output: float


@dataclass(frozen=True)
class Settings:
    provider: str | None = None
    runs: int = USUAL_RUNS
    concurrency: int | None = None  # each kind of provider has its own default
    timeout: float = 120.0
    retries: int = 3
    system: str | None = None
    system_file: str | None = None
    prompt: str | None = None
    vars: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    http: Http = field(default_factory=Http)
    prices: Prices | None = None
    watch: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = ()
    turn_limit: int = 20
    recordings: str | None = None
    clock: datetime | None = None
    judge: "Settings | None" = None
    cases_file: str | None = None


def parse_clock(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError as error:
        problem = f'clock cannot be "{clip(text, 60)}"'
        raise FlaketuiError(problem, f"It must be {CLOCK.wanted}.") from error
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def read_settings(
    document: dict[str, Any], path: Path, place_of: Callable[[KeyPath], str]
) -> Settings:
    def table(at: KeyPath, found: dict[str, Any], kinds: Mapping[str, Kind]) -> dict[str, Any]:
        values = {}
        for key, value in found.items():
            try:
                values[key] = checked(key, value, kinds)
            except FlaketuiError as error:
                raise refusal((*at, key), error.problem, error.fix) from error
        return values

    def refusal(at: KeyPath, problem: str, fix: str) -> FlaketuiError:
        return FlaketuiError(problem, fix, file=path, place=place_of(at))

    def settle_access(at: KeyPath, values: dict[str, Any], reserved: tuple[str, ...]) -> None:
        for key in reserved:
            if key in values.get("params", ()):
                raise refusal((*at, "params", key), f"flaketui decides {key} itself", "Delete it.")
        values["http"] = Http(**table((*at, "http"), values.get("http", {}), _HTTP_KINDS))

    def tool(name: str, found: dict[str, Any]) -> Tool:
        fields = table(("tools", name), found, TOOL_KINDS)
        with located(path, place_of(("tools", name))):
            return declared_tool(name, fields)

    version = document.get("version")
    if isinstance(version, int) and version > SUITE_FORMAT:
        problem = f"this is version {version}, and this flaketui reads up to {SUITE_FORMAT}"
        raise refusal(("version",), problem, "Upgrade flaketui.")
    with located(path, ""):
        refuse_repeats(document)
    values = table((), document, _KINDS)
    with located(path, "checks"):
        for name in values.get("checks", ()):
            refuse_unknown(name, "check", CHECKS)
    values["tools"] = tuple(tool(*each) for each in values.get("tools", {}).items())
    settle_access((), values, (*_NOT_PARAMS, "tools") if values["tools"] else _NOT_PARAMS)
    if "judge" in values:
        judge = table(("judge",), values["judge"], _JUDGE_KINDS)
        if "provider" not in judge:
            raise refusal(("judge",), "the judge has no provider", f"Add {JUDGE_EXAMPLE}.")
        settle_access(("judge",), judge, _NOT_PARAMS)
        values["judge"] = Settings(**judge)
    if "clock" in values:
        with located(path, place_of(("clock",))):
            values["clock"] = parse_clock(values["clock"])
    if "system_file" in values:
        if "system" in values:
            raise refusal(("system_file",), "system is given too", "Keep one of the two.")
        text = read_text(path.parent / values["system_file"]).text
        values["system"] = text.replace("\r\n", "\n").strip("\n")
    if "prices" in values:
        prices = table(("prices",), values["prices"], {"input": _PRICE, "output": _PRICE})
        if len(prices) < 2:
            raise refusal(("prices",), "a price is missing", "Give both input and output.")
        values["prices"] = Prices(**prices)
    return Settings(**{key: values[key] for key in values.keys() - {"version", "cases"}})
