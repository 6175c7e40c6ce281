"""Where one list of rules demands less than another.

Rules overlap, and their order matters. So they are compared by what they demand of sample ids:
each pattern taken as an id, which only a pattern as wide matches, and the overlap of each pair.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from flaketui.model.policy import Rule
from flaketui.model.text import one_line
from flaketui.model.words import some_of

_OTHER_CHECKS = ""  # stands for every check that no rule names

Demands = dict[str, Rule | None]  # the rule that decides each check of one case


def looser_rules(
    before: Sequence[Rule], after: Sequence[Rule], accepted: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Yield each looser rule's name, with a sentence on the change.

    `accepted` holds the ids in the baseline, which rules on them when they lose their rule.
    """
    if before == after:
        return
    rules = [*before, *after]
    checks = [_OTHER_CHECKS, *dict.fromkeys(check for rule in rules for check in rule.checks)]
    lost: dict[tuple[Rule | None, Rule | None], dict[str, list[str]]] = {}
    for sample in dict.fromkeys([*_samples(rules), *accepted]):
        was, now = _demands(before, sample, checks), _demands(after, sample, checks)
        for check in checks:
            if _is_looser(was, now, check, sample in accepted):
                lost.setdefault((was[check], now[check]), {}).setdefault(sample, []).append(check)
    for (old, new), samples in lost.items():
        if rule := old or new:
            change = f"{_named(old)} became {_named(new)}"
            yield rule.name, f"for {_scope(samples)}, {change}."


def _samples(rules: Iterable[Rule]) -> list[str]:
    patterns = list(dict.fromkeys(pattern for rule in rules for pattern in rule.cases))
    wild = [pattern.split("*") for pattern in patterns if "*" in pattern]
    return [*patterns, *filter(None, (_overlap(*pair) for pair in combinations(wild, 2)))]


def _overlap(one: list[str], other: list[str]) -> str | None:
    """Return a pattern that matches only what both do. Each is given split at its stars."""
    start, end = max(one[0], other[0], key=len), max(one[-1], other[-1], key=len)
    if all(start.startswith(each[0]) and end.endswith(each[-1]) for each in (one, other)):
        return "*".join([start, *one[1:-1], *other[1:-1], end])
    return None


def _demands(rules: Sequence[Rule], case: str, checks: Sequence[str]) -> Demands:
    matching = sorted((rule for rule in rules if rule.matches(case)), key=lambda r: not r.invariant)
    return {
        check: next((rule for rule in matching if not rule.checks or check in rule.checks), None)
        for check in checks
    }


def _is_looser(was: Demands, now: Demands, check: str, is_accepted: bool) -> bool:
    old, new = was[check], now[check]
    if old is None:
        return new is not None and _rate(new) < 1
    if old.invariant:
        return not (new and new.invariant)
    if new is None:
        return is_accepted
    if _rate(new) < _rate(old):
        return True
    # Checks that shared one allowance of failures, and now have one each.
    successors = {now[other] for other in was if was[other] == old}
    allowed = sum(1 - _rate(rule) for rule in successors if rule)
    return _rate(new) < 1 and round(allowed + _rate(old), 9) > 1 and _is_split_off(old, new)


def _is_split_off(old: Rule, new: Rule) -> bool:
    return bool(new.checks) and set(new.checks) != set(old.checks)


def _rate(rule: Rule) -> float:
    return 1 if rule.min_pass_rate is None else rule.min_pass_rate


def demand_of(rule: Rule) -> str:
    """Describe what a rule demands, such as "min_pass_rate 0.8"."""
    demand = "an invariant" if rule.invariant else f"min_pass_rate {_rate(rule):g}"
    return f"{demand} on {some_of(rule.checks, 10)} alone" if rule.checks else demand


def _named(rule: Rule | None) -> str:
    return f'{demand_of(rule)} (rule "{one_line(rule.name)}")' if rule else "no rule"


def _scope(samples: dict[str, list[str]]) -> str:
    """Describe these sample ids and their checks, by the widest patterns among them."""
    widest: list[Rule] = []
    for sample in sorted(samples, key=lambda each: len(each.replace("*", ""))):
        if not any(rule.matches(sample) for rule in widest[:100]):
            widest.append(Rule(sample, (sample,)))
    cases = some_of([f'"{rule.name}"' for rule in widest], 10)
    checks = list(dict.fromkeys(check for each in samples.values() for check in each))
    return cases if _OTHER_CHECKS in checks else f"{some_of(checks, 10)} in {cases}"
