"""Overview, the study list and the HTML report, with 120 studies against 12.

A page is timed in processor time, with no figure cached. The report is timed as a whole command.
"""

import io
import shutil
from pathlib import Path

from django.conf import settings
from django.core.management import call_command

from benchmarks import designs
from benchmarks.measuring import show, show_ratio, sized
from benchmarks.studies import Home

FEW, MANY = sized((12, 120), tiny=(1, 2))
_PAGES = {"Overview with its charts": "/admin/overview/", "The list with standings": "/admin/"}


def run(scratch: Path) -> None:
    few, many = Home(scratch / "few-studies"), Home(scratch / "many-studies")
    few.call(f"{__name__}.add_studies", 0, FEW)
    shutil.copytree(few.folder, many.folder)
    many.call(f"{__name__}.add_studies", FEW, MANY)

    for page, address in _PAGES.items():
        times = (home.call("benchmarks.stopwatch.first_opening", address) for home in (many, few))
        show_ratio(f"{page}, {MANY} studies / {FEW}", *times, most=3)

    large, small = (
        home.attune("report", "html", "--output", home.folder / "report.html")
        for home in (many, few)
    )
    show_ratio(f"The HTML report, {MANY} studies / {FEW}", large.seconds, small.seconds, most=10)
    sizes = f"{large.megabytes:.0f} MB / {small.megabytes:.0f} MB"
    show("Its peak memory", large.megabytes / small.megabytes, sizes, most=3)


def add_studies(first: int, last: int) -> None:
    for number in range(first, last):
        for command in designs.commands(settings.ATTUNE_HOME, f"s{number}", designs.Design()):
            call_command(*command, stdout=io.StringIO(), stderr=io.StringIO())
