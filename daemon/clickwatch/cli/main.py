"""The `clickwatch` command."""

import atexit
import difflib
import gc
import importlib
import os
import pkgutil
import sys

import click

from clickwatch.cli import commands
from clickwatch.values.errors import InputError


class Commands(click.Group):
    """Imports only the command that is asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        near = difflib.get_close_matches(args[0], self.list_commands(ctx), 1)
        if near and near[0] != args[0] and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}; did you mean {near[0]}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="clickwatch")
def clickwatch() -> None:
    """Say which toothed whales are clicking, and how many. Start with `clickwatch demo`."""


def main() -> None:
    # The matrices are small: spinning BLAS threads would only drain the battery.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Events are many small objects with no cycles: by default the collector would keep walking them all.
    gc.set_threshold(100_000, 20, 20)
    # The last collection, on leaving, would take a tenth of a second to free what the system frees at once.
    atexit.register(gc.freeze)
    clickwatch(sys.argv[1:], prog_name="clickwatch")
