"""Creating studies and importing through the API."""

import hashlib
import json
from functools import partial

import pytest

from frameworks.exchange.imports.plan import Plan
from frameworks.models import ImportRun, RatingChange, Study
from frameworks.studies.setup import update_study
from tests import make
from tests.api.calling import failure
from tests.reports.by_turn import sense7_study

RATINGS = "studies/pilot/ratings"
CONVERSATIONS = "studies/pilot/conversations"


def rating(value, **more):
    return {
        "conversation_id": "007",
        "rater": "m",
        "dimension": "advice_giving",
        "value": value,
    } | more


def counts(response):
    assert response.status_code == 200, response.json()
    return tuple(response.json()[name] for name in ("new", "same", "different"))


def test_a_study_is_copied_through_the_api_alone(rated, api):
    made = api.post("studies", {"slug": "copy", "framework": "lend_an_ear", "name": "Copy"})
    assert (made.status_code, made.json()["name"]) == (201, "Copy")
    for what, size in (("conversations", 8), ("ratings", 144)):
        items = api.every(f"studies/pilot/{what}")
        assert counts(api.post(f"studies/copy/{what}", items)) == (size, 0, 0)
        again = api.post(f"studies/copy/{what}", items)
        assert (counts(again), again.json()["number"]) == ((0, size, 0), None)
    [gold] = api.get("studies/pilot/gold-sets").json()
    for _ in range(2):
        assert api.post("studies/copy/gold-sets", gold).json() == gold
    assert api.every("studies/copy/conversations") == api.every(CONVERSATIONS)
    assert len(api.get("studies/copy/imports").json()) == 2
    copied, original = (make.report("gold", "--study", slug) for slug in ("copy", "pilot"))
    assert [row | {"study": "pilot"} for row in copied] == original


def test_making_a_study(study, api):
    body = {"slug": "again", "framework": "epitome", "conversations_from": "pilot"}
    assert api.post("studies", body).json()["conversations"] == 8
    failure(api.post("studies", body | {"slug": "AGAIN"}), 409)
    for wrong in ({"slug": "a b"}, {"framework": "no"}, {"conversations_from": "no"}, {"typo": 1}):
        failure(api.post("studies", body | {"slug": "third"} | wrong), 422)
    assert Study.objects.count() == 2


def test_a_dry_run_stores_nothing_even_if_the_parameter_is_mistyped(study, api):
    assert counts(api.post(RATINGS, [rating(2)], dry_run=True)) == (1, 0, 0)
    for query in ({"dryrun": True}, {"dry-run": True}, {"dry_run": [True, False]}, {"dry_run": ""}):
        [problem] = failure(api.post(RATINGS, [rating(2)], **query), 422)["problems"]
        assert (problem["place"], problem["field"]) == ("query", *query)
    assert make.stored(study) == {}
    assert not study.raters.exists()


def test_one_bad_row_stores_nothing_and_each_is_named(study, api):
    body = [rating(2), rating(9, rater="n"), rating(2, conversation_id="nope")]
    error = failure(api.post(RATINGS, body), 422)
    assert [(p["row"], p["field"], p["option"]) for p in error["problems"]] == [
        (2, "value", "label"),
        (3, "conversation_id", "skip_unknown"),
    ]
    assert make.stored(study) == {}
    assert counts(api.post(RATINGS, body, label="9=5", skip_unknown=True)) == (2, 0, 0)
    many = failure(api.post(RATINGS, [rating(9)] * 1200), 422)
    assert (len(many["problems"]), many["problem_count"]) == (1000, 1200)


def test_replacing_needs_a_parameter_is_recorded_and_can_be_undone(study, api):
    key = ("007", "m", "advice_giving")
    first = api.post(RATINGS, [rating(14 / 3)], kind="llm").json()["number"]
    [problem] = failure(api.post(RATINGS, [rating(2)]), 409)["problems"]
    assert (problem["row"], problem["option"]) == (1, "replace")
    assert counts(api.post(RATINGS, [rating(2)], replace=True)) == (0, 0, 1)
    assert make.stored(study) == {key: 2}
    assert RatingChange.objects.get().user.username == "scripter"

    second = api.get("studies/pilot/imports").json()[0]
    assert second["user"] == "scripter"
    sent = json.dumps([rating(2)]).encode()
    assert second["files"][0]["sha256"] == hashlib.sha256(sent).hexdigest()
    assert "First undo" in failure(api.post(f"studies/pilot/imports/{first}/undo"), 409)["detail"]
    make.study("other")
    failure(api.post(f"studies/other/imports/{second['number']}/undo"), 404)
    assert api.post(f"studies/pilot/imports/{second['number']}/undo").json()["undone_at"]
    assert make.stored(study) == {key: 14 / 3}
    assert study.raters.get().kind == "llm"


