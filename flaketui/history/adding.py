"""Sorting results into builds, and storing each run of them once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import hide_in_name
from flaketui.history.packing import BuildFacts, Packer, RunPart, numbered, pieces_of
from flaketui.history.store import HistoryStore, StoredBuild
from flaketui.history.unpacking import runs_of
from flaketui.history.upload import LONGEST_NAME, Upload, decode, encode
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.text import encodable
from flaketui.store.ci import CiBuild
from flaketui.store.git.branches import current_branch, whole_commits
from flaketui.store.git.repo import Repo

_LONGEST_BUILD = timedelta(days=2)  # Reports without a time zone can seem to be a day apart.


@dataclass(frozen=True)
class AddOptions:
    """The options of `history add`."""

    build: str | None = None
    branch: str | None = None
    commit: str | None = None
    each: bool = False


@dataclass
class Added:
    """The builds that were stored or that grew, and those that were there already."""

    stored: list[BuildFacts] = field(default_factory=list)
    known: list[BuildFacts] = field(default_factory=list)
    replayed: int = 0  # runs that were left out, because another tool answered from its cache


def build_named_by(run: Run) -> str | None:
    """Return the id of the build that a run says it is of."""
    # The `ci_run` of a file such as results-attempt-2.zip is only the start of its path.
    is_a_path = str(run.source).startswith(f"{run.ci_run}attempt-")
    return run.name if is_a_path else run.ci_run or run.name


def add_results(
    store: HistoryStore,
    results: Results,
    options: AddOptions,
    infrastructure: Sequence[str],
    repo: Repo,
    ci: CiBuild,
    now: datetime,
) -> Added:
    """Store the builds in these results. Results that have no time are dated `now`."""
    added = Added(replayed=sum(bool(run.replayed) for run in results.runs))
    packer = Packer(results, infrastructure, repo)
    here = CiBuild(
        None if options.each else ci.id,
        ci.branch if ci.id else current_branch(repo),
        ci.commit or repo.commit_of("HEAD"),
    )
    named = {options.commit, here.commit, *(run.commit for run in results.runs)}
    whole = whole_commits(repo, list(filter(None, named)))
    made_up: Counter[str] = Counter()
    with store.writing():
        for number, pieces in enumerate(_by_build(results, options)):
            runs = [results.runs[piece.run] for piece in pieces]
            # Files without times keep the order in which they were given.
            build = _facts(runs, options, here, now + timedelta(milliseconds=number))
            build = build._replace(commit=whole.get(build.commit or "", build.commit))
            if not (ci.id or options.commit) and any(run.has_changes for run in runs):
                build = build._replace(branch=options.branch, commit=None)
            if not build.id:
                _require_one_build(runs)
                build = _named_by_content(build, pieces, runs, made_up)
            pieces = list(numbered(pieces))
            is_new = _store(store, packer, build, pieces, _earlier(store, build, options, pieces))
            (added.stored if is_new else added.known).append(build)
    return added


def _by_build(results: Results, options: AddOptions) -> list[list[RunPart]]:
    builds: dict[object, list[RunPart]] = defaultdict(list)
    for piece in pieces_of(results):
        run = results.runs[piece.run]
        if run.replayed:
            continue  # Copies of one answer would pass for many trials.
        name = None if options.build else build_named_by(run)
        file = run.source if options.each else None
        builds[file, name, name and run.commit].append(piece)
    return list(builds.values())


def _facts(runs: Sequence[Run], options: AddOptions, here: CiBuild, now: datetime) -> BuildFacts:
    """Take each fact from the options, else from the results, else from the surroundings."""

    def first(*texts: str | None) -> str | None:
        text = next(filter(None, texts), None)
        return text and hide_in_name(encodable(text))[:LONGEST_NAME]

    newest_first = sorted(runs, key=lambda run: run.time or now, reverse=True)
    # Dated files that are each a build were made over time, and not all at today's commit.
    is_of_another_time = options.each and any(run.time for run in runs)
    commit_here = None if is_of_another_time else here.commit
    return BuildFacts(
        first(options.build, build_named_by(runs[0]), here.id) or "",
        min((run.time for run in runs if run.time), default=now),
        first(options.branch, *(run.branch for run in newest_first), here.branch),
        first(options.commit, *(run.commit for run in newest_first), commit_here),
    )


def _require_one_build(runs: Sequence[Run]) -> None:
    """Refuse to take weeks of reports for one build, which would hide every change among them."""
    times = sorted(run.time for run in runs if run.time)
    if len({run.source for run in runs}) > 1 and times and times[-1] - times[0] > _LONGEST_BUILD:
        problem = f"these results are from {times[0].date()} to {times[-1].date()}"
        fix = "Add --each to store each file as a build, or --build ID if they are all one."
        raise FlaketuiError(f"{problem}, which is too long for one build", fix)


def _named_by_content(
    build: BuildFacts, pieces: Sequence[RunPart], runs: Sequence[Run], made_up: Counter[str]
) -> BuildFacts:
    """Make up an id that the same results get again. Without times, the commit tells them apart."""
    commit = None if any(run.time for run in runs) else build.commit
    name = digest([sorted(piece.key for piece in pieces), commit])[:12]
    made_up[name] += 1
    return build._replace(id=name if made_up[name] == 1 else f"{name}-{made_up[name]}")


def _earlier(
    store: HistoryStore, build: BuildFacts, options: AddOptions, pieces: Sequence[RunPart]
) -> list[StoredBuild]:
    """Return what is stored of this build, and drop a copy that only lacked its branch.

    Git's commit and branch may have moved on since the same results were first added, so only
    those that the options name tell builds apart.
    """
    earlier = []
    for each in store.builds_named(build.id):
        is_same_branch = not options.branch or each.branch == build.branch
        is_same_commit = not options.commit or each.commit == build.commit
        if is_same_branch and is_same_commit and not each.is_local:
            earlier.append(each)
        elif options.branch and not each.branch and each.runs <= {piece.key for piece in pieces}:
            store.drop(each.uploads)
    return earlier


def _store(
    store: HistoryStore,
    packer: Packer,
    build: BuildFacts,
    pieces: Sequence[RunPart],
    earlier: Sequence[StoredBuild],
) -> bool:
    """Store the runs that the build does not have yet, and say whether there were any."""
    known = {key for each in earlier for key in each.runs}
    uploads = list(packer.uploads(build, [piece for piece in pieces if piece.key not in known]))
    if not uploads or any(_is_export_of(store, each, uploads) for each in earlier):
        return False
    for upload in uploads:
        store.put(*encode(upload), upload)
    return True


def _is_export_of(store: HistoryStore, build: StoredBuild, uploads: Sequence[Upload]) -> bool:
    """An export joins a build's runs into one, so its key differs though its trials do not."""

    def trials_in(some: Sequence[Upload]) -> Counter[object]:
        trials = (trial for _, trials in runs_of(some) for trial in trials)
        return Counter((each.case, each.variant, each.outcome, each.duration) for each in trials)

    if (uploads[0].time, uploads[0].runs[0].name) != (build.time, build.id):
        return False
    return trials_in(uploads) == trials_in([decode(store.data_of(name)) for name in build.uploads])
