"""Which stored runs and cases are the same as those that were read from files."""

from collections.abc import Collection
from functools import cached_property

from flaketui.history.adding import build_named_by
from flaketui.history.packing import OPAQUE, opaque, pieces_of
from flaketui.history.store import StoredBuild
from flaketui.history.upload import StoredCase
from flaketui.model.case_key import CaseKey
from flaketui.model.identity import canonical_id
from flaketui.model.results import Results


class GivenRuns:
    """The runs that were read from files, some of which the store may hold as well."""

    def __init__(self, results: Results, commits: Collection[str | None]) -> None:
        self._runs, self._commits = results.runs, commits
        self._by_key: dict[str, list[int]] = {}
        self._by_build: dict[str, list[int]] = {}
        for piece in pieces_of(results):
            self._by_key.setdefault(piece.key, []).append(piece.run)
        for number, run in enumerate(results.runs):
            if name := build_named_by(run):
                # `pull` names a run by its workflow and its id.
                for spelling in {name, name.rpartition(" ")[2]}:
                    self._by_build.setdefault(spelling, []).append(number)

    def take_copies_of(self, build: StoredBuild) -> tuple[int, ...]:
        """Return the runs that are this build's. Equal results are one build's only, the first."""
        named = self._by_build.get(build.id, ())
        copies = {number for number in named if self._has_commit(number, build.commit or "")}
        for key in build.runs & self._by_key.keys():
            run = self._runs[self._by_key[key][0]]
            # Two builds without times or names can have the very same results.
            if run.time or run.name or build.commit in self._commits:
                copies.update(self._by_key.pop(key))
        return tuple(sorted(copies))

    def _has_commit(self, number: int, commit: str) -> bool:
        run = self._runs[number]
        # A pull request's job runs on a merge, which is not the commit that `pull` names.
        return commit.startswith(run.commit or "") or run.ci_run is not None


class Renaming:
    """Gives each stored case the key that it has in the results, which must not change."""

    def __init__(self, results: Results, keeps_others: bool) -> None:
        self._keeps_others = keeps_others
        self._files = {key: case.file for key, case in results.cases.items()}
        self._keys: dict[str, list[CaseKey]] = {}
        for key in results.cases:
            self._keys.setdefault(canonical_id(key.id), []).append(key)
        # The results' cases of which another variant was among those renamed so far.
        self.in_other_variants: set[CaseKey] = set()
        self.suites: set[str] = set()  # of the results, in which a case was found so far

    def __call__(self, case: StoredCase) -> StoredCase | None:
        """Return None for a case that is left out."""
        own = CaseKey(*map(self._plain, (case.id, case.variant, case.suite)))
        alike = [
            key
            for key in self._keys.get(canonical_id(own.id), ())
            if key.suite == own.suite or not key.suite or not own.suite
        ]
        self.suites.update(key.suite for key in alike)
        self.in_other_variants.update(key for key in alike if key.variant != own.variant)
        alike = [key for key in alike if key.variant == own.variant]
        found = [key for key in alike if key.suite == own.suite] or alike
        if len(found) == 1:
            [key] = found
            return StoredCase(key.id, key.variant, key.suite, self._files[key], case.hash)
        if self._keeps_others and not any(name.startswith(OPAQUE) for name in own):
            return StoredCase(own.id, own.variant, own.suite, case.file, case.hash)
        return None

    def _plain(self, name: str) -> str:
        return self._plain_names.get(name, name) if name.startswith(OPAQUE) else name

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        return {opaque(name): name for key in self._files for name in key}
