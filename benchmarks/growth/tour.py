"""All that a manager and a script can do with a study, from making it to deleting part of it."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.urls import NoReverseMatch, get_resolver, reverse

from benchmarks import designs
from benchmarks.designs import Design
from benchmarks.growth import chats
from benchmarks.measuring import FIRST_CONTENT, Times
from benchmarks.stopwatch import Stopwatch
from frameworks.admin.reports.results import PAGES
from frameworks.admin.reports.topics import TOPICS
from frameworks.exchange.exports import LAYOUT_NAMES
from frameworks.models import Study
from frameworks.reports.output.charts import CHARTS
from frameworks.reports.tables import TABLES

SLUG = "big"
_STUDY = ("--study", SLUG)


def of(design: dict[str, Any]) -> Times:
    watch, folder = Stopwatch(), settings.ATTUNE_HOME
    _make(watch, Design(**design), folder)
    study = Study.objects.get(slug=SLUG)
    for name, address in _pages(study):
        watch.page(name, address)
    _read_by_command(watch, folder)
    _use_the_api(watch, folder)
    _change(watch, study, folder)
    return watch.times


def of_summary(published: str) -> float:
    """Time the first content of Lend an Ear's Summary, with the published ratings."""
    watch, times = Stopwatch(), []
    watch.command("load_published", published)
    for _ in range(7):
        watch.page("Summary", reverse("admin:agreement", args=["lend_an_ear"]))
        times.append(watch.times[FIRST_CONTENT + "Summary"])
    return statistics.median(times)


def _make(watch: Stopwatch, design: Design, folder: Path) -> None:
    (folder / "endpoints.toml").write_text('[local]\nbase_url = "http://127.0.0.1:9/v1"')
    if design.participants:
        for command in designs.beginning(folder, SLUG, design):
            watch.command(*command)
        commands = designs.rating(folder, SLUG, design, chats.fill(SLUG, design))
    else:
        commands = designs.commands(folder, SLUG, design)
    for command in commands:
        watch.command(*command)
    watch.command("measure", *_STUDY, "--metrics", "words,distinct_1,rouge_l")
    watch.command("sample", *_STUDY, "--name", "some", "--size", 10)


def _pages(study: Study) -> Iterator[tuple[str, str]]:
    """Yield the name and address of each of the admin's routes, and of each topic and tab."""
    item, judge = study.items.latest("pk"), study.raters.get(name="m0")
    rows: dict[str, Any] = {
        "conversation": item,
        "discussion": item,
        "adjudicate": item,
        "example": item,
        "rater": judge,
        "sample": study.samples.first(),
        "gold": study.gold_sets.first(),
        "undo_import": study.imports.first(),
        "assistant": study.assistants.first(),
        "generation": study.assistants.first(),
        "questionnaire": study.questionnaires.first(),
    }
    parts = {"study": SLUG, "key": "made_up", "what": "ratings", "step": "raters"}
    routes: Any = get_resolver().namespace_dict["admin"][1].reverse_dict
    for name in sorted(key for key in routes if isinstance(key, str)):
        [(_, needs)], *_ = routes[name]
        format = "svg" if "chart" in name else "csv"
        row = next((row for word, row in rows.items() if word in name), None)
        known = parts | {"table": "roster", "name": "gold", "format": format, "pk": row and row.pk}
        try:
            address = reverse(f"admin:{name}", kwargs={need: known[need] for need in needs})
        except NoReverseMatch:  # The study has no such row.
            continue
        yield name, address + ("?b=m0&dimension=d0" if name == "cell" else "")
    for name in PAGES:
        yield name, reverse("admin:tab", args=[SLUG, name])
    for name in (*TOPICS, "files"):
        yield f"details, {name}", reverse("admin:details", args=[SLUG], query={"open": name})
    yield (
        "conversations, searched",
        reverse("admin:conversations", args=[SLUG], query={"q": "alone"}),
    )


