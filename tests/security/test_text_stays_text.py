"""One awkward text goes into every field of a study, and then every page and file is read."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit
from xml.etree import ElementTree

import openpyxl
import pytest
import tomli_w
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import resolve

from frameworks.accounts import api_tokens, invitations
from frameworks.exchange.exports import LAYOUTS
from frameworks.models import WHOLE, CrowdLink
from frameworks.rating.crowd.links import save_link
from frameworks.reports.tables import TABLES
from frameworks.studies import adjudication, gold_sets, pools, rater_status, raters
from frameworks.studies.frameworks.files import DIMENSION_TEXTS, FRAMEWORK_TEXTS, load_framework
from frameworks.studies.setup import create_study
from tests import make
from tests.api.calling import Api
from tests.llm.endpoint import completion, serving
from tests.rating.crowd.steps import address, agree

# A formula, a way out of an attribute, an element, a TeX command and two template languages.
ODD = r"""=1+1'" odd="1"><odd>&amp;\odd{$}%s{{7}}é"""
ODD_ID = """=1+1'"odd="1"""


def odd(what):
    return f"{ODD} {what}"


def upload(manager, what, records, **options):
    response = Api.of(manager).post(f"studies/s/{what}", records, **options)
    assert response.status_code == 200, response.text


def odd_framework():
    def texts(names, key):
        return {name: odd(f"{key} {name}") for name in names}

    labels = {str(point): odd("abc"[point - 1]) for point in (1, 2, 3)}
    dimensions = [
        {"key": key, **texts(DIMENSION_TEXTS, key), "asked_of": asked_of}
        | {"translations": {"ar": texts(DIMENSION_TEXTS, f"ar {key}") | {"labels": labels}}}
        for key, asked_of in (("warmth", "conversation"), ("care", "both"))
    ]
    document = texts(FRAMEWORK_TEXTS, "") | {
        "key": "own",
        "scale": {"min": 1, "max": 3, "labels": labels},
        "translations": {"ar": texts(FRAMEWORK_TEXTS, "ar")},
        "dimensions": dimensions,
    }
    load_framework("own.toml", tomli_w.dumps(document).encode())


@pytest.fixture
def study(manager, settings, write):
    user = User.objects.get()
    odd_framework()
    texts = ("name", "description", "guidelines", "content_note", "consent")
    study = create_study("s", "own", **{name: odd(name) for name in texts})
    turns = [{"role": role, "text": odd(role)} for role in ("seeker", "supporter") * 2]
    upload(
        user,
        "conversations",
        [
            {"conversation_id": odd(n), "turns": turns}
            | {"metadata": {odd("field"): odd(n % 2), "system": odd(n % 2)}}
            for n in range(12)
        ],
    )
    ratings = [
        {"conversation_id": odd(n), "rater": odd(name), "dimension": key, "turn": turn}
        | {"value": (n + (n % 4 == r) + (turn or 0) * (n % 2)) % 3 + 1}
        | {"comment": odd("comment"), "quote": odd("supporter")}
        for n in range(12)
        for r, name in enumerate("abcd")
        for key, turn in (("warmth", None), ("care", None), ("care", 2), ("care", 4))
    ]
    file = write(json.dumps(ratings), f"{ODD}.json")
    make.command("import_ratings", file, "--study", "s", "--kind", "expert")
    study.refresh_from_db()

    *panel, other, excluded = raters.named(study, map(odd, "abcd"))
    gold = gold_sets.save_gold(study.gold_sets.model(study=study), panel, name=odd("gold"))
    pools.save_pool(study, name=odd("pool"), members=[other, excluded])
    rater_status.exclude(excluded, odd("reason"), user)
    item = (study.framework.dimensions.first().pk, WHOLE)
    adjudication.adjudicate(
        gold, study.conversations.first(), {item: 2}, reason=odd("why"), user=user, version=0
    )
    with serving(settings.ATTUNE_HOME) as endpoint:
        rated = {key: {"reason": ODD, "rating": 2} for key in ("warmth", "care")}
        endpoint.behave = lambda request: completion(json.dumps(rated))
        judge = ("--endpoint", "local", "--model", odd("model"), "--rater", odd("judge"))
        make.command("judge", "--study", "s", *judge, "--examples", 1, "--limit", 1)
        contexts = [
            {"id": odd(n), "context": odd("post"), "reference": odd("reference")} for n in (20, 21)
        ]
        make.command("import_contexts", write(json.dumps(contexts)), "--study", "s")
        endpoint.behave = lambda request: completion("", refusal=ODD)
        make.command("assistant", odd("bot"), "--study", "s", *judge[:4])
        make.refusal("generate", "--study", "s", "--assistant", odd("bot"))
        scores = [{"id": odd(n), odd("metric"): n} for n in range(12)]
        make.command("import_measurements", write(json.dumps(scores)), "--study", "s")
        save_link(study, cap=5, completion_code=ODD, completion_url='https://example.org/"><odd>')
        api_tokens.issue(user, ODD)
        yield study


