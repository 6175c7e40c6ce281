"""The `flaketui` command, and the way from any error to exit 2."""

import gc
import importlib
import os
import sys
import traceback
from typing import Any

import click
from click.shell_completion import CompletionItem

from flaketui import __version__
from flaketui.cli import completion
from flaketui.cli.help import TASKS, add_examples
from flaketui.cli.memory import memory_reserve
from flaketui.fileio.redaction import hide
from flaketui.fileio.streams import guard_standard_streams
from flaketui.gate.exits import UNUSABLE
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.reports.formats.github_log import guard_the_log
from flaketui.runner.worker.spare import spare_process

COMMANDS = tuple(name for names in TASKS.values() for name in names)
_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Importing makes many objects, and almost no garbage.


class _Commands(click.Group):
    """Imports only the command that is run. Without a command, the console is meant."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"flaketui.cli.{cmd_name}").command
        add_examples(command, cmd_name)
        if ctx.resilient_parsing:
            completion.complete_paths_in(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, names in TASKS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [(f"{each.name:{width}}", each.get_short_help_str(100)) for each in commands]
            with formatter.section(task):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(self.epilog or "")  # click would indent it, as if under the last task

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        own = super().shell_complete(ctx, incomplete)
        if not incomplete.startswith("-"):
            return completion.commands_or_paths(own, incomplete)
        console = self.get_command(ctx, "console")
        assert console
        flags = console.shell_complete(click.Context(console, ctx), incomplete)
        return list({item.value: item for item in (*own, *flags)}.values())

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and ctx.resilient_parsing:
            return super().parse_args(ctx, args)  # a shell is completing the first word
        if not args or args[0] not in (*COMMANDS, "--help", "-h", "--version"):
            args = ["console", *args]
        if args[0] == "run" and "--" not in args and not ctx.resilient_parsing:
            ctx.with_resource(spare_process())
        return super().parse_args(ctx, args)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the process's program. Python would exit 1 on a crash, and 1 means red."""
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        streams = guard_standard_streams()
        code: str | int | None = 0
        try:
            with memory_reserve():
                self.main(*args, **kwargs)
        except SystemExit as ending:
            code = ending.code
        except Exception as error:  # noqa: BLE001
            error.__context__ = None  # after a MemoryError, tracebacks hold what filled it
            traceback.clear_frames(error.__traceback__)
            code = _refuse(_describe_crash(error))
        for name, stream in streams.items():
            if stream.error:
                code = _refuse(f"cannot write to {name} ({stream.error.strerror}).")
        sys.exit(code)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        guard_the_log()
        kwargs |= {"complete_var": completion.VARIABLE, "windows_expand_args": False}
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FlaketuiError as error:
            ctx.exit(_refuse(str(error)))
        except EOFError as error:  # click would take it for Ctrl+D
            ctx.exit(_refuse(_describe_crash(error)))
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(_INTERRUPTED)  # click would exit 1


def _refuse(message: str) -> int:
    """Print an error, and return the exit code for it."""
    click.echo(f"Error: {one_line(hide(message), 2000)}", err=True)
    return UNUSABLE


def _describe_crash(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory. Give flaketui more, or fewer results at a time."
    if isinstance(error, OSError):
        return f"the system refused an operation ({error})."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
    return (
        f"flaketui {__version__} failed unexpectedly, so there is no ruling "
        f"({type(error).__name__} in {place}: {error}). Please report this."
    )


@click.group(
    cls=_Commands,
    subcommand_metavar="[PATH...] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="flaketui")
def main() -> None:
    """Tell broken from flaky after a red build, and quarantine the noise.

    A case is one test or one eval, and a trial is one run of it. A PATH is a file, a folder, a
    glob or a zip of results. LABEL=PATH makes its cases a variant, such as one job of a matrix.

    The exit code is 0 for green, 1 for red and 3 for undecided. It is 2 if the input is unusable,
    or if flaketui itself fails.
    """


add_examples(main, "")
