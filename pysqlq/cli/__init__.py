"""The pysqlq command."""

import gc
import importlib
import os
from typing import Any

import click

from pysqlq.cli.shared import Commands, common_options
from pysqlq.errors import require_posix
from pysqlq.version import __version__

# Each command's module. Only the one that is run is imported, which spares most commands the whole of the runtime.
_MODULES = {
    "supervise": "supervise",
    "start": "background",
    "stop": "background",
    "restart": "background",
    "init": "setup",
    "migrate": "setup",
    "check": "setup",
    "copy": "moving",
    "uninstall": "moving",
    "enqueue": "enqueue",
    "jobs": "jobs",
    "batches": "batches",
    "status": "status",
    "queues": "status",
    "limits": "overrides",
    "rates": "overrides",
    "stats": "stats",
    "processes": "processes",
    "changes": "changes",
    "recurring": "recurring",
    "web": "web",
}
_FOR_POSIX = ("supervise", "background")
_TAKES_ANYTHING = {"ignore_unknown_options": True, "allow_extra_args": True}


class _LazyCommands(Commands):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Only a program that starts here calls it this way. Django's command calls `main`."""
        gc.freeze()  # What has been imported stays to the end, and collecting it would take a tenth of a short command.
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name all are loaded, so that click can suggest one.
        for name in [cmd_name] if cmd_name in _MODULES else _MODULES:
            if _MODULES[name] in _FOR_POSIX and not hasattr(os, "fork"):
                self.command(name, help="Not available on Windows.", context_settings=_TAKES_ANYTHING)(require_posix)
            else:
                self.add_command(getattr(importlib.import_module(f"pysqlq.cli.{_MODULES[name]}"), name))
        return super().get_command(ctx, cmd_name)


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pysqlq")
@common_options
def main() -> None:
    """A background job queue in PostgreSQL, MySQL/MariaDB or SQLite."""
