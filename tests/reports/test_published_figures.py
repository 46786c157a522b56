"""Tests the tables against the published study's figures and against other libraries' results."""

import ast
import csv
import statistics

import pytest

from frameworks.exchange.datasets import published_names
from tests import make

# Every test asks for the database, so that they run together and share `pairs`. pytest-django runs
# tests without the database last, and would compute `pairs` again for them.
pytestmark = pytest.mark.usefixtures("published")

DATASETS = {
    "Lend an Ear": "lend_an_ear",
    "Empathetic Dialogues": "empatheticdialogues",
    "EPITOME": "epitome",
    "Perceived Empathy": "perceived_empathy",
}
NAMES = {"experts": "gold", "llm": "gemini"}


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def pairs(published_once):
    def keyed(rows):
        return {(r["study"], r["dimension"], r["rater_a"], r["rater_b"]): r for r in rows}

    regulars = [f"--rater={name}" for name in (*published_names.KINDS, "self")]
    return {
        spacing: keyed(make.report("pairs", "--spacing", spacing, *regulars))
        for spacing in ("rank", "scale")
    }


def published_rows(pairs, path):
    for row in read(path):
        a, b = (NAMES.get(name, name) for name in ast.literal_eval(row["Annotator Pair"]))
        where = DATASETS[row["Dataset"]], row["Dimension"]
        yield row, pairs["rank"].get((*where, a, b)) or pairs["rank"][*where, b, a]


@pytest.mark.slow
def test_rank_spacing_gives_all_126_published_kappas(pairs, reference):
    rows = list(published_rows(pairs, reference / "published/annotations/table_kappa.csv"))
    assert len(rows) == 126
    for theirs, ours in rows:
        assert round(ours["kappa"], 2) == float(theirs["Weighted Cohen's Kappa"])


def test_the_published_spearman_and_tests_match_to_their_printed_digits(pairs, reference):
    columns = {
        "Spearman Correlation": ("spearman", 2),
        "Spearman P-value": ("spearman_p", 3),
        "Kappa Z-statistic": ("z", 3),
        "Kappa P-value": ("p", 3),
    }
    path = reference / "published/annotations/all_annotator_pairs_spearman_kappa.csv"
    rows = list(published_rows(pairs, path))
    assert len(rows) == 126
    for theirs, ours in rows:
        for name, (column, digits) in columns.items():
            assert round(ours[column], digits) == float(theirs[name]), (name, ours)


@pytest.mark.parametrize("spacing", ["scale", "rank"])
def test_every_pair_matches_the_expected_figures(pairs, reference, spacing):
    expected = read(reference / "expected/pairs.csv")
    assert len(expected) == 588
    for row in expected:
        ours = pairs[spacing][row["study"], row["dimension"], row["rater_a"], row["rater_b"]]
        row |= {"kappa": row[f"kappa_{spacing}"], "se": row[f"se_{spacing}"]}
        for column in list(row)[4:]:
            if not column.endswith(("_scale", "_rank")):
                assert ours[column] == pytest.approx(float(row[column]), abs=1e-6), (column, row)


def test_the_gold_table_is_the_gold_rows_of_the_pairs_table(pairs):
    rows = make.report("gold", "--study", "epitome")
    assert len(rows) == 21
    assert rows == [pairs["scale"]["epitome", r["dimension"], "gold", r["rater_b"]] for r in rows]


def test_the_overview_shows_21_dimensions_and_the_papers_medians(manager):
    [table] = manager.get("/admin/overview/?spacing=rank").context["tables"]
    medians = {one.column.label: one.value for one in table.last_rows["Median"]}
    assert sum(len(part.rows) for part in table.parts) == 21
    assert [round(m, 2) for m in (table.pair_median, medians["gemini"], medians["crowd"])] == [
        0.58,
        0.60,
        0.33,
    ]


