"""Who should own a quarantine entry."""

from functools import cached_property

from flaketui.model.policy import Policy
from flaketui.model.results import CaseTrials
from flaketui.store.git.codeowners import CodeOwners
from flaketui.store.git.repo import Repo


class Owners:
    """Proposes owners for the cases of one repository."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def of(self, case: CaseTrials | None) -> str:
        """Return the owner of the case's file in CODEOWNERS, or else git's user."""
        return (self.listed(case) if case is not None else None) or self._user

    def listed(self, case: CaseTrials) -> str | None:
        """Return the owner of the case's file in CODEOWNERS, if it has one."""
        file = self._repo.file_of(case.key.id, case.file)
        return (file and self._codeowners.of(file)) or None

    def known(self, case: CaseTrials, policy: Policy) -> str | None:
        """Return the owner in CODEOWNERS, else that of the case's quarantine entry."""
        entry = policy.entry_for(case.key)
        return self.listed(case) or (entry.owner if entry else None)

    @cached_property
    def _codeowners(self) -> CodeOwners:
        return CodeOwners(self._repo.root)

    @cached_property
    def _user(self) -> str:
        return self._repo.user()
