"""Reports through a real `attune start`, whose web process must do none of their work."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psutil
import pytest

from benchmarks.served import Served
from frameworks.admin.reports.results import PAGES
from tests.faults.steps import children_now
from tests.reports.studies import DETAILS

pytestmark = pytest.mark.slow

STUDY = "/admin/studies/busy/"
CSRF = "a" * 32
HTML = {"Accept": "text/html"}
POLL = {"HX-Request": "true"}
COLLEAGUES = """
from benchmarks.served import signed_in
for name, manages in (("colleague", True), ("analyst", False)):
    user = User.objects.create_user(name, is_staff=True, is_superuser=manages)
    print(f"session of {name}: {signed_in(user)}")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("served") / "home", raters=1, conversations=30)
    with site.running(ATTUNE_REPORT_PROCESSES="2") as site.server:
        site.python("manage.py", "shell", "-c", COLLEAGUES).wait()
        site.sessions |= dict(re.findall(r"session of (\w+): (\w+)", site.log.read_text()))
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
    """Suspend all the report processes, so that every calculation is a long one."""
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
    pages = [
        "",
        "hidden-raters/",
        "verdicts/",
        "results/",
        "disagreements/",
        "disagreements/?show=open",
        DETAILS,
        "rounds/",
        "raters/",
    ]
    pages += [f"raters/{rater}/", f"conversations/{conversation}/", f"adjudication/{conversation}/"]
    pages += ["cell/?b=e0&dimension=advice_giving"]
    pages += [f"report/{name}/" for name in PAGES if name != "preferences"]  # It has no pairs.
    pages += ["tables/pairs.xlsx", "charts/gold.svg?theme=dark", "charts/gold.png", "report.html"]
    paths = [*(STUDY + page for page in pages), "/admin/", "/admin/overview/", "/admin/standings/"]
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
    modules = "frameworks.rating.qualification.scoring, frameworks.reports.data.snapshot"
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


def test_users_share_a_result_only_if_they_have_the_same_rights(site):
    address = STUDY + "tables/pairs.csv?measure=kappa"
    first = ask(site, address)
    with paused(site):
        assert ask(site, address, HTML, session=site.sessions["colleague"]).text == first.text
        assert ask(site, address, HTML, session=site.sessions["analyst"]).status == 202


def test_a_page_in_place_of_a_file_is_made_for_each_user(site):
    sessions = {"manager": site.manager, "colleague": site.sessions["colleague"]}

    def page_for(name):
        return ask(site, STUDY + "tables/gold.csv?gold=unknown", session=sessions[name])

    with ThreadPoolExecutor() as threads:
        pages = dict(zip(sessions, threads.map(page_for, sessions), strict=True))
    for name, page in pages.items():
        assert (page.status, "There is no gold set" in page.text) == (404, True)
        assert [one for one in sessions if f"<bdi>{one}</bdi>" in page.text] == [name]


def test_a_ticket_does_not_bring_another_users_page(site):
    with paused(site):
        waiting = ask(site, STUDY + "raters/", {"Attune-Progress": "true"} | POLL)
    address = re.search(r'hx-get="(.*?)"', waiting.text)[1]
    assert "<bdi>manager</bdi>" not in ask(site, address, session=site.sessions["colleague"]).text
    assert "<bdi>manager</bdi>" in ask(site, address).text


def test_a_page_has_a_working_form_and_shows_a_message_or_a_new_link_once(site):
    """The browser begins with no CSRF cookie, so the page must bring one that fits its form."""
    cookies = SimpleCookie({"attune_session": site.manager})

    def visit(path, **form):
        """Send one request, and keep its cookies. A redirect is not followed."""
        headers = {
            "Cookie": "; ".join(f"{name}={one.value}" for name, one in cookies.items()),
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(HTTPConnection("127.0.0.1", site.port)) as connection:
            connection.request("POST" if form else "GET", STUDY + path, urlencode(form), headers)
            response = connection.getresponse()
            assert response.status == (302 if form else 200)
            for cookie in response.headers.get_all("Set-Cookie", []):
                cookies.load(cookie)
            return response.read().decode()

    token = re.search(r'name="csrfmiddlewaretoken" value="(.*?)"', visit("raters/"))[1]
    visit("raters/", csrfmiddlewaretoken=token, name="ana", kind="expert")
    assert [f"127.0.0.1:{site.port}/join/" in visit("raters/") for _ in range(2)] == [True, False]
    visit("raters/", csrfmiddlewaretoken=token, revoke="ana")
    visit("tables/gold.csv")  # A download leaves the message for the next page.
    assert ["ana no longer works" in visit("raters/") for _ in range(2)] == [True, False]
    [(gold,)] = site.query(
        "SELECT g.id FROM frameworks_goldset g JOIN frameworks_study s ON s.id = g.study_id "
        "WHERE s.slug = 'busy'"
    )
    assert "is now called" in visit(f"?gold=former&gold_id={gold}")  # The view adds this message.
    assert "is now called" not in visit("")


def test_a_slow_poll_is_collected_by_the_next_one(site):
    address = STUDY + re.findall(r'hx-get="(\?.*?)"', ask(site, STUDY).text)[0].replace("amp;", "")
    with paused(site):
        unchanged = ask(site, address, POLL)
        change(site)
        slow = ask(site, address, POLL)
    assert (unchanged.status, unchanged.headers["Attune-Updating"]) == (204, None)
    assert (slow.status, slow.headers["Attune-Updating"]) == (204, "true")
    assert "Agreement among" in ask(site, address, POLL).text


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
