"""Every route of the API against every kind of caller. An unlisted route fails the suite."""

import subprocess
import sys
from functools import partial

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.urls import get_resolver, reverse
from django.utils import timezone

from frameworks.accounts import api_tokens, roles
from frameworks.accounts.rights import rights_of
from frameworks.api import v1
from frameworks.models import ApiToken, Study
from tests import make, pairs
from tests.api.calling import Api, failure
from tests.shared_rows import build_once
from tests.sites import ROOT
from tests.test_access import route_names

SITE_WIDE = {"analyst", "manager"}
OWN = {"analyst of this study", "manager of this study"}
OTHERS = {"analyst of another study", "manager of another study"}
TEAM = SITE_WIDE | OWN | OTHERS
READERS = SITE_WIDE | OWN
MANAGER = {"manager", "manager of this study"}
ANY_MANAGER = MANAGER | {"manager of another study"}
CALLERS = [
    *sorted(TEAM),
    "visitor",
    "signed-in manager",
    "rater",
    "made up",
    "revoked",
    "expired",
    "deactivated",
    "no longer staff",
    "no longer in the study",
]
PUBLIC = {"api_home": 302, "api:api-root": 302, "api:openapi-json": 200, "api:openapi-view": 200}

PACKAGE = make.INPUTS / "packages/format_1_chats.zip"
RATING = {"conversation_id": "007", "rater": "r9", "dimension": "advice_giving", "value": 1}
# The route, its method, what its address needs, who may call it, and a body that it takes.
ROUTES = {
    "api:list_studies": ("GET", "", TEAM, None),
    "api:create_study": ("POST", "", ANY_MANAGER, {"slug": "new", "framework": "epitome"}),
    "api:get_study": ("GET", "study", READERS, None),
    "api:list_raters": ("GET", "study", READERS, None),
    "api:list_gold_sets": ("GET", "study", READERS, None),
    "api:set_gold": ("POST", "study", MANAGER, {"members": ["r1"]}),
    "api:list_frameworks": ("GET", "", TEAM, None),
    "api:get_framework": ("GET", "framework", TEAM, None),
    "api:list_conversations": ("GET", "study", READERS, None),
    "api:import_conversations": ("POST", "study", MANAGER, [{"id": "new", "turns": []}]),
    "api:list_ratings": ("GET", "study", READERS, None),
    "api:import_ratings": ("POST", "study", MANAGER, [RATING]),
    "api:list_pairs": ("GET", "study", READERS, None),
    "api:make_pairs": ("POST", "unpaired", MANAGER, ""),
    "api:list_imports": ("GET", "study", READERS, None),
    "api:undo_import": ("POST", "study import", MANAGER, ""),
    "api:load_study": ("POST", "", ANY_MANAGER, PACKAGE.read_bytes()),
    "api:list_tables": ("GET", "", TEAM, None),
    "api:get_methods": ("GET", "", READERS, None),
    "api:get_table": ("GET", "table", READERS, None),
    "api:get_export": ("GET", "layout", READERS, None),
}


NAME_IT_IN_THE_QUERY = {"api:get_methods", "api:get_table", "api:get_export"}


def address(name, *parts):
    return reverse(name, settings.API_URLCONF, parts)


def test_every_route_is_listed():
    names = route_names(get_resolver(settings.API_URLCONF).url_patterns)
    assert sorted(names) == sorted([*ROUTES, *PUBLIC])


def test_no_operation_has_a_check_of_its_own_or_a_study_that_the_check_misses():
    for path, methods in v1.api.get_openapi_schema(path_prefix="")["paths"].items():
        assert not path.startswith("/studies/") or path.startswith("/studies/{slug}")
        assert [one["security"] for one in methods.values()] == [[{"Token": []}]] * len(methods)


def caller(who, study):
    if " study" in who:
        studies = [make.study("another")] if who in OTHERS else list(Study.objects.all())
        user = make.colleague("caller", "analyst" if "analyst" in who else "manager", *studies).user
        api = Api.of(user)
        for one in studies if who == "no longer in the study" else ():
            roles.set_role(user, None, one)
        return api
    if who in ("visitor", "made up"):
        return Api("attune_" + "x" * 43 if who == "made up" else "")
    User.objects.create_superuser("another")
    user = User.objects.create_user("caller", is_staff=True, is_superuser=who != "analyst")
    api = Api() if who == "signed-in manager" else Api.of(user)
    if who in ("rater", "no longer staff"):
        roles.set_role(user, None)
    if who == "rater":
        make.rater(study, "caller")
    if who in ("rater", "signed-in manager"):
        api.client.force_login(user)
    if who == "revoked":
        api_tokens.revoke(ApiToken.objects.get())
    if who == "expired":
        ApiToken.objects.update(expires_at=timezone.now())
    User.objects.filter(pk=user.pk).update(is_active=who != "deactivated")
    return api


