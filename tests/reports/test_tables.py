"""What holds for every table: its declaration, its columns, and degenerate ratings."""

import pkgutil
from importlib import import_module

import pytest

from frameworks import reports
from frameworks.reports.table import Table
from frameworks.reports.tables import TABLES
from tests import make
from tests.reports.studies import (
    DETAILS,
    THREE_RATERS,
    every_table,
    rows,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")

DEGENERATE = {
    "one rater": {"a": [1, 2, 3]},
    "one conversation": {"a": [1], "b": [2], "c": [2]},
    "no overlap": {"a": [1, 2, None, None], "b": [None, None, 1, 2], "c": [None] * 4 + [3]},
    "no variation": {name: [3] * 31 for name in "abc"},
    "opposites": {"a": [1, 5] * 6, "b": [5, 1] * 6, "c": [4.67] * 12},
}


@pytest.fixture
def made():
    return three_raters()


@pytest.mark.slow
@pytest.mark.parametrize("answers", DEGENERATE.values(), ids=DEGENERATE)
def test_no_table_or_page_breaks_on_degenerate_ratings(answers, manager):
    study = make.study_of(answers, gold=list(answers)[:2], keys=make.KEYS[:2], kinds={"c": "self"})
    for name, found in every_table("made").items():  # Writing JSON would fail on a NaN.
        for row in found:
            fixed = [column for column in row if name != "summary" or " – " not in column]
            assert tuple(fixed) == TABLES[name].header
            assert (
                None
                not in (
                    row.get(figure, 0)
                    for figure in ("kappa", "gap", "alpha_interval", "slope", "h")
                )
                or row["note"]
            )
    for path in (
        "",
        DETAILS,
        "report/compare-groups/",
        "disagreements/",
        f"raters/{study.raters.last().pk}/",
    ):
        assert manager.get(f"/admin/studies/made/{path}").status_code == 200


def test_the_contracts_columns_come_first():
    measures = ("alpha_interval", "alpha_ordinal", "icc_2_1", "icc_2_k", "gwet_ac2")
    contract = {
        "gold": "study dimension rater_a rater_b n kappa kappa_low "
        "kappa_high se p spearman kendall "
        "f1_weighted f1_macro f1_binary_mean exact within_one bias note",
        "groups": f"study dimension group n "
        f"{' '.join(f'{m} {m}_low {m}_high' for m in measures)} note",
        "verdicts": "study rater n gap gap_low gap_high verdict dimensions_below note",
        "alt_test": "study dimension rater epsilon winning_rate advantage_probability passed note",
    }
    for name, columns in (contract | {"pairs": contract["gold"]}).items():
        assert " ".join(TABLES[name].header).startswith(f"{columns} ")


def test_names_and_the_order_of_arrival_change_no_estimate(made):
    renamed = {
        "z": THREE_RATERS["model"][::-1],
        "y": THREE_RATERS["b"][::-1],
        "x": THREE_RATERS["a"][::-1],
    }
    make.study_of(renamed, "other", gold="xy", keys=make.KEYS[2:4], kinds={"z": "llm"})
    for table, figure in (("gold", "kappa"), ("verdicts", "gap"), ("groups", "alpha_ordinal")):
        one, other = (
            sorted(r[figure] for r in rows(table, study=s) if r[figure]) for s in ("made", "other")
        )
        assert one == pytest.approx(other) != []


def test_the_margin_is_the_studys(made, manager):
    assert rows("verdicts", rater="model")[0]["verdict"] != "at_panel_level"
    manager.post("/admin/studies/made/settings/", {"name": "Made", "slug": "made", "margin": 1})
    assert rows("verdicts", rater="model")[0]["verdict"] == "at_panel_level"


def test_every_declared_table_is_listed_under_its_name():
    modules = pkgutil.walk_packages(reports.__path__, "frameworks.reports.")
    found = (value for one in modules for value in vars(import_module(one.name)).values())
    assert {table.name: table for table in found if isinstance(table, Table)} == dict(TABLES)


def test_a_declaration_marks_only_its_own_columns():
    for table in TABLES.values():
        marked = f"{table.intervals} {table.only_in_files} {table.last_in_files} {table.across}"
        assert set(marked.split()) <= set(table.columns.split()), table.name
