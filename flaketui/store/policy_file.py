"""quarantine.toml to a `Policy`, refusing whatever would make the gate misjudge."""

import re
from collections.abc import Container
from datetime import date, timedelta

import msgspec

from flaketui.fileio.schema import convert
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import (
    FlaketuiError,
    KeyPath,
    SchemaError,
    did_you_mean,
    require_known_version,
)
from flaketui.model.policy import Entry, MetricRule, Policy, Rule
from flaketui.model.schema import Positive, Table
from flaketui.store.toml.toml_file import TomlFile

FILE_NAME = "quarantine.toml"
FORMAT = 2
_KEYS_OF_VERSION_2 = ("fails_with", "suite")
_SLIPS = {"variant": "variants", "failswith": "fails_with", "failwith": "fails_with"}
NEW_FILE = f"# Read by `flaketui gate`. Edit it by hand or in the console.\nversion = {FORMAT}\n"


class _Document(msgspec.Struct):
    """The top of the file. Teams may keep tables of their own there."""

    version: Positive = FORMAT
    policy: Table = {}
    quarantine: Table = {}


def parse_policy(
    file: TomlFile, today: date, profile: str | None, fixing: Container[str]
) -> Policy:
    """Return the policy under a profile. The entries in `fixing` may have wrong dates."""
    policies = parse_profiles(file)
    if profile is not None and profile not in policies:
        fix = did_you_mean(
            profile, filter(None, policies), f"Add [policy.profiles.{profile}], or drop --profile."
        )
        raise FlaketuiError(f'there is no profile "{profile}"', fix, file=file.path)
    policy = policies[profile]
    for entry in policy.quarantine.values():
        if entry.case not in fixing:
            _check_dates(file, entry, today, policy.max_quarantine_days)
    return policy


def parse_profiles(file: TomlFile) -> dict[str | None, Policy]:
    """Return the policy under each profile, and under None. Entries' dates are not checked."""
    with file.locating():
        require_known_version(file.document.get("version"), FORMAT)
        document = convert(file.document, _Document)
        _refuse_misplaced_keys(file.document)
        settings = dict(document.policy)
        rules = convert(settings.pop("rules", {}), Table, ("policy", "rules"))
        metrics = convert(settings.pop("metrics", {}), Table, ("policy", "metrics"))
        profiles = convert(settings.pop("profiles", {}), Table, ("policy", "profiles"))
        shared = {
            "rules": tuple(_rule(name, table) for name, table in rules.items()),
            "quarantine": {
                case: _entry(case, table, document.version)
                for case, table in document.quarantine.items()
            },
        }
        policies: dict[str | None, Policy] = {}
        on_metrics = _metric_rules(metrics, ("policy",))
        policies[None] = _policy(
            settings, ("policy",), **shared, metrics=on_metrics, set=None, runs=None
        )
        for name, table in profiles.items():
            at = ("policy", "profiles", name)
            own = settings | convert(table, Table, at)
            on_metrics = _metric_rules(_laid_over(metrics, own.pop("metrics", {}), at), at)
            policies[name] = _policy(own, at, **shared, metrics=on_metrics)
        return policies


def _refuse_misplaced_keys(document: Table) -> None:
    """A misplaced or mistyped rule must not pass for a table of the team's own."""
    policy_keys = {*Policy.__struct_fields__, *Rule.__struct_fields__, "profiles"}
    for key in document:
        if key in _Document.__struct_fields__:
            continue
        if key in policy_keys - {"name", "set", "runs", "metrics"} or _is_metrics(key, document):
            raise SchemaError(f"{key} is outside the policy", "Move it under [policy].", (key,))
        if fix := did_you_mean(key.lower(), _Document.__struct_fields__, "", cutoff=0.8):
            raise SchemaError(f'unknown key "{key}"', fix, (key,))


def _is_metrics(key: str, document: Table) -> bool:
    """Tell rules on metrics from a team's own [metrics], which version 1 allowed."""
    tables = document[key].values() if key == "metrics" and isinstance(document[key], dict) else ()
    return any(isinstance(each, dict) and each.keys() & {"tolerance", "limit"} for each in tables)


def _policy(settings: Table, at: KeyPath, **given: object) -> Policy:
    policy = convert(settings, Policy, at, **given)
    at = (*at, "infrastructure")
    for pattern in policy.infrastructure:
        try:
            matches_all = re.search(pattern, "") is not None
        except (re.error, OverflowError) as error:
            problem = f"{pattern!r} is not a regular expression ({error})"
            raise SchemaError(problem, "Put a backslash before ( [ * + and ?.", at) from error
        if matches_all:
            problem = f"{pattern!r} matches empty text, so no failure would count"
            raise SchemaError(problem, "Name words that only an outage's message has.", at)
    return policy


