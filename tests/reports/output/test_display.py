"""Tables as people read them: footnotes, hidden raters and spreadsheets."""

import io
import json
import re

import openpyxl
import pytest

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.shapes import laid_out
from frameworks.reports.tables import TABLES
from tests import make
from tests.reports.studies import (
    THREE_RATERS,
    three_raters,
)

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return three_raters()


def test_xlsx_holds_the_full_figures(made, manager):
    worksheet = openpyxl.load_workbook(
        io.BytesIO(manager.get("/admin/studies/made/tables/gold.xlsx").getvalue())
    ).active
    from_json = json.loads(manager.get("/admin/studies/made/tables/gold.json").getvalue())
    assert [cell.value for cell in worksheet["F"]][1:] == pytest.approx(
        [row["kappa"] for row in from_json]
    )


def test_notes_that_differ_in_a_number_share_one_footnote(manager):
    make.study_of(THREE_RATERS, gold=list(THREE_RATERS))
    notes = [row["note"] for row in make.report("gold") if row["n"]]
    shares = ["67%", "42%", "25%"]  # of the items on which the other two members' median is a half
    assert notes == [
        "A member of the panel, scored against the gold of the other members; "
        f"F1 rounded some of that gold to whole points ({s})"
        for s in shares
    ]
    page = manager.get("/admin/studies/made/details/?open=pairs&pairs-figure=f1_weighted").text
    latex = make.command("report", "gold", "--format", "latex").out.replace(r"\%", "%")
    for text in (page, latex):
        assert text.count("F1 rounded some of that gold") == 1
        assert re.findall(r"1, 2 \((\d+%)\)", text) == shares


def test_a_note_with_a_semicolon_is_one_footnote_and_a_lone_one_keeps_its_brackets(made):
    analysis = Analysis.of(made, made.gold_sets.get())
    row = next(TABLES["groups"].rows([analysis])) | {"note": ["No answer (4; refused: 3)"]}
    assert laid_out(TABLES["groups"], [row], [analysis]).notes == row["note"]


def test_text_hides_raters_with_few_conversations_and_says_so(write):
    make.study_of(THREE_RATERS | {"brief": [1, 2], "briefer": [3]}, gold="ab")
    for table in ("gold", "pairs", "verdicts"):
        _, body, last = make.command("report", table).out.split("\n\n")
        assert ("model" in body, "brief" in body) == (True, False)
        assert last.startswith("Hidden: 2 raters with fewer conversations. Use --format csv")
        assert "briefer" in make.command("report", table, "--format", "csv").out
        _, chosen = make.command("report", table, "--rater", "briefer").out.split("\n\n")
        assert "briefer" in chosen
    # No row of these tables is about a hidden rater.
    for table in ("groups", "disagreement", "length_bias"):
        assert "Hidden" not in make.command("report", table).out

    file = write("a,b,brief\n1,2,3\n" + "4,5,\n" * 9)
    scored = make.command("score", file, "--scale", "1-5").out
    assert scored.endswith("1 rater with fewer conversations. Use --format csv to see every row.\n")
