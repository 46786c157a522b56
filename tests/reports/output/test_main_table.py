"""The table `summary`: its figures, its columns, and how each format prints it."""

import io
import random
import re
from xml.etree import ElementTree

import openpyxl
import pytest
from django.contrib.auth.models import User

from frameworks.studies import rater_status
from tests import make
from tests.reports.by_turn import rate, sense7_study
from tests.reports.studies import THREE_RATERS, only_row, three_raters

pytestmark = pytest.mark.usefixtures("frameworks")

FILE = "/admin/studies/made/tables/summary"


def answers(names, size=12):
    chance = random.Random(1)
    return {name: [chance.randint(1, 5) for _ in range(size)] for name in names}


def written(format, *options):
    return make.command("report", "summary", "--format", format, *options).out


def words(*options):
    return " ".join(written("text", *options).split())


def drawn(*options, chart="summary"):
    svg = ElementTree.fromstring(make.command("chart", chart, *options).out)
    return [text.strip("\u200e") for text in svg.itertext()]


def pairs_in(row):
    return [column for column in row if " – " in column]


def sheet(manager, query=""):
    return openpyxl.load_workbook(io.BytesIO(manager.get(f"{FILE}.xlsx{query}").getvalue())).active


def test_every_format_has_the_figures_of_the_long_tables(manager):
    three_raters()
    key = make.KEYS[2]
    alpha = only_row("groups", dimension=key, group="panel")["alpha_interval"]
    kappas = [
        only_row("pairs", dimension=key, rater_a=a, rater_b=b)["kappa"]
        for a, b in (("a", "b"), ("gold", "model"))
    ]
    figures = [12, alpha, *kappas]
    row = only_row("summary", dimension=key)
    assert list(row)[:6] == ["study", "dimension", "n", "alpha", "a – b", "gold – model"]
    assert list(row.values())[2:6] == pytest.approx(figures)
    assert list(make.records(written("csv"))[0]) == list(row)
    shown = ["Demonstrating understanding", "12", *(f"{one:.2f}" for one in figures[1:])]
    assert " ".join(shown) in words()
    assert " & ".join(shown) in manager.get(f"{FILE}.latex").getvalue().decode()
    assert "|".join(shown) in "|".join(drawn())
    book = sheet(manager)
    [cells] = (cells for cells in book.rows if cells[0].value == shown[0])
    assert [cell.value for cell in cells[1:]] == pytest.approx(figures)
    assert cells[2].number_format == "0.00"
    for caption in (book["A1"].value, words(), written("latex"), " ".join(drawn())):
        assert "the median of a and b" in caption
        assert row["checksum"] in caption


def test_without_gold_each_pair_has_a_column_and_a_crowd_has_alpha_alone():
    make.study_of(answers("abc"))
    workers = [f"w{n}" for n in range(40)]
    make.study_of(answers(workers), "crowd", kinds=dict.fromkeys(workers, "crowd"))
    assert pairs_in(make.report("summary", "--study", "made")[0]) == ["a – b", "a – c", "b – c"]
    row = make.report("summary", "--study", "crowd")[0]
    assert pairs_in(row) == []
    assert row["alpha"] == make.report("groups", "--study", "crowd")[0]["alpha_interval"]
    text = words("--study", "crowd", "--highlight", "w3")
    assert "among 40 crowd workers" in text
    assert "w3 has no column to pick out" in text


def test_studies_share_a_column_by_name_and_have_their_own_headings_if_raters_differ():
    make.study_of(answers("abm"), "one", gold="ab")
    make.study_of(answers("bam"), "two", gold="ab")
    make.study_of(answers("xyz"), "three", gold="xy")
    for options in ((), ("--rater", "m", "--rater", "z")):
        rows = [row for row in make.report("summary", *options) if row["n"]]
        assert pairs_in(rows[0]) == ["a – b", "x – y", "gold – m", "gold – z"]
        filled = [[row[column] is not None for column in pairs_in(row)] for row in rows]
        assert filled == [[True, False] * 2] * 2 + [[False, True] * 2]
    assert words().count("Dimension") == 2


def test_thirty_judges_are_all_shown_in_parts_of_one_table():
    judges = [f"judge{n:02}" for n in range(30)]
    make.study_of(answers([*"abc", *judges]), gold="abc", kinds=dict.fromkeys(judges, "llm"))
    assert len(pairs_in(make.report("summary")[0])) == 33
    latex = written("latex")
    assert re.findall(r"judge\d\d", latex) == judges
    assert latex.count(r"\begin{table}") == 1
    assert max(line.count("&") for line in latex.splitlines()) <= 13


