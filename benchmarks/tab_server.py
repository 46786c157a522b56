"""Opens studies' pages through Django's test client, and prints the CPU-seconds of each as JSON."""

import gc
import html
import json
import re
import statistics
import sys
import time
from typing import TYPE_CHECKING

import django

if TYPE_CHECKING:
    from django.test import Client

_OF_A_STUDY = {
    "Summary": "",
    "Disagreements": "disagreements/",
    "Details, folded": "details/",
    "Details, pairs": "details/?open=pairs",
    "Details, alt-test": "details/?open=dimension_verdicts&open=alt_test",
    "Details, reliability": "details/?open=spread&open=groups&open=ranking",
    "Details, scales": "details/?open=distributions&open=correlations",
    "Details, judges": "details/?open=variants",
    "Compare groups": "report/compare-groups/",
    "Raters": "raters/",
    "Conversations": "conversations/",
}


def pages_of(slug: str) -> dict[str, str]:
    """Return the address of each page that the study has, by its name."""
    from frameworks.models import Rater

    base = f"/admin/studies/{slug}/"
    pages = {"Study list": "/admin/", "Overview": "/admin/overview/"}
    pages |= {name: base + path for name, path in _OF_A_STUDY.items()}
    judge = Rater.objects.filter(study__slug=slug, kind="llm").earliest("pk")
    if judge.study.framework.key == "sense7":
        pages["Turns"] = f"{base}report/turns/"
    return pages | {"A rater's page": f"{base}raters/{judge.pk}/"}


def open_page(client: "Client", address: str) -> None:
    """Fetch a page, and the charts and verdicts that a browser then asks for."""

    def fetch(address: str, headers: dict[str, str] | None = None) -> str:
        response = client.get(html.unescape(address), headers=headers)
        assert response.status_code == 200, (address, response.status_code)
        return response.getvalue().decode()

    page = fetch(address)
    for chart in re.findall(r'<img [^>]*src="([^"]*/charts/[^"]*)"', page):
        fetch(chart)
    for tag in re.findall(r'<[^>]* hx-trigger="load[^>]*>', page):
        fetch(re.findall(r'hx-get="([^"]*)"', tag)[0], {"HX-Request": "true"})


def forget_figures() -> None:
    from django.core.cache import cache

    from frameworks.reports.data import snapshot

    cache.clear()
    snapshot._latest.clear()
    for name, module in list(sys.modules.items()):
        if name.startswith(("frameworks.reports", "frameworks.reliability")):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()
    gc.collect()


def first_opening(client: "Client", address: str) -> float:
    forget_figures()
    start = time.process_time()  # It counts the thread that draws charts too.
    open_page(client, address)
    return time.process_time() - start


def signed_in(database: str) -> "Client":
    """Point this process at a database, and return a manager's client."""
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    connection.close()
    connection.settings_dict["NAME"] = database
    client = Client(SERVER_NAME="localhost")
    user, _ = User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)
    client.force_login(user)
    return client


def main(published: str, *made_up: str) -> None:
    django.setup()
    client = signed_in(published)
    pages = pages_of("lend_an_ear")
    for address in pages.values():  # This loads the libraries and templates.
        open_page(client, address)
    summary = statistics.median(first_opening(client, pages["Summary"]) for _ in range(7))
    shapes = []
    for database in made_up:
        client = signed_in(database)
        pages = pages_of("big")
        shapes.append({name: first_opening(client, address) for name, address in pages.items()})
    print(json.dumps([summary, shapes]))


if __name__ == "__main__":
    main(*sys.argv[1:])
