import argparse
import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from pysqlq.cli import main


class Command(BaseCommand):
    help = "Runs any pysqlq command on this project's queue, such as: pysqlq supervise"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("arguments", nargs=argparse.REMAINDER)

    def run_from_argv(self, argv: list[str]) -> None:
        # Django has already acted on these two. All else, --help included, is for pysqlq.
        own = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        own.add_argument("--settings")
        own.add_argument("--pythonpath")
        # `start` and --reload run a new interpreter, which must find the project as manage.py did.
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))
        self._run(own.parse_known_args(argv[2:])[1], standalone=True)

    def handle(self, *_args: Any, arguments: list[str], **_options: Any) -> None:
        self._run(arguments, standalone=False)

    def _run(self, arguments: list[str], *, standalone: bool) -> None:
        if arguments[:1] == ["init"]:
            sys.exit("Error: a Django project needs no init: its settings go in PYSQLQ, in settings.py")
        os.environ["PYSQLQ_APP"] = "pysqlq.contrib.django:worker_client"
        main.main(arguments, prog_name="manage.py pysqlq", standalone_mode=standalone)
