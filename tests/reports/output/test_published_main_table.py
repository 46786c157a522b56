"""The table `summary` of the four published studies has the paper's figures."""

import ast

import pytest

from tests import make


def test_rank_spacing_gives_the_papers_table(published, reference):
    rows = {row["dimension"]: row for row in make.report("summary", "--spacing", "rank")}
    path = reference / "published/annotations/table_kappa.csv"
    compared = 0
    for theirs in make.records(path.read_text("utf-8")):
        names = ast.literal_eval(theirs["Annotator Pair"])
        sides = [{"experts": "gold", "llm": "gemini"}.get(name, name) for name in names]
        if set(sides) != {"crowd", "gemini"}:
            column = " – ".join(sorted(sides, key=lambda name: (name != "gold", name)))
            ours = rows[theirs["Dimension"]][column]
            assert round(ours, 2) == float(theirs["Weighted Cohen's Kappa"])
            compared += 1
    assert (compared, len(rows)) == (105, 21)
    for theirs in make.records((reference / "expected/groups.csv").read_text("utf-8")):
        if theirs["group"] == "expert":
            alpha = float(theirs["alpha_interval"])
            assert rows[theirs["dimension"]]["alpha"] == pytest.approx(alpha, abs=1e-6)
    text = " ".join(make.command("report", "summary", "--spacing", "rank").out.split())
    assert text.count("Dimension") == 1
    assert "Median 0.55 0.55 0.54 0.60 0.33 0.60" in text
