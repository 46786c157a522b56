"""Reports through a real `attune start`, whose web process must do none of their work."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psutil
import pytest

from benchmarks.served import Served
from frameworks.reports.output.sections import TABS
from tests.faults.steps import children_now

STUDY = "/admin/studies/busy/"
CSRF = "a" * 32
HTML = {"Accept": "text/html"}
POLL = {"HX-Request": "true"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("served") / "home", raters=1, conversations=30)
    with site.running() as site.server:
        site.python("manage.py", "token", "create", "manager").wait()
        site.token = re.findall(r"attune_\S+", site.log.read_text())[-1]
        yield site
    assert "Traceback" not in site.log.read_text()


def ask(site, path, headers=(), form=None, session=None):
    sent = {
        "Cookie": f"attune_session={session or site.manager}; attune_csrf={CSRF}",
        "X-CSRFToken": CSRF,
        "Authorization": f"Bearer {site.token}",
    }
    body = form and urlencode(form).encode()
    try:
        response = urlopen(
            Request(f"http://127.0.0.1:{site.port}{path}", body, sent | dict(headers))
        )
    except HTTPError as error:
        response = error
    with response:
        response.text = response.read().decode(errors="replace")
    return response


def report_processes(site):
    return [
        child for child in children_now(site.server) if child.nice() >= psutil.Process().nice() + 9
    ]


@contextmanager
def paused(site):
    """Make every calculation a long one."""
    for path in ("", "tables/gold.csv"):
        ask(site, STUDY + path)
    processes = report_processes(site)
    assert len(processes) == 2
    for process in processes:
        process.suspend()
    try:
        yield processes
    finally:
        for process in processes:
            if process.is_running():
                process.resume()


def change(site):
    with site.connect() as database:
        database.execute("UPDATE frameworks_study SET revision = revision + 1")
    database.close()


def test_the_web_process_loads_no_statistics_for_any_page_or_file(site):
    [(rater,)] = site.query(
        "SELECT id FROM frameworks_rater WHERE name = 'e0' ORDER BY -id LIMIT 1"
    )
    [(conversation,)] = site.query("SELECT max(id) FROM frameworks_conversation WHERE key = 'c1'")
    pages = ["", "folded/", "verdicts/", "results/", "disagreements/", "adjudication/", "raters/"]
    pages += [f"raters/{rater}/", f"conversations/{conversation}/", f"adjudication/{conversation}/"]
    pages += ["cell/?b=e0&dimension=advice_giving", *(f"report/{name}/" for name in TABS)]
    pages += ["tables/pairs.xlsx", "charts/gold.svg?theme=dark", "charts/gold.png", "report.html"]
    paths = [*(STUDY + page for page in pages), "/admin/", "/admin/overview/"]
    paths += [
        "/admin/overview/tables/gold.csv",
        "/api/v1/reports/gold",
        "/api/v1/exports/long?gold=1",
    ]
    assert [path for path in paths if ask(site, path).status != 200] == []
    refused = ask(site, STUDY + "raters/", form={"name": "", "kind": "expert"})
    assert "This field is required" in refused.text
    maps = Path(f"/proc/{site.server.pid}/maps").read_text()
    assert re.findall("numpy|scipy|pandas|vl_convert", maps) == []
    assert all("scipy" in Path(f"/proc/{p.pid}/maps").read_text() for p in report_processes(site))


def test_scoring_a_qualification_or_practice_loads_no_scipy(site):
    modules = "frameworks.rating.qualification.scoring, frameworks.rating.practice_feedback"
    check = f"import django, sys; django.setup(); import {modules}; exit('scipy' in sys.modules)"
    assert site.python("-c", check).wait() == 0


def test_a_download_and_the_api_hold_what_the_command_prints(site, tmp_path):
    file = tmp_path / "pairs.csv"
    site.launch("report", "pairs", "--format", "csv", "--output", str(file)).wait()
    download = ask(site, STUDY + "tables/pairs.csv")
    assert download.text == file.read_bytes().decode()
    assert download.headers["Content-Disposition"] == 'attachment; filename="busy-pairs.csv"'
    assert ask(site, "/api/v1/reports/pairs?format=csv").text == download.text


def test_a_result_is_shared_until_the_study_changes(site):
    first = ask(site, STUDY + "tables/groups.csv")
    with paused(site):
        assert ask(site, STUDY + "tables/groups.csv").text == first.text
        assert ask(site, STUDY + "tables/groups.csv", session=site.sessions["rater0"]).status == 403
        change(site)
        waiting = ask(site, STUDY + "tables/groups.csv", HTML)
    assert (waiting.status, "Making the file" in waiting.text) == (202, True)


def test_a_refusal_is_never_shared(site):
    refused = [ask(site, STUDY + "tables/gold.csv?rater=nobody") for _ in range(2)]
    assert [one.status for one in refused] == [400, 400]
    tokens = [re.search(r'name="form_id" value="(.*?)"', one.text)[1] for one in refused]
    assert tokens[0] != tokens[1]
    assert ask(site, "/api/v1/reports/gold?rater=nobody").status == 422


def test_a_slow_poll_is_collected_by_the_next_one(site):
    address = STUDY + re.findall(r'hx-get="(\?.*?)"', ask(site, STUDY).text)[0].replace("amp;", "")
    with paused(site):
        unchanged = ask(site, address, POLL)
        change(site)
        slow = ask(site, address, POLL)
    assert (unchanged.status, unchanged.headers["Attune-Updating"]) == (204, None)
    assert (slow.status, slow.headers["Attune-Updating"]) == (204, "true")
    assert "Agreement with gold" in ask(site, address, POLL).text


def test_the_api_tells_a_client_that_prefers_it_how_far_it_is(site):
    with paused(site):
        waiting = ask(site, "/api/v1/reports/f1", {"Prefer": "respond-async"})
        change(site)
    said = json.loads(waiting.text)
    assert (waiting.status, said["location"]) == (202, waiting.headers["Location"])
    while (reply := ask(site, said["location"])).status == 202:
        pass
    assert json.loads(reply.text) == json.loads(ask(site, "/api/v1/reports/f1").text)


def test_abandoned_downloads_hold_up_nobody_and_are_dropped(site):
    with paused(site) as processes, ExitStack() as connections:
        for number in range(60):
            client = connections.enter_context(socket.create_connection(("127.0.0.1", site.port)))
            client.sendall(
                f"GET {STUDY}tables/pairs.csv?n={number} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                f"Cookie: attune_session={site.manager}\r\n\r\n".encode()
            )
        assert ask(site, "/healthz").text == "ok"
        assert ask(site, "/rate/busy/", session=site.sessions["rater0"]).status == 200
        busy = ask(site, "/api/v1/reports/groups")
        assert (busy.status, busy.headers["Retry-After"]) == (503, "5")
        connections.close()
        deadline = time.monotonic() + 60
        while all(process.is_running() for process in processes):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert ask(site, "/api/v1/reports/groups").status == 200


def test_clients_that_stop_reading_hold_up_nobody(site):
    with ExitStack() as connections:
        for _ in range(40):
            client = connections.enter_context(socket.socket())
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)  # as on a real network
            client.connect(("127.0.0.1", site.port))
            client.sendall(b"GET /static/ninja/swagger-ui-bundle.js HTTP/1.1\r\n")
            client.sendall(b"Host: 127.0.0.1\r\n\r\n")
            client.settimeout(30)
            assert client.recv(12) == b"HTTP/1.1 200"
        assert ask(site, "/healthz").text == "ok"


def test_a_download_survives_a_stop_signal_to_every_process(site):
    with ThreadPoolExecutor() as threads:
        with paused(site) as processes:
            download = threads.submit(ask, site, STUDY + "report.html?spacing=rank")
            time.sleep(1)
        time.sleep(0.3)
        for process in processes:
            process.terminate()
        assert (download.result().status, "</html>" in download.result().text) == (200, True)
