"""Who added, renewed or loosened each entry and rule, and when, as git has it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from flaketui.gate.loosening import Policies, extension, looser_policy, terms_of, wider_terms
from flaketui.gate.looser_rules import demand_of
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Entry, Policy, Rule
from flaketui.model.text import one_line
from flaketui.model.words import some_of
from flaketui.store.git.committed import name_in_git
from flaketui.store.git.repo import Repo
from flaketui.store.git.revisions import Revision, revisions_of
from flaketui.store.policy_file import parse_profiles
from flaketui.store.toml.toml_file import TomlFile

_NO_POLICY: Policies = {None: Policy()}


class PolicyChange(NamedTuple):
    """One thing that happened to an entry, a rule or a setting."""

    kind: Literal["entry", "rule", "setting"]
    name: str
    action: Literal["added", "renewed", "loosened", "changed", "removed"]
    detail: str


class Event(NamedTuple):
    """A change, and the commit that made it."""

    change: PolicyChange
    revision: Revision | None  # None while it is not committed

    @property
    def known(self) -> Revision | None:
        """The revision, if it is known to be the one that made the change."""
        return None if self.revision is None or self.revision.is_cut_off else self.revision


@dataclass
class Trail:
    """The history of the policy file, with warnings about what could not be seen."""

    events: list[Event] = field(default_factory=list)  # oldest first
    warnings: list[str] = field(default_factory=list)


def read_trail(repo: Repo, now: TomlFile) -> Trail:
    """List the changes in each commit of the policy file, and then those not yet committed."""
    path = now.path.resolve()
    if repo.relative(path):
        repo = Repo.around(path.parent)  # it may be in a submodule
    name = name_in_git(repo, path)
    if name is None or repo.commit_of("HEAD") is None:
        warning = "The policy is in no git history, so who changed it is not known."
        if (repo.root / ".git").exists() and (refusal := repo.git_refusal()):
            warning = f"Who changed the policy is not known, since git cannot be used: {refusal}"
        return Trail(warnings=[warning])
    trail, latest = Trail(), _NO_POLICY
    states: dict[str, Policies] = {}
    for revision in revisions_of(repo, name):
        parents = [states[each] for each in revision.parents if each in states] or [_NO_POLICY]
        try:
            latest = parse_profiles(TomlFile(revision.text or "", Path(name)))
        except FlaketuiError as error:
            latest = parents[0]
            trail.warnings.append(
                f"The policy is unusable in commit {revision.commit[:8]} by "
                f"{one_line(revision.author)} ({one_line(error.problem)}). What that commit "
                "changed is listed under the next one that can be read."
            )
        else:
            trail.events += [Event(change, revision) for change in _own_changes(parents, latest)]
        states[revision.commit] = latest
    trail.events += [Event(change, None) for change in changes_between(latest, parse_profiles(now))]
    if any(event.revision and event.revision.is_cut_off for event in trail.events):
        trail.warnings.append(
            "This clone is shallow, so who made the oldest changes is not known. Run "
            "`git fetch --unshallow`, or give actions/checkout fetch-depth: 0."
        )
    return trail


def _own_changes(parents: list[Policies], after: Policies) -> list[PolicyChange]:
    """Return what a commit changed. A merge owns only what it took from none of its parents."""
    first, *others = (list(changes_between(before, after)) for before in parents)
    touched = [{(each.kind, each.name) for each in changes} for changes in others]
    return [each for each in first if all((each.kind, each.name) in names for names in touched)]


def changes_between(before: Policies, after: Policies) -> Iterator[PolicyChange]:
    """Yield what happened to each entry, rule and setting."""
    old, new = before[None].quarantine, after[None].quarantine
    for case in {**old, **new}:
        yield from _entry_changes(case, old.get(case), new.get(case))
    yield from _policy_changes(before, after)


def _entry_changes(case: str, old: Entry | None, new: Entry | None) -> Iterator[PolicyChange]:
    if old is None or new is None:
        if entry := old or new:
            yield PolicyChange("entry", case, "added" if new else "removed", terms_of(entry))
        return
    wider = wider_terms(old, new)
    described = set(wider)
    if longer := extension(old, new):
        described |= {"expires", "renewed", "passes", "trials"}
        yield PolicyChange("entry", case, "renewed", longer)
    yield from (PolicyChange("entry", case, "loosened", detail) for detail in wider.values())
    others = [
        f"{key} from {_value_text(getattr(old, key))} to {_value_text(getattr(new, key))}"
        for key in Entry.__struct_fields__
        if key not in described and getattr(old, key) != getattr(new, key)
    ]
    if others:
        yield PolicyChange("entry", case, "changed", "; ".join(others))


def _value_text(value: object) -> str:
    if isinstance(value, tuple):
        return some_of(value, 10) or "all"
    return f'"{one_line(value)}"' if isinstance(value, str) else str(value).lower()


def _policy_changes(before: Policies, after: Policies) -> Iterator[PolicyChange]:
    old, new = ({rule.name: rule for rule in each[None].rules} for each in (before, after))
    loosenings = list(looser_policy(before, after))
    loosened = {each.name for each in loosenings if each.kind == "rule"}
    for name, rule in {**old, **new}.items():
        if name not in old or name not in new:
            yield PolicyChange(
                "rule", name, "added" if name in new else "removed", terms_of_rule(rule)
            )
        elif old[name] != rule and name not in loosened:
            yield PolicyChange("rule", name, "changed", f"now {terms_of_rule(rule)}")
    for each in loosenings:
        yield PolicyChange(each.kind, each.name, "loosened", each.sentence.removesuffix("."))


def terms_of_rule(rule: Rule) -> str:
    """Describe what a rule demands, and of which cases."""
    return f"{demand_of(rule)} for {some_of(rule.cases, 10)}"