def _read_by_command(watch: Stopwatch, folder: Path) -> None:
    for table in (*TABLES, "methods"):
        field = ["--field", "system"] if table in ("contrasts", "estimates", "differences") else []
        watch.command(f"report {table}", *_STUDY, *field)
    watch.command("report html", *_STUDY, "--output", folder / "report.html")
    for chart in CHARTS:
        field = ["--field", "system"] if chart in ("contrasts", "estimates") else []
        watch.command(f"chart {chart}", *_STUDY, *field, "--output", folder / "chart.svg")
    for layout in LAYOUT_NAMES:
        file = ["--output", folder / "package.zip"] if layout == "study" else []
        watch.command(f"export --layout {layout}", *_STUDY, *file)
    watch.command("export --gold --format xlsx", *_STUDY, "--output", folder / "gold.xlsx")
    watch.command("imports", *_STUDY)
    watch.command("backup", folder / "backup.zip")


def _use_the_api(watch: Stopwatch, folder: Path) -> None:
    study = f"studies/{SLUG}"
    for path in ("studies", study, "frameworks", "frameworks/made_up", "reports"):
        watch.api(path, path)
    for path in ("conversations", "ratings", "pairs", "raters", "gold-sets", "imports"):
        watch.api(path, f"{study}/{path}")
    for path in ("reports/gold", "reports/methods", "exports/long"):
        watch.api(path, f"{path}?study={SLUG}")
    watch.api("POST studies", "studies", b'{"slug": "posted", "framework": "made_up"}')
    for what in ("conversations", "ratings"):
        if (file := folder / f"{SLUG}-{what}.csv").exists():
            watch.api(f"POST {what}, again", f"{study}/{what}", file.read_bytes())
            watch.api(f"POST {what}", f"studies/posted/{what}", file.read_bytes())
    watch.api("POST gold-sets", f"{study}/gold-sets", b'{"name": "two", "members": ["r0", "r1"]}')
    watch.api("POST pairs", f"{study}/pairs", b"")
    if run := Study.objects.get(slug="posted").imports.first():
        watch.api("POST undo", f"studies/posted/imports/{run.pk}/undo", b"")
    watch.api("POST packages", "packages?study=sent", (folder / "package.zip").read_bytes())


def _change(watch: Stopwatch, study: Study, folder: Path) -> None:
    keys = list(study.conversations.singles().values_list("key", flat=True))
    scores = designs.write(folder / "scores.csv", [("id", "score"), *((key, 1) for key in keys)])
    watch.command("import_measurements", scores, *_STUDY)
    watch.command("score", folder / f"{SLUG}-ratings.csv", "--scale", "1-5", "--gold", "r0,r1,r2")
    watch.command("load_study", folder / "package.zip", "--study", "loaded")
    watch.command("create_study copy", "--framework", "made_up", "--conversations-from", SLUG)
    watch.command("next_round", "again", "--from", SLUG, "--fresh", 0)
    rows = [("id", "context", "reference"), *((key, f"Worry {key}", "Go on") for key in keys)]
    bots = "--study", "bots"
    watch.command("create_study bots", "--framework", "aeconvs")
    watch.command("import_contexts", designs.write(folder / "contexts.csv", rows), *bots)
    watch.command("assistant", "cedar", *bots, "--endpoint", "local", "--model", "m")
    questions = settings.ASSETS_DIR / "fixtures" / "questionnaires" / "intake.toml"
    watch.command("load_questionnaire", questions, *bots, "--when", "intake")
    members = list(study.raters.filter(kind__in=["crowd", "llm"]).values_list("pk", flat=True))
    watch.form("new_pool", reverse("admin:new_pool", args=[SLUG]), name="pool", members=members)
    watch.command("invite", *_STUDY, "--rater", "newcomer")
    watch.command("user", "colleague", "--role", "analyst", *_STUDY)
    watch.command("token list")
    watch.command("endpoints", *_STUDY, "--only", "local")
    watch.command("undo_import", study.imports.latest("pk").pk, *_STUDY)
    watch.command("erase_conversation", keys[0], *_STUDY, "--yes")
    erasing = reverse("admin:erase_rater", args=[SLUG, study.raters.get(name="r2").pk])
    watch.form("erase_rater", erasing, confirm="on")
    watch.form("delete_study", reverse("admin:delete_study", args=["loaded"]), slug="loaded")
    watch.command("restore", folder / "backup.zip", "--replace")
