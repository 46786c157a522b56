"""Rating, beside Potato 2.12. ATTUNE_POTATO names its program, in an environment of its own."""

import os
import shutil
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import servers
from benchmarks.measuring import seconds, show, show_ratio, sized
from benchmarks.servers import AttuneRater, PotatoRater, Server
from benchmarks.studies import Home

_RATERS, _STEPS, _STARTS = sized((3, 45, 5), tiny=(1, 2, 1))
_LARGE = sized(100_000, tiny=50)
_SHARED = (
    "from frameworks.models import Study; "
    "Study.objects.update(raters_each=3, rater_cap=1000, common_percent=0)"
)


def run(scratch: Path) -> None:
    program = os.environ.get("ATTUNE_POTATO")
    sizes = {"small": 50, "large": _LARGE, "small, shared": 50, "large, shared": _LARGE}
    homes = {name: servers.attune_home(scratch / name, size) for name, size in sizes.items()}
    for name in ("small, shared", "large, shared"):
        homes[name].attune("shell", "-c", _SHARED)
    peer = servers.potato_home(scratch / "potato")

    with ExitStack() as stack:
        running = {name: stack.enter_context(servers.attune(home)) for name, home in homes.items()}
        potato = stack.enter_context(servers.potato(program, peer)) if program else None
        _first_page(_rater(homes["small"], running["small"], "visitor"))
        times: dict[str, list[float]] = {name: [] for name in (*homes, "potato")}
        for number in range(_RATERS):
            raters: dict[str, AttuneRater | PotatoRater] = {
                name: _rater(home, running[name], f"r{number}") for name, home in homes.items()
            }
            if potato:
                raters["potato"] = other = PotatoRater(potato.port)
                other.join(f"r{number}")
            for _ in range(_STEPS):  # In turn, so that a slow moment hits all alike.
                for name, rater in raters.items():
                    times[name].append(seconds(rater.step))
    step = {name: statistics.median(own) for name, own in times.items() if own}
    show_ratio("save and next: 100,000 conversations / 50", step["large"], step["small"], most=1.5)
    shared = step["large, shared"], step["small, shared"]
    show_ratio("the same with three raters a conversation, and a cap", *shared, most=1.5)
    if not program:
        print("  Set ATTUNE_POTATO to compare with Potato.")
        return
    show_ratio("save and next: Potato / Attune", step["potato"], step["small"], least=10)
    _start_and_memory(homes["small"], program, peer)


def _rater(home: Home, server: Server, name: str) -> AttuneRater:
    rater = AttuneRater(server.port)
    rater.join(home.attune("invite", "--study", "s", "--rater", name).output, name)
    return rater


def _first_page(rater: AttuneRater) -> None:
    """Show what the first rating page loads in Chromium with an empty cache, headers included."""
    from playwright.sync_api import Request, sync_playwright

    site = f"http://127.0.0.1:{rater.port}"
    with sync_playwright() as playwright:
        path = shutil.which(os.environ.get("ATTUNE_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page()
        page.context.add_cookies(
            [{"name": k, "value": v, "url": site} for k, v in rater.cookies.items()]
        )
        requests: list[Request] = []
        page.on("request", lambda request: requests.append(request))
        page.goto(site + rater.path, wait_until="networkidle")
        sizes = [request.sizes() for request in requests]
    show("first rating page: requests", len(requests), most=8)
    size = sum(one["responseBodySize"] + one["responseHeadersSize"] for one in sizes)
    show("first rating page: kB on the wire", size / 1000, most=100)


def _start_and_memory(home: Home, program: str, peer: Path) -> None:
    found: dict[str, list[tuple[float, float]]] = {"attune": [], "potato": []}
    for _ in range(_STARTS):
        pair = {"attune": servers.attune(home), "potato": servers.potato(program, peer)}
        for name, starting in pair.items():
            with starting as server:
                time.sleep(5)  # for the worker to be up
                found[name].append((server.start_seconds, server.mebibytes))
    ours, theirs = ([*map(statistics.median, zip(*own, strict=True))] for own in found.values())
    show_ratio("a later start: Attune / Potato", ours[0], theirs[0], most=1)
    detail = f"{ours[1]:.0f} MiB / {theirs[1]:.0f} MiB"
    show("idle memory, with the worker: Attune / Potato", ours[1] / theirs[1], detail, most=1)