@pytest.mark.parametrize(
    ("path", "record"), [(RATINGS, rating(2)), (CONVERSATIONS, {"id": "x", "turns": []})]
)
def test_a_retry_that_overlaps_its_original_is_stored_once(study, api, monkeypatch, path, record):
    apply = Plan.apply

    def after_the_original(*arguments):
        monkeypatch.undo()
        assert counts(api.post(path, [record])) == (1, 0, 0)
        return apply(*arguments)

    monkeypatch.setattr(Plan, "apply", after_the_original)
    retry = api.post(path, [record])
    assert (counts(retry), retry.json()["number"]) == ((0, 1, 0), None)
    assert study.imports.count() == 2


def test_a_comment_or_a_kind_alone_is_a_change(study, api):
    for more in ({}, {"comment": "Hard"}, {"quote": "job"}, {"kind": "llm"}):
        assert api.post(RATINGS, [rating(2, **more)]).json()["number"]
    assert study.raters.get(kind="llm").submissions.get().comment == "Hard"


def test_ratings_need_a_rater(study, api):
    body = [{"conversation_id": "007", "advice_giving": 2}]
    assert failure(api.post(RATINGS, body), 422)["problems"][0]["option"] == "rater"
    assert counts(api.post(RATINGS, body, rater="m")) == (1, 0, 0)
    assert list(make.stored(study)) == [("007", "m", "advice_giving")]


def test_turns_gaps_and_not_applicable(frameworks, api):
    sense7_study(1)
    given = ((None, 3), (2, "N/A"), (4, None), (4, float("nan")))
    body = [
        rating(value, conversation_id="c0", dimension="relational_continuity", turn=turn)
        for turn, value in given
    ]
    assert counts(api.post("studies/sense/ratings", body)) == (2, 0, 0)
    assert [(r["turn"], r["value"]) for r in api.every("studies/sense/ratings")] == list(given[:2])


def test_text_and_long_ids_come_back_unchanged(study, api):
    turns = [{"role": "seeker", "text": "'=1+1\r\n😀"}, {"role": "supporter", "text": " مرحبا "}]
    one = {"conversation_id": 12345678901234567891, "turns": turns, "metadata": {"text": "a"}}
    assert counts(api.post(CONVERSATIONS, [one])) == (1, 0, 0)
    assert api.every(CONVERSATIONS)[-1] == one | {"conversation_id": "12345678901234567891"}


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_a_file_can_be_the_body(rated, api, format):
    copy = make.study("copy")
    file = api.get("exports/wide", study="pilot", format=format).getvalue()
    # This is the content type that curl sends by default.
    sent = api.post("studies/copy/ratings", file, "application/x-www-form-urlencoded")
    assert counts(sent) == (144, 0, 0)
    assert make.stored(copy) == make.stored(rated)


def test_parameters_explain_an_unfamiliar_file(study, api):
    file = 'ref,text\nx,"A: é\nB: Oh"'.encode("cp1252")
    query = {"column": "ref=conversation_id", "speaker": ["A=seeker", "B=supporter"]}
    sent = api.post(CONVERSATIONS, file, "text/csv; charset=utf-16", encoding="cp1252", **query)
    assert counts(sent) == (1, 0, 0)
    assert make.texts(study)["x"][0] == {"role": "seeker", "text": "é"}


def test_a_closed_study_refuses_every_write(rated, api):
    update_study(rated, state="closed")
    for path, body in (
        (RATINGS, [rating(1)]),
        (CONVERSATIONS, [{"id": "x", "turns": []}]),
        ("studies/pilot/gold-sets", {"members": ["r3"]}),
        (f"studies/pilot/imports/{rated.imports.first().pk}/undo", ""),
    ):
        assert "is closed" in failure(api.post(path, body), 409)["detail"]


def test_a_body_has_the_same_limits_as_a_file(study, api, settings):
    def conversations(count, size):
        return [{"id": f"c{n}", "post": "a" * size, "reply": "b"} for n in range(count)]

    assert counts(api.post(CONVERSATIONS, conversations(4, 800_000), dry_run=True)) == (4, 0, 0)
    assert "_BYTES" in str(failure(api.post(CONVERSATIONS, conversations(1, 10**6)), 422))
    settings.ATTUNE_MAX_FILE_MB = 1
    assert "1 MB" in failure(api.post(CONVERSATIONS, conversations(2, 800_000)), 413)["detail"]
    failure(api.post("studies", {"slug": "a" * 3_000_000}), 413)
    failure(api.post(RATINGS, "--b--", "multipart/form-data; boundary=b"), 415)


