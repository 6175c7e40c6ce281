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

_NOTHING: Policies = {None: Policy()}


class Change(NamedTuple):
    kind: Literal["entry", "rule", "setting"]
    name: str
    action: Literal["added", "renewed", "loosened", "changed", "removed"]
    detail: str


class Event(NamedTuple):
    change: Change
    revision: Revision | None  # None while it is not committed

    @property
    def known(self) -> Revision | None:
        """The revision, if it is known to be the one that made the change."""
        return None if self.revision is None or self.revision.is_cut_off else self.revision


@dataclass
class Trail:
    events: list[Event] = field(default_factory=list)  # oldest first
    warnings: list[str] = field(default_factory=list)


def trail_of(repo: Repo, now: TomlFile) -> Trail:
    name = name_in_git(repo, now.path.resolve())
    if name is None or repo.git("rev-parse", "--verify", "-q", "HEAD") is None:
        return Trail(warnings=["The policy is in no git history, so who changed it is not known."])
    trail, latest = Trail(), _NOTHING
    states: dict[str, Policies] = {}
    for revision in revisions_of(repo, name):
        parents = [states[each] for each in revision.parents if each in states] or [_NOTHING]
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
    trail.events += [Event(change, None) for change in _changes(latest, parse_profiles(now))]
    if any(event.revision and event.revision.is_cut_off for event in trail.events):
        trail.warnings.append(
            "This clone is shallow, so who made the oldest changes is not known. Run "
            "`git fetch --unshallow`, or give actions/checkout fetch-depth: 0."
        )
    return trail


def _own_changes(parents: list[Policies], after: Policies) -> list[Change]:
    """A merge answers only for what it took from none of its parents."""
    first, *others = (list(_changes(before, after)) for before in parents)
    touched = [{(each.kind, each.name) for each in changes} for changes in others]
    return [each for each in first if all((each.kind, each.name) in names for names in touched)]


def _changes(before: Policies, after: Policies) -> Iterator[Change]:
    old, new = before[None].quarantine, after[None].quarantine
    for case in {**old, **new}:
        yield from _entry_changes(case, old.get(case), new.get(case))
    yield from _policy_changes(before, after)


def _entry_changes(case: str, old: Entry | None, new: Entry | None) -> Iterator[Change]:
    if old is None or new is None:
        if entry := old or new:
            yield Change("entry", case, "added" if new else "removed", terms_of(entry))
        return
    if old == new:
        return
    if longer := extension(old, new):
        yield Change("entry", case, "renewed", longer)
    wider = list(wider_terms(old, new))
    yield from (Change("entry", case, "loosened", said) for said in wider)
    told = {said.split()[0] for said in wider}
    told |= {"expires", "renewed", "passes", "trials"} if longer else set()
    if rest := [
        f"{key} from {_shown(getattr(old, key))} to {_shown(getattr(new, key))}"
        for key in Entry.__struct_fields__
        if key not in told and getattr(old, key) != getattr(new, key)
    ]:
        yield Change("entry", case, "changed", "; ".join(rest))


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return some_of(value, 10) or "all"
    return f'"{one_line(value)}"' if isinstance(value, str) else str(value).lower()


def _policy_changes(before: Policies, after: Policies) -> Iterator[Change]:
    old, new = ({rule.name: rule for rule in each[None].rules} for each in (before, after))
    loosenings = list(looser_policy(before, after))
    loosened = {each.name for each in loosenings if each.kind == "rule"}
    for name, rule in {**old, **new}.items():
        if name not in old or name not in new:
            yield Change("rule", name, "added" if name in new else "removed", terms_of_rule(rule))
        elif old[name] != rule and name not in loosened:
            yield Change("rule", name, "changed", f"now {terms_of_rule(rule)}")
    for each in loosenings:
        yield Change(each.kind, each.name, "loosened", each.sentence.removesuffix("."))


def terms_of_rule(rule: Rule) -> str:
    return f"{demand_of(rule)} for {some_of(rule.cases, 10)}"
