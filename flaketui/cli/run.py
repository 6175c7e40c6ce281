"""`flaketui run`: a suite or a test command, many times."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from flaketui.cli import options
from flaketui.cli.compare import open_comparison, show_comparison
from flaketui.cli.console import open_console
from flaketui.cli.gate import exit_with_ruling
from flaketui.cli.output import Destinations, console_command, report_files, tell
from flaketui.cli.progress import Progress
from flaketui.cli.reading import read_paths
from flaketui.gate.catalogue import RuleId
from flaketui.gate.exits import EXIT_CODES
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import short_path
from flaketui.model.words import shell_line
from flaketui.reports.formats.as_text import as_text
from flaketui.reports.view.report import Report
from flaketui.store.git.repo import Repo
from flaketui.store.runs import KEPT_DAYS, USUAL_RUNS
from flaketui.store.settings import read_repo_recipe
from flaketui.workspace import GateOptions, Workspace

if TYPE_CHECKING:
    from flaketui.experiments.against import Against

_COUNT = click.IntRange(min=1)
_SUITES_ONLY = {
    *("provider", "concurrency", "sets", "patterns", "shard"),
    *("resume", "reuse", "record", "tui", "adaptive", "against", "max_cost"),
}
_NOT_WITH_AGAINST = {"resume", "reuse", "record", "max_cost", "gate", "fail_on_flaky", "junit"}


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("Write I/N with I from 1 to N, such as 2/4.")
    return int(parts[1]), int(parts[2])


def _above_zero(_: click.Context, __: click.Parameter, number: float | None) -> float | None:
    if number is not None and not 0 < number < float("inf"):
        raise click.BadParameter("Write a number above 0.")
    return number


def _new_file(_: click.Context, __: click.Parameter, name: str | None) -> Path | None:
    if name is not None and (name in ("", "-") or name.endswith(("/", os.sep))):
        raise click.BadParameter("Name a file, such as results/1.jsonl.")
    return None if name is None else Path(name)


class _RunCommand(click.Command):
    """Passes the words after -- as `words`. click would drop the --, which marks a command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        start = args.index("--") if "--" in args else len(args)
        words = tuple(args[start + 1 :]) if start < len(args) else None
        extra = super().parse_args(ctx, args[:start])
        ctx.params["words"] = words
        if extra and not ctx.resilient_parsing:
            ctx.fail("Give one SUITE, or put -- before a test command.")
        return extra

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "SUITE | -- COMMAND..."]


@click.command("run", cls=_RunCommand, context_settings={"allow_extra_args": True})
@click.argument("suite_file", metavar="SUITE", type=options.FILE, required=False)
@click.option(
    "--provider",
    metavar="NAME",
    help="What answers the prompts: module:function, openai/MODEL, anthropic/MODEL or a URL.",
)
@click.option(
    "--runs",
    type=_COUNT,
    metavar="N",
    help=f"The number of trials of each case.  [default: {USUAL_RUNS}]",
)
@click.option(
    "--concurrency",
    type=_COUNT,
    metavar="N",
    help="The number of calls at a time.  [default: 8 over HTTP, 1 for a function]",
)
@click.option(
    "--timeout",
    type=float,
    callback=_above_zero,
    metavar="SECONDS",
    help="The longest wait for one answer or one run of COMMAND.  [default: 120 for an answer]",
)
@click.option(
    "--set",
    "sets",
    multiple=True,
    metavar="NAME",
    help="Take only the cases of this set. Repeatable.",
)
@options.case_patterns
@click.option(
    "--shard", callback=_shard, metavar="I/N", help="Split the cases into N parts, and run part I."
)
@click.option(
    "--results",
    type=click.Path(dir_okay=False),
    callback=_new_file,
    help=f"Save the trials in this new file.  [default: your data folder, for {KEPT_DAYS} days]",
)
@click.option(
    "--against", metavar="REF", help="Also run the suite at this git ref, and compare the two."
)
@click.option("--resume", is_flag=True, help="Run only the trials that an unfinished run lacks.")
@click.option(
    "--reuse", is_flag=True, help="Reuse the stored trials for which nothing has changed."
)
@click.option(
    "--max-cost",
    type=float,
    callback=_above_zero,
    metavar="AMOUNT",
    help="Stop before the run costs more than this, at the suite's prices. --resume continues it.",
)
@click.option("--record", is_flag=True, help="Make and save the tool calls that have no recording.")
@click.option(
    "--report",
    metavar="PATH",
    help="Where COMMAND writes its results, if it does not use {report}.",
)
@click.option("--fail-on-flaky", is_flag=True, help="Exit 1 for flaky cases too.")
@click.option(
    "--tui", is_flag=True, help="Watch the run in the console. This does not go with --gate."
)
@click.option("--gate", is_flag=True, help="Rule on the results, and exit as `flaketui gate` does.")
@click.option(
    "--adaptive",
    is_flag=True,
    help="With --gate, run more trials only of the cases that may have dropped.",
)
@options.gate_options
@report_files
def command(
    suite_file: Path | None,
    words: tuple[str, ...] | None,
    against: str | None,
    fail_on_flaky: bool,
    tui: bool,
    gating: GateOptions,
    destinations: Destinations,
    **run_options: Any,
) -> None:
    """Run a suite or a test command many times.

    SUITE is a file of cases, and the default is the one that flaketui.toml names. Options override
    its settings. In COMMAND, {report} stands for the file to which it should write its results.

    Without --gate, it exits 1 if an invariant failed or a case is broken and not quarantined.
    Otherwise it exits 3 if too many trials errored, a case only errored, or it was interrupted.
    With --against, it exits 0 whatever differs, or 3 if the comparison is incomplete.
    """
    # These are imported here, so that `flaketui --help` does not load the runner.
    from flaketui.experiments.against import Against
    from flaketui.experiments.command_run import CommandRun
    from flaketui.experiments.jobs import RunOptions, job_for
    from flaketui.experiments.running import Experiment, colour_without_gate, run_to_end
    from flaketui.experiments.suite_run import SuiteRun
    from flaketui.runner.suite.loading import load_suite

    given = RunOptions(**run_options)
    _refuse_clashes(gating, given.gate, given.adaptive, tui=tui, fail_on_flaky=fail_on_flaky)
    if words is None and suite_file is None:
        recipe = read_repo_recipe(Repo.around(Path.cwd()))
        suite_file = Path(recipe.suite) if recipe else None
    if bool(words) == bool(suite_file):
        fix = "For example: flaketui run suite.toml, or flaketui run -- pytest --junitxml {report}"
        raise FlaketuiError("give either a SUITE, or -- and a test command", fix)
    _refuse_misplaced_options(is_command=bool(words))
    if not (given.gate or tui):
        # The counts and the exit code are this run's. Earlier passes must not hide its failures.
        gating = replace(gating, stored="none")
    before = open_workspace((), gating, read=read_paths)  # bad input must not surface after the run

    def open_results(path: str) -> Workspace:
        return open_workspace([path], gating, read=read_paths)

    run: Experiment
    if suite_file:
        suite = load_suite(suite_file.absolute())
        job = job_for(suite, given, before)
        destinations.protect([*suite.files, job.results, *before.inputs])
        if against is not None:
            both = Against(job, suite, before.repo, against, given.provider, Progress())
            _compare(both, gating, destinations, tui=tui)
        run = SuiteRun(job, suite, Progress())
    else:
        destinations.protect([*filter(None, [given.results]), *before.inputs])
        run = CommandRun(words or (), given, before, Progress())
    if tui:
        open_console(before, recipe=job.recipe, runs=job.runs, job=job)
        workspace, warnings = open_results(short_path(job.results)), list[str]()
    else:
        workspace, warnings = run_to_end(run, open_results, gate=given.gate)
    if given.gate:
        exit_with_ruling(workspace, destinations, warnings)
    _print_report(workspace, destinations, warnings)
    sys.exit(EXIT_CODES[colour_without_gate(workspace.ruling, fail_on_flaky=fail_on_flaky)])


