"""Reading through the API gives the same results as the commands."""

import io
import json
from argparse import ArgumentParser

import openpyxl
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frameworks.api import listings
from frameworks.exchange.exports import LAYOUTS, formats_of
from frameworks.management.commands import export, import_conversations, import_ratings, report
from frameworks.models import Framework, Phase, Status
from frameworks.reports.output.formats import FORMATS
from frameworks.reports.tables import TABLES
from frameworks.studies import rater_status, withdrawal
from frameworks.studies.frameworks.files import document_of, parse
from frameworks.studies.setup import create_study
from tests import make
from tests.api.calling import failure
from tests.reports.by_turn import rate, sense7_study


def as_options(query):
    for name, given in query.items():
        for value in given if isinstance(given, list) else [given]:
            yield from [f"--{name.replace('_', '-')}", value][: 1 if value is True else 2]


def content(data, format):
    """Return a file's bytes, or a workbook's cells, as its bytes include the time of writing."""
    return (
        list(openpyxl.load_workbook(io.BytesIO(data)).active.values) if format == "xlsx" else data
    )


@pytest.fixture
def same(api, tmp_path):
    """Check that the API sends the file that the command writes, and return it."""

    def same(command, name, **query):
        first = [name] if command == "report" else ["--layout", name]
        make.command(command, *first, *as_options(query), "--output", tmp_path / "out")
        response = api.get(f"{command}s/{name}", **query)
        assert (response.status_code, response.streaming) == (200, True)
        sent = content(response.getvalue(), query["format"])
        assert sent == content((tmp_path / "out").read_bytes(), query["format"])
        return sent

    return same


@pytest.fixture
def mixed(rated, api, write):
    """A study with a browser rater, a changed rating, practice, and raters who do not count."""
    make.send(make.rater(rated), "/rate/pilot/1/", "123451")
    lines = "".join(f"007,{name},advice_giving,4.25,word,Hard\n" for name in ("r1", "out", "no"))
    file = write(f"id,rater,dimension,value,quote,comment\n{lines}")
    make.command("import_ratings", file, "--study", "pilot", "--replace")
    raters = {rater.name: rater for rater in rated.raters.all()}
    raters["r3"].submissions.filter(conversation__key="007").update(
        phase=Phase.PRACTICE, status=Status.PRACTISED
    )
    rater_status.exclude(raters["out"], "Too quick", User.objects.first())
    withdrawal.withdraw(raters["no"], keep_ratings=False)
    return rated


@pytest.fixture
def by_turn(frameworks):
    study = sense7_study(4)
    rate(
        study,
        [
            (n, rater, turn, key, "N/A" if (n, turn) == (0, 2) else 1 + (n + len(rater)) % 5)
            for key in ("relational_continuity", "interest")
            for rater in ("b", "aa")
            for turn in (4, "", 2)
            for n in (3, 1, 0, 2)
        ],
    )
    return study


@pytest.mark.slow
def test_every_table_equals_the_commands_output(mixed, by_turn, api, same):
    listed = api.get("reports").json()
    assert [table["name"] for table in listed] == list(TABLES)
    named = api.get("openapi.json").json()["paths"]["/api/v1/reports/{table}"]["get"]["parameters"]
    assert named[0]["schema"]["enum"] == list(TABLES)
    filled = 0
    for table in listed:
        found = json.loads(same("report", table["name"], format="json"))
        assert all(set(table["columns"]) <= set(row) for row in found)
        filled += bool(found)
        same("report", table["name"], format="csv")
    assert filled >= 15
    for format in FORMATS:
        same("report", "gold", format=format)
        same("report", "summary", format=format, highlight="r1")
    assert b"Attune" in same("report", "methods", format="text", study="pilot")


