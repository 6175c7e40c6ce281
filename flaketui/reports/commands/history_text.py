"""What the `history` commands print."""

from collections.abc import Iterator, Sequence
from datetime import date

from flaketui.history.adding import Added
from flaketui.history.packing import BuildFacts
from flaketui.history.store import StoredBuild
from flaketui.history.sync import Synced
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports.formats.as_json import encoded
from flaketui.reports.layout import aligned

NO_BUILDS = (
    "No builds are stored. `flaketui history sync` fetches them, and `history add` adds one."
)
_MOST_REFUSALS = 20


def added_text(added: Added) -> str:
    sentences = [f"Stored {_builds(added.stored)}."] if added.stored else []
    if added.known:
        sentences.append(f"Already stored: {_builds(added.known)}.")
    return " ".join(sentences) or "There are no trials to store."


def warnings_on(added: Added) -> Iterator[str]:
    if added.replayed:
        yield f"Left out {count(added.replayed, 'run')} that came from another tool's cache."
    if unplaced := [build for build in added.stored if not build.branch]:
        yield (
            f"No branch is known for {_builds(unplaced)}, or the results are of uncommitted "
            "changes, so no ruling will use them. --branch names one."
        )


def _builds(builds: Sequence[BuildFacts]) -> str:
    if len(builds) > 1:
        return count(len(builds), "build")
    [build] = builds
    branch = f" of {build.branch}" if build.branch else ""
    commit = f" at {build.commit[:7]}" if build.commit else ""
    return one_line(f"build {build.id}{branch}{commit}")


def synced_text(synced: Synced, remote: str, *, is_read_only: bool) -> str:
    received = f"Fetched {count(len(synced.received), 'new build')} from {one_line(remote)}"
    return (
        f"{received}." if is_read_only else f"{received}, and sent {count(synced.sent, 'build')}."
    )


def refusals(synced: Synced) -> Iterator[str]:
    for name, why in list(synced.refused.items())[:_MOST_REFUSALS]:
        yield f"Left out {name}: {why}"
    if len(synced.refused) > _MOST_REFUSALS:
        yield f"Left out {len(synced.refused) - _MOST_REFUSALS:,} more."


def pruned_text(dropped: int, first_day: date) -> str:
    return f"Dropped {count(dropped, 'build')} from before {first_day}."


def builds_as_text(builds: Sequence[StoredBuild]) -> str:
    if not builds:
        return NO_BUILDS
    rows = [("time (UTC)", "build", "branch", "commit", "trials", "failures", "")]
    rows += [
        (
            f"{build.time:%Y-%m-%d %H:%M}",
            one_line(build.id, 60),
            one_line(build.branch or "", 40),
            one_line(build.commit or "")[:7],
            f"{build.trials:,}",
            f"{build.failures:,}",
            "made here" if build.is_local else "",
        )
        for build in builds
    ]
    return "\n".join(aligned(rows, right=(4, 5)))


def builds_as_json(builds: Sequence[StoredBuild]) -> str:
    rows = [
        {
            "id": build.id,
            "time": build.time.isoformat(),
            "branch": build.branch,
            "commit": build.commit,
            "trials": build.trials,
            "failures": build.failures,
            "local": build.is_local,
        }
        for build in builds
    ]
    return encoded({"builds": rows})
