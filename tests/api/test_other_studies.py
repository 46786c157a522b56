"""The API gives a study's manager nothing of a study in which they have no role."""

import pytest
from django.db import transaction

from frameworks.accounts import roles
from frameworks.exchange.exports import LAYOUT_NAMES
from frameworks.models import Rating, Study
from frameworks.reports.tables import TABLES
from tests import make
from tests.api.calling import Api
from tests.api.test_access import ROUTES, address
from tests.planted import WORD, holds_word, plant

pytestmark = pytest.mark.slow


@pytest.fixture
def planted(rated):
    return plant()


@pytest.fixture
def other(rated, planted):
    return Api.of(make.colleague("other", "manager", rated).user)


def send(api, name, slug, **parts):
    """Call an operation, and undo what it did."""
    method, needs, _, body = ROUTES[name]
    parts = {"study": slug, "unpaired": slug, "import": 1} | parts
    path = address(name, *(parts.get(one, "nosuch") for one in needs.split()))
    path = path.removeprefix("/api/v1/")
    with transaction.atomic():
        response = api.get(path) if method == "GET" else api.post(path, body)
        response.has_word = holds_word(response)
        transaction.set_rollback(True)
    return response


def test_no_operation_or_hint_names_it(api, other):
    assert send(api, "api:list_studies", "").has_word
    for name in ROUTES:
        for slug in ("pilot", "nosuch"):
            send(api, name, slug)
            assert not send(other, name, slug).has_word, name
    new = {"slug": "new", "framework": "epitome"}
    for body in (new | {"framework": "nosuch"}, new | {"conversations_from": "nosuch"}):
        assert holds_word(api.post("studies", body))
        assert not holds_word(other.post("studies", body))


@pytest.mark.parametrize("link", ["none", "earlier round", "published"])
def test_no_report_or_export_holds_it(api, other, rated, planted, link):
    if link == "earlier round":
        Study.objects.filter(pk=rated.pk).update(previous_round=planted)
    if link == "published":
        Study.objects.filter(pk=planted.pk).update(source="published", framework=rated.framework)
        ratings = Rating.objects.filter(submission__rater__study=planted)
        ratings.update(dimension=rated.framework.dimensions.get(key=make.KEYS[0]))
        rated.raters.update(excluded_at=rated.created_at)  # The planner now needs another pilot.
    paths = [f"reports/{name}" for name in (*TABLES, "methods")]
    paths += [f"exports/{name}" for name in LAYOUT_NAMES]
    held = 0
    for path in paths:
        held += holds_word(api.get(path))
        response = other.get(path)
        assert response.status_code in (200, 422), path
        assert not holds_word(response), path
    assert held > 10


def test_it_is_answered_as_if_it_did_not_exist(other):
    def answers(word):
        new = {"slug": "new", "framework": "epitome"}
        responses = [
            *(send(other, name, word) for name in ROUTES if ROUTES[name][1]),
            other.get(f"frameworks/{word}s"),
            other.get("reports/gold", study=word),
            other.get("exports/long", study=["pilot", word]),
            other.post("studies", new | {"framework": f"{word}s"}),
            other.post("studies", new | {"conversations_from": word}),
        ]
        return [(one.status_code, one.text.replace(word, "…")) for one in responses]

    assert answers(WORD) == answers("wombat")
    assert {status for status, _ in answers(WORD)} == {404, 422}


def test_a_token_follows_a_role_in_one_study(other, planted):
    user = make.colleague("other", "analyst", planted).user
    assert holds_word(other.get("exports/long"))
    roles.set_role(user, None, planted)
    assert not holds_word(other.get("exports/long"))
