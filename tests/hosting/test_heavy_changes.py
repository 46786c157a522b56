"""Imports and other heavy changes through a real `attune start`, and its memory afterwards."""

import asyncio
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from django.urls import reverse

from benchmarks.served import Served, ratings_file
from benchmarks.visitors import Manager
from frameworks.hosting.server.heavy_changes import is_heavy
from tests.faults.steps import children_now, have_ended, until

RATINGS = "/api/v1/studies/busy/ratings"
ANALYST = "User.objects.create_user('analyst', is_staff=True)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Served(tmp_path_factory.mktemp("heavy") / "home", raters=1, conversations=30)
    with site.running(ATTUNE_IDLE_SECONDS="2") as site.server:
        site.python("manage.py", "shell", "-c", ANALYST).wait()
        site.launch("token", "create", "analyst").wait()
        site.analysts_token = re.findall(r"attune_\S+", site.log.read_text())[-1]
        yield site
    assert "Traceback" not in site.log.read_text()


def post(site, body, query="", token=None):
    headers = {"Authorization": f"Bearer {token or site.token}", "Content-Type": "text/csv"}
    try:
        response = urlopen(Request(f"http://127.0.0.1:{site.port}{RATINGS}{query}", body, headers))
    except HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def wait_until(condition):
    return asyncio.run(until(condition))


def worker_alone(site):
    """Wait until the worker is the only child process, and return it."""
    return wait_until(lambda: len(found := children_now(site.server)) == 1 and found[0])


@pytest.mark.parametrize(
    ("route", "arguments"),
    [
        *((route, []) for route in ("published", "load_sense7", "load_study", "remove_demo")),
        *((route, ["s"]) for route in ("data", "pairs", "new_sample", "next_round", "generate")),
        *((route, ["s", 1]) for route in ("preview", "undo_import", "edit_sample")),
        ("new_study", []),
        ("package_preview", [1]),
        ("delete_study", ["s"]),
        ("set_up", ["s", "conversations"]),
        ("import_table", ["s", "roster"]),
    ],
)
def test_a_heavy_form_goes_to_a_child_process_but_its_page_does_not(route, arguments, settings):
    path = reverse(f"admin:{route}", args=arguments)
    assert not is_heavy("POST", path)  # The tests have no report processes.
    settings.ATTUNE_REPORT_PROCESSES = 1
    assert (is_heavy("POST", path), is_heavy("GET", path)) == (True, False)


@pytest.mark.parametrize("route", ["erase_conversation", "erase_rater"])
def test_the_page_that_asks_before_erasing_is_heavy_too(route, settings):
    settings.ATTUNE_REPORT_PROCESSES = 1
    path = reverse(f"admin:{route}", args=["s", 1])
    assert (is_heavy("POST", path), is_heavy("GET", path)) == (True, True)


def test_every_change_through_the_api_is_heavy_but_a_gold_set(client, db, settings):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    settings.ATTUNE_REPORT_PROCESSES = 1
    posted = [re.sub(r"{\w+}", "1", path) for path, methods in paths.items() if "post" in methods]
    light = [path for path in posted if not is_heavy("POST", path)]
    assert light == ["/api/v1/studies/1/gold-sets"]


@pytest.mark.slow
def test_an_import_through_the_api_answers_as_documented(site):
    body, before = ratings_file(["api"], 30), site.imported()
    assert post(site, body, token="attune_unknown")[0] == 401
    assert post(site, body, token=site.analysts_token)[0] == 403
    status, refused = post(site, body.replace(b"c7,", b"nothing,"))
    assert (status, "nothing" in refused["problems"][0]["message"]) == (422, True)
    assert (post(site, body, "?dry_run=true")[1]["new"], site.imported()) == (180, before)
    assert [post(site, body)[1]["new"] for _ in range(2)] == [180, 0]
    assert post(site, body.replace(b",1\n", b",2\n"))[0] == 409
    assert site.imported() == before + 180


@pytest.mark.slow
def test_an_import_is_stored_although_its_client_has_left(site):
    body, before, worker = ratings_file(["left"], 30), site.imported(), worker_alone(site)
    with closing(site.connect()) as lock:
        lock.execute("BEGIN IMMEDIATE")
        with socket.create_connection(("127.0.0.1", site.port)) as client:
            client.sendall(
                f"POST {RATINGS} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n"
                f"Authorization: Bearer {site.token}\r\n\r\n".encode()
                + body
            )
            importer = wait_until(lambda: set(children_now(site.server)) - {worker})
        asyncio.run(asyncio.sleep(4))  # Longer than an unwanted report or an idle process lasts.
    wait_until(lambda: site.imported() == before + 180)
    wait_until(lambda: have_ended(importer))


@pytest.mark.slow
def test_an_import_whose_process_dies_stores_nothing_and_can_be_sent_again(site):
    body, before, worker = ratings_file(["died"], 30), site.imported(), worker_alone(site)
    with ThreadPoolExecutor() as threads, closing(site.connect()) as lock:
        lock.execute("BEGIN IMMEDIATE")
        sent = threads.submit(post, site, body)
        [importer] = wait_until(lambda: set(children_now(site.server)) - {worker})
        importer.kill()
        status, error = sent.result(60)
    assert (status, "may lack the memory" in error["detail"]) == (503, True)
    assert (site.imported(), post(site, body)[1]["new"]) == (before, 180)


@pytest.mark.slow
def test_the_worker_is_replaced_after_a_job_and_its_successor_works(site):
    async def long_import(name):
        manager, worker = Manager(site), await asyncio.to_thread(worker_alone, site)
        body = ratings_file([f"{name}{n}" for n in range(100)], 30)
        await manager.wait(await manager.confirm(await manager.upload(body)))
        await until(lambda: have_ended([worker]))
        manager.connection.close()

    before = site.imported()
    for name in ("first", "second"):
        asyncio.run(long_import(name))
    assert site.imported() == before + 2 * 18_000
