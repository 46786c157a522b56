"""Tests the report's tables, their footnotes and their formats on small studies."""

import io
import json
import re

import numpy as np
import openpyxl
import pytest
from scipy import stats

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import display
from frameworks.reports.output.methods import methods
from frameworks.reports.tables import TABLES
from tests import make

pytestmark = pytest.mark.usefixtures("frameworks")

ANSWERS = {
    "a": [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4],
    "b": [1, 2, 3, 5, 5, 2, 2, 3, 4, 4, 2, 4],
    "model": [2, 2, 4, 4, 5, 3, 1, 5, 5, 5, 3, 4],
}
DEGENERATE = {
    "one rater": {"a": [1, 2, 3]},
    "one conversation": {"a": [1], "b": [2], "c": [2]},
    "no overlap": {"a": [1, 2, None, None], "b": [None, None, 1, 2], "c": [None] * 4 + [3]},
    "no variation": {name: [3] * 31 for name in "abc"},
    "opposites": {"a": [1, 5] * 6, "b": [5, 1] * 6, "c": [4.67] * 12},
}


@pytest.fixture
def made():
    return make.study_of(ANSWERS, gold="ab", keys=make.KEYS[2:4], kinds={"model": "llm"})


def rows(table, **where):
    return [row for row in make.report(table) if where.items() <= row.items()]


@pytest.mark.parametrize("answers", DEGENERATE.values(), ids=DEGENERATE)
def test_no_table_or_page_breaks_on_degenerate_ratings(answers, manager):
    study = make.study_of(answers, gold=list(answers)[:2], keys=make.KEYS[:2], kinds={"c": "self"})
    for name, table in TABLES.items():
        for row in make.report(name):  # JSON refuses NaN.
            assert tuple(row) == table.header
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
        "report/pairs/",
        "report/systems/",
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
    renamed = {"z": ANSWERS["model"][::-1], "y": ANSWERS["b"][::-1], "x": ANSWERS["a"][::-1]}
    make.study_of(renamed, "other", gold="xy", keys=make.KEYS[2:4], kinds={"z": "llm"})
    for table, figure in (("gold", "kappa"), ("verdicts", "gap"), ("groups", "alpha_ordinal")):
        one, other = (
            sorted(r[figure] for r in rows(table, study=s) if r[figure]) for s in ("made", "other")
        )
        assert one == pytest.approx(other) != []


def test_a_newcomer_moves_the_experts_group_but_not_the_panel(made, write):
    def alphas():
        return {r["group"]: r["alpha_interval"] for r in rows("groups", dimension="advice_giving")}

    before = alphas()
    make.command(
        "import_ratings",
        write("id,advice_giving\nc0,5\nc4,1"),
        "--study",
        "made",
        "--kind",
        "expert",
    )
    assert alphas()["panel"] == before["panel"] == before["expert"] != alphas()["expert"]


def test_distributions_reverse_where_higher_is_worse(made):
    counts = {
        key: [r["count"] for r in rows("distributions", dimension=key, kind="llm")]
        for key in make.KEYS[2:4]
    }
    assert counts == {
        "demonstrating_understanding": [1, 2, 2, 3, 4],
        "advice_giving": [4, 3, 2, 2, 1],
    }
    assert rows("correlations", rater="model")[0]["pearson"] == pytest.approx(-1)


def test_length_bias_counts_the_supporters_words(made):
    row = rows("length_bias", rater="model")[0]
    fit = stats.linregress(np.arange(1, 13), ANSWERS["model"])
    assert (row["n"], row["slope"]) == pytest.approx((12, fit.slope))


def test_differences_go_by_any_field(made):
    row = rows("differences", rater="model")[0]
    assert (row["field"], row["h"]) == (
        "topic",
        pytest.approx(stats.kruskal(ANSWERS["model"][::2], ANSWERS["model"][1::2])[0]),
    )
    assert "It has topic" in make.refusal("report", "differences", "--field", "mood")


def test_spread_and_ranking_summarise_the_pairs(made):
    kappa = rows("pairs", rater_a="a", rater_b="b", dimension="advice_giving")[0]["kappa"]
    assert {r["pair_kind"]: r["n"] for r in rows("spread")} == {
        "panel – panel": 2,
        "member – llm": 4,
        "gold – llm": 2,
    }
    assert [(r["rank"], r["kappa_median"], r["line"]) for r in rows("ranking")][:2] == [
        (1, kappa, kappa),
        (2, kappa, kappa),
    ]


def test_disagreement_ranks_by_standard_deviation(made):
    first = rows("disagreement")[0]
    assert (first["conversation_id"], first["disagreement"]) == (
        "c7",
        pytest.approx(np.std([3, 3, 5], ddof=1)),
    )


