import contextlib
import math
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options
from flaketui.cli.console import open_console
from flaketui.cli.output import has_terminal, tell
from flaketui.cli.reading import read_paths, reading_options
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import ERROR, FAIL
from flaketui.model.words import count, some_of
from flaketui.readers.paths import load
from flaketui.readers.registry import NOT_RESULTS
from flaketui.readers.source import Scoring
from flaketui.store.git.repo import Repo
from flaketui.workspace import GateOptions, Workspace

if TYPE_CHECKING:
    from flaketui.remote.pulling import Contents


@click.command("pull")
@click.argument("run", required=False)
@click.option("--repo", "slug", metavar="OWNER/NAME", help="[default: this clone's remote]")
@click.option("--branch", metavar="NAME", help="Whose latest failed run.  [default: this one]")
@click.option(
    "--history",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Add the N runs of the default branch that came before it.",
)
@click.option(
    "--artifact", "patterns", multiple=True, metavar="GLOB", help="Only these. Repeatable."
)
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write DIR/build and DIR/history, and skip the console.",
)
@options.quarantine_file
@reading_options
def command(
    run: str | None,
    slug: str | None,
    branch: str | None,
    history: int,
    patterns: tuple[str, ...],
    into: Path | None,
    quarantine: Path | None,
) -> None:
    """Fetch the red build's reports from GitHub Actions.

    RUN is a run's id or URL; without it, the latest failed run of this branch.
    """
    from flaketui.remote.address import current_branch, locate
    from flaketui.remote.downloads import Cache, lay_out
    from flaketui.remote.github import GitHub
    from flaketui.remote.pulling import Puller, record

    if into is None and not has_terminal():
        raise FlaketuiError("the console needs a terminal", "In a script or in CI, add --into DIR.")
    if run is not None and branch:
        raise FlaketuiError("a run and --branch do not go together", "Give one of them.")
    repo = Repo.around(Path.cwd())
    address = locate(repo, run, slug)
    cache = Cache(address)
    with contextlib.closing(GitHub(address, tell)) as github:
        puller = Puller(github, cache, patterns, _contents_of, tell)
        if address.run is None:
            build = puller.latest_failed(branch or current_branch(repo))
        else:
            build = puller.named(address.run)
        earlier = puller.history(build, history) if history else []
    doubts = record(build, earlier)
    cache.prune()
    facts = f"commit {build.run.head_sha[:7]}, {build.run.created_at:%Y-%m-%d %H:%M} UTC"
    tell(f"Pulled {count(len(build.reports), 'artifact')} of {build.run.title} ({facts}).")
    if build.merged:
        tell(f"Left out {some_of(build.merged)}, which only repeats the other artifacts.")
    if build.unrelated:
        tell(f"No report is in {some_of(build.unrelated)}.")
    for doubt in doubts:
        tell(f"Warning: {doubt}")
    if build.run.status not in (None, "completed"):
        tell("Warning: it is still running, so more reports may come.")
    if build.run.run_attempt > 1:
        tell("Warning: it was run again, which can lose earlier reports. Pull before you re-run.")
    if into is None:
        paths = [str(build.folder / file) for file in build.reports]
        past = tuple(str(each.folder / file) for each in earlier for file in each.reports)
        workspace = Workspace(paths, GateOptions(quarantine, history=past), read=read_paths)
        workspace.require_results()
        workspace.title = build.run.title
        open_console(workspace)
        return
    lay_out(into, build.folder, [each.folder for each in earlier])
    for gap in build.gaps:
        tell(f"Warning: it is incomplete: {gap}.")
    paths = [str(into / "build"), *(["--history", str(into / "history")] if earlier else [])]
    tell(f"To open it: {shlex.join(['flaketui', *paths])}")
    tell(f"To rule on it: {shlex.join(['flaketui', 'gate', *paths])}")


def _contents_of(path: Path) -> "Contents | None":
    """A damaged report counts as one, so that it is named when the run is read."""
    from flaketui.remote.pulling import Contents

    # No score reaches this threshold: the user's may come later, and must not be second-guessed.
    loaded = load([str(path)], Scoring(threshold=math.inf))
    if loaded.empty_paths or [error.problem for error in loaded.unreadable] == [NOT_RESULTS]:
        return None
    cases = loaded.results.cases
    failed = any(FAIL in trials.outcomes or ERROR in trials.outcomes for trials in cases.values())
    every: Counter[object] = Counter(
        (key, outcome, seconds if seconds > 0 else None)
        for key, trials in cases.items()
        for outcome, seconds in zip(trials.outcomes, trials.durations, strict=True)
    )
    return Contents(
        {key.id for key, trials in cases.items() if not trials.not_a_test},
        failed or bool(loaded.unreadable),
        every,
        is_timed=any(seconds > 0 for trials in cases.values() for seconds in trials.durations),
    )