@pytest.mark.slow
@pytest.mark.parametrize("who", CALLERS)
def test_access(who, rated, write):
    file = write("id,advice_giving\n007,1", "r8.csv")
    build_once("an import to undo", partial(make.command, "import_ratings", file, "--study=pilot"))
    parts = {
        "study": "pilot",
        "unpaired": pairs.unpaired(contexts=1).slug,
        "framework": "epitome",
        "import": rated.imports.first().pk,
        "table": "distributions",
        "layout": "long",
    }
    api = caller(who, rated)
    for name, (method, needs, may, body) in ROUTES.items():
        path = address(name, *(parts[part] for part in needs.split())).removeprefix("/api/v1/")
        query = {"study": "pilot"} if name in NAME_IT_IN_THE_QUERY else {}
        with transaction.atomic():
            response = api.get(path, **query) if method == "GET" else api.post(path, body)
            if who in may:
                assert response.status_code in (200, 201), name
            elif who in OTHERS and (needs or query):
                assert "There is no study" in failure(response, 422 if query else 404)["detail"]
            else:
                assert response.status_code == (403 if who in TEAM else 401), name
                failure(response, response.status_code)
                assert who in TEAM or response["WWW-Authenticate"] == "Bearer"
            assert "no-store" in response["Cache-Control"]
            transaction.set_rollback(True)
    for name, status in PUBLIC.items():
        assert api.client.get(address(name)).status_code == status
        assert api.client.post(address(name)).status_code in (302, 405)


def test_a_token_follows_its_users_role(frameworks):
    User.objects.create_superuser("another")
    api = Api.of(user := User.objects.create_user("reader", is_staff=True))
    for slug, role, status in (("a", "manager", 201), ("b", "analyst", 403), ("c", None, 401)):
        roles.set_role(user, role)
        assert api.post("studies", {"slug": slug, "framework": "epitome"}).status_code == status


def test_managing_one_study_gives_no_more_in_another(rated):
    own = make.study("own")
    make.colleague("both", "manager", own)
    api = Api.of(make.colleague("both", "analyst", rated).user)
    failure(api.post("studies/pilot/ratings", [RATING]), 403)
    copy = {"slug": "copy", "framework": "epitome", "conversations_from": "pilot"}
    failure(api.post("studies", copy), 403)
    assert api.get("exports/messages", study="own").status_code == 200
    for studies in (["own", "pilot"], []):
        failure(api.get("exports/messages", study=studies), 403)


def test_the_maker_of_a_study_manages_it(rated):
    user = make.colleague("maker", "manager", rated).user
    api = Api.of(user)
    api.post("studies", {"slug": "new", "framework": "epitome", "conversations_from": "pilot"})
    api.post("packages", PACKAGE.read_bytes(), study="loaded")
    assert {one.slug for one in rights_of(user).managed_studies} == {"pilot", "new", "loaded"}


def test_a_token_works_only_in_its_header_and_only_on_the_api(db):
    token = api_tokens.issue(User.objects.create_superuser("manager"), "tests")
    failure(Api().get("studies", token=token, access_token=token), 401)
    failure(Api().client.get("/api/v1/studies", headers={"Authorization": token}), 401)
    assert Api(token).client.get("/admin/").url.startswith("/sign-in/")
    assert Api(token).get("studies").json() == []


@pytest.mark.slow
def test_the_api_is_loaded_by_its_first_request():
    script = (
        "import sys, annotation_site.wsgi, frameworks.management.commands.start;"
        "from django.test import Client; get = Client(HTTP_HOST='localhost').get;"
        "loaded = lambda: sorted({'ninja', 'pydantic', 'numpy', 'pandas'} & sys.modules.keys());"
        "print(get('/sign-in/').status_code, loaded());"
        "print(get('/api/v1/studies').status_code, loaded())"
    )
    said = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert said.stdout.splitlines() == ["200 []", "401 ['ninja', 'pydantic']"], said.stderr
