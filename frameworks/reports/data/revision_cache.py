"""Keeps a result until the study next changes, so that a page and its charts compute it once."""

from collections.abc import Callable, Hashable
from itertools import islice
from typing import TypeVar

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.requested_analyses import TABLE_OPTIONS
from frameworks.reports.tables import TABLES, Row

T = TypeVar("T")

ROWS_ON_A_PAGE = 300


def once_a_revision(analysis: Analysis, name: Hashable, compute: Callable[[], T]) -> T:
    """Return what `compute` gives under this gold set and spacing. Do not change the result."""
    revisions = analysis.study.report_revision, analysis.snapshot.revision
    gold = analysis.gold_set and analysis.gold_set.pk, *analysis.members
    return analysis.snapshot.remember(
        (name, revisions, gold, analysis.spacing, analysis.unit, analysis.judged_part), compute
    )


def all_rows(table: str, analysis: Analysis) -> list[Row]:
    first = first_rows(table, analysis)
    return first if len(first) <= ROWS_ON_A_PAGE else first_rows(table, analysis, None)


def first_rows(table: str, analysis: Analysis, most: int | None = ROWS_ON_A_PAGE + 1) -> list[Row]:
    """Return the rows that a page shows for the chosen raters, and one more if there are more."""
    options = [getattr(analysis, one) for one in (*TABLE_OPTIONS, "only_dimension", "are_named")]
    raters = None if analysis.only is None else tuple(analysis.only)
    pilots = table == "plan" and tuple(
        analysis.study.published_alike.values_list("uid", "revision")
    )
    name = table, most, raters, pilots, *options
    return once_a_revision(
        analysis, name, lambda: list(islice(TABLES[table].rows([analysis]), most))
    )
