import os
import sys
from argparse import SUPPRESS, ArgumentParser
from threading import Thread
from typing import Any

from django.core.management import call_command

from frameworks.management.base import AttuneCommand
from frameworks.management.upkeep import keep_up


class Command(AttuneCommand):
    help = "Do the imports, exports and judges' runs that the site queues. `start` runs one itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--until-input-ends", action="store_true", help=SUPPRESS)

    def handle(self, *, until_input_ends: bool, **options: Any) -> None:
        if until_input_ends:
            Thread(target=_exit_with_parent, daemon=True).start()
        keep_up()
        call_command("db_worker", "--no-startup-delay", "--interval=0.5", verbosity=0)


def _exit_with_parent() -> None:
    """The pipe from `start` closes however that ends. The database undoes any unfinished write."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