def _compare(
    both: "Against", gating: GateOptions, destinations: Destinations, *, tui: bool
) -> NoReturn:
    both.run_to_end()
    workspace, matrix = open_comparison(both.paths, gating)
    warnings = [*workspace.warnings, *both.conclude(workspace.ruling)]
    matrix = replace(matrix, versions=both.versions)
    show_comparison(workspace, matrix, warnings, destinations, tui=tui)
    tell(f"To open this comparison: {shell_line(['flaketui', 'compare', '--tui', *both.paths])}")
    sys.exit(EXIT_CODES["green" if both.is_whole(workspace.ruling) else "undecided"])


def _refuse_misplaced_options(*, is_command: bool) -> None:
    context = click.get_current_context()
    misplaced, kind = (_SUITES_ONLY, "a suite") if is_command else ({"report"}, "a test command")
    for option in context.command.params:
        if option.name in misplaced and context.params[option.name]:
            raise FlaketuiError(f"{option.opts[0]} is only for {kind}", "Leave it out.")
        is_comparing = context.params["against"] is not None
        if is_comparing and option.name in _NOT_WITH_AGAINST and context.params[option.name]:
            raise FlaketuiError(f"{option.opts[0]} does not go with --against", "Leave it out.")


def _refuse_clashes(
    gating: GateOptions, gate: bool, adaptive: bool, *, tui: bool, fail_on_flaky: bool
) -> None:
    for_the_gate = adaptive, gating.history, gating.partial, gating.runner_exits, gating.base
    if any(for_the_gate) and not gate:
        raise FlaketuiError(
            "--adaptive, --history, --partial, --runner-exit and --base need --gate",
            "Add --gate.",
        )
    if gate and tui:
        raise FlaketuiError(
            "--gate and --tui do not go together", "The console's top line is the gate's ruling."
        )
    if gate and fail_on_flaky:
        raise FlaketuiError(
            "--gate and --fail-on-flaky do not go together", "With --gate the policy decides."
        )


def _print_report(workspace: Workspace, destinations: Destinations, warnings: list[str]) -> None:
    for finding in workspace.ruling.findings:  # the report's verdicts do not explain these exits
        if finding.rule in (RuleId.INVARIANT, RuleId.MAX_ERROR_RATE, RuleId.CHECK_ERROR):
            tell(f"Warning: {finding.summary}")
    report = Report.of(workspace, warnings=warnings)
    destinations.deliver(report, as_text(report))
    tell(f"To open these trials: {console_command(workspace)}")
