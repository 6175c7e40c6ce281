"""quarantine.toml to a `Policy`, refusing whatever would make the gate misjudge."""

import re
from collections.abc import Container
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated

import msgspec

from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.policy import Entry, Policy, Rule
from flaketui.model.results import CaseKey
from flaketui.store.toml.splice import Table
from flaketui.store.toml.statements import KeyPath
from flaketui.store.toml.toml_file import POSITIVE, SHARE, TABLE, TEXT, TEXTS, Kind, TomlFile

FILE_NAME = "quarantine.toml"
FORMAT = 1
NEW_FILE = f"# Read by `flaketui gate`. Edit it by hand or in the console.\nversion = {FORMAT}\n"

_DATE = Kind(date, "a date, such as 2027-01-24")
_COUNT = Kind(Annotated[int, msgspec.Meta(ge=0)], "a whole number, 0 or more")
_TOP = {"version": POSITIVE, "policy": TABLE, "quarantine": TABLE}
_THRESHOLDS = {
    "false_alarm_rate": Kind(
        Annotated[float, msgspec.Meta(gt=0, lt=1)], "a number between 0 and 1, such as 0.05"
    ),
    "slack": SHARE,
    "max_error_rate": SHARE,
    "max_quarantine_days": POSITIVE,
    "failure_exit_codes": Kind(tuple[int, ...], "a list of whole numbers, such as [1, 100]"),
    "infrastructure": TEXTS,
    "expect": TEXTS,
}
_POLICY = _THRESHOLDS | {"rules": TABLE, "profiles": TABLE}
_PROFILE = _THRESHOLDS | {"set": TEXT, "runs": POSITIVE}
_RULE = {
    "cases": TEXTS,
    "checks": TEXTS,
    "invariant": Kind(bool, "true or false"),
    "min_pass_rate": SHARE,
}
_ENTRY = {
    "owner": TEXT,
    "reason": TEXT,
    "added": _DATE,
    "renewed": _DATE,
    "expires": _DATE,
    "passes": _COUNT,
    "trials": _COUNT,
    "floor": SHARE,
    "variants": TEXTS,
    "issue": Kind(str | int, "a link or a number"),
}
_REQUIRED = ("owner", "reason", "added", "expires", "floor")


def parse_policy(
    file: TomlFile, today: date, profile: str | None, fixing: Container[str]
) -> Policy:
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
    """The policy under each profile, and under None. Dates are not held against any day."""
    version = file.value(("version",), file.document.get("version", FORMAT), POSITIVE)
    if version > FORMAT:
        problem = f"this is format version {version}, and this flaketui reads up to {FORMAT}"
        raise file.error(("version",), problem, "Upgrade flaketui.")
    top = file.table((), file.document, _TOP, other_keys=True)
    _refuse_strays(file)

    settings = _thresholds(file, ("policy",), top.get("policy", {}), _POLICY)
    rules = [_rule(file, name, table) for name, table in settings.pop("rules", {}).items()]
    profiles = {
        name: _thresholds(file, ("policy", "profiles", name), table, _PROFILE)
        for name, table in settings.pop("profiles", {}).items()
    }
    entries = {case: _entry(file, case, table) for case, table in top.get("quarantine", {}).items()}
    plain = Policy(**settings, rules=tuple(rules), quarantine=entries)
    return {None: plain, **{name: replace(plain, **own) for name, own in profiles.items()}}


def _refuse_strays(file: TomlFile) -> None:
    """Teams may keep their own tables here, but a misplaced rule must not pass for one."""
    for key in file.document:
        if key in _POLICY or key in _RULE:
            raise file.error((key,), f"{key} is outside the policy", "Move it under [policy].")
        if key not in _TOP and (fix := did_you_mean(key.lower(), _TOP, "", cutoff=0.8)):
            raise file.error((key,), f'unknown key "{key}"', fix)


def _thresholds(file: TomlFile, at: KeyPath, table: object, kinds: dict[str, Kind]) -> Table:
    settings = file.table(at, table, kinds)
    place = (*at, "infrastructure")
    for pattern in settings.get("infrastructure", ()):
        try:
            matches_all = re.search(pattern, "") is not None
        except (re.error, OverflowError) as error:
            problem = f"{pattern!r} is not a regular expression ({error})"
            raise file.error(place, problem, "Put a backslash before ( [ * + and ?.") from error
        if matches_all:
            problem = f"{pattern!r} matches empty text, so no failure would count"
            raise file.error(place, problem, "Name words that only an outage's message has.")
    return settings


def _rule(file: TomlFile, name: str, table: object) -> Rule:
    at = ("policy", "rules", name)
    rule = Rule(name, **file.table(at, table, _RULE, required=["cases"]))
    if not rule.cases:
        raise file.error(
            (*at, "cases"), "cases is empty", 'List ids or patterns; "*" is every case.'
        )
    if rule.invariant == (rule.min_pass_rate is not None):
        problem = "a rule needs either invariant = true or a min_pass_rate"
        raise file.error(at, problem, "Give exactly one of them.")
    return rule


def _entry(file: TomlFile, case: str, table: object) -> Entry:
    at = ("quarantine", case)
    if isinstance(table, dict):
        if table and all(isinstance(value, dict) for value in table.values()):
            fix = 'Put the whole id in quotes: [quarantine."tests.test_api::test_login"].'
            raise file.error(at, "the dots in this id split it into tables", fix)
        if "variant" in table:  # as a key of the team's own, it would widen the entry unseen
            raise file.error((*at, "variant"), 'unknown key "variant"', 'Did you mean "variants"?')
    values = file.table(at, table, _ENTRY, required=_REQUIRED, other_keys=True)
    if "issue" in values:
        values["issue"] = str(values["issue"])
    return Entry(case, **values)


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