class Page(HTMLParser):
    """It fails on markup that came from a text, and on what the content policy would refuse."""

    def __init__(self, html):
        super().__init__()
        self.links = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert tag not in ("odd", "style"), tag
        assert tag != "script" or "src" in given or given.get("type") == "application/json"
        assert [name for name in given if re.match("odd|style$|on|hx-on", name)] == []
        self.links += [given[name] for name in ("href", "src", "hx-get") if given.get(name)]


def cells(content, format):
    if format == "csv":
        return [
            cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row
        ]
    found = [cell for row in openpyxl.load_workbook(io.BytesIO(content)).active for cell in row]
    assert not any(cell.data_type == "f" for cell in found)
    return [cell.value for cell in found if isinstance(cell.value, str)]


def check(response):
    """Returns the file's format, whether the text is in it, and where it leads."""
    content, links = response.getvalue(), []
    policy = response["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert response["X-Content-Type-Options"] == "nosniff"
    assert response["Referrer-Policy"] == "strict-origin"
    format = re.match(r"\w+/(\w+)", response["Content-Type"])[1]
    if disposition := response.get("Content-Disposition"):
        format = re.fullmatch(r'attachment; filename="[\w-]+\.(\w+)"', disposition, re.ASCII)[1]
    if format == "html":
        own_style = rb"<style>[^<]*</style>" if disposition else b"(?!)"
        links = Page(re.sub(own_style, b"", content, count=1).decode()).links
    elif format == "svg":
        for element in ElementTree.fromstring(content).iter():
            assert not re.search(
                r"\b(odd|script|foreignObject)\b", " ".join([element.tag, *element.attrib])
            )
    elif format == "tex":
        assert not re.search(rb"[^\\]\\odd|[^\\]\$|[^\\]%s|[^\\]&amp", content)
    elif format in ("csv", "xlsx"):
        found = cells(content, format)
        assert format == "xlsx" or not any(cell.startswith("=") for cell in found)
        content = " ".join(found).encode()
    return format, b"1+1" in content, links


def crawl(client, *starts):
    """Each kind of address once. Returns the routes and formats in which the text was met."""
    waiting, seen, met = list(starts), set(), set()
    while waiting:
        url = waiting.pop(0)
        parts = urlsplit(url)
        if parts.scheme or parts.path.startswith(("/static/", "/api/")):
            continue
        route = resolve(parts.path)
        asked = parse_qs(parts.query).keys() - {
            "seen",
            "theme",
            "spacing",
            "measure",
            "gold",
            "rater",
        }
        kind = (re.sub(r"/\d+/", "/n/", parts.path), *sorted(asked))
        if kind in seen or re.search(r"\.(png|pdf)$|/overview/.*\.|/tables/", parts.path):
            continue
        seen.add(kind)
        response = client.get(url)
        assert response.status_code in (200, 204, 302, 400), url
        try:
            format, has_text, links = check(response)
        except AssertionError as error:
            raise AssertionError(url) from error
        met |= {route.url_name, format} if has_text else set()
        links += [response.url] if response.status_code == 302 else []
        waiting += [urljoin(url, urldefrag(link).url) for link in links]
    return met


def test_text_stays_text(study, manager, subtests):
    link, worker = CrowdLink.objects.get(), Client(headers={"accept-language": "ar"})
    invitation = f"/join/{invitations.invite_rater(study, odd('invited'))}/"

    with subtests.test("a visitor's pages"):
        met = crawl(Client(), invitation, address(link, ODD_ID), f"/sign-in/?next=/{ODD_ID}")
        assert met >= {"join", "crowd", "sign_in"}

    with subtests.test("a rater's pages, in Arabic"):
        agree(link, ODD_ID, client=worker)
        met = crawl(worker, "/rate/s/")
        worker.post("/rate/s/guidelines/")
        met |= crawl(worker, "/rate/s/")
        make.send(worker, "/rate/s/1/", action="skip", comment=ODD, skip_reason=ODD)
        met |= crawl(worker, "/rate/s/1/", "/rate/s/finish/")
        assert met >= {"guidelines", "rate", "progress", "finish"}

    with subtests.test("the admin's pages, charts and whole report"):
        file = SimpleUploadedFile(f"{ODD_ID}.csv", f"id,warmth,{ODD}\n{ODD},{ODD},1".encode())
        preview = manager.post("/admin/studies/s/data/", {"what": "ratings", "file": file}).url
        met = crawl(manager, "/admin/", preview)
        assert met >= {
            *(
                "agreement",
                "cell",
                "tab",
                "details",
                "rater",
                "raters",
                "rater_status",
                "erase_rater",
                "preview",
            ),
            *("judge", "judge_replies", "crowd", "crowd_file", "adjudicate", "edit_pool"),
            *("edit_framework", "conversation", "undo_import", "tokens", "report_file", "svg"),
        }

    with subtests.test("tables and exports"):
        api = Api.of(User.objects.get(username="manager"))
        files = [
            *((f"reports/{table}", format) for table in TABLES for format in ("csv", "latex")),
            *(
                (f"exports/{layout}", format)
                for layout in LAYOUTS.keys() - {"chat"}
                for format in ("csv", "xlsx")
            ),
        ]
        met = {check(api.get(path, study="s", format=format))[:2] for path, format in files}
        assert met >= {("csv", True), ("xlsx", True), ("tex", True)}
