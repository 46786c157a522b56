"""The deployment of docs/deploying.md: nginx, and two processes that share only PostgreSQL."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import make
from tests.browser.conftest import browser, new_page  # noqa: F401
from tests.browser.steps import (
    at_conversation,
    create_account,
    key_in,
    press,
    sign_in,
    start_rating,
)
from tests.hosting.deployment import nginx
from tests.sites import Site

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not nginx.PROGRAM, reason="nginx is not installed"),
]
STUDY = "demo_lend_an_ear"


def import_and_export(admin, file):
    """The import and the export are both long enough to go through a worker."""
    admin.get_by_role("link", name="Data").click()
    admin.get_by_label("Files").set_input_files(file)
    press(admin, "Preview")
    press(admin, "Confirm import")
    expect(admin.get_by_text("Imported 21,600 ratings")).to_be_visible()
    admin.get_by_role("link", name="Export this study").click()
    press(admin, "Download")
    with admin.expect_download() as download:
        admin.get_by_role("link", name="Download").click()
    return Path(download.value.path()).read_text("utf-8-sig")


def test_two_machines_serve_one_site(new_page, tmp_path, write, database_url):  # noqa: F811
    https, http, *ports = nginx.free_ports(4)
    public = f"https://127.0.0.1:{https}"
    env = {"DATABASE_URL": database_url, "ATTUNE_PUBLIC_URL": public}
    one, two = (Site(tmp_path / name, env=env) for name in ("one", "two"))
    admin, rater, stranger = (new_page(ignore_https_errors=True) for _ in range(3))
    rows = "".join(
        f"demo-{c:02},{'worker' * 20}{w},1,2,3,4,5,5\n" for w in range(200) for c in range(1, 19)
    )
    crowd = write(f"id,rater,{','.join(make.KEYS)}\n{rows}")

    with nginx.serving(tmp_path / "nginx", https, http, *ports):
        with ExitStack() as first, ExitStack() as second:
            with ThreadPoolExecutor() as pool:  # Both start at once, on an empty database.
                servers = one.serving(ports[0]), two.serving(ports[1])
                list(pool.map(ExitStack.enter_context, (first, second), servers))
            links = [
                one.run("user", "admin", "--role", "manager").stdout.strip(),
                two.run("invite", "--study", STUDY, "--rater", "ana").stdout.strip(),
            ]
            admin.goto(links[0].replace(public, f"http://127.0.0.1:{http}"))
            assert admin.url == links[0]
            admin.get_by_label("assword").first.fill(make.PASSWORD)
            admin.get_by_label("again").fill(make.PASSWORD)
            admin.keyboard.press("Enter")
            expect(admin.get_by_role("link", name="Demo: ")).to_have_count(2)
            admin.get_by_role("link", name="Demo: agreement").click()

            create_account(rater, links[1], "ana")
            press(rater, "Sign out")
            sign_in(rater, "ana")
            rater.locator(f'a[href^="/rate/{STUDY}/"]').first.click()
            start_rating(rater)
            for number in (2, 3, 4):
                key_in(rater, "123451")
                at_conversation(rater, number)
            report = one.run("report", "verdicts", "--study", STUDY, "--format", "json").stdout
            expect(admin.locator("#report")).to_contain_text(json.loads(report)[0]["checksum"])

            exported = import_and_export(admin, crowd)
            assert exported == two.run("export", "--study", STUDY).stdout
            assert [row["value"] for row in make.records(exported) if row["rater"] == "ana"] == [
                *"123451" * 3
            ]

            first.close()
            key_in(rater, "123451")
            at_conversation(rater, 5)

        # With Attune stopped, nginx writes errors to its log.
        links += [
            f"{public}/crowd/{token}/?PROLIFIC_PID=tulip" for token in ("tulip", "return-1-tulip")
        ]
        for link in links:
            assert stranger.request.get(link, headers={"Referer": link}).status == 502

    logs = "".join(file.read_text() for file in (tmp_path / "nginx").glob("*.log"))
    assert ("GET /join/- 200" in logs, "GET /crowd/- 502" in logs) == (True, True)
    assert [
        token for token in ("tulip", *(link.split("/")[-2] for link in links)) if token in logs
    ] == []
    served = re.findall(r"(?:/rate/|/admin/)\S* [23]\d\d .* 127.0.0.1:(\d+)$", logs, re.MULTILINE)
    assert min(served.count(str(port)) for port in ports) > 5