def test_the_margin_is_the_studys(made, manager):
    assert rows("verdicts", rater="model")[0]["verdict"] != "at_panel_level"
    manager.post("/admin/studies/made/settings/", {"name": "Made", "slug": "made", "margin": 1})
    assert rows("verdicts", rater="model")[0]["verdict"] == "at_panel_level"


def test_over_time_follows_the_order_of_rating():
    truth = [1, 2, 3, 4, 5] * 4
    study = make.study_of({"a": truth, "b": truth}, gold="ab")
    client, rater = make.rater(study), study.raters.get(name="newcomer")
    for number in range(1, 21):
        right = truth[rater.submissions.get(number=number).conversation.position]
        make.send(
            client,
            f"/rate/made/{number}/",
            str(right if number <= 10 else 6 - right) * 6,
            seconds=number,
        )
    early, late = rows("over_time")
    assert (early["kappa_mean"], early["median_seconds"], late["first"]) == (1, 5.5, 11)
    assert late["kappa_mean"] < -0.5
    assert "11–20" in make.command("chart", "over_time").out


def test_xlsx_holds_the_full_figures(made, manager):
    worksheet = openpyxl.load_workbook(
        io.BytesIO(manager.get("/admin/studies/made/tables/gold.xlsx").getvalue())
    ).active
    from_json = json.loads(manager.get("/admin/studies/made/tables/gold.json").getvalue())
    assert [cell.value for cell in worksheet["F"]][1:] == pytest.approx(
        [row["kappa"] for row in from_json]
    )


def test_notes_that_differ_in_a_number_share_one_footnote(manager):
    make.study_of(ANSWERS, gold=list(ANSWERS))
    notes = [row["note"] for row in make.report("gold") if row["n"]]
    shares = ["67%", "42%", "25%"]  # of the items on which the other two members' median is a half
    assert notes == [
        "A member of the panel, scored against the gold of the other members; "
        f"F1 rounded some of that gold to whole points ({s})"
        for s in shares
    ]
    page = manager.get("/admin/studies/made/report/pairs/").text
    page = page[page.index("table-made-gold") : page.index("table-made-spread")]
    latex = make.command("report", "gold", "--format", "latex").out.replace(r"\%", "%")
    for text in (page, latex):
        assert text.count("F1 rounded some of that gold") == 1
        assert re.findall(r"1, 2 \((\d+%)\)", text) == shares


def test_a_note_with_a_semicolon_is_one_footnote_and_a_lone_one_keeps_its_brackets(made):
    analysis = Analysis.of(made, made.gold_sets.get())
    row = next(TABLES["groups"].rows([analysis])) | {"note": ["No answer (4; refused: 3)"]}
    assert display(TABLES["groups"], [row], [analysis]).notes == row["note"]


@pytest.mark.parametrize(
    ("table", "words"),
    {
        "pairs": "Cohen's kappa",
        "verdicts": "Each rater's gap",
        "alt_test": "alternative annotator test",
        "groups": "Krippendorff's alpha",
        "redundancy": "variance inflation",
        "self_ratings": "Kendall's tau-b",
        "prediction": "Suh et al.",
        "variants": "Models were compared",
        "course": "Ratings of turns were averaged",
        "poor_turn": "Cohen's d",
        "rounds": "Rounds were compared",
        "estimates": "The mean rating was estimated",
        "metric_validity": "Metrics were held against",
    }.items(),
)
def test_the_methods_describe_a_table_just_if_it_has_figures(made, table, words):
    analysis = Analysis.of(made, made.gold_sets.get())
    for value in (1.0, None):
        computed = {table: [dict.fromkeys(TABLES[table].header, value)]}
        assert (words in methods(analysis, computed, analysis)) == bool(value)


def test_text_hides_raters_with_few_conversations_and_says_so(write):
    make.study_of(ANSWERS | {"brief": [1, 2], "briefer": [3]}, gold="ab")
    for table in ("gold", "pairs", "verdicts"):
        _, body, last = make.command("report", table).out.split("\n\n")
        assert ("model" in body, "brief" in body) == (True, False)
        assert last.startswith("Hidden: 2 raters with fewer conversations. Use --format csv")
        assert "briefer" in make.command("report", table, "--format", "csv").out
        _, chosen = make.command("report", table, "--rater", "briefer").out.split("\n\n")
        assert "briefer" in chosen
    for table in ("groups", "disagreement", "length_bias"):  # These lose no row.
        assert "Hidden" not in make.command("report", table).out

    file = write("a,b,brief\n1,2,3\n" + "4,5,\n" * 9)
    scored = make.command("score", file, "--scale", "1-5").out
    assert scored.endswith("1 rater with fewer conversations. Use --format csv to see every row.\n")
