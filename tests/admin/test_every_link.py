"""Following the admin's links, as found on its pages, so that a new page is covered too.

Thousands of links differ only in their conversation, rater or dimension. So a link is followed if
it is the first with one of the traits that `traits` lists, and skipped otherwise.
"""

import re
from collections import deque
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urldefrag, urlencode, urljoin, urlsplit

from django.urls import resolve

from frameworks.management.demo import load_demo_once
from frameworks.studies.examples import add_example
from tests.studies import coded

# These parameters have a value for each rater, dimension or page, so one value of each is tried.
# Every value of any other parameter is tried.
WITH_MANY_VALUES = {
    *("a", "b", "rater", "dimension", "row", "column", "page", "back"),
    *("study", "gold", "gold_id", "seen", "at", "question"),
}


@dataclass
class Link:
    address: str
    is_htmx: bool = False
    cell: str = ""  # the words of the table cell that holds it


class Page(HTMLParser):
    """Finds links, images, htmx's requests, and each choice in a form that is sent with GET."""

    def __init__(self, address, html):
        super().__init__()
        self.address, self.links = address, []
        self._cell = self._form = self._select = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        for name in ("href", "src", "srcset", "hx-get"):
            if own.get(name):
                self._add(own[name], is_htmx=name == "hx-get")
        if tag == "td":
            self._cell, self._words = len(self.links), ""
        elif tag == "form" and own.get("method", "get") == "get":
            self._form, self._sent, self._choices = own, {}, []
        elif self._form is not None:
            self._note_control(tag, own)

    def _note_control(self, tag, own):
        if tag == "select":
            self._select = own.get("name")
        elif tag == "option" and self._select:
            self._choices.append({self._select: own["value"]})
            if "selected" in own or self._select not in self._sent:
                self._sent |= self._choices[-1]
        elif tag in ("input", "button") and "name" in own:
            is_choice = tag == "button" or own.get("type") in ("checkbox", "radio")
            value = {own["name"]: own.get("value", "on" if is_choice else "")}
            if is_choice:
                self._choices.append(value)
            if not is_choice or "checked" in own:
                self._sent |= value

    def handle_data(self, data):
        if self._cell is not None:
            self._words += data

    def handle_endtag(self, tag):
        if tag == "td":
            for link in self.links[self._cell :]:
                link.cell = " ".join(re.findall("[a-z]+", self._words))
            self._cell = None
        elif tag == "form" and self._form is not None:
            for choice in [{}, *self._choices]:
                self._add(f"{self._form.get('action', '')}?{urlencode(self._sent | choice)}")
            self._form = None

    def _add(self, target, is_htmx=False):
        address = urldefrag(urljoin(self.address, target)).url
        if address.startswith("/admin/"):
            self.links.append(Link(address, is_htmx))


def traits(link, source):
    """Yield the traits by which a link can differ from others. `source` names the link's page.

    Each study has its own traits for every page and file, for every wording of a heat map's cell,
    such as “no overlap”, and for a square of a confusion matrix. The values of parameters and the
    formats of files are traits that all studies share.
    """
    parts = urlsplit(link.address)
    route = resolve(parts.path)
    arguments = dict(route.kwargs, pk=None)
    study, format = arguments.pop("study", None), arguments.pop("format", None)
    page = route.url_name, *arguments.values()
    yield page, study, link.is_htmx
    yield route.url_name, format
    for name, value in (query := dict(parse_qsl(parts.query))).items():
        yield route.url_name if format else page, name, name in WITH_MANY_VALUES or value
    if route.url_name == "cell":
        yield page, study, source, link.cell, "row" in query


def follow_links(client):
    """Return the links that were followed, having checked that none fails."""
    client.raise_request_exception = False
    waiting, seen, followed, failed = deque([Link("/admin/")]), set(), [], []
    while waiting:
        followed.append(link := waiting.popleft())
        headers = {"HX-Request": "true"} if link.is_htmx else {}
        response = client.get(link.address, headers=headers, follow=True)
        body, request = response.getvalue(), response.wsgi_request
        if response.status_code >= 400:
            failed.append((response.status_code, link.address))
        elif response.get("Content-Type", "").startswith("text/html"):
            for found in Page(request.get_full_path(), body.decode()).links:
                if new := set(traits(found, request.resolver_match.view_name)) - seen:
                    seen |= new
                    waiting.append(found)
    assert failed == []
    return followed


def test_no_link_fails_in_the_demo(frameworks, manager):
    load_demo_once()
    followed = follow_links(manager)
    assert any("demo_results" in one.address and "no overlap" in one.cell for one in followed)
    assert any("spacing=rank" in one.address for one in followed)
    assert any(one.is_htmx for one in followed)


def test_no_link_fails_in_the_published_study(published, manager):
    followed = follow_links(manager)
    assert any("no overlap" in one.cell for one in followed)
    assert any("theme=dark" in one.address for one in followed)


def test_no_link_fails_in_a_study_with_categories(frameworks, manager):
    study = coded.study()
    add_example(study.conversations.last(), study.dimensions[0], 2, 2, "It says it back")
    followed = " ".join(one.address for one in follow_links(manager))
    pages = "/adjudication/", "/example/", "/codebook/", "/plan/"
    assert [page for page in pages if page not in followed] == []
