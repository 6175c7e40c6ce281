"""Where one list of rules demands less than another.

Rules overlap, and their order matters. So they are compared by what they demand of sample ids:
each pattern taken as an id, which only a pattern as wide matches, and the overlap of each pair.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from flaketui.model.metrics import USAGE, metric_label
from flaketui.model.policy import MetricRule, Rule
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
    noted = {old for old, _ in lost}
    yield from _looser_means([rule for rule in before if rule not in noted], after)


def _looser_means(before: Sequence[Rule], after: Sequence[Rule]) -> Iterator[tuple[str, str]]:
    """Every mean applies whatever other rules do, and any change to its cases can lift it."""
    for old in filter(_is_mean, before):
        same_cases = (new for new in after if _is_mean(new) and set(new.cases) == set(old.cases))
        if any(_rate(new) >= _rate(old) for new in same_cases):
            continue
        samples = list(filter(old.matches, _samples([old, *after])))
        lower = (new for new in after if _is_mean(new) or _rate(new) < _rate(old))
        if any(new.matches(sample) for new in lower for sample in samples):
            new = next((rule for rule in after if rule.name == old.name), None)
            now = f"became {demand_of(new)} for {some_of(new.cases, 10)}" if new else "is gone"
            yield old.name, f"for {some_of(old.cases, 10)}, {_named(old)} {now}."


def looser_metrics(
    before: Sequence[MetricRule], after: Sequence[MetricRule]
) -> Iterator[tuple[str, str]]:
    """Yield each metric whose rule may let more through, with a sentence on the change."""
    for old in before:
        new = next((rule for rule in after if rule.name == old.name), None)
        changes = _looser_metric(old, new) if new else [f"is gone (was {terms_of_metric(old)})"]
        yield from ((old.name, f"the rule on {metric_label(old)} {each}.") for each in changes)


def _looser_metric(old: MetricRule, new: MetricRule) -> Iterator[str]:
    usual = "lower" if old.name in USAGE else "higher"
    was_better, is_better = old.better or usual, new.better or usual
    # An amount and a percentage cannot be ranked without the baseline, so either may be looser.
    is_other_unit = isinstance(old.tolerance, str) != isinstance(new.tolerance, str)
    if new.allowance(1) > (0 if is_other_unit else old.allowance(1)):
        yield f"has a tolerance of {new.tolerance_text}, in place of {old.tolerance_text}"
    if old.limit is not None:
        if new.limit is None:
            yield f"lost its limit of {old.limit:g}"
        elif new.limit != old.limit and (new.limit > old.limit) == (was_better == "lower"):
            yield f"has a limit of {new.limit:g}, in place of {old.limit:g}"
    if is_better != was_better:
        yield f"now takes {is_better} values for better"
    if new.statistic != old.statistic:
        yield f"now looks at the {new.statistic}"
    if set(new.cases) != set(old.cases):
        yield f"covers {some_of(new.cases, 10)}, in place of {some_of(old.cases, 10)}"


def terms_of_metric(rule: MetricRule) -> str:
    """Describe what a metric's rule demands, such as "tolerance 5%, limit 2"."""
    limit = "" if rule.limit is None else f", limit {rule.limit:g}"
    return f"tolerance {rule.tolerance_text}{limit}"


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
    matching = [rule for rule in rules if rule.matches(case)]
    matching.sort(key=lambda rule: (not rule.invariant, _is_mean(rule)))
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
    if _rate(new) < _rate(old) or (_is_mean(new) and not _is_mean(old) and _rate(new) < 1):
        return True
    # Checks that shared one allowance of failures, and now have one each.
    successors = {now[other] for other in was if was[other] == old}
    allowed = sum(1 - _rate(rule) for rule in successors if rule)
    return _rate(new) < 1 and round(allowed + _rate(old), 9) > 1 and _is_split_off(old, new)


def _is_split_off(old: Rule, new: Rule) -> bool:
    return bool(new.checks) and set(new.checks) != set(old.checks)


def _rate(rule: Rule) -> float:
    rate = rule.min_mean_pass_rate if _is_mean(rule) else rule.min_pass_rate
    return 1 if rate is None else rate


def _is_mean(rule: Rule) -> bool:
    return rule.min_mean_pass_rate is not None


def demand_of(rule: Rule) -> str:
    """Describe what a rule demands, such as "min_pass_rate 0.8"."""
    key = "min_mean_pass_rate" if _is_mean(rule) else "min_pass_rate"
    demand = "an invariant" if rule.invariant else f"{key} {_rate(rule):g}"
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
