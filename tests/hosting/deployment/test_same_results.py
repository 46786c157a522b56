import re
import sys
from dataclasses import replace

import pytest

from tests.sites import ROOT, Site

pytestmark = pytest.mark.slow

# This stores each table's rows again in an arbitrary order, as years of updates would.
SHUFFLE = """
CREATE INDEX shuffled ON frameworks_{0} (md5(id::text));
CLUSTER frameworks_{0} USING shuffled;
DROP INDEX shuffled
"""


def results(site, folder):
    program = (sys.executable, "-m", "tests.hosting.deployment.everything")
    replace(site, program=program, env=site.env | {"PYTHONPATH": str(ROOT)}).run(folder)
    return {
        file.name: re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "", file.read_text("utf-8"))
        for file in folder.iterdir()
    }


def test_the_published_study_gives_the_same_bytes_on_both(tmp_path, reference, database_url):
    lite = Site(tmp_path / "sqlite")
    postgres = Site(tmp_path / "postgres", env={"DATABASE_URL": database_url})
    for site in (lite, postgres):
        site.run("load_published", reference / "published")
    for table in ("dimension", "conversation", "rater", "submission", "rating", "goldset_members"):
        postgres.execute(SHUFFLE.format(table))

    expected, found = results(lite, tmp_path / "a"), results(postgres, tmp_path / "b")
    assert [name for name in expected if found[name] != expected[name]] == []
    assert [name for name in expected if expected[name].startswith("Refused")] == []
    assert "checksum" in expected["report gold"]
    assert "metadata." in expected["export conversations"]
