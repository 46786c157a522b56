"""Runs the manual's examples, and requests generated from the schema, against a real server."""

import os
import re
import subprocess
import sys

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.test_access import ROUTES
from tests.make import INPUTS, records
from tests.sites import ROOT, Site

MAKE_MANAGER = "from django.contrib.auth.models import User; User.objects.create_superuser('ana')"
DOCUMENTED = "http://127.0.0.1:8000"
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)


@pytest.fixture(scope="module")
def site(tmp_path_factory, site_database):
    with Site(tmp_path_factory.mktemp("api") / "home", env=site_database).serving() as site:
        site.run("shell", "-c", MAKE_MANAGER)
        site.token = site.run("token", "create", "ana").stdout.strip()
        yield site


def run(code, site):
    assert DOCUMENTED in code
    result = subprocess.run(
        [sys.executable, "-c", code.replace(DOCUMENTED, site.url)],
        env=os.environ | {"ATTUNE_TOKEN": site.token, "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_five_lines_of_pandas_give_the_commands_figures(site):
    assert len(EXAMPLES[0].splitlines()) == 5
    printed = run(f"{EXAMPLES[0]}print(gold.to_csv(index=False))", site)
    found = records(printed[printed.index("study,") :])
    said = records(
        site.run("report", "gold", "--study", "demo_lend_an_ear", "--format", "csv").stdout
    )
    assert len(found) == len(said) == 18
    for ours, theirs in zip(found, said, strict=True):
        assert float(ours["kappa"]) == pytest.approx(float(theirs["kappa"]), abs=1e-15)
        assert ours["checksum"] == theirs["checksum"]


def test_the_other_examples_run(site):
    printed = run("\n".join(EXAMPLES[1:]), site)
    assert "1 rating by 1 rater: 1 new" in printed
    assert "'rater': 'my_model'" in printed


# A generated name always gets a 404, so most requests have some parts replaced by real ones.
REAL_PARTS = ["path query body", "path query", "path body", "path", ""]
REAL_PATH = {"slug": "demo_lend_an_ear", "key": "sense7"}
REAL_BODIES = {
    "create_study": {"slug": "made", "framework": "sense7"},
    "set_gold": {"members": ["model_a", "model_b"]},
    "import_conversations": [{"id": "x", "post": "Oh.", "reply": "Why?"}],
    "import_ratings": [{"id": "x", "rater": "a", "advice_giving": 1}],
}
PACKAGE = INPUTS / "packages/format_1.zip"
schemathesis.serializer.alias("application/zip", "application/octet-stream")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def statuses_of(operation, headers, path):
    name, statuses = operation.definition.raw["operationId"], set()
    modes = [schemathesis.GenerationMode.POSITIVE]
    modes += [schemathesis.GenerationMode.NEGATIVE] * bool(operation.query or operation.body)

    @settings(max_examples=int(os.environ.get("ATTUNE_FUZZ_EXAMPLES", 15)))
    @given(
        st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]),
        st.sampled_from(REAL_PARTS),
    )
    def check(case, real):
        if "query" in real:
            # The manual's examples have made a study with the package's own short name.
            case.query = {"study": "loaded"} if name == "load_study" else {}
        if "path" in real:
            case.path_parameters = {k: path.get(k, v) for k, v in case.path_parameters.items()}
        if "path" in real and name in ("get_table", "get_export"):
            case.query = case.query | {"study": path["slug"]}
        if "body" in real and name in REAL_BODIES:
            case.body, case.media_type = REAL_BODIES[name], "application/json"
        if "body" in real and name == "load_study":
            case.body, case.media_type = PACKAGE.read_bytes(), "application/zip"
        response = case.call(headers=headers)
        statuses.add(response.status_code)
        case.validate_response(response, checks=CHECKS)

    check()
    return statuses


def test_generated_requests_get_answers_that_the_schema_describes(site):
    schema = schemathesis.openapi.from_url(f"{site.url}/api/v1/openapi.json")
    headers = {"Authorization": f"Bearer {site.token}"}
    imports = schema["/api/v1/studies/{slug}/imports"]["GET"].Case(path_parameters=REAL_PATH)
    site.run("shell", "-c", "from tests import pairs; pairs.unpaired('ab')")
    succeeded = set()
    for result in schema.get_all_operations():
        operation = result.ok()
        newest = imports.call(headers=headers).json()[0]["number"]
        of_pairs = {"slug": "ab"} if operation.path.endswith("/pairs") else {}
        if statuses_of(operation, headers, REAL_PATH | {"number": newest} | of_pairs) & {200, 201}:
            succeeded.add(f"api:{operation.definition.raw['operationId']}")
    assert succeeded == set(ROUTES)
