import contextlib
import shlex
import shutil
import tempfile
from pathlib import Path

import click

import flaketui
from flaketui.cli.console import open_console
from flaketui.cli.output import Destinations, has_terminal, tell
from flaketui.cli.progress import Progress
from flaketui.invocation import open_workspace
from flaketui.reports.as_text import as_text
from flaketui.reports.report import Report
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import FILE_NAME
from flaketui.store.runs import USUAL_RUNS, Recipe, new_run_name
from flaketui.workspace import GateOptions, Workspace

_RESULTS = "results.jsonl"


@click.command("demo")
@click.option(
    "--json",
    "json_file",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Print the report as JSON instead.",
)
def command(json_file: str | None) -> None:
    """Try flaketui on a sample suite and a simulated model.

    It really runs the suite, in a scratch repo, with no key and no network.
    """
    scratch = Path(tempfile.mkdtemp(prefix="flaketui-demo-")).resolve()
    repo = scratch / "support_bot"
    try:
        shutil.copytree(_sample(), repo, ignore=shutil.ignore_patterns("__pycache__"))
        Repo(repo, repo).git("init", "--quiet")
        tell("The model in this demo is simulated: it needs no key, and calls nothing.")
        with contextlib.chdir(repo):
            suite = str(repo / "cases.json")
            recipe = Recipe(suite, "simulated_model:answer", str(repo), concurrency=1)
            workspace = _run(recipe)
            workspace.title = "support_bot (simulated)"
            if json_file is None and has_terminal():
                open_console(workspace, recipe=recipe, is_scratch=True)
                return
        report = Report.of(workspace)
        Destinations(json_file, None).deliver(report, as_text(report))
    finally:
        if (repo / FILE_NAME).exists():
            tell("The scratch repo is kept. To see what CI would say:")
            tell(f"  cd {shlex.quote(str(repo))} && flaketui gate {_RESULTS}")
        else:
            shutil.rmtree(scratch, ignore_errors=True)


def _run(recipe: Recipe) -> Workspace:
    # These are imported here, so that `flaketui --help` does not load the runner.
    from flaketui.experiments.jobs import Job
    from flaketui.experiments.running import run_to_end
    from flaketui.experiments.suite_run import SuiteRun
    from flaketui.runner.suite.loading import load_suite

    job = Job(new_run_name(), recipe, USUAL_RUNS, Path(recipe.folder, _RESULTS))
    run = SuiteRun(job, load_suite(Path(recipe.suite)), Progress())
    workspace, _ = run_to_end(run, lambda path: open_workspace([path], GateOptions()), gate=False)
    if not run.is_finished:
        raise KeyboardInterrupt
    return workspace


def _sample() -> Path:
    """A wheel has the samples inside the package, and a checkout beside it."""
    package = Path(flaketui.__file__).parent
    installed = package / "sample_suites"
    return (installed if installed.is_dir() else package.parent / "sample_suites") / "support_bot"
