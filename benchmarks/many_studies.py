"""Overview, the study list and the HTML report, with 120 studies against 12.

Each is timed in processor time, in a process of its own. A page is opened with no figure cached,
once the libraries and templates are loaded.
"""

import html
import io
import json
import re
import shutil
import sys
import time
from pathlib import Path

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.studies import Home
from benchmarks.tab_studies import study

FEW, MANY = sized((12, 120), tiny=(1, 2))
_BATCHES_IN_VIEW = 2  # of the list's cards. A tall window shows the start of the second dozen.


def run(scratch: Path) -> None:
    few, many = Home(scratch / "few-studies"), Home(scratch / "many-studies")
    few.folder.mkdir()
    few.python("-m", __name__, "add", few.folder, 0, FEW)
    shutil.copytree(few.folder, many.folder)
    many.python("-m", __name__, "add", many.folder, FEW, MANY)

    before, after = (json.loads(one.python("-m", __name__, "pages").output) for one in (few, many))
    for page in before:
        show_ratio(f"{page}, {MANY} studies / {FEW}", after[page], before[page], most=3)

    small, large = (one.python("-m", __name__, "report", one.folder) for one in (few, many))
    what = f"The HTML report, {MANY} studies / {FEW}"
    show_ratio(what, float(large.output), float(small.output), most=10)
    sizes = f"{large.megabytes:.0f} MB / {small.megabytes:.0f} MB"
    show("Its peak memory", large.megabytes / small.megabytes, sizes, most=3)


def _add(folder: str, first: str, last: str) -> None:
    for number in range(int(first), int(last)):
        for command in study(Path(folder), f"s{number}"):
            _attune(*command)


def _report(folder: str) -> None:
    _attune("report", "html", "--output", str(Path(folder, "report.html")))
    print(time.process_time())


def _pages() -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from frameworks.admin.reports import summary
    from frameworks.reports.data import snapshot
    from frameworks.reports.output import charts

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("benchmark"))

    def fetch(address: str, headers: dict[str, str] | None = None) -> str:
        response = client.get(html.unescape(address), headers=headers)
        assert response.status_code == 200, (address, response.status_code)
        return response.text

    def first_opening(address: str) -> float:
        snapshot._latest.clear()
        summary._standings.clear()
        charts._converted.cache_clear()
        start, standings = time.process_time(), r'hx-get="(/admin/standings/[^"]*)"'
        page = fetch(address)
        for chart in re.findall(r'<img [^>]*src="([^"]*/charts/[^"]*)"', page):
            fetch(chart)
        waiting = re.findall(standings, page)[:_BATCHES_IN_VIEW]
        while waiting:
            waiting += re.findall(standings, fetch(waiting.pop(), {"HX-Request": "true"}))
        return time.process_time() - start

    pages = {"Overview with its charts": "/admin/overview/", "The list with standings": "/admin/"}
    print(json.dumps({name: min(map(first_opening, [at] * 3)) for name, at in pages.items()}))


def _attune(*arguments: str) -> None:
    from django.core.management import call_command

    call_command(*arguments, stdout=io.StringIO(), stderr=io.StringIO())


if __name__ == "__main__":
    import os

    import django

    os.environ["ATTUNE_REPORT_PROCESSES"] = "0"  # so that one process does all the work
    django.setup()
    globals()[f"_{sys.argv[1]}"](*sys.argv[2:])
