"""Small studies that the tests of reports share, and a quick way to read all their tables."""

import json

from frameworks.admin.reports.topics import TOPICS
from frameworks.models import Study
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.formats import render
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets
from tests import make
from tests.shared_rows import build_once

# The address of the Details page with every entry open, within a study's address.
DETAILS = "details/?" + "&".join(f"open={name}" for name in (*TOPICS, "files"))
# Two members of a panel who nearly agree, and a model that rates higher.
THREE_RATERS = {
    "a": [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4],
    "b": [1, 2, 3, 5, 5, 2, 2, 3, 4, 4, 2, 4],
    "model": [2, 2, 4, 4, 5, 3, 1, 5, 5, 5, 3, 4],
}


def shared_study(answers, **options):
    """Return what `make.study_of` makes, but build it only for the first test that asks."""
    build_once(repr((answers, options)), lambda: make.study_of(answers, **options))
    return Study.objects.get(slug="made")


def three_raters():
    """The ratings above on two dimensions. Higher is worse on the second dimension."""
    return shared_study(THREE_RATERS, gold="ab", keys=make.KEYS[2:4], kinds={"model": "llm"})


def analysis_of(slug):
    study = Study.objects.get(slug=slug)
    return Analysis.of(study, gold_sets.chosen(study))


def every_table(slug):
    """Return each table's rows as `attune report --format json` gives them, from one analysis."""
    analyses = [analysis_of(slug)]
    return {
        name: json.loads(b"".join(render(table, analyses, "json")))
        for name, table in TABLES.items()
    }


def rows(table, **where):
    return [row for row in make.report(table) if where.items() <= row.items()]


def only_row(table, **where):
    [row] = rows(table, **where)
    return row
