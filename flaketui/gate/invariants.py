"""Whether the policy's rules found the cases and the checks that they name.

One policy may serve several suites, so a rule that matches nothing is usually only a note. It
leaves the build undecided if it is an invariant, and something shows that it should have matched.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.grouping.outputs import check_tallies
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Finding
from flaketui.model.errors import did_you_mean
from flaketui.model.policy import Policy, Rule
from flaketui.model.text import one_line
from flaketui.model.words import some_of

# pytest reports a module that it skipped as one case, whose id is this and the module's name.
_WHOLE_MODULE = "pytest::"
_SEPARATORS = re.compile(r"(\.py)?[./\\:\s]+")
_FEWEST_LETTERS_FOR_A_TYPO = 5  # a shorter pattern is one letter away from too many ids


class _Ids:
    """What an invariant's patterns are held against, worked out once for all the rules."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts

    @cached_property
    def skipped_modules(self) -> list[str]:
        return [
            key.id.removeprefix(_WHOLE_MODULE)
            for key in self._verdicts.results.cases
            if key.id.startswith(_WHOLE_MODULE) and self._verdicts[key].build.skips
        ]

    @cached_property
    def plain(self) -> dict[str, str]:
        """Each id, without its case and its kinds of separator."""
        return {key.id: _plain(key.id[:1000]) for key in self._verdicts.results.cases}


def account_for_rules(policy: Policy, verdicts: Verdicts, is_partial: bool) -> Iterator[Finding]:
    """Yield a finding for each rule whose cases or checks are not in the build."""
    matched, ids = policy.keys_by_rule(verdicts.results.cases), _Ids(verdicts)
    for rule in policy.rules:
        cases = [verdicts[key] for key in matched[rule.name]]
        unchecked = list(_unchecked(rule, cases, ids, is_partial)) if rule.invariant else []
        yield from unchecked
        if cases and rule.checks:
            yield from _unrecorded_checks(rule, cases)
        elif not cases and not unchecked:
            detail = f"{_named(rule)} matches no case in these results."
            yield Finding(RuleId.UNMATCHED_RULE, detail)


def _unchecked(
    rule: Rule, cases: Sequence[CaseVerdict], ids: _Ids, is_partial: bool
) -> Iterator[Finding]:
    """Yield a finding for each pattern of an invariant that should have matched more."""
    modules = ids.skipped_modules
    for pattern in rule.cases:
        alone = Rule(rule.name, (pattern,))
        matched = [case for case in cases if alone.matches(case.key.id)]
        if skipped := [name for name in modules if _reaches_into(pattern, name, bool(matched))]:
            detail = f"{_named(rule)} is an invariant, and {some_of(skipped)} was skipped whole."
            yield Finding(RuleId.INVARIANT_SKIPPED, detail)
        elif not is_partial and not any(any(case.build) for case in matched):
            if matched:
                sign = f"Earlier builds had {matched[0].key.label}"
            elif similar := _near_match(pattern, rule, ids):
                sign = f"It nearly matches {one_line(similar)}"
            else:
                continue
            yield Finding.of(
                RuleId.UNKNOWN_CASE, rule=one_line(rule.name), pattern=one_line(pattern), sign=sign
            )


def _reaches_into(pattern: str, module: str, has_matches: bool) -> bool:
    """Say whether the pattern is likely to cover some tests of this module."""
    scope = pattern.partition("::")[0]
    if not scope.strip("*"):
        return not has_matches  # any module may hold the tests that it names
    return Rule("", (scope,)).matches(module) or scope.startswith(f"{module}.")


def _near_match(pattern: str, rule: Rule, ids: _Ids) -> str | None:
    """Return an id outside the rule that the pattern would match but for one typing mistake.

    That is a wrong, missing, extra or swapped letter. Case, the kind of separator, and whole
    parts that are missing at either end are ignored too.
    """
    import regex  # slow to import, and seldom needed

    wanted = _plain(pattern)
    body = ".*".join(map(regex.escape, wanted.split("*")))
    is_long = len(wanted.replace("*", "")) >= _FEWEST_LETTERS_FOR_A_TYPO
    mistakes = "{i<=1,d<=1}" if is_long else ""
    near = regex.compile(f"(?:.*/)?(?:{body}){mistakes}(?:/.*)?")
    # Fuzzy matching is slow. One mistake leaves most of a pattern's longest text as it was.
    longest = max(wanted.split("*"), key=len)
    middle = len(longest) // 2
    start, end = longest[:middle], longest[middle + 1 :]
    for case, plain in ids.plain.items():
        if (start in plain or end in plain) and not rule.matches(case) and near.fullmatch(plain):
            return case
    return None


def _plain(name: str) -> str:
    return _SEPARATORS.sub("/", name.casefold())


def _unrecorded_checks(rule: Rule, cases: Sequence[CaseVerdict]) -> Iterator[Finding]:
    recorded: set[str] = set()
    for case in cases:
        recorded.update(check_tallies(case))
        if recorded.issuperset(rule.checks):
            return
    unseen = [check for check in rule.checks if check not in recorded]
    hints = (did_you_mean(check, recorded - set(rule.checks), "", 0.85) for check in unseen)
    hint = one_line(next(filter(None, hints), ""))
    detail = f"{_named(rule)} names checks that its cases never recorded: {some_of(unseen)}. {hint}"
    is_typo = hint and rule.invariant
    yield Finding(RuleId.UNKNOWN_CHECK if is_typo else RuleId.UNMATCHED_RULE, detail.rstrip())


def _named(rule: Rule) -> str:
    return f'Rule "{one_line(rule.name)}"'
