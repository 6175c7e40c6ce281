"""Every way in which one policy, quarantine or baseline lets more through than another."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import Literal, NamedTuple

from flaketui.analysis.comparing.drops import MIN_TRIALS
from flaketui.analysis.comparing.metric_changes import compare_metrics
from flaketui.analysis.comparing.run_noise import usual_noise
from flaketui.gate.entries import quoted
from flaketui.gate.looser_rules import looser_metrics, looser_rules
from flaketui.gate.metrics import moved
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.policy import Entry, Policy
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of

Policies = Mapping[str | None, Policy]  # under each profile, and under none

_LOOSER_WHEN_HIGHER = ("slack", "max_error_rate", "max_quarantine_days")
_LOOSER_WHEN_LONGER = ("failure_exit_codes", "infrastructure")


class Loosening(NamedTuple):
    """One way in which a policy became looser: the rule or setting, and a sentence on it."""

    kind: Literal["rule", "setting"]
    name: str
    sentence: str


def looser_policy(
    before: Policies, after: Policies, accepted: Collection[str] = ()
) -> Iterator[Loosening]:
    """Compare the rules and thresholds. `accepted` holds the ids that are in the baseline."""
    for name, sentence in looser_rules(before[None].rules, after[None].rules, accepted):
        yield Loosening("rule", name, sentence)
    on_metrics = list(looser_metrics(before[None].metrics, after[None].metrics))
    for name, sentence in on_metrics:
        yield Loosening("setting", f"metrics.{name}", sentence)
    inherited = list(_looser_settings(before[None], after[None]))
    for key, change in inherited:
        yield Loosening("setting", key, f"{key} {change}.")
    for profile in filter(None, {**before, **after}):
        old, new = before.get(profile, before[None]), after.get(profile, after[None])
        preposition = "in" if profile in after else "without"
        noun = "profile" if profile in before else "new profile"
        where = f'{preposition} the {noun} "{one_line(profile)}"'
        for key, change in _looser_settings(old, new):
            if (key, change) not in inherited:
                yield Loosening("setting", f"profiles.{profile}.{key}", f"{where}, {key} {change}.")
        for name, sentence in looser_metrics(old.metrics, new.metrics):
            if (name, sentence) not in on_metrics:
                key = f"profiles.{profile}.metrics.{name}"
                yield Loosening("setting", key, f"{where}, {sentence}")


def _looser_settings(old: Policy, new: Policy) -> Iterator[tuple[str, str]]:
    # Fewer false alarms come with fewer true ones.
    if new.false_alarm_rate < old.false_alarm_rate:
        fell = f"fell from {old.false_alarm_rate:g} to {new.false_alarm_rate:g}"
        yield "false_alarm_rate", f"{fell}, so a drop must be clearer to be red"
    for key in _LOOSER_WHEN_HIGHER:
        if getattr(new, key) > getattr(old, key):
            yield key, f"rose from {getattr(old, key):g} to {getattr(new, key):g}"
    if new.excuse_inherited and not old.excuse_inherited:
        yield "excuse_inherited", "is now on, so the default branch's failures are excused"
    if new.new_case_runs < old.new_case_runs:
        yield "new_case_runs", f"fell from {old.new_case_runs} to {new.new_case_runs}"
    for key in _LOOSER_WHEN_LONGER:
        for gained in _extra(getattr(new, key), getattr(old, key)):
            yield key, f"gained {gained}"
    for lost in _extra(old.expect, new.expect):
        yield "expect", f"lost {lost}"
    if new.set and new.set != old.set:
        was = f'"{one_line(old.set)}"' if old.set else "every case"
        yield "set", f'runs "{one_line(new.set)}" in place of {was}'
    # The suite's own number is not known here, so it may be on either side.
    if new.runs != old.runs and (not (new.runs and old.runs) or new.runs < old.runs):
        was, now = (str(each.runs or "the suite's own") for each in (old, new))
        yield "runs", f"went from {was} to {now}"


def _extra(values: Collection[str | int], others: Collection[str | int]) -> list[str]:
    """Return the values that are not among the others, as they are written in TOML."""
    extra = (value for value in dict.fromkeys(values) if value not in others)
    return [f'"{one_line(value)}"' if isinstance(value, str) else str(value) for value in extra]


def looser_quarantine(before: Policy, after: Policy, today: date) -> Iterator[tuple[str, str]]:
    """Yield each case whose entry is new or excuses more, with a sentence on the change."""
    for case, new in after.quarantine.items():
        if new.days_left(today) < 0:
            continue
        if old := before.quarantine.get(case):
            changes = [*filter(None, [extension(old, new)]), *wider_terms(old, new).values()]
            yield from ((case, f"its quarantine's {change}.") for change in changes)
        else:
            yield case, f"newly quarantined {terms_of(new)}."


def terms_of(entry: Entry) -> str:
    """Describe what an entry covers, for how long, and who owns it."""
    terms = f"until {entry.expires}, floor {entry.floor:g}, owner {one_line(entry.owner)}"
    if entry.variants:
        terms = f"on {some_of(entry.variants, 10)} {terms}"
    if entry.suite:
        terms = f"in {some_of(entry.suite, 10)} {terms}"
    return terms if entry.fails_with is None else f"{terms}, for {failures_of(entry)}"


def failures_of(entry: Entry) -> str:
    """Describe the failures that an entry excuses."""
    return "any failure" if entry.fails_with is None else f"only {quoted(entry.fails_with)}"


def extension(old: Entry, new: Entry) -> str | None:
    """Describe the later expiry, if the entry has one."""
    return f"end moved from {old.expires} to {new.expires}" if new.expires > old.expires else None


def wider_terms(old: Entry, new: Entry) -> dict[str, str]:
    """Describe, by key, each way in which an entry excuses more, apart from lasting longer."""
    wider = {}
    if new.floor < old.floor:
        wider["floor"] = f"floor fell from {old.floor:g} to {new.floor:g}"
    for key in ("variants", "suite"):
        was, now = getattr(old, key), getattr(new, key)
        if was and (not now or set(now) - set(was)):
            wider[key] = f"{key} went from {some_of(was, 10)} to {some_of(now, 10) or 'all'}"
    if old.fails_with is not None:
        if new.fails_with is None:
            wider["fails_with"] = "fails_with is gone, so it excuses any failure"
        elif gained := [each for each in new.fails_with if each not in old.fails_with]:
            wider["fails_with"] = f"fails_with gained {quoted(gained)}"
    return wider


def looser_baseline(
    before: Baseline | None, after: Baseline | None
) -> Iterator[tuple[CaseKey | None, str]]:
    """Yield each case that the baseline demands less of, with a sentence. None means all."""
    if before is None or after is None:
        if after:
            yield None, f"a new baseline tolerates failures in {count(len(after.cases), 'case')}."
        if before:
            gone = count(len(before.cases), "case")
            yield None, f"the baseline is gone, so a drop or an absence in its {gone} is not seen."
        return
    shared = [key for key in before.cases if key in after.cases]
    shared.sort(key=lambda key: _rate(after.cases[key]) - _rate(before.cases[key]))
    for key in shared:
        yield from ((key, change) for change in _looser_case(before.cases[key], after.cases[key]))
    for key, old in before.cases.items():
        if key not in after.cases:
            yield key, f"left the baseline (was {old.fraction}), so it need not run."
    for key, new in after.cases.items():
        if key not in before.cases and new.trials >= MIN_TRIALS:
            effect = "only a drop is red" if new.passes else "it never blocks"
            yield key, f"joined the baseline at {new.fraction}, so {effect}."


def worse_metrics(
    before: Baseline | None, after: Baseline | None, policy: Policy
) -> Iterator[tuple[None, str]]:
    """Yield a sentence for each metric with a rule that is worse or noisier in the baseline."""
    if before and after and policy.metrics and before != after:
        shared = [key for key in before.cases if key in after.cases]
        both = ((key, before.cases[key].metrics, after.cases[key].metrics) for key in shared)
        for name, change in compare_metrics(both, policy, ()).items():
            if change.is_significantly_worse and policy.metric_rule(name):
                shift = change.shift
                yield None, f"in the baseline, {moved(shift.rule, shift.then, shift.now)}."
        old, new = (usual_noise(each.cases.values()).of_metrics for each in (before, after))
        was = {noise.metric: noise.deviation for noise in old}
        for noise in new:
            if policy.metric_rule(noise.metric) and noise.deviation > was.get(noise.metric, 0):
                name = one_line(noise.metric, 60)
                yield (
                    None,
                    (
                        f"the baseline's runs differ more in {name}, so the gate allows a build a "
                        "larger change."
                    ),
                )


def _looser_case(old: Accepted, new: Accepted) -> Iterator[str]:
    change = f"from {old.fraction} to {new.fraction}"
    if old.trials < MIN_TRIALS <= new.trials:
        yield f"its baseline went {change}, which is enough trials to excuse failures."
    elif _rate(new) < _rate(old):
        yield f"its baseline fell {change}{'' if new.passes else ', so it never blocks'}."
    elif new.trials < old.trials and old.passes:
        yield f"its baseline went {change}, and fewer trials show fewer drops."
    if lost := sorted(old.metrics.keys() - new.metrics.keys()):
        yield f"its baseline lost {some_of(lost)}, so a change there is not seen."
    if old.hash and new.hash != old.hash:
        yield (
            "its baseline was accepted for an edited input or checks."
            if new.hash
            else "its baseline lost its hash, so an edit to the case is not seen."
        )
    if old.judge and new.judge != old.judge:
        judges = f"from {one_line(old.judge, 60)} to {one_line(new.judge or 'none', 60)}"
        yield f"its baseline's judge went {judges}."


def _rate(accepted: Accepted) -> float:
    return accepted.passes / accepted.trials