def test_any_name_keeps_its_own_column_and_stays_text(manager):
    names = ["n", "alpha", "study", "=1+1", r"\x{&}_%", "سلمى", "<b>&amp;"]
    make.study_of(answers(["a", "b", *names]), gold="ab")
    row = make.report("summary")[0]
    assert (row["study"], row["n"]) == ("made", 12)
    assert pairs_in(row)[1:] == [f"gold – {name}" for name in names]
    latex = written("latex")
    assert r"\textbackslash{}x\{\&\}\_\%" in latex
    assert "It needs LuaLaTeX" in latex
    assert set(names) <= set(drawn())
    cells = {cell.value: cell.data_type for cells in sheet(manager).rows for cell in cells}
    assert {cells[name] for name in names} == {"s"}


def test_two_pairs_whose_names_run_together_have_two_columns():
    make.study_of(answers(["a – b", "c", "a", "b – c"]))
    assert len(pairs_in(make.report("summary")[0])) == 6


def test_few_conversations_and_undefined_figures_are_marked():
    make.study_of({"a": [1, 2, 3, 3], "b": [1, 3, 3, 3], "c": [None, None, 3, 3]}, gold="ab")
    assert "Not shown: 1 rater" in words()
    row = make.report("summary", "--rater", "c")[0]
    assert row["gold – c"] is None
    assert "a – b: Too early to tell" in row["note"]
    assert "gold – c: n is 2" in row["note"]
    text = words("--rater", "c")
    assert f"{row['a – b']:.2f}† –" in text
    for note in ("† Too early", "– Undefined", "n is 2 for c."):
        assert note in text


def test_one_rater_gives_a_reason_in_place_of_a_table():
    make.study_of({"a": [1, 2, 3]})
    for format in ("text", "latex"):
        assert "No two raters share" in written(format)
    assert "attune chart summary" in make.refusal("report", "summary", "--output", "table.pdf")
    assert "nothing to draw" in make.refusal("chart", "summary")


def test_turns_and_whole_conversations_are_averaged_apart():
    ratings = [
        (n, rater, turn, key, 1 + (n + (bool(turn) and rater == "b")) % 5)
        for n in range(10)
        for rater in "ab"
        for turn in ("", 2, 4)
        for key in ("interest", "relational_continuity")
    ]
    rate(sense7_study(10), ratings)
    by_turn = only_row("summary", dimension="interest", level="turn")
    assert (by_turn["n"], by_turn["a – b"]) == (20, pytest.approx(0))
    assert f"Mean 1.00 1.00 Mean, by turn {by_turn['alpha']:.2f} 0.00" in words()


def test_a_highlighted_rater_stands_out_in_each_format(manager):
    three_raters()
    assert r"\textbf" not in written("latex")
    assert r"\textbf{model}" in written("latex", "--highlight", "model")
    assert r"\textbf{a -- b}" in written("latex", "--highlight", "a")
    assert "Picked out: model." in words("--highlight", "model")
    cells = (cell for cells in sheet(manager, "?highlight=model").rows for cell in cells)
    assert {cell.column_letter for cell in cells if cell.font.b} == {"E"}
    for chart, bold in (("summary", r'font-weight="bold"[^>]*>model<'), ("spread", "“model”")):
        address = f"/admin/studies/made/charts/{chart}.svg"
        assert re.search(bold, manager.get(f"{address}?highlight=model").getvalue().decode())
        assert not re.search(bold, manager.get(address).getvalue().decode())


def test_highlighting_shows_a_rater_who_does_not_count_and_changes_no_other_figure(manager):
    study = make.study_of(THREE_RATERS | answers(["new"]), gold="ab", kinds={"model": "llm"})
    rater_status.exclude(study.raters.get(name="new"), "In training", User.objects.first())
    plain, picked = make.report("summary")[0], make.report("summary", "--highlight", "new")[0]
    assert set(picked) - set(plain) == {"gold – new"}
    assert all(picked[column] == plain[column] for column in ("alpha", *pairs_in(plain)))
    assert "Not counted (new)." in words("--highlight", "new")
    labels = {text for text in drawn("--highlight", "new", chart="spread") if " – " in text}
    own = {"member – “new”", "gold – “new”", "“new” – llm"}
    assert labels == own | {"panel – panel", "member – llm", "gold – llm"}


def test_a_member_of_a_large_panel_is_picked_out_against_the_others():
    make.study_of(answers("abcdefgh"), gold="abcdefgh")
    row = make.report("summary", "--highlight", "c")[0]
    assert row["gold – c"] == only_row("gold", dimension=row["dimension"], rater_b="c")["kappa"]
    assert "against the gold of the other members (c)" in words("--highlight", "c")


def test_an_unknown_rater_cannot_be_highlighted(manager):
    three_raters()
    for command in (("report", "summary"), ("chart", "spread")):
        assert "Did you mean model?" in make.refusal(*command, "--highlight", "modle")
    assert "Did you mean model?" in manager.get(f"{FILE}.latex?highlight=modle").text


def test_the_methods_text_is_the_same_by_command_and_download(manager):
    three_raters()
    text = make.command("report", "methods", "--study", "made").out
    assert "kappa" in text
    assert manager.get("/admin/studies/made/methods.txt").getvalue().decode() == text
    assert "only as text" in make.refusal("report", "methods", "--format", "csv")
