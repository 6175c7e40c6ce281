"""The conditions under which `why` reproduced a failure, kept for when its fix is tested."""

import contextlib
import time

import msgspec

from flaketui.experiments.why.explanation import Explanation, Trigger
from flaketui.fileio.files import write_atomically
from flaketui.fileio.hashing import digest
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.runner.conditions import Conditions
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore


class Reproduction(msgspec.Struct, frozen=True):
    """Conditions that brought a failure about, and how often they did."""

    conditions: Conditions
    failures: int
    passes: int
    trigger: Trigger | None = None
    signature: str = ""  # of the failure that was looked for, as in `Reported`
    seen_at: float = msgspec.field(default_factory=time.time)


def remember(repo: Repo, found: Explanation, signature: str = "") -> Reproduction | None:
    """Keep what reproduced the failure. An investigation that did not leaves an earlier one's."""
    if found.failing is None:
        return None
    runs = found.when_failing
    failing = msgspec.structs.replace(found.failing, in_a_copy=False)  # a fix is tested in the tree
    seen = Reproduction(failing, runs.failures, runs.passes, found.trigger, signature)
    with contextlib.suppress(FlaketuiError):  # a read-only home must not lose the answer
        path = RunStore(repo).reproduction_path(digest(found.key))
        write_atomically(path, msgspec.json.encode(seen))
    return seen


def recall(repo: Repo, key: CaseKey) -> Reproduction | None:
    """Return what last reproduced this case's failure on this machine."""
    try:
        data = RunStore(repo).reproduction_path(digest(key)).read_bytes()
        return msgspec.json.decode(data, type=Reproduction)
    except (OSError, FlaketuiError, msgspec.DecodeError):
        return None
