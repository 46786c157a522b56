"""Coding a transcript of 600 turns with 20 options, beside one of 20 turns."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

from benchmarks import servers
from benchmarks.measuring import show, show_ratio, sized
from benchmarks.servers import AttuneRater
from benchmarks.studies import Home

_SHORT, _LONG = 20, sized(600, tiny=30)
_PRESSES, _LOADS = sized((30, 3), tiny=(2, 1))
_TEXT = "I keep telling myself that next week will be different, and then it never is."
_OPTIONS = [
    f'{{ key = "c{n}", label = "Code {n}", guidance = "What the speaker does under code {n}." }}'
    for n in range(20)
]
_FRAMEWORK = f"""key = "codes"
name = "Codes"
[[dimensions]]
key = "code"
label = "Code"
question = "What does the speaker do?"
type = "choice"
options = [{", ".join(_OPTIONS)}]
asked_of = "turn"
speaker = "both"
"""
# The dearest moment is near the end, so all but the last ten turns are coded already.
_PREPARE = """
from django.core.management import call_command
from frameworks.studies.setup import create_study
call_command("load_framework", {folder!r} + "/codes.toml", verbosity=0)
for turns in {sizes}:
    create_study(f"s{{turns}}", "codes")
    call_command("import_conversations", {folder!r} + f"/{{turns}}.jsonl", study=f"s{{turns}}")
    call_command("invite", study=f"s{{turns}}", rater=f"r{{turns}}")
"""
_CODE_MOST = """
from frameworks.models import Submission
for one in Submission.objects.all():
    turns = range(1, one.conversation.turn_count - 9)
    answers = {f"code-{n}": float(n % 20) for n in turns}
    one.draft = {"answers": answers, "comment": "", "quotes": []}
    one.save()
"""
_LAST_SAVE = """() => {
  const { responseEnd, requestStart } = performance.getEntriesByType("resource").at(-1);
  return (responseEnd - requestStart) / 1000;
}"""


def run(scratch: Path) -> None:
    from playwright.sync_api import sync_playwright

    home, links = _prepared(scratch / "coding")
    with servers.attune(home) as server, sync_playwright() as playwright:
        raters = [AttuneRater(server.port) for _ in links]
        for number, (rater, link) in enumerate(zip(raters, links, strict=True)):
            rater.join(link, f"coder{number}")
        home.attune("shell", "-c", _CODE_MOST)
        path = shutil.which(os.environ.get("ATTUNE_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        short, long = (_measure(browser, rater) for rater in raters)
    for what, most in (("a key press in Chromium", 1.5), ("its save on the server", 1.5)):
        show_ratio(f"{what}: 600 turns / 20", long[what], short[what], most=most)
    show_ratio("loading the page: 600 turns / 20", long["load"], short["load"], most=2.5)
    for what, most in (("page", 2), ("request", 1.1)):
        detail = f"{long[what] / 1000:.3g} kB / {short[what] / 1000:.3g} kB"
        show(f"size of the {what}: 600 turns / 20", long[what] / short[what], detail, most=most)


def _prepared(folder: Path) -> tuple[Home, list[str]]:
    """Make a study for each length, and return the links that invite their coders."""
    folder.mkdir()
    (folder / "codes.toml").write_text(_FRAMEWORK)
    for turns in (_SHORT, _LONG):
        said = [{"role": ("user", "assistant")[n % 2], "content": _TEXT} for n in range(turns)]
        (folder / f"{turns}.jsonl").write_text(json.dumps({"id": "c", "messages": said}))
    home = Home(folder)
    home.attune("migrate")
    script = _PREPARE.format(folder=str(folder), sizes=(_SHORT, _LONG))
    printed = home.attune("shell", "-v0", "-c", script).output
    return home, [word for word in printed.split() if word.startswith("http")]


def _measure(browser: Any, rater: AttuneRater) -> dict[str, float]:
    """Return median costs, in seconds or bytes. A press is timed on Chromium's main thread."""
    site = f"http://127.0.0.1:{rater.port}"
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.context.add_cookies(
        [{"name": k, "value": v, "url": site} for k, v in rater.cookies.items()]
    )
    found: dict[str, list[float]] = {}

    def note(what: str, cost: float) -> None:
        found.setdefault(what, []).append(cost)

    def settle() -> None:
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    for _ in range(_LOADS):
        start = time.perf_counter()
        response = page.goto(site + rater.path)
        page.locator(".question.current").wait_for()
        settle()
        note("load", time.perf_counter() - start)
        note("page", len(response.body()))
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return float(next(one["value"] for one in metrics if one["name"] == "TaskDuration"))

    for press in range(_PRESSES):
        if press and press % 9 == 0:  # Go back, and code the same nine turns differently.
            for _ in range(9):
                page.keyboard.press("ArrowUp")
        settle()
        start = busy()
        with page.expect_event("requestfinished") as sent:
            page.keyboard.press(str(1 + press // 9))
        settle()
        note("a key press in Chromium", busy() - start)
        note("its save on the server", page.evaluate(_LAST_SAVE))
        note("request", len(sent.value.post_data))
    page.close()
    return {what: statistics.median(costs) for what, costs in found.items()}