def _rule(name: str, table: object) -> Rule:
    at = ("policy", "rules", name)
    rule = convert(table, Rule, at, name=name)
    if not rule.cases:
        fix = 'List ids or patterns; "*" is every case.'
        raise SchemaError("cases is empty", fix, (*at, "cases"))
    if not rule.checks and "checks" in convert(table, Table, at):
        fix = "List some, or delete the key to cover every check."
        raise SchemaError("checks is empty", fix, (*at, "checks"))
    rates = [rate for rate in (rule.min_pass_rate, rule.min_mean_pass_rate) if rate is not None]
    if rule.invariant + len(rates) != 1:
        problem = "a rule needs either invariant = true, a min_pass_rate or a min_mean_pass_rate"
        raise SchemaError(problem, "Give exactly one of them.", at)
    if rule.checks and rule.min_mean_pass_rate is not None:
        fix = "Delete checks, or give those checks a min_pass_rate."
        raise SchemaError("min_mean_pass_rate counts whole trials", fix, (*at, "checks"))
    return rule


def _laid_over(metrics: Table, of_profile: object, at: KeyPath) -> Table:
    """Return the tables of the rules on metrics, with the keys that a profile changes or adds."""
    at = (*at, "metrics")
    return metrics | {
        name: metrics.get(name, {}) | convert(table, Table, (*at, name))
        for name, table in convert(of_profile, Table, at).items()
    }


def _metric_rules(tables: Table, at: KeyPath) -> tuple[MetricRule, ...]:
    return tuple(_metric_rule(name, each, (*at, "metrics", name)) for name, each in tables.items())


def _metric_rule(name: str, table: object, at: KeyPath) -> MetricRule:
    if isinstance(table, dict) and any(isinstance(each, dict) for each in table.values()):
        fix = 'Put the whole name in quotes: [policy.metrics."facets.short"].'
        raise SchemaError("the dots in this name split it into tables", fix, at)
    rule = convert(table, MetricRule, at, name=name)
    if not rule.cases:
        fix = "List some, or delete the key to cover every case."
        raise SchemaError("cases is empty", fix, (*at, "cases"))
    return rule


def _entry(case: str, value: object, version: int) -> Entry:
    at = ("quarantine", case)
    table = convert(value, Table, at)
    if table and all(isinstance(each, dict) for each in table.values()):
        fix = 'Put the whole id in quotes: [quarantine."tests.test_api::test_login"].'
        raise SchemaError("the dots in this id split it into tables", fix, at)
    for key in table.keys() - {*Entry.__struct_fields__}:
        # Taken for a key of the team's own, a slip would widen the entry unseen.
        meant = _SLIPS.get(re.sub("[-_]", "", key.lower()))
        if meant:
            raise SchemaError(f'unknown key "{key}"', f'Did you mean "{meant}"?', (*at, key))
    entry = convert(upgraded_entry(table, version), Entry, at, case=case)
    if not entry.variants and "variants" in table:
        fix = "List some, or delete the key to cover every variant."
        raise SchemaError("variants is empty", fix, (*at, "variants"))
    return entry


def upgraded_entry(table: Table, version: int) -> Table:
    """Return an entry's table as the current format has it.

    In version 1, `suite` and `fails_with` were free for a team's own use, so they get the prefix
    `own_`. A list in `fails_with` shows that the entry was written for version 2.
    """
    if version > 1 or isinstance(table.get("fails_with"), list):
        return table
    return {f"own_{key}" if key in _KEYS_OF_VERSION_2 else key: each for key, each in table.items()}


def needs_version_2(table: Table) -> bool:
    """Say whether a reader of version 1 would take this entry to excuse more than it does."""
    return any(key in table for key in _KEYS_OF_VERSION_2)


def _check_dates(file: TomlFile, entry: Entry, today: date, longest: int) -> None:
    at = ("quarantine", entry.case)
    for key, day in (("added", entry.added), ("renewed", entry.renewed)):
        if day and (day - today).days > 1:
            raise file.error((*at, key), f"{key} is in the future", f"Today is {today} (UTC).")
    start = max(entry.added, entry.renewed or entry.added)
    days = (entry.expires - start).days
    if days > longest:
        name = CaseKey(entry.case).label
        problem = f"{name} is quarantined for {days} days, and max_quarantine_days is {longest}"
        fix = f"Let it expire by {start + timedelta(longest)}, or raise the limit."
        raise file.error((*at, "expires"), problem, fix)