@pytest.mark.slow
def test_each_option_of_a_report_takes_effect(frameworks, same):
    answers = {r: [(1, 2, 5)[n // k % 3] for n in range(32)] for k, r in enumerate("abcd", 1)}
    make.study_of(answers, gold=["a", "b", "c"])
    make.study_of({"a": [1, 2], "b": [2, 2]}, "other", gold=["a"])
    make.command("set_gold", "--study", "made", "--raters", "a,d", "--name", "second")
    for table, usual, option in (
        ("pairs", {}, {"study": "made"}),
        ("pairs", {}, {"spacing": "rank"}),
        ("gold", {}, {"rater": ["a", "d"]}),
        ("gold", {"study": "made"}, {"gold": "second"}),
        ("alt_test", {}, {"epsilon": 0.05}),
        ("differences", {}, {"field": "topic"}),
    ):
        plain = same("report", table, format="json", **usual)
        assert same("report", table, format="json", **usual, **option) != plain, option


@pytest.mark.parametrize(
    ("command", "path", "method"),
    [
        (report, "reports/{table}", "get"),
        (export, "exports/{layout}", "get"),
        (import_ratings, "studies/{slug}/ratings", "post"),
        (import_conversations, "studies/{slug}/conversations", "post"),
    ],
)
def test_the_api_has_every_option_of_the_command(api, command, path, method):
    command.Command().add_arguments(parser := ArgumentParser())
    options = {o[2:].replace("-", "_") for o in parser._option_string_actions if o[:2] == "--"}
    operation = api.get("openapi.json").json()["paths"][f"/api/v1/{path}"][method]
    names = {{"slug": "study"}.get(p["name"], p["name"]) for p in operation["parameters"]}
    assert names - {"table", "ticket"} == options - {"help", "output"}


@pytest.mark.slow
def test_every_export_equals_the_commands_output(mixed, api, same):
    for layout in LAYOUTS.keys() - {"paper"}:
        for format in formats_of(layout):
            same("export", layout, format=format)
    plain = same("export", "long", format="csv")
    for option in ("gold", "pseudonyms", "include_uncounted"):
        assert same("export", "long", format="csv", **{option: True}) != plain
    same("export", "wide", format="csv", study="pilot", kind="crowd", rater=["r1", "newcomer"])


@pytest.mark.slow
def test_the_paper_layout_equals_the_commands_output(reference, api, same):
    make.command("load_published", reference / "published")
    assert len(same("export", "paper", format="csv")) > 10_000
    assert "Choose CSV" in failure(api.get("exports/paper", format="jsonl"), 422)["detail"]


def test_the_commands_notes_come_in_a_header(mixed, api):
    create_study("bare", "epitome")
    for path, said in (("exports/long", "excluded"), ("reports/gold", "lack of a gold set: bare")):
        assert said in json.loads(api.get(path)["Attune-Notes"])[0]
    assert "Attune-Notes" not in api.get("reports/gold", study="pilot")


def test_many_notes_are_cut_short(api, monkeypatch, study):
    monkeypatch.setattr(
        "frameworks.exchange.exports.Selection.omissions", lambda _: ["é" * 99] * 99
    )
    notes = api.get("exports/long")["Attune-Notes"]
    assert len(notes) <= 3000
    assert "more notes" in json.loads(notes)[-1]


def long_export(**query):
    out = make.command("export", "--format", "jsonl", *as_options(query)).out
    return list(map(json.loads, out.splitlines()))


@pytest.mark.parametrize("limit", [13, 1000])
def test_the_pages_of_ratings_are_the_long_export(mixed, by_turn, api, limit):
    for study, query in (
        ("sense", {}),
        ("pilot", {}),
        ("pilot", {"include_uncounted": True}),
        ("pilot", {"rater": ["r3", "out", "no"]}),
        ("pilot", {"kind": "expert"}),
    ):
        paged = api.every(f"studies/{study}/ratings", limit=limit, **query)
        assert paged
        assert json.dumps(paged) == json.dumps(long_export(study=study, **query))


def test_ratings_can_be_filtered(rated, api):
    found = api.every("studies/pilot/ratings", conversation_id="007", dimension=make.KEYS[:2])
    assert len(found) == 6
    assert found == [
        row
        for row in long_export()
        if row["conversation_id"] == "007" and row["dimension"] in make.KEYS[:2]
    ]
    for name in ("conversation_id", "dimension", "rater"):
        assert (
            "“nope”" in failure(api.get("studies/pilot/ratings", **{name: "nope"}), 422)["detail"]
        )


def test_a_change_between_pages_repeats_and_drops_nothing(rated, api):
    before = long_export()
    pages = api.pages("studies/pilot/ratings", limit=50)
    first = next(pages)
    early = {"conversation_id": before[0]["conversation_id"], "rater": "late", "advice_giving": 1}
    assert api.post("studies/pilot/ratings", [early]).json()["new"] == 1
    rest = list(pages)
    assert [item for page in (first, *rest) for item in page["items"]] == before
    assert rest[0]["revision"] > first["revision"]


@pytest.mark.parametrize("query", [{}, {"rater": "r2"}, {"dimension": "advice_giving"}])
def test_a_page_uses_an_index_and_does_not_sort_the_whole_study(rated, api, query):
    with CaptureQueriesContext(connection) as queries:
        api.get("studies/pilot/ratings", after="3-1-0-0", limit=5, **query)
    [sql] = [one["sql"] for one in queries if 'FROM "frameworks_rating"' in one["sql"]]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Sorting is the best plan for so few rows, so ask whether PostgreSQL can avoid it.
            cursor.execute("SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off")
            steps = "\n".join(step for (step,) in cursor.execute(f"EXPLAIN {sql}").fetchall())
            assert '"position" >= 3' in steps
            assert 'Presorted Key: frameworks_conversation."position"' in steps
            return
        plan = [row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()]
    assert "position>?" in next(step for step in plan if "frameworks_dimension" not in step)
    assert not [step for step in plan if step.startswith(("SCAN", "USE TEMP B-TREE FOR ORDER"))]


def test_conversations_are_paged_by_number_and_by_size(study, api, monkeypatch):
    path = "studies/pilot/conversations"
    assert [len(page["items"]) for page in api.pages(path, limit=4)] == [4, 4]
    found = api.every(path, limit=3)
    assert [(c["conversation_id"], c["turns"]) for c in found] == list(make.texts(study).items())
    [one] = api.every(path, conversation_id="007")
    assert one["metadata"] == study.conversations.get(key="007").metadata
    monkeypatch.setattr(listings, "_PAGE_CHARACTERS", 1)
    assert [page["items"] for page in api.pages(path)] == [[one] for one in found]


def test_studies_raters_and_gold_sets(mixed, api):
    [study] = api.get("studies").json()
    assert study == api.get("studies/pilot").json()
    assert (study["framework"], study["conversations"], study["state"]) == (
        "lend_an_ear",
        8,
        "open",
    )
    raters = api.get("studies/pilot/raters").json()
    assert [r["name"] for r in raters if r["counted"]] == ["r1", "r2", "r3", "newcomer"]
    assert len(raters) == 6
    [gold] = api.get("studies/pilot/gold-sets").json()
    assert (gold["members"], gold["rule"], gold["default"]) == (["r1", "r2"], "median", True)


def test_a_framework_is_sent_with_every_field(frameworks, api):
    for sent, stored in zip(api.get("frameworks").json(), Framework.objects.all(), strict=True):
        assert sent == api.get(f"frameworks/{stored.key}").json()
        assert parse(sent) == parse(document_of(stored))
