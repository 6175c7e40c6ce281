"""`flaketui demo`."""

import shlex
from pathlib import Path

import click

from flaketui.cli.console import open_console
from flaketui.cli.output import Destinations, has_terminal, tell
from flaketui.reports.formats.as_text import as_text
from flaketui.reports.view.report import Report


@click.command("demo")
@click.option(
    "--json",
    "json_file",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Run only the evals, and write their report as JSON. The default is standard output.",
)
@click.option(
    "--samples",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Copy the sample suites to this new folder instead, for the tutorials.",
)
def command(json_file: str | None, samples: Path | None) -> None:
    """Take a tour of a red build, with no key and no network.

    It runs a small shop's tests and a simulated model's evals in a scratch repository, and opens
    the console on them. A line at the bottom tells you what to press.
    """
    from flaketui import demo  # `flaketui --help` must not load the runner.

    if samples:
        demo.copy_samples(samples)
        tell(f"Copied the sample suites to {samples}.")
        return
    tell("The model in this demo is simulated: it needs no key, and calls nothing.")
    scratch = demo.Demo()
    with scratch.entered():
        if json_file is None:
            tell("Running the shop's tests, to give main a month of builds.")
            scratch.build_main()
            tell("Running the tests and the evals on your branch.")
            workspace = scratch.build_branch()
        else:
            workspace = scratch.build_support_bot()
        if json_file is None and has_terminal():
            open_console(workspace, case=demo.FIRST_CASE, is_scratch=True, tips=demo.TIPS)
            report = None
        else:
            report = Report.of(workspace)
    if report:
        Destinations(json_file, None).deliver(report, as_text(report))
        return
    if scratch.root.exists():
        tell("The scratch repository is kept. To see what CI would say:")
        tell(f"  cd {shlex.quote(str(scratch.root))} && flaketui gate {demo.RESULTS}")
    tell("To open your own test or eval results: flaketui PATH")
