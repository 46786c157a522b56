"""Tests `attune score`, which reports on a ratings file without storing it."""

import json

import pytest

from frameworks.reports.tables import TABLES
from tests import make
from tests.sites import Site

CLEAN = make.INPUTS / "ratings/clean.csv"


def score(*arguments):
    return json.loads(make.command("score", *arguments, "--scale", "1-5", "--format", "json").out)


def figures(rows):
    named = ("study", "raters")
    return sorted(
        str([round(v, 9) if isinstance(v, float) else v for k, v in row.items() if k not in named])
        for row in rows
    )


def test_any_shape_of_file_gives_the_studys_table(rated):
    expected = figures(make.report("gold"))
    files = sorted((make.INPUTS / "ratings").iterdir())
    assert files
    for file in files:
        assert figures(score(file, "--gold", "r1,r2", "--encoding", "cp1252")) == expected, (
            file.name
        )


def test_verdicts_match_and_the_group_is_all(rated):
    assert figures(score(CLEAN, "--gold", "r1,r2", "--table", "verdicts")) == figures(
        make.report("verdicts")
    )
    ours, stored = score(CLEAN, "--table", "groups"), make.report("groups")
    assert {row["group"] for row in ours} == {"all"}
    assert [r["alpha_interval"] for r in ours] == [
        r["alpha_interval"] for r in stored if r["group"] == "crowd"
    ]


def test_every_table_takes_raters_of_every_kind(write):
    kinds = {"a": "expert", "b": "expert", "c": "crowd", "d": "llm", "e": "self"}
    lines = [
        f"c{n},{rater},{kind},{(n + (n % 7 == place)) % 5 + 1}"
        for place, (rater, kind) in enumerate(kinds.items())
        for n in range(15)
    ]
    file = write("\n".join(["id,rater,kind,warmth", *lines]))
    tables = [name for name, table in TABLES.items() if not table.needs_study]

    printed = {
        table: make.command("score", file, "--scale", "1-5", "--gold", "a,b", "--table", table).out
        for table in (*tables, "methods")
    }

    assert all(printed[table] for table in ("gold", "pairs", "summary", "methods"))
    assert {row["rater_b"] for row in score(file, "--gold", "a,b")} == set(kinds)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n2,1\n5,5\n5,2",
        "id,text,a,b\nx,Hi there,1,2\ny,Oh,2,1\nz,Hm,5,5\nw,No,5,2",
        "item,coder,score\nx,a,1\nx,b,2\ny,a,2\ny,b,1\nz,a,5\nz,b,5\nw,a,5\nw,b,2",
        "id,turn,a,b\nx,2,1,2\nx,4,2,1\ny,2,5,5\ny,4,5,2",
    ],
)
def test_plain_tables_of_one_dimension(write, text):
    (row,) = score(write(text))
    assert (row["rater_a"], row["rater_b"], row["n"], round(row["kappa"], 4)) == (
        "a",
        "b",
        4,
        0.5417,
    )


def test_a_file_for_each_rater(write):
    (row,) = score(write("id,warmth\nx,1\ny,5", "a.csv"), write("id,warmth\ny,5\nx,1", "b.csv"))
    assert (row["dimension"], row["rater_b"], row["kappa"]) == ("warmth", "b", 1)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--scale 1-4", "outside the scale 1 to 4"),
        ("--scale five", "Write --scale"),
        ("--scale 1-5 --gold r1,r9", "no rater “r9”"),
        ("--scale 1-5 --table verdicts", "--gold"),
    ],
)
def test_mistakes_are_explained(arguments, reason):
    assert reason in make.refusal("score", CLEAN, *arguments.split())


@pytest.mark.slow
def test_nothing_is_stored(tmp_path):
    site = Site(tmp_path / "home")
    assert "demonstrating_understanding" in site.run("score", CLEAN, "--scale", "1-5").stdout
    assert list(site.home.iterdir()) == []


def test_names_that_merely_end_in_id_or_date_are_kept(write):
    assert [
        score(write("item,David,Ingrid\nx,1,2\ny,5,4"))[0][side] for side in ("rater_a", "rater_b")
    ] == ["David", "Ingrid"]
    rows = score(write("id,rater,validate,HITId,lead_time\nx,a,1,77,9\nx,b,2,78,9"))
    assert [row["dimension"] for row in rows] == ["validate"]