def test_the_heat_map_hides_the_single_workers_and_agrees_with_the_command(pairs, manager):
    found = manager.get("/admin/studies/lend_an_ear/").context["heat_map"]
    assert (len(found.pairs), len(found.with_gold), len(found.hidden)) == (3, 4, 116)
    for line in found.pairs + found.with_gold:
        for cell in line.cells:
            row = pairs["scale"]["lend_an_ear", cell.dimension.key, *line.names]
            assert (cell.value, cell.low, cell.n) == (row["kappa"], row["kappa_low"], row["n"])
    [grid] = manager.get("/admin/studies/lend_an_ear/hidden-raters/?page=4").context["grids"]
    assert len(grid.lines) == 26


def test_scoring_members_against_the_others_keeps_their_median_at_064(pairs):
    own = [
        r for r in pairs["scale"].values() if r["rater_a"] == "gold" and "expert" in r["rater_b"]
    ]
    assert round(statistics.median(row["kappa"] for row in own), 2) == 0.64


@pytest.mark.parametrize(
    ("table", "keys", "count"),
    [
        ("groups", "study dimension group", 42),
        ("verdicts", "study rater", 16),
        ("alt_test", "study dimension rater", 63),
    ],
)
def test_the_other_expected_files_match(reference, table, keys, count):
    raters = [part for name in ("crowd", "gemini", "gpt", "claude") for part in ("--rater", name)]
    ours = {tuple(map(row.get, keys.split())): row for row in make.report(table, *raters)}
    expected = read(reference / f"expected/{table}.csv")
    assert len(expected) == count
    for row in expected:
        found = ours[tuple(map(row.pop, keys.split()))]
        assert {name: found[name] for name in row} == pytest.approx(
            {n: float(v) for n, v in row.items()}, abs=1e-6
        )


@pytest.mark.parametrize(
    ("table", "study", "where", "column", "figure"),
    [
        (
            "groups",
            "empatheticdialogues",
            {"dimension": "empathy", "group": "panel"},
            "alpha_interval",
            "0.529",
        ),
        (
            "differences",
            "lend_an_ear",
            {"dimension": "encouraging_elaboration", "rater": "mean of all"},
            "h",
            "6.798",
        ),
        (
            "length_bias",
            "perceived_empathy",
            {"dimension": "m_understood", "rater": "gemini"},
            "slope",
            "-0.00229",
        ),
    ],
)
def test_headline_figures(table, study, where, column, figure):
    (row,) = (row for row in make.report(table, "--study", study) if where.items() <= row.items())
    assert f"{row[column]:.{len(figure.partition('.')[2])}f}" == figure


def test_self_ratings_use_the_pairs_kendall(pairs):
    rows = make.report("self_ratings", "--study", "perceived_empathy")
    assert len(rows) == 6 * 8
    for row in rows:
        assert (
            row["kendall"]
            == pairs["scale"][row["study"], row["dimension"], row["rater_b"], "self"]["kendall"]
        )


def test_the_page_says_where_the_crowd_falls_short(manager):
    verdicts = manager.get("/admin/studies/lend_an_ear/").context["verdicts"]
    (crowd,) = (one for one in verdicts if one.rater.name == "crowd")
    assert crowd.headline == "Below the panel"
    assert crowd.shortfall.startswith("Falls short on Validating emotions")
    assert "Weakest" not in crowd.detail
    (gemini,) = (one for one in verdicts if one.rater.name == "gemini")
    assert gemini.detail == "Weakest on Dismissing emotions (−0.33), which may be chance."


def test_the_alt_test_gives_no_pass_on_the_published_dimensions_where_a_constant_passes(manager):
    rows = [row for row in make.report("alt_test", "--rater", "gemini") if row["constant_passes"]]
    assert {row["passed"] for row in rows if row["winning_rate"] >= 0.5} == {None}


def test_the_spread_leads_with_pairs_that_are_like_for_like(manager):
    rows = make.report("spread", "--study", "lend_an_ear")
    medians = {row["pair_kind"]: round(row["kappa_median"], 2) for row in rows}
    assert [medians[kind] for kind in ("panel – panel", "member – llm", "gold – llm")] == [
        0.53,
        0.54,
        0.66,
    ]
    kinds = [row["pair_kind"].split()[0] for row in rows]
    assert kinds[:2] == ["panel", "member"]