HARD_VALUES = [
    r'"a\u0000b"',
    r'"\ud800"',
    "9" * 5000,
    "Infinity",
    "[" * 60 + "]" * 60,
    "[" * 50_000 + "]" * 50_000,
    r'{"\ud800\u0000": 1}',
]


@pytest.mark.slow
@pytest.mark.parametrize("value", HARD_VALUES, ids=lambda value: value[:12] + str(len(value)))
def test_an_extreme_value_in_any_field_causes_no_server_error(rated, api, value):
    turns = [{"role": "seeker", "text": "?"}]
    for path, record in (
        ("studies", {"slug": "s", "framework": "epitome", "name": "a", "conversations_from": ""}),
        ("studies/pilot/gold-sets", {"name": "g", "members": ["r1"], "min_members": 1}),
        (RATINGS, rating(1, turn=None, kind="llm", comment="", quote="")),
        (CONVERSATIONS, {"id": "x", "turns": [], "metadata": {}}),
    ):
        variants = [record | {name: "?"} for name in [*record, "?"]] + [record | {"turns": turns}]
        for variant in variants:
            is_import = path in (RATINGS, CONVERSATIONS)
            body = json.dumps([variant] if is_import else variant).replace('"?"', value)
            response = api.post(path, body, **{"dry_run": True} if is_import else {})
            # An import reads a number as text, and ignores a field that it does not know.
            if not is_import or response.status_code != 200:
                assert response.status_code in (400, 422), body[:200]
                failure(response, response.status_code)
    for path in (RATINGS, CONVERSATIONS):
        failure(api.post(path, [rating("\0"), {"id": "\ud800", "turns": turns}]), 422)
    assert ImportRun.objects.count() == 2


def test_a_bad_address_gets_a_json_error(rated, api):
    for path in ("nowhere", "studies/", "studies/no", "studies/a%00", "reports/no", "exports/no"):
        failure(api.get(path), 404)
    for digits in (30, 5000):
        failure(api.post(f"studies/pilot/imports/{'9' * digits}/undo"), 404)
    for path, query in (
        (RATINGS, {"limit": 10**30}),
        (RATINGS, {"after": "1-1"}),
        (RATINGS, {"rater": "\0"}),
        (CONVERSATIONS, {"after": "9" * 30}),
        ("reports/alt_test", {"epsilon": "nan"}),
        ("reports/gold", {"study": "no"}),
        ("reports/differences", {"field": "no"}),
        ("exports/paper", {}),
        ("studies", {"\0": "a"}),
    ):
        failure(api.get(path, **query), 422)
    assert api.get(RATINGS, after="-".join(["9" * 18] * 4)).json()["items"] == []
    failure(api.get(RATINGS, rater=["r1"] * 20_000), 400)
    wrong = api.client.delete("/api/v1/studies")
    failure(wrong, 405)
    assert set(wrong["Allow"].split(", ")) == {"GET", "POST"}


def test_advice_names_parameters_and_not_the_commands_options(api, study):
    def advice(**changed):
        rating = {"conversation_id": "007", "rater": "a", "dimension": "advice_giving", "value": 1}
        return api.post(RATINGS, [rating | changed]).json()

    assert advice()["new"] == 1
    assert "replace=true overwrites" in advice(value=2)["problems"][0]["message"]
    assert 'give label="9=ignore"' in advice(value=9)["problems"][0]["message"]
    unknown = advice(conversation_id="a --replace b")["problems"][0]["message"]
    assert "“a --replace b”" in unknown
    assert "skip_unknown=true leaves" in unknown


def test_the_mapping_options_are_parameters(study, api):
    body = [
        rating(1, rater="M", dimension="Tips"),
        rating(3, dimension="Tips"),
        rating(5, rater="x"),
    ]
    [problem] = {p["option"] for p in failure(api.post(RATINGS, body), 422)["problems"]}
    assert problem == "dimension_name"
    mapping = {"dimension_name": "Tips=advice_giving", "rater_name": "M=m", "leave_out": "rater=x"}
    api.post(RATINGS, body, **mapping, repeats="mean", shift=1)
    assert make.stored(study) == {("007", "m", "advice_giving"): 3}


def test_the_api_takes_each_option_of_the_import_and_no_other(study, api):
    send = partial(
        api.post, RATINGS, [{"id": "007", "advice_giving": n} for n in (1, 2)], rater="w"
    )
    assert counts(send(repeats="raters")) == (2, 0, 0)
    assert "no such parameter" in failure(send(by_position=True), 422)["detail"]
