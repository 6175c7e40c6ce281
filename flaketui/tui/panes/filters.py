"""The filter: which cases and entries match what the user typed."""

import re
from collections.abc import Callable

from flaketui.analysis.grouping.outputs import check_tallies, failed_checks
from flaketui.gate.entries import Standing
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.identity import canonical_id
from flaketui.model.results import ERROR, FAIL, CaseTrials

BY_CAUSE = "cause:"
TERMS = {
    "WORD": "In the id, the variant or a failure's message",
    '"TWO WORDS"': "The same, for words that stand together",
    "is:red": "It makes the build red",
    "is:quarantined": "It has a quarantine entry",
    "@OWNER": "Its owner in CODEOWNERS, or its entry's",
    "check:NAME": "It failed this check",
    "variant:NAME": "It is of this variant",
    "cause:NAME": "It has this cause",
}
_TERM = re.compile(r'(?:[^\s"]|"[^"]*"?)+')
_OWN_NAME = re.compile(r"::.*", re.DOTALL)

Test = Callable[[CaseKey], bool]


def cause_of(key: CaseKey, ruling: Ruling) -> str:
    case = ruling.verdicts[key]
    cause = ruling.cause(case) if case.tally.failures or case.tally.errors else None
    return cause.name if cause else ""


class Filter:
    """Keeps what matches every term. Part of a name is enough, and case does not matter."""

    def __init__(self, owner_of: Callable[[CaseTrials], str | None]) -> None:
        self.typed = ""
        self.texts: dict[CaseKey, str] = {}  # what words are looked for in
        self._owner_of = owner_of
        self._owners_of_modules: dict[tuple[str | None, str], str | None] = {}

    @property
    def terms(self) -> list[str]:
        return [term.replace('"', "") for term in _TERM.findall(self.typed.casefold())]

    def cases(self, keys: list[CaseKey], ruling: Ruling) -> list[CaseKey]:
        for term in self.terms:
            keys = list(filter(self._test(term, ruling), keys))
        return keys

    def entries(self, standings: list[Standing], ruling: Ruling) -> list[Standing]:
        """An entry matches a term by its own words, or if one of its cases does."""
        for term in self.terms:
            test = self._test(term, ruling)
            standings = [
                each
                for each in standings
                if _entry_matches(each, term) or any(test(case.key) for case in each.cases)
            ]
        return standings

    def text_of(self, key: CaseKey, ruling: Ruling) -> str:
        """Return the case's name and its failures' messages, and keep them for next time."""
        case, parts = ruling.verdicts[key], {" ".join(key)}
        if case.tally.failures or case.tally.errors:
            for outcome, evidence, _ in case.evidence_counts():
                if outcome in (FAIL, ERROR):
                    parts.add(f"{evidence.failure_type or ''}: {evidence.message or ''}")
        text = self.texts[key] = "\n".join(parts).casefold()
        return text

    def _test(self, term: str, ruling: Ruling) -> Test:
        kind, colon, name = term.partition(":")
        if colon and not name.startswith(":"):  # Two colons are part of an id.
            match kind:
                case "is":
                    return _state_test(name, ruling)
                case "check":
                    return lambda key: any(name in each for each in _failed_checks(key, ruling))
                case "variant":
                    return lambda key: bool(key.variant) and name in key.variant.casefold()
                case "cause":
                    return lambda key: (cause_of(key, ruling) or " ").startswith(name)
        if term.startswith("@"):
            return lambda key: any(term[1:] in owner for owner in self._owners(key, ruling))
        known, as_id = self.texts.get, canonical_id(term)

        def has_word(key: CaseKey) -> bool:
            text = known(key) or self.text_of(key, ruling)
            return term in text or as_id in text

        return has_word

    def _owners(self, key: CaseKey, ruling: Ruling) -> list[str]:
        entry = ruling.policy.entry_for(key)
        trials = ruling.verdicts[key].trials
        module = trials.file, _OWN_NAME.sub("", key.id)
        if module not in self._owners_of_modules:  # Finding its file takes a look at the disk.
            self._owners_of_modules[module] = self._owner_of(trials)
        owners = self._owners_of_modules[module], entry and entry.owner
        return [owner.casefold() for owner in owners if owner]


def _state_test(state: str, ruling: Ruling) -> Test:
    if not state:  # It is still being typed.
        return lambda _: True
    if "red".startswith(state):
        return ruling.blames
    if "quarantined".startswith(state):
        entries = map(ruling.standing, ruling.policy.quarantine)
        return {case.key for standing in entries for case in standing.cases}.__contains__
    return lambda _: False


def _failed_checks(key: CaseKey, ruling: Ruling) -> list[str]:
    case = ruling.verdicts[key]
    names = failed_checks(check_tallies(case)) if case.tally.failures else ()
    return [name.casefold() for name in names]


def _entry_matches(standing: Standing, term: str) -> bool:
    entry = standing.entry
    if term.startswith("@"):
        return term[1:] in entry.owner.casefold()
    if term.startswith("is:"):
        return "is:quarantined".startswith(term)
    return term in f"{entry.case} {entry.reason}".casefold()
