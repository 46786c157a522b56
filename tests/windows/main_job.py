"""A study from the first start to a restored backup, on Windows. `make test-windows` runs this."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing

import openpyxl
import psutil
import pytest
from installed import Site, until
from sklearn.metrics import cohen_kappa_score
from visitor import Visitor

STUDY = "/admin/studies/pilot"
KEYS = ("level_emotional_reactions", "level_interpretations", "level_explorations")
CONVERSATIONS, EXPERTS = 2500, ("Zoë", "ليلى", "李")
POST = "I can’t sleep 😞 لا أستطيع النوم"  # No code page of Windows holds all of this.
IMPORTED = {
    (f"c{n}", expert, key): str((n + k + (n % (e + 5) == 0)) % 3)
    for n in range(CONVERSATIONS)
    for e, expert in enumerate(EXPERTS)
    for k, key in enumerate(KEYS)
}


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def ratings_in(text):
    return {(r["conversation_id"], r["rater"], r["dimension"]): r["value"] for r in records(text)}


def import_file(admin, what, name, content):
    page = admin.open(f"{STUDY}/data/")
    preview = admin.send(page, "file", {"what": what}, {"file": (name, content)})
    return admin.send(preview, "confirm", {"confirm": ""})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attune") / "Zoë’s 研究"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with Site(folder / "home").started() as site:
        yield site


@pytest.fixture(scope="module")
def admin(site):
    """The first admin, whose study has conversations from CSV and ratings from a large XLSX."""
    admin = Visitor(site)
    admin.create_account(re.search(r"http\S+/join/\S+", site.said)[0], "admin")
    admin.send(admin.open("/admin/new-study/"), "slug", {"name": "Pilot", "framework": "epitome"})

    rows = "".join(f"c{n},{POST},That sounds hard.\r\n" for n in range(CONVERSATIONS))
    import_file(admin, "conversations", "chats.csv", f"id,post,reply\r\n{rows}".encode())

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["conversation_id", "rater", "dimension", "value"])
    for names, value in IMPORTED.items():
        book.active.append([*names, int(value)])
    book.save(file)
    import_file(admin, "ratings", "ratings.xlsx", file.getvalue())
    site.run("set_gold", "--study", "pilot", "--raters", ",".join(EXPERTS[:2]))
    return admin


def test_the_worker_imported_the_workbook_at_low_priority(site, admin):
    assert ratings_in(site.run("export", "--study", "pilot").stdout) == IMPORTED
    sql = "SELECT count(*) FROM frameworks_job WHERE in_background AND step = 'import'"
    with closing(sqlite3.connect(site.home / "attune.sqlite3")) as database:
        assert database.execute(sql).fetchone() == (1,)
    assert site.low_priority_processes()


def test_an_invited_rater_rates(site, admin):
    page = admin.send(
        admin.open(f"{STUDY}/raters/"), "kind", {"name": "newcomer", "kind": "expert"}
    )
    rater = Visitor(site)
    page = rater.create_account(re.search(r"http://[\w.:]+/join/[\w-]+/", page.text)[0], "newcomer")
    page = rater.send(page, "form_id")  # Start rating
    assert POST in page.text
    answers = dict(zip(KEYS, "201", strict=True))
    fields = {f"q-{key}": value for key, value in answers.items()} | {"action": "submit"}
    assert "Conversation 2" in rater.send(page, "sheet", fields).text
    stored = ratings_in(site.run("export", "--study", "pilot").stdout)
    assert {key: v for (_, name, key), v in stored.items() if name == "newcomer"} == answers


def test_report_pages_show_figures_and_charts(admin):
    assert EXPERTS[2] in admin.open(f"{STUDY}/").text
    assert EXPERTS[2] in admin.open(f"{STUDY}/verdicts/").text
    page = admin.open(f"{STUDY}/details/?open=spread&open=distributions")
    charts = set(re.findall(r'"(/[^"]+/charts/\w+\.svg)', page.text))
    assert charts
    for chart in charts:
        assert "<text" in admin.open(f"{chart}?theme=light").text
    assert admin.open(charts.pop().replace(".svg", ".png")).content.startswith(b"\x89PNG")


def test_a_kappa_equals_scikit_learns(site, admin):
    rows = json.loads(site.run("report", "pairs", "--study", "pilot", "--format", "json").stdout)
    pair, key = set(EXPERTS[:2]), KEYS[0]
    [row] = [r for r in rows if ({r["rater_a"], r["rater_b"]}, r["dimension"]) == (pair, key)]
    a, b = ([IMPORTED[f"c{n}", name, key] for n in range(CONVERSATIONS)] for name in pair)
    assert row["kappa"] == pytest.approx(cohen_kappa_score(a, b, weights="quadratic"))


def test_the_worker_exports_a_workbook(admin):
    page = admin.open("/admin/export/?study=pilot")
    done = admin.send(page, "layout", {"format": "xlsx"})
    content = admin.open(f"{done.url}?download").content
    header, *rows = openpyxl.load_workbook(io.BytesIO(content), read_only=True).active.values
    assert sum(row[header.index("rater")] in EXPERTS for row in rows) == len(IMPORTED)


def test_a_backup_of_the_running_site_is_restored(site, admin, folder):
    backup, export = folder / "نسخة.zip", folder / "ratings.csv"
    for _ in range(2):  # The second time, each replaces its file.
        site.run("backup", backup)
        site.run("export", "--study", "pilot", "--output", export)
    assert "Attune is running" in site.run("restore", backup, "--replace", status=1).stderr

    copy = Site(folder / "copy")
    copy.run("restore", backup)
    assert "is kept in" in copy.run("restore", backup, "--replace").stderr
    restored = copy.run("export", "--study", "pilot").stdout
    assert records(restored) == records(export.read_text("utf-8"))
    assert ratings_in(restored).items() >= IMPORTED.items()
    assert (copy.home / "secret_key").read_text() == (site.home / "secret_key").read_text()
    assert not list(folder.rglob("*partial*"))


def test_an_arabic_reply_is_measured(folder):
    site, file = Site(folder / "metrics"), folder / "replies.csv"
    row = f"1,{POST},أنا آسِفٌ لِما حدثَ لك,أنا آسف لما حدث لك"
    file.write_text(f"id,post,reply,reference\n{row}", "utf-8")
    site.run("create_study", "bots", "--framework", "aeconvs")
    site.run("import_conversations", file, "--study", "bots")
    site.run("measure", "--study", "bots", "--metrics", "bleu,chrf,rouge_l")
    rows = records(site.run("export", "--study", "bots", "--layout", "measurements").stdout)
    values = {row["metric"]: float(row["value"]) for row in rows}
    assert values == pytest.approx({"bleu": 100, "chrf": 100, "rouge_l": 1})


def test_a_taken_port_is_refused(site, folder):
    second = Site(folder / "second")
    refusal = second.run("start", "--no-browser", "--port", site.port, status=1, timeout=90)
    assert "choose another --port" in refusal.stderr


def test_ctrl_c_stops_every_process_quietly(site):
    until(site.low_priority_processes)
    processes = site.processes()
    site.press_ctrl_c()
    assert site.process.wait(60) == 0
    assert psutil.wait_procs(processes, 30)[1] == []
    assert "Traceback" not in site.said


def test_the_worker_ends_when_the_server_is_killed(folder):
    with Site(folder / "killed").started() as site:
        worker = until(site.low_priority_processes)[0]
        worker.parent().kill()
        assert psutil.wait_procs([worker], 30)[1] == []
